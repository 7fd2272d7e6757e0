// The quantisation fields of a raw file. Each is a .npy array of Python objects, and so a pickle:
//
//   [{"quant_type": "per_tensor", "scale": float32[1], "zero_point": int32[1]}, ...]
//
// Reading runs nothing. It only picks out the bytes that follow the keys "scale" and "zero_point".
#pragma once

#include <npuc/cli/npy.hpp>
#include <npuc/cli/raw_model.hpp>

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace npuc::cli {
namespace detail {

/// An opcode, a length of four bytes, and the data: 'X' makes a str of it, and 'B' bytes.
inline std::string pickled(char opcode, byte_view data) {
  std::array const length{static_cast<std::uint32_t>(data.size())};
  std::string text(1, opcode);
  for (byte_view const part : {bytes_of(length), data}) text.append(part.begin(), part.end());
  return text;
}
inline std::string pickled(std::string_view text) { return pickled('X', bytes_of(text)); }

/// numpy.FUNCTION(argument, type)
inline std::string pickled_call(std::string_view function, std::string_view argument, std::string_view type) {
  return fmt::format("cnumpy\n{}\n({}{}tR", function, argument, pickled(type));
}

/// Every str and bytes that a pickle puts on its stack, in order, up to the first opcode that is not known here.
inline std::vector<std::string_view> pickled_strings(std::string_view rest) {
  using namespace std::string_view_literals;
  // The opcodes of protocols 3 and 4 that arrays of dictionaries have, by the size of their number.
  static constexpr std::array<std::pair<std::string_view, std::size_t>, 5> opcodes{
      {{"c()]}abestuNR\x85\x86\x87\x88\x89\x93\x94"sv, 0},
       {"CKhq\x80\x8c"sv, 1},
       {"M"sv, 2},
       {"BJXjr"sv, 4},
       {"\x95"sv, 8}}};
  auto const take = [&](std::size_t count) {
    return std::exchange(rest, rest.substr(std::min(count, rest.size()))).substr(0, count);
  };
  std::vector<std::string_view> strings;
  std::map<std::uint64_t, std::optional<std::string_view>> memo;
  for (std::optional<std::string_view> top; !rest.empty();) {
    char const opcode = take(1).front();
    auto const is_in = [&](std::string_view set) { return set.find(opcode) != std::string_view::npos; };
    auto const* const known = std::ranges::find_if(opcodes, is_in, &std::pair<std::string_view, std::size_t>::first);
    if (known == opcodes.end()) break;
    std::uint64_t number = 0;
    std::ranges::copy(take(known->second), reinterpret_cast<char*>(&number));
    if (is_in("qr\x94")) {
      memo.insert_or_assign(opcode == '\x94' ? memo.size() : number, top);
    } else if (opcode != '\x95') {  // a frame may begin anywhere
      for (int line = 0; opcode == 'c' && line < 2; ++line) take(rest.find('\n') + 1);
      top = is_in("BCX\x8c") ? take(number) : is_in("hj") ? memo[number] : std::nullopt;
      if (top) strings.push_back(*top);
    }
  }
  return strings;
}

}  // namespace detail

inline bytes write_quantisation(std::span<raw_tensor const> tensors) {
  using detail::pickled, detail::pickled_call;
  std::string rows;
  for (raw_tensor const& each : tensors) {
    auto const array = [](auto const& values, std::string_view type) {
      return pickled_call("array", pickled_call("frombuffer", pickled('B', bytes_of(values)), type), type);
    };
    std::string_view const kind = each.scales.empty() ? "none" : each.scales.size() == 1 ? "per_tensor" : "per_channel";
    rows += "}(" + pickled("quant_type") + pickled(kind) + pickled("scale") + array(each.scales, "<f4") +
            pickled("zero_point") + array(each.zero_points, "<i4") + 'u';
  }
  return detail::npy_file("|O", {std::ssize(tensors)},
                          bytes_of("\x80\x03" + pickled_call("array", "](" + rows + 'e', "object") + '.'));
}

/// Gives the tensors their scales and zero points, as far as the field has them.
inline void read_quantisation(byte_view npy, std::span<raw_tensor> tensors) {
  std::string_view const text(reinterpret_cast<char const*>(npy.data()), npy.size());
  std::vector<std::string_view> const strings = detail::pickled_strings(text.substr(text.find("\n\x80") + 1));
  auto const read = [&](std::string_view key, auto member) {
    // Between a key and its array's data come only NumPy's own words.
    auto const is_data = [](std::string_view each) { return each.size() % 4 == 0 && each != "_reconstruct"; };
    auto at = strings.begin();
    for (raw_tensor& tensor : tensors) {
      at = std::find(at, strings.end(), key);
      if (at != strings.end()) at = std::find_if(at + 1, strings.end(), is_data);
      if (at == strings.end()) return;
      (tensor.*member).resize(at->size() / 4);
      std::ranges::copy(*at, reinterpret_cast<char*>((tensor.*member).data()));
    }
  };
  read("scale", &raw_tensor::scales);
  read("zero_point", &raw_tensor::zero_points);
}

}  // namespace npuc::cli
