// What an operator is, and how code looks at one in a graph.
//
// An operator is a struct whose members are its attributes (see NPUC_ATTRIBUTES). It declares:
//
//   name                      "dialect.operator"
//   ports                     an array of its operands; or `variadic = true`
//   results                   optional: how many it has, or `any_number`; one by default
//   verify(op_ref)            optional: `op.expect(...)` for each thing that its types must satisfy
//   verify_body(op_ref, graph)          optional: the same for its body
//   evaluate(op_ref, frame&)  optional: its meaning, as `integers` or a vector of them
//   has_effects               optional: it stays even if nothing uses its results
//   body                      optional attribute: the graph that it runs
//   is_elementwise(op_ref)    optional: element i of its result depends only on element i of each operand
//   can_address(op_ref, slot, window)   optional, for device operators: whether an operand may lie so in memory
//
// All else is derived here, into one constant `op_info` for each operator.
#pragma once

#include <npuc/ir/attribute_text.hpp>
#include <npuc/ir/graph.hpp>
#include <npuc/ir/integers.hpp>
#include <npuc/ir/window.hpp>

#include <array>
#include <concepts>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace npuc {

struct port {
  int slot = 0;
  std::string_view name;
  bool optional = false;
  bool parameter = false;  // a constant that the compiler turns into something else, as it does weights
  bool unread = false;     // the results do not depend on its elements
};

/// Stands for the result, where an operand's slot is expected.
inline constexpr int result_port = -1;
inline constexpr port the_result{result_port, "result"};

inline constexpr int any_number = -1;

template <class Op> class op_ref;

/// An operator in a graph. It holds an id, so it stays valid while operators are added.
class node_ref {
public:
  node_ref(npuc::graph const& in, node_id id) : graph_(&in), id_(id) {}

  [[nodiscard]] npuc::graph const& graph() const { return *graph_; }
  [[nodiscard]] node_id id() const { return id_; }
  [[nodiscard]] node const& data() const { return (*graph_)[id_]; }
  [[nodiscard]] op_info const& info() const { return *data().info; }
  [[nodiscard]] int origin() const { return data().origin; }

  [[nodiscard]] value operator[](port const& at) const {
    return at.slot == result_port ? result() : graph_->operand(id_, at.slot);
  }
  [[nodiscard]] std::vector<value> operands() const { return graph_->operands(id_); }
  [[nodiscard]] int result_count() const { return static_cast<int>(data().results.size()); }
  [[nodiscard]] value result(int index = 0) const { return {id_, index}; }

  [[nodiscard]] tensor_type type(value of) const { return (*graph_)[of].type; }
  [[nodiscard]] tensor_type type(port const& at) const { return type((*this)[at]); }
  [[nodiscard]] tensor_type result_type(int index = 0) const { return data().results.at(index).type; }

  template <class Op> [[nodiscard]] bool is() const;
  template <class Op> [[nodiscard]] std::optional<op_ref<Op>> as() const {
    return is<Op>() ? std::optional(op_ref<Op>(*this)) : std::nullopt;
  }

  /// The operator that makes `of`, if that is an `Op`.
  template <class Op> [[nodiscard]] std::optional<op_ref<Op>> producer(value of) const {
    return of ? node_ref(*graph_, of.node).as<Op>() : std::nullopt;
  }
  template <class Op> [[nodiscard]] std::optional<op_ref<Op>> producer(port const& at) const {
    return producer<Op>((*this)[at]);
  }
  [[nodiscard]] bool is_only_use(value of) const { return graph_->has_one_use(of); }

  /// For an operator's `verify`.
  void expect(bool holds, std::string_view expectation) const;

  friend bool operator==(node_ref const&, node_ref const&) = default;

private:
  npuc::graph const* graph_;
  node_id id_;
};

/// A `node_ref` with its attributes, which `->` reaches.
template <class Op> class op_ref : public node_ref {
public:
  explicit op_ref(node_ref const& known)
      : node_ref(known), attributes_(std::static_pointer_cast<Op const>(known.data().attributes)) {}

  Op const* operator->() const { return attributes_.get(); }
  Op const& operator*() const { return *attributes_; }

private:
  std::shared_ptr<Op const> attributes_;
};

/// What stays between invocations, by variable. Reads see `on_entry`, wherever the writes stand in the order.
struct variable_store {
  std::map<int, integers> on_entry, latest;
};

/// What an operator's `evaluate` sees.
struct frame {
  std::vector<integers const*> operands;  // null where omitted
  variable_store* variables;
  std::function<std::vector<integers>(graph_id, std::vector<integers>)> run;

  integers const& operator[](port const& at) const { return *operands[at.slot]; }
};

struct op_info {
  std::string_view name;
  std::string_view builtin, custom;  // how a file spells a source operator: one of these
  std::span<port const> ports;
  bool variadic = false;
  int results = 1;
  bool has_effects = false;

  void (*print)(std::string&, void const*) = nullptr;
  std::shared_ptr<void const> (*parse)(text_reader&) = nullptr;
  bool (*same_attributes)(void const*, void const*) = nullptr;

  // Null unless the operator declares them.
  void (*verify)(node_ref) = nullptr;
  void (*verify_body)(node_ref, graph const&) = nullptr;
  std::vector<integers> (*evaluate)(node_ref, frame&) = nullptr;
  graph_id (*body)(node_ref) = nullptr;
  bool (*is_elementwise)(node_ref) = nullptr;
  bool (*can_address)(node_ref, int, window const&) = nullptr;
};

template <class Op>
concept operator_declaration = has_attributes<Op> && requires {
  { Op::name } -> std::convertible_to<std::string_view>;
} && (requires { std::span<port const>(Op::ports); } || Op::variadic);

namespace detail {

template <class T> std::vector<T> one_or_many(std::vector<T> many, std::type_identity<T> /*item*/) { return many; }
template <class T> std::vector<T> one_or_many(T one, std::type_identity<T> /*item*/) {
  std::vector<T> many;
  many.push_back(std::move(one));
  return many;
}

template <operator_declaration Op> consteval op_info describe_op() {
  op_info info{.name = Op::name};
  if constexpr (requires { Op::builtin; }) info.builtin = Op::builtin;
  if constexpr (requires { Op::custom; }) info.custom = Op::custom;
  if constexpr (requires { Op::ports; }) info.ports = Op::ports;
  if constexpr (requires { Op::variadic; }) info.variadic = Op::variadic;
  if constexpr (requires { Op::results; }) info.results = Op::results;
  if constexpr (requires { Op::has_effects; }) info.has_effects = Op::has_effects;

  info.print = [](std::string& out, void const* op) { print_attribute(out, *static_cast<Op const*>(op)); };
  info.parse = [](text_reader& in) -> std::shared_ptr<void const> {
    Op op{};
    if (in.peek() == '{') parse_attribute(in, op);
    return std::make_shared<Op const>(std::move(op));
  };
  info.same_attributes = [](void const* a, void const* b) {
    return same_attributes(*static_cast<Op const*>(a), *static_cast<Op const*>(b));
  };

  if constexpr (requires { &Op::verify; }) info.verify = [](node_ref op) { Op::verify(op_ref<Op>(op)); };
  if constexpr (requires { &Op::verify_body; })
    info.verify_body = [](node_ref op, graph const& body) { Op::verify_body(op_ref<Op>(op), body); };
  if constexpr (requires { &Op::evaluate; })
    info.evaluate = [](node_ref op, frame& in) {
      return one_or_many(Op::evaluate(op_ref<Op>(op), in), std::type_identity<integers>{});
    };
  if constexpr (requires { &Op::body; }) info.body = [](node_ref op) { return op_ref<Op>(op)->body; };
  if constexpr (requires { &Op::is_elementwise; })
    info.is_elementwise = [](node_ref op) { return Op::is_elementwise(op_ref<Op>(op)); };
  if constexpr (requires { &Op::can_address; })
    info.can_address = [](node_ref op, int slot, window const& at) {
      return Op::can_address(op_ref<Op>(op), slot, at);
    };
  return info;
}

}  // namespace detail

/// Its address identifies the operator.
template <class Op> inline constexpr op_info op_info_of = detail::describe_op<Op>();

template <class Op> bool node_ref::is() const { return data().info == &op_info_of<Op>; }

inline void node_ref::expect(bool holds, std::string_view expectation) const {
  if (!holds) refuse("{}: {}", info().name, expectation);
}

inline std::vector<value> results_of(node_ref op) {
  std::vector<value> results;
  results.reserve(op.result_count());
  for (int result = 0; result < op.result_count(); ++result) results.push_back(op.result(result));
  return results;
}

inline bool is_elementwise(node_ref op) { return op.info().is_elementwise != nullptr && op.info().is_elementwise(op); }

/// Whether two operators are of one kind and have equal attributes.
inline bool same_operation(node_ref a, node_ref b) {
  return &a.info() == &b.info() && a.info().same_attributes(a.data().attributes.get(), b.data().attributes.get());
}

}  // namespace npuc
