// The simulator as its users see it: a stream that has been decoded and checked once, and can then run many times.
// This header is light. `load_stream` is defined in load_stream.hpp, and is best instantiated in a unit of its own.
#pragma once

#include <npuc/base/region.hpp>
#include <npuc/base/result.hpp>
#include <npuc/targets/ethosu/isa/operation.hpp>
#include <npuc/targets/ethosu/isa/payload.hpp>

#include <functional>
#include <memory>
#include <span>

namespace npuc::ethosu::sim {

using npuc::region;

/// What one operation gave, before any transpose or reversal. It is valid during the call only.
struct operation_result {
  int operator_index = 0;  // in the file; 0 for a bare stream
  std::size_t word = 0;    // the last word of the operation, or of its chain
  opcode code{};
  extent shape;
  element_type type{};
  byte_view data;  // dense NHWC
};

using observer = std::function<void(operation_result const&)>;

class stream_runner {
public:
  stream_runner() = default;
  stream_runner(stream_runner const&) = delete;
  stream_runner& operator=(stream_runner const&) = delete;
  virtual ~stream_runner() = default;

  /// Refuses faults that depend on data: a bad weight stream, an overflow, a shift out of range.
  virtual void run(observer const& observe) = 0;
};

struct u55_simulator;
struct u85_simulator;

/// Decodes a stream and refuses it if it is illegal, races or leaves its regions, whose memory must outlive the result.
template <class Simulator>
std::unique_ptr<stream_runner> load_stream_on(payload const& program, std::span<region const> regions,
                                              npu_config const& config);

/// The same on the variant that the payload names. Returns null if that is none of `Simulator::rows`.
template <class Simulator>
std::unique_ptr<stream_runner> load_stream(payload const& program, std::span<region const> regions);

using stream_loader = std::function<std::unique_ptr<stream_runner>(payload const&, std::span<region const>)>;

/// Reads a payload where it lies, and hands on the regions that the NPU has base pointers for.
inline std::unique_ptr<stream_runner> load_as_driver(byte_view data, std::span<region const> regions,
                                                     stream_loader const& load) {
  constexpr std::size_t base_pointers = 8;
  auto const check_alignment = [](std::string_view what, std::int64_t address) {
    constexpr int alignment = 16;
    if (address % alignment != 0)
      refuse("{} is not aligned as the driver needs: it lies {} bytes past a multiple of {}", what, address % alignment,
             alignment);
  };
  payload const program = parse_payload(data);
  check_alignment("the command stream", reinterpret_cast<std::intptr_t>(&data[program.stream_offset_bytes]));
  regions = regions.first(std::min(regions.size(), base_pointers));
  for (int index = 0; region const& each : regions) check_alignment(fmt::format("region {}", index++), each.address);
  return load(program, regions);
}

/// Loads a stream with the first family that knows its config word. This is a `stream_loader`.
template <class... Simulators>
std::unique_ptr<stream_runner> load_with_any(payload const& program, std::span<region const> regions) {
  for (auto const load : {load_stream<Simulators>...})
    if (auto runner = load(program, regions)) return runner;
  refuse("the payload is for an unknown NPU, with the config word {:#010x}", program.config_word);
}

}  // namespace npuc::ethosu::sim
