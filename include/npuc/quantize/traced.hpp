// What tracing knows of the tensors of a float .tflite file, and how it shows one operator to the code that reads it.
// Integers are always known: they are constants, or views and concatenations of those.
#pragma once

#include <npuc/ops/scan.hpp>
#include <npuc/quantize/cells.hpp>
#include <npuc/tflite/file/file.hpp>
#include <npuc/tflite/ops/rearrange.hpp>

#include <string>
#include <variant>

namespace npuc::real {

/// A tensor that a loop fills or reads step by step, as its slices along the first axis. It is also a TensorList.
struct item_list {
  std::vector<value> items;  // those of a TensorList may be unset
  shape item;
};

/// A resource variable's container and name.
using resource_name = std::pair<std::string_view, std::string_view>;

using traced = std::variant<std::monostate, value, item_list, resource_name>;

/// Past any model for a microcontroller, and within what tracing can hold.
inline constexpr std::int64_t most_elements = std::int64_t{1} << 27;
inline constexpr int most_steps = 16384;

inline integers known_integers(node_ref op) {
  if (op.result_type().element == element_type::f32 || !(op.is<constant>() || op.is<nn::view>() || op.is<nn::concat>()))
    refuse("its sizes, indices and conditions must not depend on the model's inputs");
  std::vector<integers> operands;
  for (value const operand : op.operands()) operands.push_back(known_integers({op.graph(), operand.node}));
  frame in{};
  for (integers const& operand : operands) in.operands.push_back(&operand);
  return op.info().evaluate(op, in).at(0);
}

inline shape checked_shape(std::span<std::int64_t const> sizes) {
  double count = 1;
  for (std::int64_t const size : sizes) count *= static_cast<double>(std::max<std::int64_t>(size, 0));
  if (sizes.size() >= max_rank || count < 1 || count > most_elements)
    refuse("a tensor must have a rank below {} and 1 to {} elements, but one is [{}]", max_rank, most_elements,
           fmt::join(sizes, ", "));
  return {sizes.begin(), sizes.end()};
}

/// One operator, with its operands.
class call {
public:
  call(builder& into, tflite::operation const& op, std::vector<traced const*> operands)
      : b(into), options(op.options), results(op.outputs.size()), operands_(std::move(operands)) {}

  builder& b;
  tflite::table options;
  std::size_t results;

  [[nodiscard]] int size() const { return static_cast<int>(operands_.size()); }
  [[nodiscard]] bool has(int slot) const { return slot < size() && operands_[slot] != nullptr; }
  [[nodiscard]] traced const& operand(int slot) const {
    if (!has(slot)) refuse("its operand {} is missing", slot);
    return *operands_[slot];
  }
  [[nodiscard]] bool is_list(int slot) const { return std::holds_alternative<item_list>(operand(slot)); }

  [[nodiscard]] value operator[](int slot) const {
    if (auto const* plain = std::get_if<value>(&operand(slot))) return *plain;
    std::vector<value> rows = list(slot).items;
    if (rows.empty() || std::ranges::count(rows, value{}) != 0) refuse("its operand {} is empty or not all set", slot);
    return stack(std::move(rows), 0);
  }
  [[nodiscard]] value optional(int slot) const { return has(slot) ? (*this)[slot] : value{}; }
  [[nodiscard]] std::vector<value> all() const {
    std::vector<value> found;
    for (int slot = 0; slot < size(); ++slot) found.push_back((*this)[slot]);
    return found;
  }

  [[nodiscard]] item_list list(int slot) const {
    if (auto const* found = std::get_if<item_list>(&operand(slot))) return *found;
    if (!std::holds_alternative<value>(operand(slot)) || rank(slot) == 0) refuse("its operand {} has no axis", slot);
    shape const all = sizes(slot);
    item_list made{{}, {all.begin() + 1, all.end()}};
    for (int index = 0; index < all[0]; ++index) made.items.push_back(nn::select(b, (*this)[slot], 0, index));
    return made;
  }

  [[nodiscard]] shape sizes(int slot) const {
    auto const* found = std::get_if<item_list>(&operand(slot));
    if (found == nullptr) return b.type((*this)[slot]).shape;
    return nn::sequence_of(type_of(found->item), static_cast<int>(found->items.size())).shape;
  }
  [[nodiscard]] int rank(int slot) const { return static_cast<int>(sizes(slot).size()); }
  [[nodiscard]] bool is_real(int slot) const { return b.type((*this)[slot]).element == element_type::f32; }

  [[nodiscard]] integers numbers(int slot) const { return known_integers(b.producer((*this)[slot])); }
  [[nodiscard]] std::int64_t number(int slot) const { return numbers(slot).at(0); }
  [[nodiscard]] value known(shape const& sizes, integers const& all) const {
    return b.constant({element_type::i64, sizes}, all);
  }

  static int axis(std::int64_t given, int rank) {
    std::optional<int> const found = tfl::axis_within(given, rank);
    if (!found) refuse("it names the axis {} of a tensor of rank {}", given, rank);
    return *found;
  }
  static int index(std::int64_t given, std::int64_t size) {
    if (given < 0 || given >= size) refuse("it takes the index {} of an axis of size {}", given, size);
    return static_cast<int>(given);
  }

  /// One size may be -1.
  [[nodiscard]] value reshape(value of, integers sizes) const {
    std::int64_t const count = b.type(of).count();
    if (auto const open = std::ranges::find(sizes, -1); open != sizes.end()) {
      *open = 1;
      *open = count / element_count(checked_shape(sizes));
    }
    if (element_count(checked_shape(sizes)) != count)
      refuse("it reshapes {} elements to [{}]", count, fmt::join(sizes, ", "));
    return nn::reshape(b, of, checked_shape(sizes));
  }
  [[nodiscard]] value expand(value of, int at) const {
    shape const old = b.type(of).shape;
    integers sizes(old.begin(), old.end());
    sizes.insert(sizes.begin() + axis(at, static_cast<int>(old.size()) + 1), 1);
    return reshape(of, sizes);
  }
  [[nodiscard]] value join(std::vector<value> parts, int along) const {
    tensor_type const first = b.type(parts.at(0));
    along = axis(along, first.rank());
    std::int64_t count = 0;
    for (value const part : parts) {
      tensor_type const type = b.type(part);
      count += type.count();
      if (type.rank() != first.rank() ||
          !same_storage(type.with(with_axis(type.shape, along, first.shape[along])), first))
        refuse("the tensors that it joins do not fit together");
    }
    checked_shape(std::array{count});
    return nn::join(b, std::move(parts), along);
  }
  [[nodiscard]] value stack(std::vector<value> parts, int along) const {
    for (value& part : parts) part = expand(part, along);
    return join(std::move(parts), along);
  }

private:
  std::vector<traced const*> operands_;
};

/// Traces the operators of one name. A plain function of a `call` may give one result or several.
struct traced_operator {
  std::string_view name;
  std::function<std::vector<traced>(call const&)> trace;

  template <class F>
  traced_operator(std::string_view in_files, F f)
      : name(in_files), trace([f](call const& op) {
          if constexpr (std::is_convertible_v<decltype(f(op)), traced>) {
            return std::vector<traced>{f(op)};
          } else {
            auto const made = f(op);
            return std::vector<traced>(made.begin(), made.end());
          }
        }) {}
};

}  // namespace npuc::real
