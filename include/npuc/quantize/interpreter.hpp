// Runs a float model many times over. Unlike the evaluator it prepares each operator once, computes constants once,
// and keeps every value in a buffer of its own, so that all can be read after an invocation.
#pragma once

#include <npuc/ops/scan.hpp>
#include <npuc/ops/state.hpp>
#include <npuc/quantize/recipe.hpp>

#include <boost/core/noncopyable.hpp>

#include <deque>
#include <map>
#include <memory>

namespace npuc::real {

class interpreter : boost::noncopyable {
public:
  /// A value of any of the model's graphs.
  struct slot {
    std::span<float> numbers;
    bool is_constant = false;
    std::size_t index = 0;  // below `size()`
  };

  /// If set, sees each value that is not constant whenever it is made.
  std::function<void(slot const&)> observer;

  /// The model must outlive this. A cell runs as the standard recipe expands it.
  explicit interpreter(model const& ir) : model_(ir), slots_(ir.size()) { steps_ = prepare(graph_id::main); }

  [[nodiscard]] slot const& operator()(value of, graph_id in = graph_id::main) const {
    return slots_[index_of(in)][index_of(of.node)][of.result];
  }
  [[nodiscard]] model const& ir() const { return model_; }
  [[nodiscard]] std::size_t size() const { return slot_count_; }

  /// The caller fills these before each invocation.
  [[nodiscard]] std::vector<std::span<float>> arguments(graph_id of = graph_id::main) const {
    return numbers_of(model_[of].arguments, of);
  }
  [[nodiscard]] std::vector<std::span<float>> results(graph_id of = graph_id::main) const {
    return numbers_of(model_[of].operands(model_[of].exit), of);
  }

  void invoke() { run(steps_); }

  void reset() {
    for (auto& [number, each] : variables_) std::ranges::fill(each.numbers, each.initial);
  }

private:
  struct step {
    std::function<void()> run;  // may be empty
    std::span<slot const> results;
  };
  struct variable {
    floats numbers;
    float initial = 0;
  };
  static constexpr std::int64_t most_numbers = std::int64_t{1} << 29;

  void run(std::vector<step> const& steps) const {
    for (step const& each : steps) {
      if (each.run) each.run();
      if (observer) std::ranges::for_each(each.results, std::ref(observer));
    }
  }

  [[nodiscard]] std::vector<std::span<float>> numbers_of(std::vector<value> const& values, graph_id in) const {
    std::vector<std::span<float>> found;
    for (value const each : values) found.push_back((*this)(each, in).numbers);
    return found;
  }

  std::span<float> allocate(tensor_type const& type) {
    allocated_ += type.count();
    if (allocated_ > most_numbers) refuse("the model's values must take at most 2 GiB as floats");
    return buffers_.emplace_back(type.count());
  }

  std::vector<step> prepare(graph_id id) {
    graph const& g = model_[id];
    slots_[index_of(id)].resize(g.size());
    std::vector<step> steps, writes;
    for (node_id const at : g.order()) {
      if (at == g.exit) continue;
      node_ref const op(g, at);
      std::vector<slot> in;
      for (value const operand : op.operands()) in.push_back(operand ? (*this)(operand, id) : slot{{}, true});
      bool const is_constant =
          !op.info().has_effects && !op.is<nn::state_read>() && std::ranges::all_of(in, &slot::is_constant);

      auto const view = op.as<nn::view>();
      bool const is_alias = op.is<named>() || (view && is_contiguous((*view)->picks));
      std::vector<slot>& out = slots_[index_of(id)][index_of(at)];
      for (value const result : results_of(op))
        out.push_back({is_alias ? in[0].numbers.subspan(view ? (*view)->picks.offset : 0, op.type(result).count())
                                : allocate(op.type(result)),
                       is_constant, slot_count_++});
      step made{is_alias || op.is<argument>() ? nullptr : action(op, in, out), out};
      if (!is_constant)
        (op.is<nn::state_write>() ? writes : steps).push_back(std::move(made));
      else if (made.run)
        made.run();
    }
    std::ranges::move(writes, std::back_inserter(steps));
    return steps;
  }

  std::function<void()> action(node_ref op, std::vector<slot> const& in, std::vector<slot> const& out) {
    if (auto const write = op.as<nn::state_write>())
      return
          [from = in[0].numbers, &to = variables_[(*write)->variable].numbers] { to.assign(from.begin(), from.end()); };
    if (auto const loop = op.as<nn::scan>()) return scan(*loop, in, out);
    if (is_cell(op)) return cell(op, in, out);
    std::span<float> const to = out.at(0).numbers;
    if (auto const read = op.as<nn::state_read>()) {
      float const initial = from_bits((*read)->initial);
      floats const& from = (variables_[(*read)->variable] = {floats(to.size(), initial), initial}).numbers;
      return [&from, to] { std::copy_n(from.begin(), std::min(from.size(), to.size()), to.begin()); };
    }
    if (auto const data = op.as<constant>())
      return [from = (*data)->data, to] { std::ranges::copy(from.view(), reinterpret_cast<std::uint8_t*>(to.data())); };
    if (auto const view = op.as<nn::view>())
      return [picks = (*view)->picks, from = in[0].numbers, to] {
        for_each_index(picks, [&, next = to.begin()](std::int64_t at) mutable { *next++ = from[at]; });
      };
    if (auto const concat = op.as<nn::concat>())
      return [parts = nn::concat::parts(*concat, dense(op.result_type().shape)), in, to] {
        for (std::size_t part = 0; part < in.size(); ++part)
          for_each_index(parts[part], [&, next = in[part].numbers.begin()](auto at) mutable { to[at] = *next++; });
      };

    kernel compute;
    for_each_type<ops>([&]<class Op> {
      if (auto const typed = op.as<Op>()) compute = Op::prepare(*typed);
    });
    if (!compute) refuse("{} cannot be quantised", op.info().name);
    std::vector<float const*> starts;
    for (slot const& operand : in) starts.push_back(operand.numbers.data());
    return [compute, starts, to] { compute(starts, to); };
  }

  std::function<void()> scan(op_ref<nn::scan> const& op, std::vector<slot> const& in, std::vector<slot> const& out) {
    std::vector<step> steps = prepare(op->body);
    return [this, loop = *op, steps = std::move(steps), in, out, arguments = arguments(op->body),
            yields = results(op->body)] {
      for (int at = 0; at < loop.carried; ++at) std::ranges::copy(in[at].numbers, out[at].numbers.begin());
      for (int nth = 0; nth < loop.steps; ++nth) {
        auto const part = [&](int at, slot const& whole, std::size_t size) {
          return whole.numbers.subspan(at < loop.carried ? 0 : loop.position(nth) * size, size);
        };
        for (int at = 0; std::span<float> const to : arguments) {
          std::ranges::copy(part(at, at < loop.carried ? out[at] : in[at], to.size()), to.begin());
          ++at;
        }
        run(steps);
        for (int at = 0; std::span<float> const from : yields) {
          std::ranges::copy(from, part(at, out[at], from.size()).begin());
          ++at;
        }
      }
    };
  }

  std::function<void()> cell(node_ref op, std::vector<slot> const& in, std::vector<slot> const& out) {
    builder b(cells_.emplace_back());
    std::vector<value> operands = op.operands();
    std::vector<std::span<float>> given;
    for (auto from = in.begin(); value & operand : operands) {
      if (operand && !from->is_constant) given.push_back(from->numbers);
      if (operand)
        operand =
            from->is_constant ? constant_of(b, op.type(operand).shape, from->numbers) : b.argument(op.type(operand));
      ++from;
    }
    b.yield(results_of(b.add_like(op, operands)));
    expand_cells(b.model());
    return [inner = std::make_shared<interpreter>(b.model()), given, out] {
      for (auto from = given.begin(); std::span<float> const to : inner->arguments())
        std::ranges::copy(*from++, to.begin());
      inner->invoke();
      for (auto to = out.begin(); std::span<float> const from : inner->results())
        std::ranges::copy(from, to++->numbers.begin());
    };
  }

  model const& model_;
  std::deque<model> cells_;
  std::deque<floats> buffers_;
  std::vector<std::vector<std::vector<slot>>> slots_;  // by graph, operator and result
  std::map<int, variable> variables_;
  std::vector<step> steps_;
  std::size_t slot_count_ = 0;
  std::int64_t allocated_ = 0;
};

}  // namespace npuc::real
