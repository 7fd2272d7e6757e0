// A decoded stream: what it does, with the register writes folded into the commands that use them.
#pragma once

#include <npuc/targets/ethosu/isa/operation.hpp>

#include <cstddef>
#include <variant>
#include <vector>

namespace npuc::ethosu {

/// One place in the kernel queue: an operation, or a chain of them.
struct kernel {
  std::vector<operation> links;
};

enum class queue : std::uint8_t { dma, kernel };

/// Stalls the stream until at most `unfinished` commands are left in a queue.
struct wait {
  queue on = queue::dma;
  int unfinished = 0;
  int after_links = 0;  // how many links of the next kernel were issued before it
};

struct stop {};

/// The commands of a stream cover it without gaps: each takes the register writes that lead up to it. A DMA_WAIT that
/// stands between the links of a chain is listed ahead of the chain, and takes the words up to itself.
struct command {
  std::size_t word = 0, end_word = 0;
  std::variant<kernel, transfer, wait, stop> action;
};

}  // namespace npuc::ethosu
