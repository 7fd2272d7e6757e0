// A driver's own model types, for HAL 1.1: narrow codes, one pool of constants, and one array for all the lists.
#pragma once

#include <npuc/nnapi/model.hpp>

#include <ranges>
#include <span>

namespace npuc::test::android {

struct packed_model {
  enum class role : std::uint8_t {};
  struct tensor {
    std::uint8_t type;
    role used_as;
    std::span<std::uint16_t const> sizes;
    double step;
    std::int16_t offset;
    std::size_t first_byte, byte_count;
  };
  struct layer {
    std::uint16_t type;
    std::span<std::uint16_t const> tensors;  // those that it reads, and then the one that it writes
  };

  std::vector<tensor> tensors;
  std::vector<layer> layers;
  std::span<std::uint16_t const> inputs, outputs;
  bytes pool;
  std::vector<std::uint16_t> words;

  explicit packed_model(nnapi::plain_model const& from) {
    words.reserve(1 << 16);  // so that the spans stay valid
    auto const keep = [&](std::vector<std::uint32_t> const& list) {
      words.insert(words.end(), list.begin(), list.end());
      return std::span(words).last(list.size());
    };
    for (nnapi::plain_operand const& each : from.operands) {
      tensors.push_back({static_cast<std::uint8_t>(each.type), static_cast<role>(each.lifetime), keep(each.dimensions),
                         each.scale, static_cast<std::int16_t>(each.zero_point), pool.size(), each.data.size()});
      append(pool, each.data);
    }
    for (nnapi::plain_operation each : from.operations) {
      each.inputs.push_back(each.outputs.at(0));
      layers.push_back({static_cast<std::uint16_t>(each.type), keep(each.inputs)});
    }
    inputs = keep(from.inputs);
    outputs = keep(from.outputs);
  }
};

struct packed_hal {
  static constexpr nnapi::hal_version version = nnapi::hal_version::v1_1;
  using model = packed_model;
  using operation = packed_model::layer;
  using operand = packed_model::tensor;

  static auto operands(model const& of) { return std::span(of.tensors); }
  static auto operations(model const& of) { return std::span(of.layers); }
  static auto model_inputs(model const& of) { return of.inputs; }
  static auto model_outputs(model const& of) { return of.outputs; }

  static auto operation_type(operation const& of) { return of.type; }
  static auto inputs(operation const& of) { return of.tensors.first(of.tensors.size() - 1); }
  static auto outputs(operation const& of) { return std::views::single(of.tensors.back()); }

  static auto operand_type(operand const& of) { return of.type; }
  static auto lifetime(operand const& of) { return of.used_as; }
  static auto dimensions(operand const& of) { return of.sizes; }
  static auto scale(operand const& of) { return of.step; }
  static auto zero_point(operand const& of) { return of.offset; }
  static auto data(model const& in, operand const& of) {
    return std::span(in.pool).subspan(of.first_byte, of.byte_count);
  }
};

}  // namespace npuc::test::android
