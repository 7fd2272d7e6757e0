// `npuc conform`: the conformance suite, on the toolchain that the command was built from.
#pragma once

#include <npuc/cli/files.hpp>
#include <npuc/cli/report.hpp>
#include <npuc/cli/request.hpp>
#include <npuc/conformance/report.hpp>

#include <ostream>

namespace npuc::cli::detail {

template <class Unused> void run_conform(toolkit const& tools, request const& asked, std::ostream& out) {
  conformance_options settings{
      .target = asked.accelerator, .graphs = asked.graphs, .seed = static_cast<std::uint64_t>(asked.seed)};
  for (std::string const& path : asked.inputs) settings.cases.push_back({path, value_or_refuse(read_bytes(path))});
  conformance_report const found = check_conformance<Unused>(tools, settings);

  out << row("Passed", counted(found.passed, "case"));
  if (found.skipped > 0) out << row("Skipped", counted(found.skipped, "seeded graph") + " that the NPU does not run");
  if (!found.unreached.empty()) out << row("Not reached", fmt::to_string(fmt::join(found.unreached, ", ")));
  if (found.failures.empty()) return;
  constexpr std::size_t most_listed = 10;
  for (conformance_failure const& each : found.failures | std::views::take(most_listed))
    out << row("Failed", each.message);
  auto const simplest =
      std::ranges::min_element(found.failures, {}, [](auto const& each) { return each.graph.size(); });
  out << simplest->graph;
  refuse("the suite finds {}. The simplest: {}", counted(std::ssize(found.failures), "failure"), simplest->message);
}

}  // namespace npuc::cli::detail
