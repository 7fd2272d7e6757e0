// A TOSA file as plain data: the main block, with indices in place of names. Views point into the bytes that were read.
// A faulty tensor is not refused here, since only the importer can say which operand it is.
#pragma once

#include <npuc/ir/type.hpp>
#include <npuc/tflite/file/builtin.hpp>
#include <npuc/tflite/file/verify.hpp>
#include <npuc/tosa/schema.hpp>

#include <queue>
#include <string>
#include <unordered_map>
#include <vector>

namespace npuc::tosa {

using tflite::table;

/// TOSA's own limit, at level 8K.
inline constexpr std::size_t most_axes = 6;

struct tensor {
  std::string_view name;
  tensor_type type;     // an int4 is an i8, and an int48 or a shape an i64
  int stored_bits = 0;  // of one element in `data`
  byte_view data;
  bool is_constant = false;
  std::string fault;  // why it cannot be used, as the end of a sentence about it
};

struct operation {
  std::uint32_t code = 0;
  std::string_view name;  // in the schema; or a custom operator's own
  table attributes;
  std::vector<int> inputs, outputs;
};

struct file {
  byte_view content;
  std::vector<tensor> tensors;
  std::vector<operation> operations;  // without the constants; each after those that it reads, unless they form a cycle
  std::vector<int> inputs, outputs;
};

inline bool is_tosa(byte_view data) {
  return data.size() >= 8 && std::ranges::equal(data.subspan(4, 4), bytes_of(schema::identifier));
}

/// What converters write: MLIR with the TOSA dialect, as bytecode or as text.
inline bool is_tosa_dialect(byte_view data) {
  std::string_view const content(reinterpret_cast<char const*>(data.data()), data.size());
  bool const is_mlir = content.starts_with("ML\xefR") || (content.find('\0') == std::string_view::npos &&
                                                          content.find("func.func") != std::string_view::npos);
  return is_mlir && content.find("tosa") != std::string_view::npos;
}

namespace detail {

inline std::pair<element_type, int> element_and_bits(schema::data_type type) {
  using enum element_type;
  constexpr auto known = std::to_array<std::pair<element_type, int>>(
      {{opaque, 0}, {boolean, 8}, {i8, 4}, {i8, 8}, {i16, 16}, {i32, 32}, {i64, 48}});
  return static_cast<std::size_t>(type) < known.size() ? known[static_cast<std::size_t>(type)] : known[0];
}

inline tensor make_tensor(std::string_view name, schema::data_type type, std::vector<int> const& sizes) {
  auto const [element, bits] = element_and_bits(type);
  auto const faulty = [&](std::string fault) { return tensor{.name = name, .fault = std::move(fault)}; };
  if (type >= schema::data_type::fp32 && type <= schema::data_type::bf16)
    return faulty("holds floats; quantise the model");
  if (bits == 0) return faulty(fmt::format("has the type {}, which the integer profile lacks", static_cast<int>(type)));
  if (sizes.size() > most_axes) return faulty(fmt::format("has rank {}; the limit is {}", sizes.size(), most_axes));
  double total_bytes = size_bytes(element);
  for (int const size : sizes) {
    if (size < 1)
      return faulty(fmt::format("has the shape [{}]; export the model with fixed sizes", fmt::join(sizes, ", ")));
    total_bytes *= size;
  }
  if (total_bytes > INT32_MAX) return faulty(fmt::format("has {:.0f} bytes; the limit is 2 GiB", total_bytes));
  return {name, {element, {sizes.begin(), sizes.end()}}, bits};
}

inline tensor read_tensor(table from, byte_view content) {
  using field = schema::tensor;
  tensor made = make_tensor(from.get_string(field::name), from.get<schema::data_type>(field::type),
                            from.get_vector<std::int32_t>(field::shape));
  made.data = from.get_bytes(field::data);
  // The data of a large model may lie behind the flatbuffer.
  auto const offset = from.get<std::uint64_t>(field::offset), size = from.get<std::uint64_t>(field::size);
  if (made.data.empty() && offset <= content.size() && size <= content.size() - offset)
    made.data = content.subspan(offset, size);
  if (from.get<bool>(field::is_unranked)) made.fault = "has no rank; export the model with fixed sizes";
  if (from.get<bool>(field::variable)) made.fault = "is a variable; make the state an input and an output";
  return made;
}

inline tensor read_shape(table from) {
  using field = schema::shape;
  auto const rank = from.get<std::uint32_t>(field::rank);
  tensor made{from.get_string(field::name), {element_type::i64}, 64, from.get_bytes(field::data)};
  if (rank > 2 * most_axes)
    made.fault = fmt::format("has {} sizes; the limit is {}", rank, 2 * most_axes);
  else
    made.type.shape = {static_cast<int>(rank)};
  return made;
}

/// Of those that are ready, the first in the file goes first.
inline void sort_operations(file& model) {
  std::vector<operation>& all = model.operations;
  std::vector<bool> is_computed(model.tensors.size());
  for (operation const& op : all)
    for (int const output : op.outputs) is_computed[output] = true;
  std::vector<std::vector<std::size_t>> readers(model.tensors.size());
  std::vector<int> waiting(all.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t at = 0; at < all.size(); ++at) {
    for (int const input : all[at].inputs) {
      if (!is_computed[input]) continue;
      readers[input].push_back(at);
      ++waiting[at];
    }
    if (waiting[at] == 0) ready.push(at);
  }
  std::vector<operation> sorted;
  while (!ready.empty()) {
    sorted.push_back(std::move(all[ready.top()]));
    ready.pop();
    for (int const output : sorted.back().outputs)
      for (std::size_t const reader : std::exchange(readers[output], {}))
        if (--waiting[reader] == 0) ready.push(reader);
  }
  for (std::size_t at = 0; at < all.size(); ++at)
    if (waiting[at] > 0) sorted.push_back(std::move(all[at]));
  all = std::move(sorted);
}

class block_reader {
public:
  explicit block_reader(byte_view content) : made_{content} {}

  file read(table block) && {
    using field = schema::block;
    expect_within_limit(child_count(block, field::tensors) + child_count(block, field::shapes), max_tensors, "tensors");
    expect_within_limit(child_count(block, field::operators), max_operators, "operators");
    for (table const each : children(block, field::tensors)) declare(read_tensor(each, made_.content));
    for (table const each : children(block, field::shapes)) declare(read_shape(each));
    for (table const each : children(block, field::operators)) add_operation(each);
    made_.inputs = indices_of(block, field::inputs);
    made_.outputs = indices_of(block, field::outputs);
    sort_operations(made_);
    return std::move(made_);
  }

private:
  void declare(tensor declared) {
    auto const [entry, is_new] = by_name_.try_emplace(declared.name, static_cast<int>(made_.tensors.size()));
    if (is_new)
      made_.tensors.push_back(std::move(declared));
    else
      made_.tensors[entry->second].fault = "is declared twice";
  }

  std::vector<int> indices_of(table parent, int id) {
    std::vector<int> indices;
    for (std::string_view const name : strings(parent, id)) {
      if (!by_name_.contains(name)) declare({.name = name, .fault = "is not declared"});
      indices.push_back(by_name_.at(name));
    }
    return indices;
  }

  void add_operation(table from) {
    using field = schema::operation;
    operation op{.code = from.get<std::uint32_t>(field::code),
                 .inputs = indices_of(from, field::inputs),
                 .outputs = indices_of(from, field::outputs)};
    if (op.code == schema::operator_code("CONST") || op.code == schema::operator_code("CONST_SHAPE")) {
      for (int const output : op.outputs) made_.tensors[output].is_constant = true;
      return;
    }
    if (from.get<std::uint8_t>(field::attribute_type) == op.code) op.attributes = child(from, field::attribute);
    op.name = op.code == schema::operator_code("CUSTOM")
                  ? op.attributes.get_string(0)
                  : schema::operator_names[op.code < schema::operator_names.size() ? op.code : 0];
    made_.operations.push_back(std::move(op));
  }

  file made_;
  std::unordered_map<std::string_view, int> by_name_;
};

/// The one that is called "main", or else the first.
inline table main_of(table parent, int id, std::string_view what) {
  std::vector<table> const all = children(parent, id);
  if (all.empty()) refuse("the TOSA file has no {}; export the model again", what);
  auto const found = std::ranges::find(all, "main", [](table each) { return each.get_string(0); });
  return found != all.end() ? *found : all.front();
}

}  // namespace detail

inline file read_file(byte_view content) {
  if (is_tosa_dialect(content))
    refuse(
        "the file is MLIR; make a .tosa file of it with `tosa-opt --tosa-serialize --tosa-flatbuffer-filename=FILE`");
  if (!is_tosa(content)) refuse("the file is not a TOSA model: bytes 4 to 7 are not \"{}\"", schema::identifier);
  // The version comes first, since older files have other tables.
  table const version = child(tflite::verified_root(content, {0, "TosaGraph", {schema::graph::fields.fields[0]}}), 0);
  int const major = version.get(schema::version::major_number, -1),
            minor = version.get(schema::version::minor_number, -1);
  if (major != 1 || minor < 0 || minor > 1)
    refuse("the file has TOSA version {}.{}; export the model as version 1.0 or 1.1", major, minor);
  table const root = tflite::verified_root(content, schema::graph::fields);
  table const region = detail::main_of(root, schema::graph::regions, "region");
  return detail::block_reader(content).read(detail::main_of(region, schema::region::blocks, "block"));
}

}  // namespace npuc::tosa
