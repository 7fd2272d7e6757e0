// Builds the .tflite file of an integer model, tensor by tensor and operator by operator.
#pragma once

#include <npuc/quantize/weights.hpp>
#include <npuc/tflite/compile_graph.hpp>
#include <npuc/tflite/file/write.hpp>

#include <deque>
#include <map>
#include <tuple>

namespace npuc::real {

/// A tensor's index. An omitted one is -1.
using tensor_id = std::int32_t;

/// An options table: its name in the schema, and its fields in order. Floats go in as their bits.
struct option_values {
  std::string_view table;
  std::vector<std::int64_t> fields;
};

inline format format_of(tflite::tensor const& tensor) {
  return {tensor.element, tensor.scales.at(0), static_cast<std::int32_t>(tensor.zero_points.at(0))};
}

class integer_file {
public:
  [[nodiscard]] tflite::subgraph& main() { return file_.subgraphs.front(); }
  [[nodiscard]] tflite::file& file() { return file_; }

  [[nodiscard]] shape shape_of(tensor_id of) const {
    std::vector<std::int32_t> const& sizes = file_.subgraphs.front().tensors[of].shape;
    return {sizes.begin(), sizes.end()};
  }
  [[nodiscard]] format format_of(tensor_id of) const { return real::format_of(file_.subgraphs.front().tensors[of]); }

  tensor_id add(tflite::tensor made) {
    auto const id = static_cast<tensor_id>(main().tensors.size());
    main().tensors.push_back(std::move(made));
    name(id, fmt::format("t{}", id));
    return id;
  }
  tensor_id add(shape const& sizes, format const& how) { return add(describe(sizes, how.type, {how.scale}, how.zero)); }
  void name(tensor_id of, std::string text) { main().tensors[of].name = names_.emplace_back(std::move(text)); }

  /// Equal constants are one tensor.
  tensor_id constant(shape const& sizes, element_type type, integers const& codes, floats const& scales = {},
                     std::int32_t zero = 0, int axis = 0) {
    auto const [buffer, is_new] = buffers_.try_emplace(pack(type, codes), file_.buffers.size());
    if (is_new) file_.buffers.emplace_back(buffer->first);
    tflite::tensor made = describe(sizes, type, scales, zero, axis);
    made.buffer = buffer->second;
    auto const [found, is_unseen] = constants_.try_emplace({made.buffer, made.shape, type, scales, zero});
    return is_unseen ? found->second = add(std::move(made)) : found->second;
  }
  tensor_id constant(shape const& sizes, std::span<float const> numbers, format const& how) {
    integers codes;
    for (float const each : numbers) codes.push_back(how.encode(each));
    return constant(sizes, how.type, codes, {how.scale}, how.zero);
  }
  tensor_id indices(auto const& numbers) {
    return constant({static_cast<int>(numbers.size())}, element_type::i32, {numbers.begin(), numbers.end()});
  }

  /// The weights and the bias of a layer. The bias is omitted if it has none.
  std::pair<tensor_id, tensor_id> parameters(rounded_layer const& layer, shape const& sizes, format const& input,
                                             int axis = 0) {
    floats products = layer.scales;
    for (float& scale : products) scale *= input.scale;
    tensor_id const weights = constant(sizes, element_type::i8, layer.weights, layer.scales, 0, axis);
    if (layer.bias.empty()) return {weights, -1};
    return {weights,
            constant({static_cast<int>(layer.bias.size())},
                     input.type == element_type::i8 ? element_type::i32 : element_type::i64, layer.bias, products)};
  }

  tflite::operation operation(std::string_view name, std::vector<tensor_id> inputs, std::vector<tensor_id> outputs,
                              option_values const& options = {}, std::string_view text = {}) {
    tflite::operation made{
        .builtin_code = tflite::builtin_code(name), .inputs = std::move(inputs), .outputs = std::move(outputs)};
    if (options.table.empty()) return made;
    auto const& layout =
        *std::ranges::find(tflite::schema::builtin_options, options.table, &tflite::schema::layout::name);
    bytes& stored = tables_[{options.table, options.fields, std::string(text)}];
    if (stored.empty()) {
      tflite::detail::builder out(128);
      std::vector<tflite::detail::field_value> fields;
      // Defaults differ from table to table, so every field is written.
      for (std::int64_t const each : options.fields)
        fields.push_back({static_cast<int>(fields.size()), each, INT64_MIN});
      if (!text.empty()) fields.push_back({layout.field_count - 1, out.add_string(text)});
      stored = out.finish(out.add_table(layout, {}, fields));
    }
    made.options_type = static_cast<std::uint8_t>(layout.tag);
    made.options = {stored.data() + load<std::uint32_t>(stored.data()), stored.data() + stored.size()};
    return made;
  }

  /// Adds an operator with one result.
  tensor_id compute(std::string_view name, std::vector<tensor_id> inputs, shape const& sizes, format const& how,
                    option_values const& options = {}) {
    tensor_id const made = add(sizes, how);
    main().operations.push_back(operation(name, std::move(inputs), {made}, options));
    return made;
  }
  /// The same, unless it is there already. Its operands must decide its options.
  tensor_id share(std::string_view name, std::vector<tensor_id> const& inputs, shape const& sizes, format const& how,
                  option_values const& options = {}) {
    auto const [found, is_new] = shared_.try_emplace({name, inputs, how});
    return is_new ? found->second = compute(name, inputs, sizes, how, options) : found->second;
  }

  tensor_id convert(tensor_id from, format const& to) {
    if (format_of(from) == to) return from;
    auto const [found, is_new] = conversions_.try_emplace({from, to});
    return is_new ? found->second = compute("QUANTIZE", {from}, shape_of(from), to) : found->second;
  }
  /// A step of a loop converts for itself, so that it is like every other step.
  void forget_conversions() { conversions_.clear(); }

private:
  static tflite::tensor describe(shape const& sizes, element_type type, floats const& scales, std::int32_t zero,
                                 int axis = 0) {
    return tfl::detail::tensor_for(tensor_type{
        type, sizes, std::make_shared<quantisation const>(quantisation{scales, integers(scales.size(), zero), axis})});
  }

  tflite::file file_{.description = "Quantised by npuc", .subgraphs = {{.name = "main"}}, .buffers = {byte_view{}}};
  std::deque<std::string> names_;
  std::map<bytes, std::uint32_t> buffers_;
  std::map<std::tuple<std::string_view, std::vector<std::int64_t>, std::string>, bytes> tables_;
  std::map<std::tuple<std::uint32_t, std::vector<std::int32_t>, element_type, floats, std::int32_t>, tensor_id>
      constants_;
  std::map<std::tuple<std::string_view, std::vector<tensor_id>, format>, tensor_id> shared_;
  std::map<std::pair<tensor_id, format>, tensor_id> conversions_;
};

}  // namespace npuc::real
