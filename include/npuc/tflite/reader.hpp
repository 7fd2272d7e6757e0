// How an operator's declaration is found and filled from a .tflite file, and how a vendor's operators are compiled
// apart from the toolchain that uses them.
#pragma once

#include <npuc/framework/checks.hpp>
#include <npuc/tflite/file/builtin.hpp>

#include <map>
#include <memory>

namespace npuc::tfl {

template <class Op> struct operator_lacks_builtin_or_custom;
template <class Op> struct tflite_has_no_such_builtin_as_that_of;
template <class Op> struct operator_with_attributes_lacks_read;

struct operator_reader {
  op_info const* info;
  std::shared_ptr<void const> (*read)(tflite::operation const&, std::span<tensor_type const> intermediates);
};

/// By builtin code and, for a custom operator, custom code.
using reader_table = std::map<std::pair<std::int32_t, std::string_view>, operator_reader>;

/// An operator declares `builtin`, its name in the schema, and reads its options from a table; or it declares
/// `custom`, its custom code, and reads them from bytes. After a table, `read` may take the intermediates' types.
template <class Op>
std::shared_ptr<void const> read_operator(tflite::operation const& op, std::span<tensor_type const> intermediates) {
  if constexpr (std::is_empty_v<Op>)
    return std::make_shared<Op const>();
  else if constexpr (requires { Op::custom; })
    return std::make_shared<Op const>(Op::read(op.custom_options));
  else if constexpr (requires { Op::read(op.options, intermediates); })
    return std::make_shared<Op const>(Op::read(op.options, intermediates));
  else
    return std::make_shared<Op const>(Op::read(op.options));
}

namespace detail {

template <class Op> auto check_reading() {
  if constexpr (is_linked<Op>)
    return std::type_identity<ok>{};
  else if constexpr (!requires { Op::builtin; } && !requires { Op::custom; })
    return std::type_identity<operator_lacks_builtin_or_custom<Op>>{};
  else if constexpr (!std::is_empty_v<Op> && !requires { &Op::read; })
    return std::type_identity<operator_with_attributes_lacks_read<Op>>{};
  else if constexpr (requires { requires std::ranges::count(tflite::builtin_names, Op::builtin) == 0; })
    return std::type_identity<tflite_has_no_such_builtin_as_that_of<Op>>{};
  else
    return std::type_identity<ok>{};
}

template <class... Ops>
auto check_readings(list<Ops...>)
    -> std::type_identity<npuc::detail::first_mistake<typename decltype(check_reading<Ops>())::type...>>;

}  // namespace detail

template <class Ops> using verdict_on_reading = typename decltype(detail::check_readings(flatten<Ops>{}))::type;

/// Enters one operator, or a list of them. The first for a code wins, so a vendor's own can stand before npuc's.
template <class Ops> void add_readers(reader_table& to) {
  if constexpr (is_list<Ops>) {
    for_each_type<Ops>([&]<class Member> { add_readers<Member>(to); });
  } else if constexpr (is_linked<Ops>) {
    Ops::pack.add_readers(to);
  } else {
    constexpr op_info const& info = op_info_of<Ops>;
    constexpr std::int32_t code = tflite::builtin_code(info.custom.empty() ? info.builtin : "CUSTOM");
    to.try_emplace({code, info.custom}, operator_reader{&info, &read_operator<Ops>});
  }
}

struct operator_pack {
  void (*add_source_ops)(source_tables&);
  void (*add_readers)(reader_table&);
};

/// A change to one of these operators recompiles only the file that defines the pack:
///
///   extern tfl::operator_pack const my_operators;                           // in a header
///   tfl::operator_pack const my_operators = tfl::pack_of<my_operator>();    // beside the operator
///   using front_end = tfl::basic_front_end<list<linked<my_operators>, tfl::operators>>;
template <class... Ops> constexpr operator_pack pack_of() {
  using verdict = npuc::detail::first_mistake<verdict_on_operators<list<Ops...>>, verdict_on_reading<list<Ops...>>>;
  if constexpr (is_ok<verdict>) {
    return {&add_source_ops<list<Ops...>>, &add_readers<list<Ops...>>};
  } else {
    static_assert(sizeof(verdict) != 0);
    return {};
  }
}

}  // namespace npuc::tfl
