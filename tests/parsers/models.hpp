// The parsers of models: .tflite, TOSA, NNAPI and the text IR. What one accepts is compiled, and run if it is small.
#pragma once

#include "tests/nnapi/damage.hpp"
#include "tests/nnapi/rebuild.hpp"
#include "tests/parsers/damage.hpp"
#include "tests/parsers/parser.hpp"
#include "tests/parsers/soundness.hpp"

#include <numeric>
#include <set>

namespace npuc::test::parsers {

/// An input's choices, such as the variant, depend only on its bytes.
inline dice dice_for(byte_view data) { return dice(std::accumulate(data.begin(), data.end(), std::uint64_t{0})); }

inline void feed_model(byte_view data) {
  dice roll = dice_for(data);
  options const settings = any_variant(roll);
  bytes const aligned(data.begin(), data.end());
  if (std::string const fault = judge_model(aligned, settings).fault; !fault.empty())
    found(fmt::format("{}: {}", describe(settings), fault));
}

inline bytes mutate_model(byte_view data, dice& roll) {
  return damage::damaged_model({data.begin(), data.end()}, roll);
}

inline bool is_small(model const& ir) {
  bool small = true;
  for_each_operator(ir, graph_id::main, [&](node_ref op) {
    for (value const each : results_of(op)) small = small && op.type(each).size_bytes() <= largest_run_bytes;
  });
  return small;
}

/// Holds a compiled graph to what the evaluator gives for its core operators.
inline void compare_with_evaluator(model const& core, bytes const& compiled, options const& settings, dice& roll) {
  if (!is_small(core)) return;
  recording const inputs{seeded_inputs(core, roll)[0]};
  recording expected;
  if (!accepts([&] { expected = evaluate(core, inputs); })) return;
  result<recording> const ran = attempt([&] { return simulate(compiled, inputs); });
  std::string const fault = ran                         ? difference(ran.value(), expected)
                            : is_undefined(ran.error()) ? ""
                                                        : ran.error().message;
  if (!fault.empty()) found(fmt::format("{}: {}", describe(settings), fault));
}

// An NNAPI model has no file format, so this is one.

inline bytes nnapi_bytes(nnapi::plain_model const& model) {
  bytes data;
  put(data, static_cast<std::uint8_t>(model.operands.size()), static_cast<std::uint8_t>(model.operations.size()));
  put_list(data, model.inputs);
  put_list(data, model.outputs);
  for (nnapi::plain_operation const& each : model.operations) {
    put(data, each.type);
    put_list(data, each.inputs);
    put_list(data, each.outputs);
  }
  for (nnapi::plain_operand const& each : model.operands) {
    put(data, each.type, each.lifetime, each.scale, each.zero_point, each.channel_axis);
    put_list(data, each.dimensions);
    put_list(data, each.channel_scales);
    put_list(data, each.data);
  }
  return data;
}

inline nnapi::plain_model nnapi_model(byte_view data) {
  input_reader in{data};
  nnapi::plain_model model;
  model.operands.resize(in.take<std::uint8_t>());
  model.operations.resize(in.take<std::uint8_t>());
  model.inputs = in.take_list<std::uint32_t>();
  model.outputs = in.take_list<std::uint32_t>();
  for (nnapi::plain_operation& each : model.operations)
    each = {in.take<std::int32_t>(), in.take_list<std::uint32_t>(), in.take_list<std::uint32_t>()};
  for (nnapi::plain_operand& each : model.operands) {
    each.type = in.take<nnapi::operand_code>();
    each.lifetime = in.take<nnapi::operand_lifetime>();
    each.scale = in.take<float>();
    each.zero_point = in.take<std::int32_t>();
    each.channel_axis = in.take<std::uint32_t>();
    each.dimensions = in.take_list<std::uint32_t>();
    each.channel_scales = in.take_list<float>();
    each.data = in.take_list<std::uint8_t>();
  }
  return model;
}

inline void feed_nnapi(byte_view data) {
  dice roll = dice_for(data);
  options const settings = any_variant(roll);
  nnapi::converted_model converted;
  if (!accepts([&] { converted = value_or_refuse(nnapi::convert<nnapi::hal_1_3>(nnapi_model(data))); })) return;
  bytes compiled;
  if (accepts([&] { compiled = value_or_refuse(nnapi::prepare<toolchain>(converted, settings)).file; }))
    compare_with_evaluator(converted.ir, compiled, settings, roll);
  else if (is_small(converted.ir))
    accepts([&] { value_or_refuse(nnapi::evaluate(converted, seeded_inputs(converted.ir, roll)[0])); });
}

inline bytes mutate_nnapi(byte_view data, dice& roll) {
  nnapi::plain_model model = nnapi_model(data);
  auto const lacks_operands = [](nnapi::plain_operation const& op) { return op.inputs.empty() || op.outputs.empty(); };
  if (model.operands.empty() || model.operations.empty() || model.outputs.empty() ||
      std::ranges::any_of(model.operations, lacks_operands))
    refuse("there is too little to damage");
  android::damage(model, roll);
  return nnapi_bytes(model);
}

inline std::vector<bytes> nnapi_seeds() {
  std::vector<bytes> seeds;
  dice roll(1);
  for (std::string const& name : names_in("tests/models", ".io")) {
    if (!name.starts_with("npu_") || name.ends_with("_i16") || name.starts_with("npu_fold_")) continue;
    bytes const data = read("tests/models/" + name + ".tflite");
    android::phrasing how{roll.one_in(2), roll.one_in(4), roll.one_in(2)};
    if (roll.one_in(4))
      how.floats = roll.one_in(2) ? nnapi::operand_code::tensor_float16 : nnapi::operand_code::tensor_float32;
    if (auto const model = android::rebuilt(tfl::front_end::read(data), how)) seeds.push_back(nnapi_bytes(*model));
  }
  for (std::string const& name : names_in("tests/models", ".trace"))
    seeds.push_back(
        nnapi_bytes(android::rebuilt_cell(tfl::front_end::read(read("tests/models/" + name + ".tflite")), 2)));
  return seeds;
}

inline void feed_text(byte_view data) {
  static std::vector<op_info const*> const known = [] {
    std::vector<op_info const*> all = op_infos<list<builtin_ops, nn::core_ops>>();
    std::ranges::copy(stock_target({}).tables.source.ops, std::back_inserter(all));
    return all;
  }();
  model ir;
  std::string_view const given(reinterpret_cast<char const*>(data.data()), data.size());
  if (!accepts([&] { ir = value_or_refuse(parse_model(given, known)); })) return;
  std::string const text = to_text(ir);
  result<model> const again = parse_model(text, known);
  if (!again || to_text(again.value()) != text) found("a model changes when it is printed and parsed again");

  dice roll = dice_for(data);
  options const settings = any_variant(roll);
  bytes compiled;
  if (accepts([&] { compiled = value_or_refuse(tfl::compile_graph<toolchain>(ir, settings)).file; }))
    compare_with_evaluator(ir, compiled, settings, roll);
}

/// Replaces one number wherever it stands, or in one place.
inline bytes mutate_text(byte_view data, dice& roll) {
  auto const is_digit = [](std::uint8_t c) { return c >= '0' && c <= '9'; };
  std::vector<byte_view> numbers;
  for (auto at = data.begin(); (at = std::find_if(at, data.end(), is_digit)) != data.end();) {
    auto const first = std::exchange(at, std::find_if_not(at, data.end(), is_digit));
    if (first != data.begin() && (first[-1] == ' ' || first[-1] == '[')) numbers.emplace_back(first, at);
  }
  if (numbers.empty()) refuse("there is no number to damage");
  byte_view const chosen = roll.among(numbers);
  std::string const other = std::to_string(damage::odd_number(roll));
  bool const everywhere = roll.one_in(2);
  bytes text;
  std::uint8_t const* copied = data.data();
  for (byte_view const number : numbers) {
    if (everywhere ? !std::ranges::equal(number, chosen) : number.data() != chosen.data()) continue;
    append(text, {std::exchange(copied, number.data() + number.size()), number.data()});
    append(text, bytes_of(other));
  }
  append(text, {copied, data.data() + data.size()});
  return text;
}

/// The small fixtures, and the core form of each one's last operator.
inline std::vector<bytes> text_seeds() {
  stock_target const target({});
  std::set<bytes> seeds;
  auto const add = [&](model const& ir) {
    if (std::string const text = to_text(ir); text.size() < 3000) seeds.emplace(text.begin(), text.end());
  };
  for (auto const& [folder, extension] :
       {std::pair("tests/models", ".tflite"), std::pair("tests/models/tosa", ".tosa")})
    for (bytes const& data : files_in(folder, extension)) {
      model ir;
      if (!accepts([&] { ir = stock_toolkit().import(stock_toolkit().read(data)).model; })) continue;
      add(ir);
      graph const& main = ir[graph_id::main];
      if (node_ref const last(main, main.operand(main.exit, 0).node); !is_leaf(last))
        accepts([&] { add(isolate_as_core(last, target.tables.source, target.where)); });
    }
  return {seeds.begin(), seeds.end()};
}

}  // namespace npuc::test::parsers
