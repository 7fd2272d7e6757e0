// The supported operators and their constraints, from the same tables that decide placement.
//
// A source operator has constraints of its own, and inherits the hardware's limits on every core operator that it can
// become. Those limits are listed once, and operators that have the same constraints share an entry.
#pragma once

#include <npuc/verify/toolkit.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace npuc::cli {
namespace detail {

using name_set = std::set<std::string_view>;

/// What is said of one operator, over all the targets.
struct operator_entry {
  std::vector<std::pair<std::string, name_set>> sentences;  // each with the targets for which it holds
  name_set limited_by;                                      // core operators

  void add(std::span<constraint_info const> constraints, context const& where, std::string_view target) {
    for (constraint_info const& constraint : constraints) {
      std::string text = constraint.text(where);
      auto found = std::ranges::find_if(sentences, [&](auto const& known) { return known.first == text; });
      if (found == sentences.end()) found = sentences.insert(found, {std::move(text), {}});
      found->second.insert(target);
    }
  }
  friend bool operator==(operator_entry const&, operator_entry const&) = default;
};

using operator_entries = std::map<std::string_view, operator_entry>;

/// All that a source operator can become on its way to the device.
inline std::vector<op_info const*> descendants_of(op_info const* source, target_tables const& tables) {
  std::vector<op_info const*> found{source};
  for (std::size_t next = 0; next < found.size(); ++next)
    for (rule_set const* const rules : {&tables.source.rules, &tables.lower})
      for (rule_info const& rule : rules->of(found[next]))
        for (op_info const* const made : rule.emits)
          if (std::ranges::count(found, made) == 0) found.push_back(made);
  return found;
}

/// Names a whole family, such as ethos-u85, in place of its variants.
inline std::string targets_text(name_set const& some, name_set const& all) {
  auto const family_of = [](std::string_view name) { return name.substr(0, name.rfind('-')); };
  name_set names;
  for (std::string_view const name : some) {
    auto const is_missing = [&](auto other) { return family_of(other) == family_of(name) && !some.contains(other); };
    names.insert(std::ranges::any_of(all, is_missing) ? name : family_of(name));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

inline std::string entries_text(operator_entries const& entries, name_set const& targets, bool markdown) {
  std::string text;
  std::string_view const bullet = markdown ? "- " : "  ";
  for (auto const& [name, entry] : entries) {
    std::vector<std::string_view> alike;
    for (auto const& other : entries)
      if (other.second == entry) alike.push_back(other.first);
    if (alike.front() != name) continue;
    text += fmt::format("\n{}{}\n{}", markdown ? "### " : "", fmt::join(alike, ", "), markdown ? "\n" : "");
    for (auto const& [sentence, where] : entry.sentences)
      text += fmt::format("{}{}{}\n", bullet, where == targets ? "" : "on " + targets_text(where, targets) + ": ",
                          sentence);
    if (!entry.limited_by.empty())
      text += fmt::format("{}the hardware's limits on {}\n", bullet, fmt::join(entry.limited_by, ", "));
  }
  return text;
}

}  // namespace detail

inline std::string operator_list(toolkit const& tools, std::span<accelerator const> npus, bool markdown) {
  detail::operator_entries sources, cores;
  detail::name_set targets;
  for (accelerator const& npu : npus) {
    targets.insert(npu.target.name);
    target_tables const tables = npu.target.tables();
    context const where = npu.default_context();
    for (op_info const* const op : tables.source.ops) {
      detail::operator_entry& entry = sources[tools.builtin_names.at(op->name)];
      for (op_info const* const made : detail::descendants_of(op, tables)) {
        entry.add(tables.source.support.of(made), where, npu.target.name);
        if (tables.support.of(made).empty()) continue;
        entry.limited_by.insert(made->name);
        cores[made->name].add(tables.support.of(made), where, npu.target.name);
      }
    }
  }
  std::string const covered =
      npus.size() == 1 ? std::string(npus[0].target.name) : detail::targets_text(targets, targets);
  std::string text = markdown ? "# Supported operators\n\nThis page is the output of `npuc ops --markdown`.\n\n" : "";
  text += fmt::format("On {}, an operator runs on the NPU if it is listed here and meets its constraints.\n"
                      "Any other stays on the CPU, and the compiler's summary says why.\n",
                      covered);
  text += markdown ? "\n## Operators\n" : "";
  text += detail::entries_text(sources, targets, markdown);
  text += markdown ? "\n## The hardware's limits\n" : "";
  text += "\nEach operator above is built from core operators. A limit applies where it needs that core operator.\n";
  return text + detail::entries_text(cores, targets, markdown);
}

}  // namespace npuc::cli
