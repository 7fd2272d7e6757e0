// Finds the resource variables of a file whose whole life the main subgraph shows: no other subgraph uses them, but for
// one that CALL_ONCE runs first and that only assigns constants; and their handles serve only to read and assign.
#pragma once

#include <npuc/ir/blob.hpp>
#include <npuc/ir/type.hpp>
#include <npuc/tflite/file/builtin.hpp>
#include <npuc/tflite/file/file.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace npuc::tfl {

class resource_survey {
public:
  static constexpr std::int32_t call_once = tflite::builtin_code("CALL_ONCE");
  static constexpr std::int32_t var_handle = tflite::builtin_code("VAR_HANDLE");
  static constexpr std::int32_t read_variable = tflite::builtin_code("READ_VARIABLE");
  static constexpr std::int32_t assign_variable = tflite::builtin_code("ASSIGN_VARIABLE");

  static bool concerns(tflite::operation const& op) {
    return std::ranges::count(std::array{call_once, var_handle, read_variable, assign_variable}, op.builtin_code) != 0;
  }
  /// What such an operator lacks, if neither query below knows it.
  static constexpr char const* demand =
      "a variable must keep one type and shape, start as a constant, and be used in the main subgraph alone";

  struct variable {
    int number = 0;  // as `resource::handle` wants it
    bool is_plain = true;
    tflite::tensor const* like = nullptr;  // the first tensor that is assigned to it, or else any that is read
    bool is_assigned = false;
    std::optional<blob> initial;
  };

  explicit resource_survey(tflite::file const& file) : file_(file) {
    std::optional<std::size_t> const setup = find_setup();
    survey(file.subgraphs[0]);
    for (std::size_t index = 1; index < file.subgraphs.size(); ++index) {
      if (index == setup) {
        take_initial_values(file.subgraphs[index]);
        continue;
      }
      for (tflite::operation const& op : file.subgraphs[index].operations)
        if (op.builtin_code == var_handle) named_by(op).is_plain = false;
    }
    for (auto& [name, each] : variables_) settle(each);
  }

  /// The variable that an operator of the main subgraph names, reads or assigns, if it is a plain one.
  [[nodiscard]] variable const* variable_of(tflite::operation const& op) const {
    if (!is_handle(op) && !is_read(op) && !is_assignment(op)) return nullptr;
    auto const found = by_handle_.find(is_handle(op) ? op.outputs[0] : op.inputs[0]);
    return found != by_handle_.end() && found->second->is_plain ? found->second : nullptr;
  }

  /// If this is the CALL_ONCE that only assigns constants: the numbers of the variables that it assigns.
  [[nodiscard]] std::vector<int> const* initialised_by(tflite::operation const& op) const {
    return &op == setup_call_ ? &initialised_ : nullptr;
  }

private:
  /// Of one variable, and of all those together that have no first value. A small file must not take all memory.
  static constexpr std::int64_t most_bytes = 1 << 26;

  static bool has_form(tflite::operation const& op, std::int32_t code, std::size_t inputs, std::size_t outputs) {
    return op.builtin_code == code && op.inputs.size() == inputs && op.outputs.size() == outputs &&
           std::ranges::count(op.inputs, -1) + std::ranges::count(op.outputs, -1) == 0;
  }
  static bool is_handle(tflite::operation const& op) { return has_form(op, var_handle, 0, 1); }
  static bool is_read(tflite::operation const& op) { return has_form(op, read_variable, 1, 1); }
  static bool is_assignment(tflite::operation const& op) { return has_form(op, assign_variable, 2, 0); }

  variable& named_by(tflite::operation const& op) {
    auto const number = static_cast<int>(file_.subgraphs[0].tensors.size() + variables_.size());
    return variables_.try_emplace({op.options.get_string(0), op.options.get_string(1)}, variable{number}).first->second;
  }

  /// Whether a subgraph makes handles, assigns constants to them, and does no more.
  [[nodiscard]] bool only_assigns_constants(tflite::subgraph const& graph) const {
    std::vector<bool> is_named(graph.tensors.size());
    return std::ranges::all_of(graph.operations, [&](tflite::operation const& op) {
      if (is_handle(op)) is_named[op.outputs[0]] = true;
      return is_handle(op) || (is_assignment(op) && is_named[op.inputs[0]] &&
                               !file_.buffers[graph.tensors[op.inputs[1]].buffer].empty());
    });
  }

  /// Whether anything but CALL_ONCE may run a subgraph.
  [[nodiscard]] bool has_other_callers(std::size_t index) const {
    auto const calls_it = [&](tflite::operation const& op) {
      constexpr std::array callers{tflite::builtin_code("CALL"), tflite::builtin_code("IF"),
                                   tflite::builtin_code("WHILE")};
      return std::ranges::count(callers, op.builtin_code) != 0 &&
             (op.options.get<std::uint32_t>(0) == index || op.options.get<std::uint32_t>(1) == index);
    };
    return !file_.subgraphs[index].inputs.empty() || !file_.subgraphs[index].outputs.empty() ||
           std::ranges::count(file_.signatures, index, &tflite::signature::subgraph) != 0 ||
           std::ranges::any_of(file_.subgraphs, [&](tflite::subgraph const& graph) {
             return std::ranges::any_of(graph.operations, calls_it);
           });
  }

  /// The subgraph that gives the first values: that of the file's only CALL_ONCE, if it precedes every access.
  std::optional<std::size_t> find_setup() {
    std::ptrdiff_t calls = 0;
    for (tflite::subgraph const& graph : file_.subgraphs)
      calls += std::ranges::count(graph.operations, call_once, &tflite::operation::builtin_code);
    std::vector<tflite::operation> const& operations = file_.subgraphs[0].operations;
    auto const first = std::ranges::find_if(operations, [](tflite::operation const& op) {
      return op.builtin_code == call_once || op.builtin_code == read_variable || op.builtin_code == assign_variable;
    });
    if (calls != 1 || first == operations.end() || !has_form(*first, call_once, 0, 0)) return std::nullopt;
    std::size_t const index = first->options.get<std::uint32_t>(0);
    if (index == 0 || index >= file_.subgraphs.size() || !only_assigns_constants(file_.subgraphs[index]) ||
        has_other_callers(index))
      return std::nullopt;
    setup_call_ = &*first;
    return index;
  }

  static void note_access(variable& to, tflite::tensor const& data, bool assigns) {
    if (data.is_variable || data.is_sparse || data.element == element_type::opaque || data.size_bytes <= 0 ||
        data.size_bytes > most_bytes || data.shape.size() > max_rank ||
        (to.like != nullptr && (data.element != to.like->element || data.shape != to.like->shape)))
      to.is_plain = false;
    if (to.like == nullptr || (assigns && !to.is_assigned)) to.like = &data;
    to.is_assigned = to.is_assigned || assigns;
  }

  void survey(tflite::subgraph const& main) {
    auto const escapes = [&](std::int32_t tensor) {
      if (auto const found = by_handle_.find(tensor); found != by_handle_.end()) found->second->is_plain = false;
    };
    std::vector<bool> is_used(main.tensors.size());
    for (tflite::operation const& op : main.operations) {
      for (std::int32_t const input : op.inputs)
        if (input >= 0) is_used[input] = true;
      if (op.builtin_code == var_handle) {
        variable& named = named_by(op);
        if (!is_handle(op) || main.tensors[op.outputs[0]].is_variable || is_used[op.outputs[0]] ||
            !by_handle_.emplace(op.outputs[0], &named).second)
          named.is_plain = false;
      } else if ((is_read(op) || is_assignment(op)) && by_handle_.contains(op.inputs[0])) {
        bool const assigns = is_assignment(op);
        note_access(*by_handle_[op.inputs[0]], main.tensors[assigns ? op.inputs[1] : op.outputs[0]], assigns);
        if (assigns) escapes(op.inputs[1]);
      } else {
        std::ranges::for_each(op.inputs, escapes);
      }
    }
    std::ranges::for_each(main.outputs, escapes);
  }

  void take_initial_values(tflite::subgraph const& setup) {
    std::map<std::int32_t, variable*> by_handle;
    for (tflite::operation const& op : setup.operations) {
      if (is_handle(op)) {
        by_handle[op.outputs[0]] = &named_by(op);
        continue;
      }
      variable& to = *by_handle.at(op.inputs[0]);
      tflite::tensor const& data = setup.tensors[op.inputs[1]];
      note_access(to, data, true);
      if (to.is_plain) to.initial = blob::borrow(file_.buffers[data.buffer].first(data.size_bytes));
      initialised_.push_back(to.number);
    }
  }

  /// Until it is assigned, tflite-micro fills each byte of a variable with its zero point.
  void settle(variable& each) {
    if (each.like == nullptr || each.initial) return;
    each.is_plain = each.is_plain && each.is_assigned && each.like->size_bytes <= most_bytes - filled_bytes_;
    if (!each.is_plain) return;
    filled_bytes_ += each.like->size_bytes;
    auto const fill = static_cast<std::uint8_t>(each.like->zero_points.empty() ? 0 : each.like->zero_points[0]);
    each.initial = blob(bytes(each.like->size_bytes, fill));
  }

  tflite::file const& file_;
  std::map<std::pair<std::string_view, std::string_view>, variable> variables_;  // by container and name
  std::map<std::int32_t, variable*> by_handle_;                                  // by tensor of the main subgraph
  tflite::operation const* setup_call_ = nullptr;
  std::vector<int> initialised_;
  std::int64_t filled_bytes_ = 0;
};

}  // namespace npuc::tfl
