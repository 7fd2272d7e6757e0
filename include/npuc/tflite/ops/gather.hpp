// GATHER and SCATTER_ND.
#pragma once

#include <npuc/ops/gather.hpp>
#include <npuc/tflite/ops/rearrange.hpp>

#include <map>
#include <span>

namespace npuc::tfl {

struct gather {
  static constexpr std::string_view name = "tfl.gather", builtin = "GATHER";
  static constexpr port input{0, "input"}, indices{1, "indices"};
  static constexpr std::array ports{input, indices};
  static constexpr std::string_view parameters = "the axis and the batch axes must exist, the batch axes first";
  int axis = 0, batch_axes = 0;
  NPUC_ATTRIBUTES(axis, batch_axes)

  static gather read(tflite::table options) { return {options.get<std::int32_t>(0), options.get<std::int32_t>(1)}; }

  static std::optional<shape> result_shape(op_ref<gather> const& op) {
    shape const from = op.type(input).shape;
    shape const by = op.type(indices).shape;
    std::optional<int> const along = axis_within(op->axis, static_cast<int>(from.size()));
    int const shared = batch_rank(op);
    if (!along || shared < 0 || shared > *along || std::cmp_greater(shared, by.size()) ||
        !std::equal(by.begin(), by.begin() + shared, from.begin()) || from.size() + by.size() - shared - 1 > max_rank)
      return std::nullopt;
    shape sizes = from;
    sizes.insert(sizes.erase(sizes.begin() + *along), by.begin() + shared, by.end());
    return sizes;
  }

  struct indices_lie_within {
    static std::string text() { return "constant indices must lie within the axis"; }
    static finding holds(op_ref<gather> const& op) {
      if (!op.producer<constant>(indices)) return {};
      int const size = op.type(input).shape[gathered_axis(op)];
      for (std::int64_t const index : constant_values(op, indices))
        if (index < 0 || index >= size) return {false, fmt::format("one is {}", index)};
      return {};
    }
  };

  using constraints =
      list<moves_integers<input>, has_type<indices, i16, i32, i64>, gives_declared_shape<gather>, indices_lie_within>;
  using emits = list<nn::view, nn::concat, nn::matmul, nn::gather_rows>;

  static value legalize(op_ref<gather> const& op, builder& b) {
    if (!op.producer<constant>(indices)) return by_varying_indices(op, b);
    shape sizes = op.type(input).shape;
    int const shared = batch_rank(op);
    int const along = gathered_axis(op);
    integers const chosen = constant_values(op, indices);
    if (shared == 0) return nn::reshape(b, nn::take(b, op[input], along, chosen), op.result_type().shape);

    auto const batches = static_cast<int>(element_count({sizes.begin(), sizes.begin() + shared}));
    sizes.erase(sizes.begin() + 1, sizes.begin() + shared);
    value const rows = nn::reshape(b, op[input], with_axis(sizes, 0, batches));
    std::size_t const each = chosen.size() / batches;
    std::vector<value> parts(batches);
    for (int batch = 0; batch < batches; ++batch)
      parts[batch] = nn::take(b, nn::slice(b, rows, 0, batch, 1), along - shared + 1,
                              std::span(chosen).subspan(batch * each, each));
    return nn::reshape(b, nn::join(b, std::move(parts), 0), op.result_type().shape);
  }

private:
  /// The axes between the batch's and the gathered one join each row, and are taken out of it again.
  static value by_varying_indices(op_ref<gather> const& op, builder& b) {
    tensor_type const from = op.type(input);
    auto const span_of = [&](int first, int end) {
      return static_cast<int>(element_count({from.shape.begin() + first, from.shape.begin() + end}));
    };
    int const along = gathered_axis(op);
    int const batches = span_of(0, batch_rank(op)), before = span_of(batch_rank(op), along),
              after = span_of(along + 1, from.rank());
    auto const count = static_cast<int>(op.type(indices).count() / batches);
    value const rows =
        nn::transpose(b, nn::reshape(b, op[input], {batches, before, from.shape[along], after}), {0, 2, 1, 3});
    value const taken = b.add(nn::gather_rows{},
                              {nn::reshape(b, rows, {batches, from.shape[along], before * after}),
                               nn::reshape(b, op[indices], {batches, count})},
                              from.with(shape{batches, count, before * after}));
    return nn::reshape(b, nn::transpose(b, nn::reshape(b, taken, {batches, count, before, after}), {0, 2, 1, 3}),
                       op.result_type().shape);
  }

  static int gathered_axis(op_ref<gather> const& op) { return axis_within(op->axis, op.type(input).rank()).value(); }
  static int batch_rank(op_ref<gather> const& op) {
    return op->batch_axes < 0 ? op->batch_axes + op.type(indices).rank() : op->batch_axes;
  }
};

/// Rows that no index names hold a stored 0, whatever the zero point.
struct scatter_nd {
  static constexpr std::string_view name = "tfl.scatter_nd", builtin = "SCATTER_ND";
  static constexpr port indices{0, "indices"}, updates{1, "updates"}, sizes = shape_port(2);
  static constexpr std::array ports{indices, updates, sizes};

  struct indices_name_distinct_rows {
    static std::string text() { return "the indices must name different parts of the result, one for each update"; }
    static finding holds(node_ref op) { return require(placement_of(op).has_value(), "they do not"); }
  };

  using constraints = list<moves_integers<updates>, is_constant_index<indices>, indices_name_distinct_rows>;
  using emits = list<nn::view, nn::concat, nn::matmul>;

  static value legalize(node_ref op, builder& b) {
    tensor_type const whole = plain_result(op);
    auto const [row_size, update_of_row] = placement_of(op).value();
    value const rows = nn::reshape(b, op[updates], {static_cast<int>(update_of_row.size()), row_size});
    std::vector<value> parts;
    integers neighbours;  // the updates of the rows since the last gap
    int filled = 0;
    auto const close_at = [&](int row) {
      if (!neighbours.empty()) parts.push_back(nn::take(b, rows, 0, std::exchange(neighbours, {})));
      if (row > filled) parts.push_back(nn::splat(b, whole.with(shape{row - filled, row_size}), 0));
    };
    for (auto const& [row, update] : update_of_row) {
      if (row > filled) close_at(row);
      neighbours.push_back(update);
      filled = row + 1;
    }
    close_at(static_cast<int>(whole.count() / row_size));
    return nn::reshape(b, nn::join(b, std::move(parts), 0), whole.shape);
  }

private:
  struct placement {
    int row_size = 1;
    std::map<int, int> update_of_row;
  };

  static std::optional<placement> placement_of(node_ref op) {
    shape const whole = op.result_type().shape;
    int const indexed = op.type(indices).depth();
    if (indexed == 0 || std::cmp_greater(indexed, whole.size())) return std::nullopt;
    integers const coordinates = constant_values(op, indices);
    placement found{static_cast<int>(element_count({whole.begin() + indexed, whole.end()}))};
    if (std::ssize(coordinates) / indexed * found.row_size != op.type(updates).count()) return std::nullopt;
    for (auto next = coordinates.begin(); next != coordinates.end();) {
      int row = 0;
      for (int axis = 0; axis < indexed; ++axis, ++next) {
        if (*next < 0 || *next >= whole[axis]) return std::nullopt;
        row = row * whole[axis] + static_cast<int>(*next);
      }
      if (!found.update_of_row.emplace(row, found.update_of_row.size()).second) return std::nullopt;
    }
    return found;
  }
};

}  // namespace npuc::tfl
