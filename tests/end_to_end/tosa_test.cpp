// What the TOSA front end says about a malformed model, and how a toolchain adds an operator to it.
#include "tests/support/fixture.hpp"

#include <doctest/doctest.h>

#include <set>

namespace npuc::test {
namespace {

/// A fixture as plain data, to be spoilt.
struct tosa_sample {
  explicit tosa_sample(std::string const& name)
      : data(read("tests/models/tosa/" + name + ".tosa")), file(tosa::front_end::read(data)) {}

  tosa::operation& first(std::string_view name) {
    return *std::ranges::find(file.operations, name, &tosa::operation::name);
  }

  bytes data;
  tosa::file file;
};

std::string import_error(tosa::file const& file) {
  result<source_model> const made = attempt([&] { return tosa::front_end::import(file); });
  return made ? "" : made.error().message;
}

void check_says(std::string const& message, std::initializer_list<std::string_view> parts) {
  for (std::string_view const part : parts)
    CHECK_MESSAGE(message.find(part) != std::string::npos, "expected '", part, "' in: ", message);
}

TEST_CASE("a malformed TOSA model is refused with the operator and the operand") {
  tosa_sample sample("npu_unrolled_lstm");
  tosa::operation& conv = sample.first("CONV2D");
  auto const operand = [&](int slot) -> tosa::tensor& { return sample.file.tensors[conv.inputs[slot]]; };
  auto const check = [&](std::string const& reason) {
    std::string const place = fmt::format("operator {} (CONV2D, '{}'): ", &conv - sample.file.operations.data(),
                                          sample.file.tensors[conv.outputs[0]].name);
    CHECK(import_error(sample.file) == place + reason);
  };
  REQUIRE(import_error(sample.file) == "");

  SUBCASE("missing") {
    conv.inputs.resize(2);
    check("the operand for the bias is missing");
  }
  SUBCASE("cut short") {
    operand(1).data = operand(1).data.first(100);
    check(fmt::format("the weight tensor '{}' has 100 bytes, but its shape needs 4096", operand(1).name));
  }
  SUBCASE("of another shape") {
    operand(1).type.shape = {64, 1, 1, 32};
    check("axis 3 of the weight tensor must be the input's channels, but it has 32 for 64");
  }
  SUBCASE("not constant") {
    conv.inputs[2] = conv.inputs[0];
    check(fmt::format("the bias '{}' must be constant, but is computed at run time", operand(2).name));
  }
  SUBCASE("in a cycle") {
    conv.inputs[0] = conv.outputs[0];
    check(fmt::format("the input '{}' is read, but nothing writes it first", operand(0).name));
  }
  SUBCASE("without attributes") {
    conv.attributes = {};
    check("its attributes are missing, or are those of another operator");
  }
  SUBCASE("a model's input") {
    tosa::tensor& frames = sample.file.tensors[sample.first("SLICE").inputs[0]];
    frames = tosa::detail::make_tensor("frames", tosa::schema::data_type::fp32, {4, 1, 1, 64});
    check_says(import_error(sample.file), {"(SLICE, ", "the input 'frames' holds floats; quantise the model"});
  }
  SUBCASE("control flow") {
    conv.code = tosa::schema::operator_code("WHILE_LOOP");
    conv.name = "WHILE_LOOP";
    check_says(import_error(sample.file), {"(WHILE_LOOP, ", "no lowering"});
  }
}

TEST_CASE("whichever operand of a TOSA operator has the wrong type or shape, the message names the operator") {
  std::array<void (*)(tensor_type&), 3> const changes{
      [](tensor_type& type) {
        type.element = type.element == element_type::i16 ? element_type::boolean : element_type::i16;
      },
      [](tensor_type& type) { type.shape.push_back(2); }, [](tensor_type& type) { type.shape = {3}; }};
  std::set<std::string> seen;
  int refused = 0;
  for (std::string const& name : names_in("tests/models/tosa", ".tosa")) {
    tosa_sample const sample(name);
    for (tosa::operation const& op : sample.file.operations) {
      if (!seen.emplace(op.name).second) continue;
      // The operator alone: what it reads is a constant or an input.
      tosa::file alone{sample.data, sample.file.tensors, {op}, {}, op.outputs};
      for (int const index : std::set(op.inputs.begin(), op.inputs.end()))
        if (!alone.tensors[index].is_constant) alone.inputs.push_back(index);
      for (std::size_t slot = 0; slot <= op.inputs.size(); ++slot) {
        for (auto const change : changes) {
          INFO(op.name, ", operand ", slot);
          tosa::file spoilt = alone;
          tosa::tensor& changed = spoilt.tensors[slot < op.inputs.size() ? op.inputs[slot] : op.outputs[0]];
          change(changed.type);
          changed.stored_bits = 8 * size_bytes(changed.type.element);
          std::string const message = import_error(spoilt);
          if (message.empty()) continue;  // some changes give another valid model
          check_says(message, {fmt::format("operator 0 ({}, ", op.name), "the "});
          ++refused;
        }
      }
    }
  }
  CHECK(seen.size() == boost::mp11::mp_size<flatten<tosa::operators>>::value);
  CHECK(refused > 6 * std::ssize(seen));
}

TEST_CASE("a damaged TOSA file compiles or is refused") {
  dice roll(1);
  for (char const* name : {"npu_avg_pool2d", "npu_concat", "npu_matmul", "npu_pad", "npu_resize_nearest"}) {
    bytes const whole = tosa_sample(name).data;
    check_says(compile<toolchain>(byte_view(whole).first(whole.size() / 2), {}).error().message, {"truncated"});
    for (int turn = 0; turn < 40; ++turn) {
      bytes damaged = whole;
      std::int64_t const at = roll.wide(8, std::ssize(whole) - 1);
      damaged[at] ^= 1 << roll.between(0, 7);
      if (result<compiled_model> const made = compile<toolchain>(damaged, {.verify_passes = true}); !made)
        CHECK_MESSAGE(!made.error().message.starts_with("internal"), name, ", byte ", at, ": ", made.error().message);
    }
  }
}

TEST_CASE("TOSA that is still MLIR is refused with the remedy") {
  using namespace std::string_view_literals;
  for (auto const content :
       {"module {\n  func.func @main(%0: tensor<1xi32>) {\n    %1 = tosa.abs %0"sv, "ML\xefR\r\0tosa\0"sv})
    check_says(compile<toolchain>(bytes_of(content), {}).error().message, {"tosa-opt"});
}

struct acme_double : tosa::one_input {
  static constexpr std::string_view name = "acme.double", custom = "DOUBLE";
  using constraints = list<tosa::is_number<input>, tosa::keeps_type_and_shape<input>>;
  using emits = list<nn::rescale>;

  static value legalize(node_ref op, builder& b) {
    return b.add(nn::rescale{.scale = {2}}, {op[input]}, op.result_type());
  }
};

TEST_CASE("a toolchain adds a CUSTOM operator to TOSA") {
  tosa::file const custom{.tensors = {{"x", {element_type::i8, {3}}}, {"y", {element_type::i8, {3}}}},
                          .operations = {{tosa::schema::operator_code("CUSTOM"), "DOUBLE", {}, {0}, {1}}},
                          .inputs = {0},
                          .outputs = {1}};
  check_says(import_error(custom), {"operator 0 (DOUBLE, 'y')", "no lowering"});

  model ir = tosa::basic_front_end<list<acme_double>>::import(custom).model;
  source_tables tables;
  add_source_ops<list<acme_double>>(tables);
  rewrite(ir, graph_id::main, {.rules = tables.rules, .context = {}});
  CHECK(evaluator(ir).invoke({{-70, 3, 60}})[0] == integers{-128, 6, 120});
}

}  // namespace
}  // namespace npuc::test
