// The one point where a toolchain's type lists are checked and flattened to tables, for the driver to run.
//
//   struct my_toolchain {
//     using front_end = tfl::front_end;
//     using other_front_ends = list<tosa::front_end>;    // optional
//     using targets = list<ethosu::u55_128, my_npu>;
//   };
//   result<compiled_model> compiled = compile<my_toolchain>(file, {.target = "ethos-u55-128"});
#pragma once

#include <npuc/base/suggest.hpp>
#include <npuc/framework/checks.hpp>
#include <npuc/framework/driver.hpp>

#include <string>
#include <vector>

namespace npuc {

namespace detail {

/// Variants that share their lists share this code.
template <class FrontEnds, class Support, class Native, class Optimisations, class Rules, class Fusions, class Passes,
          bool InPlace>
target_tables flatten_to_tables() {
  target_tables tables{.native_ops = op_infos<list<nn::structural_ops, Native>>(),
                       .writes_variables_in_place = InPlace};
  for_each_type<FrontEnds>([&]<class FrontEnd> {
    add_source_ops<typename FrontEnd::operators>(tables.source);
    if constexpr (requires { typename FrontEnd::simplifications; })
      add_rules<typename FrontEnd::simplifications>(tables.simplify);
  });
  add_support<Support>(tables.support);
  add_rules<Optimisations>(tables.optimize);
  add_rules<Rules>(tables.lower);
  add_rules<Fusions>(tables.fuse);
  for_each_type<Passes>([&]<class Pass> { tables.passes.push_back(describe_pass<Pass>()); });
  return tables;
}

template <class FrontEnds, class Target> target_description describe_target() {
  using passes = passes_of<Target>;
  return {
      Target::config.name, Target::runtime_operator, &Target::config,
      [] { return Target::default_system(Target::config); },
      &flatten_to_tables<FrontEnds, typename Target::support, typename Target::native_ops, optimisations_of<Target>,
                         typename Target::rules, typename Target::fusions, passes, Target::variable_writes::in_place>};
}

template <class FrontEnd>
compiled_model compile_file(byte_view file, target_description const& target, options const& settings) {
  auto const source = FrontEnd::read(file);
  if constexpr (requires { &FrontEnd::has_custom_operator; })
    if (FrontEnd::has_custom_operator(source, target.runtime_operator))
      refuse("the model is already compiled: it holds an {} operator; give the original instead",
             target.runtime_operator);
  compiled_model compiled = compile_source([&] { return FrontEnd::import(source); }, target, settings);
  compiled.file = FrontEnd::write(source, compiled.program, compiled.system);
  return compiled;
}

}  // namespace detail

/// Checks a toolchain, and describes its targets.
template <class Toolchain> std::vector<target_description> targets_of() {
  std::vector<target_description> targets;
  if constexpr (is_ok<verdict_on<Toolchain>>) {
    for_each_type<flatten<typename Toolchain::targets>>([&]<class Target> {
      targets.push_back(detail::describe_target<front_ends_of<Toolchain>, Target>());
      targets.back().is_default = std::is_same_v<Target, default_target_of<Toolchain>>;
    });
  } else {
    static_assert(sizeof(verdict_on<Toolchain>) != 0);
  }
  return targets;
}

inline target_description find_target(std::vector<target_description> const& targets, std::string_view name) {
  std::vector<std::string> known;
  for (target_description const& target : targets) {
    if (name.empty() ? target.is_default : target.name == name) return target;
    known.emplace_back(target.name);
  }
  refuse("there is no accelerator '{}'; {}", name, suggestion(name, known));
}

/// Compiles the bytes of a model file to the bytes of another. The same input gives the same bytes.
template <class Toolchain> result<compiled_model> compile(byte_view file, options const& settings) {
  if constexpr (is_ok<verdict_on<Toolchain>>) {
    return attempt([&] {
      target_description const target = find_target(targets_of<Toolchain>(), settings.target);
      return with_front_end<Toolchain>(
          file, [&]<class FrontEnd> { return detail::compile_file<FrontEnd>(file, target, settings); });
    });
  } else {
    static_assert(sizeof(verdict_on<Toolchain>) != 0);
    return error{};
  }
}

}  // namespace npuc
