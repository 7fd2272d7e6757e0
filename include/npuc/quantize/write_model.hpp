// Writes a calibrated model as a standard .tflite file. A scan becomes the fused LSTM operator, or its steps one after
// another with the same weights and scales. State that the fused operator does not hold lies in resource variables.
#pragma once

#include <npuc/quantize/write_layers.hpp>
#include <npuc/quantize/write_lstm.hpp>

namespace npuc::real {

struct written_model {
  bytes file;
  std::map<value, stored> layers;  // where the file holds the main graph's values, if it holds them whole
};

class model_writer {
public:
  /// `fused` gives the cell of each scan that becomes the fused operator.
  model_writer(model const& ir, interpreter const& run, format_choice const& formats,
               std::map<node_id, op_ref<lstm>> fused, element_type activations)
      : model_(ir), main_(ir[graph_id::main]), run_(run), formats_(formats), fused_(std::move(fused)),
        activations_(activations) {
    for (auto const& [scan, cell] : fused_)
      for (std::array const variables = fused_variables(cell, activations).value(); int const each : variables)
        held_.insert(each);
  }

  written_model write(float_model const& source) && {
    tflite::subgraph& outside = out_.main();
    for (auto input = source.inputs.begin(); value const argument : main_.arguments) {
      outside.inputs.push_back(out_.add(input->shape, formats_.entering(argument)));
      out_.name(outside.inputs.back(), input++->name);
      values_.define(argument, outside.inputs.back());
      layers_[argument] = values_[argument];
    }
    for (node_id const id : main_.order()) {
      try {
        write({main_, id}, values_);
      } catch (refusal const& reason) {
        refuse("operator {}: {}", main_[id].origin, reason.what());
      }
    }
    for (int slot = 0; std::string const& name : source.output_names) {
      tensor_id const made = write_output({main_.exit, slot++});
      outside.outputs.push_back(made);
      out_.name(made, name);
    }
    for (tflite::signature entry : source.signatures) {
      for (tflite::named_tensor& each : entry.inputs) each.tensor = outside.inputs[each.tensor];
      for (tflite::named_tensor& each : entry.outputs) each.tensor = outside.outputs[each.tensor];
      out_.file().signatures.push_back(std::move(entry));
    }
    if (!setup_.operations.empty()) {
      outside.operations.insert(outside.operations.begin(),
                                out_.operation("CALL_ONCE", {}, {}, {"CallOnceOptions", {1}}));
      out_.file().subgraphs.push_back(std::move(setup_));
    }
    return {tflite::write_file(out_.file()), std::move(layers_)};
  }

private:
  void write(node_ref op, stored_values& in) {
    auto const loop = op.as<nn::scan>();
    if (auto const read = op.as<nn::state_read>(); read && !held_.contains((*read)->variable))
      read_variable(*read);
    else if (auto const store = op.as<nn::state_write>(); store && !held_.contains((*store)->variable))
      write_variable(*store);
    if (op.result_count() == 0 || in.is_constant(op.result())) return;
    if (!loop)
      write_layer(op, in);
    else if (in.id == graph_id::main && fused_.contains(op.id()))
      write_fused(*loop);
    else
      write_steps(*loop, in);
  }

  void write_layer(node_ref op, stored_values& in) {
    for_each_type<flatten<list<ops, named>>>([&]<class Op> {
      auto const typed = op.as<Op>();
      if (!typed) return;
      in.define(op.result(), layer_(*typed, in));
      // One that saturates for the sake of a later clamp does not hold its value.
      auto const clamps = [&](value each) {
        return each != op.result() && format_choice::is_clamp({main_, each.node});
      };
      if (in.id == graph_id::main && std::ranges::none_of(formats_.path_from(in.id, op.result()), clamps))
        layers_[op.result()] = in[op.result()];
    });
  }

  void write_steps(op_ref<nn::scan> const& loop, stored_values& in) {
    graph const& body = model_[loop->body];
    std::vector<value> const operands = loop.operands(), yields = body.operands(body.exit);
    std::vector<node_id> const order = body.order();
    auto const format_at = [&](std::size_t at) { return formats_.of(loop->body, yields[at]); };
    std::vector<stored> results;
    for (value const each : yields)
      results.push_back({std::vector<tensor_id>(std::ssize(results) < loop->carried ? 1 : loop->steps),
                         dense(body[each].type.shape)});
    for (int at = 0; at < loop->carried; ++at)
      results[at].pieces[0] = in.in_format(in.all(operands[at]), format_at(at));

    for (int nth = 0; nth < loop->steps; ++nth) {
      int const position = loop->position(nth);
      out_.forget_conversions();
      stored_values step(out_, model_, loop->body, run_, formats_);
      for (int at = 0; value const argument : body.arguments) {
        step.define(argument,
                    at < loop->carried
                        ? results[at].pieces[0]
                        : in.as_it_is({operands[at], select(dense(loop.type(operands[at]).shape), 0, position)}));
        ++at;
      }
      for (node_id const id : order) write({body, id}, step);
      for (int at = 0; at < loop.result_count(); ++at)
        results[at].pieces[at < loop->carried ? 0 : position] = step.in_format(step.all(yields[at]), format_at(at));
    }
    for (int at = 0; at < loop.result_count(); ++at) in.define(loop.result(at), results[at]);
    if (in.id == graph_id::main) layers_[loop.result(loop.result_count() - 1)] = results.back();
  }

  void write_fused(op_ref<nn::scan> const& loop) {
    graph const& body = model_[loop->body];
    auto const correlation_of = [&](value of) { return formats_.correlation_of(loop->body, of); };
    inner_values inner{{}, correlation_of(body.arguments.back()), correlation_of(body.arguments.front())};
    for (node_id const id : body.order()) {
      auto const marked = node_ref(body, id).as<named>();
      if (!marked) continue;
      inner.by_name[(*marked)->role] = {formats_.of(loop->body, *marked),
                                        formats_.range_of(loop->body, marked->result())};
      if ((*marked)->role == "hidden") inner.unprojected = correlation_of(marked->result());
    }
    value const sequence = loop.operands().back(), result = loop.result(loop->carried);
    place input = values_.all(sequence);
    bool const time_major = !is_contiguous(transpose(input.picks, {1, 0, 2}));
    per_axis<int> const order = time_major ? per_axis<int>{0, 1, 2} : per_axis<int>{1, 0, 2};
    input.picks = transpose(input.picks, order);
    tensor_id const made =
        write_lstm(out_, fused_.at(loop.id()), inner, values_.in_type(input, activations_, sequence), time_major);
    values_.define(result, layers_[result] = {{made}, transpose(dense(out_.shape_of(made)), order)});
  }

  void read_variable(op_ref<nn::state_read> const& read) {
    format const how = formats_.entering(read.result());
    tensor_type const type = read.result_type();
    tflite::tensor const resource{.name = "handle", .type_code = tflite::resource_type_code, .size_bytes = -1};
    std::string const name = fmt::format("state_{}", read->variable);
    auto const handle_in = [&](tflite::subgraph& graph) {
      auto const handle = static_cast<tensor_id>(graph.tensors.size());
      graph.tensors.push_back(resource);
      graph.operations.push_back(out_.operation("VAR_HANDLE", {}, {handle}, {"VarHandleOptions"}, name));
      return handle;
    };
    tensor_id const first = out_.constant(type.shape, floats(type.count(), from_bits(read->initial)), how),
                    early = handle_in(setup_);
    setup_.tensors.push_back(out_.main().tensors[first]);
    setup_.operations.push_back(out_.operation("ASSIGN_VARIABLE", {early, early + 1}, {}));
    handles_[read->variable] = handle_in(out_.main());
    values_.define(read.result(), out_.compute("READ_VARIABLE", {handles_[read->variable]}, type.shape, how));
  }

  /// A variable that nothing reads needs no writing.
  void write_variable(op_ref<nn::state_write> const& store) {
    std::optional<format> const how = formats_.leaving({store.id(), 0});
    if (!how) return;
    ensure(handles_.contains(store->variable), "a variable is read before it is written");
    tensor_id const next = values_.in_format(values_.all(store[nn::state_write::input]), *how);
    out_.main().operations.push_back(out_.operation("ASSIGN_VARIABLE", {handles_[store->variable], next}, {}));
  }

  /// Each output is a tensor of its own.
  tensor_id write_output(use const& sink) {
    value const result = main_.operand(sink.user, sink.slot);
    std::optional<format> const state = formats_.leaving(sink);
    tensor_id const made =
        state ? values_.in_format(values_.all(result), *state) : values_.in_type(result, activations_);
    if (out_.main().tensors[made].buffer == 0 &&
        std::ranges::count(out_.main().inputs, made) + std::ranges::count(out_.main().outputs, made) == 0)
      return made;
    return out_.compute("RESHAPE", {made, out_.indices(out_.shape_of(made))}, out_.shape_of(made),
                        out_.format_of(made));
  }

  model const& model_;
  graph const& main_;
  interpreter const& run_;
  format_choice const& formats_;
  std::map<node_id, op_ref<lstm>> fused_;
  element_type activations_;
  integer_file out_;
  stored_values values_{out_, model_, graph_id::main, run_, formats_};
  layer_writer layer_;
  std::set<int> held_;                // the variables of fused operators
  std::map<int, tensor_id> handles_;  // of the others
  tflite::subgraph setup_{.name = "setup"};
  std::map<value, stored> layers_;
};

}  // namespace npuc::real
