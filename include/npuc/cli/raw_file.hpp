// Raw output: a raw model as the .npz file that Vela writes and ExecuTorch reads. docs/executorch.md lists the fields.
#pragma once

#include <npuc/cli/npz.hpp>
#include <npuc/cli/raw_quantisation.hpp>

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace npuc::cli {
namespace detail {

inline constexpr std::int64_t raw_rank = 6;

struct raw_role {
  std::string_view name;
  std::vector<raw_tensor> raw_model::* tensors;
  memory_area separate_area;
};
inline constexpr auto raw_roles = std::to_array<raw_role>({{"input", &raw_model::inputs, memory_area::inputs},
                                                           {"output", &raw_model::outputs, memory_area::outputs},
                                                           {"variable", &raw_model::variables, memory_area::arena}});

/// The types of the field X_type, each as NumPy's code in two characters.
inline constexpr std::int64_t type_code_bytes = 2;

inline bytes npy_of_numbers(std::vector<std::int64_t> const& shape, std::vector<std::int64_t> const& values) {
  return npy_file("<i8", shape, bytes_of(values));
}
inline bytes npy_of_bytes(byte_view data) { return npy_file(fmt::format("|S{}", data.size()), {}, data); }

/// Ones are put in front, or the leading axes are merged.
inline std::vector<std::int64_t> raw_shape(std::vector<std::int32_t> const& shape) {
  std::vector<std::int64_t> sizes(raw_rank, 1);
  for (std::int64_t axis = raw_rank - std::ssize(shape); std::int32_t const size : shape)
    sizes[std::max<std::int64_t>(axis++, 0)] *= size;
  return sizes;
}

inline void add_tensor_fields(std::vector<npz_member>& fields, std::string const& role,
                              std::vector<raw_tensor> const& tensors) {
  std::vector<std::int64_t> shapes, element_bytes, regions, offsets;
  std::string types;
  for (raw_tensor const& each : tensors) {
    std::ranges::copy(raw_shape(each.shape), std::back_inserter(shapes));
    element_bytes.push_back(size_bytes(each.element));
    regions.push_back(static_cast<int>(each.area));
    offsets.push_back(each.offset);
    types += npy_types[index_of(each.element)];
  }
  std::int64_t const count = std::ssize(tensors);
  fields.push_back({role + "_shape", npy_of_numbers({count, raw_rank}, shapes)});
  fields.push_back({role + "_elem_size", npy_of_numbers({count}, element_bytes)});
  fields.push_back({role + "_region", npy_of_numbers({count}, regions)});
  fields.push_back({role + "_offset", npy_of_numbers({count}, offsets)});
  fields.push_back({role + "_quantization", count == 0 ? npy_of_numbers({0}, {}) : write_quantisation(tensors)});
  fields.push_back({role + "_type", npy_file(fmt::format("|S{}", type_code_bytes), {count}, bytes_of(types))});
}

class raw_reader {
public:
  explicit raw_reader(byte_view file) {
    for (npz_member& member : value_or_refuse(read_npz(file))) fields_[member.name] = std::move(member.npy);
  }

  [[nodiscard]] raw_model read() const {
    raw_model made{array("cmd_data").data, array("weight_data").data, numbers("scratch_shape", 1).front(),
                   numbers("scratch_fast_shape", 1).front()};
    bool const is_separate = ethosu::parse_payload(made.payload).has_separate_io;
    for (raw_role const& role : raw_roles)
      made.*role.tensors =
          tensors(std::string(role.name), is_separate ? role.separate_area : memory_area::arena, made.scratch_bytes);
    for (raw_tensor const& each : made.variables)
      if (each.element == element_type::i8 && each.zero_points.size() != 1)
        refuse("the field variable_quantization lacks the zero point at which an int8 variable starts");
    bytes const notes = fields_.contains("npuc") ? array("npuc").data : bytes{};
    made.notes.assign(notes.begin(), notes.end());
    return made;
  }

private:
  [[nodiscard]] npy_array array(std::string const& name) const {
    auto const found = fields_.find(name);
    if (found == fields_.end()) refuse("the .npz file has no field {}; give the output of --output-format raw", name);
    result<npy_array> read = read_npy(found->second);
    if (!read) refuse("the field {}: {}", name, read.error().message);
    return std::move(read).value();
  }

  /// Sizes and offsets. An empty array may be of any type.
  [[nodiscard]] integers numbers(std::string const& name, std::optional<std::size_t> count = {}) const {
    npy_array const found = array(name);
    integers values = unpack(found.element, found.data);
    auto const is_size = [&](std::int64_t n) { return found.element != element_type::f32 && n >= 0 && n <= INT32_MAX; };
    if (!std::ranges::all_of(values, is_size))
      refuse("the field {} must hold whole numbers from 0 to {}", name, INT32_MAX);
    if (count && values.size() != count)
      refuse("the field {} holds {} numbers, but should hold {}", name, values.size(), *count);
    return values;
  }

  /// Without the field X_type, which only npuc writes, they are taken as signed integers.
  [[nodiscard]] std::vector<element_type> elements(std::string const& role) const {
    bytes const codes = fields_.contains(role + "_type") ? array(role + "_type").data : bytes{};
    std::string const types(codes.begin(), codes.end());
    std::vector<element_type> found;
    for (std::int64_t const size : numbers(role + "_elem_size")) {
      std::size_t const at = found.size() * type_code_bytes;
      std::string const code = at < types.size() ? types.substr(at, type_code_bytes) : fmt::format("i{}", size);
      auto const element = static_cast<element_type>(std::ranges::find(npy_types, code) - npy_types.begin());
      if (element == element_type::opaque || size_bytes(element) != size)
        refuse("{} {} has elements of {} bytes, of no type that npuc knows", role, found.size(), size);
      found.push_back(element);
    }
    return found;
  }

  [[nodiscard]] std::vector<raw_tensor> tensors(std::string const& role, memory_area area,
                                                std::int64_t scratch_bytes) const {
    std::vector<element_type> const types = elements(role);
    std::size_t const count = types.size();
    integers const regions = numbers(role + "_region", count), offsets = numbers(role + "_offset", count),
                   sizes = numbers(role + "_shape", count * raw_rank);
    std::vector<raw_tensor> found;
    for (std::size_t at = 0; at < count; ++at) {
      if (regions[at] != static_cast<int>(area))
        refuse("{} {} is in region {}, but the payload has it in region {}", role, at, regions[at], index_of(area));
      auto const row = std::span(sizes).subspan(at * raw_rank, raw_rank);
      std::vector<std::int64_t> const shape(
          std::find_if(row.begin(), row.end() - 1, [](std::int64_t size) { return size != 1; }), row.end());
      double const size = npy_size_bytes(shape, size_bytes(types[at]));
      std::int64_t const room_bytes = area == memory_area::arena ? scratch_bytes : INT32_MAX;
      if (size > static_cast<double>(room_bytes - offsets[at]))
        refuse("{} {} takes {:.0f} bytes from offset {}, but its region ends at {}", role, at, size, offsets[at],
               room_bytes);
      found.push_back({types[at], {shape.begin(), shape.end()}, area, offsets[at], static_cast<std::int64_t>(size)});
    }
    if (auto const field = fields_.find(role + "_quantization"); field != fields_.end())
      read_quantisation(field->second, found);
    return found;
  }

  std::map<std::string, bytes> fields_;
};

}  // namespace detail

inline bytes write_raw(raw_model const& raw) {
  using detail::npy_of_bytes, detail::npy_of_numbers;
  std::vector<npz_member> fields{{"cmd_data", npy_of_bytes(raw.payload)},
                                 {"weight_data", npy_of_bytes(raw.constants)},
                                 {"weight_region", npy_of_numbers({}, {static_cast<int>(memory_area::constants)})}};
  auto const add_scratch = [&](std::string const& name, memory_area area, std::int64_t size_bytes) {
    fields.push_back({name + "_shape", npy_of_numbers({1}, {size_bytes})});
    fields.push_back({name + "_region", npy_of_numbers({}, {size_bytes > 0 ? static_cast<int>(area) : 0})});
    fields.push_back({name + "_size", npy_of_numbers({}, {size_bytes})});
  };
  add_scratch("scratch", memory_area::arena, raw.scratch_bytes);
  add_scratch("scratch_fast", memory_area::cache, raw.fast_scratch_bytes);
  for (detail::raw_role const& role : detail::raw_roles)
    detail::add_tensor_fields(fields, std::string(role.name), raw.*role.tensors);
  fields.push_back({"npuc", npy_of_bytes(bytes_of(raw.notes))});
  return write_npz(fields);
}

/// Reads npuc's files and Vela's. Leading ones are dropped from each shape.
inline result<raw_model> read_raw(byte_view file) {
  return attempt([&] { return detail::raw_reader(file).read(); });
}

}  // namespace npuc::cli
