// Type lists. A list may hold lists: the inner one counts as its members, and stays a unit for `extern template`.
#pragma once

#include <boost/hana/for_each.hpp>
#include <boost/hana/type.hpp>
#include <boost/hana/unpack.hpp>
#include <boost/mp11/algorithm.hpp>

namespace npuc {

struct list_tag {};

/// A Hana Foldable of `hana::type`s. Unlike `hana::tuple_t` it is empty, so long lists cost nothing.
template <class... T> struct list {
  using hana_tag = list_tag;
};

template <class T> inline constexpr bool is_list = false;
template <class... T> inline constexpr bool is_list<list<T...>> = true;

namespace detail {
template <class T> struct flattened {
  using type = list<T>;
};
template <class... T> struct flattened<list<T...>> {
  using type = boost::mp11::mp_append<list<>, typename flattened<T>::type...>;
};
}  // namespace detail

template <class List> using flatten = typename detail::flattened<List>::type;

template <class List, class T> inline constexpr bool contains = boost::mp11::mp_contains<flatten<List>, T>::value;

/// Never defined: its name is the error message.
template <class Anchor> struct anchor_is_not_in_the_list;

namespace detail {
template <class List, class Anchor, class... New> struct replaced {
  using type = list<anchor_is_not_in_the_list<Anchor>>;
};
template <class List, class Anchor, class... New>
  requires contains<List, Anchor>
struct replaced<List, Anchor, New...> {
  using at = boost::mp11::mp_find<List, Anchor>;
  using type = flatten<boost::mp11::mp_replace_at<List, at, list<New...>>>;
};
}  // namespace detail

/// With no `New`, it removes the anchor.
template <class List, class Anchor, class... New>
using replace_in = typename detail::replaced<flatten<List>, Anchor, New...>::type;
template <class List, class Anchor, class... New> using insert_after = replace_in<List, Anchor, Anchor, New...>;
template <class List, class Anchor, class... New> using insert_before = replace_in<List, Anchor, New..., Anchor>;

/// Calls `f.template operator()<T>()` for each direct member of a list.
template <class List, class F> constexpr void for_each_type(F&& f) {
  boost::hana::for_each(List{}, [&]<class T>(boost::hana::basic_type<T> /*member*/) { f.template operator()<T>(); });
}

}  // namespace npuc

template <> struct boost::hana::unpack_impl<npuc::list_tag> {
  template <class... T, class F> static constexpr decltype(auto) apply(npuc::list<T...> /*list*/, F&& f) {
    return static_cast<F&&>(f)(boost::hana::type_c<T>...);
  }
};
