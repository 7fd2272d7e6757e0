// The two weight formats and the survey. Streams are read back by the simulator's decoder, which also checks their
// rules.
#include "samples.hpp"

#include <npuc/targets/ethosu/sim/mlw.hpp>
#include <npuc/targets/ethosu/weights/fast_format.hpp>
#include <npuc/targets/ethosu/weights/standard_format.hpp>
#include <npuc/targets/ethosu/weights/survey.hpp>

#include <doctest/doctest.h>

#include <numeric>

namespace npuc::ethosu::weights {
namespace {

using testing::sampler;
using testing::view_of;

/// The size of the stream in bytes, once it has been read back.
std::size_t round_trip(sequence const& weights) {
  bytes stream;
  append_standard_stream(stream, weights);
  CHECK(stream.size() % 16 == 0);
  CHECK(sim::decode_mlw(stream) == weights);
  return stream.size();
}

void extend(sequence& weights, sequence const& more) { weights.insert(weights.end(), more.begin(), more.end()); }

bytes one_slice(sequence const& weights, palette const& header, bool zero_runs) {
  histogram const found = histogram_of(weights);
  bytes stream;
  slice_writer writer(stream);
  writer.add(weights, alphabet(header, zero_runs ? without_zero(found) : found, zero_runs));
  writer.finish();
  return stream;
}

bytes fast_stream(sequence const& weights, bool sparse = false) {
  bytes stream;
  append_fast_stream(stream, weights, sparse);
  return stream;
}

bytes fast_bytes(int kind, int adjustment, bytes const& table, bytes const& body) {
  bytes stream(64);
  stream[0] = kind;
  stream[13] = adjustment;
  std::ranges::copy(table, stream.begin() + 14);
  std::ranges::copy(body, stream.begin() + 32);
  return stream;
}

weight_survey survey_row(sequence const& weights) {
  return survey(view_of(weights, {1, 1, 1, static_cast<int>(weights.size())}));
}

TEST_CASE("slices have the bytes that Vela's decoder reads as these weights") {
  CHECK(one_slice({1, -1, 0, 127, -255}, {.entry_bits = 9}, false) ==
        bytes{0x26, 0x00, 0x5c, 0x00, 0x2e, 0x60, 0x00, 0x00, 0x7f, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff});
  CHECK(one_slice({0, 0, 0, 5, -3, 0, 0, 0, 0, 0, 1, 5, 0}, {.codes = {10, 7}, .direct_offset = 2, .entry_bits = 4},
                  true) ==
        bytes{0x19, 0x00, 0x60, 0x11, 0xa4, 0x67, 0x00, 0x19, 0x60, 0xfd, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff});
}

TEST_CASE("one value survives at lengths round a chunk, a group and a slice") {
  for (std::int16_t const value : {0, 1, -255, 255})
    for (int const count : {1, 2, 7, 8, 9, 11, 12, 13, 31, 32, 33, 32704, 32705, 32768}) {
      CAPTURE(value);
      CAPTURE(count);
      round_trip(sequence(count, value));
    }
}

TEST_CASE("the end marker survives at every bit position") {
  for (int count = 1; count <= 130; ++count) round_trip(sequence(count, 100));  // one bit each
}

TEST_CASE("a lone weight survives anywhere among zeros, and a lone outlier among small weights") {
  sampler random(1);
  for (int at = 0; at < 200; ++at)
    for (sequence weights : {sequence(200), random.uniform(200, -1, 1)}) {
      weights[at] = -255;
      round_trip(weights);
    }
}

TEST_CASE("a palette that would push an index past 511 is not used") {
  sequence weights(511);
  std::iota(weights.begin(), weights.end(), -255);
  extend(weights, sampler(2).drawn_from(5000, {100, -100, 90}));
  round_trip(weights);
}

TEST_CASE("mixtures of unlike stretches survive") {
  sampler random(3);
  for (int trial = 0; trial < 400; ++trial) {
    CAPTURE(trial);
    sequence weights;
    for (int parts = random.between(1, 8); parts > 0; --parts)
      extend(weights, random.any(random.one_in(150) ? 40000 : random.between(1, random.one_of({8, 100, 1500}))));
    round_trip(weights);
  }
}

TEST_CASE("streams are as small as arithmetic says that they can be") {
  sampler random(4);
  constexpr int count = 48000;
  constexpr int headers = 80;                                  // bytes
  CHECK(round_trip(sequence(count)) <= count / 64 + headers);  // eight zeros a bit
  CHECK(round_trip(random.uniform(count, -127, 127)) <= count + headers);
  CHECK(round_trip(random.uniform(count, -255, 255)) <= count * 9 / 8 + headers);
  CHECK(round_trip(random.drawn_from(count, {-200, 3, 77, 120})) <= count / 4 + headers);
  // A weight in 16 takes 8 bits, and 4 for its run; the 15 zeros take an eighth of a bit each.
  CHECK(round_trip(random.pruned(random.uniform(count, -127, 127), 16)) <= count / 16 * 14 / 8 + headers);

  SUBCASE("long padding is a run between uncompressed slices") {
    sequence weights;
    for (int k = 0; k < 20; ++k) {
      extend(weights, random.uniform(256, -127, 127));
      extend(weights, sequence(768));
    }
    CHECK(round_trip(weights) <= 20 * (256 + 768 / 64 + 14));  // two headers and a chunk take 14 bytes
  }
  SUBCASE("the divisor follows the weights' spread") {
    sequence weights;
    for (int k = 0; k < 10; ++k) {
      extend(weights, random.uniform(1024, -127, 127));
      extend(weights, random.uniform(1024, 1, 7));  // codes below 16 take at most 5 bits
    }
    CHECK(round_trip(weights) <= 10 * (1024 + 1024 * 5 / 8));
  }
  SUBCASE("each stretch of clusters has its own palette") {
    sequence weights;
    for (int k = 0; k < 10; ++k) {
      sequence clusters(16);
      for (int c = 0; c < 16; ++c) clusters[c] = static_cast<std::int16_t>(-127 + 15 * c + k);
      extend(weights, random.drawn_from(2000, clusters));
    }
    CHECK(round_trip(weights) <= 10 * (2000 / 2 + 24));  // a header with 16 entries takes 21 bytes
  }
}

TEST_CASE("a weight beyond nine bits is caught") {
  bytes stream;
  CHECK_THROWS_AS(append_standard_stream(stream, sequence{1, 256}), std::logic_error);
  CHECK_THROWS_AS(append_standard_stream(stream, sequence{-256}), std::logic_error);
  CHECK_THROWS_AS(fast_stream({300, 0}), std::logic_error);
}

TEST_CASE("fast streams, by hand") {
  // The table has the codes 6, 3 and 0 at nine bits each; the indices are 0 1 2 1, 0.
  CHECK(fast_stream({3, -1, 0, -1, 3}) == fast_bytes(2, 0, {0x06, 0x06}, {0b01'10'01'00, 0}));
  // Codes 0, 2, 4, 6 and 511.
  CHECK(fast_stream({0, 1, 2, 3, -255, 1}) ==
        fast_bytes(0, 0, {0x00, 0x04, 0x10, 0x30, 0xf0, 0x1f}, {0x10, 0x32, 0x14}));
  CHECK(fast_stream({5, 0, 0, -2}, true) == fast_bytes(1, 0, {}, {5, 0, 0, 0xfe}));

  sequence weights(17);
  bytes stored(17);
  std::iota(weights.begin(), weights.end(), 184);  // up to 200, which is 73 too much
  std::iota(stored.begin(), stored.end(), 111);
  CHECK(fast_stream(weights) == fast_bytes(1, -73, {}, stored));
  weights.push_back(-56);
  CHECK_THROWS_AS(fast_stream(weights), std::logic_error);
}

TEST_CASE("the survey gives the fast format's width, counting zero as a value") {
  CHECK(survey_row({7, -7, 200, 0}).fast_bits == 2);
  CHECK(survey_row({7, -7, 200, -200}).fast_bits == 4);
  sequence weights(15);
  std::iota(weights.begin(), weights.end(), 1);
  CHECK(survey_row(weights).fast_bits == 4);
  weights.push_back(200);
  CHECK(survey_row(weights).fast_bits == 8);
  weights.push_back(-55);
  CHECK(survey_row(weights).fast_bits == 8);
  weights.push_back(-56);
  CHECK(survey_row(weights).fast_bits == 0);
}

TEST_CASE("the survey finds 2:4 sparsity in aligned groups of inputs") {
  CHECK(survey_row({0, 0, 1, 127, -127, 1, 0, 0, 1, 1}).sparse);
  CHECK_FALSE(survey_row({0, 0, 1, 1, 1, 1, 1}).sparse);
  CHECK_FALSE(survey_row({0, 0, 0, -128}).sparse);
  sequence const rows{1, 0, 1, 1, 1, 0};
  CHECK(survey(view_of(rows, {2, 1, 1, 3})).sparse);
  CHECK_FALSE(survey(view_of(rows, {1, 1, 1, 6})).sparse);
}

TEST_CASE("the survey's estimate is near the stream's size") {
  sampler random(5);
  constexpr int count = 64 * 3 * 3 * 32;
  for (sequence const& weights :
       {random.uniform(count, -127, 127), random.uniform(count, -20, 20), random.drawn_from(count, {-90, 4, 33, 70}),
        random.pruned(random.uniform(count, -127, 127), 4), sequence(count)}) {
    double const bits = 8.0 * static_cast<double>(round_trip(weights)) / count;
    CHECK(std::abs(survey(view_of(weights, {64, 3, 3, 32})).standard_bits - bits) < 0.4);
  }
}

}  // namespace
}  // namespace npuc::ethosu::weights
