// Runs a whole compiled .tflite on a simulated Ethos-U: the runtime of tflite/file/runtime.hpp, with Arm's driver.
#pragma once

#include <npuc/targets/ethosu/sim/runner.hpp>
#include <npuc/tflite/file/runtime.hpp>

#include <boost/core/noncopyable.hpp>

namespace npuc::ethosu::sim {

using tflite::cpu_kernel;

/// Takes what `tflite::runtime` does, and refuses what that or the NPU would.
class machine : boost::noncopyable {
public:
  machine(tflite::file const& model, cpu_kernel run_on_cpu, stream_loader const& load, std::uint64_t seed = 0)
      : runtime_(model, std::move(run_on_cpu), npu_operator, std::bind_front(&machine::prepare, this, load), seed) {}

  void reset() { runtime_.reset(); }

  /// Variables keep their values from one call to the next.
  std::vector<bytes> invoke(std::span<bytes const> inputs, observer observe = {}) {
    observe_ = std::move(observe);
    return runtime_.invoke(inputs);
  }

private:
  std::function<void()> prepare(stream_loader const& load, int index, byte_view data, std::span<region const> regions) {
    return [this, index, stream = std::shared_ptr(load_as_driver(data, regions, load))] {
      auto const with_index = [&](operation_result result) {
        result.operator_index = index;
        observe_(result);
      };
      stream->run(observe_ ? observer(with_index) : nullptr);
    };
  }

  observer observe_;
  tflite::runtime runtime_;
};

}  // namespace npuc::ethosu::sim
