// Speed and size of the weight encoder on synthetic layers: `bazel run //bench/weights`.
// Times are CPU time, the best of five rounds. All figures are for a real weight, so they include the cost of padding.
#include <npuc/targets/ethosu/weights/encode.hpp>
#include <npuc/targets/ethosu/weights/survey.hpp>
#include <npuc/targets/ethosu/weights/u55.hpp>
#include <npuc/targets/ethosu/weights/u85.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <limits>
#include <random>

namespace {

using namespace npuc;
using namespace npuc::ethosu;

struct workload {
  std::string_view name;
  opcode code;
  weights::kernel_shape shape;
  double deviation;
  double zero_share = 0;
  int cluster_step = 1;
};

constexpr std::array workloads{
    workload{"1x1, 512 to 512", opcode::conv, {512, 1, 1, 512}, 35},
    workload{"3x3, 64 to 64", opcode::conv, {64, 3, 3, 64}, 35},
    workload{"1x1, narrow weights", opcode::conv, {512, 1, 1, 512}, 4},
    workload{"1x1, half pruned", opcode::conv, {512, 1, 1, 512}, 35, 0.5},
    workload{"1x1, 95% pruned", opcode::conv, {512, 1, 1, 512}, 35, 0.95},
    workload{"1x1, 15 clusters", opcode::conv, {512, 1, 1, 512}, 45, 0, 18},
    workload{"3x3, 3 to 32", opcode::conv, {32, 3, 3, 3}, 50},
    workload{"3x3 depthwise, 512", opcode::depthwise, {512, 3, 3, 1}, 60},
    workload{"1x1, 16 to 8", opcode::conv, {8, 1, 1, 16}, 50},
};

std::vector<std::int8_t> draw(workload const& load, int count) {
  std::mt19937 random(1);
  std::normal_distribution<double> bell(0, load.deviation / load.cluster_step);
  std::bernoulli_distribution pruned(load.zero_share);
  long const limit = 127 / load.cluster_step;
  std::vector<std::int8_t> values(count);
  for (auto& value : values)
    if (!pruned(random))
      value = static_cast<std::int8_t>(std::clamp(std::lround(bell(random)), -limit, limit) * load.cluster_step);
  return values;
}

double nanoseconds(int repeats, auto work) {
  double best = std::numeric_limits<double>::infinity();
  for (int round = 0; round < 5; ++round) {
    std::clock_t const start = std::clock();
    for (int k = 0; k < repeats; ++k) work();
    best = std::min(best, 1e9 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / repeats);
  }
  return best;
}

template <class Order> void measure(npu_config const& config) {
  fmt::print("{:<22}{:>9}{:>9}{:>11}{:>13}{:>13}{:>11}\n", config.name, "weights", "padded", "ns/weight", "bits/weight",
             "survey bits", "survey us");
  for (workload const& load : workloads) {
    auto const [outputs, height, width, inputs] = load.shape;
    int const count = outputs * height * width * inputs;
    auto const values = draw(load, count);
    weight_view const view{bytes_of(values).data(), element_type::i8, outputs, height, width, inputs,
                           count / outputs,         width * inputs,   inputs,  1};
    std::vector<channel_scale> const scales(outputs, {100, 1 << 30, 38});
    bool const depthwise = load.code == opcode::depthwise;
    operation const op{.code = load.code,
                       .ifm = {.shape = {.c = inputs}},
                       .ofm = {.shape = {.c = outputs}},
                       .y = {.taps = height},
                       .x = {.taps = width},
                       .blocks = {.block = {.c = 32},
                                  .microblock = {.c = depthwise ? 16 : 8},
                                  .part_kernel = !depthwise && inputs < 8}};
    encoded_weights encoded;
    weight_survey surveyed;
    double const encoding =
        nanoseconds(1 + 500'000 / count, [&] { encoded = encode_weights<Order>(view, scales, op, config); });
    double const surveying = nanoseconds(100, [&] { surveyed = survey(view); });
    fmt::print("{:<22}{:>9}{:>9}{:>11.1f}{:>13.2f}{:>13.2f}{:>11.1f}\n", load.name, count,
               Order::padded_count(op, config), encoding / count,
               8.0 * static_cast<double>(encoded.scales[0].offset) / count, surveyed.standard_bits, surveying / 1000);
  }
}

}  // namespace

int main() {
  auto const outcome = attempt([] {
    measure<u55_weights>(u55_rows[2]);
    measure<u85_weights>(u85_rows[1]);
  });
  if (!outcome) std::puts(outcome.error().message.c_str());
  return outcome ? 0 : 1;
}
