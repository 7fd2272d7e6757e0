// Whole files in and out. A failure is one line that names the path, and leaves no partial file.
#pragma once

#include <npuc/base/bytes.hpp>
#include <npuc/base/limits.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <list>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <system_error>

namespace npuc::cli {

struct output {
  std::filesystem::path path;
  bytes data;
};

namespace detail {

struct close_file {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using open_file = std::unique_ptr<std::FILE, close_file>;

inline std::error_code last_error() { return {errno, std::generic_category()}; }

inline bool write_all(open_file const& file, byte_view data) {
  return file && (data.empty() || std::fwrite(data.data(), data.size(), 1, file.get()) == 1) &&
         std::fflush(file.get()) == 0;
}

/// Takes a file as `fopen` returned it, and closes it.
inline std::error_code write_and_close(open_file file, byte_view data) {
  return write_all(file, data) && std::fclose(file.release()) == 0 ? std::error_code() : last_error();
}

inline void check_written(output const& file, std::error_code failure) {
  if (failure) refuse("cannot write '{}': {}", file.path.string(), failure.message());
}

/// An output on its way to `target`, in three steps: without a name, under a hidden one, and in place. A process that
/// is killed in the first, which takes nearly all the time, leaves nothing behind.
class staged_file {
public:
  /// Not every system has nameless files, so a failure here only leaves the work to `name`.
  staged_file(output const& file, std::filesystem::path target) : file_(&file), target_(std::move(target)) {
#ifdef O_TMPFILE
    int const descriptor = ::open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor >= 0) nameless_.reset(::fdopen(descriptor, "wb"));
    if (!write_all(nameless_, file.data)) nameless_.reset();
#endif
  }
  staged_file(staged_file const&) = delete;
  staged_file& operator=(staged_file const&) = delete;
  ~staged_file() {
    if (!hidden_.empty()) static_cast<void>(std::remove(hidden_.c_str()));
  }

  /// Takes the first free name from `number` on: another run may be writing to the same folder.
  void name(int& number) {
    auto const claim = [&](auto const& create) {
      for (;;) {
        std::filesystem::path const candidate = target_.parent_path() / fmt::format(".npuc-{}.tmp", number++);
        if (create(candidate.c_str())) hidden_ = candidate;
        if (!hidden_.empty() || errno != EEXIST) return !hidden_.empty();
      }
    };
    if (open_file const nameless = std::move(nameless_)) {
      std::string const source = fmt::format("/proc/self/fd/{}", ::fileno(nameless.get()));
      if (claim(
              [&](char const* to) { return ::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, to, AT_SYMLINK_FOLLOW) == 0; }))
        return;
    }
    open_file named;
    claim([&](char const* to) { return (named = open_file(std::fopen(to, "wbx"))) != nullptr; });
    check_written(*file_, write_and_close(std::move(named), file_->data));
  }

  void put_in_place() {
    std::error_code failure;
    std::filesystem::rename(hidden_, target_, failure);
    check_written(*file_, failure);
    hidden_.clear();
  }

private:
  output const* file_;
  std::filesystem::path target_, hidden_;
  open_file nameless_;
};

/// Makes the output's folder, since only then does a path such as `new/../model` lead anywhere. Returns the file that
/// the path leads to, or nothing for a device or a pipe.
inline std::filesystem::path prepare_place(output const& file) {
  std::error_code failure;
  std::filesystem::path const path = absolute(file.path, failure);
  if (!failure && path.has_filename()) create_directories(path.parent_path(), failure);
  check_written(file, failure);
  std::filesystem::file_status const found = status(path, failure);
  if (is_directory(found) || !path.has_filename())
    refuse("cannot write '{}': it is a folder; name a file", file.path.string());
  if (is_other(found)) return {};
  std::filesystem::path target = weakly_canonical(path, failure);
  check_written(file, failure);
  return target;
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
      if (expected > max_file_bytes) fail("it is larger than the limit of 2 GiB");
      std::size_t const filled = data.size();
      expected = std::max<std::uintmax_t>(expected, filled);
      data.resize(expected + 1);
      data.resize(filled + std::fread(&data[filled], 1, data.size() - filled, file.get()));
      if (std::ferror(file.get()) != 0) fail(detail::last_error().message());
    }
    return data;
  });
}

/// Replaces no file until all have been written whole, and never one of `inputs`. Creates folders if need be. A device
/// or a pipe is written in place, and a symbolic link to a file is kept.
inline result<void> write_files(std::span<output const> outputs, std::span<std::string const> inputs = {}) {
  return attempt([&] {
    std::list<detail::staged_file> staged;
    std::vector<output const*> devices;
    std::set<std::filesystem::path> targets;
    for (output const& each : outputs) {
      std::filesystem::path const target = detail::prepare_place(each);
      if (target.empty()) {
        devices.push_back(&each);
        continue;
      }
      for (std::error_code ignored; std::string const& input : inputs)
        if (equivalent(target, input, ignored))
          refuse("the output '{}' would overwrite the input '{}'; choose another place", each.path.string(), input);
      if (!targets.insert(target).second)
        refuse("two outputs would be written to '{}'; give each its own name", each.path.string());
      staged.emplace_back(each, target);
    }
    for (output const* const each : devices)
      detail::check_written(
          *each, detail::write_and_close(detail::open_file(std::fopen(each->path.c_str(), "wb")), each->data));
    for (int number = 0; detail::staged_file & each : staged) each.name(number);
    for (detail::staged_file& each : staged) each.put_in_place();
  });
}

inline result<void> write_bytes(std::filesystem::path const& path, byte_view data) {
  return write_files(std::array{output{path, {data.begin(), data.end()}}});
}

}  // namespace npuc::cli
