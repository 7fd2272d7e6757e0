// The simulator for the stock families, compiled once. Include this and link //tools/units:simulator.
#pragma once

#include <npuc/targets/ethosu/sim/runner.hpp>

namespace npuc::ethosu::sim {

extern template std::unique_ptr<stream_runner> load_stream<u55_simulator>(payload const&, std::span<region const>);
extern template std::unique_ptr<stream_runner> load_stream<u85_simulator>(payload const&, std::span<region const>);
extern template std::unique_ptr<stream_runner> load_stream_on<u55_simulator>(payload const&, std::span<region const>,
                                                                             npu_config const&);
extern template std::unique_ptr<stream_runner> load_stream_on<u85_simulator>(payload const&, std::span<region const>,
                                                                             npu_config const&);

/// The `stream_loader` for every Ethos-U variant.
inline constexpr auto load_stock_stream = load_with_any<u55_simulator, u85_simulator>;

}  // namespace npuc::ethosu::sim
