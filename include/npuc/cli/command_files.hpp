// The files that a command reads and writes.
#pragma once

#include <npuc/cli/files.hpp>
#include <npuc/cli/raw_file.hpp>
#include <npuc/cli/request.hpp>
#include <npuc/verify/toolkit.hpp>

#include <boost/core/noncopyable.hpp>

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace npuc::cli::detail {

/// Runs `work`, and says of a refusal which file it is about.
auto about_file(std::string_view path, auto const& work) {
  try {
    return work();
  } catch (refusal const& reason) {
    refuse("'{}': {}", path, reason.what());
  }
}

struct model_file : boost::noncopyable {
  model_file(std::string const& path, toolkit const& tools)
      : data(value_or_refuse(read_bytes(path))), model(about_file(path, [&] { return tools.read(data); })) {}
  bytes data;
  tflite::file model;
};

/// A compiled model in either format. `original`, if it is known, gives the types that a raw file may lack.
struct compiled_file : boost::noncopyable {
  compiled_file(bytes contents, toolkit const& tools, tflite::file const* original = nullptr)
      : data(std::move(contents)) {
    if (!is_npz(data)) {
      model = tools.read(data);
      return;
    }
    raw_model raw = value_or_refuse(read_raw(data));
    if (original != nullptr) take_types(raw, original->subgraphs.front());
    model = wrapped.emplace(std::move(raw)).model();
  }
  bytes data;
  std::optional<wrapped_raw_model> wrapped;
  tflite::file model;
};

inline compiled_file read_compiled(std::string const& path, toolkit const& tools,
                                   tflite::file const* original = nullptr) {
  bytes data = value_or_refuse(read_bytes(path));
  return about_file(path, [&] { return compiled_file(std::move(data), tools, original); });
}

inline std::string model_name(request const& asked) { return std::filesystem::path(asked.original).stem().string(); }

inline output text_file(std::filesystem::path path, std::string_view text) {
  return {std::move(path), {text.begin(), text.end()}};
}

/// Writes all or none, and never over a file that the command reads.
inline void write_outputs(std::span<output const> outputs, request const& asked) {
  value_or_refuse(write_files(outputs, asked.files_read()));
}

}  // namespace npuc::cli::detail
