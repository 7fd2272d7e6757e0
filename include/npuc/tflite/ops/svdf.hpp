// SVDF, in tflite-micro's arithmetic. Each filter keeps a history of one product of the input; each unit is the sum,
// over `rank` filters, of that history times the time weights. The fused activation is not applied.
//
// Only the NPU sees the state, and a reset fills it evenly, so its order is free. It is kept as [batch, memory, rank,
// units]: the history then shifts by whole rows, and the sums over time and rank are one depthwise convolution.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/ops/formula.hpp>
#include <npuc/tflite/ops/weights.hpp>

#include <algorithm>
#include <vector>

namespace npuc::tfl {

struct svdf {
  static constexpr std::string_view name = "tfl.svdf", builtin = "SVDF";
  static constexpr port input{0, "input"}, feature_weights{1, "feature weights"}, time_weights{2, "time weights"};
  static constexpr port bias{.slot = 3, .name = "bias", .optional = true}, state{4, "state"};
  static constexpr std::array ports{input, feature_weights, time_weights, bias, state};
  int rank = 1;
  NPUC_ATTRIBUTES(rank)

  static svdf read(tflite::table options) { return {options.get<std::int32_t>(0)}; }

  struct sizes_agree {
    static std::string text() {
      return "the weights must be [filters, inputs] and [filters, memory], with `rank` filters and one bias for each "
             "unit of the result";
    }
    static finding holds(op_ref<svdf> const& op) {
      shape const from = op.type(input).shape;
      shape const features = op.type(feature_weights).shape;
      shape const times = op.type(time_weights).shape;
      int const units = op.result_type().depth();
      bool const agree = op.result_type().shape == shape{from[0], units} && features[1] == from[1] && times[1] > 0 &&
                         times[0] == features[0] && features[0] > 0 && std::int64_t{units} * op->rank == features[0] &&
                         bias_suits(op, bias, i8, units).holds;
      return require(agree, "they are [{}] and [{}], for {} units of rank {}", fmt::join(features, ", "),
                     fmt::join(times, ", "), units, op->rank);
    }
  };

  struct state_fits {
    static std::string text() { return "the state must be a variable tensor that holds each filter's memory"; }
    static finding holds(node_ref op) {
      std::int64_t const needed = op.type(input).shape[0] * op.type(time_weights).count();
      if (!op.producer<nn::state_read>(state)) return {false, "it is not a variable"};
      return require(op.type(state).count() == needed, "it has {} elements, not {}", op.type(state).count(), needed);
    }
  };

  struct wrapping_sums_are_short {
    static constexpr int most = 80;  // then the sums of both digits, in `filter_by_digits`, stay within 32 bits
    static std::string text() {
      return fmt::format("if a unit's sum can overflow 32 bits, its memory times its rank must be at most {}", most);
    }
    static finding holds(op_ref<svdf> const& op) {
      int const taps = op.type(time_weights).depth() * op->rank;
      return require(taps <= most || !may_wrap(op), "it is {}", taps);
    }
  };

  template <port const& Port> using are_weights = list<is_constant<Port>, has_rank<Port, 2>, is_quantised<Port>>;
  using constraints =
      list<is_activation<input, i8>, has_rank<input, 2>, is_activation<the_result, i8>, has_type<feature_weights, i8>,
           are_weights<feature_weights>, is_activation<state, i8, i16>, has_type_of<time_weights, state>,
           are_weights<time_weights>, is_constant<bias>, sizes_agree, state_fits, wrapping_sums_are_short>;
  using emits =
      list<nn::view, nn::concat, nn::matmul, nn::table, nn::depthwise, nn::binary, nn::rescale, nn::state_write>;

  static value legalize(op_ref<svdf> const& op, builder& b) {
    int const batch = op.type(input).shape[0];
    int const filters = op.type(time_weights).shape[0];
    int const memory = op.type(time_weights).shape[1];
    value history = nn::reshape(b, newest(op, b), {batch, 1, filters});
    if (memory > 1) {
      value const before = nn::reshape(b, op[state], {batch, memory, filters});
      history = nn::join(b, {nn::slice(b, before, 1, 1, memory - 1), history}, 1);
    }
    nn::write_back(b, op[state], history);
    value const taps = nn::reshape(b, history, {batch, 1, memory * op->rank, op.result_type().depth()});
    return nn::reshape(b, filter(op, b, taps), op.result_type().shape);
  }

private:
  /// The largest weight that a core operator takes.
  static constexpr std::int64_t largest_weight = 255;

  /// The weights, taken as [units, rank, depth], with these axes in another order. Their zero point plays no part.
  static integers reordered(op_ref<svdf> const& op, port const& at, per_axis<int> const& order) {
    integers const weights = constant_values(op, at);
    integers turned;
    turned.reserve(weights.size());
    for_each_index(npuc::transpose(dense({op.result_type().depth(), op->rank, op.type(at).depth()}), order),
                   [&](std::int64_t index) { turned.push_back(weights[index]); });
    return turned;
  }

  static value newest(op_ref<svdf> const& op, builder& b) {
    tensor_type const from = op.type(input);
    tensor_type const weights = op.type(feature_weights);
    tensor_type const kept = op.type(state);
    int const filters = weights.shape[0];
    std::vector const scales(filters, nn::multiplier_for(from.scale() * weights.scale() / kept.scale()));
    value const product = b.add(nn::matmul{{}, {from.zero_point()}},
                                {op[input], b.constant({i8, weights.shape}, reordered(op, feature_weights, {1, 0, 2})),
                                 b.constant({i64, {filters}}, integers(filters)), nn::scales_constant(b, scales)},
                                {kept.element, {from.shape[0], filters}});
    if (kept.zero_point() == 0) return product;
    // The reference saturates first, and then adds the zero point with wrap-around.
    return nn::tabulate(b, product, i8, [&](std::int64_t x) { return ((x + kept.zero_point() + 128) & 255) - 128; });
  }

  static integers biases_of(node_ref op) {
    return op[bias] ? constant_values(op, bias) : integers(op.result_type().depth());
  }

  /// Whether some history would overflow the reference's 32-bit sum, which then wraps.
  static bool may_wrap(node_ref op) {
    std::int64_t const largest_state = -lowest(op.type(state).element) + std::abs(op.type(state).zero_point());
    integers bounds = nn::detail::map_elements(biases_of(op), [](std::int64_t each) { return std::abs(each); });
    integers const weights = constant_values(op, time_weights);
    for (std::size_t at = 0; at < weights.size(); ++at)
      bounds[at / (weights.size() / bounds.size())] += std::abs(weights[at]) * largest_state;
    return std::ranges::max(bounds) > highest(i32);
  }

  /// `taps` is [batch, 1, memory * rank, units]. Each row of `weights` is laid over all of it.
  static value convolve(node_ref op, builder& b, value taps, integers const& weights, integers const& biases,
                        nn::multiplier by, element_type result = i32, nn::output_range output = {}) {
    shape const sizes = b.type(taps).shape;
    int const units = sizes[3];
    int const rows = static_cast<int>(weights.size()) / units / sizes[2];
    return b.add(nn::depthwise{.y = {rows},
                               .x = {sizes[2]},
                               .sum = {.input_zero = op.type(state).zero_point(), .output = output}},
                 {nn::broadcast(b, taps, with_axis(sizes, 1, rows)),
                  b.constant({op.type(time_weights).element, {rows, sizes[2], units}}, weights),
                  b.constant({i64, {units}}, biases), nn::scales_constant(b, std::vector(units, by))},
                 {result, {sizes[0], 1, 1, units}});
  }

  /// The i32 sums for weights of any size, which are taken as two digits: `radix * high + low`.
  static value filter_by_digits(node_ref op, builder& b, value taps, integers const& weights) {
    constexpr int digit_bits = 8;
    constexpr std::int32_t radix = 1 << digit_bits;
    auto const sums_of = [&](auto digit, nn::multiplier by = {}) {
      return convolve(op, b, taps, nn::detail::map_elements(weights, digit),
                      nn::detail::map_elements(biases_of(op), digit), by);
    };
    auto const high_digit = [](std::int64_t number) { return number / radix; };
    nn::formula const f(b);
    value const low = sums_of([](std::int64_t number) { return number % radix; });
    if (!may_wrap(op)) return f.add(sums_of(high_digit, {radix}), low);

    // The NPU does not wrap. So the multiple of 2^32 comes off the high sum, which then enters in two halves.
    value const high = sums_of(high_digit);
    value const turns = f.add_and_shift(high, f.add_and_shift(low, f(-radix / 2), digit_bits), 32 - digit_bits);
    value const half = f.mul(f.sub(high, f.mul(turns, f(1 << (32 - digit_bits)))), f(radix / 2));
    return f.add(f.add(half, low), half);
  }

  static value filter(op_ref<svdf> const& op, builder& b, value taps) {
    integers weights = reordered(op, time_weights, {2, 1, 0});
    nn::multiplier const scale =
        nn::multiplier_for(op.type(state).scale() * op.type(time_weights).scale() / op.result_type().scale());
    nn::output_range const output = output_of(op.result_type());

    // The converter gives i16 time weights ten bits. Those are the sum of a few rows that all read the same history.
    constexpr int most_rows = 4;
    auto const [least, most] = std::ranges::minmax(weights);
    std::int64_t const rows = std::max<std::int64_t>(1, ceil_div(std::max(-least, most), largest_weight));
    if (rows > most_rows || may_wrap(op))
      return nn::formula(b).apply(nn::rescale{{}, 0, scale, output}, filter_by_digits(op, b, taps, weights), i8);

    integers shares;
    for (int row = 0; row < rows; ++row) {
      for (std::int64_t& left : weights) {
        shares.push_back(std::clamp(left, -largest_weight, largest_weight));
        left -= shares.back();
      }
    }
    return convolve(op, b, taps, shares, biases_of(op), scale, i8, output);
  }
};

}  // namespace npuc::tfl
