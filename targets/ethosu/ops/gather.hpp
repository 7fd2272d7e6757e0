// The one device operator that is no kernel: a DMA that takes its row numbers from memory.
#pragma once

#include <npuc/framework/constraint.hpp>
#include <npuc/framework/rule.hpp>
#include <npuc/ops/gather_rows.hpp>
#include <npuc/targets/ethosu/variants.hpp>

namespace npuc::ethosu {

/// Its operands are those of `nn::gather_rows`, each contiguous.
struct gather_op {
  static constexpr std::string_view name = "ethosu.gather";
  static constexpr auto const& ports = nn::gather_rows::ports;
};

struct can_gather {
  static constexpr int most = 65535;
  static std::string text(context const& where) {
    return where.config<npu_config>().can.indexes_dma
               ? fmt::format("a batch must have at most {} indices that vary", most)
               : "the indices must be constant";
  }
  static finding holds(node_ref op, context const& where) {
    if (!where.config<npu_config>().can.indexes_dma) return {false, "they are computed at run time"};
    int const count = op.type(nn::gather_rows::indices).depth();
    return require(count <= most, "it has {}", count);
  }
};

struct lower_gather {
  static constexpr std::string_view name = "lower-gather";
  using root = nn::gather_rows;
  using emits = list<gather_op>;

  static value rewrite(op_ref<root> const& op, builder& b) {
    return b.add(gather_op{}, op.operands(), op.result_type());
  }
};

}  // namespace npuc::ethosu
