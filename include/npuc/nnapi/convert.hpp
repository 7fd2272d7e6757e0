// From a driver's model, read through its HAL policy, to core operators. It needs no target.
#pragma once

#include <npuc/base/limits.hpp>
#include <npuc/nnapi/call.hpp>
#include <npuc/nnapi/converted_model.hpp>
#include <npuc/nnapi/ops/activations.hpp>
#include <npuc/nnapi/ops/arithmetic.hpp>
#include <npuc/nnapi/ops/pool.hpp>
#include <npuc/nnapi/ops/quantize.hpp>
#include <npuc/nnapi/ops/quantized_lstm.hpp>
#include <npuc/nnapi/ops/rearrange.hpp>
#include <npuc/nnapi/ops/weighted.hpp>

#include <map>

namespace npuc::nnapi {

// clang-format off
using converters = list<
    conv_2d, depthwise_conv_2d, grouped_conv_2d, transpose_conv_2d, fully_connected,
    average_pool_2d, max_pool_2d, mean,
    add, sub, mul, maximum, minimum, logical_and, logical_or, logical_not,
    relu, relu1, relu6, prelu, elu, hard_swish, logistic, tanh, softmax,
    quantize, dequantize,
    concatenation, expand_dims, fill, pad, pad_v2, rank, reshape, squeeze, strided_slice, transpose,
    quantized_lstm>;
// clang-format on

namespace detail {

template <class Hal> class conversion {
public:
  template <class Converters>
  conversion(typename Hal::model const& source, Converters /*list*/)
      : source_(source), ir_(made_.ir, std::ranges::size(Hal::operands(source))) {
    for_each_type<flatten<Converters>>([&]<class Converter> {
      if constexpr (first_hal_with(Converter::code) <= Hal::version)
        converters_.try_emplace(Converter::code, &Converter::template convert<Hal>);
    });
  }

  converted_model run() && {
    for (operand const& input : ends(Hal::model_inputs(source_), "input", operand_lifetime::subgraph_input)) {
      ir_.mark_written(input);
      ir_.stand_in(argument{}, input);
    }
    for (typename Hal::operation const& operation : Hal::operations(source_)) add(operation);
    ir_.begin_operation(made_.operations.size());
    std::vector<value> outputs;
    for (operand const& output : ends(Hal::model_outputs(source_), "output", operand_lifetime::subgraph_output)) {
      output.expect(ir_.is_written(output), "is written by no operation");
      outputs.push_back(ir_.stored_value(output));
    }
    if (outputs.empty()) refuse("the model's list of outputs must not be empty");
    ir_.b().yield(std::move(outputs));
    return std::move(made_);
  }

private:
  std::vector<operand> ends(auto const& indices, std::string_view side, operand_lifetime lifetime) const {
    std::vector<operand> found;
    for (std::uint32_t const index : indices) {
      found.push_back(read_operand<Hal>(source_, index, fmt::format("the model's {} {}", side, found.size())));
      found.back().expect(found.back().lifetime == lifetime, "must have the lifetime {}, but it has {}",
                          lifetime_names[index_of(lifetime)], lifetime_names[index_of(found.back().lifetime)]);
    }
    return found;
  }

  void add(typename Hal::operation const& operation) {
    auto const code = static_cast<std::int32_t>(Hal::operation_type(operation));
    ir_.begin_operation(made_.operations.size());
    operation_status status{operation_name(code)};
    call<Hal> op(source_, operation, ir_);
    try {
      if (code < 0 || first_hal_with(code) > Hal::version) refuse("{} does not have it", name_of(Hal::version));
      check_data_flow(op);
      auto const converter = converters_.find(code);
      if (converter == converters_.end()) decline("npuc has no converter for it");
      converter->second(op);
      status.deviation = std::move(op.deviation);
      status.uses_floats = ir_.has_used_floats();
    } catch (declined const& reason) {
      status.obstacle = reason.what();
      for (int slot = 0; slot < op.output_count(); ++slot)
        ir_.stand_in(foreign{reason.what()}, op.declared_output(slot));
    } catch (refusal const& reason) {
      refuse("{}: {}", status.title(made_.operations.size()), reason.what());
    }
    made_.operations.push_back(std::move(status));
  }

  /// What holds for any operation, with a converter or without.
  void check_data_flow(call<Hal> const& op) {
    using enum operand_lifetime;
    auto const is_computed = [](operand const& of) {
      return of.lifetime == temporary_variable || of.lifetime == subgraph_output;
    };
    for (int slot = 0; slot < op.input_count(); ++slot) {
      operand const input = op.declared_input(slot);
      input.expect(ir_.is_written(input) || !is_computed(input), "is read before any operation writes it");
      input.expect(ir_.is_written(input) || input.lifetime != subgraph_input, "is not among the model's inputs");
    }
    for (int slot = 0; slot < op.output_count(); ++slot) {
      operand const output = op.declared_output(slot);
      output.expect(is_computed(output), "cannot be written: its lifetime is {}",
                    lifetime_names[index_of(output.lifetime)]);
      ir_.mark_written(output);
    }
  }

  typename Hal::model const& source_;
  converted_model made_;
  emitter ir_;
  std::map<std::int32_t, void (*)(call<Hal>&)> converters_;  // the first for a code wins
};

}  // namespace detail

/// Converts a `Hal::model`, which need not outlive the result. Fails only if the model is malformed.
/// To add a converter, or to put one in place of npuc's: `convert<Hal, list<my_converter, nnapi::converters>>`.
template <class Hal, class Converters = converters> result<converted_model> convert(auto const& source) {
  if constexpr (hal_policy<Hal>) {
    return attempt([&] {
      expect_within_limit(std::ranges::size(Hal::operands(source)), max_tensors, "operands");
      expect_within_limit(std::ranges::distance(Hal::operations(source)), max_operators, "operations");
      return detail::conversion<Hal>(source, Converters{}).run();
    });
  } else {
    static_assert(sizeof(verdict_on_policy<Hal>) != 0);
    return error{};
  }
}

}  // namespace npuc::nnapi
