// Attribute values as text, both ways: numbers, enumerators by name, "strings", [lists], {name = value} structs,
// @graph ids and x"hex" bytes. A struct omits the attributes that have their default values.
#pragma once

#include <npuc/base/result.hpp>
#include <npuc/ir/attribute.hpp>
#include <npuc/ir/blob.hpp>
#include <npuc/ir/graph.hpp>

#include <boost/algorithm/hex.hpp>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <iterator>
#include <string>
#include <string_view>

namespace npuc {

/// Takes tokens off the front of a text. `#` starts a comment.
class text_reader {
public:
  explicit text_reader(std::string_view text) : whole_(text), rest_(text) {}

  [[noreturn]] void fail(std::string_view problem) const {
    refuse("line {}: {}", 1 + std::ranges::count(whole_.substr(0, whole_.size() - rest_.size()), '\n'), problem);
  }

  bool at_end() { return peek() == '\0' && rest_.empty(); }

  char peek() {
    for (;;) {
      rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n")));
      if (!rest_.starts_with('#')) return rest_.empty() ? '\0' : rest_.front();
      rest_.remove_prefix(std::min(rest_.size(), rest_.find('\n')));
    }
  }

  bool accept(char mark) {
    if (peek() != mark) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char mark) {
    if (!accept(mark)) fail(fmt::format("expected '{}'", mark));
  }

  /// A name or a number.
  std::string_view word() {
    peek();
    auto const belongs = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-' || c == '+';
    };
    std::string_view const taken(rest_.begin(), std::ranges::find_if_not(rest_, belongs));
    if (taken.empty()) fail("expected a name or a number");
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <class Number> Number number() {
    std::string_view const digits = word();
    Number parsed{};
    auto const [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), parsed);
    if (problem != std::errc{} || end != digits.data() + digits.size())
      fail(fmt::format("'{}' is not a number that fits here", digits));
    return parsed;
  }

  /// Within quotes, a backslash takes the next character as it is.
  std::string quoted() {
    expect('"');
    std::string text;
    for (; !rest_.empty() && rest_.front() != '"'; rest_.remove_prefix(1)) {
      if (rest_.front() == '\\' && rest_.size() > 1) rest_.remove_prefix(1);
      text += rest_.front();
    }
    expect('"');
    return text;
  }

  /// Calls `item` for each of the comma-separated items between two marks.
  template <class Item> void items(char open, char close, Item&& item) {
    expect(open);
    if (accept(close)) return;
    do item();
    while (accept(','));
    expect(close);
  }

private:
  std::string_view whole_, rest_;
};

/// An enum prints by name if a function `names_of(Enum)` beside it lists the names.
template <class T>
concept named_enum = std::is_enum_v<T> && requires(T tag) { names_of(tag); };

template <class T> void print_attribute(std::string& out, T const& shown, T const& usual = {}) {
  char const* separator = "";
  if constexpr (std::is_same_v<T, graph_id>) {
    out += '@' + std::to_string(index_of(shown));
  } else if constexpr (named_enum<T>) {
    out += names_of(shown)[index_of(shown)];
  } else if constexpr (std::is_arithmetic_v<T>) {
    out += fmt::to_string(shown);
  } else if constexpr (std::is_same_v<T, std::string>) {
    out += '"';
    for (char const c : shown) out.append(c == '"' || c == '\\' ? 1 : 0, '\\') += c;
    out += '"';
  } else if constexpr (std::is_same_v<T, blob>) {
    boost::algorithm::hex_lower(shown.view().begin(), shown.view().end(), std::back_inserter(out += "x\""));
    out += '"';
  } else if constexpr (has_attributes<T>) {
    out += '{';
    for_each_attribute(shown, usual, [&](std::string_view name, auto const& member, auto const& usual_member) {
      if (same_attributes(member, usual_member)) return;
      out.append(std::exchange(separator, ", ")).append(name).append(" = ");
      print_attribute(out, member, usual_member);
    });
    out += '}';
  } else {
    out += '[';
    for (auto const& item : shown) print_attribute(out += std::exchange(separator, ", "), item);
    out += ']';
  }
}

template <class T> void parse_attribute(text_reader& in, T& parsed) {
  if constexpr (std::is_same_v<T, graph_id>) {
    in.expect('@');
    parsed = static_cast<graph_id>(in.number<std::uint16_t>());
  } else if constexpr (named_enum<T>) {
    auto const names = names_of(parsed);
    std::string_view const name = in.word();
    auto const found = std::ranges::find(names, name);
    if (found == names.end()) in.fail(fmt::format("'{}' is not one of {}", name, fmt::join(names, ", ")));
    parsed = static_cast<T>(found - names.begin());
  } else if constexpr (std::is_same_v<T, bool>) {
    std::string_view const name = in.word();
    if (name != "true" && name != "false") in.fail("expected true or false");
    parsed = name == "true";
  } else if constexpr (std::is_arithmetic_v<T>) {
    parsed = in.number<T>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    parsed = in.quoted();
  } else if constexpr (std::is_same_v<T, blob>) {
    in.expect('x');
    std::string const digits = in.quoted();
    if (digits.size() % 2 != 0 || digits.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos)
      in.fail("expected pairs of hexadecimal digits");
    bytes data;
    boost::algorithm::unhex(digits, std::back_inserter(data));
    parsed = blob(std::move(data));
  } else if constexpr (has_attributes<T>) {
    in.items('{', '}', [&] {
      std::string_view const wanted = in.word();
      in.expect('=');
      bool known = false;
      for_each_attribute(parsed, parsed, [&](std::string_view name, auto& member, auto& /*same*/) {
        if (name == wanted) parse_attribute(in, member);
        known = known || name == wanted;
      });
      if (!known) in.fail(fmt::format("there is no attribute '{}' here", wanted));
    });
  } else {
    parsed.clear();
    in.items('[', ']', [&] {
      if (parsed.size() == parsed.max_size()) in.fail("the list is too long");
      parse_attribute(in, parsed.emplace_back());
    });
  }
}

}  // namespace npuc
