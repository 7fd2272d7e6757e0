// Block choice and cost for jobs. Models repeat their shapes, so each distinct choice is made once.
#pragma once

#include <npuc/targets/ethosu/cost/transfer.hpp>
#include <npuc/targets/ethosu/schedule/back_end.hpp>
#include <npuc/targets/ethosu/schedule/job.hpp>

#include <boost/container_hash/hash.hpp>

#include <unordered_map>
#include <utility>
#include <vector>

namespace npuc::ethosu {

class costing {
public:
  costing(back_end const& family, platform const& on) : family_(family), on_(on) {}

  [[nodiscard]] back_end const& family() const { return family_; }
  [[nodiscard]] npu_config const& config() const { return on_.config; }
  [[nodiscard]] memory_system const& system() const { return on_.system; }

  /// Sets the job's blocks, and gives the cost of one run.
  kernel_cost choose_blocks(job& of, bool keep_weight_order = false) {
    if (of.dma) {
      kernel_cost cost{ethosu::cost_of(placed_at(*of.dma, of.links[0]), on_)};
      cost.in_sequence = cost.alone();
      return cost;
    }
    auto const [entry, is_new] = choices_.try_emplace(essence_of(of.links, keep_weight_order));
    if (is_new) {
      entry->second.second = family_.choose_blocks(of.links, on_, keep_weight_order);
      entry->second.first = of.links[0].blocks;
    }
    for (operation& link : of.links) link.blocks = entry->second.first;
    return entry->second.second;
  }

  [[nodiscard]] kernel_cost cost_of(job const& of) const { return family_.cost_of(of.links, on_); }

  [[nodiscard]] platform const& on() const { return on_; }

  /// How long a DMA from slow memory to SRAM keeps the next one waiting.
  [[nodiscard]] double fetch_cycles(std::int64_t size_bytes) const {
    dma_cost const cost = ethosu::cost_of(transfer{{0, 0, size_bytes}, static_cast<int>(on_.system.sram_area())}, on_);
    return cost.work + (cost.lead + cost.tail) / on_.config.dmas_in_flight;
  }

private:
  /// The operations without what cannot change their cost.
  static std::vector<operation> essence_of(std::vector<operation> links, bool keep_weight_order) {
    for (operation& link : links) {
      for (feature_map* map : {&link.ifm, &link.ifm2, &link.ofm}) {
        map->base = {};
        map->height0 = feature_map{}.height0;
        map->zero_point = map->scalar = 0;
      }
      for (byte_range& stream : link.weights) stream.offset = 0;
      for (byte_range& stream : link.scales) stream.offset = 0;
      link.ofm_scale = {};
      for (scaling* by : {&link.ifm_scale, &link.ifm2_scale}) *by = {.lift = by->lift};
      link.table_source.offset = link.clamp_min = link.clamp_max = 0;
      if (!keep_weight_order) link.blocks = {.block = {0, 0, 0}};
    }
    return links;
  }

  struct essence_hash {
    std::size_t operator()(std::vector<operation> const& links) const {
      operation const& op = links[0];
      return boost::hash_value(std::array<std::int64_t, 7>{static_cast<int>(op.code), op.ofm.shape.h, op.ofm.shape.w,
                                                           op.ofm.shape.c, op.ifm.shape.c, op.weights[0].length,
                                                           op.weights[0].region + 4 * op.ifm.region +
                                                               16 * op.ofm.region + 64 * std::ssize(links)});
    }
  };

  back_end family_;
  platform on_;
  std::unordered_map<std::vector<operation>, std::pair<block_config, kernel_cost>, essence_hash> choices_;
};

}  // namespace npuc::ethosu
