// A HAL 1.3 model as plain data, and its policy: for whoever has no model type of their own.
#pragma once

#include <npuc/base/bytes.hpp>
#include <npuc/nnapi/codes.hpp>

#include <cstdint>
#include <vector>

namespace npuc::nnapi {

struct plain_operand {
  operand_code type{};
  std::vector<std::uint32_t> dimensions;  // a size of 0 is unknown, and so is the rank of a tensor that has none
  float scale = 0;
  std::int32_t zero_point = 0;
  operand_lifetime lifetime = operand_lifetime::temporary_variable;
  bytes data;  // of a constant
  std::vector<float> channel_scales;
  std::uint32_t channel_axis = 0;
};

struct plain_operation {
  std::int32_t type = 0;  // an `operation_code`
  std::vector<std::uint32_t> inputs, outputs;
};

struct plain_model {
  std::vector<plain_operand> operands;
  std::vector<plain_operation> operations;  // in the order in which they run
  std::vector<std::uint32_t> inputs, outputs;

  /// Adds an operand, lists it among the inputs or outputs if it is one, and gives its index.
  std::uint32_t add(plain_operand operand) {
    auto const index = static_cast<std::uint32_t>(operands.size());
    if (operand.lifetime == operand_lifetime::subgraph_input) inputs.push_back(index);
    if (operand.lifetime == operand_lifetime::subgraph_output) outputs.push_back(index);
    operands.push_back(std::move(operand));
    return index;
  }

  /// Adds an operand that is a constant with these elements.
  template <class T> std::uint32_t add(plain_operand operand, std::vector<T> const& elements) {
    operand.lifetime = operand_lifetime::constant_copy;
    append(operand.data, bytes_of(elements));
    return add(std::move(operand));
  }

  std::uint32_t add_int32(std::int32_t value) { return add({operand_code::int32}, std::vector{value}); }
  std::uint32_t add_float32(float value) { return add({operand_code::float32}, std::vector{value}); }
  std::uint32_t add_bool(bool value) { return add({operand_code::bool8}, bytes(1, value ? 1 : 0)); }
};

struct hal_1_3 {
  static constexpr hal_version version = hal_version::v1_3;
  using model = plain_model;
  using operation = plain_operation;
  using operand = plain_operand;

  static auto const& operands(model const& of) { return of.operands; }
  static auto const& operations(model const& of) { return of.operations; }
  static auto const& model_inputs(model const& of) { return of.inputs; }
  static auto const& model_outputs(model const& of) { return of.outputs; }

  static std::int32_t operation_type(operation const& of) { return of.type; }
  static auto const& inputs(operation const& of) { return of.inputs; }
  static auto const& outputs(operation const& of) { return of.outputs; }

  static operand_code operand_type(operand const& of) { return of.type; }
  static operand_lifetime lifetime(operand const& of) { return of.lifetime; }
  static auto const& dimensions(operand const& of) { return of.dimensions; }
  static float scale(operand const& of) { return of.scale; }
  static std::int32_t zero_point(operand const& of) { return of.zero_point; }
  /// Asked only of a constant.
  static byte_view data(model const& /*in*/, operand const& of) { return of.data; }

  /// Asked only of a TENSOR_QUANT8_SYMM_PER_CHANNEL, so a HAL before 1.2 needs neither.
  static auto const& channel_scales(operand const& of) { return of.channel_scales; }
  static std::uint32_t channel_axis(operand const& of) { return of.channel_axis; }
};

}  // namespace npuc::nnapi
