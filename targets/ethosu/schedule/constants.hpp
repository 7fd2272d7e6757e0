// The read-only data of a program, in chunks: what a DMA may fetch at once. Equal chunks are stored once.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/ir/blob.hpp>
#include <npuc/targets/ethosu/isa/operation.hpp>

#include <boost/container_hash/hash.hpp>

#include <unordered_map>
#include <utility>
#include <vector>

namespace npuc::ethosu {

class constant_pool {
public:
  /// The number of the chunk with these bytes.
  int add(blob const& data) {
    auto const [entry, is_new] = numbers_.try_emplace(data, static_cast<int>(chunks_.size()));
    if (is_new) {
      chunks_.push_back(data);
      ranges_.push_back({0, size_bytes_, round_up(static_cast<std::int64_t>(data.size()), alignment)});
      size_bytes_ += ranges_.back().length;
    }
    return entry->second;
  }

  [[nodiscard]] byte_range const& range_of(int chunk) const { return ranges_[chunk]; }

  /// Moves these chunks together, in their order of making, and gives up their bytes. None can be added after.
  bytes keep_only(std::vector<int> kept) {
    std::ranges::sort(kept);
    kept.erase(std::ranges::unique(kept).begin(), kept.end());
    bytes all;
    all.reserve(size_bytes_);
    numbers_.clear();
    for (int const chunk : kept) {
      ranges_[chunk].offset = std::ssize(all);
      append(all, std::exchange(chunks_[chunk], {}).view());
      all.resize(round_up(all.size(), alignment));
    }
    return all;
  }

private:
  static constexpr int alignment = 16;

  std::vector<blob> chunks_;
  std::vector<byte_range> ranges_;
  std::unordered_map<blob, int, boost::hash<blob>> numbers_;
  std::int64_t size_bytes_ = 0;
};

}  // namespace npuc::ethosu
