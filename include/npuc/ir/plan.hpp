// The level below the graphs: what runs, in which order, and where in which buffer each operand lies.
// `bufferize` makes the plan; later passes choose layouts and addresses in it.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/base/memory_system.hpp>
#include <npuc/ir/op.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace npuc {

/// Buffers start on, and are padded to, this many bytes, as the driver demands of the tensors that it is given.
inline constexpr std::int64_t buffer_alignment = 16;

enum class buffer_role : std::uint8_t {
  internal,  // only the NPU sees it
  boundary,  // a tensor of the source file that the application or a CPU operator sees
  variable,  // a tensor of the source file that keeps its contents between invocations
  constant,
};

struct buffer {
  buffer_role role = buffer_role::internal;
  tensor_type type;
  std::vector<int> source_tensors;           // several, if one is computed over another
  blob data;                                 // of a constant
  bool is_input = false, is_output = false;  // of the model

  /// The last axis is stored in groups of this many elements, and padded to whole groups. With 0 the buffer is linear.
  int brick = 0;
  std::int64_t size_bytes = 0;
  /// An image within a cascade keeps only this many rows, row y at `y % ring_rows`. With 0 it keeps all.
  int ring_rows = 0;
  /// How often the NPU passes over it, if the target has said. A cache keeps the busiest.
  double passes = 1;
  memory_area area = memory_area::arena;
  std::int64_t offset = -1, alignment_bytes = buffer_alignment;

  /// Of an image, [1, H, W, C].
  [[nodiscard]] std::int64_t row_bytes() const { return (brick != 0 ? size_bytes : type.size_bytes()) / type.shape[1]; }
  [[nodiscard]] std::int64_t stored_bytes() const {
    return ring_rows == 0 ? size_bytes : round_up(ring_rows * row_bytes(), buffer_alignment);
  }
};

/// Where a value lies: a window on a buffer taken as dense. In a loop it moves by `step` elements each time round.
struct access {
  int buffer = -1;
  window at;
  std::int64_t step = 0;

  explicit operator bool() const { return buffer >= 0; }
  friend bool operator==(access const&, access const&) = default;
};

struct task {
  std::optional<node_ref> op;  // none: a copy
  std::vector<access> inputs;  // by slot; empty for a parameter or an omitted operand
  std::vector<access> outputs;
  bool chained = false;  // its output goes straight to the next task, and never to memory
  int origin = -1;       // the source operator that it works for
};

/// The tasks from `first` up to, but without, `end`.
struct task_range {
  int first = 0, end = 0;
};

struct loop {
  task_range tasks;
  int repeats = 1;
};

/// One value for stripes that run from the top down, and one for those that run from the bottom up.
template <class T> using by_direction = std::array<T, 2>;

/// A kernel in a cascade. After round r it has made `pace * r + lead` of its rows, as far as there are any.
struct cascade_member {
  task_range tasks;
  int rows = 0, pace = 1;
  by_direction<int> lead{};
};

/// A cascade's output may lie over rows of an input that have been consumed, if it begins this far ahead of them.
struct buffer_overlap {
  int input = 0, output = 0;
  by_direction<std::int64_t> lead_bytes{};
};

/// Kernels that take turns, a stripe of rows each, so that the images between them need only a few rows.
struct cascade {
  task_range tasks;
  std::vector<cascade_member> members;
  std::vector<std::pair<int, int>> rings;  // buffers, and the rows that they keep
  std::optional<buffer_overlap> overlap;
  bool upwards = false;
};

/// An operator of the main graph: an island, or one task on the CPU.
struct call {
  node_ref op;
  task_range tasks;
};

struct plan {
  std::vector<buffer> buffers;
  std::vector<task> tasks;
  std::vector<loop> loops;        // in order; they do not nest
  std::vector<cascade> cascades;  // likewise
  std::vector<call> calls;
  std::vector<access> inputs, outputs;  // of the model, in its order; empty where the runtime places one
};

/// Calls `f` with each access of a task or a plan, inputs first.
template <class Task, class F> void for_each_access(Task& of, F&& f) {
  for (auto* side : {&of.inputs, &of.outputs})
    for (auto& place : *side)
      if (place) f(place);
}

inline std::string to_text(buffer const& b) {
  constexpr std::array roles{"internal", "boundary", "variable", "constant"};
  constexpr std::array areas{"constants", "arena", "cache", "inputs", "outputs"};
  return fmt::format("{} {}[{}]{}{}{}", roles[index_of(b.role)], name_of(b.type.element), fmt::join(b.type.shape, ", "),
                     b.brick != 0 ? " in bricks" : "", b.ring_rows != 0 ? fmt::format(", {} rows", b.ring_rows) : "",
                     b.offset < 0 ? "" : fmt::format(" at {}+{}", areas[index_of(b.area)], b.offset));
}

inline std::string to_text(plan const& planned) {
  std::string out;
  for (int id = 0; buffer const& b : planned.buffers)
    if (int const number = id++; b.size_bytes > 0) out += fmt::format("${} = {}\n", number, to_text(b));
  auto next_loop = planned.loops.begin();
  for (int at = 0; task const& t : planned.tasks) {
    bool const in_loop = next_loop != planned.loops.end() && next_loop->tasks.first <= at;
    if (in_loop && next_loop->tasks.first == at) out += fmt::format("repeat {}:\n", next_loop->repeats);
    out += fmt::format("{}{}", in_loop ? "  " : "", t.op ? t.op->info().name : "copy");
    for_each_access(t, [&](access const& place) {
      out += fmt::format("{} ${}+{}", &place == t.outputs.data() ? " ->" : "", place.buffer, place.at.offset);
      if (place.step != 0) out += fmt::format("{:+}t", place.step);
      for (strided_axis const& axis : place.at.axes) out += fmt::format("[{}:{}]", axis.size, axis.stride);
    });
    out += t.chained ? " chained\n" : "\n";
    if (++at; in_loop && next_loop->tasks.end == at) ++next_loop;
  }
  for (cascade const& c : planned.cascades)
    out += fmt::format("cascade of tasks {} to {}, {} rows a round, {}\n", c.tasks.first, c.tasks.end - 1,
                       c.members.back().pace, c.upwards ? "upwards" : "downwards");
  return out;
}

}  // namespace npuc
