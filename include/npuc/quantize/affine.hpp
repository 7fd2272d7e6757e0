// Reads a float graph as algebra. A place [rows, columns] is taken apart, through sums, constant factors and products,
// into terms that depend on other places. So no pattern needs to know how an exporter stacked, ordered or added them.
#pragma once

#include <npuc/quantize/place.hpp>
#include <npuc/real/ops.hpp>

#include <algorithm>
#include <array>

namespace npuc::real {

inline int columns_of(place const& at) { return at.picks.axes[1].size; }

/// For each row: `bias + sum of (weights . source) + sum of (weights * source)`.
struct affine {
  struct term {
    place source;
    floats weights;
  };
  std::vector<term> products;  // with weights [columns, the source's columns]
  std::vector<term> directs;   // with one weight for each column
  floats bias;
};

/// `f(gain * input)`
struct activation {
  function f;
  place input;
  float gain = 1;
};

class algebra {
public:
  explicit algebra(graph const& g) : graph_(g) {}

  [[nodiscard]] node_ref producer(place const& at) const { return {graph_, at.of.node}; }

  /// The operands of the operator of this kind that makes a place: in both orders unless it is a difference.
  [[nodiscard]] std::vector<std::pair<place, place>> operands(place const& at, arithmetic kind) const {
    auto const op = producer(at).as<binary>();
    if (!op || (*op)->kind != kind) return {};
    place const x = operand(at, binary::lhs), y = operand(at, binary::rhs);
    if (kind == arithmetic::sub) return {{x, y}};
    return {{x, y}, {y, x}};
  }

  [[nodiscard]] affine form(place const& at, float gain = 1) const {
    affine found{.bias = floats(columns_of(at))};
    gather(at, floats(columns_of(at), gain), found, deepest);
    return found;
  }
  [[nodiscard]] affine form(activation const& of) const { return form(of.input, of.gain); }

  /// The function that makes a place, which may be the identity. A hard sigmoid is clamps and a positive factor.
  [[nodiscard]] activation activation_at(place const& at) const {
    activation found{{}, at};
    for (auto const& [scaled, factor] : operands(at, arithmetic::mul))
      if (auto const row = constant_row(factor); row && is_all(*row, row->front()) && row->front() > 0)
        found = {{}, scaled, row->front()};
    for (int depth = 0; depth < deepest; ++depth) {
      auto const op = producer(found.input).as<unary>();
      if (!op) break;
      function const& f = (*op)->f;
      if (f.kind != curve::clamp) return found.input == at ? activation{f, operand(at, unary::input)} : found;
      found = {{.low = std::max(found.f.low, f.low * found.gain), .high = std::min(found.f.high, f.high * found.gain)},
               operand(found.input, unary::input),
               found.gain};
    }
    return found;
  }

  /// Whether a place is `1 - other`.
  [[nodiscard]] bool is_complement(place const& at, place const& other) const {
    if (!producer(at).is<binary>()) return false;
    affine const mine = form(at), theirs = form(other, -1);
    return mine.products.empty() && mine.directs.size() == 1 && theirs.directs.size() == 1 && is_all(mine.bias, 1) &&
           mine.directs[0].source == theirs.directs[0].source && mine.directs[0].weights == theirs.directs[0].weights;
  }

  /// The first place, going back through elementwise operators, that satisfies `wanted`.
  template <class Wanted>
  [[nodiscard]] std::optional<place> search(place const& at, Wanted const& wanted, int depth = deepest) const {
    if (wanted(at)) return at;
    node_ref const op = producer(at);
    if (depth > 0 && (op.is<unary>() || op.is<binary>()))
      for (port const& each : op.info().ports)
        if (auto found = search(operand(at, each), wanted, depth - 1)) return found;
    return std::nullopt;
  }

private:
  static constexpr int deepest = 8;

  static bool is_all(floats const& numbers, float wanted) {
    return std::ranges::all_of(numbers, [&](float each) { return each == wanted; });
  }

  [[nodiscard]] place operand(place const& at, port const& which) const {
    return resolve(graph_, {producer(at)[which], at.picks});
  }

  /// The row that a constant place repeats.
  [[nodiscard]] std::optional<floats> constant_row(place const& at) const {
    if (at.picks.axes[0].stride != 0) return std::nullopt;
    return known(graph_, at.of, select(at.picks, 0, 0));
  }

  static void add_term(std::vector<affine::term>& to, place const& source, floats weights) {
    auto const same = std::ranges::find(to, source, &affine::term::source);
    if (same == to.end())
      to.push_back({source, std::move(weights)});
    else
      std::ranges::transform(same->weights, weights, same->weights.begin(), std::plus{});
  }

  static floats scaled(floats numbers, floats const& factors) {
    std::size_t const run = numbers.size() / factors.size();
    for (std::size_t row = 0; row < factors.size(); ++row)
      for (float& each : std::span(numbers).subspan(row * run, run)) each *= factors[row];
    return numbers;
  }
  static void add_bias(affine& to, floats const& more) {
    std::ranges::transform(to.bias, more, to.bias.begin(), std::plus{});
  }

  void gather(place const& at, floats const& factors, affine& into, int depth) const {
    if (auto const row = constant_row(at))
      add_bias(into, scaled(*row, factors));
    else if (!gather_product(at, factors, into) && (depth == 0 || !gather_operands(at, factors, into, depth - 1)))
      add_term(into.directs, at, factors);
  }

  /// Of a sum, or of a product with a constant.
  bool gather_operands(place const& at, floats const& factors, affine& into, int depth) const {
    auto const op = producer(at).as<binary>();
    if (op && (*op)->kind <= arithmetic::sub) {
      floats const sign{(*op)->kind == arithmetic::add ? 1.F : -1.F};
      gather(operand(at, binary::lhs), factors, into, depth);
      gather(operand(at, binary::rhs), scaled(factors, sign), into, depth);
      return true;
    }
    return std::ranges::any_of(operands(at, arithmetic::mul), [&](auto const& both) {
      auto const row = constant_row(both.second);
      if (row) gather(both.first, scaled(*row, factors), into, depth);
      return row.has_value();
    });
  }

  /// The picks must be a block of the product's rows and columns. An input that is joined from parts gives a term each.
  bool gather_product(place const& product, floats const& factors, affine& into) const {
    node_ref const op = producer(product);
    if (!op.is<matmul>()) return false;
    window const& picks = product.picks;
    int const inputs = op.type(matmul::input).depth(), outputs = op.result_type().depth();
    auto const [rows, columns] = std::pair(picks.axes[0], picks.axes[1]);
    auto const first = static_cast<int>(picks.offset % outputs);
    if (rows.stride % outputs != 0 || (columns.size > 1 && columns.stride != 1) || first + columns.size > outputs)
      return false;
    auto const part_of = [&](port const& which, auto const& narrow) {
      place const at = resolve(graph_, {op[which], narrow(slice(dense(op.type(which).shape), 0, first, columns.size))});
      return known(graph_, at.of, at.picks);
    };
    std::optional<floats> const bias = op[matmul::bias] ? part_of(matmul::bias, std::identity{}) : floats(columns.size);
    if (!bias || !part_of(matmul::weights, [](window const& all) { return slice(all, 1, 0, 1); })) return false;
    add_bias(into, scaled(*bias, factors));

    window source{picks.offset / outputs * inputs};
    source.add_axis(rows.size, rows.stride / outputs * inputs);
    source.add_axis(inputs, 1);
    place const whole = resolve(graph_, {op[matmul::input], source});
    std::vector widths{inputs};
    if (auto const joined = producer(whole).as<nn::concat>();
        joined && (*joined)->axis + 1 == joined->result_type().rank() && joined->result_type().depth() == inputs) {
      widths.clear();
      for (value const part : joined->operands()) widths.push_back(op.type(part).depth());
    }
    for (int begin = 0; int const width : widths) {
      auto const narrow = [&](window const& all) { return slice(all, 1, begin, width); };
      add_term(into.products, resolve(graph_, {whole.of, narrow(whole.picks)}),
               scaled(part_of(matmul::weights, narrow).value(), factors));
      begin += width;
    }
    return true;
  }

  graph const& graph_;
};

}  // namespace npuc::real
