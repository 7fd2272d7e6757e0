// Reflection of an operator's attributes. One macro line gives a struct its equality and its text form.
#pragma once

#include <algorithm>
#include <ranges>
#include <string_view>
#include <tuple>
#include <type_traits>

/// Names all the data members of a struct, in order. Leaving one out does not compile.
#define NPUC_ATTRIBUTES(...)                                                                                           \
  static constexpr std::string_view attribute_names = #__VA_ARGS__;                                                    \
  static constexpr auto attributes_of(auto& self) {                                                                    \
    auto& [__VA_ARGS__] = self;                                                                                        \
    return std::tie(__VA_ARGS__);                                                                                      \
  }

namespace npuc {

template <class T>
concept has_attributes = requires { T::attribute_names; } || std::is_empty_v<T>;

/// Calls `f(name, member of first, member of second)` for each attribute.
template <class First, class Second, class F> void for_each_attribute(First& first, Second& second, F&& f) {
  if constexpr (!std::is_empty_v<First>) {
    std::string_view names = First::attribute_names;
    auto const these = First::attributes_of(first);
    auto const those = First::attributes_of(second);
    [&]<std::size_t... I>(std::index_sequence<I...> /*members*/) {
      auto const next_name = [&] {
        std::string_view const name = names.substr(0, names.find(','));
        names.remove_prefix(std::min(names.size(), name.size() + 2));
        return name;
      };
      (f(next_name(), std::get<I>(these), std::get<I>(those)), ...);
    }(std::make_index_sequence<std::tuple_size_v<decltype(these)>>{});
  }
}

template <class T> bool same_attributes(T const& a, T const& b) {
  if constexpr (has_attributes<T>) {
    bool same = true;
    for_each_attribute(
        a, b, [&](std::string_view /*name*/, auto const& x, auto const& y) { same = same && same_attributes(x, y); });
    return same;
  } else if constexpr (std::ranges::range<T>) {
    return std::ranges::equal(a, b, [](auto const& x, auto const& y) { return same_attributes(x, y); });
  } else {
    return a == b;
  }
}

}  // namespace npuc
