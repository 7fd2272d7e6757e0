// The cost of one kernel, that is one operation or a whole chain, when nothing else runs.
// Blocks pass through three stages that overlap: the input, the MAC array with the weights, and the output with the
// scales. The slowest sets the pace; filling the pipeline and the memory's latency come on top.
//
// A family's `Timing` supplies its rates and buffers: see `u55_timing`.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/base/timed_work.hpp>
#include <npuc/targets/ethosu/cost/boxes.hpp>
#include <npuc/targets/ethosu/cost/traffic.hpp>
#include <npuc/targets/ethosu/cost/transfer.hpp>
#include <npuc/targets/ethosu/isa/operation.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

namespace npuc::ethosu {

/// Its `lead` is the longer of the two below.
struct kernel_cost : activity {
  double input_lead = 0;              // from the first read of an input to the work
  double constant_lead = 0;           // from the command to the work, for weights and scales
  double constant_delay = 0;          // from the previous kernel's work to this one's, as those are not fetched ahead
  double flow = 0;                    // the part of the work during which blocks pass
  std::int64_t blocks = 0, jobs = 0;  // a job is one slice of the input's depth for one block
  /// What it adds to a sequence of kernels that depend on each other. An image can begin before the one that it is made
  /// from is complete, so most of its latency is hidden; that of a few pixels is not.
  double in_sequence = 0;
};

/// The bytes that each of a kernel's read channels can have on their way.
struct read_buffers {
  int streamed = 0, windowed = 0, weights = 0, fast_weights = 0, scales = 0;
};

/// Whether an operation bypasses the MAC array.
constexpr bool is_streamed(opcode code) { return is_elementwise(code) || is_resize(code); }

/// The computed axis, counting from the height, that becomes each stored one.
constexpr std::array<int, 3> stored_axes(axis_order order) {
  constexpr std::array<std::array<int, 3>, 6> axes{{{0, 1, 2}, {1, 0, 2}, {0, 2, 1}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}}};
  return axes.at(static_cast<std::size_t>(order));
}

inline std::int64_t total_length(std::span<byte_range const> streams) {
  std::int64_t sum = 0;
  for (byte_range const& stream : streams) sum += stream.length;
  return sum;
}

/// The multiplications of a convolution.
inline double macs_of(operation const& op) {
  if (!has_weights(op.code)) return 0;
  return 1.0 * op.ofm.shape.volume() * op.y.taps * op.x.taps * (mixes_depth(op.code) ? op.ifm.shape.c : 1);
}

/// Costs one kernel for any choice of blocks. What does not depend on them is worked out once.
template <class Timing> class kernel_model {
public:
  kernel_model(std::span<operation const> links, platform const& on)
      : links_(links), on_(on), timings_(memory_timings(on)), buffers_(Timing::buffers(on.config)),
        weight_bytes_(total_length(head().weights)), scale_bytes_(total_length(head().scales)),
        kernel_rows_(kernel_pieces(head().y)), kernel_columns_(kernel_pieces(head().x)) {
    for (operation const& link : links) output_rate_ += Timing::output_rate(link, on.config);
    if (weight_bytes_ > 0) constant_delay_ = timings_[memory(head().weights[0])].read_delay;
    if (scale_bytes_ > 0) constant_delay_ = std::max(constant_delay_, timings_[memory(head().scales[0])].read_delay);
  }

  [[nodiscard]] kernel_cost operator()(block_config const& blocks) const {
    grid const cut = grid_of(blocks);
    traffic moved(timings_);
    input_stage const input = read_inputs(cut, moved);
    double const passes = 1.0 * cut.rows.count() * cut.columns.count();
    double const mac = std::max(mac_cycles(cut), read_weights(passes, moved));
    double const output = std::max({output_cycles(cut), read_scales(passes, moved), write_output(cut, moved)});
    kernel_cost cost = overlap(cut, input, mac, output, moved);
    constexpr int few_pixels = 32;
    constexpr double exposed = 0.15;
    bool const is_image = std::int64_t{head().ofm.shape.h} * head().ofm.shape.w > few_pixels;
    cost.in_sequence = is_image ? cost.work + constant_delay_ + exposed * (cost.lead + cost.tail) : cost.alone();
    return cost;
  }

  /// No block with this microblock and traversal takes less work.
  [[nodiscard]] double least_work(block_config blocks) const {
    blocks.block = head().ofm.shape;
    return mac_cycles(grid_of(blocks));
  }

  /// What sets the pace at which blocks pass.
  [[nodiscard]] bottleneck slowest_stage(block_config const& blocks) const {
    grid const cut = grid_of(blocks);
    traffic moved(timings_);
    double const passes = 1.0 * cut.rows.count() * cut.columns.count();
    auto const holder = [](bool is_external) { return is_external ? bottleneck::external : bottleneck::sram; };
    double const input = read_inputs(cut, moved).cycles;
    bool const has_external_input = moved.busy(1) > moved.busy(0);
    double const weights = read_weights(passes, moved), scales = read_scales(passes, moved);
    double const writes = write_output(cut, moved);
    std::array const stages{std::pair(mac_cycles(cut), bottleneck::macs),
                            std::pair(output_cycles(cut), bottleneck::output_stage),
                            std::pair(input, holder(has_external_input)),
                            std::pair(weights, holder(memory(head().weights[0]) != 0)),
                            std::pair(scales, holder(memory(head().scales[0]) != 0)),
                            std::pair(writes, holder(memory(links_.back().ofm) != 0)),
                            std::pair(moved.busy(0), bottleneck::sram),
                            std::pair(moved.busy(1), bottleneck::external)};
    return std::ranges::max_element(stages, {}, &std::pair<double, bottleneck>::first)->second;
  }

private:
  static constexpr double setup_cycles = 64;  // for each operation, however small
  static constexpr double leak = 0.1;         // the share of the second longest stage that the longest fails to hide

  struct grid {
    block_config const& blocks;
    axis_cut rows, columns, depths;
    axis_cut slices;  // of the input's depth, for each block
  };
  struct input_stage {
    double cycles = 0, occupancy = 0, delay = 0;
    double jobs_ahead = Timing::jobs_in_flight;
  };

  [[nodiscard]] operation const& head() const { return links_.front(); }
  [[nodiscard]] int memory(auto const& place) const { return memory_of(place.region, on_.system); }

  static axis_cut kernel_pieces(window_axis const& axis) { return {axis.taps, subkernel_span / axis.dilation}; }

  [[nodiscard]] grid grid_of(block_config const& blocks) const {
    extent const shape = head().ofm.shape;
    int const depth = head().ifm.shape.c;
    return {blocks,
            {shape.h, blocks.block.h},
            {shape.w, blocks.block.w},
            {shape.c, blocks.block.c},
            {depth, mixes_depth(head().code) ? Timing::slice_depth(head(), blocks, on_.config) : depth}};
  }

  [[nodiscard]] double mac_cycles(grid const& cut) const {
    if (is_streamed(head().code)) return 0;
    extent const unit = Timing::microblock(head(), cut.blocks, on_.config);
    double sum = 0;
    for (auto const [high, piece_rows] : kernel_rows_) {
      for (auto const [wide, piece_columns] : kernel_columns_) {
        auto const cycles = Timing::mac_rate(head(), cut.blocks, on_.config, high * wide);
        double piece = 0;
        for (auto const [h, rows] : cut.rows)
          for (auto const [w, columns] : cut.columns)
            for (auto const [c, depths] : cut.depths)
              piece += 1.0 * rows * columns * depths * cycles(1.0 * whole_units(h, unit.h) * whole_units(w, unit.w), c);
        sum += piece * piece_rows * piece_columns;
      }
    }
    return sum;
  }

  /// Weights and scales are read again for each block of pixels.
  double read_stream(byte_range const& first, std::int64_t bytes, double passes, int buffer, traffic& moved) const {
    if (bytes == 0) return 0;
    bus_load load;
    load.add_runs(bytes, passes, on_.config.beat_bytes);
    return moved.read(memory(first), load, buffer).cycles;
  }

  double read_weights(double passes, traffic& moved) const {
    int const buffer = head().format == weight_format::fast ? buffers_.fast_weights : buffers_.weights;
    return read_stream(head().weights[0], weight_bytes_, passes, buffer, moved);
  }

  double read_scales(double passes, traffic& moved) const {
    return read_stream(head().scales[0], scale_bytes_, passes, buffers_.scales, moved);
  }

  [[nodiscard]] double output_cycles(grid const& cut) const {
    constexpr int lanes = 4;
    double channels = 0;
    for (auto const [depth, count] : cut.depths) channels += 1.0 * count * lanes * whole_units(depth, lanes);
    return output_rate_ * cut.rows.sum() * cut.columns.sum() * channels;
  }

  double write_output(grid const& cut, traffic& moved) const {
    feature_map const& ofm = links_.back().ofm;
    if (ofm.where != storage::memory) return 0;
    std::array const axes{&cut.rows, &cut.columns, &cut.depths};
    auto const [h, w, c] = stored_axes(links_.back().transpose);
    map_load const load = load_of(ofm, *axes[h], *axes[w], *axes[c], 1, on_.config.beat_bytes);
    return std::max(moved.write(memory(ofm), load.bus), load.pixel_cycles);
  }

  /// All the inputs of a kernel arrive through one channel.
  input_stage read_inputs(grid const& cut, traffic& moved) const {
    input_stage stage;
    for (operation const& link : links_) {
      for (feature_map const* map : {&link.ifm, &link.ifm2}) {
        if (map->where != storage::memory) continue;
        bool const streamed = is_streamed(link.code);
        map_load const load =
            streamed || map == &link.ifm2 ? operand_load(link, *map, cut) : window_load(cut, stage.jobs_ahead);
        read_time const read = moved.read(memory(*map), load.bus, streamed ? buffers_.streamed : buffers_.windowed);
        stage.cycles += std::max(read.cycles, load.pixel_cycles);
        stage.occupancy += read.occupancy;
        stage.delay = std::max(stage.delay, timings_[memory(*map)].read_delay);
      }
    }
    return stage;
  }

  [[nodiscard]] map_load operand_load(operation const& link, feature_map const& map, grid const& cut) const {
    int const beat = on_.config.beat_bytes;
    if (is_resize(link.code)) {
      axis_cut columns;
      for (auto const [width, count] : cut.columns)
        columns.add(static_cast<int>(ceil_div(std::int64_t{width} * map.shape.w, link.ofm.shape.w)) + 1, count);
      return load_of(map, repeated(2, cut.rows.count()), columns, cut.depths, 1, beat);
    }
    if (weights_are_ifm2(link))
      return load_of(map, repeated(1, cut.rows.count()), cut.depths, cut.slices, cut.columns.count(), beat);
    if (map.shape == link.ofm.shape) return load_of(map, cut.rows, cut.columns, cut.depths, 1, beat);
    auto const broadcast = [](axis_cut const& axis, int size) { return size == 1 ? repeated(1, axis.count()) : axis; };
    return load_of(map, broadcast(cut.rows, map.shape.h), broadcast(cut.columns, map.shape.w),
                   broadcast(cut.depths, map.shape.c), 1, beat);
  }

  /// A convolution reads its input again for each block of channels, but for the slices that its buffer still holds.
  map_load window_load(grid const& cut, double& jobs_ahead) const {
    operation const& op = head();
    bool const upscaled = op.upscale != upscaling::none;
    axis_cut const rows = window_reach(op.y, op.ofm.shape.h, cut.blocks.block.h, op.ifm.shape.h, upscaled);
    axis_cut const columns = window_reach(op.x, op.ofm.shape.w, cut.blocks.block.w, op.ifm.shape.w, upscaled);
    axis_cut const& depths = mixes_depth(op.code) ? cut.slices : cut.depths;
    double passes = mixes_depth(op.code) ? cut.depths.count() : 1;
    if (int const buffer_bytes = on_.config.buffers.input; buffer_bytes > 0) {
      int const pixel_bytes = round_up(depths.longest() * size_bytes(op.ifm.type), 16);
      double const held = std::max(1.0, buffer_bytes / (1.0 * rows.longest() * columns.longest() * pixel_bytes));
      jobs_ahead = std::min(jobs_ahead, held);
      if (std::max(op.y.dilated(), op.x.dilated()) <= subkernel_span)
        passes -= (passes - 1) * std::min(1.0, std::floor(held) / depths.count());
    }
    return load_of(op.ifm, rows, columns, depths, passes, on_.config.beat_bytes);
  }

  [[nodiscard]] kernel_cost overlap(grid const& cut, input_stage const& input, double mac, double output,
                                    traffic const& moved) const {
    extent const block{cut.rows.longest(), cut.columns.longest(), cut.depths.longest()};
    std::int64_t const blocks = std::int64_t{cut.rows.count()} * cut.columns.count() * cut.depths.count();
    int const slices = cut.slices.count();
    double const jobs = static_cast<double>(blocks) * slices;

    // The share of the whole that one stage must finish before the next can start.
    double const share =
        Timing::handover_elements(head(), block, on_.config) / static_cast<double>(head().ofm.shape.volume());
    double const job_share = share / slices;
    double const job_in = input.cycles * job_share, job_mac = mac * job_share, block_out = output * share;
    double const longest = std::max({input.cycles, mac, output});
    double const second = std::clamp(input.cycles, std::min(mac, output), std::max(mac, output));
    double const fill = std::max({input.cycles + job_mac + block_out, job_in + mac + block_out,
                                  job_in + job_mac + (slices - 1) * std::max(job_in, job_mac) + output}) -
                        longest;
    double const period = (input.delay + job_in + job_mac) / input.jobs_ahead;
    double const conflict =
        Timing::accumulator_conflict(head(), block, cut.blocks.microblock, on_.config) * std::min(mac, output);

    double const passage =
        std::max(std::max(longest, (jobs - 1) * period) + conflict * (1 - share) + fill, moved.busiest()) +
        leak * second * (1 - share);
    double const flow =
        std::max({std::max(longest, jobs * period) + conflict, moved.busiest(), input.occupancy}) + leak * second;
    double const input_lead = std::max(0.0, input.delay + passage - flow);
    double const constant_lead = constant_delay_ > 0 ? constant_delay_ + std::max(0.0, passage - flow - job_in) : 0;
    feature_map const& ofm = links_.back().ofm;
    return {activity_of(moved, std::max(input_lead, constant_lead),
                        flow + setup_cycles * static_cast<double>(links_.size()),
                        ofm.where == storage::memory ? timings_[memory(ofm)].write_delay : 0),
            input_lead,
            constant_lead,
            constant_delay_,
            flow,
            blocks,
            blocks * slices};
  }

  std::span<operation const> links_;
  platform on_;
  by_memory<memory_timing> timings_;
  read_buffers buffers_;
  std::int64_t weight_bytes_, scale_bytes_;
  axis_cut kernel_rows_, kernel_columns_;
  double output_rate_ = 0, constant_delay_ = 0;
};

/// The cost with the blocks that the first link names. It allocates nothing.
template <class Timing> kernel_cost cost_of(std::span<operation const> links, platform const& on) {
  return kernel_model<Timing>(links, on)(links.front().blocks);
}

}  // namespace npuc::ethosu
