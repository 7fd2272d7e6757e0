// A toolchain without its types: all that is needed to compile a model, and to read, cost and run the result.
// `toolkit_of` makes one. What takes a toolkit is compiled once, whatever the toolchain.
#pragma once

#include <npuc/framework/compile.hpp>
#include <npuc/ir/run_order.hpp>
#include <npuc/tflite/file/builtin.hpp>
#include <npuc/verify/device.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace npuc {

struct accelerator {
  target_description target;
  std::shared_ptr<npuc::device const> device;
  /// For a compilation whose last pass has run. Without it, a report has no timeline.
  std::optional<run_order> (*run_order_of)(compilation const&) = nullptr;

  [[nodiscard]] context default_context() const { return {target.config, target.default_system()}; }
  [[nodiscard]] bool runs(tflite::operation const& op) const {
    return op.builtin_code == tflite::custom_builtin_code && op.custom_code == target.runtime_operator;
  }
};

struct toolkit {
  std::vector<accelerator> accelerators;
  std::map<std::string_view, std::string_view> names_in_files;  // by a source operator's name in the IR
  std::map<std::string_view, std::string_view> other_formats;   // the same, for the operators of other front ends
  result<compiled_model> (*compile)(byte_view, options const&);
  tflite::file (*read)(byte_view);  // of a model in another format, the outline
  source_model (*import)(tflite::file const&);
  /// For `npuc quantize`, in place of the standard one: `real::expand_cells<Recipe>`.
  std::map<node_id, node_id> (*recipe)(model&, std::function<element_type(node_id)> const&) = nullptr;

  /// The toolchain's default if the name is empty.
  [[nodiscard]] accelerator const& named(std::string_view name) const {
    std::vector<target_description> targets;
    targets.reserve(accelerators.size());
    for (accelerator const& each : accelerators) targets.push_back(each.target);
    return *std::ranges::find(accelerators, find_target(targets, name).name,
                              [](accelerator const& each) { return each.target.name; });
  }

  [[nodiscard]] bool is_npu_operator(tflite::operation const& op) const {
    return std::ranges::any_of(accelerators, [&](accelerator const& each) { return each.runs(op); });
  }
};

inline byte_view payload_of(tflite::file const& model, tflite::subgraph const& graph, tflite::operation const& op) {
  if (op.inputs.size() < 4 || std::ranges::count(op.inputs, -1) != 0)
    refuse("an {} operator needs a payload, constants, scratch and fast scratch; compile the model again",
           tflite::operator_name(op));
  return model.buffers[graph.tensors[op.inputs.front()].buffer];
}

/// The first accelerator that accepts all the model's payloads.
inline accelerator const& accelerator_for(tflite::file const& compiled, toolkit const& tools) {
  accelerator const* found = nullptr;
  for (tflite::subgraph const& graph : compiled.subgraphs) {
    for (tflite::operation const& op : graph.operations) {
      if (!tools.is_npu_operator(op)) continue;
      byte_view const payload = payload_of(compiled, graph, op);
      auto const match = std::ranges::find_if(
          tools.accelerators, [&](accelerator const& each) { return each.runs(op) && each.device->accepts(payload); });
      if (match == tools.accelerators.end())
        refuse("the model is compiled for an unknown NPU, with a payload that starts {:02x}",
               fmt::join(payload.first(std::min<std::size_t>(payload.size(), 16)), ""));
      if (found != nullptr && found != &*match)
        refuse("the model is compiled for both {} and {}; no system runs it", found->target.name, match->target.name);
      found = &*match;
    }
  }
  if (found == nullptr) refuse("the model is not compiled: it has no NPU operator; give the compiler's output");
  return *found;
}

namespace detail {

template <class Toolchain> tflite::file read_any(byte_view data) {
  return with_front_end<Toolchain>(data, [&]<class FrontEnd> {
    if constexpr (requires { &FrontEnd::outline; })
      return FrontEnd::outline(FrontEnd::read(data));
    else
      return FrontEnd::read(data);
  });
}

template <class Toolchain> source_model import_any(tflite::file const& source) {
  return with_front_end<Toolchain>(source.outlined, [&]<class FrontEnd> {
    if constexpr (requires { &FrontEnd::outline; })
      return FrontEnd::import(FrontEnd::read(source.outlined));
    else
      return FrontEnd::import(source);
  });
}

template <class... Targets>
auto check_devices(list<Targets...>)
    -> std::type_identity<first_mistake<typename decltype(check_traits<Targets>(list<trait::device>{}))::type...>>;

template <class Toolchain> auto check_toolkit() {
  if constexpr (is_ok<verdict_on<Toolchain>>)
    return decltype(check_devices(flatten<typename Toolchain::targets>{})){};
  else
    return std::type_identity<verdict_on<Toolchain>>{};
}

}  // namespace detail

/// This instantiates the whole compiler. Call it in one file, and hand the result to the others.
template <class Toolchain> toolkit toolkit_of() {
  toolkit tools{};
  using verdict = typename decltype(detail::check_toolkit<Toolchain>())::type;
  if constexpr (is_ok<verdict>) {
    tools = {
        .compile = &compile<Toolchain>, .read = &detail::read_any<Toolchain>, .import = &detail::import_any<Toolchain>};
    if constexpr (requires { Toolchain::recipe; }) tools.recipe = Toolchain::recipe;
    std::vector<target_description> const targets = targets_of<Toolchain>();
    for_each_type<flatten<typename Toolchain::targets>>([&]<class Target> {
      tools.accelerators.push_back(
          {targets[tools.accelerators.size()], make_device<bound<typename Target::device, Target>>(Target::config)});
      if constexpr (requires { &Target::run_order_of; }) tools.accelerators.back().run_order_of = &Target::run_order_of;
    });
    for_each_type<front_ends_of<Toolchain>>([&]<class FrontEnd> {
      source_tables source;
      add_source_ops<typename FrontEnd::operators>(source);
      for (op_info const* const op : source.ops) {
        tools.names_in_files.emplace(op->name, op->custom.empty() ? op->builtin : op->custom);
        if constexpr (requires { FrontEnd::format; }) tools.other_formats.emplace(op->name, FrontEnd::format);
      }
    });
  } else {
    static_assert(sizeof(verdict) != 0);
  }
  return tools;
}

}  // namespace npuc
