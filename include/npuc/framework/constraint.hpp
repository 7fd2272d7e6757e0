// A constraint is a sentence and a test:
//
//   struct stride_is_small {
//     static std::string text() { return "the stride must be at most 3"; }
//     static finding holds(op_ref<conv> const& op) { return require(op->stride <= 3, "it is {}", op->stride); }
//   };
//
// Either function may take the `context` as a last parameter. `supports<Op, Constraints...>` attaches constraints to
// an operator; placement, the reason for each fallback and the list of supported operators all come from that.
#pragma once

#include <npuc/framework/context.hpp>
#include <npuc/ir/op.hpp>
#include <npuc/meta/list.hpp>

#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace npuc {

struct finding {
  bool holds = true;
  std::string found;  // what was there instead
};

template <class... Args> finding require(bool holds, fmt::format_string<Args...> found, Args&&... args) {
  return holds ? finding{} : finding{false, fmt::format(found, std::forward<Args>(args)...)};
}

template <class Op, class... Constraints> struct supports {
  using op = Op;
  using constraints = flatten<list<Constraints...>>;
};

template <class Constraint, class Op>
concept constraint_declaration = (requires { Constraint::text(); } || requires(context const& where) { Constraint::text(where); }) &&
    (requires(op_ref<Op> const& op) { Constraint::holds(op); } ||
     requires(op_ref<Op> const& op, context const& where) { Constraint::holds(op, where); });

struct constraint_info {
  std::string (*text)(context const&);
  finding (*holds)(node_ref, context const&);
};

class support_set {
public:
  void add(op_info const* op, constraint_info constraint) { by_op_[op].push_back(constraint); }

  [[nodiscard]] std::span<constraint_info const> of(op_info const* op) const {
    auto const found = by_op_.find(op);
    return found == by_op_.end() ? std::span<constraint_info const>{} : found->second;
  }

  /// The first constraint that an operator breaks, as a sentence. Each test may rely on those before it.
  [[nodiscard]] std::optional<std::string> objection(node_ref op, context const& where) const {
    for (constraint_info const& constraint : of(&op.info()))
      if (finding const verdict = constraint.holds(op, where); !verdict.holds)
        return fmt::format("{}, but {}", constraint.text(where), verdict.found);
    return std::nullopt;
  }

private:
  std::unordered_map<op_info const*, std::vector<constraint_info>> by_op_;
};

template <class Op, class Constraint> constexpr constraint_info describe_constraint() {
  return {.text = [](context const& where) -> std::string {
            if constexpr (requires { Constraint::text(where); })
              return Constraint::text(where);
            else
              return Constraint::text();
          },
          .holds = [](node_ref any, context const& where) -> finding {
            op_ref<Op> const op(any);
            if constexpr (requires { Constraint::holds(op, where); })
              return Constraint::holds(op, where);
            else
              return Constraint::holds(op);
          }};
}

/// Enters one `supports<...>`, or a list of them.
template <class Supports> void add_support(support_set& to) {
  if constexpr (is_list<Supports>) {
    for_each_type<Supports>([&]<class Member> { add_support<Member>(to); });
  } else {
    using op = typename Supports::op;
    for_each_type<typename Supports::constraints>(
        [&]<class Constraint> { to.add(&op_info_of<op>, describe_constraint<op, Constraint>()); });
  }
}

}  // namespace npuc
