// A vendor's toolchain: npuc with one more operator, one more pass and one more variant.
#pragma once

#include <npuc/prebuilt/toolchain.hpp>

namespace acme {

using namespace npuc;

/// Interleaves groups of channels, as ShuffleNet does. Its custom options are one byte: the number of groups.
struct channel_shuffle {
  static constexpr std::string_view name = "acme.channel_shuffle", custom = "AcmeChannelShuffle";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
  int groups = 0;
  NPUC_ATTRIBUTES(groups)

  static channel_shuffle read(byte_view options) { return {options.empty() ? 0 : options[0]}; }

  struct groups_are_equal {
    static std::string text() { return "the groups must divide the channels"; }
    static finding holds(op_ref<channel_shuffle> const& op) {
      int const channels = op.type(input).depth();
      return require(op->groups > 0 && channels % op->groups == 0, "there are {} for {}", op->groups, channels);
    }
  };

  using constraints = list<tfl::has_type<input, element_type::i8, element_type::i16>,
                           tfl::has_type_of<the_result, input>, tfl::result_has_shape_of<input>, groups_are_equal>;
  using emits = list<nn::view>;

  static value legalize(op_ref<channel_shuffle> const& op, builder& b) {
    tensor_type const type = op.type(input);
    int const pixels = static_cast<int>(type.count() / type.depth());
    value const grouped = nn::reshape(b, op[input], {pixels, op->groups, type.depth() / op->groups});
    return nn::reshape(b, nn::transpose(b, grouped, {0, 2, 1}), type.shape);
  }
};

inline constexpr std::int64_t cache_line_bytes = 64;

/// No two buffers share a line of the CPU's cache, so the driver can flush or drop each by itself.
struct pad_to_cache_lines : pass_defaults {
  static constexpr std::string_view name = "pad-to-cache-lines";
  using needs = list<bufferized>;
  using breaks = list<allocated>;

  static void run(compilation& job) {
    for (buffer& each : job.plan.buffers) each.size_bytes = round_up(each.size_bytes, cache_line_bytes);
  }
};

/// An Ethos-U55-128 on a slow board.
struct npu : ethosu::u55_128 {
  static constexpr ethosu::npu_config config = [] {
    ethosu::npu_config row = ethosu::u55_128::config;
    row.name = "acme-npu";
    row.default_system = "Ethos_U55_Deep_Embedded";
    return row;
  }();
  using passes = insert_after<ethosu::u55_128::passes, ethosu::choose_layouts, pad_to_cache_lines>;
};

struct toolchain {
  using front_end = tfl::basic_front_end<list<channel_shuffle, tfl::operators>>;
  using targets = list<npu>;
};

}  // namespace acme
