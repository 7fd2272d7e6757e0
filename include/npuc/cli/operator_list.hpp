// The supported operators and their constraints, from the same tables that decide placement.
//
// A source operator has constraints of its own, and inherits the hardware's limits on every core operator that it can
// become. Those limits are listed once, as are the commonest sentences, and like operators share an entry.
#pragma once

#include <npuc/verify/toolkit.hpp>

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace npuc::cli {
namespace detail {

using name_set = std::set<std::string_view>;

struct sentence {
  std::string text;
  name_set targets;  // those for which it holds

  friend bool operator==(sentence const&, sentence const&) = default;
};

/// What is said of one operator, over all the targets.
struct operator_entry {
  std::vector<sentence> sentences;
  name_set limited_by;  // core operators

  void add(std::string text, std::string_view target) {
    auto found = std::ranges::find(sentences, text, &sentence::text);
    if (found == sentences.end()) found = sentences.insert(found, {std::move(text)});
    found->targets.insert(target);
  }
  void add(std::span<constraint_info const> constraints, context const& where, std::string_view target) {
    for (constraint_info const& constraint : constraints) add(constraint.text(where), target);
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

/// Those that the target lacks; or nothing, if it lacks some and the rest only move data.
inline std::optional<name_set> lacking_among(std::span<op_info const* const> ops, target_tables const& tables) {
  std::vector<op_info const*> const moving = op_infos<nn::structural_ops>();
  name_set lacking;
  bool computes = false;
  for (op_info const* const op : ops) {
    if (!tables.knows(op)) lacking.insert(op->name);
    computes = computes || (tables.knows(op) && std::ranges::count(moving, op) == 0);
  }
  return lacking.empty() || computes ? std::optional(lacking) : std::nullopt;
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

/// Those that a sixth of the operators have. An entry's first sentence gives its types, so it is always spelt out.
inline std::vector<sentence> common_sentences(operator_entries const& entries) {
  std::vector<sentence> all, common;
  for (auto const& [name, entry] : entries)
    if (!entry.sentences.empty()) all.insert(all.end(), entry.sentences.begin() + 1, entry.sentences.end());
  for (sentence const& each : all)
    if (std::ranges::count(all, each) >= std::max<std::int64_t>(std::ssize(entries) / 6, 4) &&
        std::ranges::count(common, each) == 0)
      common.push_back(each);
  return common;
}

struct page {
  bool markdown = false;
  name_set targets;
  std::string text;

  void heading(int level, std::string_view title) {
    text += markdown ? fmt::format("\n{} {}\n\n", std::string(level, '#'), title)
                     : fmt::format("\n{}{}\n", title, level < 3 ? ":" : "");
  }
  void item(std::string_view marker, sentence const& said) {
    std::string const scope =
        said.targets == targets ? "" : fmt::format("on {}: ", targets_text(said.targets, targets));
    text += fmt::format("{}{} {}{}\n", markdown ? "" : "  ", marker, scope, said.text);
  }

  void entry(operator_entry const& of, std::span<sentence const> common) {
    std::set<std::ptrdiff_t> numbers;
    for (sentence const& each : of.sentences) {
      if (auto const found = std::ranges::find(common, each); found != common.end() && each != of.sentences.front())
        numbers.insert(found - common.begin() + 1);
      else
        item("-", each);
    }
    if (!numbers.empty()) item("-", {fmt::format("common constraints: {}", fmt::join(numbers, ", ")), targets});
    if (!of.limited_by.empty())
      item("-", {fmt::format("hardware limits: {}", fmt::join(of.limited_by, ", ")), targets});
  }

  void entries(operator_entries const& all, std::span<sentence const> common) {
    for (auto const& [name, each] : all) {
      std::vector<std::string_view> alike;
      for (auto const& other : all)
        if (other.second == each) alike.push_back(other.first);
      if (alike.front() != name) continue;
      heading(3, fmt::to_string(fmt::join(alike, ", ")));
      entry(each, common);
    }
  }
};

}  // namespace detail

inline std::string operator_list(toolkit const& tools, std::span<accelerator const> npus, bool markdown) {
  std::map<std::string_view, detail::operator_entries> formats;  // the main one has no name
  detail::operator_entries cores;
  detail::name_set targets;
  for (accelerator const& npu : npus) {
    targets.insert(npu.target.name);
    target_tables const tables = npu.target.tables();
    context const where = npu.default_context();
    for (op_info const* const op : tables.source.ops) {
      std::vector<op_info const*> const descendants = detail::descendants_of(op, tables);
      std::optional<detail::name_set> const lacking = detail::lacking_among(std::span(descendants).subspan(1), tables);
      if (!lacking) continue;
      auto const other = tools.other_formats.find(op->name);
      detail::operator_entry& entry =
          formats[other != tools.other_formats.end() ? other->second : ""][tools.names_in_files.at(op->name)];
      for (op_info const* const made : descendants) {
        entry.add(tables.source.support.of(made), where, npu.target.name);
        if (tables.support.of(made).empty()) continue;
        entry.limited_by.insert(made->name);
        cores[made->name].add(tables.support.of(made), where, npu.target.name);
      }
      if (!lacking->empty())
        entry.add(fmt::format("it must do without {}, which the NPU lacks", fmt::join(*lacking, ", ")),
                  npu.target.name);
      if (tables.source.error_steps.is_declared_by(op))
        entry.add("where it cannot be exact, its error must be within `--tolerance`", npu.target.name);
    }
  }
  std::string const covered =
      npus.size() == 1 ? std::string(npus[0].target.name) : detail::targets_text(targets, targets);
  detail::page out{markdown, targets};
  if (markdown) out.text = "# Supported operators\n\nThis page is the output of `npuc ops --markdown`.\n\n";
  out.text += fmt::format("The list covers {}.\n"
                          "An operator runs on the NPU if it is listed here and meets its constraints.\n"
                          "It is built from core operators, and meets the hardware limits of those that it needs.\n"
                          "Any other operator stays on the CPU, and the compiler's summary says why.\n"
                          "A format that has no CPU kernels is refused with that reason instead.\n",
                          covered);
  for (auto const& [format, sources] : formats) {
    std::string const suffix = format.empty() ? "" : fmt::format(" of {}", format);
    std::vector<detail::sentence> const common = detail::common_sentences(sources);
    out.heading(2, "Common constraints" + suffix);
    for (int number = 1; detail::sentence const& each : common) out.item(fmt::format("{}.", number++), each);
    out.heading(2, "Operators" + suffix);
    out.entries(sources, common);
  }
  out.heading(2, "Hardware limits");
  out.entries(cores, {});
  return boost::replace_all_copy(out.text, "\n\n\n", "\n\n");
}

}  // namespace npuc::cli
