// An NPU as the command sees it from outside: what recognises, reads, costs and runs the payloads of a compiled file.
// A target names its own with `using device = ...`, which is constructed from the target's `config`.
#pragma once

#include <npuc/base/bytes.hpp>
#include <npuc/base/element_type.hpp>
#include <npuc/base/region.hpp>
#include <npuc/base/timed_work.hpp>
#include <npuc/verify/stream_figures.hpp>

#include <boost/core/noncopyable.hpp>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace npuc {

/// Each member refuses a payload that it cannot make sense of.
class device : boost::noncopyable {
public:
  /// Sees what one command has computed, densely, and the size of its last axis. It finds the layer that goes wrong.
  using observer = std::function<void(element_type, byte_view values, int depth)>;
  /// Runs a payload once. The observer may be empty.
  using runner = std::function<void(observer const&)>;

  virtual ~device() = default;

  /// Whether the payload is for this variant.
  [[nodiscard]] virtual bool accepts(byte_view payload) const = 0;
  [[nodiscard]] virtual std::string disassemble(byte_view payload) const = 0;
  /// Adds a payload's figures to `total`.
  virtual void estimate(byte_view payload, memory_system const& system, stream_figures& total) const = 0;
  /// When each piece of a payload's work runs. A report's timeline needs this, and the target's `run_order_of`.
  [[nodiscard]] virtual std::vector<timed_work> trace(byte_view /*payload*/, memory_system const& /*system*/) const {
    return {};
  }
  /// The first regions are those of `memory_area`. Their memory and the payload's outlive the result.
  [[nodiscard]] virtual runner load(byte_view payload, std::vector<region> regions) const = 0;

  int address_bits = 32;
  int beat_bytes = 4;          // the width of a memory port
  double handover_cycles = 0;  // from the end of one payload to the start of the next
};

template <class Device, class Config> std::shared_ptr<device const> make_device(Config const& config) {
  return std::make_shared<Device const>(config);
}

}  // namespace npuc
