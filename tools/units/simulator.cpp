#include <npuc/prebuilt/simulator.hpp>

#include <npuc/targets/ethosu/sim/u55.hpp>
#include <npuc/targets/ethosu/sim/u85.hpp>

namespace npuc::ethosu::sim {

template std::unique_ptr<stream_runner> load_stream<u55_simulator>(payload const&, std::span<region const>);
template std::unique_ptr<stream_runner> load_stream<u85_simulator>(payload const&, std::span<region const>);
template std::unique_ptr<stream_runner> load_stream_on<u55_simulator>(payload const&, std::span<region const>,
                                                                      npu_config const&);
template std::unique_ptr<stream_runner> load_stream_on<u85_simulator>(payload const&, std::span<region const>,
                                                                      npu_config const&);

}  // namespace npuc::ethosu::sim
