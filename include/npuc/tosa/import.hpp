// A TOSA file as source-level IR. Its runtime has no CPU kernels, so the first operator that breaks a constraint is
// refused. Operators on constants are computed here, unless they would make larger ones that nothing needs as such.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/framework/isolate.hpp>
#include <npuc/ops/view.hpp>
#include <npuc/tosa/file.hpp>

#include <map>
#include <numeric>
#include <string>
#include <vector>

namespace npuc::tosa {

struct operator_reader {
  op_info const* info;
  std::shared_ptr<void const> (*read)(table attributes);
  std::optional<std::size_t> best_constant;  // an operand that may vary, but else is folded as a parameter is
};

/// By code and name.
using reader_table = std::map<std::pair<std::uint32_t, std::string_view>, operator_reader>;

/// An operator declares `builtin`, its name in the schema, or `custom`, the name in a CUSTOM operator's attributes. If
/// it has attributes, `static Op read(table)` takes them by their ids in the schema. The first for a name wins.
template <class Op> void add_reader(reader_table& to) {
  auto const read = [](table attributes) -> std::shared_ptr<void const> {
    if constexpr (std::is_empty_v<Op>) {
      return std::make_shared<Op const>();
    } else {
      if (attributes.start == nullptr) refuse("its attributes are missing, or are those of another operator");
      return std::make_shared<Op const>(Op::read(attributes));
    }
  };
  operator_reader reader{&op_info_of<Op>, read};
  if constexpr (requires { Op::best_constant; }) reader.best_constant = Op::best_constant.slot;
  if constexpr (requires { Op::custom; })
    to.try_emplace({schema::operator_code("CUSTOM"), Op::custom}, reader);
  else
    to.try_emplace({schema::operator_code(Op::builtin), Op::builtin}, reader);
}

/// An output may also be an input, a constant or another output, so each has a tensor of its own, past the file's.
inline std::vector<int> output_tensors(file const& source) {
  std::vector<int> indices(source.outputs.size());
  std::iota(indices.begin(), indices.end(), static_cast<int>(source.tensors.size()));
  return indices;
}

namespace detail {

/// In the storage of its type. The file may hold more bytes than that needs.
inline blob constant_data(tensor const& of) {
  if (of.stored_bits == 8 * size_bytes(of.type.element)) return blob::borrow(of.data.first(of.type.size_bytes()));
  integers values(of.type.count());
  for (std::size_t bit = 0; std::int64_t& number : values) {
    std::memcpy(&number, &of.data[bit / 8], ceil_div(of.stored_bits, 8));
    number = number >> (bit % 8) << (64 - of.stored_bits) >> (64 - of.stored_bits);
    bit += of.stored_bits;
  }
  return blob(pack(of.type.element, values));
}

class importer {
public:
  importer(file const& source, reader_table const& readers, source_tables const& tables)
      : file_(source), readers_(readers), tables_(tables), values_(source.tensors.size()),
        folded_(source.tensors.size()), is_parameter_(source.tensors.size()) {}

  source_model run() && {
    find_parameters();
    for (int const index : file_.inputs) {
      if (!file_.tensors[index].fault.empty()) continue;  // for its first reader to report
      check_result(index, "input");
      values_[index] = b_.argument(file_.tensors[index].type);
      b_.graph().set_source_tensor(values_[index], index);
    }
    for (int position = 0; operation const& op : file_.operations) {
      b_.set_origin(position);
      made_.operator_names.push_back(tflite::printable(op.name));
      try {
        add(op);
      } catch (refusal const& reason) {
        refuse("operator {} ({}, '{}'): {}", position, made_.operator_names.back(),
               op.outputs.empty() ? "" : name_of(op.outputs[0]), reason.what());
      }
      ++position;
    }
    for (int const index : file_.inputs) operand(index, "input");
    if (file_.outputs.empty() || file_.operations.empty())
      refuse("nothing can run on the NPU: no output of the model needs an operator");
    b_.set_origin(0);
    std::vector<value> results;
    for (int const index : file_.outputs) results.push_back(operand(index, "output"));
    b_.yield(results);
    made_.npu_outputs = output_tensors(file_);
    return std::move(made_);
  }

private:
  [[nodiscard]] std::string name_of(int index) const { return tflite::printable(file_.tensors[index].name); }

  void require(bool holds, int index, std::string_view role, std::string_view fault) const {
    if (!holds) refuse("the {} '{}' {}", role, name_of(index), fault);
  }

  /// The tensors that should be constants, and all that leads up to them.
  void find_parameters() {
    for (operation const& op : file_.operations | std::views::reverse) {
      auto const reader = readers_.find({op.code, op.name});
      if (reader == readers_.end()) continue;
      std::span<port const> const ports = reader->second.info->ports;
      bool const makes_one = !op.outputs.empty() && is_parameter_[op.outputs[0]];
      for (std::size_t slot = 0; slot < op.inputs.size(); ++slot)
        if (makes_one || slot == reader->second.best_constant || (slot < ports.size() && ports[slot].parameter))
          is_parameter_[op.inputs[slot]] = true;
    }
  }

  void check_result(int index, std::string_view role) const {
    tensor const& made = file_.tensors[index];
    require(made.fault.empty(), index, role, made.fault);
    require(made.type.count() > 0, index, role, "is empty");
    require(!values_[index] && !folded_[index] && !made.is_constant, index, role, "is written twice");
  }

  value operand(int index, std::string_view role) {
    if (values_[index]) return values_[index];
    tensor const& read = file_.tensors[index];
    if (!folded_[index]) {
      require(read.fault.empty(), index, role, read.fault);
      require(read.is_constant || !read.data.empty(), index, role, "is read, but nothing writes it first");
      if (std::int64_t const needed = ceil_div(read.type.count() * read.stored_bits, 8); std::ssize(read.data) < needed)
        require(false, index, role, fmt::format("has {} bytes, but its shape needs {}", read.data.size(), needed));
      folded_[index] = constant_data(read);
    }
    return b_.constant(read.type, *folded_[index]);
  }

  void add(operation const& op) {
    auto const reader = readers_.find({op.code, op.name});
    if (reader == readers_.end()) refuse("npuc has no lowering for it; `npuc ops` lists the operators");
    op_info const& info = *reader->second.info;
    if (!info.variadic && op.inputs.size() < info.ports.size())
      refuse("the operand for the {} is missing", info.ports[op.inputs.size()].name);
    if (!info.variadic && op.inputs.size() > info.ports.size())
      refuse("it must have {} operands, but it has {}", info.ports.size(), op.inputs.size());
    if (op.outputs.size() != 1) refuse("it must have one result, but it has {}", op.outputs.size());

    std::vector<value> operands;
    for (int const index : op.inputs) {
      port const at = info.variadic ? port{.name = "input"} : info.ports[operands.size()];
      operands.push_back(operand(index, at.name));
      require(!at.parameter || folded_[index], index, at.name, "must be constant, but is computed at run time");
      require(at.parameter || file_.tensors[index].type.count() > 0, index, at.name, "is empty");
    }
    int const result = op.outputs[0];
    check_result(result, "result");
    node_ref const made =
        b_.add_node(&info, reader->second.read(op.attributes), operands, {file_.tensors[result].type});
    if (auto const objection = tables_.support.objection(made, {})) refuse("{}", *objection);
    if (!is_worth_folding(op)) {
      values_[result] = made.result();
      return;
    }
    folded_[result] = compute(made);
    erase_if_dead(b_.graph(), made.id());
  }

  [[nodiscard]] bool is_worth_folding(operation const& op) const {
    constexpr std::int64_t most_growth_bytes = 1 << 20;
    // Growth compounds along a chain, so it is also held to the size of the file.
    std::int64_t const most_bytes = 8 * (std::ssize(file_.content) + most_growth_bytes);
    std::int64_t given_bytes = 0;
    for (int const index : op.inputs) {
      if (!folded_[index]) return false;
      given_bytes = std::max(given_bytes, std::ssize(*folded_[index]));
    }
    tensor_type const& result = file_.tensors[op.outputs[0]].type;
    // A narrow constant may yet become the operand of what reads its widened form.
    bool const widens = size_bytes(result.element) > size_bytes(file_.tensors[op.inputs[0]].type.element);
    return is_parameter_[op.outputs[0]]
               ? result.size_bytes() <= std::min(4 * given_bytes + most_growth_bytes, most_bytes)
               : !widens && result.size_bytes() <= given_bytes;
  }

  /// Weights that are only reshaped keep their bytes.
  [[nodiscard]] blob compute(node_ref op) const {
    model const core = isolate_as_core(op, tables_, {});
    node_ref const exit(core[graph_id::main], core[graph_id::main].exit);
    auto const [source, picks] = nn::viewed(exit, exit.operands()[0]);
    tensor_type const type = op.result_type();
    if (auto const known = exit.producer<constant>(source); known && is_contiguous(picks))
      return (*known)->data.part(picks.offset * size_bytes(type.element), type.size_bytes());
    return blob(pack(type.element, evaluator(core).invoke({})[0]));
  }

  file const& file_;
  reader_table const& readers_;
  source_tables const& tables_;
  source_model made_;
  builder b_{made_.model};
  // By tensor.
  std::vector<value> values_;
  std::vector<std::optional<blob>> folded_;
  std::vector<bool> is_parameter_;
};

}  // namespace detail

/// The model borrows its constants from the file's bytes.
template <class Ops> source_model import_model(file const& source) {
  reader_table readers;
  for_each_type<flatten<Ops>>([&]<class Op> { add_reader<Op>(readers); });
  source_tables tables;
  add_source_ops<Ops>(tables);
  return detail::importer(source, readers, tables).run();
}

}  // namespace npuc::tosa
