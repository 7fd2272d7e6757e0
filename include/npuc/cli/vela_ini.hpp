// Reads the .ini files that Vela's --config takes.
#pragma once

#include <npuc/base/result.hpp>
#include <npuc/cli/files.hpp>
#include <npuc/targets/ethosu/stock_systems.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/property_tree/ini_parser.hpp>

#include <filesystem>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace npuc::cli {
namespace detail {

/// Vela's files are in Python's dialect. This gives the one that Boost reads, with the same line numbers: no
/// byte-order mark, no comment after a value, `=` for `:`, and each value on the line of its key.
inline std::string in_boost_dialect(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  std::istringstream lines(
      boost::replace_all_copy(boost::replace_all_copy(std::string(text), "\r\n", "\n"), "\r", "\n"));
  std::string plain;
  std::size_t awaited_value = std::string::npos;  // where it belongs in `plain`
  for (std::string line; std::getline(lines, line); plain += '\n') {
    line = boost::trim_copy(line.substr(0, line.find_first_of(";#")));
    if (line.empty()) continue;
    std::size_t const separator = line.find_first_of("=:[");
    if (separator != std::string::npos && line[separator] == ':') line[separator] = '=';
    bool const is_awaited = separator == std::string::npos && awaited_value != std::string::npos;
    plain.insert(is_awaited ? awaited_value : plain.size(), line);
    awaited_value = line.ends_with('=') ? plain.size() : std::string::npos;
  }
  return plain;
}

}  // namespace detail

/// `source` names the text in messages.
inline result<std::vector<ethosu::config_section>> parse_config(std::string_view text, std::string_view source) {
  return attempt([&] {
    if (text.find('\0') != std::string_view::npos) refuse("{} is not UTF-8 text; save the .ini file as UTF-8", source);
    boost::property_tree::ptree tree;
    try {
      std::istringstream stream(detail::in_boost_dialect(text));
      read_ini(stream, tree);
    } catch (boost::property_tree::ini_parser_error const& mistake) {
      refuse("{}, line {}: {}; expected [SECTION] or KEY=VALUE, each once", source, mistake.line(), mistake.message());
    }
    std::vector<ethosu::config_section> sections;
    for (auto const& [name, keys] : tree) {
      if (keys.empty())
        refuse("{}: the key '{}' comes before any section; put it under [System_Config.NAME] or [Memory_Mode.NAME]",
               source, name);
      sections.push_back({name});
      for (auto const& [key, value] : keys) sections.back().settings[key] = value.data();
    }
    // As in Python, [DEFAULT] supplies every section.
    if (auto const defaults = tree.get_child_optional("DEFAULT"))
      for (auto const& [key, value] : *defaults)
        for (ethosu::config_section& section : sections) section.settings.emplace(key, value.data());
    return sections;
  });
}

/// Arm/vela.ini, unless there is such a file, gives the built-in stock sections.
inline result<std::vector<ethosu::config_section>> read_config(std::filesystem::path const& path) {
  if (std::error_code ignored; path.lexically_normal() == "Arm/vela.ini" && !exists(path, ignored))
    return ethosu::stock_sections();
  result<bytes> const data = read_bytes(path);
  if (!data) return data.error();
  return parse_config(std::string(data.value().begin(), data.value().end()), path.string());
}

}  // namespace npuc::cli
