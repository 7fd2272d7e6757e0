// Half floats, which lie in memory as the u16 of their bits. Arithmetic widens them, and rounds its result.
#pragma once

#include <npuc/base/half.hpp>
#include <npuc/ops/elementwise.hpp>
#include <npuc/real/elementwise.hpp>

namespace npuc::real {

inline integers widen_halves(integers const& halves) {
  return nn::detail::map_elements(halves, [](std::int64_t bits) { return to_bits(widen_half(bits)); });
}

struct from_half {
  static constexpr std::string_view name = "real.from_half";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};

  static integers evaluate(op_ref<from_half> const& /*op*/, frame& in) { return widen_halves(in[input]); }
};

struct to_half {
  static constexpr std::string_view name = "real.to_half";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};

  static integers evaluate(op_ref<to_half> const& /*op*/, frame& in) {
    return nn::detail::map_elements(in[input], [](std::int64_t bits) { return round_to_half(from_bits(bits)); });
  }
};

}  // namespace npuc::real
