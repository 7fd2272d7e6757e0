// Post-training quantisation, to int8 or 16x8.
//
//   result<bytes> integer = npuc::quantize(float_file, samples, {.activations = npuc::element_type::i16});
#pragma once

#include <npuc/quantize/quantize.hpp>
#include <npuc/tflite/file/read.hpp>

namespace npuc {

/// From the bytes of a float or hybrid .tflite file to those of an integer one.
inline result<bytes> quantize(byte_view file, real::samples const& given, real::quantize_options const& settings = {}) {
  return attempt(
      [&] { return real::quantize(real::prepare(value_or_refuse(tflite::read_file(file))), given, settings).file; });
}

/// From a graph of `real::float_ops`, which a `builder` or `parse_model` has made.
inline result<bytes> quantize(model const& ir, real::samples const& given,
                              real::quantize_options const& settings = {}) {
  return attempt([&] { return real::quantize(real::prepare(ir.clone()), given, settings).file; });
}

}  // namespace npuc
