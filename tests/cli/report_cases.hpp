// What the command tells of a model: the summary, CSV, JSON, C source, the IR, `inspect` and `ops`.
#pragma once

#include "tests/cli/workplace.hpp"

#include <npuc/ir/graphviz.hpp>

#include <boost/algorithm/string/split.hpp>

namespace npuc::cli::as_user {

TEST_CASE_FIXTURE(workplace, "the summary CSV has Vela's columns, and names stay text") {
  succeed(compiling(put("=a,\"b.tflite", test::read(model_path("npu_dense_i8")))));
  std::string text = read_text(path / "out" / "=a,\"b_summary_Ethos_U55_High_End_Embedded.csv");
  std::string const quoted = R"("'=a,""b")";
  text.replace(text.find(quoted), quoted.size(), "name");
  arguments cells;
  boost::split(cells, text, [](char c) { return c == ',' || c == '\r' || c == '\n'; }, boost::token_compress_on);
  constexpr std::size_t columns = 52;
  REQUIRE(cells.size() == 2 * columns + 1);
  auto const cell = [&](std::string const& column) {
    return cells.at(std::ranges::find(cells, column) - cells.begin() + columns);
  };
  CHECK(cell("network") == "name");
  CHECK(cell("accelerator_configuration") == "Ethos_U55_256");
  CHECK(cell("weights_storage_area") == "Off-chip Flash");
  CHECK(cell("off_chip_flash_bandwidth") == "0.46566128730773926");
  CHECK(std::stod(cell("inference_time")) * 500e6 == doctest::Approx(std::stod(cell("cycles_total"))).epsilon(0.01));

  test::fixture const dense("npu_dense_i8");
  tflite::subgraph const& main = dense.file.subgraphs.front();
  CHECK(std::stol(cell("nn_macs")) == main.tensors[main.operations[0].inputs[1]].size_bytes);
  CHECK(std::stoul(cell("sram_feature_map_write_bytes")) == dense.outputs[0][0].size());
}

TEST_CASE_FIXTURE(workplace, "the summary gives each CPU operator once, with its reason") {
  std::string const summary = compile("cpu_custom", {"--verify"});
  check_has(summary, "1 of 2 operators\n  AcmeShuffle (operator 0): it is a custom operator; replace it");
  check_has(summary, "1 AcmeShuffle: no kernel, so both sides ran the same stand-in");

  std::string const ignoring =
      compile("npu_residual_cnn_i8", {"--ignore-ops", "add,SOFTMAX", "--ignore-ops", "CONV_2D", "--verify"});
  for (auto const* const part :
       {"8 of 12 operators", "CONV_2D (operator 0 and 4 more): ", "ADD (operator 3 and 1 more): "})
    check_has(ignoring, part);
  CHECK(inspect({output("npu_residual_cnn_i8")}).get<int>("cpu_operators.CONV_2D") == 5);
}

TEST_CASE_FIXTURE(workplace, "--dump-ir prints the model, or the plan once there is one") {
  check_has(compile("npu_dense_i8", {"--dump-ir", "legalize"}), "nn.matmul");
  check_has(compile("npu_dense_i8", {"--dump-ir", "schedule"}), " at arena+");
  std::string const all = compile("npu_dense_i8", {"--dump-ir", "all"});
  CHECK(all.find("// after place\n") < all.find("// after emit\n"));
  check_has(all, "// after emit\n");

  outcome const failed = call(compiling(model_path("npu_dense_i8"), {"--dump-ir=fuse", "--arena-cache-size=16"}));
  CHECK(failed.status == 1);
  check_has(failed.out, "graph @0");
}

TEST_CASE_FIXTURE(workplace, "--graphviz draws graphs and plans, and --timing lists each pass") {
  std::string const text = compile("npu_lstm_stacked_i8", {"--graphviz", "legalize,schedule", "--timing"});
  for (auto const* const part : {"\nplace ", "\nschedule ", "\n(total) "}) check_has(text, part);
  check_has(read_text(path / "out/npu_lstm_stacked_i8_after_legalize.dot"), R"(label="nn.scan  #1\l)");
  check_has(read_text(path / "out/npu_lstm_stacked_i8_after_schedule.dot"), R"(label="repeat )");
}

// A model's names reach a drawing only within attributes. DOT gives a meaning to quotes, backslashes and entities.
TEST_CASE("names stay text in Graphviz") {
  CHECK(npuc::detail::dot_label("=\"]; \\N &lt;b> */\n\r\\") == R"("=\"]; \\N &amp;lt;b> */\l?\\")");
  model ir;
  builder b(ir);
  tensor_type const type{element_type::i8, {1}};
  b.yield({b.add(foreign{"&lt;b>\n"}, {b.argument(type)}, type)});
  check_has(to_dot(ir), R"(&amp;lt;b>\l)");
}

TEST_CASE_FIXTURE(workplace, "--emit-c gives the model's interface and exactly its operators") {
  std::string const name = "mixed_float_ends";
  compile(name, {"--emit-c", "--c-name", "3-way", "--c-section", "nn_model", "--cpu-tensor-alignment", "64"});
  std::string const header = read_text(path / "out/3-way_model.h");
  check_has(header, fmt::format("#define MODEL_3_WAY_MODEL_BYTES {}\n", fs::file_size(output(name))));
  for (auto const* const part : {"typedef float model_3_way_input_0_t;", "MODEL_3_WAY_ARENA_ALIGNMENT 64\n",
                                 "OPERATOR_COUNT 3\n", "AddDequantize()", "AddQuantize()", "AddEthosU()"})
    check_has(header, part);
  check_has(read_text(path / "out/3-way_model.cc"), R"(section("nn_model"))");
  check_has(compile("cpu_custom", {"--emit-c"}), "tflite-micro has no kernel for AcmeShuffle");
}

TEST_CASE_FIXTURE(workplace, "the layers account for all cycles and MACs, and the buffers for the SRAM") {
  for (std::string const name : {"npu_heavy_cnn_i8", "npu_residual_cnn_i8", "npu_lstm_stacked_i8", "mixed_cpu_between",
                                 "npu_concat_depth_i8", "mixed_lstm_then_cpu"}) {
    for (arguments const& flags : {arguments{}, {"--optimise=Size"}, {"--accelerator-config=ethos-u85-256"}}) {
      INFO(name, " ", fmt::to_string(fmt::join(flags, " ")));
      compile(name, flags);
      bytes const plain = test::read(output(name));
      auto const facts = facts_from(compiling(model_path(name), flags));
      CHECK(test::read(output(name)) == plain);

      auto const sum = [&](char const* list, char const* key) {
        double total = 0;
        for (auto const& entry : facts.get_child(list)) total += entry.second.get(key, 0.0);
        return total;
      };
      auto const cycles = inspect({output(name)}).get<double>("cycles");
      CHECK(std::abs(sum("layers", "cycles") + facts.get<double>("handover_cycles") - cycles) <=
            facts.get_child("layers").size());
      int const idle_cycles = facts.get<int>("handover_cycles") - 2000 * (facts.get<int>("npu_islands") - 1);
      CHECK((name == "mixed_lstm_then_cpu" ? idle_cycles > 0 && idle_cycles < 1000 : idle_cycles == 0));
      CHECK(sum("layers", "macs") == facts.get<double>("macs"));
      CHECK_FALSE(facts.get_child("tradeoff").empty());
      int top = 0;
      for (auto const& [key, block] : facts.get_child("buffers")) {
        CHECK(block.get<double>("end") <= cycles);
        if ((block.get<std::string>("area") == "cache") == (facts.get<int>("cache_bytes") != 0))
          top = std::max(top, block.get<int>("offset") + block.get<int>("bytes"));
      }
      if (top != 0) CHECK(top == facts.get<int>("sram_bytes"));
    }
  }
}

TEST_CASE_FIXTURE(workplace, "a gather by DMA counts as its layer's work") {
  auto const facts = facts_from(compiling(model_path("u85_gather_long_i8"), {"--accelerator-config=ethos-u85-128"}));
  for (auto const& [key, layer] : facts.get_child("layers"))
    CHECK((layer.get("kind", "") != "GATHER" || layer.get("limit", "") == "dma"));
  auto const is_gather = [](auto const& entry) { return entry.second.get("kind", "") == "gather"; };
  CHECK(std::ranges::any_of(facts.get_child("timeline"), is_gather));
}

TEST_CASE_FIXTURE(workplace, "each layer has its own MACs, and a slower memory becomes the limit") {
  auto const layers_with = [&](arguments const& flags) {
    std::vector<boost::property_tree::ptree> layers;
    for (auto const facts = facts_from(compiling(model_path("mixed_cpu_between"), flags));
         auto const& entry : facts.get_child("layers"))
      layers.push_back(entry.second);
    return layers;
  };
  auto const layers = layers_with({"--accelerator-config=ethos-u55-32", "--memory-mode=Sram_Only"});
  CHECK(layers.at(0).get<int>("macs") == 6 * 5 * 7 * 3 * 3 * 3);
  CHECK(layers.at(1).get<std::string>("runs_on") == "cpu");
  CHECK(layers.at(2).get<int>("macs") == 6 * 5 * 7 * 3 * 3 * 7);
  CHECK(layers.at(2).get<std::string>("limit") == "macs");

  std::string const slow =
      put("slow.ini", bytes_of(std::string_view("[System_Config.Slow]\nSram_clock_scale=0.01\n"
                                                "inherit=System_Config.Ethos_U55_High_End_Embedded")));
  CHECK(layers_with({"--config", slow, "--system-config=Slow", "--memory-mode=Sram_Only"})
            .at(2)
            .get<std::string>("limit") == "sram");
}

TEST_CASE_FIXTURE(workplace, "names stay text in JSON and in the report") {
  std::string const name = "<!--<script>\"\\\u00e9\u6a21";
  std::string const model = put(name + ".tflite", test::read(model_path("cpu_custom")));
  auto const facts = facts_from(compiling(model, {"--report", path / "r.html"}));
  CHECK(facts.get<std::string>("model") == name);
  check_has(facts.get_child("fallbacks").front().second.get<std::string>("remedy"), "replace it");
  CHECK(read_text(path / "r.html").find("<!--") == std::string::npos);
}

TEST_CASE_FIXTURE(workplace, "inspect measures either compiler's output") {
  std::string const theirs = vela_path("mixed_cpu_between.ethos-u55-128");
  auto const figures = inspect({theirs});
  CHECK(figures.get<std::string>("accelerator") == "ethos-u55-128");
  CHECK(figures.get<std::uintmax_t>("file_bytes") == fs::file_size(theirs));
  CHECK(figures.get<int>("npu_islands") == 2);
  CHECK(figures.get<int>("kernel_operations") == 3);
  CHECK(figures.get<int>("cpu_operators.L2_NORMALIZATION") == 1);
  CHECK(figures.get<int>("sram_bytes") == figures.get<int>("arena_bytes"));
  CHECK(figures.get<int>("cycles") > 2000);
  CHECK(inspect({theirs, "--memory-mode", "Sram_Only"}).get<int>("cycles") < figures.get<int>("cycles"));
  check_has(succeed({"inspect", theirs, "--disassemble"}), "ELEMENTWISE 1 (add)");
  check_refused({"inspect", model_path("npu_dense_i8")}, "is not compiled");

  std::string const summary = compile("npu_heavy_cnn_i8", {"--memory-mode", "Sram_Only"});
  std::string const again = succeed({"inspect", output("npu_heavy_cnn_i8")});
  CHECK(summary.starts_with(again.substr(0, again.find("On the CPU"))));
}

TEST_CASE("ops gives a variant's constraints") {
  std::string const list = succeed({"ops", "--accelerator-config", "ethos-u65-256"});
  for (auto const* const part : {"covers ethos-u65-256.", "\nCONV_2D\n", "(CIFG)", "\nnn.conv\n"})
    check_has(list, part);
  CHECK(list.find("ethos-u85") == std::string::npos);
}

TEST_CASE("the page of operators is up to date") {
  bool const is_current = succeed({"ops", "--markdown"}) == read_text("docs/operators.md");
  CHECK_MESSAGE(is_current, "make it again: ./run ops --markdown > docs/operators.md");
}

}  // namespace npuc::cli::as_user
