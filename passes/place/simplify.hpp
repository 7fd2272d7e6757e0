// The front end's `simplifications`: rules that replace several source operators, which could not each run on the NPU,
// with core operators that every target runs.
#pragma once

#include <npuc/framework/pass.hpp>
#include <npuc/framework/rewrite.hpp>

#include <algorithm>

namespace npuc {

struct simplify : pass_defaults {
  static constexpr std::string_view name = "simplify";
  static constexpr bool is_common = true;

  static void run(compilation& job) {
    context where = job.context;
    for (int origin = 0; std::string const& each : job.operator_names) {
      if (std::ranges::count(job.options.ignored_operators, each) != 0) where.pinned.insert(origin);
      ++origin;
    }
    rewrite(job.model, graph_id::main, {.rules = job.target.simplify, .context = where});
  }
};

}  // namespace npuc
