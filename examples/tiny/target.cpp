// The compiler's side: what the NPU runs, one rule, and the pass that writes its commands. The front end, placement,
// views, loops, state, the memory plan and the compiled file are npuc's.
#include "tiny.hpp"

#include <npuc/passes/emit.hpp>
#include <npuc/passes/memory/allocate.hpp>
#include <npuc/passes/target.hpp>
#include <npuc/prebuilt/cli.hpp>

namespace tiny {

using namespace npuc;
using npuc::access;  // not POSIX's
using enum element_type;

struct needs_no_shift_or_division {
  static std::string text() { return "it must add, subtract, multiply or compare"; }
  static finding holds(op_ref<nn::binary> const& op) {
    return require(op->kind <= nn::arithmetic::max, "it is {}", names_of(op->kind)[index_of(op->kind)]);
  }
};

struct has_short_rows {
  static std::string text() { return fmt::format("a row must have at most {} elements", most_elements); }
  static finding holds(node_ref op) {
    int const longest = std::max(op.type(nn::matmul::input).depth(), op.result_type().depth());
    return require(longest <= most_elements, "one has {}", longest);
  }
};

template <port const& Input>
using fits_the_alu = list<tfl::has_type<Input, i8, i16>, tfl::has_type<the_result, i8, i16, i32>>;

/// The NPU has no rescale, but it can add nothing.
struct rescale_by_adding {
  static constexpr std::string_view name = "rescale-by-adding";
  using root = nn::rescale;
  using emits = list<nn::binary>;

  static value rewrite(op_ref<root> const& op, builder& b) {
    nn::binary const sum{.a = {op->input_zero}, .b = {.scale = {0}}, .scale = op->scale, .output = op->output};
    return b.add(sum, {op[root::input], op[root::input]}, op.result_type());
  }
};

class command_writer {
public:
  explicit command_writer(compilation& job) : job_(&job), constants_(job.program) {}

  bytes payload_for(task_range tasks) {
    payload_.clear();
    append(payload_, bytes_of(std::array{header{.lanes = job_->context.config<npu_config>().lanes}}));
    for_each_run(job_->plan, tasks, [&](task const& next) {
      if (!next.op)
        write_copy(next.inputs[0], next.outputs[0]);
      else if (auto const product = next.op->as<nn::matmul>())
        write_dense(*product, next);
      else
        write_elementwise(*next.op, next);
    });
    return payload_;
  }

private:
  void write(command const& made) { append(payload_, bytes_of(std::array{made})); }

  /// From the place's element `first` on.
  vector vector_at(access const& place, std::int64_t first) {
    buffer const& in = job_->plan.buffers[place.buffer];
    std::int64_t const start = in.role == buffer_role::constant ? constants_.offset_of(in.data) : in.offset;
    int const size = size_bytes(in.type.element);
    return {static_cast<int>(in.area), static_cast<std::int32_t>(start + (place.at.offset + first) * size), size};
  }

  vector parameter(node_ref op, port const& at) {
    auto const offset = static_cast<std::int32_t>(constants_.offset_of(op.producer<constant>(at).value()->data));
    return {static_cast<int>(memory_area::constants), offset, size_bytes(op.type(at).element)};
  }

  static void set_scaling(vector& of, nn::operand_scaling const& how) {
    of.zero = how.zero;
    of.lift = how.lift;
    of.scale = {how.scale.value, how.scale.shift, how.scale.round == nn::rounding::twice};
  }

  static void set_output(command& made, node_ref op, nn::output_range const& range, nn::multiplier scale) {
    set_scaling(made.out, {.zero = range.zero, .scale = scale});
    made.low = static_cast<std::int32_t>(range.finish(INT64_MIN / 2, op.result_type().element));
    made.high = static_cast<std::int32_t>(range.finish(INT64_MAX / 2, op.result_type().element));
  }

  /// Only a copy has strides: `bufferize` gives contiguous operands to an operator without `can_address`.
  void write_copy(access const& from, access const& to) {
    std::array<integers, 2> steps;  // from each window's first element
    for_each_index(from.at, [&](std::int64_t index) { steps[0].push_back(index - from.at.offset); });
    for_each_index(to.at, [&](std::int64_t index) { steps[1].push_back(index - to.at.offset); });
    auto const stride = [&](int side, std::int64_t at) {
      return static_cast<std::int32_t>(steps[side][at] - steps[side][at - 1]);
    };
    for (std::int64_t first = 0, end = 1; first < std::ssize(steps[0]); first = end++) {
      command made{.count = 1, .a = vector_at(from, steps[0][first]), .out = vector_at(to, steps[1][first])};
      for (; end < std::ssize(steps[0]) && made.count < most_elements; ++end, ++made.count) {
        if (made.count > 1 && (stride(0, end) != made.a.stride || stride(1, end) != made.out.stride)) break;
        made.a.stride = stride(0, end);
        made.out.stride = stride(1, end);
      }
      write(made);
    }
  }

  void write_dense(op_ref<nn::matmul> const& op, task const& at) {
    command made{.code = opcode::dense,
                 .count = op.result_type().depth(),
                 .depth = op.type(nn::matmul::input).depth(),
                 .b = parameter(op, nn::matmul::weights),
                 .bias = parameter(op, nn::matmul::bias),
                 .scales = parameter(op, nn::matmul::scales)};
    for (std::int64_t row = 0; row < op.result_type().count() / made.count; ++row) {
      made.a = vector_at(at.inputs[0], row * made.depth);
      made.a.zero = op->sum.input_zero;
      made.out = vector_at(at.outputs[0], row * made.count);
      set_output(made, op, op->sum.output, {.round = op->sum.round});
      write(made);
    }
  }

  void write_elementwise(node_ref op, task const& at) {
    constexpr std::array opcodes{opcode::add, opcode::sub, opcode::mul, opcode::min, opcode::max};  // by `arithmetic`
    std::int64_t const count = op.result_type().count();
    for (std::int64_t first = 0; first < count; first += most_elements) {
      command made{.code = opcode::lookup,
                   .count = static_cast<std::int32_t>(std::min<std::int64_t>(count - first, most_elements)),
                   .a = vector_at(at.inputs[0], first),
                   .out = vector_at(at.outputs[0], first)};
      if (auto const binary = op.as<nn::binary>()) {
        made.code = opcodes[index_of((*binary)->kind)];
        made.b = vector_at(at.inputs[1], first);
        set_scaling(made.a, (*binary)->a);
        set_scaling(made.b, (*binary)->b);
        set_output(made, op, (*binary)->output, (*binary)->scale);
      } else {
        made.b = parameter(op, nn::table::entries);
      }
      write(made);
    }
  }

  compilation* job_;
  constant_store constants_;
  bytes payload_;
};

struct emit : pass_defaults {
  static constexpr std::string_view name = "emit";
  using needs = list<allocated>;

  static void run(compilation& job) {
    command_writer out(job);
    job.program.idle_payload = out.payload_for({});
    write_calls(job, [&](task_range tasks) { return out.payload_for(tasks); });
  }
};

struct npu : target_defaults {
  static constexpr npu_config config{.name = "tiny-16", .lanes = 16};
  static constexpr std::string_view runtime_operator = "tiny-npu";
  using device = simulator;

  using native_ops = list<nn::matmul, nn::binary, nn::table>;
  using support = list<supports<nn::matmul, fits_the_alu<nn::matmul::input>, has_short_rows>,
                       supports<nn::binary, fits_the_alu<nn::binary::lhs>, needs_no_shift_or_division>,
                       supports<nn::table, tfl::has_type<nn::table::input, i8>>>;
  using rules = list<rescale_by_adding>;
  using passes = list<planning_passes, allocate, emit>;
};

struct toolchain {
  using front_end = tfl::front_end;
  using targets = list<npu>;
};

toolkit tools() { return toolkit_of<toolchain>(); }

}  // namespace tiny
