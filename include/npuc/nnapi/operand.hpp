// An operand as one operation sees it, and what a converter may demand of it.
//
// A model that breaks NNAPI's rules is refused as a whole. An operation that keeps them, but that npuc cannot take, is
// only declined: the runtime gives it to another device.
#pragma once

#include <npuc/ir/builder.hpp>
#include <npuc/nnapi/policy.hpp>

#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace npuc::nnapi {

struct declined : refusal {
  using refusal::refusal;
};

template <class... Args> [[noreturn]] void decline(fmt::format_string<Args...> format, Args&&... args) {
  throw declined(fmt::format(format, std::forward<Args>(args)...));
}

/// A shape before it is known to be within npuc's limits.
using extents = std::vector<std::int64_t>;

inline extents extents_of(shape const& sizes) { return {sizes.begin(), sizes.end()}; }

using operand_codes = std::vector<operand_code>;

struct operand {
  std::uint32_t index = 0;
  std::string name;  // for messages, as in "input 1 (filter, operand 7)"
  operand_code code{};
  operand_lifetime lifetime = operand_lifetime::no_value;
  extents declared;
  quantisation quant;

  // What a converter works with. Half floats are widened.
  tensor_type type;
  std::optional<blob> data;  // of a constant
  value held;                // of any other

  /// Whether it is not omitted.
  explicit operator bool() const { return lifetime != operand_lifetime::no_value; }
  [[nodiscard]] bool is_constant() const {
    return lifetime == operand_lifetime::constant_copy || lifetime == operand_lifetime::constant_reference;
  }
  [[nodiscard]] bool is_half() const { return code == operand_code::tensor_float16 || code == operand_code::float16; }
  [[nodiscard]] bool is_float() const { return is_half() || kind_of(code).stored == element_type::f32; }
  [[nodiscard]] bool has_declared_rank() const { return !declared.empty() || !kind_of(code).is_tensor(); }
  [[nodiscard]] bool has_declared_shape() const { return has_declared_rank() && std::ranges::count(declared, 0) == 0; }

  /// `complaint` follows the operand's name.
  template <class... Args> void expect(bool holds, fmt::format_string<Args...> complaint, Args&&... args) const {
    if (!holds) refuse("{} {}", name, fmt::format(complaint, std::forward<Args>(args)...));
  }

  void expect_type(operand_codes const& allowed) const {
    if (std::ranges::count(allowed, code) != 0) return;
    std::vector<std::string_view> names;
    for (operand_code const each : allowed) names.push_back(kind_of(each).name);
    expect(false, "must be {}, but it is {}", fmt::join(names, " or "), kind_of(code).name);
  }
  void expect_rank(int rank) const {
    expect(type.rank() == rank, "must have rank {}, but it has the shape [{}]", rank, fmt::join(type.shape, ", "));
  }
  void expect_shape(shape const& sizes) const {
    expect(type.shape == sizes, "must have the shape [{}], but it has [{}]", fmt::join(sizes, ", "),
           fmt::join(type.shape, ", "));
  }
  /// Holds if the operand's type has no scale.
  void expect_quantisation(double scale, std::int64_t zero_point) const {
    if (!type.quant) return;
    expect(std::abs(type.scale() - scale) <= 1e-5 * scale && type.zero_point() == zero_point,
           "must have the scale {:g} and the zero point {}, but it has {:g} and {}", scale, zero_point, quant.scales[0],
           quant.zero_points[0]);
  }
  void expect_quantisation_of(operand const& other) const {
    if (other.type.quant) expect_quantisation(other.type.scale(), other.type.zero_point());
  }

  /// The elements of a constant.
  [[nodiscard]] integers elements() const {
    if (!data) decline("{} must be constant, but it is given at run time", name);
    return unpack(type.element, data->view());
  }

  /// In floating point, which cannot overflow, and is exact for any tensor that fits in memory.
  [[nodiscard]] double size_bytes_with(extents const& sizes) const {
    double size = size_bytes(kind_of(code).stored);
    for (std::int64_t const extent : sizes) size *= static_cast<double>(extent);
    return size;
  }

  /// Declines a shape that npuc cannot hold.
  void expect_within_limits(extents const& sizes) const {
    constexpr double too_many_bytes = 0x1p31;
    operand_kind const kind = kind_of(code);
    if (kind.stored == element_type::opaque) decline("{} must be a scalar or a tensor, but it is {}", name, kind.name);
    if (double const size = size_bytes_with(sizes); sizes.size() > max_rank || size == 0 || size >= too_many_bytes)
      decline("{} must have from 1 byte to under 2 GiB, on at most {} axes, but its shape is [{}]", name, max_rank,
              fmt::join(sizes, ", "));
  }

  /// Its type in memory, with this shape.
  [[nodiscard]] tensor_type stored_as(extents const& sizes) const {
    expect_within_limits(sizes);
    operand_kind const kind = kind_of(code);
    return {kind.stored,
            {sizes.begin(), sizes.end()},
            kind.scaling == scaling::none ? nullptr : std::make_shared<quantisation const>(quant)};
  }
};

/// Refuses an operand that breaks the rules of its own type.
inline void check_declaration(operand const& of, hal_version version) {
  auto const number = static_cast<std::int32_t>(of.code);
  operand_kind const kind = kind_of(of.code);
  of.expect(index_of(of.code) < operand_kinds.size() || number >= first_vendor_code, "has the unknown type {}", number);
  of.expect(kind.since <= version, "is {}, which {} does not have", kind.name, name_of(version));
  of.expect(index_of(of.lifetime) < lifetime_names.size(), "has the unknown lifetime {}",
            static_cast<std::int32_t>(of.lifetime));
  if (!of || kind.stored == element_type::opaque) return;
  of.expect(kind.is_tensor() || of.declared.empty(), "is a scalar, but it has dimensions");
  of.expect(!of.is_constant() || of.has_declared_shape(), "is a constant, but its shape is unknown");
  if (kind.scaling == scaling::none) return;

  for (float const scale : of.quant.scales)
    of.expect(std::isfinite(scale) && scale > 0, "must have a positive scale, but it has {}", scale);
  if (kind.scaling == scaling::per_channel) {
    auto const axis = static_cast<std::size_t>(of.quant.axis);
    of.expect(axis < of.declared.size() && !of.quant.scales.empty() && of.declared[axis] == std::ssize(of.quant.scales),
              "must have a scale for each index of axis {}, but it has {} and the shape [{}]", of.quant.axis,
              of.quant.scales.size(), fmt::join(of.declared, ", "));
  }
  std::int64_t const zero = of.quant.zero_points[0];
  if (kind.scaling == scaling::asymmetric)
    of.expect(zero >= lowest(kind.stored) && zero <= highest(kind.stored),
              "must have a zero point from {} to {}, but it has {}", lowest(kind.stored), highest(kind.stored), zero);
  else
    of.expect(zero == 0, "must have a zero point of 0, but it has {}", zero);
}

/// Reads what a model declares of an operand. `place` and `role` make its name; the role may be empty.
template <class Hal>
operand read_operand(typename Hal::model const& source, std::uint32_t index, std::string_view place,
                     std::string_view role = {}) {
  operand found{index, fmt::format("{} ({}{}operand {})", place, role, role.empty() ? "" : ", ", index)};
  auto const& all = Hal::operands(source);
  found.expect(index < std::ranges::size(all), "does not exist: the model has {} operands", std::ranges::size(all));
  typename Hal::operand const& given = std::ranges::begin(all)[index];
  found.code = static_cast<operand_code>(Hal::operand_type(given));
  found.lifetime = static_cast<operand_lifetime>(Hal::lifetime(given));
  for (std::uint32_t const size : Hal::dimensions(given)) found.declared.push_back(size);
  found.quant = {{static_cast<float>(Hal::scale(given))}, {static_cast<std::int32_t>(Hal::zero_point(given))}};
  if constexpr (is_from_hal_1_2<Hal>) {
    if (kind_of(found.code).scaling == scaling::per_channel) {
      found.quant.scales.clear();
      for (float const scale : Hal::channel_scales(given)) found.quant.scales.push_back(scale);
      found.quant.axis = static_cast<int>(Hal::channel_axis(given));
    }
  }
  check_declaration(found, Hal::version);
  found.quant.zero_points.resize(found.quant.scales.size());
  return found;
}

}  // namespace npuc::nnapi
