// Turns a source model and its program into the compiled .tflite file. Each NPU call becomes a custom operator:
//
//   inputs   payload, constants, scratch, fast scratch, the call's inputs, its variables
//   outputs  the call's outputs
//
// The scratch tensor lies at arena offset 0 and covers every planned tensor, so that the commands reach them all from
// its address. A driver with a fast memory puts that in place of the fast scratch. For one without, the fast scratch
// has a place of its own behind the scratch.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/base/program.hpp>
#include <npuc/base/result.hpp>
#include <npuc/tflite/file/builtin.hpp>
#include <npuc/tflite/file/file.hpp>
#include <npuc/tflite/file/metadata.hpp>
#include <npuc/tflite/file/prune.hpp>
#include <npuc/tflite/file/write.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace npuc::tflite {

/// The note "format". It rises when a reader of compiled files would have to change.
inline constexpr int package_format = 1;

namespace detail {

class packager {
public:
  packager(file source, program const& compiled)
      : model_(std::move(source)), program_(compiled), offsets_(compiled.arena_offsets) {}

  bytes package(std::map<std::string, std::string> notes) {
    add_variables();
    add_shared_tensors();
    store_folded_tensors();
    replace_operations();
    bytes const plan = encode_offline_plan(plan_for(prune_tensors(model_)));

    std::erase_if(model_.metadata, is_stale);
    model_.metadata.push_back({offline_plan_name, add_buffer(plan)});
    notes["format"] = std::to_string(package_format);
    std::string lines;
    for (auto const& [key, text] : notes) lines += fmt::format("{}={}\n", key, text);
    model_.metadata.push_back({notes_name, add_buffer(bytes_of(lines))});
    prune_buffers(model_);
    return write_file(model_);
  }

private:
  static constexpr std::int64_t arena_alignment = 16;
  /// The runtime gives an empty tensor no address, so the shared tensors have at least these bytes.
  static constexpr std::array<std::uint8_t, 16> filler{};
  /// The flexbuffer integer 1: "input 0 is a driver payload".
  static constexpr std::array<std::uint8_t, 3> npu_options{1, 4, 1};

  /// Whether the entry names tensors or operators by their old indices, or tells of an earlier compilation.
  static bool is_stale(metadata_entry const& entry) {
    return entry.name == offline_plan_name || entry.name == "model_control_dependencies" || entry.name == notes_name;
  }

  subgraph& graph() { return model_.subgraphs.front(); }

  std::string_view keep(std::string name) { return names_.emplace_back(std::move(name)); }

  std::uint32_t add_buffer(byte_view data) {
    model_.buffers.push_back(data);
    return static_cast<std::uint32_t>(model_.buffers.size() - 1);
  }

  int add_byte_tensor(std::string_view name, std::int64_t size_bytes, byte_view data) {
    graph().tensors.push_back({.name = name,
                               .type_code = type_code(element_type::u8),
                               .element = element_type::u8,
                               .shape = {static_cast<std::int32_t>(size_bytes)},
                               .size_bytes = size_bytes,
                               .buffer = add_buffer(data)});
    return static_cast<int>(graph().tensors.size() - 1);
  }

  int add_constant(std::string_view name, byte_view data) { return add_byte_tensor(name, std::ssize(data), data); }

  int add_scratch(std::string_view name, std::int64_t offset, std::int64_t needed_bytes) {
    std::int64_t const size_bytes = needed_bytes > 0 ? needed_bytes : std::ssize(filler);
    if (offset + size_bytes > std::numeric_limits<std::int32_t>::max())
      refuse("the model needs an arena of {} bytes; a .tflite file can plan at most 2 GiB", offset + size_bytes);
    int const index = add_byte_tensor(name, size_bytes, {});
    offsets_[index] = offset;
    return index;
  }

  /// The runtime fills an i8 variable with its zero point.
  void add_variables() {
    std::vector<tensor>& tensors = graph().tensors;
    for (auto const& [index, added] : program_.added_variables) {
      ensure(index >= std::ssize(tensors), "an added variable has a number of its own");
      tensors.resize(index);
      tensors.push_back({.name = keep(fmt::format("npu_state_{}", index)),
                         .type_code = type_code(added.element),
                         .element = added.element,
                         .shape = added.shape,
                         .size_bytes = std::accumulate(added.shape.begin(), added.shape.end(),
                                                       std::int64_t{size_bytes(added.element)}, std::multiplies{}),
                         .is_variable = true,
                         .scales = {1},
                         .zero_points = {added.fill}});
    }
  }

  /// A CALL_ONCE that has gone takes its subgraph with it. Options name subgraphs by index, so the others stay put.
  void drop_setup(std::vector<operation> const& originals) {
    constexpr std::int32_t call_once = builtin_code("CALL_ONCE");
    auto const call = std::ranges::find(originals, call_once, &operation::builtin_code);
    if (call == originals.end() || std::ranges::count(graph().operations, call_once, &operation::builtin_code) != 0)
      return;
    auto const index = call->options.get<std::uint32_t>(0);
    model_.subgraphs.at(index) = {};
    if (index + 1 == model_.subgraphs.size()) model_.subgraphs.pop_back();
  }

  void add_shared_tensors() {
    for (auto const& [index, offset] : offsets_)
      ensure(offset >= 0 && offset + graph().tensors.at(index).size_bytes <= program_.arena_bytes,
             "the arena covers every planned tensor");
    constants_ = add_constant("npu_constants", program_.constants.empty() ? byte_view(filler) : program_.constants);
    scratch_ = fast_scratch_ = add_scratch("npu_scratch", 0, program_.arena_bytes);
    if (program_.has_cache)
      fast_scratch_ = add_scratch("npu_fast_scratch", round_up(graph().tensors[scratch_].size_bytes, arena_alignment),
                                  program_.cache_bytes);
  }

  /// Those that nothing needs are pruned with the rest. Equal ones share a buffer.
  void store_folded_tensors() {
    // NOLINTNEXTLINE(modernize-use-transparent-functors): the wrappers have no order of their own
    std::map<std::reference_wrapper<bytes const>, std::uint32_t, std::less<bytes>> buffers;
    for (auto const& [index, data] : program_.folded_tensors) {
      auto const [entry, is_new] = buffers.try_emplace(data);
      if (is_new) entry->second = add_buffer(data);
      graph().tensors.at(index).buffer = entry->second;
    }
  }

  operation npu_operation(byte_view payload_data, std::span<int const> inputs, std::span<int const> outputs,
                          std::span<int const> variables) {
    int const payload = add_constant(keep(fmt::format("npu_payload_{}", graph().operations.size())), payload_data);
    operation op{.builtin_code = custom_builtin_code,
                 .custom_code = program_.npu_operator,
                 .inputs = {payload, constants_, scratch_, fast_scratch_},
                 .outputs = {outputs.begin(), outputs.end()},
                 .custom_options = npu_options};
    op.inputs.insert(op.inputs.end(), inputs.begin(), inputs.end());
    list_variables(op, variables);
    return op;
  }

  void list_variables(operation& op, std::span<int const> variables) {
    for (int const variable : variables) {
      ensure(offsets_.contains(variable), "a variable that the NPU keeps has a place in the arena");
      graph().tensors[variable].buffer = add_buffer({});  // the runtime sets its first value, and ignores the file's
      if (std::ranges::count(op.inputs, variable) == 0) op.inputs.push_back(variable);
    }
  }

  void replace_operations() {
    std::vector<operation>& operations = graph().operations;
    std::vector<operation> const originals = std::exchange(operations, {});
    std::set<int> variables;
    std::size_t last_npu = 0;
    for (auto const& each : program_.calls) {
      if (auto const* call = std::get_if<npu_call>(&each)) {
        last_npu = operations.size();
        operations.push_back(npu_operation(call->payload, call->inputs, call->outputs, call->variables));
        variables.insert(call->variables.begin(), call->variables.end());
      } else {
        operations.push_back(originals.at(std::get<cpu_call>(each).source_operator));
      }
    }
    drop_setup(originals);
    if (!variables.empty()) keep_alive({variables.begin(), variables.end()}, last_npu);
  }

  /// tflite-micro ends a variable's life at its last reader, and may then put something else on its bytes. So the last
  /// NPU operator reads all of them; and if the runtime has anything to place after that, an idle one is added.
  void keep_alive(std::vector<int> const& variables, std::size_t last_npu) {
    std::vector<operation>& operations = graph().operations;
    list_variables(operations[last_npu], variables);
    auto const is_unplanned = [&](int tensor) { return !offsets_.contains(tensor); };
    auto const takes_free_memory = [&](operation const& op) {
      return may_request_scratch(op.builtin_code) || std::ranges::any_of(op.outputs, is_unplanned);
    };
    if (std::ranges::none_of(std::span(operations).subspan(last_npu + 1), takes_free_memory)) return;
    ensure(!program_.idle_payload.empty(), "a program with variables has an idle payload");
    operations.push_back(npu_operation(program_.idle_payload, {}, {}, variables));
  }

  [[nodiscard]] offline_plan plan_for(std::vector<int> const& former_indices) const {
    offline_plan plan;
    for (subgraph const& each : model_.subgraphs) plan.emplace_back(each.tensors.size(), unplanned);
    for (std::size_t index = 0; index < former_indices.size(); ++index)
      if (auto const planned = offsets_.find(former_indices[index]); planned != offsets_.end())
        plan.front()[index] = static_cast<std::int32_t>(planned->second);
    return plan;
  }

  file model_;
  program const& program_;
  std::map<int, std::int64_t> offsets_;  // by the tensor's index before pruning
  std::deque<std::string> names_;        // what the new names in `model_` point to
  int constants_ = 0, scratch_ = 0, fast_scratch_ = 0;
};

}  // namespace detail

/// The compiled model. `read_notes` gives the notes back, with "format" added.
inline bytes package(file const& source, program const& compiled, std::map<std::string, std::string> notes = {}) {
  return detail::packager(source, compiled).package(std::move(notes));
}

}  // namespace npuc::tflite
