// What each source operator of a model computes: its core form if it has one, or else its own `evaluate`.
//
// An operator with neither, such as a custom one, can be given a stand-in: a pseudo-random function of its name and its
// operands. With the same stand-in in an original and a compiled model, all that lies round it is still compared.
#pragma once

#include <npuc/framework/isolate.hpp>
#include <npuc/ops/view.hpp>
#include <npuc/tflite/file/builtin.hpp>
#include <npuc/verify/samples.hpp>

#include <map>
#include <optional>
#include <string>

namespace npuc {

/// Of a run of values. Unlike `std::hash`, it is the same on every host.
inline std::uint64_t fingerprint(auto const& values, std::uint64_t hash = 0) {
  for (auto const value : values) {
    hash = (hash + static_cast<std::uint64_t>(value) + 0x9E3779B97F4A7C15) * 0xBF58476D1CE4E5B9;
    hash ^= hash >> 31;
  }
  return hash;
}

/// The kernel of an operator that only moves floats about: that of its twin on i32, if that is nothing but views.
inline std::optional<reference_kernel> float_mover(node_ref op, source_tables const& source, context const& where) {
  using enum element_type;
  bool reads_floats = false;
  for (value const operand : op.operands()) {
    if (!operand || op.type(operand).element != f32) continue;
    if (is_leaf({op.graph(), operand.node})) return std::nullopt;
    reads_floats = true;
  }
  node made = op.data();
  for (result_slot& result : made.results)
    if (std::exchange(result.type.element, i32) != f32) return std::nullopt;
  if (!reads_floats || made.results.empty()) return std::nullopt;

  model twin;
  builder b(twin, graph_id::main, op.origin());
  auto const relabel = [](tensor_type const& type) { return type.element == f32 ? type.with(i32) : type; };
  node_ref const relabelled(b.graph(), b.graph().add(std::move(made), fresh_operands(op, b, relabel)));
  result<reference_kernel> kernel = attempt([&] { return reference_kernel(relabelled, source, where); });
  auto const only_moves = [&](node_id id) {
    node_ref const part(kernel.value().core(), id);
    return part.is<nn::view>() || part.is<argument>() || part.is<yield>();
  };
  if (!kernel || !std::ranges::all_of(kernel.value().core().order(), only_moves)) return std::nullopt;
  return std::move(kernel).value();
}

enum class missing_kernel : std::uint8_t { refuse, stand_in };

struct kernel_library {
  source_tables source;
  context where;
  missing_kernel if_missing = missing_kernel::refuse;
  int tolerance = 0;  // an operator takes its approximate form if that is wrong by at most this many steps
};

/// Keeps each operator's state between calls.
class source_kernels {
public:
  /// `graph` is what the operators were imported from. Both must outlive this.
  source_kernels(tflite::subgraph const& graph, kernel_library const& library) : graph_(&graph), library_(&library) {}

  std::vector<integers> operator()(node_ref op, frame& in) {
    auto const [entry, is_new] = kernels_.try_emplace(op.origin());
    kernel& chosen = entry->second;
    try {
      if (is_new) chosen.core.emplace(op, library_->source, library_->where, library_->tolerance);
    } catch (refusal const& reason) {
      chosen.obstacle = reason.what();
      if (auto mover = float_mover(op, library_->source, library_->where)) chosen.core.emplace(std::move(*mover));
    }
    if (chosen.core) return (*chosen.core)(in.operands);
    try {
      if (!chosen.is_missing && op.info().evaluate != nullptr) {
        frame own{in.operands, &resources_};
        return op.info().evaluate(op, own);
      }
    } catch (refusal const& reason) {
      if (!is_new) throw;
      chosen.obstacle = reason.what();
    }
    if (library_->if_missing == missing_kernel::refuse)
      refuse("it runs on the CPU, and npuc has no kernel for it: {}", chosen.obstacle);
    chosen.is_missing = true;
    return stand_in(op, in);
  }

  /// How many operators of each name have had a stand-in.
  [[nodiscard]] std::map<std::string, int> stand_ins() const {
    std::map<std::string, int> counts;
    for (auto const& [origin, each] : kernels_)
      if (each.is_missing) ++counts[tflite::operator_name(graph_->operations[origin])];
    return counts;
  }

private:
  struct kernel {
    std::optional<reference_kernel> core;
    std::string obstacle;
    bool is_missing = false;
  };

  [[nodiscard]] std::vector<integers> stand_in(node_ref op, frame const& in) const {
    tflite::operation const& source = graph_->operations[op.origin()];
    std::uint64_t seed = fingerprint(bytes_of(tflite::operator_name(source)));
    for (std::size_t slot = 0; value const operand : op.operands()) {
      integers const* const values = in.operands[slot++];
      if (operand && op.type(operand).element != element_type::opaque) seed = fingerprint(*values, seed);
    }
    std::mt19937_64 random(seed);
    std::vector<integers> results;
    results.reserve(op.result_count());
    for (int result = 0; int const tensor : source.outputs)
      results.push_back(unpack(op.result_type(result++).element, sample(graph_->tensors[tensor], 1, random)));
    return results;
  }

  tflite::subgraph const* graph_;
  kernel_library const* library_;
  std::map<int, kernel> kernels_;  // by source operator
  variable_store resources_;
};

}  // namespace npuc
