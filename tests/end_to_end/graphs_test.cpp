// Compiles random graphs through the real passes, and holds the simulator to the evaluator.
// NPUC_GRAPHS in the environment sets how many. A failure shows the shortest graph that fails.
#include "tests/support/running.hpp"

#include <npuc/conformance/random_graph.hpp>

#include <doctest/doctest.h>

#include <cstdlib>

namespace npuc::test {
namespace {

/// What went wrong, with all that it takes to repeat it; or nothing.
std::string try_seed(int seed) {
  dice roll(seed);
  model const ir = random_graph::make(roll, 1 + seed % 8);
  options settings = any_setup(roll.one_in(2) ? roll.among(ethosu::u55_rows) : roll.among(ethosu::u85_rows), roll);
  std::string planned;
  settings.after_pass = [&](std::string_view pass, compilation const& job) {
    if (pass == "schedule") planned = to_text(job.plan);
  };
  recording const inputs = seeded_inputs(ir, roll);
  result<std::string> const outcome = attempt([&] {
    return difference(simulate(value_or_refuse(tfl::compile_graph<toolchain>(ir, settings)).file, inputs),
                      evaluate(ir, inputs));
  });
  std::string const fault = outcome ? outcome.value() : outcome.error().message;
  return fault.empty() ? fault
                       : fmt::format("seed {}: {}\n{}\n{}{}", seed, fault, describe(settings), to_text(ir), planned);
}

TEST_CASE("random graphs run on the simulator as they evaluate") {
  char const* const asked = std::getenv("NPUC_GRAPHS");
  int const count = asked != nullptr ? std::stoi(asked) : 2500;
  std::vector<std::string> faults;
  for (int seed = 0; seed < count; ++seed)
    if (std::string fault = try_seed(seed); !fault.empty()) faults.push_back(std::move(fault));
  std::ranges::sort(faults, {}, &std::string::size);
  std::string headlines;
  for (std::string const& fault : faults) headlines += fault.substr(0, fault.find('\n') + 1);
  if (!faults.empty()) headlines += faults.front();
  CHECK_MESSAGE(faults.empty(), headlines);
}

}  // namespace
}  // namespace npuc::test
