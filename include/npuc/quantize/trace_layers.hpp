// Traces the operators that compute: on floats as operators of `real::`, and on known integers at once.
#pragma once

#include <npuc/quantize/operator_names.hpp>
#include <npuc/quantize/traced.hpp>
#include <npuc/tflite/float_forms.hpp>

namespace npuc::real::layers {

inline function fused_at(call const& op, int id) {
  std::size_t const index = index_of(tfl::read_fused(op.options, id));
  if (index >= tfl::fused_functions.size()) refuse("its fused activation is not one that a runtime computes");
  return tfl::fused_functions[index];
}

template <class F> value on_integers(call const& op, F const& f) {
  integers const x = op.numbers(0), y = op.numbers(1);
  if (x.size() != y.size() && x.size() != 1 && y.size() != 1) refuse("its integer operands must have one size");
  integers made(std::max(x.size(), y.size()));
  for (std::size_t at = 0; at < made.size(); ++at)
    made[at] = static_cast<std::int32_t>(f(nn::wide_integer{x[at % x.size()]}, nn::wide_integer{y[at % y.size()]}));
  return op.known(op.sizes(std::pair(x.size(), op.rank(0)) >= std::pair(y.size(), op.rank(1)) ? 0 : 1), made);
}

/// What a constant makes simpler is made so here, for the sake of recognition and of the integer kernels.
inline value combine(builder& b, arithmetic kind, value x, value y) {
  auto const uniform = [&](value of) { return nn::splat_value(b.producer(of), of); };
  if (kind != arithmetic::sub && kind != arithmetic::div && uniform(x)) std::swap(x, y);
  if (std::optional<floats> divisors = kind == arithmetic::div ? known(b.producer(y), y) : std::nullopt) {
    for (float& each : *divisors) each = 1 / each;
    return combine(b, arithmetic::mul, x, constant_of(b, b.type(y).shape, *divisors));
  }
  if (kind == arithmetic::div) {
    // The integer DIV takes few scales. RSQRT takes any, and has 16 bits.
    auto const root = b.producer(y).as<unary>();
    bool const is_root = root && (*root)->f.kind == curve::sqrt;
    value const factor = apply(b, {curve::rsqrt}, is_root ? (*root)[unary::input] : y);
    return apply(b, arithmetic::mul, is_root ? x : apply(b, arithmetic::mul, x, factor), factor);
  }
  value const plain = apply(b, kind, x, y);
  std::optional<std::int64_t> const bits = uniform(y);
  if (!bits || b.type(plain).shape != b.type(x).shape) return plain;
  if (kind == arithmetic::min) return apply(b, {.high = from_bits(*bits)}, x);
  if (kind == arithmetic::max) return apply(b, {.low = from_bits(*bits)}, x);
  return kind == arithmetic::mul && from_bits(*bits) == 1 ? x : plain;
}

template <class F> traced_operator binary_operator(arithmetic kind, F on_known) {
  return {name_in_files(kind), [=](call const& op) {
            if (!op.is_real(0)) return on_integers(op, on_known);
            value const made = combine(op.b, kind, op[0], op[1]);
            return kind == arithmetic::min || kind == arithmetic::max ? made : apply(op.b, fused_at(op, 0), made);
          }};
}
template <class F> traced_operator integer_operator(std::string_view name, F f) {
  return {name, [=](call const& op) { return on_integers(op, f); }};
}
inline traced_operator unary_operator(std::string_view name, function f) {
  return {name, [=](call const& op) { return apply(op.b, f, op[0]); }};
}

inline traced_operator unary_operator(curve kind) { return unary_operator(name_in_files(kind), {kind}); }

inline value square(builder& b, value x) { return apply(b, arithmetic::mul, x, x); }

inline void expect_rank(call const& op, int slot, int rank) {
  if (op.rank(slot) != rank) refuse("its operand {} must have rank {}, not {}", slot, rank, op.rank(slot));
}
inline value bias_of(call const& op) { return op.has(2) ? op.reshape(op[2], {-1}) : value{}; }

inline value fully_connected(call const& op) {
  expect_rank(op, 1, 2);
  value const rows = op.options.get<bool>(2) && op.rank(0) > 0 ? op[0] : op.reshape(op[0], {-1, op.sizes(1)[1]});
  return apply(op.b, fused_at(op, 0), multiply(op.b, rows, op[1], bias_of(op)));
}

inline value batch_matmul(call const& op) {
  if (op.rank(0) < 2 || op.rank(1) < 2 || op.rank(1) > op.rank(0) || op.options.get<bool>(0))
    refuse("it must multiply rows by one matrix");
  shape const sizes = op.sizes(1);
  if (element_count({sizes.begin(), sizes.end() - 2}) != 1)
    refuse("it must multiply rows by one matrix, not by a batch of them");
  value const matrix =
      nn::reshape(op.b, op.reshape(op[1], {sizes.end() - 2, sizes.end()}), {sizes.end() - 2, sizes.end()});
  return multiply(op.b, op[0], op.options.get<bool>(1) ? matrix : nn::transpose(op.b, matrix, {1, 0}));
}

/// Adds a convolution or a pool, whose window and whose operands after the first are given.
template <class Op>
value slide(call const& op, Op made, tfl::sliding const& how, std::pair<int, int> taps, int depth,
            std::vector<value> parameters = {}) {
  expect_rank(op, 0, 4);
  if (std::min({how.stride_y, how.stride_x, how.dilation_y, how.dilation_x, taps.first, taps.second}) < 1)
    refuse("its window, strides and dilations must be positive");
  tensor_type const from = op.b.type(op[0]);
  made.y = how.y(from, taps.first);
  made.x = how.x(from, taps.second);
  made.y.stride = how.stride_y;
  made.x.stride = how.stride_x;
  parameters.insert(parameters.begin(), op[0]);
  integers const sizes{from.shape[0], how.rows(from, taps.first), how.columns(from, taps.second), depth};
  return op.b.add(made, std::move(parameters), type_of(checked_shape(sizes)));
}

inline value convolution(call const& op) {
  expect_rank(op, 1, 4);
  shape const sizes = op.sizes(1);
  if (sizes[3] != op.b.type(op[0]).depth()) refuse("it must not have groups of channels");
  return apply(
      op.b, fused_at(op, 3),
      slide(op, conv{}, tfl::sliding::read(op.options, 4), {sizes[1], sizes[2]}, sizes[0], {op[1], bias_of(op)}));
}

inline value depthwise_convolution(call const& op) {
  expect_rank(op, 1, 4);
  shape const sizes = op.sizes(1);
  return apply(op.b, fused_at(op, 4),
               slide(op, depthwise{}, tfl::sliding::read(op.options, 5), {sizes[1], sizes[2]}, sizes[3],
                     {op.reshape(op[1], {sizes[1], sizes[2], sizes[3]}), bias_of(op)}));
}

inline traced_operator pool_operator(std::string_view name, nn::pooling kind) {
  return {name, [=](call const& op) {
            std::pair const taps(op.options.get<std::int32_t>(4), op.options.get<std::int32_t>(3));
            return apply(op.b, fused_at(op, 5),
                         slide(op, pool{.kind = kind}, tfl::sliding::read(op.options), taps, op.b.type(op[0]).depth()));
          }};
}

inline traced_operator reduce_operator(reduction kind) {
  return {name_in_files(kind), [=](call const& op) {
            shape sizes = op.sizes(0);
            for (std::int64_t const axis : op.numbers(1)) sizes[call::axis(axis, op.rank(0))] = 0;
            integers kept;
            std::ranges::remove_copy(sizes, std::back_inserter(kept), 0);
            std::ranges::replace(sizes, 0, 1);
            value const reduced = op.b.add(reduce{.kind = kind}, {op[0]}, type_of(sizes));
            return op.options.get<bool>(0) ? reduced : op.reshape(reduced, kept);
          }};
}

inline traced cast(call const& op, bool to_real) {
  if (op.is_list(0) || op.is_real(0) == to_real) return op.operand(0);
  integers const numbers = op.numbers(0);
  return constant_of(op.b, op.sizes(0), floats(numbers.begin(), numbers.end()));
}

inline std::vector<traced_operator> operators() {
  using enum curve;
  auto const quotient = [](auto x, auto y) { return y != 0 ? x / y : 0; };
  return {
      binary_operator(arithmetic::add, std::plus{}),
      binary_operator(arithmetic::sub, std::minus{}),
      binary_operator(arithmetic::mul, std::multiplies{}),
      binary_operator(arithmetic::div, quotient),
      binary_operator(arithmetic::min, std::ranges::min),
      binary_operator(arithmetic::max, std::ranges::max),
      integer_operator("LESS", std::less{}),
      integer_operator("LESS_EQUAL", std::less_equal{}),
      integer_operator("GREATER", std::greater{}),
      integer_operator("GREATER_EQUAL", std::greater_equal{}),
      integer_operator("EQUAL", std::equal_to{}),
      integer_operator("NOT_EQUAL", std::not_equal_to{}),
      integer_operator("LOGICAL_AND", std::logical_and{}),
      integer_operator("LOGICAL_OR", std::logical_or{}),
      unary_operator("RELU", {.low = 0}),
      unary_operator("RELU6", {.low = 0, .high = 6}),
      unary_operator("RELU_0_TO_1", {.low = 0, .high = 1}),
      unary_operator("RELU_N1_TO_1", {.low = -1, .high = 1}),
      unary_operator(sigmoid),
      unary_operator(tanh),
      unary_operator(exp),
      unary_operator(log),
      unary_operator(sqrt),
      unary_operator(rsqrt),
      unary_operator(abs),
      unary_operator(elu),
      unary_operator(hard_swish),
      {"GELU", [](call const& op) { return apply(op.b, {op.options.get<bool>(0) ? gelu_by_tanh : gelu}, op[0]); }},
      {"LEAKY_RELU",
       [](call const& op) { return apply(op.b, {.kind = leaky_relu, .alpha = op.options.get<float>(0)}, op[0]); }},
      {"PRELU", [](call const& op) { return tfl::parametric_relu(op.b, op[0], op[1]); }},
      {"NEG", [](call const& op) { return apply(op.b, arithmetic::mul, op[0], splat(op.b, {}, -1)); }},
      {"SQUARE", [](call const& op) { return square(op.b, op[0]); }},
      {"SQUARED_DIFFERENCE", [](call const& op) { return square(op.b, apply(op.b, arithmetic::sub, op[0], op[1])); }},
      {"SOFTMAX",
       [](call const& op) {
         return op.b.add(softmax{.beta = op.options.get<float>(0)}, {op[0]}, type_of(op.sizes(0)));
       }},
      {"FULLY_CONNECTED", fully_connected},
      {"BATCH_MATMUL", batch_matmul},
      {"CONV_2D", convolution},
      {"DEPTHWISE_CONV_2D", depthwise_convolution},
      pool_operator("MAX_POOL_2D", nn::pooling::max),
      pool_operator("AVERAGE_POOL_2D", nn::pooling::average),
      reduce_operator(reduction::mean),
      reduce_operator(reduction::sum),
      reduce_operator(reduction::max),
      reduce_operator(reduction::min),
  };
}

}  // namespace npuc::real::layers
