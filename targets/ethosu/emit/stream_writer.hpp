// Turns operations and DMAs, given in program order, into a command stream that computes as if they ran one by one.
// It adds what ordering needs and no more: waits, BLOCKDEP, and the loading of tables. A family's `Encoding` only
// spells commands as register values: see `u55_encoding`.
#pragma once

#include <npuc/base/bytes.hpp>
#include <npuc/base/result.hpp>
#include <npuc/targets/ethosu/emit/block_dependency.hpp>
#include <npuc/targets/ethosu/emit/hazards.hpp>
#include <npuc/targets/ethosu/emit/registers.hpp>
#include <npuc/targets/ethosu/emit/tables.hpp>
#include <npuc/targets/ethosu/isa/payload.hpp>

#include <algorithm>
#include <array>
#include <span>

namespace npuc::ethosu {

/// Refuses a value that its register cannot hold; the writer is then of no further use.
template <class Encoding> class stream_writer {
public:
  explicit stream_writer(npu_config const& config) : config_(config), hazards_(config.dmas_in_flight) {
    Encoding::start(registers_, config_);
  }

  void copy(transfer const& dma) {
    accesses touched;
    touched.add(dma);
    Encoding::spell(registers_, config_, dma);
    wait(hazards_.before_dma(touched));
    registers_.issue(name("DMA_START"));
    hazards_.issued_dma(touched);
    tables_.forget(touched.writes);
  }

  /// A hint that `op` will run soon. Its table is loaded now, unless that would stall the stream, replace another
  /// table that a hint has asked for, or be undone by the operations in between.
  void load_table(operation const& op) {
    if (!has_table(op) || Encoding::overwrites_tables(operation{}, config_)) return;
    std::optional<int> offset = tables_.find(op.table_source);
    if (!offset) {
      offset = tables_.place_for(op.table_source, claim::expected);
      if (!offset || hazards_.dma_queue_full()) return;
      transfer const dma{.source = op.table_source, .target_offset = *offset};
      accesses touched;
      touched.add(dma);
      if (waits const needed = hazards_.before_dma(touched); needed.kernels || needed.dmas) return;
      copy(dma);
    }
    tables_.hold(*offset, op.table_source, claim::expected);
  }

  /// One operation, or a chain. Their `table_offset`, `block_dependency` and `shram` are the writer's to choose.
  void run(std::span<operation const> links) {
    ensure(!links.empty() && links.size() <= Encoding::longest_chain,
           "a kernel has as many links as its family allows");
    table_offsets offsets{};
    if (!load_tables(links, offsets)) {
      tables_.clear();  // those that were there lay too scattered
      ensure(load_tables(links, offsets), "the tables of a chain fit the table memory together");
    }
    accesses const touched = accesses_of(links, offsets);
    waits const needed = hazards_.before_kernel(touched);
    registers_.set("BLOCKDEP", block_dependency(links, touched, needed));
    for (std::size_t link = 0; link < links.size(); ++link) {
      kernel_command const command = Encoding::spell(registers_, config_, links, link, offsets[link]);
      if (link == 0) wait(needed);
      registers_.issue(command.command, command.mode);
    }
    if constexpr (Encoding::longest_chain > 1) {
      if (links.size() > 1) Encoding::after_chain(registers_);
    }
    hazards_.issued_kernel(touched);
    tables_.after_kernel(touched.writes);
    operation const& last = links.back();
    previous_ = {last.ofm, links[0].blocks.block, last.transpose == axis_order::hwc && last.reverse == reversal::none};
  }

  /// Ends the stream, and returns the driver's payload. Refuses a stream past 16 MiB.
  bytes finish() {
    registers_.issue(name("STOP"), stop_mask);
    return make_payload(config_, registers_.words());
  }

private:
  using name = named<typename Encoding::isa>;
  using claim = table_memory::claim;
  using table_offsets = std::array<int, Encoding::longest_chain>;

  static bool has_table(operation const& op) {
    int const size = Encoding::table_bytes(op);
    ensure(size == 0 || op.table_source.length == size, "an operation names a table of the size that its types need");
    return size > 0;
  }

  /// The register writes go first, so that they are fetched and read while the NPU would otherwise only wait.
  void wait(waits const& needed) {
    expect_stream_fits(registers_.words());
    if (needed.kernels) registers_.issue(name("KERNEL_WAIT"), *needed.kernels);
    if (needed.dmas) registers_.issue(name("DMA_WAIT"), *needed.dmas);
    hazards_.waited(needed);
  }

  /// Whether there was room for all.
  bool load_tables(std::span<operation const> links, table_offsets& offsets) {
    for (std::size_t link = 0; link < links.size(); ++link) {
      if (!has_table(links[link])) continue;
      byte_range const& table = links[link].table_source;
      std::optional<int> offset = tables_.find(table);
      if (!offset) {
        offset = tables_.place_for(table, claim::in_use);
        if (!offset) return false;
        copy({.source = table, .target_offset = *offset});
      }
      tables_.hold(offsets[link] = *offset, table, claim::in_use);
    }
    return true;
  }

  [[nodiscard]] accesses accesses_of(std::span<operation const> links, table_offsets const& offsets) const {
    accesses touched;
    for (std::size_t link = 0; link < links.size(); ++link) {
      touched.add(links[link]);
      if (int const size = Encoding::table_bytes(links[link]))
        touched.read(strided({table_region, offsets[link], size}));
    }
    if (Encoding::overwrites_tables(links[0], config_))
      touched.writes.push_back(strided({table_region, 0, table_memory_bytes}));
    return touched;
  }

  /// The largest safe value, or the one that stands if that is safe and holds nothing back either.
  [[nodiscard]] int block_dependency(std::span<operation const> links, accesses const& touched,
                                     waits const& needed) const {
    constexpr auto most = static_cast<int>(name("BLOCKDEP").most());
    auto const held = static_cast<int>(registers_.last("BLOCKDEP").value_or(0));
    accesses const* const running = hazards_.running_kernel();
    if (running == nullptr || needed.kernels == 0) return held;
    operation const& head = links.front();
    if (Encoding::overwrites_tables(head, config_) &&
        std::ranges::count(running->streams, table_region, &strided_bytes::region) > 0)
      return 0;
    int const slice_depth = Encoding::timing::slice_depth(head, head.blocks, config_);
    if (meet(running->writes, touched.maps)) return safe_block_dependency(links, slice_depth, previous_, most);
    if (held == most) return held;
    std::int64_t const jobs = block_walk(head.ofm.shape, head.blocks.block).count() *
                              (mixes_depth(head.code) ? ceil_div(head.ifm.shape.c, slice_depth) : 1);
    return held >= block_walk(previous_.map.shape, previous_.block).count() + jobs - 1 ? held : most;
  }

  npu_config config_;
  register_writer<typename Encoding::isa> registers_;
  hazard_tracker hazards_;
  table_memory tables_;
  written_map previous_;
};

}  // namespace npuc::ethosu
