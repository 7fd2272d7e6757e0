// Reads the .ini files that Vela's --config takes. They are in the dialect of Python's configparser, of which Boost's
// reader knows too little: it has no `:`, no values of several lines, no %(key)s and no empty sections.
// A byte-order mark, a comment after a value and uneven indentation are accepted too.
#pragma once

#include <npuc/base/byte_order_mark.hpp>
#include <npuc/base/result.hpp>
#include <npuc/base/suggest.hpp>
#include <npuc/cli/files.hpp>
#include <npuc/targets/ethosu/stock_systems.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace npuc::cli {
namespace detail {

class ini_reader {
public:
  explicit ini_reader(std::string_view source) : source_(source) {}

  void add_line(std::string const& whole) {
    ++line_number_;
    std::size_t const indent = whole.find_first_not_of(" \t");
    std::string const line = boost::trim_copy(whole.substr(0, whole.find_first_of(";#")));
    if (line.empty()) return;
    std::size_t const separator = line.find_first_of("=:");
    bool const is_plain = separator == std::string::npos && !line.starts_with('[');
    if (value_ != nullptr && (indent > key_indent_ ? is_plain || is_for_another_tool() : is_plain && value_->empty()))
      *value_ += value_->empty() ? line : ' ' + line;
    else if (line.starts_with('['))
      begin_section(whole.substr(indent + 1));
    else
      add_key(line, separator, indent);
  }

  std::vector<ethosu::config_section> take() && { return std::move(sections_); }

private:
  [[noreturn]] void fail(std::string_view mistake) const {
    refuse("{}, line {}: {}; expected [SECTION] or KEY=VALUE, each once", source_, line_number_, mistake);
  }

  [[nodiscard]] bool is_for_another_tool() const {
    std::string const& name = sections_.back().name;
    return !name.starts_with(ethosu::system_prefix) && !name.starts_with(ethosu::mode_prefix) && name != "DEFAULT";
  }

  void begin_section(std::string const& rest) {
    if (rest.find(']') == std::string::npos) fail("there is no ']'");
    sections_.push_back({boost::trim_copy(rest.substr(0, rest.find(']')))});
    if (!names_.insert(sections_.back().name).second) fail("duplicate section");
    value_ = nullptr;
  }

  void add_key(std::string const& line, std::size_t separator, std::size_t indent) {
    if (separator == std::string::npos || separator == 0) fail("there is no key with a value");
    std::string const key = lower_case(boost::trim_copy(line.substr(0, separator)));
    if (sections_.empty())
      refuse("{}: the key '{}' comes before any section; put it under [System_Config.NAME] or [Memory_Mode.NAME]",
             source_, key);
    auto const [entry, is_new] =
        sections_.back().settings.try_emplace(key, boost::trim_copy(line.substr(separator + 1)));
    if (!is_new) fail("duplicate key");
    value_ = &entry->second;
    key_indent_ = indent;
  }

  std::string_view source_;
  int line_number_ = 0;
  std::vector<ethosu::config_section> sections_;
  std::set<std::string> names_;
  std::string* value_ = nullptr;  // the last one, which a line may continue
  std::size_t key_indent_ = 0;
};

/// The sections as they are written.
inline std::vector<ethosu::config_section> sections_in(std::string_view text, std::string_view source) {
  constexpr std::size_t most_bytes = 1 << 20;
  if (text.size() > most_bytes) refuse("{} is larger than the limit of 1 MiB; give an .ini file", source);
  if (text.find('\0') != std::string_view::npos) refuse("{} is not UTF-8 text; save the .ini file as UTF-8", source);
  text = without_byte_order_mark(text);
  std::istringstream lines(
      boost::replace_all_copy(boost::replace_all_copy(std::string(text), "\r\n", "\n"), "\r", "\n"));
  ini_reader reader(source);
  for (std::string line; std::getline(lines, line);) reader.add_line(line);
  return std::move(reader).take();
}

/// %(key)s stands for that key's value. One that cannot be replaced stays, and is refused if the value is needed.
inline void interpolate(std::string& value, ethosu::config_section const& in) {
  constexpr int most_replacements = 10;
  constexpr std::size_t longest_value = 256;
  for (int count = 0; count < most_replacements; ++count) {
    std::size_t const open = value.find("%("), close = value.find(")s", open);
    if (close == std::string::npos) return;
    auto const named = in.settings.find(lower_case(value.substr(open + 2, close - open - 2)));
    if (named == in.settings.end() || named->second.size() > longest_value) return;
    value.replace(open, close + 2 - open, named->second);
  }
}

/// Sections of one name merge, and the later key wins. Only then does [DEFAULT] supply the others, in whichever file.
inline std::vector<ethosu::config_section> combined(std::span<ethosu::config_section const> written) {
  std::vector<ethosu::config_section> sections;
  std::map<std::string, std::size_t> positions;
  for (ethosu::config_section const& each : written) {
    auto const [position, is_new] = positions.try_emplace(each.name, sections.size());
    if (is_new) sections.push_back({each.name});
    for (auto const& [key, value] : each.settings) sections[position->second].settings[lower_case(key)] = value;
  }
  if (auto const found = positions.find("DEFAULT"); found != positions.end()) {
    std::map<std::string, std::string> const defaults = sections[found->second].settings;
    constexpr std::size_t most_settings = 100'000;
    if (defaults.size() * sections.size() > most_settings)
      refuse("with [DEFAULT], the .ini files have over {} settings; remove the sections that are not needed",
             most_settings);
    for (ethosu::config_section& section : sections) section.settings.insert(defaults.begin(), defaults.end());
  }
  for (ethosu::config_section& section : sections)
    for (auto& [key, value] : section.settings) interpolate(value, section);
  return sections;
}

}  // namespace detail

/// `source` names the text in messages. Keys come out in lower case.
inline result<std::vector<ethosu::config_section>> parse_config(std::string_view text, std::string_view source) {
  return attempt([&] { return detail::combined(detail::sections_in(text, source)); });
}

inline constexpr std::string_view stock_config = "Arm/vela.ini";

/// Reads the files as one. Arm/vela.ini, unless there is such a file, gives the built-in stock sections.
inline result<std::vector<ethosu::config_section>> read_configs(std::vector<std::string> const& paths) {
  auto const sections_of = [](std::filesystem::path const& path) {
    if (std::error_code ignored; path.lexically_normal() == stock_config && !exists(path, ignored))
      return ethosu::stock_sections();
    bytes const data = value_or_refuse(read_bytes(path));
    return detail::sections_in(std::string(data.begin(), data.end()), path.string());
  };
  return attempt([&] {
    std::vector<ethosu::config_section> written;
    for (std::string const& path : paths) std::ranges::move(sections_of(path), std::back_inserter(written));
    return detail::combined(written);
  });
}

}  // namespace npuc::cli
