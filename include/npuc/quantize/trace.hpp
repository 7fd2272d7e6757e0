// Reads a float or hybrid .tflite file as one straight graph on real numbers. It runs the file symbolically: shape
// arithmetic and loop counters are computed, WHILE loops are written out, and TensorLists and variables become data
// flow. A size that the exporter left open is the one that the file states, which is 1 for a batch.
#pragma once

#include <npuc/base/half.hpp>
#include <npuc/quantize/trace_moves.hpp>
#include <npuc/quantize/trace_recurrent.hpp>
#include <npuc/tflite/import.hpp>

#include <map>

namespace npuc::real {
namespace detail {

class tracer {
public:
  explicit tracer(tflite::file const& file) : file_(file) {
    for (auto const& group : {moves::operators(), layers::operators(), recurrent::operators()})
      for (traced_operator const& each : group) operators_.emplace(each.name, each.trace);
  }

  model run() && {
    tflite::subgraph const& main = file_.subgraphs[0];
    std::vector<traced> inputs;
    for (std::int32_t const index : main.inputs) {
      tflite::tensor const& tensor = main.tensors[index];
      if (tensor.element != element_type::f32)
        refuse("the input '{}' is {}; only a model with FLOAT32 inputs can be quantised",
               tflite::printable(tensor.name), tflite::type_name(tensor));
      inputs.emplace_back(b_.argument(type_of(shape_of(tensor))));
    }
    std::vector<traced> const outputs = run(0, std::move(inputs), 0);
    std::vector<traced const*> given;
    for (traced const& each : outputs) given.push_back(&each);
    std::vector<value> const results = call(b_, {}, given).all();
    for (auto index = main.outputs.begin(); value const result : results)
      if (tflite::tensor const& tensor = main.tensors[*index++]; b_.type(result).element != element_type::f32)
        refuse("the output '{}' is {}; only FLOAT32 outputs can be quantised", tflite::printable(tensor.name),
               tflite::type_name(tensor));
    for (auto const& [name, each] : resources_)
      if (each.stored && each.is_assigned)
        nn::write_back(b_, each.stored,
                       each.initial ? apply(b_, arithmetic::sub, each.current, each.initial) : each.current);
    b_.yield(results);
    return std::move(model_);
  }

private:
  static constexpr int most_nesting = 16;
  static constexpr std::size_t most_operators = std::size_t{1} << 21;

  /// Any variable starts at zero, so one that the file starts elsewhere holds the difference.
  struct resource {
    value initial, stored, current;
    bool is_assigned = false;
  };

  static shape shape_of(tflite::tensor const& tensor) {
    return checked_shape(integers(tensor.shape.begin(), tensor.shape.end()));
  }

  value read_state(shape const& sizes) { return b_.add(nn::state_read{variables_++}, {}, type_of(sizes)); }

  /// Hybrid and half-precision weights become floats.
  value read_constant(tflite::tensor const& tensor) {
    byte_view const data = file_.buffers[tensor.buffer];
    if (tensor.is_variable && tensor.element == element_type::f32) return read_state(shape_of(tensor));
    if (tensor.is_sparse || tensor.size_bytes < 0 || std::cmp_less(data.size(), tensor.size_bytes))
      refuse("the tensor '{}' is sparse, or has no data; export the model again", tflite::printable(tensor.name));
    if (tensor.size_bytes == 0) return b_.constant({element_type::i64, {0}}, integers{});
    shape const sizes = shape_of(tensor);
    blob const stored = blob::borrow(data.first(tensor.size_bytes));
    if (tensor.element == element_type::f32) return b_.constant(type_of(sizes), stored);

    bool const is_half = tflite::type_name(tensor) == "FLOAT16";
    if (tensor.element == element_type::opaque && !is_half)
      refuse("the tensor '{}' is {}", tflite::printable(tensor.name), tflite::type_name(tensor));
    integers const codes = unpack(is_half ? element_type::u16 : tensor.element, stored.view());
    if (!is_half && tensor.scales.empty()) return b_.constant({element_type::i64, sizes}, codes);
    floats numbers(codes.size());
    if (is_half) std::ranges::transform(codes, numbers.begin(), widen_half);
    if (std::shared_ptr const quant = is_half ? nullptr : tfl::detail::type_of(tensor).quant) {
      std::size_t const channels = quant->scales.size();
      std::size_t const run = channels == 1 ? 1 : dense(sizes).axes.at(quant->axis).stride;
      for (std::size_t at = 0; at < codes.size(); ++at)
        numbers[at] = quant->scales[at / run % channels] *
                      static_cast<float>(codes[at] - quant->zero_points[at / run % channels]);
    }
    return constant_of(b_, sizes, numbers);
  }

  std::vector<traced> run(std::size_t index, std::vector<traced> inputs, int depth) {
    tflite::subgraph const& graph = file_.subgraphs.at(index);
    if (depth > most_nesting) refuse("subgraphs must nest at most {} deep", most_nesting);
    if (inputs.size() != graph.inputs.size())
      refuse("subgraph {} takes {} inputs, not {}", index, graph.inputs.size(), inputs.size());
    std::vector<traced> tensors(graph.tensors.size());
    for (auto given = inputs.begin(); std::int32_t const tensor : graph.inputs) tensors[tensor] = std::move(*given++);
    auto const find = [&](std::int32_t tensor) -> traced const* {
      if (tensor < 0) return nullptr;
      if (tensors[tensor].index() != 0) return &tensors[tensor];
      traced& known = constants_[&graph.tensors[tensor]];
      if (known.index() == 0) known = read_constant(graph.tensors[tensor]);
      return &known;
    };

    for (int position = 0; tflite::operation const& op : graph.operations) {
      if (depth == 0) b_.set_origin(position);
      try {
        if (++traced_ > most_operators || b_.graph().size() > most_operators)
          refuse("with its loops written out, a model must have at most {} operators", most_operators);
        std::vector<traced const*> operands;
        std::ranges::transform(op.inputs, std::back_inserter(operands), find);
        std::size_t const first_new = b_.graph().size();
        std::vector<traced> results = trace(call(b_, op, std::move(operands)), op, graph, depth);
        if (results.size() != op.outputs.size()) refuse("it has the wrong number of results");
        for (std::size_t at = std::max(first_new, verified_); at < b_.graph().size(); verified_ = ++at)
          npuc::verify({b_.graph(), static_cast<node_id>(at)});
        for (auto made = results.begin(); std::int32_t const tensor : op.outputs)
          tensors.at(tensor) = std::move(*made++);
      } catch (refusal const& reason) {
        refuse("operator {} ({}): {}", position, tflite::operator_name(op), reason.what());
      }
      ++position;
    }
    std::vector<traced> outputs;
    for (std::int32_t const tensor : graph.outputs) outputs.push_back(*find(tensor));
    return outputs;
  }

  std::vector<traced> trace(call const& op, tflite::operation const& source, tflite::subgraph const& graph, int depth) {
    std::string const name = tflite::operator_name(source);
    auto const result = [&]() -> tflite::tensor const& {
      if (source.outputs.empty()) refuse("it has no result");
      return graph.tensors.at(source.outputs[0]);
    };
    if (name == "WHILE") return loop(op, depth + 1);
    if (name == "CAST") return {layers::cast(op, result().element == element_type::f32)};
    if (name == "VAR_HANDLE") return {resource_name{op.options.get_string(0), op.options.get_string(1)}};
    if (name == "READ_VARIABLE") return {read(resource_of(op), result())};
    if (name == "ASSIGN_VARIABLE") return assign(resource_of(op), op[1]);
    if (name == "CALL_ONCE") {
      is_initialising_ = true;
      run(op.options.get<std::uint32_t>(0), {}, depth + 1);
      is_initialising_ = false;
      return {};
    }
    if (!source.outputs.empty() && !result().scales.empty() && result().element != element_type::f32)
      refuse("it is quantised already; give a model whose activations are all floats");
    auto const found = operators_.find(name);
    if (found == operators_.end())
      refuse("npuc cannot quantise it; docs/quantising.md lists the operators that it can");
    return found->second(op);
  }

  std::vector<traced> loop(call const& op, int depth) {
    std::vector<traced> carried;
    for (int slot = 0; slot < op.size(); ++slot) carried.push_back(op.operand(slot));
    for (int step = 0;; ++step) {
      traced const goes_on = run(op.options.get<std::uint32_t>(0), carried, depth).at(0);
      if (call(b_, {}, {&goes_on}).number(0) == 0) return carried;
      if (step == most_steps) refuse("a loop must take at most {} steps", most_steps);
      carried = run(op.options.get<std::uint32_t>(1), std::move(carried), depth);
    }
  }

  resource& resource_of(call const& op) {
    auto const* name = std::get_if<resource_name>(&op.operand(0));
    if (name == nullptr) refuse("its first operand must be a variable's handle");
    return resources_[*name];
  }

  value read(resource& from, tflite::tensor const& like) {
    if (from.current) return from.current;
    from.stored = read_state(shape_of(like));
    return from.current = from.initial ? apply(b_, arithmetic::add, from.stored, from.initial) : from.stored;
  }

  std::vector<traced> assign(resource& to, value next) {
    if (b_.type(next).element != element_type::f32 || (to.stored && b_.type(next).shape != b_.type(to.stored).shape))
      refuse("a variable must hold floats, and keep its shape");
    if (is_initialising_) {
      to.initial = nn::splat_value(b_.producer(next), next) == 0 ? value{} : next;
    } else {
      to.current = next;
      to.is_assigned = true;
    }
    return {};
  }

  tflite::file const& file_;
  model model_;
  builder b_{model_};
  std::map<std::string_view, std::function<std::vector<traced>(call const&)>, std::less<>> operators_;
  std::map<tflite::tensor const*, traced> constants_;
  std::map<resource_name, resource> resources_;
  int variables_ = 0;
  std::size_t traced_ = 0, verified_ = 0;
  bool is_initialising_ = false;
};

}  // namespace detail

/// The model borrows its constants from the file's bytes. An operator's origin is its place in the main subgraph.
inline model trace(tflite::file const& file) { return detail::tracer(file).run(); }

}  // namespace npuc::real
