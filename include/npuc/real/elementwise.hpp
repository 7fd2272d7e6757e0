// Operators on single real numbers. Operands have the result's shape: broadcasting is a view.
#pragma once

#include <npuc/real/kernel.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace npuc::real {

inline constexpr float infinity = std::numeric_limits<float>::infinity();

enum class arithmetic : std::uint8_t { add, sub, mul, div, min, max };
constexpr auto names_of(arithmetic /*tag*/) {
  return std::to_array<std::string_view>({"add", "sub", "mul", "div", "min", "max"});
}

struct binary : computed<binary> {
  static constexpr std::string_view name = "real.binary";
  static constexpr port lhs{0, "lhs"}, rhs{1, "rhs"};
  static constexpr std::array ports{lhs, rhs};
  arithmetic kind = arithmetic::add;
  NPUC_ATTRIBUTES(kind)

  static void verify(op_ref<binary> const& op) {
    for (port const& at : {lhs, rhs, the_result}) expect_shape(op, at, op.result_type().shape);
  }
  static kernel prepare(op_ref<binary> const& op) {
    auto const each = [](auto f) -> kernel {
      return [f](auto in, auto out) { std::transform(in[0], in[0] + out.size(), in[1], out.begin(), f); };
    };
    switch (op->kind) {
    case arithmetic::add: return each(std::plus{});
    case arithmetic::sub: return each(std::minus{});
    case arithmetic::mul: return each(std::multiplies{});
    case arithmetic::div: return each(std::divides{});
    case arithmetic::min: return each([](float x, float y) { return std::min(x, y); });
    case arithmetic::max: return each([](float x, float y) { return std::max(x, y); });
    }
    report_bug("unknown arithmetic");
  }
};

enum class curve : std::uint8_t {
  clamp,
  sigmoid,
  tanh,
  exp,
  log,
  sqrt,
  rsqrt,
  abs,
  elu,
  leaky_relu,
  hard_swish,
  gelu,
  gelu_by_tanh
};
constexpr auto names_of(curve /*tag*/) {
  return std::to_array<std::string_view>({"clamp", "sigmoid", "tanh", "exp", "log", "sqrt", "rsqrt", "abs", "elu",
                                          "leaky_relu", "hard_swish", "gelu", "gelu_by_tanh"});
}

/// A function of one number. The default is the identity.
struct function {
  curve kind = curve::clamp;
  float low = -infinity, high = infinity;  // of a clamp
  float alpha = 1;                         // of ELU and leaky ReLU
  NPUC_ATTRIBUTES(kind, low, high, alpha)

  friend bool operator==(function const&, function const&) = default;

  float operator()(float x) const {
    using enum curve;
    switch (kind) {
    case clamp: return std::min(std::max(x, low), high);
    case sigmoid: return 1 / (1 + std::exp(-x));
    // Away from 0 the exponential loses nothing, and is several times quicker.
    case tanh: return std::abs(x) < 0.125F ? std::tanh(x) : 1 - 2 / (std::exp(2 * x) + 1);
    case exp: return std::exp(x);
    case log: return std::log(x);
    case sqrt: return std::sqrt(x);
    case rsqrt: return 1 / std::sqrt(x);
    case abs: return std::abs(x);
    case elu: return std::max(x, 0.F) + std::min(alpha * std::expm1(x), 0.F);
    case leaky_relu: return x < 0 ? alpha * x : x;
    case hard_swish: return x * std::clamp(x + 3, 0.F, 6.F) / 6;
    case gelu: return x / 2 * std::erfc(-x / std::numbers::sqrt2_v<float>);
    case gelu_by_tanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi_v<float>) * (x + 0.044715F * x * x * x)));
    }
    report_bug("unknown curve");
  }
};

struct unary : computed<unary> {
  static constexpr std::string_view name = "real.unary";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
  function f;
  NPUC_ATTRIBUTES(f)

  static void verify(op_ref<unary> const& op) {
    for (port const& at : {input, the_result}) expect_shape(op, at, op.result_type().shape);
  }
  static kernel prepare(op_ref<unary> const& op) {
    return [f = op->f](auto in, auto out) { std::transform(in[0], in[0] + out.size(), out.begin(), f); };
  }
};

inline value apply(builder& b, function const& f, value x) {
  return f == function{} ? x : b.add(unary{.f = f}, {x}, type_of(b.type(x).shape));
}

/// The operands are broadcast together, as in NumPy.
inline value apply(builder& b, arithmetic kind, value x, value y) {
  std::optional<shape> const sizes = nn::common_shape(b.type(x).shape, b.type(y).shape);
  if (!sizes)
    refuse("the shapes [{}] and [{}] cannot be broadcast together", fmt::join(b.type(x).shape, ", "),
           fmt::join(b.type(y).shape, ", "));
  return b.add(binary{.kind = kind}, {nn::broadcast(b, x, *sizes), nn::broadcast(b, y, *sizes)}, type_of(*sizes));
}

}  // namespace npuc::real
