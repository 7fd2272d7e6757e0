// Damages an NNAPI model by meaning.
#pragma once

#include <npuc/conformance/dice.hpp>
#include <npuc/nnapi/model.hpp>

#include <cmath>

namespace npuc::test::android {

/// The model must have operands and outputs, and so must each of its operations.
inline void damage(nnapi::plain_model& model, dice& roll) {
  auto const any = [&](auto& items) -> auto& { return items[roll.wide(0, std::ssize(items) - 1)]; };
  auto const number = [&] {
    constexpr int huge_float = 0x7F000000, infinite_float = 0x7F800000;
    return roll.among(
        std::array{0, 1, 2, 3, 7, -1, -2, 127, 1 << 15, 1 << 30, INT32_MAX, INT32_MIN, huge_float, infinite_float});
  };
  auto const scale = [&] { return roll.among(std::array{0.F, -1.F, 1e-40F, 1e-9F, 1e9F, 3e38F, std::nanf("")}); };
  auto const index = [&] { return roll.wide(0, std::ssize(model.operands)); };
  nnapi::plain_operand& operand = any(model.operands);
  nnapi::plain_operation& operation = any(model.operations);
  switch (roll.between(0, 19)) {
  case 0: operand.type = static_cast<nnapi::operand_code>(roll.between(-1, 16)); break;
  case 1: operand.lifetime = static_cast<nnapi::operand_lifetime>(roll.between(-1, 7)); break;
  case 2: operand.dimensions.resize(roll.between(0, 9), 1); break;
  case 3:
  case 4:
    if (!operand.dimensions.empty()) any(operand.dimensions) = number();
    break;
  case 5:
  case 6: (operand.channel_scales.empty() ? operand.scale : any(operand.channel_scales)) = scale(); break;
  case 7: operand.channel_axis = operand.zero_point = number(); break;
  case 8: operand.data.resize(roll.wide(0, std::ssize(operand.data) + 1)); break;
  case 9: operation.type = roll.between(-1, 102); break;
  case 10: any(operation.inputs) = index(); break;
  case 11: any(roll.one_in(2) ? operation.outputs : model.outputs) = index(); break;
  case 12: operation.inputs.resize(roll.wide(1, std::ssize(operation.inputs) + 1)); break;
  case 13: std::swap(operation, any(model.operations)); break;
  default:
    if (operand.data.size() >= 4) store(&operand.data[4 * roll.wide(0, std::ssize(operand.data) / 4 - 1)], number());
  }
}

}  // namespace npuc::test::android
