// What a row of numbers must satisfy to be a variant of its family. A target that breaks one of these does not compile,
// and the error names the rule.
#pragma once

#include <npuc/meta/list.hpp>
#include <npuc/targets/ethosu/variants.hpp>

#include <span>

namespace npuc::ethosu {

/// Whether a row's config word names the product of one of these.
constexpr bool is_of_family(npu_config const& row, std::span<npu_config const> family) {
  return std::ranges::any_of(family,
                             [&](npu_config const& known) { return known.config_word >> 28 == row.config_word >> 28; });
}

namespace detail {

/// Whether a figure of the target lies between the least and the most that its family's rows have.
template <class Target> constexpr bool is_in_family_range(auto figure_of) {
  auto const is_below = [&](npu_config const& known) { return figure_of(known) <= figure_of(Target::config); };
  auto const is_above = [&](npu_config const& known) { return figure_of(known) >= figure_of(Target::config); };
  return std::ranges::any_of(Target::decoder::rows, is_below) && std::ranges::any_of(Target::decoder::rows, is_above);
}

}  // namespace detail

struct config_word_names_the_family {
  template <class Target> static constexpr bool holds = is_of_family(Target::config, Target::decoder::rows);
};

struct config_word_gives_the_macs {
  template <class Target> static constexpr bool holds = Target::config.macs == 1 << (Target::config.config_word & 15);
};

struct cores_are_within_the_family {
  template <class Target>
  static constexpr bool holds = detail::is_in_family_range<Target>([](npu_config const& row) { return row.cores; });
};

/// The block search relies on the smallest block fitting.
struct buffers_are_within_the_family {
  template <class Target>
  static constexpr bool holds =
      detail::is_in_family_range<Target>([](npu_config const& row) { return row.shram.banks; }) &&
      detail::is_in_family_range<Target>([](npu_config const& row) { return row.buffers.input; }) &&
      detail::is_in_family_range<Target>([](npu_config const& row) { return row.buffers.accumulators; });
};

/// The family's commands fix what a variant can do. It may only go without the other weight formats and chains.
struct abilities_are_those_of_the_family {
  static constexpr bool fits(abilities can, abilities const& full) {
    can.has_fast_weights = can.has_fast_weights || full.has_fast_weights;
    can.has_sparse_weights = can.has_sparse_weights || full.has_sparse_weights;
    if (can.longest_chain >= 1) can.longest_chain = std::max(can.longest_chain, full.longest_chain);
    can.table_slowdown = full.table_slowdown;
    return can == full;
  }
  template <class Target> static constexpr bool holds = fits(Target::config.can, Target::decoder::rows[0].can);
};

using variant_rules = list<config_word_names_the_family, config_word_gives_the_macs, cores_are_within_the_family,
                           buffers_are_within_the_family, abilities_are_those_of_the_family>;

}  // namespace npuc::ethosu
