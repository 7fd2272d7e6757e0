// A stable sort. libstdc++ 12's own uses a deprecated buffer, and clang warns of that in every caller.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

namespace npuc {

template <class Items, class Less, class Key> void sort_stably(Items& items, Less less, Key key) {
  std::vector<std::size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
    auto const first = std::invoke(key, items[a]), second = std::invoke(key, items[b]);
    return less(first, second) || (!less(second, first) && a < b);
  });
  Items sorted;
  for (std::size_t const at : order) sorted.push_back(std::move(items[at]));
  items = std::move(sorted);
}

}  // namespace npuc
