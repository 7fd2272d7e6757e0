// Tests rules as text. Each file in cases/ holds cases of this form, and `--subcase=FILE:*` chooses among them:
//
//   === what the case shows
//   rules: stack-matmuls compose-views       names of rules, or the passes legalize, reroll, optimize, lower, fuse
//   target: ethos-u85-256                    optional; so is `spare: BYTES`, of SRAM
//   graph @0 { ... }
//   --- after
//   graph @0 { ... }
//
// The words of `rules` apply one after another, each until it stops. The last part may also be `--- unchanged`, or
// `--- without OPERATOR` where the result is too long to read. Names and the order of lines do not matter. Before and
// after must give equal results on seeded inputs: on the evaluator, or on the simulator once there are device
// operators.
#include "tests/support/running.hpp"

#include <doctest/doctest.h>

#include <set>
#include <sstream>

namespace npuc::test {
namespace {

struct rule_case {
  std::string title, before, verdict, after;
  std::map<std::string, std::string> keys{{"target", "ethos-u55-128"}};
};

std::vector<rule_case> read_cases() {
  std::vector<rule_case> cases;
  for (std::string const& name : names_in("tests/passes/cases", ".ir")) {
    bytes const data = read("tests/passes/cases/" + name + ".ir");
    std::istringstream lines(std::string(data.begin(), data.end()));
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("=== ")) cases.push_back({name + ": " + line.substr(4)});
      if (line.empty() || line.starts_with('#') || line.starts_with("=== ")) continue;
      rule_case& last = cases.at(cases.size() - 1);
      if (line.starts_with("--- "))
        last.verdict = line.substr(4);
      else if (last.before.empty() && !line.starts_with("graph"))
        last.keys[line.substr(0, line.find(':'))] = line.substr(line.find(':') + 2);
      else
        (last.verdict.empty() ? last.before : last.after) += line + '\n';
    }
  }
  return cases;
}

options settings_of(rule_case const& given) {
  options settings{.target = given.keys.at("target"), .verify_passes = true};
  settings.system = find_target(targets_of<toolchain>(), settings.target).default_system();
  for (auto const& [key, text] : given.keys)
    if (key != "target" && key != "rules" && key != "spare") refuse("there is no setting '{}: {}'", key, text);
  return settings;
}

/// Every operator that a target can meet is its own, or the root of one of its rules.
model parse(std::string const& text, target_tables const& tables) {
  std::vector<op_info const*> known = tables.native_ops;
  for (rule_set const* rules : {&tables.source.rules, &tables.optimize, &tables.lower})
    known.insert(known.end(), rules->roots().begin(), rules->roots().end());
  return value_or_refuse(parse_model(text, known));
}

/// A graph's text with each operator where it is first needed, and each body in place of its number.
std::string canonical(model& ir, graph_id id = graph_id::main) {
  graph& g = ir[id];
  std::set<node_id> seen;
  int next = 0;
  std::function<void(node_id)> const visit = [&](node_id at) {
    if (at == node_id::none || !seen.insert(at).second) return;
    for (value const operand : g.operands(at)) visit(operand.node);
    g.set_origin(at, next++);
  };
  visit(g.exit);
  for (node_id const at : g.order()) visit(at);

  std::string text;
  detail::print_graph(text, g);
  for (node_id const at : g.order()) {
    if (g[at].info->body == nullptr) continue;
    graph_id const body = g[at].info->body({g, at});
    std::string const number = fmt::format("@{}", index_of(body));
    text.replace(text.find(number), number.size(), "{\n" + canonical(ir, body) + "}");
  }
  return text;
}

bool same_graphs(model one, model other) { return canonical(one) == canonical(other); }

rule_set rules_called(std::string_view word, target_tables const& tables) {
  rule_set found;
  if (word == "unroll-in-graph") add_rules<unroll_in_graph::rules>(found);
  for (auto const& [name, rules] :
       {std::pair("legalize", &tables.source.rules), std::pair("optimize", &tables.optimize),
        std::pair("lower", &tables.lower), std::pair("fuse", &tables.fuse)})
    for (op_info const* root : rules->roots())
      for (rule_info const& rule : rules->of(root))
        if (word == name || word == rule.name) found.add(root, rule);
  if (found.roots().empty()) refuse("no stock list has a rule '{}'", word);
  return found;
}

recording run(model const& given, recording const& inputs, stock_target const& target, options const& settings) {
  model ir = given.clone();
  target.legalize(ir);
  bool on_device = false;
  for_each_operator(ir, graph_id::main, [&](node_ref op) { on_device = on_device || op.is<ethosu::kernel_op>(); });
  if (!on_device) return evaluate(ir, inputs);
  return simulate(value_or_refuse(tfl::compile_graph<toolchain>(ir, settings)).file, inputs);
}

void check(rule_case const& given) {
  options const settings = settings_of(given);
  stock_target target(settings);
  if (given.keys.contains("spare")) target.where.spare_sram_bytes = std::stol(given.keys.at("spare"));
  model const before = parse(given.before, target.tables);
  model after = before.clone();
  std::istringstream words(given.keys.at("rules"));
  for (std::string word; words >> word;) {
    if (word == reroll::name) {
      reroll::roll_up(after, graph_id::main);
      verify(after);
      continue;
    }
    bool const legalizes = word == "legalize" || word.starts_with("tfl.");
    rewrite(
        after, graph_id::main,
        {.rules = rules_called(word, target.tables), .context = target.where, .backwards = legalizes, .checked = true});
    verify(after);
  }

  std::string const found = to_text(after);
  INFO("the rules gave:\n", found);
  CHECK((to_text(parse(found, target.tables)) == found));
  if (given.verdict == "after") {
    CHECK(same_graphs(after.clone(), parse(given.after, target.tables)));
  } else if (given.verdict == "unchanged") {
    CHECK((found == to_text(before)));
  } else {
    REQUIRE(given.verdict.starts_with("without "));
    std::string const gone = given.verdict.substr(given.verdict.find(' ')) + '(';
    CHECK((to_text(before).find(gone) != std::string::npos && found.find(gone) == std::string::npos));
  }

  dice roll(1);
  recording const inputs = seeded_inputs(before, roll);
  CHECK(difference(run(after, inputs, target, settings), run(before, inputs, target, settings)) == "");
}

TEST_CASE("rules give the expected text and keep the results") {
  static std::vector<rule_case> const cases = read_cases();
  REQUIRE(!cases.empty());
  for (rule_case const& given : cases) {
    SUBCASE(given.title.c_str()) { check(given); }
  }
}

}  // namespace
}  // namespace npuc::test
