// Whole files in and out. A failure is one line that names the path, and leaves no partial file.
#pragma once

#include <npuc/base/bytes.hpp>
#include <npuc/base/result.hpp>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

namespace npuc::cli {

inline constexpr std::uintmax_t max_input_bytes = std::uintmax_t{2} << 30;

namespace detail {

struct close_file {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using open_file = std::unique_ptr<std::FILE, close_file>;

inline std::error_code last_error() { return {errno, std::generic_category()}; }

/// Takes a file as `fopen` returned it, and closes it.
inline std::error_code write_and_close(open_file file, byte_view data) {
  bool const is_written = file && (data.empty() || std::fwrite(data.data(), data.size(), 1, file.get()) == 1) &&
                          std::fclose(file.release()) == 0;
  return is_written ? std::error_code() : last_error();
}

/// Writes a new file beside `path`, then renames it.
inline std::error_code replace_file(std::filesystem::path const& path, byte_view data) {
  std::error_code failure;
  std::filesystem::create_directories(path.parent_path(), failure);
  if (failure) return failure;

  std::filesystem::path temporary;
  open_file file;
  for (int number = 0; !file; ++number) {  // another run may be writing to the same folder
    temporary = path.parent_path() / fmt::format(".npuc-{}.tmp", number);
    file.reset(std::fopen(temporary.c_str(), "wbx"));
    if (!file && errno != EEXIST) return last_error();
  }
  failure = write_and_close(std::move(file), data);
  if (!failure) std::filesystem::rename(temporary, path, failure);
  if (failure) static_cast<void>(std::remove(temporary.c_str()));
  return failure;
}

}  // namespace detail

/// Also reads a pipe, to its end.
inline result<bytes> read_bytes(std::filesystem::path const& path) {
  return attempt([&] {
    auto const fail = [&](std::string_view why) { refuse("cannot read '{}': {}", path.string(), why); };
    std::error_code no_size;
    if (is_directory(path, no_size)) fail("it is a folder; name a file");
    detail::open_file const file(std::fopen(path.c_str(), "rb"));
    if (!file) fail(detail::last_error().message());

    std::uintmax_t const size = file_size(path, no_size);
    bytes data;
    // Asking for a byte more than there is finds the end in the same read.
    for (std::uintmax_t expected = no_size ? 4096 : size; std::feof(file.get()) == 0; expected *= 2) {
      if (expected > max_input_bytes) fail("it is larger than the limit of 2 GiB");
      std::size_t const filled = data.size();
      expected = std::max<std::uintmax_t>(expected, filled);
      data.resize(expected + 1);
      data.resize(filled + std::fread(&data[filled], 1, data.size() - filled, file.get()));
      if (std::ferror(file.get()) != 0) fail(detail::last_error().message());
    }
    return data;
  });
}

/// Creates the folder if need be. A device or a pipe is written in place, and a symbolic link to a file is kept.
inline result<void> write_bytes(std::filesystem::path const& path, byte_view data) {
  return attempt([&] {
    std::error_code failure;
    std::filesystem::file_status const found = status(path, failure);
    if (is_directory(found) || !path.has_filename())
      refuse("cannot write '{}': it is a folder; name a file", path.string());
    if (is_other(found)) {
      failure = detail::write_and_close(detail::open_file(std::fopen(path.c_str(), "wb")), data);
    } else {
      std::filesystem::path const target = exists(found) ? canonical(path, failure) : absolute(path, failure);
      if (!failure) failure = detail::replace_file(target, data);
    }
    if (failure) refuse("cannot write '{}': {}", path.string(), failure.message());
  });
}

}  // namespace npuc::cli
