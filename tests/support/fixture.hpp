// A model of tests/models, with the invocations that were recorded from the reference runtime.
#pragma once

#include "tests/support/running.hpp"

#include <map>

namespace npuc::test {

/// One in the folder `tosa` is a TOSA model, and `file` is then its outline.
struct fixture {
  explicit fixture(std::string const& name)
      : data(read("tests/models/" + name + (name.starts_with("tosa/") ? ".tosa" : ".tflite"))),
        file(tosa::is_tosa(data) ? tosa::front_end::outline(tosa::front_end::read(data)) : tfl::front_end::read(data)) {
    std::string const recorded = "tests/models/" + name + ".io";
    if (!std::filesystem::exists(recorded)) return;
    bytes const all = read(recorded);
    byte_view rest = all;
    auto const take = [&](std::vector<std::int32_t> const& tensors) {
      std::vector<bytes> taken;
      for (std::int32_t const index : tensors) {
        auto const size = static_cast<std::size_t>(file.subgraphs[0].tensors[index].size_bytes);
        if (size > rest.size()) refuse("{} is too short", recorded);
        append(taken.emplace_back(), rest.first(size));
        rest = rest.subspan(size);
      }
      return taken;
    };
    do {
      inputs.push_back(take(file.subgraphs[0].inputs));
      outputs.push_back(take(file.subgraphs[0].outputs));
    } while (!rest.empty());
  }

  bytes data;
  tflite::file file;
  recording inputs, outputs;
};

/// TFLite's i8 L2_NORMALIZATION, which the mixed fixtures use as their operator for the CPU.
inline integers l2_normalization(node_ref op, integers values) {
  using nn::fixed::multiply;
  tensor_type const type = op.type(op.operands()[0]);
  for (std::int64_t& x : values) x -= type.zero_point();
  for (auto row = values.begin(); row != values.end(); row += type.depth()) {
    // Newton's iteration, in Q3, for the inverse square root of the sum of squares brought to [2^27, 2^29).
    std::int64_t sum = std::max<std::int64_t>(std::inner_product(row, row + type.depth(), row, std::int64_t{0}), 1);
    int shift = 11;
    for (; sum < 1 << 27; sum *= 4) --shift;
    std::int64_t const half = nn::fixed::shift_right(sum >> 1, 1);
    std::int64_t root = 1 << 28;
    for (int step = 0; step < 5; ++step) {
      std::int64_t const cube = nn::fixed::saturate(64 * multiply(multiply(root, root), root));
      root = nn::fixed::saturate(8 * (multiply(3 << 27, root) - multiply(half, cube)));
    }
    constexpr std::int64_t half_root_of_two = 1518500250;
    nn::multiplier const by{static_cast<std::int32_t>(multiply(root, half_root_of_two)), 31 + shift - 7};
    std::transform(row, row + type.depth(), row,
                   [&](std::int64_t x) { return std::clamp<std::int64_t>(nn::scale(x, by), -128, 127); });
  }
  return values;
}

/// The CPU's side of a compiled fixture.
class cpu_operators {
public:
  cpu_operators(fixture const& original, compiled_model const& compiled, stock_target const& target)
      : source_(tfl::front_end::import(original.file)) {
    graph const& main = source_.model[graph_id::main];
    std::map<int, node_id> by_origin;
    for (node_id const id : main.order())
      if (!is_leaf({main, id}) && id != main.exit) by_origin[main[id].origin] = id;
    for (int index = 0; auto const& each : compiled.program.calls) {
      if (auto const* call = std::get_if<cpu_call>(&each)) {
        node_ref const op(main, by_origin.at(call->source_operator));
        kernels_.emplace(index, std::pair(op, kernel_for(op, target)));
      }
      ++index;
    }
  }

  [[nodiscard]] bool has_every_kernel() const {
    return std::ranges::all_of(kernels_, [](auto const& entry) { return entry.second.second != nullptr; });
  }

  std::vector<bytes> operator()(int index, std::span<byte_view const> inputs) const {
    auto const& [op, run] = kernels_.at(index);
    std::vector<value> const operands = op.operands();
    std::vector<integers> values(operands.size());
    frame in{{}, resources_.get()};
    for (std::size_t slot = 0; slot < operands.size(); ++slot) {
      if (operands[slot]) values[slot] = unpack(op.type(operands[slot]).element, inputs[slot]);
      in.operands.push_back(operands[slot] ? &values[slot] : nullptr);
    }
    std::vector<bytes> outputs;
    for (int result = 0; integers const& made : run(in))
      outputs.push_back(pack(op.result_type(result++).element, made));
    return outputs;
  }

private:
  using kernel = std::function<std::vector<integers>(frame&)>;

  [[nodiscard]] kernel kernel_for(node_ref op, stock_target const& target) const {
    if (auto made = attempt([&] { return std::make_shared<reference_kernel>(op, target.tables.source, target.where); }))
      return [core = made.value()](frame& in) { return (*core)(in.operands); };
    if (op.info().evaluate != nullptr) return [op](frame& in) { return op.info().evaluate(op, in); };
    if (source_.operator_names[op.origin()] == "L2_NORMALIZATION")
      return [op](frame& in) { return std::vector<integers>{l2_normalization(op, *in.operands[0])}; };
    return nullptr;
  }

  source_model source_;
  std::unique_ptr<variable_store> resources_ = std::make_unique<variable_store>();
  std::map<int, std::pair<node_ref, kernel>> kernels_;  // by the operator's index in the compiled file
};

}  // namespace npuc::test
