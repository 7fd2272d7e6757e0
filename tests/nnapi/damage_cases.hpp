// Models that are damaged at random.
#pragma once

#include "tests/nnapi/calling.hpp"
#include "tests/nnapi/damage.hpp"

#include <cstdlib>

namespace npuc::test::android {

/// The operations that no fixture has: those on integers, or those that need floats.
inline plain_model sundry_operations(bool with_floats) {
  plain_model model;
  nnapi::plain_operand const codes{tensor_quant8_asymm, {}, 0.5F, 9};
  auto const input = [&](nnapi::operand_code type, indices sizes) {
    return model.add({type, std::move(sizes), type == codes.type ? 0.25F : 0, 0, subgraph_input});
  };
  auto const list = [&](int first, int second) { return model.add({tensor_int32, {2}}, std::vector{first, second}); };
  if (with_floats) {
    std::uint32_t const reals = finish(model, "FILL", {list(2, 3), input(float32, {})}, {tensor_float32});
    std::uint32_t const bent = finish(model, "ELU", {reals, model.add_float32(2)}, {tensor_float32});
    finish(model, "DEQUANTIZE", {finish(model, "QUANTIZE", {bent}, codes)}, {tensor_float16});
    return model;
  }
  std::uint32_t const negated = finish(model, "LOGICAL_NOT", {input(tensor_bool8, {2, 1})}, {tensor_bool8});
  finish(model, "LOGICAL_OR", {negated, input(tensor_bool8, {3})}, {tensor_bool8});
  finish(model, "FILL", {list(2, 2), finish(model, "RANK", {negated}, {int32})}, {tensor_int32});
  std::uint32_t made = finish(model, "MAXIMUM", {input(codes.type, {2, 3, 4}), input(codes.type, {4})}, codes);
  made = finish(model, "MEAN", {made, list(0, 1), model.add_int32(1)}, codes);
  made = finish(model, "EXPAND_DIMS", {made, model.add_int32(-1)}, codes);
  finish(model, "RELU6", {finish(model, "SQUEEZE", {made, list(0, 3)}, codes)}, codes);
  return model;
}

inline bool is_small(graph const& main) {
  return std::ranges::all_of(main.order(), [&](node_id id) {
    node_ref const op(main, id);
    return op.result_count() == 0 || op.result_type().count() <= 1 << 16;
  });
}

/// What has no obstacle must evaluate, and what is said to be supported must compile and give the same.
inline void check_keeps_its_word(converted_model const& model, dice& roll) {
  options const settings = roll.among(each_family());
  std::vector<std::string> const said = answers(model, settings);
  if (!is_small(model.main()) || !std::ranges::all_of(model.operations, &nnapi::operation_status::is_supported)) return;
  recording const inputs{seeded_inputs(model.ir, roll)[0]};
  recording const outputs = on_host(model, inputs);
  if (std::ranges::count(said, "yes") != std::ssize(said)) return;
  INFO(settings.target);
  // A bias near 2^31 overflows the reference's sum too. The simulator says so.
  if (result<recording> const ran = attempt([&] { return on_npu(model, inputs, settings); }))
    CHECK(difference(ran.value(), outputs) == "");
  else
    CHECK_MESSAGE(ran.error().message.find("an accumulator with its bias") != std::string::npos, ran.error().message);
}

TEST_CASE("a damaged model is refused with the place of the damage, or else it works") {
  char const* const asked = std::getenv("NPUC_DAMAGES");
  int const turns = asked != nullptr ? std::stoi(asked) : 5;
  dice roll(4);
  auto const try_damages = [&](plain_model const& sound, int count) {
    for (int turn = 0; turn < count; ++turn) {
      INFO("turn ", turn);
      plain_model model = sound;
      for (int left = roll.between(1, 3); left > 0; --left) damage(model, roll);
      if (result<converted_model> const made = nnapi::convert<nnapi::hal_1_3>(model))
        CHECK_NOTHROW(check_keeps_its_word(made.value(), roll));
      else
        CHECK_MESSAGE(
            (made.error().message.starts_with("operation") || made.error().message.starts_with("the model's")),
            made.error().message);
    }
  };
  for (bool const with_floats : {false, true}) {
    REQUIRE(complaint_about(sundry_operations(with_floats)) == "none");
    try_damages(sundry_operations(with_floats), 20 * turns);
  }
  for (std::string const& name : names_in("tests/models", ".trace")) {
    INFO(name);
    try_damages(rebuilt_cell(fixture(name).file, 2), turns);
  }
  for_each_expressible_fixture([&](fixture const& original) {
    phrasing const how{roll.one_in(2), roll.one_in(4), true,
                       roll.one_in(4) ? std::optional(tensor_float16) : std::nullopt};
    if (auto const model = rebuilt(original.file, how)) try_damages(*model, turns);
  });
}

}  // namespace npuc::test::android
