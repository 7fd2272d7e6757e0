// Compiles each fixture that has recorded outputs, and holds the simulator and the evaluator to them.
//
// A fixture runs on one U55 or U65 and on one U85, in a memory mode and for a goal that its name picks.
// `--subcase=npu_lstm*` chooses fixtures, and NPUC_EVERY_VARIANT=1 in the environment runs each on all variants.
#include "tests/support/fixture.hpp"

#include <boost/crc.hpp>
#include <doctest/doctest.h>

#include <cstdlib>

namespace npuc::test {
namespace {

std::vector<options> setups_for(std::string const& name) {
  boost::crc_32_type seed;
  seed.process_bytes(name.data(), name.size());
  dice roll(seed.checksum());
  std::vector<options> setups;
  auto const add_family = [&](auto const& rows) {
    if (name.find("any_setup") != std::string::npos)
      for (ethosu::npu_config const& npu : rows)
        setups.insert(setups.end(), {setup(npu), setup(npu, "Shared_Sram", goal::size)});
    else if (std::getenv("NPUC_EVERY_VARIANT") == nullptr && !name.starts_with("mixed_"))
      setups.push_back(any_setup(roll.among(rows), roll));
    else
      for (ethosu::npu_config const& npu : rows) setups.push_back(any_setup(npu, roll));
  };
  add_family(ethosu::u55_rows);
  add_family(ethosu::u85_rows);
  return setups;
}

/// An operator that stays on the CPU, or that is only ever folded or simplified away, has no core form to check.
void check_legalized(fixture const& original, stock_target const& target) {
  model ir = tfl::front_end::import(original.file).model;
  graph const& main = ir[graph_id::main];
  auto const lacks_core_form = [&](node_id id) {
    node_ref const op(main, id);
    return op.is<foreign>() || target.tables.source.support.objection(op, target.where);
  };
  if (std::ranges::any_of(main.order(), lacks_core_form)) return;
  target.legalize(ir);
  CHECK(difference(evaluate(ir, original.inputs), original.outputs) == "");
}

void check_compiled(std::string const& name, fixture const& original, options settings) {
  INFO(describe(settings));
  bool const is_whole =
      name.starts_with("npu_") || (name.starts_with("u85_") && settings.target.starts_with("ethos-u85"));
  result<compiled_model> const made = compile<toolchain>(original.data, settings);
  if (!made && name.starts_with("u85_") && !is_whole) {
    CHECK_MESSAGE(made.error().message.starts_with("nothing can run on the NPU"), made.error().message);
    return;
  }
  compiled_model const compiled = value_or_refuse(made);
  for (fallback const& left : compiled.fallbacks) CHECK_MESSAGE(!is_whole, left.name, ": ", left.reason);
  if (name.starts_with("mixed_")) CHECK(!compiled.fallbacks.empty());

  cpu_operators const on_cpu(original, compiled, stock_target(settings));
  if (on_cpu.has_every_kernel())
    CHECK(difference(simulate(compiled.file, original.inputs, std::cref(on_cpu)), original.outputs) == "");
  else
    CHECK_NOTHROW(simulate(compiled.file, {}));  // loading the streams finds what is illegal, and races

  settings.verify_passes = false;
  CHECK(value_or_refuse(compile<toolchain>(original.data, settings)).file == compiled.file);
}

TEST_CASE("every fixture gives its recorded outputs") {
  static std::vector<std::string> const names = names_in("tests/models", ".io");
  REQUIRE(!names.empty());
  for (std::string const& name : names) {
    SUBCASE(name.c_str()) {
      fixture const original(name);
      std::vector<options> const setups = setups_for(name);
      check_legalized(original, stock_target(setups.back()));
      for (options const& settings : setups) check_compiled(name, original, settings);
    }
  }
}

TEST_CASE("every TOSA fixture gives the reference model's outputs, or is refused by name where it needs a U85") {
  static std::vector<std::string> const names = names_in("tests/models/tosa", ".io");
  REQUIRE(!names.empty());
  for (std::string const& name : names) {
    SUBCASE(name.c_str()) {
      fixture const original("tosa/" + name);
      for (options const& settings : setups_for(name)) {
        INFO(describe(settings));
        result<compiled_model> const made = compile<toolchain>(original.data, settings);
        if (!made && name.starts_with("u85_") && !settings.target.starts_with("ethos-u85"))
          CHECK(made.error().message.c_str() == doctest::Contains(") cannot run on the NPU: "));
        else
          CHECK(difference(simulate(value_or_refuse(made).file, original.inputs), original.outputs) == "");
      }
    }
  }
}

TEST_CASE("an inexact operator moves to the NPU only within the tolerance, and is noted") {
  fixture const original("mixed_sqrt_i16");
  options settings = setup(ethosu::u55_rows[2]);
  compiled_model const exact = value_or_refuse(compile<toolchain>(original.data, settings));
  REQUIRE(exact.fallbacks.size() == 1);
  CHECK(exact.fallbacks[0].reason.find("--tolerance") != std::string::npos);
  CHECK(exact.notes.empty());

  settings.tolerance = 2;
  compiled_model const close = value_or_refuse(compile<toolchain>(original.data, settings));
  CHECK(close.fallbacks.empty());
  REQUIRE(close.notes.size() == 1);
  CHECK(close.notes[0].starts_with("operator 1 (SQRT) differs from the reference by up to"));
  recording const found = simulate(close.file, original.inputs);
  auto const is_close = [](std::int64_t a, std::int64_t b) { return std::abs(a - b) <= 2; };
  for (std::size_t turn = 0; turn < found.size(); ++turn)
    CHECK(std::ranges::equal(unpack(element_type::i16, found[turn][0]),
                             unpack(element_type::i16, original.outputs[turn][0]), is_close));
}

TEST_CASE("the limit of SRAM covers the variables of CPU operators") {
  fixture const original("npu_lstm_bidirectional_i8");
  options settings = setup(ethosu::u55_rows[2], "Shared_Sram", goal::size);
  settings.ignored_operators = {"UNIDIRECTIONAL_SEQUENCE_LSTM"};
  std::int64_t needed_bytes = value_or_refuse(compile<toolchain>(original.data, settings)).program.arena_bytes;
  for (tflite::tensor const& tensor : original.file.subgraphs[0].tensors)
    if (tensor.is_variable) needed_bytes += tensor.size_bytes;

  settings.system->sram_limit_bytes = needed_bytes;
  CHECK(compile<toolchain>(original.data, settings));
  settings.system->sram_limit_bytes = needed_bytes - 1;
  CHECK(!compile<toolchain>(original.data, settings));
}

TEST_CASE("an operator that the runtime gets wrong does not stay on the CPU in silence") {
  options settings = setup(ethosu::u55_rows[2]);
  settings.ignored_operators = {"GREATER"};
  compiled_model const compiled = value_or_refuse(compile<toolchain>(fixture("npu_comparisons_i16").data, settings));
  REQUIRE(compiled.fallbacks.size() == 1);
  CHECK(compiled.fallbacks[0].reason.ends_with("is false for every input"));
}

}  // namespace
}  // namespace npuc::test
