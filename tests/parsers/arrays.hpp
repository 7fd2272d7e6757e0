// .npy files, and what holds them: .npz archives, and raw output with its pickles.
#pragma once

#include "tests/parsers/parser.hpp"

#include <npuc/cli/raw_file.hpp>

namespace npuc::test::parsers {

inline void feed_npy(byte_view data) {
  if (cli::is_npz(data)) {
    accepts([&] { cli::wrapped_raw_model const wrapped(value_or_refuse(cli::read_raw(data))); });
    return;
  }
  std::vector<cli::raw_tensor> tensors(2);
  accepts([&] { cli::read_quantisation(data, tensors); });
  cli::npy_array array;
  if (!accepts([&] { array = value_or_refuse(cli::read_npy(data)); })) return;
  result<cli::npy_array> const again = cli::read_npy(cli::write_npy(array));
  if (!again || again.value() != array) found("an array changes when it is written and read again");
}

inline std::vector<bytes> npy_seeds() {
  std::vector<bytes> seeds;
  for (char const* const folder : {"tests/models/vela_raw", "tests/models/float"})
    for (bytes const& archive : files_in(folder, ".npz")) {
      seeds.push_back(archive);
      for (cli::npz_member& member : value_or_refuse(cli::read_npz(archive))) seeds.push_back(std::move(member.npy));
    }
  return seeds;
}

}  // namespace npuc::test::parsers
