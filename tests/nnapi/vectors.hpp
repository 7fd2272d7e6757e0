// Android's test vectors, as JSON. A file has `cases`, and each is a whole model whose operands all have `data`: for an
// output, what is expected.
#pragma once

#include "tests/nnapi/rebuild.hpp"

#include <boost/property_tree/json_parser.hpp>

namespace npuc::test::android {

struct published_case {
  std::string name;
  bool is_relaxed = false;
  nnapi::plain_model model;
  std::vector<bytes> inputs;
  std::vector<std::vector<double>> expected;

  explicit published_case(boost::property_tree::ptree const& from)
      : name(from.get<std::string>("name")), is_relaxed(from.get<bool>("relaxed")) {
    using enum nnapi::operand_lifetime;
    std::vector<std::vector<double>> data;
    for (auto const& [key, each] : from.get_child("operands")) {
      auto const type = static_cast<nnapi::operand_code>(
          std::ranges::find(nnapi::operand_kinds, each.get<std::string>("type"), &nnapi::operand_kind::name) -
          nnapi::operand_kinds.begin());
      auto const lifetime = static_cast<nnapi::operand_lifetime>(
          std::ranges::find(nnapi::lifetime_names, each.get<std::string>("lifetime")) - nnapi::lifetime_names.begin());
      model.operands.push_back({type, array<std::uint32_t>(each, "dimensions"), each.get<float>("scale"),
                                each.get<int>("zero_point"), lifetime,
                                encoded(type, data.emplace_back(array<double>(each, "data"))),
                                array<float>(each, "channel_scales"), each.get("channel_axis", 0U)});
    }
    for (auto const& [key, each] : from.get_child("operations"))
      model.operations.push_back({nnapi::operation_code(each.get<std::string>("type")),
                                  array<std::uint32_t>(each, "inputs"), array<std::uint32_t>(each, "outputs")});
    model.outputs = array<std::uint32_t>(from, "outputs");
    for (std::uint32_t const index : model.outputs) expected.push_back(data[index]);

    // Android gives an LSTM its weights at run time, and omits an input by giving it no data.
    for (std::uint32_t const index : array<std::uint32_t>(from, "inputs")) {
      nnapi::plain_operand& input = model.operands[index];
      input.lifetime = input.data.empty() ? no_value : is_parameter(index) ? constant_copy : subgraph_input;
      if (input.lifetime != subgraph_input) continue;
      model.inputs.push_back(index);
      inputs.push_back(input.data);
    }
  }

  /// Android's tolerance, but for an LSTM's cell state: the NPU's sigmoid is not gemmlowp's.
  [[nodiscard]] double tolerance(nnapi::operand_code type, double wanted) const {
    using enum nnapi::operand_code;
    if (type == tensor_float16 || (type == tensor_float32 && is_relaxed)) return 5 * 0x1p-10 * (1 + std::abs(wanted));
    if (type == tensor_float32) return 1e-5 + 5 * 0x1p-23 * std::abs(wanted);
    return type == tensor_bool8 ? 0 : type == tensor_quant16_symm ? 16 : 1;
  }

  /// The first element that is out of tolerance, or nothing.
  [[nodiscard]] std::string mismatch(std::vector<bytes> const& outputs) const {
    for (std::size_t at = 0; at < expected.size(); ++at) {
      nnapi::operand_code const type = model.operands[model.outputs[at]].type;
      std::vector<double> const found = decoded(type, outputs.at(at));
      auto const is_close = [&](double ours, double theirs) {
        return std::abs(ours - theirs) <= tolerance(type, theirs);
      };
      if (!std::ranges::equal(found, expected[at], is_close))
        return fmt::format("output {} is [{}], not [{}]", at, fmt::join(found, ", "), fmt::join(expected[at], ", "));
    }
    return {};
  }

private:
  template <class T> static std::vector<T> array(boost::property_tree::ptree const& in, char const* key) {
    std::vector<T> items;
    if (auto const found = in.get_child_optional(key))
      for (auto const& item : *found) items.push_back(static_cast<T>(std::stod(item.second.data())));
    return items;
  }

  [[nodiscard]] bool is_parameter(std::uint32_t index) const {
    return std::ranges::any_of(model.operations, [&](nnapi::plain_operation const& op) {
      auto const slot = std::ranges::find(op.inputs, index) - op.inputs.begin();
      return op.type == nnapi::operation_code("QUANTIZED_LSTM") && slot < std::ssize(op.inputs) && slot != 0 &&
             slot != 18 && slot != 19;
    });
  }
};

inline std::vector<published_case> published_cases(std::filesystem::path const& file) {
  boost::property_tree::ptree all;
  read_json(file.string(), all);
  std::vector<published_case> cases;
  for (auto const& [key, each] : all.get_child("cases")) cases.emplace_back(each);
  return cases;
}

}  // namespace npuc::test::android
