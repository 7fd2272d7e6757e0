// The compressed weight format of all Ethos-U variants. The sequence is taken a section at a time: its histogram gives
// the palettes (palette.hpp), they give each weight's cost (alphabet.hpp), the costs give the cuts (slice_plan.hpp),
// and the slices are written (slice_writer.hpp). All decisions are in integers, so every host makes the same bytes.
#pragma once

#include <npuc/targets/ethosu/weights/slice_plan.hpp>
#include <npuc/targets/ethosu/weights/slice_writer.hpp>

namespace npuc::ethosu::weights {

namespace detail {

inline void add_slices(slice_writer& out, sequence_view section, std::span<planned_slice const> slices,
                       alphabet const& plain, alphabet const& runs) {
  for (std::size_t k = 0; k < slices.size(); ++k) {
    int const end = k + 1 < slices.size() ? slices[k + 1].begin : static_cast<int>(section.size());
    if (end > slices[k].begin)
      out.add(section.subspan(slices[k].begin, end - slices[k].begin), slices[k].mode == 0 ? plain : runs);
  }
}

inline void add_section(slice_writer& out, sequence_view section) {
  histogram const counted = histogram_of(section);
  std::span<code_frequency const> const found(counted.data(), counted.size());
  alphabet const plain(choose_palette(found).chosen, found, false);
  int const zeros = found.front().code == 0 ? found.front().count : 0;
  if (zeros * 16 < std::ssize(section)) return add_slices(out, section, plan_slices(section, plain), plain, plain);
  alphabet const runs(choose_palette(found.subspan(1)).chosen, found.subspan(1), true);
  add_slices(out, section, plan_slices(section, plain, runs), plain, runs);
}

}  // namespace detail

/// Appends the stream of a sequence that is not empty. The size of `out` is a multiple of 16, before and after.
inline void append_standard_stream(bytes& out, sequence_view weights) {
  ensure(!weights.empty() && out.size() % stream_alignment == 0, "a weight stream is aligned and not empty");
  constexpr std::size_t section_size = largest_slice / 64 * 64;  // whole tiles
  slice_writer writer(out);
  for (std::size_t at = 0; at < weights.size(); at += section_size)
    detail::add_section(writer, weights.subspan(at, std::min(section_size, weights.size() - at)));
  writer.finish();
}

}  // namespace npuc::ethosu::weights
