// Writes JSON. The text is ASCII and has no `<`, so it can also stand within a page's <script>.
#pragma once

#include <npuc/base/text.hpp>

#include <boost/locale/encoding_utf.hpp>

#include <cmath>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace npuc::cli {

/// Text that is JSON already.
struct json {
  std::string text;
};

inline json to_json(json value) { return value; }

/// Bytes that are not UTF-8 are left out.
inline json to_json(std::string_view text) {
  std::string quoted = "\"";
  for (char16_t const c : boost::locale::conv::utf_to_utf<char16_t>(text.data(), text.data() + text.size())) {
    if (c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<')
      quoted += fmt::format("\\u{:04x}", int{c});
    else
      quoted += static_cast<char>(c);
  }
  return {quoted + '"'};
}

template <std::integral T> json to_json(T value) { return {fmt::to_string(value)}; }
template <std::floating_point T> json to_json(T value) {
  return {std::isfinite(value) ? fmt::to_string(value) : "null"};
}
template <class T> json to_json(std::optional<T> const& value) { return value ? to_json(*value) : json{"null"}; }

/// An array of what `convert` makes of each item: on one line, or a line each.
json json_array(auto const& items, auto const& convert, bool has_lines = false) {
  std::vector<std::string> each;
  for (auto const& item : items) each.push_back(to_json(convert(item)).text);
  if (!has_lines || each.empty()) return {fmt::format("[{}]", fmt::join(each, ", "))};
  return {fmt::format("[\n    {}\n  ]", fmt::join(each, ",\n    "))};
}

class json_object {
public:
  json_object& add(std::string_view key, auto const& value) {
    members_.push_back(fmt::format("{}: {}", to_json(key).text, to_json(value).text));
    return *this;
  }

  [[nodiscard]] json line() const { return {fmt::format("{{{}}}", fmt::join(members_, ", "))}; }
  [[nodiscard]] std::string document() const { return fmt::format("{{\n  {}\n}}\n", fmt::join(members_, ",\n  ")); }

private:
  std::vector<std::string> members_;
};

}  // namespace npuc::cli
