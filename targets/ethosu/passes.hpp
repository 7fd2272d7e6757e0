// The two passes that depend on a family's traits.
#pragma once

#include <npuc/passes/emit.hpp>
#include <npuc/targets/ethosu/schedule/scheduler.hpp>
#include <npuc/targets/ethosu/schedule/unroll.hpp>

#include <any>

namespace npuc::ethosu {

/// `compilation::schedule` holds a `schedule`, whose SRAM is within the limit.
struct scheduled {
  static void verify(compilation const& job) {
    auto const* made = std::any_cast<schedule>(&job.schedule);
    if (made == nullptr) refuse("there is no schedule");
    if (made->prefetch.sram_bytes > job.context.system.sram_limit_bytes.value_or(INT64_MAX))
      refuse("the schedule takes more SRAM than the limit");
  }
};

template <class... Traits> struct schedule_with;
template <class Encoding> struct emit_with;

struct schedule_kernels : pass_defaults {
  static constexpr std::string_view name = "schedule";
  using needs = list<bufferized>;
  using provides = list<allocated, scheduled>;
  template <class Target>
  using for_target = schedule_with<typename Target::blocks, typename Target::timing, typename Target::weights,
                                   typename Target::encoding, typename Target::decoder>;
};

struct emit_commands : pass_defaults {
  static constexpr std::string_view name = "emit";
  using needs = list<scheduled>;
  template <class Target> using for_target = emit_with<typename Target::encoding>;
};

template <class... Traits> struct schedule_with : schedule_kernels {
  static void run(compilation& job) { job.schedule = make_schedule(job, describe_back_end<Traits...>()); }
};

/// From the COP1 that streams are written in.
inline bytes in_asked_format(bytes cop1, compilation const& job) {
  bool const has_separate_io = job.options.runtime == runtime_kind::bare_separate_io;
  if (job.options.payload_version == 1 && !has_separate_io) return cop1;
  payload content = parse_payload(cop1);
  content.has_separate_io = has_separate_io;
  return make_cop2_payload(content, job.program.cache_bytes);
}

template <class Encoding> struct emit_with : emit_commands {
  static void run(compilation& job) {
    auto const& config = job.context.config<npu_config>();
    unroller steps(std::any_cast<schedule const&>(job.schedule), job.context.system);
    job.program.idle_payload = in_asked_format(open_stream<Encoding>(config)->finish(), job);
    write_calls(job, [&](task_range tasks) {
      auto const out = open_stream<Encoding>(config);
      steps.write_until(tasks.end, *out);
      return in_asked_format(out->finish(), job);
    });
  }
};

}  // namespace npuc::ethosu
