// What the parsers' harnesses share. Any bytes must give a result or a refusal: all else is a find.
#pragma once

#include <npuc/cli/files.hpp>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <utility>
#include <vector>

namespace npuc::test::parsers {

[[noreturn]] inline void found(std::string_view fault) {
  fmt::print(stderr, "found: {}\n", fault);
  std::abort();
}

/// Whether `work` ends without a refusal.
template <class Work> bool accepts(Work const& work) {
  result<void> const outcome = attempt([&] { work(); });
  if (!outcome && is_bug(outcome.error())) found(outcome.error().message);
  return outcome.has_value();
}

/// The contents of a folder's files that have this extension.
inline std::vector<bytes> files_in(std::filesystem::path const& folder, std::string_view extension) {
  std::vector<bytes> files;
  for (auto const& entry : std::filesystem::directory_iterator(folder))
    if (entry.path().extension() == extension) files.push_back(value_or_refuse(cli::read_bytes(entry.path())));
  return files;
}

/// Takes values off the front of an input. Past its end they are zero.
struct input_reader {
  byte_view rest;

  byte_view take(std::size_t count) {
    count = std::min(count, rest.size());
    return std::exchange(rest, rest.subspan(count)).first(count);
  }
  template <class T> T take() {
    T value{};
    std::ranges::copy(take(sizeof value), reinterpret_cast<std::uint8_t*>(&value));
    return value;
  }
  /// What `put_list` wrote.
  template <class T> std::vector<T> take_list() {
    std::size_t const count = take<std::uint16_t>();
    std::vector<T> values(std::min(count, rest.size() / sizeof(T)));
    for (T& value : values) value = take<T>();
    return values;
  }
};

template <class... T> void put(bytes& to, T... values) { (append(to, bytes_of(std::array{values})), ...); }

template <class List> void put_list(bytes& to, List const& values) {
  put(to, static_cast<std::uint16_t>(values.size()));
  append(to, bytes_of(values));
}

}  // namespace npuc::test::parsers
