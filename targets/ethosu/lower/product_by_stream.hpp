// A product of two run-time matrices, on an NPU that reads weights only as streams. It writes a weight stream for
// itself, and then runs an ordinary convolution. Tables turn the matrix into codes, a strided copy puts them in the
// hardware's order, and uncompressed slices hold one code in each byte.
//
// A byte's code reaches only -127..127, but an element less its zero point may reach -255 or 255. So each weight is the
// sum of two or three terms. They are the taps of a window whose rows all are the same row of inputs.
#pragma once

#include <npuc/targets/ethosu/lower/matrix_product.hpp>
#include <npuc/targets/ethosu/weights/slice_writer.hpp>
#include <npuc/targets/ethosu/weights/view.hpp>

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <vector>

namespace npuc::ethosu {

template <class Weights> struct lower_product_by_stream {
  static constexpr std::string_view name = "lower-product-by-stream";
  using root = nn::matrix_product;
  using emits = list<kernel_op, nn::table, nn::view, nn::concat>;

  static std::optional<npu_config const*> match(op_ref<root> const& op, rule_site const& site) {
    auto const& config = site.context.config<npu_config>();
    if (size_bytes(op.type(root::matrix).element) != 1) return std::nullopt;
    return &config;
  }

  static value rewrite(op_ref<root> const& op, npu_config const* config, builder& b) {
    value const codes = codes_of(op, b);
    shape const sizes = b.type(codes).shape;
    int const rows = op.result_type().shape[0];
    value const image = nn::broadcast(b, op[root::input], {1, sizes[1], rows, sizes[2]});
    integers const biases = root::biases(op);
    std::vector<value> results;
    for (int first = 0; first < sizes[0]; first += deepest_block) {
      int const count = std::min(deepest_block, sizes[0] - first);
      kernel_op made{.code = opcode::conv,
                     .y = {.taps = sizes[1]},
                     .a = {op->input_zero},
                     .wide = op->wide,
                     .scale = {.round = op->scale.round},
                     .output = op->output};
      stream out{b, b.type(codes).element};
      for (int core = 0; core < config->cores; ++core) {
        if (core < count) {
          value const share =
              nn::slice(b, codes, 0, first + core, ceil_div(count - core, config->cores), config->cores);
          out.add_weights(in_order(b, share, size_bytes(b.type(image).element), config->microblock.c));
        }
        made.stream_ends.push_back(out.size_bytes);
      }
      std::vector<channel_scale> records;
      for (std::int64_t const bias : std::span(biases).subspan(first, count))
        records.push_back({bias, static_cast<std::uint32_t>(op->scale.value), op->scale.shift});
      for (int core = 0; core < config->cores; ++core) {
        bytes data;
        Weights::append_records(data, records, {}, *config, core);
        data.resize(round_up(data.size(), weights::stream_alignment));
        out.add(std::move(data));
        made.stream_ends.push_back(out.size_bytes);
      }
      results.push_back(add_kernel_with_matrix(b, made, image, nn::join(b, out.parts, 0),
                                               op.result_type().with(shape{1, 1, rows, count})));
    }
    return nn::reshape(b, nn::join(b, results, 3), op.result_type().shape);
  }

private:
  /// One block takes all of a kernel's channels, so that their order does not depend on the choice of blocks.
  static constexpr int deepest_block = 128;

  /// The value of this 8-bit type that has these bits.
  static std::int64_t as_stored(element_type type, std::uint64_t bits) {
    return is_signed(type) ? std::int64_t{static_cast<std::int8_t>(bits)}
                           : std::int64_t{static_cast<std::uint8_t>(bits)};
  }

  /// [N, K] to [N, terms, K].
  static value codes_of(op_ref<root> const& op, builder& b) {
    constexpr std::int64_t largest = 127;
    tensor_type const type = op.type(root::matrix);
    std::int64_t const zero = op->matrix_zero;
    value const matrix = nn::reshape(b, op[root::matrix], {type.shape[0], 1, type.shape[1]});
    std::vector<value> terms;
    for (std::int64_t taken = 0; taken < std::max(highest(type.element) - zero, zero - lowest(type.element));
         taken += largest) {
      terms.push_back(nn::tabulate(b, matrix, type.element, [&](std::int64_t x) {
        std::int64_t const magnitude = std::clamp<std::int64_t>(std::abs(x - zero) - taken, 0, largest);
        return as_stored(type.element, 2 * magnitude + (magnitude != 0 && x < zero ? 1 : 0));
      }));
    }
    return nn::join(b, std::move(terms), 1);
  }

  /// One core's codes in depth-first order, with its padding.
  static value in_order(builder& b, value codes, int input_bytes, int output_lanes) {
    constexpr int input_lanes = 8;
    int const input_block = 32 / input_bytes;
    shape const sizes = b.type(codes).shape;
    int const outputs = round_up(sizes[0], output_lanes);
    int const inputs = round_up(sizes[2], input_block);
    value const padded = nn::pad(b, codes, {{0, outputs - sizes[0]}, {}, {0, inputs - sizes[2]}}, 0);
    value const tiles = nn::reshape(
        b, padded,
        {outputs / output_lanes, output_lanes, sizes[1], inputs / input_block, input_block / input_lanes, input_lanes});
    return nn::reshape(b, nn::transpose(b, tiles, {3, 0, 2, 4, 1, 5}), {outputs * sizes[1] * inputs});
  }

  /// The parts of a concatenation of bytes.
  struct stream {
    builder& b;
    element_type element;
    std::vector<value> parts;
    int size_bytes = 0;

    void add(value part) {
      parts.push_back(part);
      size_bytes += b.type(part).depth();
    }
    void add(bytes data) {
      shape const sizes{static_cast<int>(data.size())};
      if (!data.empty()) add(b.constant({element, sizes}, blob(std::move(data))));
    }
    void add_word(std::uint64_t bits) {
      bytes word(4);
      store(word.data(), static_cast<std::uint32_t>(bits));
      add(std::move(word));
    }

    /// Of a slice of 8-bit codes without zero runs, compression or palette. It has 36 bits.
    static std::uint64_t header(int codes) {
      return 6U | static_cast<std::uint64_t>(codes - 1) << 3U | 7U << 18U | 1U << 22U | std::uint64_t{6} << 33U;
    }

    /// A header ends in the middle of a byte. So slices come in pairs: the first has one code, which straddles two
    /// bytes, and then the second header ends on a boundary.
    void add_weights(value codes) {
      constexpr int longest_pair = 32768;
      for (int first = 0, total = b.type(codes).depth(); first < total; first += longest_pair) {
        int const others = std::min(longest_pair, total - first) - 1;
        add_word(header(1));
        for (unsigned const shift : {0U, 8U}) {
          add(nn::tabulate(b, nn::slice(b, codes, 0, first, 1), element, [&](std::int64_t code) {
            std::uint64_t const bits = static_cast<std::uint8_t>(code);
            return as_stored(element, (header(1) >> 32U | bits << 4U | header(others) << 12U) >> shift);
          }));
        }
        add_word(header(others) >> 4U);
        add(nn::slice(b, codes, 0, first + 1, others));
      }
      add(bytes(round_up(size_bytes + 1, weights::stream_alignment) - size_bytes, 0xFF));
    }
  };
};

/// For a family that reads weights only as streams, in the format of `Weights`. They go before the shared rules.
template <class Weights>
using products_by_stream = list<multiply_and_sum<rows_by_elements>, lower_product_by_stream<Weights>>;

}  // namespace npuc::ethosu
