#pragma once

#include <string_view>

namespace npuc {

/// Editors on Windows start UTF-8 text with one.
constexpr std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.starts_with(mark) ? text.substr(mark.size()) : text;
}

}  // namespace npuc
