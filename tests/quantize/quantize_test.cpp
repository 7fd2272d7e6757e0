// Fusion, the recipe and whole models. Expected values are worked by hand, or recorded from Keras.
#include "tests/support/running.hpp"

#include <npuc/cli/npy.hpp>
#include <npuc/cli/npz.hpp>
#include <npuc/quantize.hpp>

#include <doctest/doctest.h>

namespace npuc::real {
namespace {

model float_graph(std::string const& text) {
  return value_or_refuse(parse_model<float_ops>("graph @0 {" + text + "}"));
}

std::string refusal_of(std::string const& text) {
  result<model> const parsed = parse_model<float_ops>("graph @0 {" + text + "}");
  return parsed ? "none" : parsed.error().message;
}

/// The constant operands of the only LSTM, as "SLOT: NUMBERS" in the order of the slots.
std::string operands_of_lstm(model const& ir) {
  std::vector<std::string> found;
  for_each_operator(ir, graph_id::main, [&](node_ref op) {
    for (port const& at : op.is<lstm>() ? std::span<port const>(lstm::ports) : std::span<port const>{})
      if (auto const numbers = op[at] ? known(op, op[at]) : std::nullopt)
        found.push_back(fmt::format("{}: {}", at.slot, fmt::join(*numbers, " ")));
  });
  return fmt::format("{}", fmt::join(found, ", "));
}

std::string fused(std::string const& text) { return operands_of_lstm(prepare(float_graph(text)).ir); }

constexpr char const* simple = R"(
  %x = argument : f32[1, 2]
  %w = constant [1, 2, 3, 4,  5, 6, 7, 8,  9, 10, 11, 12] : f32[3, 4]
  %b = constant [21, 22, 23, 24] : f32[4]
  %y = real.lstm_cell_simple(%x, %w, %b) : f32[1, 1]
  yield(%y))";

constexpr char const* coupled_and_normalised = R"(
  %x = argument : f32[1, 1]
  %w = constant [1, 2, 3, 4, 5, 6,  7, 8, 9, 10, 11, 12] : f32[2, 6]
  %b = constant [21, 22, 23, 24, 25, 26] : f32[6]
  %p = constant [31, 32] : f32[2, 1]
  %l = constant [41, 42, 43, 44, 45, 46, 47, 48] : f32[8]
  %y = real.layer_normalized_lstm_cell_simple(%x, %w, %b, %p, %l) {coupled = true} : f32[1, 1]
  yield(%y))";

std::string keras(std::string const& attributes, std::string const& sizes) {
  return fmt::format(R"(
  %x = argument : f32[{1}]
  %h = argument : f32[1, 1]
  %c = argument : f32[1, 1]
  %w = constant [1, 2, 3, 4] : f32[1, 4]
  %r = constant [5, 6, 7, 8] : f32[1, 4]
  %b = constant [0.25, 0.5, 0.75, 0] : f32[4]
  %ys, %y, %last = real.keras_lstm(%x, %h, %c, %w, %r, %b) {{{0}}} : f32[{1}], f32[1, 1], f32[1, 1]
  yield(%ys, %last))",
                     attributes, sizes);
}

// The canonical slots are i, f, g, o: 1-4 for the input, 5-8 recurrent, 12-15 the biases, 20-23 the layer norms.
TEST_CASE("LSTMCellSimple has its blocks in the order g, i, f, o") {
  CHECK(fused(simple) == "1: 2 6, 2: 3 7, 3: 1 5, 4: 4 8, 5: 10, 6: 11, 7: 9, 8: 12, 12: 22, 13: 23, 14: 21, 15: 24");
}

TEST_CASE("with coupled gates the order is g, f, o, but the layer norm keeps a block for i") {
  CHECK(fused(R"(
    %x = argument : f32[1, 1]
    %w = constant [1, 2, 3,  4, 5, 6] : f32[2, 3]
    %b = constant [21, 22, 23] : f32[3]
    %y = real.lstm_cell_simple(%x, %w, %b) {coupled = true} : f32[1, 1]
    yield(%y))") == "2: 2, 3: 1, 4: 3, 6: 5, 7: 4, 8: 6, 13: 22, 14: 21, 15: 23");
  CHECK(fused(coupled_and_normalised) == "2: 3 4, 3: 1 2, 4: 5 6, 6: 9 10, 7: 7 8, 8: 11 12, 13: 23 24, 14: 21 22, "
                                         "15: 25 26, 16: 31 32, 17: 0, 21: 45 46, 22: 41 42, 23: 47 48");
}

TEST_CASE("the Keras LSTM has its blocks in the order i, f, g, o, and may run backwards") {
  CHECK(fused(keras("", "1, 2, 1")) ==
        "1: 1, 2: 2, 3: 3, 4: 4, 5: 5, 6: 6, 7: 7, 8: 8, 12: 0.25, 13: 0.5, 14: 0.75, 15: 0");
  auto const first_output = [](std::string const& text) {
    float_model const ready = prepare(float_graph(text));
    interpreter run(ready.ir);
    run_sample(run, ready, {{0, -0.25F}, {0}, {0}}, 0, true);
    return run.results()[0][0];
  };
  // x = 0: sigmoid(0) tanh(sigmoid(0.25) tanh(0.75)) = 0.5 tanh(0.562177 * 0.635149). x = -0.25 makes the candidate 0.
  CHECK(first_output(keras("", "1, 2, 1")) == doctest::Approx(0.171314));
  CHECK(first_output(keras("time_major = true", "2, 1, 1")) == doctest::Approx(0.171314));
  CHECK(first_output(keras("go_backwards = true", "1, 2, 1")) == doctest::Approx(0));
}

TEST_CASE("a composite's wrong shape is refused by name") {
  auto const check = [](std::string text, std::string_view old, std::string_view by, char const* expected) {
    std::string const found = refusal_of(text.replace(text.find(old), old.size(), by));
    CHECK_MESSAGE(found.find(expected) != std::string::npos, found);
  };
  check(simple, "f32[3, 4]", "f32[4, 3]", "real.lstm_cell_simple: the weights must have 4 equal blocks of columns");
  check(simple, "f32[3, 4]", "f32[12]", "the weights must have rank 2");
  check(simple, "f32[4]", "f32[2, 2]", "the bias must be f32[4], not f32[2, 2]");
  check(coupled_and_normalised, ", 47, 48] : f32[8]", "] : f32[6]", "the layer-norm scale must be f32[8], not f32[6]");
  check(coupled_and_normalised, "[31, 32] : f32[2, 1]", "[31] : f32[1, 1]", "the projection must be f32[2, 1]");
  check(keras("", "1, 2, 1"), "8] : f32[1, 4]", "8] : f32[4, 1]", "the recurrent kernel must be f32[1, 4]");
}

/// Each as ROLE:TYPE, with its fixed scale as a power of two, or with + for a power of two that calibration finds.
std::string inner_values_of(std::string const& text, element_type hidden) {
  model ir = prepare(float_graph(text)).ir;
  expand_cells(ir, [&](node_id /*cell*/) { return hidden; });
  std::string found;
  for_each_operator(ir, graph_id::main, [&](node_ref op) {
    if (auto const each = op.as<named>())
      found += fmt::format("{}:{}{}{} ", (*each)->role, name_of((*each)->type),
                           (*each)->scale > 0 ? fmt::format("{}", std::log2((*each)->scale)) : "",
                           (*each)->power_of_two ? "+" : "");
  });
  return found;
}

TEST_CASE("the recipe names each inner value, with its type") {
  CHECK(inner_values_of(simple, element_type::i16) ==
        "gates_sum:i16-12+ gates:i16-15 candidate_sum:i16-12+ candidate:i16-15 cell:i16+ hidden:i16 ");
  CHECK(inner_values_of(coupled_and_normalised, element_type::i8) ==
        "forget_sum:i16 forget_normalised:i16-12+ forget:i16-15 "
        "candidate_sum:i16 candidate_normalised:i16-12+ candidate:i16-15 cell:i16+ "
        "output_sum:i16 output_normalised:i16-12+ output:i16-15 hidden:i8 projection:i8 ");
}

TEST_CASE("calibration sees the cell at every step") {
  // The forget gate is open while x = 10 and shut at x = -10, so the cell climbs to 3 and ends at 0.
  float_model const ready = prepare(float_graph(R"(
    %x = argument : f32[1, 4, 1]
    %zero = constant [0] : f32[1, 1]
    %w = constant [9, 9, 9, 9] : f32[1, 4]
    %r = constant [0, 0, 0, 0] : f32[1, 4]
    %b = constant [0, 0, 0, 0] : f32[4]
    %ys, %y, %c = real.keras_lstm(%x, %zero, %zero, %w, %r, %b) : f32[1, 4, 1], f32[1, 1], f32[1, 1]
    yield(%y))"));
  model ir = ready.ir.clone();
  graph_id const body = node_ref(ir[graph_id::main], expand_cells(ir).begin()->first).as<nn::scan>().value()->body;
  interpreter run(ir);
  std::vector<range> const ranges = calibrate(run, ready, {{10, 10, 10, -10}}, {}).ranges;
  CHECK(ranges[run(ir[body].operand(ir[body].exit, 1), body).index].high >= doctest::Approx(3));
}

TEST_CASE("a range is widened where its farthest samples lie far apart") {
  auto const high = [](floats const& each, std::size_t size) {
    range_estimate seen;
    for (float const x : each) seen.include(floats(size, x));
    CHECK(seen.expected().low == 0);
    return seen.expected().high;
  };
  CHECK(high({6, 6, 6, 6, 6, 1}, 1) == 6);
  CHECK(high({1, 2, 3, 4, 5, 6}, 1) == 12);  // at most doubled
  CHECK(high({1, 2, 3, 4, 5, 6}, 100000) == 6);
  // The tail is 2.5, so 106 + 2.5 ln(12 * 255^2 * 2.5 / 106 / 6).
  CHECK(high({101, 102, 103, 104, 105, 106}, 1) == doctest::Approx(126.071));
}

TEST_CASE("weights of inputs that move together are rounded so that their errors cancel") {
  row_sample together(3), apart(3);
  for (int turn = 0; turn < 30; ++turn) {
    together.include(floats{1, 1, 1});
    apart.include(floats{1, 0, 0, 0, 1, 0, 0, 0, 1});
  }
  auto const rounded = [](row_sample const& seen, floats weights) {
    correlation(seen).round(weights, 127);
    return weights;
  };
  CHECK(rounded(apart, {0.4F, 0.4F, 200}) == floats{0, 0, 127});
  CHECK(rounded(together, {0.4F, 0.4F, 0.4F}) == floats{0, 1, 0});  // 1.2 in all
  CHECK(rounded(together, {3, -4, 5}) == floats{3, -4, 5});
}

/// The output of a graph of one input, which is calibrated on `given` and then takes its first numbers.
floats on_npu(std::string const& text, floats const& given, element_type width) {
  bytes const file = value_or_refuse(npuc::quantize(float_graph(text), {given}, {.activations = width}));
  tflite::subgraph const main = tfl::front_end::read(file).subgraphs[0];
  format const in = format_of(main.tensors[main.inputs[0]]), out = format_of(main.tensors[main.outputs[0]]);
  integers codes(main.tensors[main.inputs[0]].size_bytes / size_bytes(width));
  std::ranges::transform(codes, given, codes.begin(), [&](std::int64_t /*zero*/, float x) { return in.encode(x); });
  floats found;
  for (std::int64_t const code :
       unpack(width, test::simulate(value_or_refuse(compile<toolchain>(file, {})).file, {{pack(width, codes)}})[0][0]))
    found.push_back(out.decode(code));
  return found;
}

TEST_CASE("extreme values leave the others their precision") {
  for (element_type const width : {element_type::i8, element_type::i16}) {
    CHECK(on_npu(R"(
      %x = argument : f32[2]
      %padding = constant [-3e38] : f32[1]
      %padded = nn.concat(%padding, %x) : f32[3]
      %y = real.reduce(%padded) {kind = max} : f32[1]
      yield(%y))",
                 {-1, -0.5F}, width)[0] == doctest::Approx(-0.5).epsilon(0.01));
    CHECK(on_npu(R"(
      %x = argument : f32[1, 2]
      %w = constant [1, 2] : f32[1, 2]
      %sum = real.matmul(%x, %w) : f32[1, 1]
      %never_fires = real.unary(%sum) {f = {low = 0}} : f32[1, 1]
      yield(%never_fires))",
                 {-100, -50}, width) == floats{0});
  }
  CHECK(on_npu(R"(
    %x = argument : f32[2]
    %y = real.unary(%x) {f = {kind = log}} : f32[2]
    yield(%y))",
               {1e-6F, 2.55F}, element_type::i8)[0] == doctest::Approx(std::log(0.01)).epsilon(0.02));
  result<bytes> const masked = npuc::quantize(float_graph(R"(
    %x = argument : f32[2]
    %mask = constant [0, -1e9] : f32[2]
    %y = real.binary(%x, %mask) : f32[2]
    yield(%y))"),
                                              {{1, 2}});
  REQUIRE(!masked);
  CHECK(masked.error().message.find("if it is a mask") != std::string::npos);
}

TEST_CASE("a dense layer on two inputs is a simple RNN only if its output is also handed back") {
  auto const is_state = [](char const* outputs) {
    return prepare(float_graph(fmt::format(R"(
      %a = argument : f32[1, 1]
      %b = argument : f32[1, 2]
      %both = nn.concat(%a, %b) {{axis = 1}} : f32[1, 3]
      %w = constant [0.1, 0.2, 0.3, 0.4, 0.5, 0.6] : f32[2, 3]
      %sum = real.matmul(%both, %w) : f32[1, 2]
      %y = real.unary(%sum) {{f = {{kind = tanh}}}} : f32[1, 2]
      yield({}))",
                                           outputs)))
        .inputs[1]
        .fed_from.has_value();
  };
  CHECK_FALSE(is_state("%y"));
  CHECK(is_state("%y, %y"));
}

/// A model of tests/models/float, with what Keras made of its samples.
struct float_fixture {
  explicit float_fixture(std::string const& name)
      : data(test::read("tests/models/float/" + name + ".tflite")),
        ready(prepare(value_or_refuse(tflite::read_file(data)))) {
    std::map<std::string, floats> arrays;
    for (cli::npz_member const& each :
         value_or_refuse(cli::read_npz(test::read("tests/models/float/" + name + ".npz"))))
      arrays[each.name] = from_bits(unpack(element_type::f32, value_or_refuse(cli::read_npy(each.npy)).data));
    for (model_input const& input : ready.inputs)
      given.push_back(input.fed_from ? floats{} : arrays.at(input.aliases.at(0)));
    while (expected.size() < ready.output_names.size())
      expected.push_back(arrays.at(fmt::format("expected_{}", expected.size())));
  }

  [[nodiscard]] std::string layers() const {
    std::string found;
    for_each_operator(ready.ir, graph_id::main, [&](node_ref op) {
      visit_cell(op, [&]<class Cell>(op_ref<Cell> const& cell) {
        found += fmt::format("{} {}; ", Cell::title, cell.result_type().shape[0]);
      });
    });
    return found;
  }

  /// Of the worst output, relative to its RMS. Each of `found` holds the first invocations of one output.
  [[nodiscard]] double error(std::vector<floats> const& found) const {
    double worst = 0;
    for (auto exact = expected.begin(); floats const& output : found) {
      auto const squared_miss = [](double x, double y) { return (x - y) * (x - y); };
      double const missed =
          std::inner_product(output.begin(), output.end(), exact++->begin(), 0., std::plus{}, squared_miss);
      worst = std::max(worst, std::sqrt(missed / std::inner_product(output.begin(), output.end(), output.begin(), 0.)));
    }
    return worst;
  }

  [[nodiscard]] double float_error() const {
    interpreter run(ready.ir);
    std::vector<floats> found(expected.size());
    for (std::size_t index = 0; index < test::invocations; ++index) {
      run_sample(run, ready, given, index, index == 0);
      for (auto to = found.begin(); std::span<float> const from : run.results())
        std::ranges::copy(from, std::back_inserter(*to++));
    }
    return error(found);
  }

  /// State goes back in as it comes out.
  [[nodiscard]] double error_on_npu(bytes const& compiled) const {
    tflite::file const file = tfl::front_end::read(compiled);
    tflite::subgraph const& main = file.subgraphs[0];
    ethosu::sim::machine device(file, {}, ethosu::sim::load_stock_stream);
    std::vector<floats> found(expected.size());
    std::vector<bytes> outputs;
    for (std::size_t index = 0; index < test::invocations; ++index) {
      std::vector<bytes> inputs;
      for (model_input const& input : ready.inputs) {
        format const how = format_of(main.tensors[main.inputs[inputs.size()]]);
        integers codes(element_count(input.shape));
        for (std::size_t at = 0; at < codes.size() && !input.fed_from; ++at)
          codes[at] = how.encode(given[inputs.size()][index * codes.size() + at]);
        inputs.push_back(input.fed_from && index > 0 ? outputs[*input.fed_from] : pack(how.type, codes));
      }
      outputs = device.invoke(inputs);
      for (std::size_t at = 0; at < outputs.size(); ++at)
        for (format const how = format_of(main.tensors[main.outputs[at]]);
             std::int64_t const code : unpack(how.type, outputs[at]))
          found[at].push_back(how.decode(code));
    }
    return error(found);
  }

  bytes data;
  float_model ready;
  samples given;
  std::vector<floats> expected;
};

TEST_CASE("what exporters write is recognised, and follows Keras on the NPU in both widths") {
  std::map<std::string, std::string> const unusual{{"gru_both_ways", "GRU 5; GRU 5; "},
                                                   {"gru_decoder", "GRU 1; GRU 1; GRU 1; "},
                                                   {"gru_state_io", "GRU 1; "},
                                                   {"lookalike", ""},
                                                   {"lstm_autoencoder", "LSTM 5; LSTM 5; "},
                                                   {"lstm_both_ways", "LSTM 5; LSTM 5; "},
                                                   {"lstm_gated_stack", "LSTM 5; LSTM 5; "},
                                                   {"gru_keyword_spotter", "GRU 4; "}};
  std::map<char, std::string> const usual{{'g', "GRU 5; "}, {'l', "LSTM 5; "}, {'r', "simple RNN 5; "}};
  dice roll(1);
  for (std::string const& name : test::names_in("tests/models/float", ".tflite")) {
    CAPTURE(name);
    float_fixture const source(name);
    CHECK(source.layers() == (unusual.contains(name) ? unusual.at(name) : usual.at(name[0])));
    bool const has_rounded_weights = name == "lstm_hybrid" || name == "lstm_unrolled";
    CHECK(source.float_error() < (has_rounded_weights ? 0.015 : 1e-5));
    for (auto const& [width, bound] : {std::pair(element_type::i8, 0.07), std::pair(element_type::i16, 0.02)}) {
      quantised_model const made = quantize(source.ready, source.given, {.activations = width});
      for (auto const& [scan, layer] : made.recurrent) CHECK(layer.is_fused == (name == "lstm_stateful"));
      compiled_model const compiled = value_or_refuse(compile<toolchain>(
          made.file,
          test::any_setup(width == element_type::i8 ? roll.among(ethosu::u55_rows) : roll.among(ethosu::u85_rows),
                          roll)));
      REQUIRE(compiled.fallbacks.empty());
      CHECK(source.error_on_npu(compiled.file) < bound);
    }
  }
}

TEST_CASE("the compiler rolls written steps up again, the first too") {
  for (auto const* const name : {"lstm_while", "lstm_state_io", "lstm_both_ways", "lstm_gated_stack", "gru_while",
                                 "gru_stateful", "rnn_while"}) {
    CAPTURE(name);
    float_fixture const source(name);
    std::string text;
    options settings;
    settings.after_pass = [&](std::string_view pass, compilation const& job) {
      text = pass == reroll::name ? to_text(job.model) : text;
    };
    value_or_refuse(compile<toolchain>(quantize(source.ready, source.given).file, settings));
    std::ptrdiff_t loops = 0;
    for (std::size_t at = 0; (at = text.find("steps = 5", at + 1)) != std::string::npos;) ++loops;
    CHECK(loops == std::ranges::count(source.layers(), ';'));
  }
}

/// Keeps a simple RNN's state in 8 bits.
struct narrow_recipe : standard_recipe {
  using standard_recipe::step;
  static std::vector<value> step(op_ref<rnn> const& op, step_builder& b) {
    return {b.name(standard_recipe::step(op, b)[0], "state", {.type = element_type::i8, .scale = 0x1p-3F})};
  }
};

TEST_CASE("a vendor's recipe takes the standard one's place") {
  float_fixture const source("rnn_while");
  auto const error_with = [&](quantize_options const& settings) {
    return source.error_on_npu(
        value_or_refuse(compile<toolchain>(value_or_refuse(npuc::quantize(source.data, source.given, settings)), {}))
            .file);
  };
  // Steps of 1/8 give an RMS error of at least 1/8 / sqrt(12), on values below 1.
  CHECK(error_with({.activations = element_type::i16}) < 0.02);
  CHECK(error_with({.activations = element_type::i16, .recipe = expand_cells<narrow_recipe>}) > 0.03);
}

}  // namespace
}  // namespace npuc::real
