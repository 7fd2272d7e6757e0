#include "acme.hpp"

#include <npuc/tflite/ops/common.hpp>
#include <npuc/tflite/reader.hpp>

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

  /// Optional. The conformance suite holds `legalize` to it.
  static integers evaluate(op_ref<channel_shuffle> const& op, frame& in) {
    int const channels = op.type(input).depth();
    op.expect(groups_are_equal::holds(op).holds, groups_are_equal::text());
    integers shuffled = in[input];
    for (int at = 0; at < std::ssize(shuffled); ++at) {
      int const channel = at % channels;
      shuffled[at] = in[input][at - channel + channel % op->groups * (channels / op->groups) + channel / op->groups];
    }
    return shuffled;
  }
};

tfl::operator_pack const operators = tfl::pack_of<channel_shuffle>();

}  // namespace acme
