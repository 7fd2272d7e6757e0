// Where the values of one graph, or of one step of a loop, lie in the integer file. Views, concatenations and constants
// are written only when an operator asks for them, and in the format that it asks for.
#pragma once

#include <npuc/quantize/write_moves.hpp>

namespace npuc::real {

/// A value as equal pieces along its first axis, such as the steps of a sequence. `layout` orders a piece's elements.
struct stored {
  std::vector<tensor_id> pieces;
  window layout;
};

class stored_values {
public:
  stored_values(integer_file& file, model const& ir, graph_id of, interpreter const& run, format_choice const& choice)
      : out(file), formats(choice), id(of), graph_(ir[of]), run_(run) {}

  integer_file& out;
  format_choice const& formats;
  graph_id id;

  void define(value of, stored where) { values_[of] = std::move(where); }
  void define(value of, tensor_id tensor) { define(of, {{tensor}, dense(out.shape_of(tensor))}); }
  [[nodiscard]] stored const& operator[](value of) const { return values_.at(of); }

  [[nodiscard]] place all(value of) const { return resolve(graph_, {of, dense(graph_[of].type.shape)}); }
  [[nodiscard]] bool is_constant(value of) const { return run_(of, id).is_constant; }
  [[nodiscard]] floats numbers(place const& at) const {
    floats picked;
    for_each_index(at.picks, [&, all = run_(at.of, id).numbers](std::int64_t index) { picked.push_back(all[index]); });
    return picked;
  }

  /// In whatever format it has.
  tensor_id as_it_is(place at) {
    at = resolve(graph_, at);
    if (is_constant(at.of)) return in_type(at, element_type::i16);
    if (!values_.contains(at.of)) define(at.of, write_move({graph_, at.of.node}));
    auto const [pieces, layout] = std::tie(values_[at.of].pieces, values_[at.of].layout);
    std::int64_t const size = element_count(shape_of(layout)), piece = at.picks.offset / size;
    window within = at.picks;
    within.offset -= piece * size;
    if (auto const [low, high] = reach(within); low >= 0 && high <= size) {
      auto const both = compose(within, layout);
      return both ? write_view(out, pieces[piece], *both)
                  : write_view(out, write_view(out, pieces[piece], layout), within);
    }
    if (!joined_.contains(at.of)) joined_[at.of] = write_concat(out, pieces, 0);
    return write_view(out, joined_[at.of], at.picks);
  }

  tensor_id in_format(place const& at, format const& wanted) {
    if (is_constant(at.of)) return out.constant(shape_of(at.picks), numbers(at), wanted);
    return out.convert(as_it_is(at), wanted);
  }

  /// Widening keeps the scale, so it is exact, and the compiler need not run it. `seen` is the value that is asked for.
  tensor_id in_type(place const& at, element_type wanted, value seen = {}) {
    if (is_constant(at.of)) {
      range holds;
      holds.include(numbers(at));
      if (holds.magnitude() > largest_number) refuse("a constant is NaN, infinite or too large for any scale");
      return in_format(at, wanted == element_type::i16 ? symmetric(wanted, holds) : spanning(wanted, holds));
    }
    tensor_id const tensor = as_it_is(at);
    format const found = out.format_of(tensor);
    if (found.type == wanted) return tensor;
    return out.convert(tensor,
                       wanted == element_type::i16 ? format{wanted, found.scale} : formats.own(id, seen, wanted));
  }
  tensor_id in_type(value of, element_type wanted) { return in_type(all(of), wanted, of); }

private:
  /// Parts that agree keep their format, which holds any zeros that pad them too.
  tensor_id write_move(node_ref op) {
    if (auto const view = op.as<nn::view>()) return as_it_is({(*view)[nn::view::input], (*view)->picks});
    std::set<format> found;
    for (value const part : op.operands()) {
      if (!is_constant(part))
        found.insert(out.format_of(as_it_is(all(part))));
      else if (std::ranges::any_of(numbers(all(part)), [](float each) { return each != 0; }))
        found.insert(formats.of(id, op.result()));
    }
    format const shared = found.size() == 1 ? *found.begin() : formats.of(id, op.result());
    std::vector<tensor_id> parts;
    for (value const part : op.operands()) parts.push_back(in_format(all(part), shared));
    return write_concat(out, std::move(parts), op.as<nn::concat>().value()->axis);
  }

  graph const& graph_;
  interpreter const& run_;
  std::map<value, stored> values_;
  std::map<value, tensor_id> joined_;
};

}  // namespace npuc::real
