// The geometry of cascades: who must be how many rows ahead of whom, and so how few rows each image needs.
//
// A cascade is grown from its last kernel backwards. That one makes a fixed number of rows each round. A kernel before
// it keeps the pace that its readers' strides set, and leads by what their windows reach; it also stays ahead of any
// later kernel that overwrites what it reads.
#pragma once

#include <npuc/passes/memory/liveness.hpp>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <span>
#include <vector>

namespace npuc {

/// Output row y reads `reach` rows from `y * stride - pad`.
struct row_window {
  int stride = 1, reach = 1, pad = 0;
};

/// What runs as one: a kernel, a chain, a whole loop or a CPU operator. The target fills in all but `tasks`.
struct work_unit {
  task_range tasks;
  int rows = 0;       // of its result; 0 if it cannot be cut into stripes
  row_window window;  // on its first input; the others go row for row
  int row_granule = 1;

  // Estimates, with all that it reads in SRAM.
  double cycles = 0;
  double least_stripe_cycles = 0;  // however thin the stripe: each decodes all the weights
  double stripe_overhead_cycles = 0;
  std::int64_t constant_bytes = 0;  // that a DMA could bring into SRAM
  std::int64_t staging_bytes = 0;   // that it needs for them at once
  double load_cycles = 0;           // to read them once where they lie
  double unstaged_cycles = 0;       // if they stay there
};

/// Whether an access takes row y of an image as its own row y.
inline bool goes_by_rows(access const& place, buffer const& image) {
  shape const& sizes = image.type.shape;
  if (sizes.size() != 4 || sizes[0] != 1 || place.at.axes.size() != 4 || place.at.axes[0].size != 1) return false;
  std::int64_t const row = std::int64_t{sizes[2]} * sizes[3];
  return place.at.axes[1] == strided_axis{sizes[1], row} && reach(select(place.at, 1, 0)).second <= row;
}

class cascade_builder {
public:
  /// `lives` are those without any cascade.
  cascade_builder(plan const& planned, std::vector<lifetime> const& lives, int rows_a_round)
      : plan_(planned), lives_(lives), rows_a_round_(rows_a_round) {}

  /// Puts a unit in front. After a failure the builder is of no further use.
  bool grow(work_unit const& unit) {
    if (unit.rows == 0) return false;
    access const& output = plan_.tasks[unit.tasks.end - 1].outputs[0];
    std::vector<reading> const reads = readings_of(unit);
    cascade_member member{unit.tasks, unit.rows, rows_a_round_};
    if (!goes_by_rows(output, plan_.buffers[output.buffer])) return false;
    if (members_.empty())
      end_task_ = unit.tasks.end;
    else if (!follow(member, output.buffer, reads))
      return false;

    for (reading const& read : reads) note_read(member, read);
    image& written = image_of(output.buffer);
    if (written.is_read_whole || (written.pace != 0 && written.pace != member.pace)) return false;
    written.pace = member.pace;
    written.writers += 1;
    for (std::size_t const way : {0, 1}) {
      written.top[way] = std::max(written.top[way], member.lead[way]);
      written.bottom[way] = std::min(written.bottom[way], member.lead[way]);
    }
    members_.push_back(member);
    return true;
  }

  [[nodiscard]] cascade_member const& first() const { return members_.back(); }

  /// Calls `f(buffer, rows)` for each image that needs fewer rows than it has.
  template <class F> void for_each_ring(F&& f) const {
    for (image const& of : images_) {
      buffer const& b = plan_.buffers[of.buffer];
      lifetime const& life = lives_[of.buffer];
      if (of.writers == 0 || b.role != buffer_role::internal || life.first < first().tasks.first ||
          life.last >= end_task_)
        continue;
      int const rows = of.pace + std::max(of.top[0] - of.bottom[0], of.top[1] - of.bottom[1]);
      if (rows < b.type.shape[1]) f(of.buffer, rows);
    }
  }

  /// With the largest input that dies here and that `accepts(buffer)`, if the last kernel alone makes the output.
  template <class Accepts> [[nodiscard]] std::optional<buffer_overlap> overlap(Accepts&& accepts) const {
    cascade_member const& last = members_.front();
    int const output = plan_.tasks[last.tasks.end - 1].outputs[0].buffer;
    bool const is_new = lives_[output].first == last.tasks.first && !plan_.buffers[output].is_input;
    if (!is_new || !lives_[output].exact || !accepts(output)) return std::nullopt;
    image const* best = nullptr;
    for (image const& of : images_) {
      buffer const& b = plan_.buffers[of.buffer];
      lifetime const& life = lives_[of.buffer];
      if (of.writers == 0 && !of.is_read_whole && !life.is_empty() && life.last < end_task_ && life.exact &&
          !b.is_output && accepts(of.buffer) &&
          (best == nullptr || b.size_bytes > plan_.buffers[best->buffer].size_bytes))
        best = &of;
    }
    if (best == nullptr) return std::nullopt;

    buffer const& input = plan_.buffers[best->buffer];
    std::int64_t const input_row = input.row_bytes(), output_row = plan_.buffers[output].row_bytes();
    buffer_overlap found{best->buffer, output};
    for (std::size_t const way : {0, 1}) {
      std::int64_t lead = 0;
      for (int round = 0; round * last.pace < last.rows; ++round) {
        int const consumed = std::clamp(best->pace * round + best->consumed[way], 0, input.type.shape[1]);
        lead = std::max(lead, std::min(last.pace * (round + 1), last.rows) * output_row - consumed * input_row);
      }
      // From the bottom up, the rows begin before the padding at a buffer's end.
      std::int64_t const padding = way == 0 ? 0 : plan_.buffers[output].size_bytes - last.rows * output_row;
      found.lead_bytes[way] = round_up(lead + padding, buffer_alignment);
    }
    return found;
  }

  template <class Accepts> [[nodiscard]] cascade finish(Accepts&& accepts) const {
    cascade made{{first().tasks.first, end_task_}, {members_.rbegin(), members_.rend()}, {}, overlap(accepts)};
    for_each_ring([&](int id, int rows) { made.rings.emplace_back(id, rows); });
    return made;
  }

private:
  /// Rows count from `pace * round`, where the round is the one that has just ended or, for `bottom`, is to begin.
  struct image {
    int buffer = 0, pace = 0, writers = 0;
    bool is_read_whole = false;
    by_direction<int> top{INT_MIN, INT_MIN};       // the end of what is written
    by_direction<int> needed{INT_MIN, INT_MIN};    // the end of what is read
    by_direction<int> bottom{INT_MAX, INT_MAX};    // the start of what is read or written
    by_direction<int> consumed{INT_MAX, INT_MAX};  // the start of what is still to be read, when the last kernel writes
  };
  struct reading {
    int buffer = 0;
    bool by_rows = false;
    by_direction<row_window> window;
  };

  image& image_of(int id) {
    auto const found = std::ranges::find(images_, id, &image::buffer);
    return found != images_.end() ? *found : images_.emplace_back(image{id});
  }

  [[nodiscard]] std::vector<reading> readings_of(work_unit const& unit) const {
    std::vector<reading> found;
    for (int at = unit.tasks.first; at < unit.tasks.end; ++at) {
      for (access const& place : plan_.tasks[at].inputs) {
        if (!place || lives_[place.buffer].is_empty()) continue;
        buffer const& b = plan_.buffers[place.buffer];
        row_window const down = &place == plan_.tasks[unit.tasks.first].inputs.data() ? unit.window : row_window{};
        bool const by_rows = goes_by_rows(place, b);
        int const overhang = by_rows ? (unit.rows - 1) * down.stride + down.reach - down.pad - b.type.shape[1] : 0;
        found.push_back({place.buffer, by_rows, {down, {down.stride, down.reach, overhang}}});
      }
    }
    return found;
  }

  /// Sets a new member's pace and lead from what the later ones do.
  bool follow(cascade_member& member, int output, std::vector<reading> const& reads) {
    image const wanted = image_of(output);
    member.pace = wanted.pace;
    if (wanted.pace == 0 || wanted.pace >= member.rows) return false;
    for (std::size_t const way : {0, 1}) member.lead[way] = std::max(wanted.needed[way], wanted.top[way]);
    for (reading const& read : reads) {
      image const& overwritten = image_of(read.buffer);
      if (overwritten.writers == 0) continue;
      if (!read.by_rows || overwritten.pace != member.pace * read.window[0].stride) return false;
      for (std::size_t const way : {0, 1})
        while (member.lead[way] * read.window[way].stride - read.window[way].pad < overwritten.top[way])
          ++member.lead[way];
    }
    return true;
  }

  void note_read(cascade_member const& member, reading const& read) {
    image& of = image_of(read.buffer);
    int const pace = member.pace * read.window[0].stride;
    of.is_read_whole = of.is_read_whole || !read.by_rows || (of.pace != 0 && of.pace != pace);
    of.pace = pace;
    for (std::size_t const way : {0, 1}) {
      int const start = member.lead[way] * read.window[way].stride - read.window[way].pad;
      of.needed[way] = std::max(of.needed[way], start - read.window[way].stride + read.window[way].reach);
      of.bottom[way] = std::min(of.bottom[way], start);
      of.consumed[way] = std::min(of.consumed[way], members_.empty() ? start : start + pace);
    }
  }

  plan const& plan_;
  std::vector<lifetime> const& lives_;
  int rows_a_round_;
  int end_task_ = 0;
  std::vector<cascade_member> members_;  // from the last
  std::vector<image> images_;
};

/// Calls `f(member's index, first row, rows)` for each stripe, in the order in which they run.
template <class F> void for_each_stripe(cascade const& of, F&& f) {
  std::size_t const way = of.upwards ? 1 : 0;
  int first_round = 0, last_round = 0;
  for (cascade_member const& member : of.members) {
    first_round = std::min(first_round, -std::max(member.lead[way], 0) / member.pace);
    last_round = std::max(last_round, ceil_div(std::max(member.rows - member.lead[way], 0), member.pace));
  }
  for (int round = first_round; round <= last_round; ++round) {
    for (std::size_t index = 0; index < of.members.size(); ++index) {
      cascade_member const& member = of.members[index];
      auto const made_by = [&](int r) { return std::clamp(member.pace * r + member.lead[way], 0, member.rows); };
      int const from = made_by(round - 1), to = made_by(round);
      if (from < to) f(index, of.upwards ? member.rows - to : from, to - from);
    }
  }
}

/// Replaces a plan's cascades.
inline void set_cascades(plan& planned, std::vector<cascade> cascades) {
  for (buffer& b : planned.buffers) b.ring_rows = 0;
  planned.cascades = std::move(cascades);
  for (cascade const& c : planned.cascades)
    for (auto const& [id, rows] : c.rings) planned.buffers[id].ring_rows = rows;
}

}  // namespace npuc
