// Gives a convolution its weights: chooses their format and order by estimate, cuts a large layer into slices of
// channels so that one can be fetched while another computes, and then encodes each set of weights once.
#pragma once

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
  weight_planner(costing& costs, constant_pool& pool) : costs_(costs), pool_(pool) {}

  /// To be called for every run of every kernel before any is planned.
  void expect(op_ref<kernel_op> const& op, std::int64_t runs) { layers_[key_of(op)].runs += runs; }

  /// Picks one of the tiler's alternatives, and gives its jobs with weights, scales and blocks. They are chosen for
  /// weights that lie in `likely_area`.
  std::vector<job> plan(op_ref<kernel_op> const& op, std::vector<std::vector<job>> const& alternatives,
                        memory_area likely_area) {
    layer& known = layers_.at(key_of(op));
    weight_view const view = view_of(op);
    weight_survey const surveyed = survey(view);
    bool const is_encoded = !known.slices.empty();

    std::vector<job> const* best = nullptr;
    job best_job;
    double best_price = INFINITY;
    for (std::vector<job> const& pieces : alternatives) {
      for (storage_form const form : is_encoded ? forms{known.slices[0].form} : forms_for(pieces[0], surveyed)) {
        job trial = pieces[0];
        estimate_constants(trial.links[0], form, surveyed, likely_area);
        double const cycles = costs_.choose_blocks(trial).alone();
        double const load = load_cycles(trial.links[0]);
        // Fetching overlaps other work only in part. A larger format must earn its bytes.
        double const price = (cycles * static_cast<double>(trial.runs() * known.runs) + load) *
                             (form.format == weight_format::fast ? 1.03 : 1);
        if (price < best_price) std::tie(best, best_job, best_price) = std::tuple(&pieces, std::move(trial), price);
      }
    }
    if (!is_encoded) encode(op, known, best_job, surveyed, likely_area);

    std::vector<job> jobs;
    for (slice const& part : known.slices) {
      for (job const& piece : *best) {
        job& made = jobs.emplace_back(channels_of(piece, part.first, part.count));
        operation& head = made.links[0];
        std::tie(head.format, head.sparse) = std::tuple(part.form.format, part.form.sparse);
        std::tie(head.blocks, head.weights, head.scales) = std::tie(part.blocks, part.weights, part.scales);
        made.chunks.push_back({.what = chunk_use::part::weights, .chunk = part.chunk});
        made.chunks.push_back({.what = chunk_use::part::scales, .chunk = part.chunk});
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
  };
  struct layer {
    std::int64_t runs = 0;
    std::vector<slice> slices;
  };

  /// The constants, and all else that their encoding depends on.
  using layer_key = std::pair<std::array<blob, 3>, std::array<int, 10>>;

  static blob const& data_of(node_ref op, port const& at) { return op.producer<constant>(at).value()->data; }

  static layer_key key_of(op_ref<kernel_op> const& op) {
    return {{data_of(op, kernel_op::weights), data_of(op, kernel_op::bias), data_of(op, kernel_op::scales)},
            {static_cast<int>(op->code), static_cast<int>(op.type(kernel_op::input).element),
             static_cast<int>(op.type(kernel_op::weights).element), op->wide ? 1 : 0, op->y.taps, op->y.stride,
             op->y.dilation, op->x.taps, op->x.stride, op->x.dilation}};
  }

  static weight_view view_of(op_ref<kernel_op> const& op) {
    weight_view view{data_of(op, kernel_op::weights).data(), op.type(kernel_op::weights).element,
                     op.result_type().depth(), op->y.taps, op->x.taps};
    bool const is_depthwise = op->code == opcode::depthwise;
    view.inputs = is_depthwise ? 1 : op.type(kernel_op::input).depth();
    view.stride_i = 1;
    view.stride_x = is_depthwise ? view.outputs : view.inputs;
    view.stride_y = view.stride_x * view.width;
    view.stride_o = is_depthwise ? 1 : view.stride_y * view.height;
    return view;
  }

  [[nodiscard]] forms forms_for(job const& of, weight_survey const& surveyed) const {
    abilities const& can = costs_.config().can;
    forms found{{}};
    if (of.links[0].code != opcode::conv) return found;
    bool const fast = can.has_fast_weights && surveyed.fast_bits != 0;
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

  /// Each slice costs a DMA and an operation, so there are only as many as leave those at a few percent.
  [[nodiscard]] int channels_in_a_slice(job const& whole, layer const& of) const {
    operation const& op = whole.links[0];
    int const channels = op.ofm.shape.c;
    if (op.weights[0].region == 0 || of.runs * whole.runs() > 1) return channels;
    constexpr double least_bytes = 2048;
    double const overhead = costs_.fetch_cycles(16) + 128;
    double const cycles = std::max(load_cycles(op), costs_.cost_of(whole).work);
    double const slices = std::min(cycles / (32 * overhead), static_cast<double>(op.weights[0].length) / least_bytes);
    int const wanted = static_cast<int>(std::ceil(channels / std::max(1.0, std::floor(slices))));
    int const block = round_up(op.blocks.block.c, 16);
    return round_up(wanted, wanted > block ? block : std::max(16, op.blocks.microblock.c));
  }

  void encode(op_ref<kernel_op> const& op, layer& into, job const& whole, weight_survey const& surveyed,
              memory_area area) {
    integers const bias = constant_values(op, kernel_op::bias);
    integers const scales = constant_values(op, kernel_op::scales);
    std::vector<channel_scale> records;
    records.reserve(bias.size());
    for (std::size_t o = 0; o < bias.size(); ++o)
      records.push_back({bias[o], static_cast<std::uint32_t>(scales[2 * o]), static_cast<int>(scales[2 * o + 1])});

    weight_view const all = view_of(op);
    storage_form const form{whole.links[0].format, whole.links[0].sparse};
    int const each = channels_in_a_slice(whole, into);
    for (int first = 0; first < all.outputs; first += each) {
      weight_view view = all;
      view.outputs = std::min(each, all.outputs - first);
      view.data += first * all.stride_o * size_bytes(all.type);
      job part = channels_of(whole, first, view.outputs);
      estimate_constants(part.links[0], form, surveyed, area);
      costs_.choose_blocks(part);
      encoded_weights encoded =
          costs_.family().encode(view, std::span(records).subspan(first, view.outputs), part.links[0], costs_.config());
      into.slices.push_back({first, view.outputs, pool_.add(blob(std::move(encoded.data))), form, part.links[0].blocks,
                             encoded.weights, encoded.scales});
    }
  }

  costing& costs_;
  constant_pool& pool_;
  std::unordered_map<layer_key, layer, boost::hash<layer_key>> layers_;
};

}  // namespace npuc::ethosu
