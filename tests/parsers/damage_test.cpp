// Models that are damaged by meaning, and small ones that ask for too much.
// NPUC_DAMAGES sets how many are made of each fixture.
#include "tests/parsers/damage.hpp"
#include "tests/parsers/soundness.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <doctest/doctest.h>

#include <cstdlib>

namespace npuc::test::damage {
namespace {

void check_damaged_fixtures(std::string const& folder, std::string const& extension, int usual_turns) {
  char const* const asked = std::getenv("NPUC_DAMAGES");
  int const turns = asked != nullptr ? std::stoi(asked) : usual_turns;
  int tried = 0, compiled = 0, compared = 0;
  for (std::string const& name : names_in(folder, extension)) {
    bytes const sound = read(std::filesystem::path(folder) / (name + extension));
    if (sound.size() > 8 << 10) continue;
    for (int turn = 0; turn < turns; ++turn, ++tried) {
      dice roll(std::accumulate(sound.begin(), sound.end(), std::uint64_t{1 << 24} * turn));
      options const settings = any_variant(roll);
      INFO(name, ", turn ", turn, ", ", describe(settings));
      bytes const damaged = damaged_model(sound, roll);
      model_verdict const verdict = judge_model(damaged, settings);
      CHECK(verdict.fault == "");
      compiled += verdict.is_compiled ? 1 : 0;
      compared += verdict.is_compared ? 1 : 0;
    }
  }
  INFO(tried, " were tried, ", compiled, " compiled and ", compared, " compared");
  CHECK(compared > tried / 10);
  CHECK(compiled < tried * 9 / 10);
}

TEST_CASE("a .tflite model that is damaged by meaning is refused, or compiles to what it then says") {
  check_damaged_fixtures("tests/models", ".tflite", 2);
}

TEST_CASE("so is a TOSA model") { check_damaged_fixtures("tests/models/tosa", ".tosa", 8); }

/// A graph of source operators that yields %y. Each `Q` stands for a quantisation.
model source_graph(std::string const& lines) {
  std::vector<op_info const*> known = op_infos<list<builtin_ops, nn::core_ops>>();
  std::ranges::copy(stock_target({}).tables.source.ops, std::back_inserter(known));
  std::string const text =
      "graph @0 {" + boost::replace_all_copy(lines, "Q", "<scale = [1], zero = [0]>") + " yield(%y) }";
  return value_or_refuse(parse_model(text, known));
}

void check_refuses(std::string const& lines, char const* complaint) {
  model const ir = source_graph(lines);
  CHECK_THROWS_WITH(value_or_refuse(tfl::compile_graph<toolchain>(ir, {})), doctest::Contains(complaint));
}

TEST_CASE("an operator that would take gigabytes to lower is refused first") {
  check_refuses("%x = argument : i8[1, 2]Q  %w = constant [1, 2] : i8[1, 2]Q"
                "%y = tfl.fully_connected(%x, %w) : i8[1, 2000000000]Q",
                "weights for each of the 2000000000 output channels");
  check_refuses("%x = argument : i8[2000000000, 1, 1]Q  %y = tfl.batch_matmul(%x, %x) : i8[2000000000, 1, 1]Q",
                "2000000000 matrices on the right, but the limit is 16384");
  check_refuses("%x = argument : i8[1, 1, 7, 1]  %s = constant [1, 2000000000] : i32[2]"
                "%y = tfl.resize_nearest_neighbor(%x, %s) : i8[1, 1, 2000000000, 1]",
                "2000000000 rows or columns in the result, but the limit is 1048576");
  check_refuses(
      "%x = argument : i8[1, 1, 1, 1]  %w = argument : i8[500000000, 1, 1, 1]"
      "%b = constant [0] : i32[1]  %z = constant [0] : i8[1]"
      "%y = tosa.conv2d(%x, %w, %b, %z, %z) {window = {pad = [0, 0, 0, 0], stride = [1, 1], dilation = [1, 1]}}"
      ": i32[1, 1, 1, 500000000]",
      "500000000 output channels, but the limit is 1048576");
}

TEST_CASE("RSQRT checks its scales before it makes a table of them") {
  check_refuses("%x = argument : i8[4]Q  %y = tfl.rsqrt(%x) : i8[4]<scale = [1e-30], zero = [0]>",
                "a scale must be positive and below 2^31");
}

TEST_CASE("windows are checked before anything is computed from them") {
  check_refuses("%x = argument : i8[1, 1, 7, 1]Q  %y = tfl.max_pool_2d(%x) {width = -2147483648} : i8[1, 1, 7, 1]Q",
                "a positive size, but it has 1x-2147483648");
  check_refuses(
      "%x = argument : i8[1, 2, 2, 1]Q  %s = constant [1, 3, 3, 1] : i32[4]  %w = constant [1] : i8[1, 1, 1, 1]Q"
      "%y = tfl.transpose_conv(%s, %w, %x) {window = {stride_y = 2147483647}} : i8[1, 3, 3, 1]Q",
      "a stride must be at most 65536");
}

TEST_CASE("a RESCALE that breaks a constraint is not joined to its sums") {
  check_refuses("%x = argument : i8[1, 1, 1]  %z = constant [0] : i8[1]  %m = constant [1] : i32[1]"
                "%n = constant [-2] : i8[1]  %s = tosa.matmul(%x, %x, %z, %z) : i32[1, 1, 1]"
                "%y = tosa.rescale(%s, %m, %n, %z, %z) : i8[1, 1, 1]",
                "but one is -2");
}

TEST_CASE("a tensor with data is neither an input nor a result") {
  bytes const data{1, 2};
  for (int const tensor : {0, 1}) {
    tflite::subgraph main{.tensors = std::vector(2, tfl::tensor_for({element_type::i8, {2}})),
                          .inputs = {0},
                          .outputs = {1},
                          .operations = {{.builtin_code = tflite::builtin_code("NEG"), .inputs = {0}, .outputs = {1}}}};
    main.tensors[tensor].buffer = 1;
    bytes const file = tflite::write_file({.subgraphs = {main}, .buffers = {{}, data}});
    CHECK_THROWS_WITH(value_or_refuse(compile<toolchain>(file, {})), doctest::Contains("also has constant data"));
  }
}

TEST_CASE("QUANTIZE and DEQUANTIZE give no result that does not fill its type") {
  for (char const* const lines : {"%x = constant [1, 2] : f32[2]  %y = tfl.quantize(%x) : i8[3]Q",
                                  "%x = constant [1, 2] : i8[2]Q  %y = tfl.dequantize(%x) : f32[3]",
                                  "%x = constant [1, 2] : i8[2]Q  %y = tfl.dequantize(%x) : i8[2]"}) {
    model const ir = source_graph(lines);
    CHECK_THROWS_WITH_AS(evaluator(ir).invoke({}), doctest::Contains("the result must have"), refusal);
  }
}

TEST_CASE("resource variables without a first value share one limit") {
  tflite::schema::layout const options{0, "VarHandleOptions", {tflite::schema::string, tflite::schema::string}};
  std::deque<bytes> tables;
  tflite::subgraph main{
      .tensors = {{.element = element_type::i8, .shape = {33 << 20}, .size_bytes = 33 << 20}, {}, {}}};
  for (int const handle : {1, 2}) {
    tflite::detail::builder out(64);
    tables.push_back(out.finish(out.add_table(options, {}, {{1, out.add_string(std::to_string(handle))}})));
    main.operations.push_back({.builtin_code = tfl::resource_survey::var_handle,
                               .outputs = {handle},
                               .options = tflite::verified_root(tables.back(), options)});
    main.operations.push_back({.builtin_code = tfl::resource_survey::assign_variable, .inputs = {handle, 0}});
  }
  tflite::file const file{.subgraphs = {main}, .buffers = {byte_view{}}};
  tfl::resource_survey const survey(file);
  CHECK(survey.variable_of(main.operations[0]) != nullptr);
  CHECK(survey.variable_of(main.operations[2]) == nullptr);
}

TEST_CASE("a resource variable that is read before its handle is made is left to the runtime") {
  tflite::subgraph const main{
      .tensors = {{.element = element_type::i8, .size_bytes = 1}, {}},
      .operations = {{.builtin_code = tfl::resource_survey::read_variable, .inputs = {1}, .outputs = {0}},
                     {.builtin_code = tfl::resource_survey::var_handle, .outputs = {1}}}};
  tflite::file const file{.subgraphs = {main}, .buffers = {byte_view{}}};
  CHECK(tfl::resource_survey(file).variable_of(main.operations[0]) == nullptr);
}

TEST_CASE("TOSA constants that grow along a chain are not folded past the file's measure") {
  using enum element_type;
  std::array<std::int64_t, 1> const one{1}, four{4};
  tosa::file chain{.tensors = {{"4", {i64, {1}}, 64, bytes_of(four)}, {"x", {i8, {1}}}, {"y", {i8, {1}}}},
                   .inputs = {1},
                   .outputs = {2}};
  chain.tensors.push_back({"seed", {i64, {1}}, 64, bytes_of(one)});
  for (int step = 0, size = 4; step < 12; ++step, size *= 4) {
    int const last = static_cast<int>(chain.tensors.size()) - 1;
    chain.tensors.push_back({"tiled", {i64, {size}}, 64});
    chain.operations.push_back({tosa::schema::operator_code("TILE"), "TILE", {}, {last, 0}, {last + 1}});
  }
  chain.operations.push_back({tosa::schema::operator_code("RESHAPE"), "RESHAPE", {}, {1, 15}, {2}});
  CHECK_THROWS_WITH(tosa::front_end::import(chain), doctest::Contains("must be constant"));
}

TEST_CASE("steps, sums and commands are refused at their limits") {
  check_refuses("%x = argument : i32[65537]  %y = tosa.reduce_sum(%x) : i32[1]",
                "an axis that is summed must be at most 65536 long, but one has 65537 elements");
  CHECK_THROWS_WITH(
      source_graph("%x = argument : i8[1000001]  %y = nn.scan(%x) {body = @1, steps = 1000001} : i8[1000001]"
                   "yield(%y) } graph @1 { %y = argument : i8[]"),
      doctest::Contains("1000001 steps, but the limit is 1000000"));
  check_refuses("%x = argument : i8[200000000, 2, 2, 1]Q"
                "%y = tfl.max_pool_2d(%x) {window = {valid = true}, height = 2, width = 2} : i8[200000000, 1, 1, 1]Q",
                "longer than the 16 MiB");
}

TEST_CASE("constants are folded in memory that is bounded by the file's") {
  auto const folded_bytes = [](tflite::subgraph const& main, byte_view data) {
    bytes const file = tflite::write_file({.subgraphs = {main}, .buffers = {{}, data}});
    std::size_t total = 0;
    compiled_model const compiled = value_or_refuse(compile<toolchain>(file, {}));
    for (auto const& [tensor, values] : compiled.program.folded_tensors) total += values.size();
    return total;
  };
  auto const tensor = [](element_type element, int size) { return tfl::tensor_for({element, {size}}); };
  tflite::subgraph main{
      .tensors = {tensor(element_type::i8, 1 << 30), tensor(element_type::i32, 1), tensor(element_type::i8, 1 << 20)},
      .inputs = {0},
      .outputs = {1, 8},
      .operations = {{.builtin_code = tflite::builtin_code("SHAPE"), .inputs = {0}, .outputs = {1}}}};
  main.tensors[2].buffer = 1;
  for (int last = 2; last < 8; ++last) {
    main.tensors.push_back(tensor(element_type::i8, 2 * main.tensors[last].shape[0]));
    main.operations.push_back(
        {.builtin_code = tflite::builtin_code("CONCATENATION"), .inputs = {last, last}, .outputs = {last + 1}});
  }
  CHECK(folded_bytes(main, bytes(1 << 20)) == 4 + ((2 + 4 + 8) << 20));
}

TEST_CASE("core operators with numbers that no front end gives are refused") {
  auto const matmul = [](std::string_view sum) {
    return fmt::format(
        "%x = argument : i16[1, 1]  %w = constant [3] : i8[1, 1]  %b = constant [0] : i64[1]"
        "%s = constant [65537, 20] : i32[1, 2]  %y = nn.matmul(%x, %w, %b, %s) {{sum = {{{}}}}} : i16[1, 1]",
        sum);
  };
  CHECK_THROWS_WITH(source_graph(matmul("input_zero = 1073741824")), doctest::Contains("must have 16 bits"));
  model const wide = source_graph(matmul("wide = true, round = natural"));
  CHECK_THROWS_WITH(value_or_refuse(tfl::compile_graph<toolchain>(wide, {.target = "ethos-u85-256"})),
                    doctest::Contains("must fit the NPU's 15 bits"));
  // The search for narrower scales must not overflow, which only UBSan would tell.
  model const huge = source_graph("%x = argument : i8[4]  %y = nn.binary(%x, %x) {a = {lift = 20, scale = "
                                  "{value = 1073741824}}, scale = {value = 1470639412, shift = 50}} : i8[4]");
  result<compiled_model> const compiled = tfl::compile_graph<toolchain>(huge, {});
  CHECK((compiled || !is_bug(compiled.error())));
}

}  // namespace
}  // namespace npuc::test::damage
