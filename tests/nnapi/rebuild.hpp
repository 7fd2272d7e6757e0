// A .tflite model, rebuilt as an NNAPI model. So the outputs that were recorded from the one test the other.
#pragma once

#include "tests/support/running.hpp"

#include <npuc/nnapi.hpp>

#include <map>

namespace npuc::test::android {

using indices = std::vector<std::uint32_t>;

/// Ways to say the same in NNAPI.
struct phrasing {
  bool states_padding = false;
  bool channels_first = false;  // each window lies between two transposes
  bool hides_shapes = false;
  std::optional<nnapi::operand_code> floats;  // quantised tensors become the reals that they stand for
};

inline std::vector<double> reals_of(tensor_type const& type, integers const& codes) {
  std::int64_t const run =
      type.quant->scales.size() == 1 ? type.count() : dense(type.shape).axes[type.quant->axis].stride;
  std::vector<double> reals;
  for (std::int64_t at = 0; std::int64_t const code : codes)
    reals.push_back(type.scale(at++ / run % type.quant->scales.size()) * static_cast<double>(code - type.zero_point()));
  return reals;
}

/// Numbers as an operand of this type stores them, and back.
inline bytes encoded(nnapi::operand_code type, std::vector<double> const& numbers) {
  nnapi::operand const kind{.code = type};
  integers stored;
  for (double const number : numbers)
    stored.push_back(kind.is_half()    ? round_to_half(static_cast<float>(number))
                     : kind.is_float() ? real::to_bits(static_cast<float>(number))
                                       : static_cast<std::int64_t>(number));
  return pack(kind_of(type).stored, stored);
}
inline std::vector<double> decoded(nnapi::operand_code type, byte_view data) {
  nnapi::operand const kind{.code = type};
  std::vector<double> numbers;
  for (std::int64_t const stored : unpack(kind_of(type).stored, data))
    numbers.push_back(kind.is_half()    ? widen_half(stored)
                      : kind.is_float() ? real::from_bits(stored)
                                        : static_cast<double>(stored));
  return numbers;
}

/// Throws `nnapi::declined` if NNAPI cannot say what the model does.
class rebuilder {
  using enum nnapi::operand_code;
  using enum nnapi::operand_lifetime;

public:
  rebuilder(tflite::file const& file, phrasing const& how) : source_(tfl::front_end::import(file)), how_(how) {}

  nnapi::plain_model run() && {
    for (value const input : main().arguments) {
      nnapi::plain_operand declared = declare(main()[input].type);
      declared.lifetime = subgraph_input;
      operands_[input] = made_.add(declared);
    }
    for (node_id const id : main().order())
      if (node_ref const op(main(), id); !op.is<argument>() && !op.is<constant>() && !op.is<yield>())
        operands_[op.result()] = translate(op);
    for (value const output : main().operands(main().exit)) {
      needs(std::exchange(made_.operands[operand(output)].lifetime, subgraph_output) == temporary_variable);
      made_.outputs.push_back(operand(output));
    }
    return std::move(made_);
  }

private:
  static void needs(bool holds) {
    if (!holds) nnapi::decline("NNAPI cannot say this");
  }
  [[nodiscard]] graph const& main() const { return source_.model[graph_id::main]; }

  [[nodiscard]] nnapi::plain_operand declare(tensor_type const& type) const {
    using enum element_type;
    nnapi::plain_operand made{type.element == boolean ? tensor_bool8 : tensor_int32,
                              {type.shape.begin(), type.shape.end()}};
    if (type.shape.empty()) made.dimensions = {1};
    if (type.element == boolean || type.element == i32) return made;
    needs(size_bytes(type.element) == 1 && type.quant);
    if (how_.floats) return {*how_.floats, made.dimensions};
    if (type.quant->scales.size() > 1)
      return {.type = tensor_quant8_symm_per_channel,
              .dimensions = made.dimensions,
              .channel_scales = type.quant->scales,
              .channel_axis = static_cast<std::uint32_t>(type.quant->axis)};
    return {type.element == u8 ? tensor_quant8_asymm : tensor_quant8_asymm_signed, made.dimensions,
            type.quant->scales[0], type.zero_point()};
  }

  std::uint32_t operand(value of) {
    node_ref const source(main(), of.node);
    if (!source.is<constant>()) return operands_.at(of);
    tensor_type const type = source.result_type();
    nnapi::plain_operand const declared = declare(type);
    integers const codes = constant_values(source, of);
    return made_.add(declared, declared.type == how_.floats ? encoded(declared.type, reals_of(type, codes))
                                                            : pack(type.element, codes));
  }
  std::uint32_t list(std::vector<std::int32_t> const& numbers) {
    return made_.add({tensor_int32, {static_cast<std::uint32_t>(numbers.size())}}, numbers);
  }
  std::uint32_t scalar(auto number) { return made_.add_int32(static_cast<std::int32_t>(number)); }
  std::uint32_t real_scalar(double number) {
    nnapi::operand_code const type = how_.floats == tensor_float16 ? float16 : float32;
    return made_.add({type}, encoded(type, {number}));
  }

  std::uint32_t emit(std::string_view name, indices inputs, tensor_type const& result) {
    nnapi::plain_operand declared = declare(result);
    // By turns, the rank is unknown or only one size is.
    if (how_.hides_shapes && made_.operations.size() % 2 == 0) declared.dimensions.clear();
    if (how_.hides_shapes && made_.operations.size() % 2 == 1) declared.dimensions.back() = 0;
    made_.operations.push_back({nnapi::operation_code(name), std::move(inputs), {made_.add(declared)}});
    return made_.operations.back().outputs[0];
  }
  static tensor_type reshaped(tensor_type type, shape const& sizes) {
    type.shape = sizes;
    return type;
  }
  std::uint32_t reshape(std::uint32_t from, tensor_type const& to) {
    std::vector<std::int32_t> sizes(to.shape.begin(), to.shape.end());
    if (sizes.empty() || how_.hides_shapes) sizes.resize(std::max(to.rank(), 1) - 1), sizes.push_back(-1);
    return emit("RESHAPE", {from, list(sizes)}, to);
  }

  std::uint32_t bias(node_ref op, value input, value weights, value given) {
    tensor_type type{element_type::i32, {op.result_type().depth()}};
    quantisation products = *op.type(weights).quant;
    for (float& scale : products.scales) scale *= static_cast<float>(op.type(input).scale());
    type.quant = std::make_shared<quantisation const>(quantisation{products.scales, {0}});
    needs(!given || (op.producer<constant>(given) && op.type(given).element == type.element));
    integers const codes = given ? constant_values(op, given) : integers(type.count());
    indices const sizes{static_cast<std::uint32_t>(type.count())};
    if (how_.floats) return made_.add({*how_.floats, sizes}, encoded(*how_.floats, reals_of(type, codes)));
    return made_.add({tensor_int32, sizes, products.scales.size() == 1 ? products.scales[0] : 0},
                     pack(type.element, codes));
  }

  /// `inputs` follow the image. `covered` is the image that the padding scheme applies to.
  template <class Op>
  std::uint32_t slide(op_ref<Op> const& op, std::string_view name, value image, indices inputs, std::array<int, 2> taps,
                      std::vector<int> const& own) {
    tfl::sliding const& by = op->window;
    bool const is_transposed = name == "TRANSPOSE_CONV_2D";
    tensor_type const from = op.type(image), to = op.result_type();
    auto const planes = [&](tensor_type const& type) {
      return reshaped(type, {type.shape[0], type.shape[3], type.shape[1], type.shape[2]});
    };
    tensor_type const result = how_.channels_first ? planes(to) : to;
    inputs.insert(inputs.begin(), how_.channels_first
                                      ? emit("TRANSPOSE", {operand(image), list({0, 3, 1, 2})}, planes(from))
                                      : operand(image));
    if (how_.states_padding) {
      for (auto const [axis, stride, dilation] :
           {std::array{2, by.stride_x, by.dilation_x}, {1, by.stride_y, by.dilation_y}}) {
        auto const [wide, narrow] = is_transposed ? std::pair(to, from) : std::pair(from, to);
        int const total = (narrow.shape[axis] - 1) * stride + (taps[axis - 1] - 1) * dilation + 1 - wide.shape[axis];
        needs(total >= 0 || !is_transposed);
        inputs.insert(inputs.end(), {scalar(std::max(total, 0) / 2), scalar(std::max(total + 1, 0) / 2)});
      }
    } else {
      if (is_transposed) inputs.push_back(list({result.shape.begin(), result.shape.end()}));
      inputs.push_back(scalar(by.valid ? 2 : 1));
    }
    inputs.insert(inputs.end(), {scalar(by.stride_x), scalar(by.stride_y)});
    for (int const number : own) inputs.push_back(scalar(number));
    inputs.push_back(scalar(op->fused));
    bool const dilates = by.dilation_x != 1 || by.dilation_y != 1;
    if (dilates || how_.channels_first || is_transposed || name == "GROUPED_CONV_2D")
      inputs.push_back(made_.add_bool(how_.channels_first));
    needs(!dilates || name != "GROUPED_CONV_2D");
    if (dilates) inputs.insert(inputs.end(), {scalar(by.dilation_x), scalar(by.dilation_y)});
    std::uint32_t const made = emit(name, inputs, result);
    return how_.channels_first ? emit("TRANSPOSE", {made, list({0, 2, 3, 1})}, to) : made;
  }

  template <class Op>
  std::uint32_t convolve(op_ref<Op> const& op, std::string_view name, std::vector<int> const& own = {}) {
    shape const kernel = op.type(Op::weights).shape;
    return slide(op, name, op[Op::input],
                 {operand(op[Op::weights]), bias(op, op[Op::input], op[Op::weights], op[Op::bias])},
                 {kernel[1], kernel[2]}, own);
  }
  template <class Op> std::uint32_t pool(op_ref<Op> const& op) {
    return slide(op, Op::builtin, op[Op::input], {}, {op->height, op->width}, {op->width, op->height});
  }

  std::optional<std::uint32_t> translate_weighted(node_ref any) {
    if (auto const op = any.as<tfl::conv_2d>()) {
      int const groups = op->type(tfl::conv_2d::input).depth() / op->type(tfl::conv_2d::weights).depth();
      return groups == 1 ? convolve(*op, "CONV_2D") : convolve(*op, "GROUPED_CONV_2D", {groups});
    }
    if (auto const op = any.as<tfl::depthwise_conv_2d>())
      return convolve(*op, "DEPTHWISE_CONV_2D", {op->result_type().depth() / op->type(tfl::conv_2d::input).depth()});
    if (auto const op = any.as<tfl::transpose_conv>()) return convolve(*op, "TRANSPOSE_CONV_2D");
    if (auto const op = any.as<tfl::fully_connected>()) {
      std::vector<value> const in = any.operands();
      tensor_type const to = any.result_type();
      needs(any.type(in[1]).quant->scales.size() == 1);
      std::uint32_t const rows = emit(
          "FULLY_CONNECTED", {operand(in[0]), operand(in[1]), bias(any, in[0], in[1], in[2]), scalar((*op)->fused)},
          reshaped(to, {static_cast<int>(to.count() / to.depth()), to.depth()}));
      return to.rank() == 2 ? rows : reshape(rows, to);
    }
    return std::nullopt;
  }

  /// Those that keep their input's scale and zero point.
  std::optional<std::uint32_t> translate_in_same_units(node_ref any, std::string const& name) {
    std::vector<value> const in = any.operands();
    tensor_type const to = any.result_type();
    if (!to.quant || !std::ranges::all_of(in, [&](value of) {
          return !of || any.type(of).element != to.element || *any.type(of).quant == *to.quant;
        }))
      return std::nullopt;
    if (auto const op = any.as<tfl::max_pool_2d>()) return pool(*op);
    if (auto const op = any.as<tfl::average_pool_2d>()) return pool(*op);
    if (name == "RESHAPE" || name == "SQUEEZE" || name == "EXPAND_DIMS") return reshape(operand(in[0]), to);
    if (name == "PAD" || name == "TRANSPOSE") return emit(name, {operand(in[0]), operand(in[1])}, to);
    if (name == "PADV2" && any.producer<constant>(in[2])) {
      integers const border = constant_values(any, in[2]);
      return emit(
          "PAD_V2",
          {operand(in[0]), operand(in[1]), how_.floats ? real_scalar(reals_of(to, border)[0]) : scalar(border[0])}, to);
    }
    if (auto const op = any.as<tfl::strided_slice>()) {
      tfl::strided_slice const& masks = **op;
      needs(masks.ellipsis_mask == 0 && masks.new_axis_mask == 0 && !masks.end_is_relative &&
            any.type(in[1]).count() == any.type(in[0]).rank());
      return emit(name,
                  {operand(in[0]), operand(in[1]), operand(in[2]), operand(in[3]), scalar(masks.begin_mask),
                   scalar(masks.end_mask), scalar(masks.shrink_mask)},
                  to);
    }
    return std::nullopt;
  }

  std::uint32_t translate(node_ref any) {
    std::string const& name = source_.operator_names[any.origin()];
    needs(any.result_count() == 1 && !any.is<foreign>() && !is_leaf(any));
    tensor_type const to = any.result_type();
    if (auto const made = translate_weighted(any)) return *made;
    if (auto const made = translate_in_same_units(any, name)) return *made;

    indices inputs;
    for (value const input : any.operands())
      if (input) inputs.push_back(operand(input));
    if (auto const op = any.as<tfl::add>()) {
      inputs.push_back(scalar((*op)->fused));
    } else if (auto const op = any.as<tfl::sub>()) {
      inputs.push_back(scalar((*op)->fused));
    } else if (auto const op = any.as<tfl::mul>()) {
      inputs.push_back(scalar((*op)->fused));
    } else if (auto const op = any.as<tfl::softmax>()) {
      needs(to.element == any.type(tfl::softmax::input).element);
      inputs.push_back(real_scalar((*op)->beta));
    } else if (auto const op = any.as<tfl::concatenation>()) {
      needs((*op)->fused == tfl::fused_function::none && to.quant);
      inputs.push_back(scalar((*op)->axis));
    } else {
      needs(name == "LOGISTIC" || name == "TANH" || name == "HARD_SWISH" || name == "PRELU");
    }
    return emit(name, inputs, to);
  }

  source_model source_;
  phrasing how_;
  nnapi::plain_model made_;
  std::map<value, std::uint32_t> operands_;
};

inline std::optional<nnapi::plain_model> rebuilt(tflite::file const& file, phrasing const& how = {}) {
  try {
    return rebuilder(file, how).run();
  } catch (nnapi::declined const&) {
    return std::nullopt;
  }
}

/// One time step of a model's only operator, an LSTM. The inputs are x, h and c, and the outputs h, c and h again.
inline nnapi::plain_model rebuilt_cell(tflite::file const& file, std::uint32_t batch) {
  using enum nnapi::operand_code;
  using enum nnapi::operand_lifetime;
  tflite::subgraph const& main = file.subgraphs[0];
  tflite::operation const& lstm = main.operations.at(0);
  nnapi::plain_model made;
  nnapi::plain_operation step{nnapi::operation_code("QUANTIZED_LSTM")};
  for (std::int32_t const index : lstm.inputs) {
    tflite::tensor const tensor = index < 0 ? tflite::tensor{} : main.tensors[index];
    nnapi::plain_operand declared{.type = tensor.element == element_type::i8    ? tensor_quant8_symm
                                          : tensor.element == element_type::i16 ? tensor_quant16_symm
                                                                                : tensor_int32,
                                  .dimensions = {tensor.shape.begin(), tensor.shape.end()},
                                  .scale = index < 0 ? 0 : tensor.scales.at(0),
                                  .zero_point = index < 0 ? 0 : static_cast<std::int32_t>(tensor.zero_points.at(0)),
                                  .lifetime = index < 0 ? no_value : constant_reference};
    append(declared.data, file.buffers[tensor.buffer]);
    if (step.inputs.empty() || tensor.is_variable) {
      if (declared.type == tensor_quant8_symm) declared.type = tensor_quant8_asymm_signed;
      declared.dimensions = {batch, declared.dimensions.back()};
      declared.lifetime = subgraph_input;
    }
    step.inputs.push_back(made.add(declared));
  }
  for (int const clip : {1, 2}) step.inputs.push_back(made.add_float32(lstm.options.get<float>(clip)));
  for (std::int32_t const index : std::span(lstm.intermediates).first(4))
    step.inputs.push_back(made.add_float32(main.tensors[index].scales.empty() ? 0 : main.tensors[index].scales[0]));
  tflite::tensor const& unprojected = main.tensors[lstm.intermediates.at(4)];
  step.inputs.push_back(made.add_int32(static_cast<std::int32_t>(unprojected.zero_points.at(0))));
  step.inputs.push_back(made.add_float32(unprojected.scales.at(0)));
  for (int const state : {18, 19, 18}) {
    nnapi::plain_operand const before = made.operands[step.inputs[state]];
    step.outputs.push_back(made.add({before.type, {}, before.scale, before.zero_point, subgraph_output}));
  }
  made.operations = {step};
  return made;
}

}  // namespace npuc::test::android
