// Rows of numbers that no Ethos-U can have. Under -DNPUC_MUST_FAIL, a toolchain lists one.
#include "tests/support/toy.hpp"

#include <npuc/targets/ethosu/u55.hpp>
#include <npuc/targets/ethosu/u85.hpp>

using namespace npuc::ethosu;

template <class Stock, auto Change> struct changed : Stock {
  static constexpr npu_config config = [] {
    npu_config row = Stock::config;
    Change(row);
    return row;
  }();
};

// NOLINTBEGIN(misc-use-internal-linkage): this file is never linked
constexpr void add_a_divider(npu_config& row) { row.can.divides = true; }
constexpr void add_a_core(npu_config& row) { ++row.cores; }
constexpr void double_the_macs(npu_config& row) { row.macs *= 2; }
constexpr void halve_the_buffers(npu_config& row) { row.shram.banks /= 2; }
constexpr void take_the_word_of_a_u85(npu_config& row) { row.config_word = u85_rows[0].config_word; }
constexpr void drop_the_chains(npu_config& row) { row.can.longest_chain = 1; }
// NOLINTEND(misc-use-internal-linkage)

static_assert(!cores_are_within_the_family::holds<changed<u65_512, add_a_core>>);
static_assert(!config_word_gives_the_macs::holds<changed<u55_128, double_the_macs>>);
static_assert(!buffers_are_within_the_family::holds<changed<u55_32, halve_the_buffers>>);
static_assert(!config_word_names_the_family::holds<changed<u55_128, take_the_word_of_a_u85>>);
static_assert(abilities_are_those_of_the_family::holds<changed<u85_256, drop_the_chains>>);

struct dividing_u55 : changed<u55_128, add_a_divider> {};

#ifdef NPUC_MUST_FAIL
void instantiate() { npuc::targets_of<toy::toolchain<dividing_u55>>(); }
#endif
