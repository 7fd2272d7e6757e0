// The compressed weight format of all Ethos-U variants. The sequence is taken a section at a time (section.hpp): its
// histogram gives the palettes (palette.hpp), they give each weight's cost (alphabet.hpp), the costs give the cuts
// (slice_plan.hpp), and the slices are written (slice_writer.hpp). All decisions are in integers, so every host makes
// the same bytes.
#pragma once

#include <npuc/targets/ethosu/weights/section.hpp>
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

/// Whether enough zeros come in clumps, as padding and dead channels do.
inline bool has_clumps_of_zeros(sequence_view section) {
  std::size_t clumped = 0;
  for (std::size_t at = 0; at + 4 <= section.size(); at += 4)
    clumped += load<std::uint64_t>(bytes_of(section.subspan(at)).data()) == 0 ? 4 : 0;
  return clumped * 64 >= section.size();
}

/// A plan without zero runs is several times faster to make, so they are considered only where they may pay.
inline void add_section(slice_writer& out, sequence_view section) {
  histogram found = histogram_of(section);
  int const size = static_cast<int>(section.size());
  int const zeros = zeros_in(found);
  if (zeros * 16 >= size) {
    costed_palette const for_runs = choose_palette(without_zero(found), out.loaded(true));
    if (has_clumps_of_zeros(section) ||
        for_runs.bits() + scattered_run_bits(zeros, size - zeros) < choose_palette(found).bits() + size / 16) {
      // Runs will take most zeros, so the other palette should not be bent to them.
      int most = 1;
      for (code_frequency const other : without_zero(found)) most = std::max(most, other.count);
      found.front().count = std::min(zeros, 2 * most);
      alphabet const plain(choose_palette(found, out.loaded(false)).chosen, found, false);
      alphabet const runs(for_runs.chosen, without_zero(found), true);
      add_slices(out, section, plan_slices(section, plain, runs), plain, runs);
      return;
    }
  }
  alphabet const plain(choose_palette(found, out.loaded(false)).chosen, found, false);
  add_slices(out, section, plan_slices(section, plain), plain, plain);
}

}  // namespace detail

/// Appends the stream of a sequence that is not empty. The size of `out` is a multiple of 16, before and after.
inline void append_standard_stream(bytes& out, sequence_view weights) {
  ensure(!weights.empty() && out.size() % stream_alignment == 0, "a weight stream is aligned and not empty");
  slice_writer writer(out);
  while (!weights.empty()) {
    sequence_view const section = first_section(weights);
    detail::add_section(writer, section);
    weights = weights.subspan(section.size());
  }
  writer.finish();
}

}  // namespace npuc::ethosu::weights
