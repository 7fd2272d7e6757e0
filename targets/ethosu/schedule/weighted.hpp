// Gives a convolution its weights: chooses their format and order by estimate, cuts a large layer into slices of
// channels so that one can be fetched while another computes, and then encodes each set of weights once.
#pragma once

#include <npuc/base/parallel.hpp>
#include <npuc/targets/ethosu/schedule/constants.hpp>
#include <npuc/targets/ethosu/schedule/costing.hpp>
#include <npuc/targets/ethosu/schedule/tile.hpp>
#include <npuc/targets/ethosu/weights/survey.hpp>

#include <array>
#include <cmath>
#include <unordered_map>
#include <vector>

namespace npuc::ethosu {

class weight_planner {
public:
  weight_planner(costing& costs, constant_pool& pool, int threads) : costs_(costs), pool_(pool), threads_(threads) {}

  /// To be called for every run of every kernel before any is planned.
  void expect(op_ref<kernel_op> const& op, std::int64_t runs) { layers_[key_of(op)].runs += runs; }

  void begin_call() { starts_call_ = true; }

  /// Picks one of the tiler's alternatives, and gives its jobs with weights, scales and blocks. They are chosen for
  /// weights that lie in `likely_area`.
  std::vector<job> plan(op_ref<kernel_op> const& op, std::vector<std::vector<job>> const& alternatives,
                        memory_area likely_area) {
    layer& known = layers_.at(key_of(op));
    if (!known.surveyed) known.surveyed = survey(view_of(op, false), costs_.config().can.has_fast_weights);
    auto const slices_for = [&](job const& of) -> std::vector<slice>& { return known.slices[of.is_turned ? 1 : 0]; };
    bool const is_encoded =
        std::ranges::any_of(alternatives, [&](auto const& pieces) { return !slices_for(pieces[0]).empty(); });

    std::vector<job> const* best = nullptr;
    job best_job;
    double best_price = INFINITY;
    for (std::vector<job> const& pieces : alternatives) {
      std::vector<slice> const& encoded = slices_for(pieces[0]);
      if (is_encoded && encoded.empty()) continue;
      for (storage_form const form : is_encoded ? forms{encoded[0].form} : forms_for(pieces[0], *known.surveyed)) {
        job trial = pieces[0];
        estimate_constants(trial.links[0], form, *known.surveyed, likely_area);
        double const cycles = costs_.choose_blocks(trial).in_sequence * static_cast<double>(trial.runs() * known.runs);
        // The fast format is larger, and must earn its bytes.
        double const price = (cycles + load_cycles(trial.links[0])) * (form.format == weight_format::fast ? 1.03 : 1);
        if (price < best_price) std::tie(best, best_job, best_price) = std::tuple(&pieces, std::move(trial), price);
      }
    }
    if (!is_encoded) slices_for(best_job) = encode(op, known, best_job, likely_area);
    starts_call_ = false;

    std::vector<job> jobs;
    for (slice const& part : slices_for(best_job)) {
      for (job const& piece : *best) {
        job& made = jobs.emplace_back(channels_of(piece, part.first, part.count));
        operation& head = made.links[0];
        std::tie(head.format, head.sparse) = std::tuple(part.form.format, part.form.sparse);
        std::tie(head.blocks, head.weights, head.scales) = std::tie(part.blocks, part.weights, part.scales);
        made.relocations.push_back({.what = relocation::part::weights, .chunk = part.chunk});
        // Unrolled steps share their weights, but each has its own scales.
        made.relocations.push_back(
            {.what = relocation::part::scales,
             .chunk = part.bias_and_scales == bias_and_scales_of(op) ? part.chunk : add_records(op, part, head)});
      }
    }
    return jobs;
  }

private:
  struct storage_form {
    weight_format format = weight_format::standard;
    bool sparse = false;
  };
  using forms = boost::container::static_vector<storage_form, 4>;

  /// The encoded constants of some output channels.
  struct slice {
    int first = 0, count = 0, chunk = 0;
    storage_form form;
    block_config blocks;
    std::array<byte_range, 4> weights;
    std::array<byte_range, 2> scales;
    std::pair<blob, blob> bias_and_scales;  // whose records follow the weights
  };
  struct layer {
    std::int64_t runs = 0;
    std::optional<weight_survey> surveyed;
    std::array<std::vector<slice>, 2> slices;  // as they are, and turned
  };

  /// The weights, and all else that their encoding depends on.
  using layer_key = std::pair<blob, std::array<int, 11>>;

  static blob const& data_of(node_ref op, port const& at) { return op.producer<constant>(at).value()->data; }

  static layer_key key_of(op_ref<kernel_op> const& op) {
    return {data_of(op, kernel_op::weights),
            {op.result_type().depth(), static_cast<int>(op->code), static_cast<int>(op.type(kernel_op::input).element),
             static_cast<int>(op.type(kernel_op::weights).element), op->wide ? 1 : 0, op->y.taps, op->y.stride,
             op->y.dilation, op->x.taps, op->x.stride, op->x.dilation}};
  }

  static std::pair<blob, blob> bias_and_scales_of(node_ref op) {
    return {data_of(op, kernel_op::bias), data_of(op, kernel_op::scales)};
  }

  static std::vector<channel_scale> records_of(node_ref op, int first, int count) {
    auto const [bias, scales] = bias_and_scales_of(op);
    std::vector<channel_scale> records;
    records.reserve(count);
    for (std::ptrdiff_t o = first; o < first + count; ++o)
      records.push_back({load<std::int64_t>(bias.data() + 8 * o), load<std::uint32_t>(scales.data() + 8 * o),
                         load<std::int32_t>(scales.data() + 8 * o + 4)});
    return records;
  }

  /// Gives an operation records apart from its weights, and returns their chunk.
  int add_records(node_ref op, slice const& part, operation& head) {
    std::vector<channel_scale> const records = records_of(op, part.first, part.count);
    bytes data;
    for (int stream = 0; byte_range & range : head.scales) {
      std::int64_t const start = std::ssize(data);
      costs_.family().append_records(data, records, head, costs_.config(), stream++);
      data.resize(round_up(data.size(), 16));
      range = {.offset = start, .length = std::ssize(data) - start};
    }
    return pool_.add(blob(std::move(data)));
  }

  /// The weights may yet be read from slow memory, where each pass over them is dear. So they take the order that
  /// suits that, if it is as good in SRAM.
  void choose_order(job& part, storage_form form, weight_survey const& surveyed, memory_area area) {
    estimate_constants(part.links[0], form, surveyed, area);
    double const cycles = costs_.choose_blocks(part).in_sequence;
    if (area == memory_area::constants) return;
    job slow = part;
    slow.links[0].weights[0].region = slow.links[0].scales[0].region = 0;
    costs_.choose_blocks(slow);
    job either = part;
    either.links[0].blocks = slow.links[0].blocks;
    if (costs_.choose_blocks(either, true).in_sequence <= 1.005 * cycles) part = std::move(either);
  }

  static weight_view view_of(op_ref<kernel_op> const& op, bool is_turned) {
    weight_view view{data_of(op, kernel_op::weights).data(), op.type(kernel_op::weights).element,
                     op.result_type().depth(), op->y.taps, op->x.taps};
    bool const is_depthwise = op->code == opcode::depthwise;
    view.inputs = is_depthwise ? 1 : op.type(kernel_op::input).depth();
    view.stride_i = 1;
    view.stride_x = is_depthwise ? view.outputs : view.inputs;
    view.stride_y = view.stride_x * view.width;
    view.stride_o = is_depthwise ? 1 : view.stride_y * view.height;
    if (is_turned) {
      std::swap(view.height, view.width);
      std::swap(view.stride_y, view.stride_x);
    }
    return view;
  }

  [[nodiscard]] forms forms_for(job const& of, weight_survey const& surveyed) const {
    abilities const& can = costs_.config().can;
    forms found{{}};
    if (of.links[0].code != opcode::conv) return found;
    bool const fast = surveyed.fast_bits != 0;
    bool const sparse = can.has_sparse_weights && surveyed.sparse && of.links[0].ifm.shape.c > 2;
    if (fast) found.push_back({weight_format::fast, false});
    if (sparse) found.push_back({weight_format::standard, true});
    if (fast && sparse) found.push_back({weight_format::fast, true});
    return found;
  }

  void estimate_constants(operation& op, storage_form form, weight_survey const& surveyed, memory_area area) const {
    npu_config const& config = costs_.config();
    op.format = form.format;
    op.sparse = form.sparse;
    op.blocks = {{1, 1, 16}, config.microblock};
    int const inputs = op.code == opcode::conv ? op.ifm.shape.c : 1;
    double bits = surveyed.standard_bits * op.ofm.shape.c * op.y.taps * op.x.taps * inputs;
    if (form.format == weight_format::fast)  // it stores its padding
      bits = (form.sparse ? 8.0 : surveyed.fast_bits) * static_cast<double>(costs_.family().padded_count(op, config));
    op.weights = {byte_range{static_cast<int>(area), 0, round_up(std::llround(bits / 8) + 1, 16)}};
    op.scales = {byte_range{static_cast<int>(area), 0, costs_.family().record_bytes(op.ofm.shape.c, op, config)}};
  }

  /// The time to bring an operation's constants to where it expects them.
  [[nodiscard]] double load_cycles(operation const& op) const {
    return op.weights[0].region == 0 ? 0 : costs_.fetch_cycles(op.weights[0].length + op.scales[0].length);
  }

  /// Each slice costs a DMA, an operation and perhaps a pass over the input, so there are only as many as leave all
  /// that at a small share of the layer.
  [[nodiscard]] int channels_in_a_slice(job const& whole, layer const& of, memory_area area) {
    operation const& op = whole.links[0];
    int const channels = op.ofm.shape.c;
    if (area == memory_area::constants || of.runs * whole.runs() > 1) return channels;
    constexpr double least_bytes = 2048;
    double const load = load_cycles(op), cycles = costs_.cost_of(whole).in_sequence;
    double const slices = std::min(std::max(load, cycles) / (48 * costs_.fetch_cycles(16)),
                                   static_cast<double>(op.weights[0].length) / least_bytes);
    int const unit = std::max(16, op.blocks.microblock.c), block = round_up(op.blocks.block.c, unit);
    int size = static_cast<int>(std::ceil(channels / std::max(1.0, std::floor(slices))));
    for (size = round_up(size, size > block ? block : unit); size < channels; size = round_up(size + size / 2, unit)) {
      job part = channels_of(whole, 0, size);
      estimate_constants(part.links[0], {op.format, op.sparse}, *of.surveyed, area);
      if (costs_.choose_blocks(part).in_sequence * channels / size <= 1.01 * std::max(load, cycles)) return size;
    }
    return channels;
  }

  /// Nothing hides the fetching of a call's first weights. So those begin with a thin slice, and each next one may be
  /// as much larger as computing is slower than fetching.
  [[nodiscard]] int growth_of_first_slices(job const& whole, layer const& of) const {
    constexpr double noticeable_cycles = 1000;
    double const load = load_cycles(whole.links[0]) - costs_.fetch_cycles(16);
    if (!starts_call_ || of.runs * whole.runs() > 1 || load < noticeable_cycles) return 0;
    return static_cast<int>(std::min(costs_.cost_of(whole).work / load, 64.0));
  }

  std::vector<slice> encode(op_ref<kernel_op> const& op, layer const& of, job const& whole, memory_area area) {
    weight_view const all = view_of(op, whole.is_turned);
    storage_form const form{whole.links[0].format, whole.links[0].sparse};
    int const most = channels_in_a_slice(whole, of, area);
    int const growth = growth_of_first_slices(whole, of);
    std::vector<slice> slices;
    std::vector<operation> heads;
    for (int first = 0, size = growth > 1 ? std::max(16, whole.links[0].blocks.microblock.c) : most;
         first < all.outputs; first += size, size = std::min(most, size * std::max(growth, 1))) {
      int const count = std::min(size, all.outputs - first);
      job part = channels_of(whole, first, count);
      choose_order(part, form, *of.surveyed, area);
      heads.push_back(part.links[0]);
      slices.push_back({first, count, 0, form, part.links[0].blocks, {}, {}, bias_and_scales_of(op)});
    }

    constexpr std::int64_t weights_worth_a_thread = 128 << 10;
    std::vector<encoded_weights> encoded(slices.size());
    for_each_in_parallel(slices.size(), all.count() < weights_worth_a_thread ? 1 : threads_, [&](std::size_t at) {
      weight_view view = all;
      view.outputs = slices[at].count;
      view.data += slices[at].first * all.stride_o * size_bytes(all.type);
      encoded[at] =
          costs_.family().encode(view, records_of(op, slices[at].first, view.outputs), heads[at], costs_.config());
    });
    for (auto made = encoded.begin(); slice & part : slices) {
      std::tie(part.weights, part.scales) = std::tie(made->weights, made->scales);
      part.chunk = pool_.add(blob(std::move(made++->data)));
    }
    return slices;
  }

  costing& costs_;
  constant_pool& pool_;
  int threads_;
  bool starts_call_ = true;
  std::unordered_map<layer_key, layer, boost::hash<layer_key>> layers_;
};

}  // namespace npuc::ethosu
