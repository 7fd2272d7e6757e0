// Makes the jobs of a plan's kernels, once, with their constants in the pool. Nothing here depends on addresses, so
// every plan that the search tries shares them.
#pragma once

#include <npuc/passes/memory/allocate.hpp>
#include <npuc/targets/ethosu/schedule/gather.hpp>
#include <npuc/targets/ethosu/schedule/stripes.hpp>
#include <npuc/targets/ethosu/schedule/weighted.hpp>

#include <functional>
#include <map>
#include <span>
#include <vector>

namespace npuc::ethosu {

class job_maker {
public:
  job_maker(plan const& planned, costing& costs, int threads)
      : plan_(planned), costs_(costs), weights_(costs, pool_, threads) {
    std::vector<int> repeats(planned.tasks.size(), 1);
    for (loop const& l : planned.loops)
      std::fill(repeats.begin() + l.tasks.first, repeats.begin() + l.tasks.end, l.repeats);
    for (auto count = repeats.begin(); task const& t : planned.tasks)
      if (int const runs = *count++; has_encoded_weights(t)) weights_.expect(op_ref<kernel_op>(*t.op), runs);
    gather_small_constants();
  }

  [[nodiscard]] constant_pool& pool() { return pool_; }
  [[nodiscard]] constant_pool const& pool() const { return pool_; }
  /// Their chunks. Until addresses are final, a `table_source` has its chunk's number for an offset.
  [[nodiscard]] std::vector<int> const& tables() const { return tables_; }

  void begin_call() { weights_.begin_call(); }

  /// For a task, or a chain of them. `unwritten` says which buffers this call of the NPU has not written so far.
  std::vector<job> jobs_for(task_range tasks, bool by_rows, std::function<bool(int)> const& unwritten) {
    auto const chain = std::span(plan_.tasks).subspan(tasks.first, tasks.end - tasks.first);
    task const& head = chain.front();
    if (!head.op && head.inputs == head.outputs) return {};
    std::vector<std::vector<job>> alternatives = head.op && head.op->is<gather_op>()
                                                     ? std::vector<std::vector<job>>{{gather_job(head, plan_)}}
                                                     : tiler(chain, plan_, costs_.config()).alternatives(by_rows);
    if (!by_rows && gains_by_turning(alternatives[0])) alternatives.push_back({turned(alternatives[0][0])});
    for (std::vector<job>& pieces : alternatives)
      for (job& piece : pieces) attach_constants(piece, chain, unwritten);
    if (has_encoded_weights(head)) {
      memory_system const& system = costs_.system();
      return weights_.plan(op_ref<kernel_op>(*head.op), alternatives,
                           system.constants_external ? system.sram_area() : memory_area::constants);
    }
    if (alternatives.size() == 1) return std::move(alternatives[0]);
    auto const cycles = [&](std::vector<job>& pieces) {
      return costs_.choose_blocks(pieces[0]).in_sequence * static_cast<double>(pieces[0].runs());
    };
    return std::move(*std::ranges::min_element(alternatives, {}, cycles));
  }

private:
  static bool has_encoded_weights(task const& t) {
    return t.op && t.op->is<kernel_op>() && (*t.op)[kernel_op::weights];
  }

  /// Whether a window might run faster with height and width exchanged, since that fills more of each microblock.
  [[nodiscard]] bool gains_by_turning(std::vector<job> const& pieces) const {
    job const& of = pieces[0];
    operation const& head = of.links[0];
    auto const is_linear = [&](mapped_operand const& operand) { return plan_.buffers[operand.buffer].brick == 0; };
    if (pieces.size() != 1 || head.code == opcode::arg_max_x || (head.y == window_axis{} && head.x == window_axis{}) ||
        !can_stripe(of, head.ofm.shape.h) || !std::ranges::all_of(of.operands, is_linear) || head.x.dilated() > 64)
      return false;
    return std::ranges::any_of(std::array{2, 4}, [&, size = head.ofm.shape](int microblock_width) {
      return 50 * round_up(size.w, microblock_width) * std::int64_t{size.h} >
             51 * round_up(size.h, microblock_width) * std::int64_t{size.w};
    });
  }

  static job turned(job of) {
    of.is_turned = true;
    for (operation& link : of.links) {
      std::swap(link.y, link.x);
      for (feature_map* map : {&link.ifm, &link.ifm2, &link.ofm}) {
        std::swap(map->shape.h, map->shape.w);
        std::swap(map->stride_y, map->stride_x);
      }
    }
    return of;
  }

  /// Small constant operands share one chunk, so that one DMA brings them all.
  void gather_small_constants() {
    constexpr std::int64_t small_bytes = 64;
    bytes all;
    for (task const& t : plan_.tasks) {
      for_each_access(t, [&](access const& place) {
        buffer const& b = plan_.buffers[place.buffer];
        if (b.role != buffer_role::constant || b.size_bytes > small_bytes) return;
        all.resize(round_up(all.size(), size_bytes(b.type.element)));
        if (small_offsets_.try_emplace(place.buffer, std::ssize(all)).second) append(all, b.data.view());
      });
    }
    small_constants_ = blob(std::move(all));
  }

  /// Tables; and operands that could be fetched, since they are constants or come from outside.
  void attach_constants(job& to, std::span<task const> chain, std::function<bool(int)> const& unwritten) {
    for (auto link = to.links.begin(); task const& t : chain) {
      if (auto const table = t.op ? t.op->producer<constant>(kernel_op::table) : std::nullopt)
        link->table_source = {0, tables_.emplace_back(pool_.add((*table)->data)), std::ssize((*table)->data)};
      ++link;
    }
    for (int index = 0; index < std::ssize(to.operands); ++index) {
      int const id = to.operands[index].buffer;
      buffer const& b = plan_.buffers[id];
      if (b.role == buffer_role::constant) {
        auto const small = small_offsets_.find(id);
        bool const is_small = small != small_offsets_.end();
        if (is_small) to.map(to.operands[index]).base[0] += small->second;
        to.relocations.push_back(
            {relocation::part::feature_map, index, pool_.add(is_small ? small_constants_ : b.data)});
      } else if (may_fetch(b) && unwritten(id)) {
        to.relocations.push_back({relocation::part::feature_map, index});
      }
    }
  }

  /// A fetch takes the padding too, which a separate area need not have.
  [[nodiscard]] bool may_fetch(buffer const& b) const {
    return costs_.system().has_cache() && !prefers_sram(b, costs_.system()) &&
           (!is_separate_io(b.area) || b.size_bytes == b.type.size_bytes());
  }

  plan const& plan_;
  costing& costs_;
  constant_pool pool_;
  weight_planner weights_;
  std::vector<int> tables_;
  blob small_constants_;
  std::map<int, std::int64_t> small_offsets_;  // by buffer
};

}  // namespace npuc::ethosu
