// One operation of a driver's model, as its converter sees it. A converter is a struct:
//
//   struct logical_not {
//     static constexpr std::int32_t code = operation_code("LOGICAL_NOT");
//     template <class Hal> static void convert(call<Hal>& op) {
//       op.expect_counts({1});
//       operand const x = op.input(0, {}, {tensor_bool8});
//       operand const y = op.output_like(x);
//       op.ir.define(y, op.ir.legalize(tfl::logical_not{}, {x}, y.type));
//     }
//   };
//
// It reads its inputs, infers the shapes of its outputs, and only then builds. So if it has to decline, the operations
// after it still know their shapes.
#pragma once

#include <npuc/nnapi/emitter.hpp>

#include <bit>
#include <string>
#include <vector>

namespace npuc::nnapi {

template <class Hal> class call {
  using enum operand_code;

public:
  call(typename Hal::model const& source, typename Hal::operation const& operation, emitter& building)
      : ir(building), source_(source) {
    for (std::uint32_t const index : Hal::inputs(operation)) inputs_.push_back(index);
    for (std::uint32_t const index : Hal::outputs(operation)) outputs_.push_back(index);
  }

  emitter& ir;
  /// How far the results may be from the reference's, if they are not exact.
  std::optional<std::string> deviation;

  [[nodiscard]] int input_count() const { return static_cast<int>(inputs_.size()); }
  [[nodiscard]] int output_count() const { return static_cast<int>(outputs_.size()); }

  void expect_counts(std::vector<int> const& inputs, int outputs = 1) const {
    if (std::ranges::count(inputs, input_count()) == 0)
      refuse("it must have {} inputs in {}, but it has {}", fmt::join(inputs, " or "), name_of(Hal::version),
             input_count());
    if (output_count() != outputs)
      refuse("it must have {} output{}, but it has {}", outputs, outputs == 1 ? "" : "s", output_count());
  }

  /// Only what the model declares.
  [[nodiscard]] operand declared_input(int slot, std::string_view role = {}) const {
    return read_operand<Hal>(source_, inputs_.at(slot), fmt::format("input {}", slot), role);
  }
  [[nodiscard]] operand declared_output(int slot, std::string_view role = {}) const {
    return read_operand<Hal>(source_, outputs_.at(slot), fmt::format("output {}", slot), role);
  }

  /// An input that may be omitted, or be left out at the end. It is then false.
  operand optional_input(int slot, std::string_view role, operand_codes const& allowed) {
    operand found = slot < input_count() ? declared_input(slot, role) : operand{};
    if (!found) return found;
    found.expect_type(allowed);
    if (found.is_constant())
      ir.settle_constant(found, Hal::data(source_, std::ranges::begin(Hal::operands(source_))[found.index]));
    else
      ir.load(found);
    return found;
  }
  operand input(int slot, std::string_view role, operand_codes const& allowed) {
    operand found = optional_input(slot, role, allowed);
    found.expect(bool(found), "must not be omitted");
    return found;
  }

  // NNAPI has no attributes. Constant inputs serve in their place.

  int integer(int slot, std::string_view role, int least = INT32_MIN, int most = INT32_MAX) {
    operand const found = input(slot, role, {int32});
    auto const number = static_cast<int>(found.elements()[0]);
    found.expect(number >= least, "must be at least {}, but it is {}", least, number);
    found.expect(number <= most, "must be at most {}, but it is {}", most, number);
    return number;
  }
  /// A negative axis counts from the end.
  int axis(int slot, int rank) { return (integer(slot, "axis", -rank, rank - 1) + rank) % rank; }
  bool flag(int slot, std::string_view role) { return input(slot, role, {bool8}).elements()[0] != 0; }
  float number(int slot, std::string_view role, operand_code code = float32) {
    return std::bit_cast<float>(static_cast<std::int32_t>(input(slot, role, {code}).elements()[0]));
  }

  /// An output, whose declared shape must be `inferred` wherever it is known.
  operand output(int slot, std::string_view role, operand_codes const& allowed, extents const& inferred) {
    operand found = declared_output(slot, role);
    found.expect_type(allowed);
    auto const agrees = [](std::int64_t declared, std::int64_t size) { return declared == 0 || declared == size; };
    found.expect(!found.has_declared_rank() || std::ranges::equal(found.declared, inferred, agrees),
                 "must have the shape [{}], but it declares [{}]", fmt::join(inferred, ", "),
                 fmt::join(found.declared, ", "));
    ir.settle(found, inferred);
    return found;
  }
  /// The only output, of an input's type.
  operand output_like(operand const& given, extents const& inferred) { return output(0, {}, {given.code}, inferred); }
  operand output_like(operand const& given) { return output_like(given, extents_of(given.type.shape)); }

  /// The same for an operation that keeps the input's scale and zero point.
  operand output_in_units_of(operand const& given, extents const& inferred) {
    operand found = output_like(given, inferred);
    found.expect_quantisation_of(given);
    return found;
  }

private:
  typename Hal::model const& source_;
  std::vector<std::uint32_t> inputs_, outputs_;
};

}  // namespace npuc::nnapi
