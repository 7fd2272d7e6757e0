// The files that a command reads and writes.
#pragma once

#include <npuc/cli/files.hpp>
#include <npuc/verify/toolkit.hpp>

#include <boost/core/noncopyable.hpp>

#include <filesystem>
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

struct output {
  std::filesystem::path path;
  bytes data;
};

/// Writes all or none, and never over one of `sources`.
inline void write_outputs(std::span<output const> outputs, std::vector<std::string> sources, std::string const& model) {
  sources.push_back(model);
  std::error_code ignored;
  for (output const& each : outputs)
    for (std::string const& source : sources)
      if (is_regular_file(each.path, ignored) && equivalent(each.path, source, ignored))
        refuse("the output '{}' would overwrite the input '{}'; choose another place", each.path.string(), source);
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    result<void> const written = write_bytes(outputs[at].path, outputs[at].data);
    if (written) continue;
    for (output const& earlier : outputs.first(at))
      if (is_regular_file(symlink_status(earlier.path, ignored))) remove(earlier.path, ignored);
    refuse("{}", written.error().message);
  }
}

}  // namespace npuc::cli::detail
