// The main subgraph of a .tflite file as source-level IR. An operator that is not in the list, or whose tensors the IR
// cannot describe, becomes `foreign`; those that may have side effects keep their order among themselves.
// So do the operators of resource variables.
#pragma once

#include <npuc/framework/resource.hpp>
#include <npuc/framework/source_op.hpp>
#include <npuc/ops/state.hpp>
#include <npuc/tflite/file/builtin.hpp>
#include <npuc/tflite/reader.hpp>
#include <npuc/tflite/resources.hpp>

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace npuc::tfl {

namespace detail {

inline bool is_representable(tflite::tensor const& tensor) {
  return tensor.element != element_type::opaque && !tensor.is_sparse && tensor.shape.size() <= max_rank &&
         tensor.size_bytes <= INT32_MAX;
}

inline tensor_type type_of(tflite::tensor const& tensor) {
  if (!is_representable(tensor)) return {element_type::opaque};
  tensor_type type{tensor.element, {tensor.shape.begin(), tensor.shape.end()}};
  if (tensor.scales.empty()) return type;
  quantisation quant{tensor.scales, tensor.zero_points, tensor.quantized_dimension};
  quant.zero_points.resize(quant.scales.size(), quant.zero_points.empty() ? 0 : quant.zero_points[0]);
  type.quant = std::make_shared<quantisation const>(std::move(quant));
  return type;
}

/// Constants of four bits are widened to i8, as the reference kernels widen them.
inline value widened_constant(builder& b, tflite::tensor tensor, byte_view packed) {
  tensor.element = element_type::i8;
  tensor_type const type = type_of(tensor);
  bytes wide(type.count());
  for (std::size_t at = 0; at < wide.size(); ++at)
    wide[at] = static_cast<std::uint8_t>(((packed[at / 2] >> (at % 2 * 4) & 15) ^ 8) - 8);
  return b.constant(type, blob(std::move(wide)));
}

class importer {
public:
  importer(tflite::file const& file, reader_table const& readers)
      : file_(file), main_(file.subgraphs[0]), readers_(readers), resources_(file), values_(main_.tensors.size()),
        mentions_(main_.tensors.size()) {
    for (tflite::operation const& op : main_.operations)
      for (auto const* tensors : {&op.inputs, &op.outputs}) mention(*tensors);
    mention(main_.inputs);
    mention(main_.outputs);
  }

  source_model run() && {
    for (std::int32_t const index : main_.inputs) define(index, b_.argument(type_of(main_.tensors[index])));
    for (int position = 0; tflite::operation const& op : main_.operations) {
      b_.set_origin(position++);
      source_.operator_names.push_back(tflite::operator_name(op));
      add(op);
    }
    b_.yield(operands(main_.outputs));
    return std::move(source_);
  }

private:
  void mention(std::vector<std::int32_t> const& tensors) {
    for (std::int32_t const index : tensors)
      if (index >= 0) ++mentions_[index];
  }

  [[nodiscard]] std::string describe(std::int32_t index) const {
    return fmt::format("tensor {} '{}'", index, tflite::printable(main_.tensors[index].name));
  }

  void define(std::int32_t index, value made) {
    if (main_.tensors[index].is_variable) return;  // its users stay on the CPU, and the runtime places it
    if (values_[index]) refuse("{} is written twice; export the model again", describe(index));
    // The runtime would keep it in the file, whatever place the plan gives it in the arena.
    if (!file_.buffers[main_.tensors[index].buffer].empty())
      refuse("{} is an input or a result, but it also has constant data; export the model again", describe(index));
    b_.graph().set_source_tensor(values_[index] = made, index);
  }

  std::vector<value> operands(std::vector<std::int32_t> const& tensors) {
    std::vector<value> found;
    found.reserve(tensors.size());
    for (std::int32_t const index : tensors) found.push_back(index < 0 ? value{} : operand(index));
    return found;
  }

  [[nodiscard]] bool is_int4_constant(std::int32_t index) const {
    tflite::tensor const& tensor = main_.tensors[index];
    return tflite::type_name(tensor) == "INT4" && !tensor.is_sparse && !tensor.is_variable && !values_[index] &&
           tensor.shape.size() <= max_rank && tensor.size_bytes <= INT32_MAX / 2 &&
           !file_.buffers[tensor.buffer].empty();
  }

  value operand(std::int32_t index) {
    if (values_[index]) return values_[index];
    tflite::tensor const& tensor = main_.tensors[index];
    tensor_type const type = type_of(tensor);
    if (tensor.is_variable)
      return b_.add(nn::state_read{index, type.element == element_type::i8 ? type.zero_point() : 0}, {}, type);
    byte_view const data = file_.buffers[tensor.buffer];
    if (data.empty() && tensor.size_bytes > 0)
      refuse("{} is read, but it has no data and nothing writes it first; export the model again", describe(index));
    if (is_int4_constant(index)) return widened_constant(b_, tensor, data);
    return b_.constant(type, blob::borrow(is_representable(tensor) ? data.first(tensor.size_bytes) : data));
  }

  /// Why an operator cannot be taken as its declaration describes it, or nothing.
  [[nodiscard]] std::string obstacle(tflite::operation const& op, op_info const& info) const {
    if (!info.variadic && op.inputs.size() > info.ports.size())
      return fmt::format("it must have at most {} inputs, but it has {}", info.ports.size(), op.inputs.size());
    for (port const& at : info.ports)
      if (!at.optional && (std::cmp_greater_equal(at.slot, op.inputs.size()) || op.inputs[at.slot] < 0))
        return fmt::format("the operand for the {} is missing", at.name);
    if (std::ranges::count(op.outputs, -1) != 0 || op.outputs.empty() ||
        (info.results != any_number && std::cmp_not_equal(op.outputs.size(), info.results)))
      return "it has the wrong number of results";
    for (auto const* tensors : {&op.inputs, &op.outputs}) {
      for (std::int32_t const index : *tensors) {
        if (index < 0) continue;
        tflite::tensor const& tensor = main_.tensors[index];
        if (!is_representable(tensor) && (tensors == &op.outputs || !is_int4_constant(index)))
          return fmt::format("tensors must be dense integers, of rank {} at most and under 2 GiB, but {} ({}) is not",
                             max_rank, describe(index), tflite::type_of(tensor.type_code).name);
        if (tensor.size_bytes == 0 && (tensors == &op.outputs || values_[index] || index == op.inputs[0]))
          return fmt::format("tensors must not be empty, but {} is", describe(index));
        if (tensor.is_variable && (tensors == &op.outputs || mentions_[index] > 1))
          return fmt::format("a variable must belong to one operand alone, but {} does not", describe(index));
      }
    }
    return {};
  }

  /// Resources are opaque, so the operators on them do not count as pure.
  [[nodiscard]] bool is_pure(tflite::operation const& op) const {
    auto const is_plain = [&](std::int32_t index) {
      return index < 0 || (is_representable(main_.tensors[index]) && !main_.tensors[index].is_variable);
    };
    return !tflite::may_have_effects(op.builtin_code) && std::ranges::all_of(op.inputs, is_plain) &&
           std::ranges::all_of(op.outputs, is_plain);
  }

  [[nodiscard]] std::vector<tensor_type> types_of(std::vector<std::int32_t> const& tensors) const {
    std::vector<tensor_type> types;
    types.reserve(tensors.size());
    for (std::int32_t const index : tensors)
      types.push_back(index < 0 ? tensor_type{element_type::opaque} : type_of(main_.tensors[index]));
    return types;
  }

  node_ref add_node(tflite::operation const& op) {
    std::vector<tensor_type> const types = types_of(op.outputs);
    std::vector<value> inputs = operands(op.inputs);
    if (auto const* variables = resources_.initialised_by(op))
      return b_.add_node(resource::initialise{{}, *variables}, {}, types);
    if (auto const* variable = resources_.variable_of(op)) {
      if (inputs.empty()) return b_.add_node(resource::handle{{}, variable->number}, {}, types);
      if (types.empty()) return b_.add_node(resource::assign{}, inputs, types);
      return b_.add_node(resource::read{{}, variable->initial.value()}, inputs, types);
    }

    bool const is_custom = op.builtin_code == tflite::custom_builtin_code;
    auto const reader = readers_.find({op.builtin_code, is_custom ? op.custom_code : ""});
    std::string reason = reader != readers_.end() ? obstacle(op, *reader->second.info)
                         : is_custom ? "it is a custom operator; replace it with some that `npuc ops` lists"
                         : resource_survey::concerns(op)
                             ? resource_survey::demand
                             : "npuc has no lowering for it; replace it with some that `npuc ops` lists";
    if (!reason.empty()) return b_.add_node(foreign{std::move(reason), is_pure(op)}, std::move(inputs), types);
    inputs.resize(std::max(inputs.size(), reader->second.info->ports.size()));
    return b_.add_node(reader->second.info, reader->second.read(op, types_of(op.intermediates)), inputs, types);
  }

  void add(tflite::operation const& op) {
    node_id const added = add_node(op).id();
    node_ref const made(b_.graph(), added);
    if (auto const unknown = made.as<foreign>(); unknown ? !(*unknown)->is_pure : resource::is_operator(made)) {
      if (last_effect_ != node_id::none) b_.graph().order_before(last_effect_, added);
      last_effect_ = added;
    }
    for (int result = 0; std::int32_t const index : op.outputs) {
      if (index >= 0) define(index, {added, result});
      ++result;
    }
  }

  tflite::file const& file_;
  tflite::subgraph const& main_;
  reader_table const& readers_;
  resource_survey resources_;
  source_model source_;
  builder b_{source_.model};
  std::vector<value> values_;  // by tensor, once it is written
  std::vector<int> mentions_;
  node_id last_effect_ = node_id::none;
};

}  // namespace detail

/// The model borrows its constants from the file's bytes.
template <class = void> source_model import_with(reader_table const& readers, tflite::file const& file) {
  return detail::importer(file, readers).run();
}

template <class Ops> source_model import_model(tflite::file const& file) {
  reader_table readers;
  add_readers<Ops>(readers);
  return import_with(readers, file);
}

}  // namespace npuc::tfl
