// What the operators on real numbers share. Values are f32, and the structural operators of `nn::` move them about.
//
// Each declares `static kernel prepare(op_ref)`, which looks at the types once. Its `evaluate` is derived from that.
#pragma once

#include <npuc/ops/view.hpp>

#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace npuc::real {

using floats = std::vector<float>;

/// Fills the result from the operands, which come by slot and are null where omitted.
using kernel = std::function<void(std::span<float const* const> in, std::span<float> out)>;

inline std::int64_t to_bits(float number) { return std::bit_cast<std::int32_t>(number); }
inline float from_bits(std::int64_t bits) { return std::bit_cast<float>(static_cast<std::int32_t>(bits)); }

inline integers to_bits(std::span<float const> numbers) {
  integers bits(numbers.size());
  std::ranges::transform(numbers, bits.begin(), [](float each) { return to_bits(each); });
  return bits;
}
inline floats from_bits(integers const& bits) {
  floats numbers(bits.size());
  std::ranges::transform(bits, numbers.begin(), [](std::int64_t each) { return from_bits(each); });
  return numbers;
}

template <class Op> struct computed {
  static integers evaluate(op_ref<Op> const& op, frame& in) {
    std::vector<floats> operands;
    std::vector<float const*> starts;
    for (integers const* operand : in.operands)
      starts.push_back(operand != nullptr ? operands.emplace_back(from_bits(*operand)).data() : nullptr);
    floats out(op.result_type().count());
    Op::prepare(op)(starts, out);
    return to_bits(out);
  }
};

inline tensor_type type_of(shape const& sizes) { return {element_type::f32, sizes}; }

/// An operand that is omitted passes.
inline void expect_shape(node_ref op, port const& at, shape const& sizes) {
  if (op[at] && !same_storage(op.type(at), type_of(sizes)))
    refuse("{}: the {} must be f32[{}], not {}[{}]", op.info().name, at.name, fmt::join(sizes, ", "),
           name_of(op.type(at).element), fmt::join(op.type(at).shape, ", "));
}

inline value constant_of(builder& b, shape const& sizes, std::span<float const> numbers) {
  byte_view const data = bytes_of(numbers);
  return b.constant(type_of(sizes), blob(bytes(data.begin(), data.end())));
}
inline value splat(builder& b, shape const& sizes, float number) {
  return nn::splat(b, type_of(sizes), to_bits(number));
}

/// What a window picks from a constant, or nothing if `source` is not one.
inline std::optional<floats> known(graph const& g, value source, window const& picks) {
  auto const data = node_ref(g, source.node).as<constant>();
  if (!data) return std::nullopt;
  floats picked;
  picked.reserve(element_count(shape_of(picks)));
  for_each_index(picks, [&](std::int64_t at) { picked.push_back(load<float>((*data)->data.data() + at * 4)); });
  return picked;
}

}  // namespace npuc::real
