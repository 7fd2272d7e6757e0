// Writes each operator on real numbers as its integer twin in TFLite. An operator works in its result's type.
#pragma once

#include <npuc/quantize/operator_names.hpp>
#include <npuc/quantize/stored_values.hpp>

namespace npuc::real {

class layer_writer {
public:
  tensor_id operator()(op_ref<named> const& op, stored_values& in) {
    return in.in_format(in.all(op[named::input]), in.formats.of(in.id, op));
  }

  tensor_id operator()(op_ref<binary> const& op, stored_values& in) {
    constexpr auto tables =
        std::to_array<std::string_view>({"AddOptions", "SubOptions", "MulOptions", "DivOptions", {}, {}});
    if (op->kind == arithmetic::div) refuse("integers do not divide; multiply by a constant, or by `rsqrt`, instead");
    bool const selects = op->kind == arithmetic::min || op->kind == arithmetic::max;
    format how = in.formats.of(in.id, op.result());
    shape const sizes = op.result_type().shape;
    // The kernels broadcast, but one operand or the other must span each axis.
    std::array places{in.all(op[binary::lhs]), in.all(op[binary::rhs])};
    places[1].picks = compact(places[1].picks);
    for (std::size_t axis = 0; axis < sizes.size(); ++axis)
      if (places[0].picks.axes[axis].stride == 0 && places[1].picks.axes[axis].size != 1)
        places[0].picks.axes[axis].size = 1;
    std::vector<tensor_id> operands;
    for (port const& at : binary::ports)
      operands.push_back(selects ? in.in_format(places[at.slot], how) : in.in_type(places[at.slot], how.type, op[at]));
    float const first = in.out.format_of(operands[0]).scale, second = in.out.format_of(operands[1]).scale;
    if (op->kind == arithmetic::mul) how.scale = std::max(how.scale, first * second / most_gain);
    if (op->kind <= arithmetic::sub) {
      require_balance(op, in);
      how.scale = std::max(how.scale, std::max(first, second) / (most_gain * most_gain));
    }
    // No fused activation, and the general kernel even where scales are powers of two.
    std::vector<std::int64_t> const fields(op->kind <= arithmetic::sub ? 2 : 1);
    return in.out.compute(name_in_files(op->kind), operands, sizes, how, {tables[index_of(op->kind)], fields});
  }

  tensor_id operator()(op_ref<unary> const& op, stored_values& in) {
    using enum element_type;
    function const& f = op->f;
    format how = in.formats.of(in.id, op.result());
    if (f.kind == curve::clamp) return clamp(in.out, in.in_format(in.all(op[unary::input]), how), f);
    option_values options;
    switch (f.kind) {
    case curve::sigmoid: how = how.type == i8 ? format{i8, 0x1p-8F, -128} : format{i16, 0x1p-15F}; break;
    case curve::tanh: how = {how.type, how.type == i8 ? 0x1p-7F : 0x1p-15F}; break;
    case curve::elu:
      if (f.alpha != 1) refuse("TFLite's ELU has an alpha of 1, not {}", f.alpha);
      [[fallthrough]];
    case curve::log:
    case curve::sqrt:
    case curve::hard_swish: how = in.formats.own(in.id, op.result(), i8); break;  // they have no sound 16-bit kernel
    case curve::leaky_relu: options = {"LeakyReluOptions", {to_bits(f.alpha)}}; break;
    case curve::gelu:
    case curve::gelu_by_tanh: options = {"GeluOptions", {f.kind == curve::gelu ? 0 : 1}}; break;
    default: break;
    }
    // These are tables over all of the operand's type, which the operand must then span.
    bool const is_table = f.kind == curve::rsqrt || f.kind == curve::exp || f.kind >= curve::gelu;
    value const operand = op[unary::input];
    tensor_id input = is_table && how.type == i16
                          ? in.in_format(in.all(operand), in.formats.own(in.id, operand, how.type))
                          : in.in_type(operand, how.type);
    // What kept the operand above zero may be less than a step.
    if (f.kind == curve::log) input = clamp(in.out, input, {.low = in.out.format_of(input).scale});
    return in.out.compute(name_in_files(f.kind), {input}, op.result_type().shape, how, options);
  }

  tensor_id operator()(op_ref<softmax> const& op, stored_values& in) {
    using enum element_type;
    format const how = in.formats.of(in.id, op.result()).type == i8 ? format{i8, 0x1p-8F, -128} : format{i16, 0x1p-15F};
    return in.out.compute("SOFTMAX", {in.in_type(op[softmax::input], how.type)}, op.result_type().shape, how,
                          {"SoftmaxOptions", {to_bits(op->beta)}});
  }

  tensor_id operator()(op_ref<reduce> const& op, stored_values& in) {
    format const how = in.formats.of(in.id, op.result());
    tensor_id const input = in.in_type(op[reduce::input], how.type);
    shape const sizes = op.result_type().shape;
    shape axes;
    for (int axis = 0; std::cmp_less(axis, sizes.size()); ++axis)
      if (sizes[axis] != op.type(reduce::input).shape[axis]) axes.push_back(axis);
    if (axes.empty()) return input;
    // tflite-micro has no 16-bit REDUCE_MAX.
    if (op->kind == reduction::max && how.type == element_type::i16 &&
        std::cmp_equal(axes.back() - axes[0] + 1, axes.size())) {
      shape const around = nn::around_axes(op.type(reduce::input).shape, axes[0], axes.back() + 1);
      tensor_id const columns = write_reshape(in.out, input, {around[0], around[1], 1, around[2]});
      return write_reshape(in.out,
                           in.out.compute("MAX_POOL_2D", {columns}, {around[0], 1, 1, around[2]},
                                          in.out.format_of(input), {"Pool2DOptions", {1, 1, 1, 1, around[1]}}),
                           sizes);
    }
    return in.out.compute(name_in_files(op->kind), {input, in.out.indices(axes)}, sizes,
                          op->kind >= reduction::max ? in.out.format_of(input) : how, {"ReducerOptions", {1}});
  }

  tensor_id operator()(op_ref<pool> const& op, stored_values& in) {
    tensor_id const input = in.in_type(op[pool::input], in.formats.of(in.id, op.result()).type);
    return in.out.compute(op->kind == nn::pooling::max ? "MAX_POOL_2D" : "AVERAGE_POOL_2D", {input},
                          op.result_type().shape, in.out.format_of(input),
                          {"Pool2DOptions", {padding_of(op), op->x.stride, op->y.stride, op->x.taps, op->y.taps}});
  }

  tensor_id operator()(op_ref<matmul> const& op, stored_values& in) {
    return weighted(op, in, "FULLY_CONNECTED", {"FullyConnectedOptions", {0, 0, 1}});
  }
  tensor_id operator()(op_ref<conv> const& op, stored_values& in) {
    return weighted(op, in, "CONV_2D",
                    {"Conv2DOptions", {padding_of(op), op->x.stride, op->y.stride, 0, op->x.dilation, op->y.dilation}});
  }
  tensor_id operator()(op_ref<depthwise> const& op, stored_values& in) {
    int const copies = op.result_type().depth() / op.type(depthwise::input).depth();
    return weighted(op, in, "DEPTHWISE_CONV_2D",
                    {"DepthwiseConv2DOptions",
                     {padding_of(op), op->x.stride, op->y.stride, copies, 0, op->x.dilation, op->y.dilation}});
  }

private:
  /// The kernels fail where a result's steps are far finer than what makes it, as with a ReLU that never fired.
  static constexpr float most_gain = 64;

  static void require_balance(op_ref<binary> const& op, stored_values& in) {
    for (auto const& [fixed, other] : {std::pair(binary::lhs, binary::rhs), std::pair(binary::rhs, binary::lhs)}) {
      if (!in.is_constant(op[fixed])) continue;
      range holds;
      holds.include(in.numbers(in.all(op[fixed])));
      if (float const reach = in.formats.range_of(in.id, op[other]).magnitude();
          holds.magnitude() > 1000 * std::max(reach, 1.F))
        refuse("beside a constant of {:g}, integers keep nothing of values up to {:.3g}; if it is a mask, use one of "
               "about -20",
               holds.magnitude(), reach);
    }
  }

  /// Saturation is often all that it takes.
  static tensor_id clamp(integer_file& out, tensor_id from, function const& f) {
    format const how = out.format_of(from);
    for (auto const& [name, bound, idle] :
         {std::tuple("MAXIMUM", f.low, lowest(how.type)), std::tuple("MINIMUM", f.high, highest(how.type))})
      if (how.encode(bound) != idle)
        from = out.compute(name, {from, out.constant({}, {&bound, 1}, how)}, out.shape_of(from), how);
    return from;
  }

  /// 0 for SAME, and 1 for VALID.
  static int padding_of(auto const& op) {
    tensor_type const from = op.type(op.graph().operand(op.id(), 0));
    shape const to = op.result_type().shape;
    for (bool const valid : {true, false}) {
      tfl::sliding const how{valid, op->y.stride, op->x.stride, op->y.dilation, op->x.dilation};
      if (how.rows(from, op->y.taps) == to[1] && how.columns(from, op->x.taps) == to[2] &&
          how.y(from, op->y.taps).pad == op->y.pad && how.x(from, op->x.taps).pad == op->x.pad)
        return valid ? 1 : 0;
    }
    refuse("its padding must be SAME or VALID");
  }

  tensor_id weighted(node_ref op, stored_values& in, std::string_view name, option_values const& options) {
    format how = in.formats.of(in.id, op.result());
    tensor_id const input = in.in_type(op[weighted_ports::input], how.type);
    format const from = in.out.format_of(input);
    auto const [entry, is_new] = parameters_.try_emplace({in.id, op.id(), from});
    if (is_new) entry->second = parameters(op, in, from);
    how.scale = std::max(how.scale,
                         from.scale * std::ranges::max(in.out.main().tensors[entry->second.first].scales) / most_gain);
    return in.out.compute(name, {input, entry->second.first, entry->second.second}, op.result_type().shape, how,
                          options);
  }

  static std::pair<tensor_id, tensor_id> parameters(node_ref op, stored_values& in, format const& input) {
    value const weights = op[weighted_ports::weights], bias = op[weighted_ports::bias];
    if (!in.is_constant(weights) || (bias && !in.is_constant(bias)))
      refuse("its weights and its bias must be constant");
    int const channels = op.result_type().depth();
    shape sizes = op.type(weights).shape;
    // The convolutions' kernels want a bias.
    floats const offsets = bias ? in.numbers(in.all(bias)) : floats(op.is<matmul>() ? 0 : channels);
    correlation const& among = in.formats.correlation_of(in.id, op[weighted_ports::input]);
    if (!op.is<depthwise>())
      return in.out.parameters(round_layer(in.numbers(in.all(weights)), offsets, channels, true, input, among), sizes,
                               input);

    window const by_channel = transpose(dense({sizes[0] * sizes[1], channels}), {1, 0});
    rounded_layer layer = round_layer(in.numbers({weights, by_channel}), offsets, channels, true, input);
    integers const rows = layer.weights;
    for_each_index(by_channel, [&, next = rows.begin()](std::int64_t at) mutable { layer.weights[at] = *next++; });
    sizes.insert(sizes.begin(), 1);
    return in.out.parameters(layer, sizes, input, 3);
  }

  /// So that the steps of a loop share them.
  std::map<std::tuple<graph_id, node_id, format>, std::pair<tensor_id, tensor_id>> parameters_;
};

}  // namespace npuc::real
