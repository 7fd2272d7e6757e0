// Independent pieces of work on several threads. The outcome is that of a plain loop, however many there are.
#pragma once

#include <algorithm>
#include <cstddef>
#include <future>
#include <thread>
#include <vector>

namespace npuc {

/// Calls `f(index)` for each index below `count`. If calls throw, this throws what the first of them did.
/// With 0 `threads` it takes one for each core, up to a few: more gain little, and each reserves address space.
template <class F> void for_each_in_parallel(std::size_t count, int threads, F const& f) {
  constexpr unsigned most_by_default = 4;
  std::size_t const shares = std::min<std::size_t>(
      count, threads > 0 ? threads : std::clamp(std::thread::hardware_concurrency(), 1U, most_by_default));
  auto const run = [&](std::size_t share) {
    for (std::size_t index = count * share / shares; index < count * (share + 1) / shares; ++index) f(index);
  };
  std::vector<std::future<void>> others;
  for (std::size_t share = 1; share < shares; ++share) others.push_back(std::async(run, share));
  if (shares > 0) run(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace npuc
