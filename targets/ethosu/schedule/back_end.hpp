// All that the scheduler and the unroller ask of a family, without its types, so that they are compiled once.
#pragma once

#include <npuc/targets/ethosu/blocks/choose.hpp>
#include <npuc/targets/ethosu/cost/estimate.hpp>
#include <npuc/targets/ethosu/cost/kernel.hpp>
#include <npuc/targets/ethosu/emit/stream_writer.hpp>
#include <npuc/targets/ethosu/weights/encode.hpp>

#include <memory>
#include <span>

namespace npuc::ethosu {

/// A `stream_writer` of any family.
struct command_writer {
  virtual ~command_writer() = default;
  virtual void copy(transfer const& dma) = 0;
  virtual void load_table(operation const& op) = 0;
  virtual void run(std::span<operation const> links) = 0;
  virtual bytes finish() = 0;
};

template <class Encoding> std::unique_ptr<command_writer> open_stream(npu_config const& config) {
  struct writer final : command_writer {
    explicit writer(npu_config const& of) : out(of) {}
    void copy(transfer const& dma) override { out.copy(dma); }
    void load_table(operation const& op) override { out.load_table(op); }
    void run(std::span<operation const> links) override { out.run(links); }
    bytes finish() override { return out.finish(); }
    stream_writer<Encoding> out;
  };
  return std::make_unique<writer>(config);
}

struct back_end {
  kernel_cost (*choose_blocks)(std::span<operation>, platform const&, bool keep_weight_order);
  kernel_cost (*cost_of)(std::span<operation const>, platform const&);
  encoded_weights (*encode)(weight_view const&, std::span<channel_scale const>, operation const&, npu_config const&);
  void (*append_records)(bytes&, std::span<channel_scale const>, operation const&, npu_config const&, int stream);
  std::int64_t (*padded_count)(operation const&, npu_config const&);
  std::int64_t (*record_bytes)(int channels, operation const&, npu_config const&);
  std::unique_ptr<command_writer> (*open_stream)(npu_config const&);
  double (*cycles_of)(byte_view payload, platform const&);
};

template <class Blocks, class Timing, class Weights, class Encoding, class Decoder> back_end describe_back_end() {
  return {&choose_blocks<Blocks, Timing>,
          &cost_of<Timing>,
          &encode_weights<Weights>,
          &Weights::append_records,
          &Weights::padded_count,
          &Weights::record_bytes,
          &open_stream<Encoding>,
          [](byte_view payload, platform const& on) {
            return estimate_stream<Timing>(Decoder::decode(parse_payload(payload).words, on.config), on).cycles;
          }};
}

}  // namespace npuc::ethosu
