// The IR as text, both ways. The printer renumbers values, so their ids do not show.
//
//   graph @0 {
//     %0 = argument : i8[1, 4]<scale = [0.5], zero = [3]>
//     %1 = constant [1, 2, 3, 4] : i8[1, 4]
//     %2 = tfl.add(%0, %1) {fused = relu} : i8[1, 4]<scale = [1], zero = [0]>
//     yield(%2)
//   }
//
// `_` is an omitted operand. A constant is a list of its elements, or `{data = x"..."}` if it is long.
#pragma once

#include <npuc/base/byte_order_mark.hpp>
#include <npuc/base/limits.hpp>
#include <npuc/ir/builder.hpp>
#include <npuc/ir/verify.hpp>

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace npuc {

inline std::string to_text(shape const& sizes) { return fmt::format("[{}]", fmt::join(sizes, ", ")); }

inline std::string to_text(tensor_type const& type) {
  std::string out = std::string(name_of(type.element)) + to_text(type.shape);
  if (!type.quant) return out;
  print_attribute(out += "<scale = ", type.quant->scales);
  print_attribute(out += ", zero = ", type.quant->zero_points);
  if (type.quant->axis != 0) print_attribute(out += ", axis = ", type.quant->axis);
  return out + '>';
}

namespace detail {

inline std::vector<float> floats_in(byte_view data) {
  std::vector<float> numbers(data.size() / sizeof(float));
  std::ranges::copy(data, reinterpret_cast<std::uint8_t*>(numbers.data()));
  return numbers;
}

inline void print_attributes(std::string& out, node_ref op) {
  constexpr std::int64_t longest_list = 64;
  if (op.is<constant>() && op.result_type().count() <= longest_list &&
      op.result_type().element != element_type::opaque) {
    if (op.result_type().element == element_type::f32)
      print_attribute(out += ' ', floats_in((*op.as<constant>())->data.view()));
    else
      print_attribute(out += ' ', constant_values(op, op.result()));
    return;
  }
  std::string attributes;
  op.info().print(attributes, op.data().attributes.get());
  if (attributes != "{}") out += ' ' + attributes;
}

inline void print_graph(std::string& out, graph const& g) {
  std::map<value, std::string> names{{value{}, "_"}};
  auto const print_operator = [&](node_ref op) {
    std::vector<std::string> results, operands, types;
    for (value const result : results_of(op)) {
      results.push_back(fmt::format("%{}", names.size() - 1));
      names[result] = results.back();
      types.push_back(to_text(op.type(result)));
    }
    for (value const operand : op.operands()) operands.push_back(names.at(operand));
    while (!operands.empty() && operands.back() == "_" && !op.info().variadic) operands.pop_back();

    out += fmt::format("  {}{}{}", fmt::join(results, ", "), results.empty() ? "" : " = ", op.info().name);
    if (!operands.empty()) out += fmt::format("({})", fmt::join(operands, ", "));
    print_attributes(out, op);
    out += fmt::format("{}{}\n", types.empty() ? "" : " : ", fmt::join(types, ", "));
  };
  for (value const argument : g.arguments) print_operator({g, argument.node});
  for (node_id const id : g.order())
    if (!node_ref(g, id).is<argument>()) print_operator({g, id});
}

inline tensor_type parse_type(text_reader& in) {
  tensor_type type;
  parse_attribute(in, type.element);
  parse_attribute(in, type.shape);
  std::int64_t count = 1;
  for (int const size : type.shape) {
    count *= size;
    if (size < 0 || count > INT32_MAX) in.fail("a shape must hold 0 to 2^31 - 1 elements");
  }
  if (in.peek() != '<') return type;

  quantisation quant;
  in.items('<', '>', [&] {
    std::string_view const key = in.word();
    in.expect('=');
    if (key == "scale")
      parse_attribute(in, quant.scales);
    else if (key == "zero")
      parse_attribute(in, quant.zero_points);
    else if (key == "axis")
      parse_attribute(in, quant.axis);
    else
      in.fail("expected scale, zero or axis");
  });
  if (quant.scales.empty() || quant.scales.size() != quant.zero_points.size())
    in.fail("there must be one zero point for each scale");
  type.quant = std::make_shared<quantisation const>(std::move(quant));
  return type;
}

inline bytes parse_elements(text_reader in, element_type type) {
  if (type == element_type::f32) {
    std::vector<float> numbers;
    parse_attribute(in, numbers);
    return {bytes_of(numbers).begin(), bytes_of(numbers).end()};
  }
  integers elements;
  parse_attribute(in, elements);
  for (std::int64_t const x : elements)
    if (x < lowest(type) || x > highest(type)) in.fail(fmt::format("{} does not fit {}", x, name_of(type)));
  return pack(type, elements);
}

inline void parse_operator(text_reader& in, builder& b, std::span<op_info const* const> known,
                           std::map<std::string_view, value>& names) {
  std::vector<std::string_view> results;
  while (in.accept('%')) {
    std::string_view const result = in.word();
    if (!names.try_emplace(result).second) in.fail(fmt::format("%{} is defined twice", result));
    results.push_back(result);
    if (!in.accept(',')) in.expect('=');
  }
  std::string_view const name = in.word();
  auto const info = std::ranges::find(known, name, &op_info::name);
  if (info == known.end()) in.fail(fmt::format("there is no operator '{}'", name));

  std::vector<value> operands;
  if (in.peek() == '(')
    in.items('(', ')', [&] {
      operands.emplace_back();
      if (in.accept('_')) return;
      in.expect('%');
      std::string_view const operand = in.word();
      operands.back() = names[operand];
      if (!operands.back()) in.fail(fmt::format("%{} is not defined before this line", operand));
    });
  operands.resize(std::max(operands.size(), (*info)->ports.size()));

  // A list of elements can be read only once their type is known.
  text_reader const list = in;
  bool const is_list = *info == &op_info_of<constant> && in.peek() == '[';
  if (is_list) in.items('[', ']', [&] { in.number<double>(); });
  std::shared_ptr<void const> attributes = (*info)->parse(in);

  std::vector<tensor_type> types;
  for (char mark = ':'; types.size() < results.size(); mark = ',') {
    in.expect(mark);
    types.push_back(parse_type(in));
  }
  if (is_list && !types.empty())
    attributes = std::make_shared<constant const>(constant{blob(parse_elements(list, types[0].element))});

  node_ref const op = b.add_node(*info, std::move(attributes), operands, types);
  for (int result = 0; std::string_view const result_name : results) names[result_name] = op.result(result++);
}

inline void check_nesting(model const& ir) {
  std::vector<std::size_t> depths(ir.size());
  for (graph_id const id : graphs_in_use(ir)) {
    expect_within_limit(depths[index_of(id)], max_nesting, "nested bodies");
    for (node_id const at : ir[id].order())
      if (node_ref const op(ir[id], at); op.info().body != nullptr)
        depths[index_of(op.info().body(op))] = depths[index_of(id)] + 1;
  }
}

}  // namespace detail

inline std::string to_text(model const& ir) {
  std::string out;
  for (graph_id const id : graphs_in_use(ir)) {
    out += fmt::format("graph @{} {{\n", index_of(id));
    detail::print_graph(out, ir[id]);
    out += "}\n";
  }
  return out;
}

/// Parses and verifies a model whose operators are among those that are `known`.
inline result<model> parse_model(std::string_view text, std::span<op_info const* const> known) {
  return attempt([&] {
    model ir;
    std::size_t operators = 0;
    for (text_reader in(without_byte_order_mark(text)); !in.at_end();) {
      if (in.word() != "graph") in.fail("expected 'graph'");
      graph_id id{};
      parse_attribute(in, id);
      while (ir.size() <= index_of(id)) ir.add_graph();
      if (ir[id].size() != 0) in.fail("this graph is defined twice");
      in.expect('{');
      builder b(ir, id);
      std::map<std::string_view, value> names;
      for (int line = 0; !in.accept('}'); ++line) {
        if (++operators > max_operators) in.fail(fmt::format("a model may have at most {} operators", max_operators));
        b.set_origin(line);
        detail::parse_operator(in, b, known, names);
      }
    }
    detail::check_nesting(ir);
    verify(ir);
    return ir;
  });
}

/// The same, for the built-in operators and those of the list `Ops`.
template <class Ops> result<model> parse_model(std::string_view text) {
  return parse_model(text, op_infos<list<builtin_ops, Ops>>());
}

}  // namespace npuc
