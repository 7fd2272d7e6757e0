// Chooses the integer type, scale and zero point of each value, from its calibrated range and from where it goes.
#pragma once

#include <npuc/quantize/calibrate.hpp>

#include <set>

namespace npuc::real {

/// real = scale * (stored - zero)
struct format {
  element_type type = element_type::i8;
  float scale = 1;
  std::int32_t zero = 0;

  friend auto operator<=>(format const&, format const&) = default;

  [[nodiscard]] std::int64_t encode(float number) const {
    double const code = std::round(double{number} / scale) + zero;
    return static_cast<std::int64_t>(
        std::clamp<double>(code, static_cast<double>(lowest(type)), static_cast<double>(highest(type))));
  }
  [[nodiscard]] float decode(std::int64_t code) const { return scale * static_cast<float>(code - zero); }
};

/// Keeps the ratios of scales within what the integer kernels can multiply by.
inline constexpr float least_magnitude = 0x1p-16F;

inline format symmetric(element_type type, range const& holds) {
  return {type, std::max(holds.magnitude(), least_magnitude) / static_cast<float>(highest(type))};
}

/// Eight bits span the range. Sixteen can spare one, for inputs that go further than the samples did.
inline format spanning(element_type type, range holds) {
  if (type == element_type::i16) return symmetric(type, {0, 2 * holds.magnitude()});
  float const scale = std::max(holds.high - holds.low, least_magnitude) / 255;
  return {type, scale, static_cast<std::int32_t>(std::round(-128 - holds.low / scale))};
}

class format_choice {
public:
  /// `ir` is the source's graph with its cells expanded, and `run` has calibrated it.
  format_choice(model const& ir, float_model const& source, interpreter const& run, observations seen,
                element_type activations)
      : model_(ir), run_(run), ranges_(std::move(seen.ranges)), correlations_(std::move(seen.correlations)),
        activations_(activations) {
    graph const& main = ir[graph_id::main];
    std::map<int, value> variables;
    for (node_id const id : main.order()) {
      node_ref const op(main, id);
      for (value const result : results_of(op))
        if (range_of(graph_id::main, result).magnitude() == infinity)
          refuse("operator {} gives NaN or infinity on these samples; its operands must be in range, and a divisor "
                 "positive",
                 op.origin());
      if (auto const read = op.as<nn::state_read>()) variables[(*read)->variable] = op.result();
      if (auto const loop = op.as<nn::scan>()) note_states(*loop);
      if (auto const curved = op.as<unary>(); curved && (*curved)->f.kind == curve::rsqrt) widen_variance(op);
    }
    for (node_id const id : main.order())
      if (auto const write = node_ref(main, id).as<nn::state_write>(); write && variables.contains((*write)->variable))
        close_loop(variables[(*write)->variable], {id, 0});
    for (auto argument = main.arguments.begin(); model_input const& input : source.inputs) {
      if (input.fed_from) close_loop(*argument, {main.exit, *input.fed_from});
      ++argument;
    }
  }

  /// That of a value's own range.
  [[nodiscard]] format own(graph_id in, value of, element_type type) const { return spanning(type, range_of(in, of)); }
  [[nodiscard]] range range_of(graph_id in, value of) const { return ranges_[run_(of, in).index]; }
  [[nodiscard]] correlation const& correlation_of(graph_id in, value of) const {
    auto const found = correlations_.find(run_(of, in).index);
    return found != correlations_.end() ? found->second : unknown_;
  }

  /// The value that a result becomes by operators that need not change its codes.
  [[nodiscard]] std::vector<value> path_from(graph_id in, value of) const {
    for (std::vector path{of};;) {
      node_ref const op(model_[in], path.back().node);
      std::vector<use> const uses = op.graph().uses(path.back());
      if (uses.size() != 1 || op.is<named>()) return path;
      node_ref const user(op.graph(), uses[0].user);
      if (!user.is<named>() && !user.is<nn::concat>() && !is_clamp(user) &&
          !(user.is<nn::view>() && user.result_type().count() >= op.type(path.back()).count()))
        return path;
      path.push_back(user.result());
    }
  }
  static bool is_clamp(node_ref op) { return op.is<unary>() && op_ref<unary>(op)->f.kind == curve::clamp; }

  /// How to store a result: as its destination wants it, so that no operator has to convert it.
  [[nodiscard]] format of(graph_id in, value result) const {
    value const end = path_from(in, result).back();
    if (auto const marked = node_ref(model_[in], end.node).as<named>()) {
      // A step computes in 16 bits. With the scale kept, narrowing is only a clamp.
      format const wanted = of(in, *marked);
      return in != graph_id::main && end != result ? format{element_type::i16, wanted.scale} : wanted;
    }
    std::vector<use> const uses = model_[in].uses(end);
    if (in != graph_id::main) {
      // Terms on the scale of their sum make it a plain addition.
      if (node_ref const user(model_[in], uses.at(0).user); uses.size() == 1 && is_sum(user))
        if (format const sum = of(in, user.result());
            sum.type == element_type::i16 && sum.decode(INT16_MAX) >= range_of(in, end).magnitude())
          return sum;
      return own(in, end, element_type::i16);
    }
    if (uses.size() == 1 && sinks_.contains(uses[0])) return sinks_.at(uses[0]);
    return own(in, end, wide_.contains(end) ? element_type::i16 : activations_);
  }

  [[nodiscard]] format of(graph_id in, op_ref<named> const& marked) const {
    if (!marked->power_of_two)
      return marked->scale > 0 ? format{marked->type, marked->scale} : own(in, marked.result(), marked->type);
    range const holds = with_terms(in, marked[named::input]);
    float const needed = marked->scale > 0 ? std::max(symmetric(marked->type, holds).scale, marked->scale)
                                           : std::max(spanning(marked->type, holds).scale, 0x1p-15F);
    return {marked->type, std::exp2(std::ceil(std::log2(needed)))};
  }

  /// Of an argument or a variable.
  [[nodiscard]] format entering(value source) const {
    auto const found = sources_.find(source);
    return found != sources_.end() ? found->second : own(graph_id::main, source, activations_);
  }
  /// Of an output or a variable that comes back as state.
  [[nodiscard]] std::optional<format> leaving(use const& sink) const {
    auto const found = sinks_.find(sink);
    return found != sinks_.end() ? std::optional(found->second) : std::nullopt;
  }

private:
  static bool is_sum(node_ref op) { return op.is<binary>() && op_ref<binary>(op)->kind <= arithmetic::sub; }

  [[nodiscard]] range with_terms(graph_id in, value of) const {
    range all = range_of(in, of);
    if (node_ref const op(model_[in], of.node); is_sum(op))
      for (value const term : op.operands()) all.include(with_terms(in, term));
    return all;
  }

  /// Squares span too much for eight bits: all from them to the root has sixteen.
  void widen_variance(node_ref op) {
    if (!op.is<unary>() && !op.is<binary>() && !op.is<reduce>() && !op.is<nn::view>()) return;
    wide_.insert(op.result());
    if (auto const product = op.as<binary>(); !product || (*product)->kind == arithmetic::add)
      widen_variance({op.graph(), op.operands()[0].node});
  }

  /// What is carried must hold its first value too.
  void note_states(op_ref<nn::scan> const& loop) {
    graph const& body = model_[loop->body];
    for (int at = 0; at < loop->carried; ++at) {
      ranges_[run_(body.operand(body.exit, at), loop->body).index].include(range_of(loop->body, body.arguments[at]));
      value const first = rows_of(loop.graph(), loop.graph().operand(loop.id(), at)).of;
      wide_.insert(first);
      // A variable that starts at other than zero.
      if (auto const sum = loop.producer<binary>(first); sum && sum->producer<nn::state_read>(binary::lhs))
        wide_.insert((*sum)[binary::lhs]);
    }
  }

  /// State leaves as it enters, so that it can be handed back as it is. That of a recurrent layer has 16 bits.
  void close_loop(value source, use const& sink) {
    graph const& main = model_[graph_id::main];
    value const last = main.operand(sink.user, sink.slot);
    range both = range_of(graph_id::main, source);
    both.include(range_of(graph_id::main, last));
    bool const is_wide = wide_.contains(source);
    sinks_[sink] = sources_[source] = spanning(is_wide ? element_type::i16 : activations_, both);
    for (std::vector pending{last}; is_wide && !pending.empty();) {
      node_ref const op(main, pending.back().node);
      pending.pop_back();
      if ((op.is<nn::view>() || op.is<nn::concat>()) && wide_.insert(op.result()).second)
        std::ranges::copy(op.operands(), std::back_inserter(pending));
    }
  }

  model const& model_;
  interpreter const& run_;
  std::vector<range> ranges_;
  std::map<std::size_t, correlation> correlations_;
  correlation unknown_;
  element_type activations_;
  std::set<value> wide_;  // values of the main graph that need 16 bits, such as recurrent state
  std::map<value, format> sources_;
  std::map<use, format> sinks_;
};

}  // namespace npuc::real
