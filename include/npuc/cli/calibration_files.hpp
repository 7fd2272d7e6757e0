// Calibration samples from .npy and .npz files.
#pragma once

#include <npuc/cli/command_files.hpp>
#include <npuc/cli/npy.hpp>
#include <npuc/cli/npz.hpp>
#include <npuc/cli/report.hpp>
#include <npuc/quantize/calibrate.hpp>

namespace npuc::cli::detail {

struct sample_array {
  std::string where;  // for messages
  std::string name;   // within an archive
  bytes npy;
};

inline std::vector<sample_array> read_arrays(std::span<std::string const> paths) {
  std::vector<sample_array> arrays;
  for (std::string const& path : paths) {
    bytes data = value_or_refuse(read_bytes(path));
    if (!is_npz(data)) {
      arrays.push_back({path, {}, std::move(data)});
      continue;
    }
    for (npz_member& member : about_file(path, [&] { return value_or_refuse(read_npz(data)); }))
      arrays.push_back(
          {fmt::format("{}[{}]", path, tflite::printable(member.name)), member.name, std::move(member.npy)});
  }
  return arrays;
}

/// Axes of size 1 do not matter, and the array's first may count samples, or rows of the batch.
inline real::floats samples_for(real::model_input const& input, byte_view file) {
  npy_array const array = value_or_refuse(read_npy(file));
  std::vector<std::int64_t> wanted(input.shape.begin(), input.shape.end()), found = array.shape;
  std::erase(wanted, 1);
  std::erase(found, 1);
  auto const ends_with = [&](std::span<std::int64_t const> tail) {
    return found.size() >= tail.size() && found.size() <= tail.size() + 1 &&
           std::equal(tail.rbegin(), tail.rend(), found.rbegin());
  };
  bool const is_rows = input.shape.size() > 1 && input.shape[0] > 1 && ends_with(std::span(wanted).subspan(1));
  auto const size = static_cast<std::size_t>(element_count(input.shape));
  std::size_t const count = array.data.size() / size_bytes(array.element) / size;
  if (count == 0 || !(ends_with(wanted) || is_rows))
    refuse("the array is [{}], but the input '{}' is [{}]; give samples of that shape along a new first axis",
           fmt::join(array.shape, ", "), tflite::printable(input.name), fmt::join(input.shape, ", "));
  integers const stored = unpack(array.element, byte_view(array.data).first(count * size * size_bytes(array.element)));
  real::floats numbers =
      array.element == element_type::f32 ? real::from_bits(stored) : real::floats(stored.begin(), stored.end());
  real::require_finite(input, numbers);
  return numbers;
}

/// Arrays that have an input's name serve that input, and the rest of their archives is left aside. Otherwise they
/// serve the inputs in order, with or without those that are recurrent state.
inline real::samples read_samples(std::span<std::string const> paths, real::float_model const& of) {
  std::vector<sample_array> const arrays = read_arrays(paths);
  std::vector<sample_array const*> chosen;
  std::vector<std::string> needed;
  for (real::model_input const& input : of.inputs) {
    auto const named = std::ranges::find_if(arrays, [&](sample_array const& each) {
      return !each.name.empty() && (each.name == input.name || std::ranges::count(input.aliases, each.name) != 0);
    });
    chosen.push_back(named != arrays.end() ? &*named : nullptr);
    if (!input.fed_from) needed.push_back(tflite::printable(input.aliases.empty() ? input.name : input.aliases[0]));
  }
  if (std::ranges::all_of(chosen, std::logical_not{})) {
    if (arrays.size() != of.inputs.size() && arrays.size() != needed.size())
      refuse("--calibration gives {}, but the model takes '{}'; give one array for each input, in order, or name them "
             "so in a .npz file",
             counted(std::ssize(arrays), "array"), fmt::join(needed, "', '"));
    for (std::size_t input = 0, next = 0; input < chosen.size(); ++input)
      if (arrays.size() == chosen.size() || !of.inputs[input].fed_from) chosen[input] = &arrays[next++];
  }
  real::samples found;
  for (real::model_input const& input : of.inputs) {
    sample_array const* const array = chosen[found.size()];
    if (array == nullptr && !input.fed_from)
      refuse("--calibration names some inputs, but not '{}'; name them all, or none", tflite::printable(input.name));
    found.push_back(array != nullptr ? about_file(array->where, [&] { return samples_for(input, array->npy); })
                                     : real::floats{});
  }
  return found;
}

}  // namespace npuc::cli::detail
