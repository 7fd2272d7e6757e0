// A small NPU that is not an Ethos-U: a vector unit that runs one command at a time, on signed integers.
// This header is all that its compiler (target.cpp) and its simulator (simulator.cpp) share.
#pragma once

#include <npuc/verify/device.hpp>

#include <cstdint>
#include <string_view>

namespace npuc {
struct toolkit;
}

namespace tiny {

npuc::toolkit tools();

struct npu_config {
  std::string_view name;
  std::int32_t lanes = 0;  // elements in a cycle
};

inline constexpr std::int32_t most_elements = 1 << 16;  // of a command's `count` and `depth`

enum class opcode : std::int32_t {
  copy,  // out[i] = a[i]
  add,
  sub,
  mul,
  min,
  max,     // out[i] = a[i] op b[i]
  dense,   // out[i] = bias[i] + the sum over k < depth of a[k] * b[i * depth + k]
  lookup,  // out[i] = b[a[i] + 128]
};

/// `x * multiplier / 2^shift`, to nearest with ties up. `twice` rounds at bit 31 first, and then ties away from zero.
struct scaling {
  std::int32_t multiplier = 1, shift = 0, twice = 0;
};

/// A vector in a region. An input x enters as `scale((x - zero) << lift)`; a result x leaves as `scale(x) + zero`.
struct vector {
  std::int32_t region = 0, offset_bytes = 0, element_bytes = 1, stride = 1;
  std::int32_t zero = 0, lift = 0;
  scaling scale;
};

struct command {
  opcode code = opcode::copy;
  std::int32_t count = 0, depth = 1;
  vector a, b, out;
  vector bias, scales;             // of `dense`, whose results each have a multiplier and a shift
  std::int32_t low = 0, high = 0;  // the clamp of a result that is computed
};

/// A payload is this, and then its commands.
struct header {
  std::uint32_t magic = 0x594E4954;  // "TINY"
  std::int32_t lanes = 0;
};

class simulator final : public npuc::device {
public:
  explicit simulator(npu_config const& config) : config_(config) {}

  bool accepts(npuc::byte_view payload) const override;
  std::string disassemble(npuc::byte_view payload) const override;
  void estimate(npuc::byte_view payload, npuc::memory_system const& system, npuc::stream_figures& total) const override;
  runner load(npuc::byte_view payload, std::vector<npuc::region> regions) const override;

private:
  npu_config config_;
};

}  // namespace tiny
