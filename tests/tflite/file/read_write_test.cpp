#include "samples.hpp"

#include <npuc/cli/files.hpp>
#include <npuc/tflite/file/read.hpp>
#include <npuc/tflite/file/write.hpp>

#include <doctest/doctest.h>

#include <filesystem>
#include <random>
#include <set>

namespace npuc::tflite {
namespace {

using indices = std::vector<std::int32_t>;

bytes fixture(std::string_view name) {
  return value_or_refuse(cli::read_bytes(fmt::format("tests/models/{}.tflite", name)));
}

void check_refused(byte_view data, std::string_view words) {
  result<file> const read = read_file(data);
  REQUIRE_FALSE(read.has_value());
  CHECK_MESSAGE(read.error().message.find(words) != std::string::npos, read.error().message);
}

/// Every field of a table as text, and those of all the tables below it. The order of operator codes is left out.
std::string dump(table from, schema::layout const& shape) {
  std::string text;
  for (int id = 0; id < shape.field_count; ++id) {
    schema::field const& field = shape.fields[id];
    if (&shape == &schema::operation::fields && id == schema::operation::opcode_index) continue;
    if (field.is == schema::tables)
      for (table const each : children(from, id)) text += dump(each, *field.members);
    else if (field.members != nullptr)
      text += dump(child(from, id), member_of(field, from.get<std::uint8_t>(id - 1)));
    else if (!is_scalar(field.is))
      text += fmt::to_string(fmt::join(from.get_bytes(id, element_bytes(field.is)), " "));
    else
      text += std::to_string(field.is == schema::bits8 ? from.get<std::int8_t>(id) : from.get<std::int32_t>(id));
    text += ',';
  }
  return '{' + text + '}';
}

std::string dump(file const& model) {
  std::string text;
  for (subgraph const& graph : model.subgraphs) {
    text += dump(graph.source, schema::graph::fields);
    for (operation const& op : graph.operations) text += fmt::format("{} {}", operator_name(op), op.version);
  }
  for (int const id : {schema::model::buffers, schema::model::metadata, schema::model::signatures})
    for (table const each : children(model.source, id)) text += dump(each, *schema::model::fields.fields[id].members);
  return text;
}

/// A model of one operator and one tensor, for the fields that `write_file` would not produce.
struct handmade {
  detail::builder out{1024};
  detail::link buffer = out.add_table(schema::buffer::fields, {});
  detail::link tensor = out.add_table(schema::tensor::fields, {});
  detail::link op = out.add_table(schema::operation::fields, {});
  detail::link code = out.add_table(schema::operator_code::fields, {});
  std::size_t tensor_count = 1, operator_count = 1, subgraph_count = 1;

  void set_options(int tag, schema::layout const& shape, std::initializer_list<detail::field_value> values) {
    op = out.add_table(
        schema::operation::fields, {},
        {{schema::operation::options_type, tag}, {schema::operation::options, out.add_table(shape, {}, values)}});
  }

  bytes finish() {
    auto const list = [&](detail::link item, std::size_t count = 1) {
      return out.add_tables(std::vector(count, item), std::identity{});
    };
    detail::link const graph = out.add_table(
        schema::graph::fields, {},
        {{schema::graph::tensors, list(tensor, tensor_count)}, {schema::graph::operators, list(op, operator_count)}});
    using field = schema::model;
    return out.finish(out.add_table(field::fields, {},
                                    {{field::version, 3},
                                     {field::operator_codes, list(code)},
                                     {field::subgraphs, list(graph, subgraph_count)},
                                     {field::buffers, list(buffer)}}));
  }
};

static_assert(builtin_code("ADD") == 0 && builtin_code("UNIDIRECTIONAL_SEQUENCE_LSTM") == 44 &&
              builtin_code("VAR_HANDLE") == 142);
static_assert(custom_builtin_code == 32 && type_code(element_type::i8) == 9 && type_of(7).name == "INT16");

TEST_CASE("operators have names, whatever their code") {
  CHECK(operator_name({.builtin_code = 3}) == "CONV_2D");
  CHECK(operator_name({.builtin_code = 32, .custom_code = "two\nlines"}) == "two?lines");
  CHECK(operator_name({.builtin_code = 9999}) == "BUILTIN_9999");
  CHECK(operator_name({.builtin_code = -1}) == "BUILTIN_-1");
}

TEST_CASE("a file that Vela wrote reads as an NPU operator with a planned arena") {
  bytes const data = fixture("vela/npu_tanh_i16.ethos-u55-128");
  file const model = value_or_refuse(read_file(data));
  subgraph const& graph = model.subgraphs.front();
  REQUIRE(graph.operations.size() == 1);
  operation const& op = graph.operations[0];
  CHECK(operator_name(op) == "ethos-u");
  CHECK(std::ranges::equal(op.custom_options, bytes{1, 4, 1}));
  CHECK(std::ranges::equal(model.buffers[graph.tensors[op.inputs[0]].buffer].first(4), bytes{'C', 'O', 'P', '1'}));
  CHECK(graph.tensors[graph.inputs[0]].element == element_type::i16);
  CHECK(offline_offsets(model)[0][op.inputs[0]] == unplanned);
  CHECK(offline_offsets(model)[0][op.inputs[2]] == 0);
  CHECK(read_notes(model).empty());
}

TEST_CASE("writing loses no field of any fixture, aligns its buffers, and is then stable") {
  int count = 0;
  for (auto const& entry : std::filesystem::recursive_directory_iterator("tests/models")) {
    if (entry.path().extension() != ".tflite") continue;
    CAPTURE(entry.path());
    bytes const original = value_or_refuse(cli::read_bytes(entry.path()));
    file const before = value_or_refuse(read_file(original));
    bytes const written = write_file(before);
    file const after = value_or_refuse(read_file(written));
    CHECK(dump(before) == dump(after));
    CHECK(std::ranges::all_of(
        after.buffers, [&](byte_view data) { return data.empty() || (data.data() - written.data()) % 16 == 0; }));
    CHECK(write_file(after) == written);
    ++count;
  }
  CHECK(count > 100);
}

TEST_CASE("what is not a model gets its own line") {
  bytes const whole = fixture("cpu_while");
  check_refused({}, "is empty");
  check_refused(byte_view(whole).first(5), "only 5 bytes");
  check_refused(byte_view(whole).first(whole.size() / 2), "truncated");
  check_refused(bytes_of(std::string_view("<!DOCTYPE html>")), "not a .tflite model");
}

TEST_CASE("indices, shapes and counts are checked") {
  auto const check = [](std::string_view words, void (*damage)(file&, subgraph&)) {
    file model = samples::chain();
    damage(model, model.subgraphs.front());
    check_refused(write_file(model), words);
  };
  check("input names tensor 6, but there are 6", [](file&, subgraph& g) { g.operations[0].inputs[0] = 6; });
  check("input names tensor -2", [](file&, subgraph& g) { g.operations[0].inputs[0] = -2; });
  check("output names tensor -1", [](file&, subgraph& g) { g.operations[0].outputs[0] = -1; });
  check("intermediate names tensor 9", [](file&, subgraph& g) { g.operations[0].intermediates = {9}; });
  check("subgraph's input names tensor -1", [](file&, subgraph& g) { g.inputs = {-1}; });
  check("subgraph's output names tensor 7", [](file&, subgraph& g) { g.outputs = {7}; });
  check("tensor names buffer 3", [](file&, subgraph& g) { g.tensors[0].buffer = 3; });
  check("metadata entry names buffer 3", [](file& m, subgraph&) { m.metadata[0].buffer = 3; });
  check("metadata list names buffer 3", [](file& m, subgraph&) { m.metadata_buffers = {3}; });
  check("names subgraph 2", [](file& m, subgraph&) { m.signatures[0].subgraph = 2; });
  check("signature names tensor 5, but there are 1", [](file& m, subgraph&) { m.signatures[0].subgraph = 1; });
  check("6 bytes of data, but INT8 [2, 4] takes 8", [](file&, subgraph& g) { g.tensors[1].shape = {2, 4}; });
  check("shape [-1, 3]", [](file&, subgraph& g) { g.tensors[0].shape[0] = -1; });
  check("the limit is 1099511627776 elements",
        [](file&, subgraph& g) { g.tensors[0].shape = {0, 1 << 30, 1 << 30, 16}; });
  check("33 dimensions", [](file&, subgraph& g) { g.tensors[0].shape.assign(33, 1); });
  check("1 scales but 2 zero points", [](file&, subgraph& g) { g.tensors[1].zero_points = {0, 0}; });
  check("3 scales along axis 0", [](file&, subgraph& g) { g.tensors[1].scales = {1, 2, 3}; });
  check("compressed", [](file& m, subgraph&) { m.metadata[0].name = "COMPRESSION_METADATA"; });
  check("no subgraph", [](file& m, subgraph&) { m = {}; });

  handmade bad_code;
  bad_code.op = bad_code.out.add_table(schema::operation::fields, {}, {{schema::operation::opcode_index, 1}});
  check_refused(bad_code.finish(), "operator code 1");
  handmade bad_body;
  bad_body.set_options(93, {0, "", {schema::bits32, schema::bits32}}, {{1, 1}});
  check_refused(bad_body.finish(), "WhileOptions table names subgraph 1");
}

TEST_CASE("a small file that unfolds without bound is refused") {
  handmade model;
  model.tensor = model.out.add_table(schema::tensor::fields, {},
                                     {{schema::tensor::name, model.out.add_string(std::string(100'000, 'x'))}});
  model.tensor_count = 1000;
  check_refused(model.finish(), "unfold");
}

TEST_CASE("the limits count all subgraphs together") {
  handmade model;
  SUBCASE("subgraphs") {
    model.subgraph_count = 65'537;
    check_refused(model.finish(), "65537 subgraphs, but the limit is 65536");
  }
  SUBCASE("operators") {
    model.subgraph_count = 101;
    model.operator_count = 9901;
    check_refused(model.finish(), "1000001 operators, but the limit is 1000000");
  }
}

TEST_CASE("old quirks are read") {
  SUBCASE("a bias with the axis of its weights and one zero point") {
    file model = samples::chain();
    model.subgraphs[0].tensors[0] = {.shape = {2}, .scales = {1, 2}, .zero_points = {7}, .quantized_dimension = 3};
    bytes const data = write_file(model);
    tensor const bias = value_or_refuse(read_file(data)).subgraphs[0].tensors[0];
    CHECK(bias.quantized_dimension == 0);
    CHECK(bias.zero_points == std::vector<std::int64_t>{7, 7});
  }
  SUBCASE("only the 8-bit operator code, and no vectors") {
    handmade model;
    model.code =
        model.out.add_table(schema::operator_code::fields, {}, {{schema::operator_code::deprecated_builtin_code, 9}});
    bytes const data = model.finish();
    subgraph const graph = value_or_refuse(read_file(data)).subgraphs[0];
    CHECK(operator_name(graph.operations[0]) == "FULLY_CONNECTED");
    CHECK(graph.operations[0].version == 1);
    CHECK(graph.tensors[0].size_bytes == 4);  // a float scalar
  }
}

TEST_CASE("data behind the flatbuffer is read, and written inside it") {
  handmade model;
  model.buffer =
      model.out.add_table(schema::buffer::fields, {}, {{schema::buffer::offset, 1000}, {schema::buffer::size, 4}});
  bytes data = model.finish();
  data.resize(1003, 42);
  check_refused(data, "4 bytes of data at offset 1000");
  data.push_back(43);
  bytes const written = write_file(value_or_refuse(read_file(data)));
  CHECK(written.size() < 1000);
  CHECK(std::ranges::equal(value_or_refuse(read_file(written)).buffers[0], bytes{42, 42, 42, 43}));
}

TEST_CASE("options with vectors and strings survive, in both unions") {
  handmade model;
  std::vector<std::int64_t> const permutation{std::int64_t{1} << 40, 2};
  using field = schema::operation;
  detail::link const reshape =
      model.out.add_table({0, "", {schema::vector32}}, {}, {{0, model.out.add_vector(indices{-1, 7})}});
  detail::link const transpose =
      model.out.add_table({0, "", {schema::vector64}}, {}, {{0, model.out.add_vector(permutation)}});
  model.op = model.out.add_table(field::fields, {},
                                 {{field::options_type, 17},
                                  {field::options, reshape},
                                  {field::options_2_type, 17},
                                  {field::options_2, transpose}});
  bytes const written = write_file(value_or_refuse(read_file(model.finish())));
  operation const op = value_or_refuse(read_file(written)).subgraphs[0].operations[0];
  CHECK(op.options.get_vector<std::int32_t>(0) == indices{-1, 7});
  CHECK(child(op.source, field::options_2).get_vector<std::int64_t>(0) == permutation);

  handmade handle;
  handle.set_options(111, {0, "", {schema::string, schema::string}}, {{1, handle.out.add_string("counter")}});
  bytes const copied = write_file(value_or_refuse(read_file(handle.finish())));
  CHECK(value_or_refuse(read_file(copied)).subgraphs[0].operations[0].options.get_string(1) == "counter");
}

TEST_CASE("a field of a later schema is read past, and refused when it would have to be copied") {
  handmade model;
  model.set_options(9, {0, "", {schema::bits32, schema::bits32}}, {{1, 1 << 30}});
  bytes const data = model.finish();
  file const read = value_or_refuse(read_file(data));
  CHECK(read.subgraphs[0].operations[0].options.get_vector<std::int32_t>(1).empty());
  try {
    write_file(read);
    FAIL("the field was dropped");
  } catch (refusal const& reason) {
    CHECK(std::string_view(reason.what()).starts_with("operator ADD: field 1 of the SoftmaxOptions table"));
  }
}

/// Whether the bytes are a model. If so, it keeps the reader's promises; if not, the input gets the blame.
bool survives(bytes const& data) {
  result<file> const read = read_file(data);
  if (!read) {
    REQUIRE(read.error().message.find_first_of("\n\r") == std::string::npos);
    REQUIRE_FALSE(read.error().message.starts_with("internal"));
    return false;
  }
  for (subgraph const& graph : read.value().subgraphs)
    for (operation const& op : graph.operations)
      for (int id = 0; id < 8; ++id)  // fields taken for the wrong type
        if (op.options.get<std::int64_t>(id) != 0)
          REQUIRE(op.options.get_vector<std::int32_t>(id).size() < data.size());
  if (result<bytes> const written = attempt([&] { return write_file(read.value()); }))
    REQUIRE(read_file(written.value()).has_value());
  else
    REQUIRE(written.error().message.find("newer than") != std::string::npos);
  return true;
}

constexpr std::array damaged_fixtures{"cpu_while",      "cpu_custom",     "cpu_resource_variable",
                                      "mixed_metadata", "npu_reshape_i8", "mixed_lstm_then_cpu"};

TEST_CASE("every truncation that takes more than padding is refused") {
  for (char const* name : damaged_fixtures) {
    bytes const whole = fixture(name);
    auto const last_content =
        std::ranges::find_if(whole.rbegin(), whole.rend(), [](auto byte) { return byte != 0; }).base();
    for (auto end = whole.begin(); end != last_content; ++end) REQUIRE_FALSE(survives(bytes(whole.begin(), end)));
  }
}

TEST_CASE("a mutated file is refused, or can be written and read again") {
  std::mt19937 random(1);
  std::set<bool> outcomes;
  for (char const* name : damaged_fixtures) {
    bytes const whole = fixture(name);
    for (int round = 0; round < 500; ++round) {
      bytes data = whole;
      for (auto count = 1 + random() % 3; count > 0; --count)
        data[random() % data.size()] +=
            static_cast<std::uint8_t>(random() % 2 != 0 ? random() : 4 * (random() % 5) - 8);
      outcomes.insert(survives(data));
    }
  }
  CHECK(outcomes.size() == 2);
}

}  // namespace
}  // namespace npuc::tflite
