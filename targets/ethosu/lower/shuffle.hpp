// A view whose neighbours do not lie side by side in memory would be copied one element at a time, each taking a whole
// transaction. A convolution whose weights are ones and zeros reads and writes runs instead, and shuffles in between.
//
// The view's last axes are the *block*: the output channels of one pixel. The block picks from a *patch* of the source,
// which is the window's rows by the input's channels. That covers transposing, reversing, striding and repeating:
//
//   [3, P] to [P, 3]    a block of 8 pixels by 3 planes; a patch of 3 rows by 8 channels
//   [P, 3] to [3, P]    a block of 16 pixels of one plane; a patch of 1 row by 46 channels
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/framework/rule.hpp>
#include <npuc/ops/gather.hpp>
#include <npuc/targets/ethosu/cost/traffic.hpp>
#include <npuc/targets/ethosu/ops/kernel.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace npuc::ethosu {

/// One way to cut a coalesced window.
struct shuffle {
  int axis = 0, count = 1;  // the block is `count` indices of this axis, and all of the later ones
  int tall = -1;            // the axis of the block that becomes the patch's rows, if one does
  window outer, block;      // `block` starts at 0, and has a stride of 0 along `tall`
  strided_axis rows;
  int depth = 1;

  /// The outer axis that becomes the width. A window with several rows has room for only one more, the batch.
  [[nodiscard]] int width_axis() const {
    auto const pitch = [](strided_axis const& along) { return along.stride == 0 ? INT64_MAX : std::abs(along.stride); };
    return static_cast<int>(std::ranges::min_element(outer.axes, {}, pitch) - outer.axes.begin());
  }
};

inline shuffle cut_for_shuffle(window const& whole, int axis, int count, int tall) {
  shuffle made{axis, count, tall};
  made.block.axes.assign(whole.axes.begin() + axis, whole.axes.end());
  made.block = slice(made.block, 0, 0, count);
  if (tall >= 0) made.rows = {made.block.axes[tall].size, std::exchange(made.block.axes[tall].stride, 0)};
  auto const [low, high] = reach(made.block);
  made.block.offset = -low;
  made.depth = static_cast<int>(high - low);
  made.outer = {whole.offset + low, {whole.axes.begin(), whole.axes.begin() + axis}};
  made.outer.add_axis(whole.axes[axis].size / count, whole.axes[axis].stride * count);
  made.outer = coalesce(made.outer);
  return made;
}

/// Cycles for the ways to move a view, from the rates that set the pace of the cycle model. Addresses and blocks are
/// not known yet, so the model itself cannot be asked.
class shuffle_costs {
public:
  shuffle_costs(platform const& on, int element_bytes, bool reads_arena, bool writes_arena)
      : config_(on.config), element_bytes_(element_bytes),
        source_(memory_timings(on)[reads_arena && on.system.arena_external ? 1 : 0]),
        target_(memory_timings(on)[writes_arena && on.system.arena_external ? 1 : 0]),
        constants_(memory_timings(on)[memory_of(0, on.system)]) {}

  /// The writes of such a copy follow one another, and its reads are scattered.
  [[nodiscard]] double plain(window const& whole) const {
    auto const is_long_run = [&](strided_axis const& axis) {
      return axis.stride == 1 && axis.size >= (axis.size == whole.axes.back().stride ? 3 : 8);
    };
    bool const transposes = config_.can.transposes_output && std::ranges::any_of(whole.axes, is_long_run);
    return static_cast<double>(element_count(shape_of(whole))) *
           (transposes ? 128.0 / config_.macs : std::max({1.0, 256.0 / config_.macs, reading(1, false)}));
  }

  [[nodiscard]] double shuffled(window const& whole, shuffle const& way) const {
    auto const outputs = static_cast<int>(element_count(shape_of(way.block)));
    auto const pixels = static_cast<double>(element_count(shape_of(way.outer)));
    strided_axis const width = way.outer.axes.empty() ? strided_axis{} : way.outer.axes[way.width_axis()];
    bool const writes_run_on = way.outer.axes.size() < 2 || width == way.outer.axes.back();
    int const products = way.rows.size == 1
                             ? round_up(way.depth, 32)
                             : round_up(way.depth, 8) * round_up(way.rows.size * element_bytes_, 4) / element_bytes_;
    double const pixel = std::max({1.0 * products * element_bytes_ * round_up(outputs, 8) / config_.macs,
                                   64.0 * round_up(outputs, 4) / config_.macs,
                                   way.rows.size * reading(way.depth, width.stride == way.depth),
                                   moving(outputs, writes_run_on, target_, target_.write_slot_cycles)});

    constexpr int record_bytes = 10;
    double const load =
        2 * constants_.read_delay + outputs * (record_bytes + way.rows.size * way.depth / 8.0) * constants_.byte_cycles;
    double const operations = way.rows.size == 1 ? 1 : pixels / width.size;
    int const left_over = whole.axes[way.axis].size % way.count;
    return pixels * pixel + load + operations * operation_cycles +
           (left_over == 0 ? 0 : operation_cycles + plain(slice(whole, way.axis, 0, left_over)));
  }

private:
  static constexpr double operation_cycles = 160;

  [[nodiscard]] double reading(int elements, bool run_on) const {
    return moving(elements, run_on, source_, source_.read_slot_cycles);
  }
  /// One pixel, which takes at least a cycle.
  [[nodiscard]] double moving(int elements, bool run_on, memory_timing const& memory, double slot_cycles) const {
    constexpr int pixels_in_a_row = 32;
    int const pixels = run_on ? pixels_in_a_row : 1;
    bus_load load;
    load.add_runs(std::int64_t{elements} * element_bytes_ * pixels, 1.0 / pixels, config_.beat_bytes);
    return std::max({1.0, load.bytes * memory.channel_byte_cycles, load.transactions * slot_cycles});
  }

  npu_config const& config_;
  int element_bytes_;
  memory_timing source_, target_, constants_;
};

struct shuffle_by_convolution {
  static constexpr std::string_view name = "shuffle-by-convolution";
  using root = nn::view;
  using emits = list<kernel_op, nn::view, nn::concat>;

  static std::optional<shuffle> match(op_ref<root> const& op, rule_site const& site) {
    element_type const element = op.result_type().element;
    window const whole = coalesce(op->picks);
    if (whole.axes.empty() || whole.axes.back().stride == 1 || !nn::can_be_weighted(element) || !is_moved(op))
      return std::nullopt;
    shuffle_costs const costs({site.context.config<npu_config>(), site.context.system}, size_bytes(element),
                              op.producer<argument>(root::input).has_value(), leaves_graph(op.graph(), op.result()));
    std::optional<shuffle> best;
    double least = costs.plain(whole) * 0.8;  // the weights take space, and the result a buffer
    for (shuffle const& way : candidates(whole))
      if (double const cycles = costs.shuffled(whole, way); cycles < least)
        std::tie(best, least) = std::pair(way, cycles);
    return best;
  }

  static value rewrite(op_ref<root> const& op, shuffle const& way, builder& b) {
    return nn::reshape(b, build(b, op[root::input], coalesce(op->picks), way), op.result_type().shape);
  }

private:
  static constexpr int most_outputs = 64, most_depth = 128, most_rows = 16, most_parts = 32;

  /// Whether the view's elements will be moved one by one. A broadcast costs an elementwise kernel nothing, a kernel
  /// of depth 1 has asked for it, and a later view or a loop may still make runs of it.
  static bool is_moved(op_ref<root> const& op) {
    bool const repeats = compact(op->picks) != op->picks;
    auto const moves = [&](use const& by) {
      node_ref const user(op.graph(), by.user);
      if (auto const outer = user.as<nn::view>()) return !compose((*outer)->picks, op->picks);
      if (user.is<kernel_op>()) return is_elementwise(user) ? !repeats : op.result_type().depth() > 1;
      return user.info().body == nullptr;
    };
    return !op.producer<constant>(root::input) && std::ranges::all_of(op.graph().uses(op.result()), moves);
  }

  static bool leaves_graph(graph const& g, value of) {
    return std::ranges::any_of(g.uses(of), [&](use const& by) {
      node_ref const user(g, by.user);
      return by.user == g.exit || ((user.is<nn::view>() || user.is<nn::concat>()) && leaves_graph(g, user.result()));
    });
  }

  static std::vector<shuffle> candidates(window const& whole) {
    std::vector<shuffle> found;
    std::int64_t later = 1;
    for (int axis = static_cast<int>(whole.axes.size()) - 1; axis >= 0 && later < most_outputs;
         later *= whole.axes[axis--].size) {
      int const size = whole.axes[axis].size;
      for (int count = 2; count <= size && count * later <= most_outputs; ++count) {
        if (size % count != 0 && count % 8 != 0) continue;
        for (int tall = -1; tall < std::ssize(whole.axes) - axis; ++tall)
          if (shuffle way = cut_for_shuffle(whole, axis, count, tall); is_possible(whole, way))
            found.push_back(std::move(way));
      }
    }
    return found;
  }

  static bool is_possible(window const& whole, shuffle const& way) {
    if (way.depth > most_depth || way.outer.axes.size() >= max_rank - 1) return false;
    if (way.tall < 0) return true;
    auto const is_usable = [](strided_axis const& axis) { return axis.stride > 0 && axis.size <= 1 << 16; };
    if (way.rows.size > most_rows || !is_usable(way.rows) || way.outer.axes.empty() ||
        !std::ranges::all_of(way.outer.axes, is_usable))
      return false;
    return way.outer.axes.size() < 3 ||
           (way.outer.axes.size() == 3 && way.axis > 0 && way.width_axis() > 0 && whole.axes[0].size <= most_parts);
  }

  /// Parts that are left as views are shuffled in their turn, if that pays.
  static value build(builder& b, value source, window const& whole, shuffle const& way) {
    if (way.tall >= 0 && way.outer.axes.size() > 2) {
      std::vector<value> parts(whole.axes[0].size);
      for (int at = 0; value & part : parts) part = build_part(b, source, slice(whole, 0, at++, 1), way);
      return nn::join(b, std::move(parts), 0);
    }
    return build_part(b, source, whole, way);
  }

  static value build_part(builder& b, value source, window const& whole, shuffle const& like) {
    shuffle const way = cut_for_shuffle(whole, like.axis, like.count, like.tall);
    int const size = whole.axes[way.axis].size;
    int const covered = size - size % way.count;
    std::vector<value> parts{nn::reshape(b, convolve(b, source, way), with_axis(shape_of(whole), way.axis, covered))};
    if (covered < size) parts.push_back(nn::pick(b, source, slice(whole, way.axis, covered, size - covered)));
    return nn::join(b, std::move(parts), way.axis);
  }

  /// Gives the outer axes by the block.
  static value convolve(builder& b, value source, shuffle const& way) {
    window in_patch = way.block;
    if (way.tall >= 0) in_patch.axes[way.tall].stride = way.depth;
    integers chosen;
    for_each_index(in_patch, [&](std::int64_t at) { chosen.push_back(at); });
    auto const outputs = static_cast<int>(chosen.size());
    auto const [weights, bias, scales] = nn::selection_constants(b, {outputs, way.rows.size, 1, way.depth}, chosen);

    window patches = way.outer;
    shape pixels = shape_of(way.outer);
    bool const swaps = way.tall >= 0 && way.outer.axes.size() == 2 && way.width_axis() == 0;
    if (way.tall >= 0) {
      strided_axis const batch = way.outer.axes.size() == 2 ? way.outer.axes[swaps ? 1 : 0] : strided_axis{};
      patches.axes = {batch, way.rows, way.outer.axes[way.width_axis()]};
      pixels = {batch.size, 1, patches.axes[2].size};
    }
    patches.add_axis(way.depth, 1);
    pixels.push_back(outputs);
    value const made = b.add(kernel_op{.code = opcode::conv, .y = {way.rows.size}},
                             {nn::pick(b, source, patches), {}, weights, bias, scales}, b.type(source).with(pixels));
    return swaps ? nn::transpose(b, made, {2, 1, 0, 3}) : made;
  }
};

}  // namespace npuc::ethosu
