// What the command takes from a compilation while it runs: --dump-ir, --graphviz, --timing and the profile.
#pragma once

#include <npuc/base/suggest.hpp>
#include <npuc/cli/profile.hpp>
#include <npuc/cli/report.hpp>
#include <npuc/cli/request.hpp>
#include <npuc/ir/graphviz.hpp>
#include <npuc/ir/text.hpp>

#include <boost/core/noncopyable.hpp>

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace npuc::cli {

class pass_watch : boost::noncopyable {
public:
  std::string dump;
  std::map<std::string, std::string> drawings;  // by pass
  cli::profile profile;

  /// Sets only the hooks that are needed: to be watched, the passes must run once more.
  pass_watch(request const& asked, accelerator const& npu, options& settings) : npu_(npu) {
    wants_profile_ = asked.json || !asked.report.empty() || asked.lists_layers;
    if (asked.timing)
      settings.around_pass = [this](std::string_view pass, std::function<void()> const& run) { time(pass, run); };
    if (!wants_profile_ && !asked.lists_plan && asked.dump_ir.empty() && asked.graphviz.empty()) return;
    for (target_tables const tables = npu.target.tables(); pass_info const& pass : tables.passes)
      passes_.emplace_back(pass.name);
    dumped_ = passes_named(asked.dump_ir);
    drawn_ = passes_named(asked.graphviz);
    if (asked.lists_plan) dumped_.insert(passes_.back());
    settings.after_pass = [this](std::string_view pass, compilation const& job) { look(std::string(pass), job); };
  }

  /// Ends the timing, which began with this object.
  [[nodiscard]] std::string timing_text() const {
    double const total_ms = milliseconds_since(began_);
    std::string text = fmt::format("{:<20}{:>6}{:>11}{:>8}\n", "Pass", "runs", "ms", "share");
    auto const add = [&](std::string_view name, std::string const& runs, double ms) {
      text += fmt::format("{:<20}{:>6}{:11.3f}{:7.1f}%\n", name, runs, ms, 100 * ms / total_ms);
    };
    double rest_ms = total_ms;
    for (pass_time const& each : times_) {
      add(each.pass, fmt::to_string(each.runs), each.ms);
      rest_ms -= each.ms;
    }
    add("(outside the passes)", "", rest_ms);
    add("(total)", "", total_ms);
    return text + '\n';
  }

private:
  using clock = std::chrono::steady_clock;
  struct pass_time {
    std::string_view pass;
    int runs = 0;
    double ms = 0;
  };

  static double milliseconds_since(clock::time_point start) {
    return std::chrono::duration<double, std::milli>(clock::now() - start).count();
  }

  [[nodiscard]] std::set<std::string> passes_named(std::vector<std::string> const& typed) const {
    if (std::ranges::count(typed, "all") != 0) return {passes_.begin(), passes_.end()};
    for (std::string const& name : typed)
      if (std::ranges::count(passes_, name) == 0) refuse("there is no pass '{}'; {}", name, suggestion(name, passes_));
    return {typed.begin(), typed.end()};
  }

  void time(std::string_view pass, std::function<void()> const& run) {
    auto its = std::ranges::find(times_, pass, &pass_time::pass);
    if (its == times_.end()) its = times_.insert(its, {pass});
    ++its->runs;
    auto const stop = [&, start = clock::now()] { its->ms += milliseconds_since(start); };
    try {
      run();
    } catch (...) {  // a plan that does not fit takes time too
      stop();
      throw;
    }
    stop();
  }

  void look(std::string const& pass, compilation const& job) {
    bool const has_plan = !job.plan.calls.empty();
    if (dumped_.contains(pass)) {
      if (dumped_.size() > 1) dump += fmt::format("// after {}\n", pass);
      dump += has_plan ? to_text(job.plan) : to_text(job.model);
    }
    if (drawn_.contains(pass)) drawings[pass] = has_plan ? to_dot(job.plan) : to_dot(job.model);
    if (wants_profile_ && pass == passes_.back()) profile = profile_of(job, npu_);
  }

  accelerator const& npu_;
  bool wants_profile_ = false;
  std::vector<std::string> passes_;
  std::set<std::string> dumped_, drawn_;
  std::vector<pass_time> times_;
  clock::time_point began_ = clock::now();
};

}  // namespace npuc::cli
