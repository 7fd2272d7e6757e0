// A compiled model as source for firmware: NAME_model.h and NAME_model.cc. Neither includes a header of tflite-micro,
// and the first also serves C.
#pragma once

#include <npuc/cli/micro_runtime.hpp>
#include <npuc/cli/report.hpp>
#include <npuc/cli/request.hpp>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>

#include <cctype>
#include <cmath>
#include <string>
#include <string_view>

namespace npuc::cli {

struct c_options {
  std::string name;                   // any text; the identifiers are made from it
  std::string section;                // of the array; empty: .rodata.NAME_model
  std::int64_t alignment_bytes = 16;  // of the tensors within the arena
};

struct c_files {
  std::string header, source;
};

namespace detail {

/// Appends bytes as they stand between the quotes of a C string. No escape can run on into the next character.
inline void append_escaped(std::string& out, byte_view data) {
  for (std::uint8_t const byte : data) {
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '?') {
      out += static_cast<char>(byte);
    } else {
      out += '\\';
      for (int const shift : {6, 3, 0}) out += static_cast<char>('0' + (byte >> shift & 7));
    }
  }
}

inline std::string c_string(std::string_view text) {
  std::string quoted = "\"";
  append_escaped(quoted, bytes_of(text));
  return quoted + '"';
}

/// From 3-word.v2 to model_3_word_v2.
inline std::string c_identifier(std::string_view name) {
  std::string made(name);
  std::ranges::replace_if(made, [](unsigned char c) { return c > '~' || std::isalnum(c) == 0; }, '_');
  return !made.empty() && std::isalpha(made.front()) != 0 ? made : "model_" + made;
}

inline std::string c_float(float value) { return std::isfinite(value) ? fmt::format("{:#.9g}f", value) : "0.0f"; }

class c_header {
public:
  explicit c_header(std::string identifier) : name_(std::move(identifier)), macro_(boost::to_upper_copy(name_)) {}

  /// In `lines`, @name@ and @NAME@ stand for the model's identifier.
  void add(std::string lines) {
    boost::replace_all(lines, "@name@", name_);
    text_ += boost::replace_all_copy(lines, "@NAME@", macro_);
  }
  void define(std::string_view what, std::string_view value) {
    text_ += fmt::format("#define {}_{} {}\n", macro_, what, value);
  }
  void define(std::string_view what, std::int64_t value) {
    define(what, value < 0 ? fmt::format("({})", value) : fmt::to_string(value));
  }

  void tensors(std::string const& side, tflite::subgraph const& graph, std::span<std::int32_t const> indices) {
    text_ += '\n';
    define(boost::to_upper_copy(side) + "_COUNT", std::ssize(indices));
    for (int position = 0; std::int32_t const index : indices)
      tensor(fmt::format("{}_{}", side, position++), graph.tensors[index]);
  }

  void operators(std::span<micro_kernel const> kernels) {
    add("\n// The size of the tflite::MicroMutableOpResolver that @name@_add_operators fills.\n");
    define("OPERATOR_COUNT", std::ssize(kernels));
    std::vector<std::string> calls;
    for (micro_kernel const& each : kernels) {
      if (!each.method.empty())
        calls.push_back(fmt::format("resolver.Add{}() == 0", each.method));
      else
        text_ +=
            fmt::format("// It has room for {}, which tflite-micro lacks: add your own kernel.\n", c_string(each.name));
    }
    add(fmt::format(R"(
#ifdef __cplusplus
// Returns whether all were added.
template <class Resolver> bool @name@_add_operators({}) {{
  return {};
}}
#endif
)",
                    calls.empty() ? "Resolver&" : "Resolver& resolver",
                    calls.empty() ? "true" : fmt::to_string(fmt::join(calls, " &&\n         "))));
  }

  [[nodiscard]] std::string const& text() const { return text_; }

private:
  void tensor(std::string const& which, tflite::tensor const& of) {
    constexpr std::array c_types{"int8_t",  "uint8_t", "int16_t", "uint16_t", "int32_t",
                                 "int64_t", "uint8_t", "float",   "uint8_t"};  // by `element_type`
    std::string const prefix = boost::to_upper_copy(which) + '_';
    text_ += fmt::format("\ntypedef {} {}_{}_t;  // {}\n", c_types.at(index_of(of.element)), name_, which,
                         tflite::type_name(of));
    define(prefix + "NAME", c_string(tflite::printable(of.name)));
    define(prefix + "RANK", std::ssize(of.shape));
    if (!of.shape.empty()) define(prefix + "SHAPE", fmt::format("{{{}}}", fmt::join(of.shape, ", ")));
    if (of.size_bytes >= 0) define(prefix + "BYTES", of.size_bytes);
    if (of.element != element_type::opaque) define(prefix + "ELEMENTS", of.size_bytes / size_bytes(of.element));
    if (of.scales.size() == 1) {
      define(prefix + "SCALE", c_float(of.scales.front()));
      define(prefix + "ZERO_POINT", of.zero_points.front());
    } else if (!of.scales.empty()) {
      std::vector<std::string> scales;
      std::ranges::transform(of.scales, std::back_inserter(scales), c_float);
      define(prefix + "QUANTIZED_AXIS", of.quantized_dimension);
      define(prefix + "SCALES", fmt::format("{{{}}}", fmt::join(scales, ", ")));
      define(prefix + "ZERO_POINTS", fmt::format("{{{}}}", fmt::join(of.zero_points, ", ")));
    }
  }

  std::string name_, macro_, text_;
};

inline std::string c_header_text(report const& of, tflite::file const& model, c_options const& how) {
  c_header out(c_identifier(how.name));
  out.add(R"(#ifndef @NAME@_MODEL_H
#define @NAME@_MODEL_H

#include <stdint.h>

// The .tflite file, for tflite::GetModel.
#ifdef __cplusplus
extern "C" const unsigned char @name@_model[];
#else
extern const unsigned char @name@_model[];
#endif
)");
  out.define("MODEL_BYTES", static_cast<std::int64_t>(of.file_bytes));
  out.define("ACCELERATOR", c_string(of.npu.target.name));
  out.define("MEMORY_MODE", c_string(of.system.mode_name));

  out.add(R"(
// The tensor arena. The planned part is exact. The runtime's part is an allowance for tflite-micro's own records and
// its reference kernels; MicroInterpreter::arena_used_bytes() gives the true total for your build.
)");
  std::int64_t const planned_bytes = round_up(of.figures.arena_bytes, 16);
  std::int64_t const runtime_bytes = micro_allowance_bytes(model);
  out.define("PLANNED_ARENA_BYTES", planned_bytes);
  out.define("RUNTIME_ARENA_BYTES", runtime_bytes);
  out.define("ARENA_BYTES", planned_bytes + runtime_bytes);
  out.define("ARENA_ALIGNMENT", how.alignment_bytes);
  out.add("// The least fast memory to give the NPU's driver.\n");
  out.define("CACHE_BYTES", of.figures.cache_bytes);
  out.add("// Unless this is 0, the interpreter needs a tflite::MicroResourceVariables with room for so many.\n");
  auto const handles = of.figures.cpu_operators.find("VAR_HANDLE");
  out.define("RESOURCE_VARIABLES", handles == of.figures.cpu_operators.end() ? 0 : handles->second);

  out.add("\n// A quantised value q stands for (q - ZERO_POINT) * SCALE.");
  tflite::subgraph const& main = model.subgraphs.front();
  out.tensors("input", main, main.inputs);
  out.tensors("output", main, main.outputs);
  out.operators(micro_kernels(model));
  out.add("\n#endif\n");
  return out.text();
}

/// A string compiles many times faster than a list of numbers, at the cost of one byte for its end.
inline std::string c_array_text(byte_view file, c_options const& how) {
  std::string const array = c_identifier(how.name) + "_model";
  std::string text = fmt::format(R"(#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Woverlength-strings"
#endif

extern "C" const unsigned char {0}[];

// Aligned to a line of the data cache.
alignas(32) const unsigned char {0}[]
#ifndef __APPLE__
    __attribute__((section({1})))
#endif
    =)",
                                 array, c_string(how.section.empty() ? ".rodata." + array : how.section));
  constexpr std::size_t bytes_a_line = 28;
  text.reserve(5 * file.size());
  for (std::size_t at = 0; at < file.size(); at += bytes_a_line) {
    append_escaped(text += "\n    \"", file.subspan(at, std::min(bytes_a_line, file.size() - at)));
    text += '"';
  }
  return std::move(text += ";\n");
}

}  // namespace detail

/// `model` is what `file` holds.
inline c_files c_sources(report const& of, tflite::file const& model, byte_view file, c_options const& how) {
  auto const is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '$'; };
  if (!std::ranges::all_of(how.section, is_plain))
    refuse("--c-section is '{}'; a section's name has only letters, digits, '_', '.' and '$'", how.section);
  std::string const lead = fmt::format("// Made by npuc {} for {}. Do not edit.\n", version, of.npu.target.name);
  return {lead + detail::c_header_text(of, model, how), detail::c_array_text(file, how).insert(0, lead)};
}

}  // namespace npuc::cli
