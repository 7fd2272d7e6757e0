// A gather as a job. Its one operation is never run: its three maps only say where rows, indices and result lie.
#pragma once

#include <npuc/ir/plan.hpp>
#include <npuc/targets/ethosu/ops/gather.hpp>
#include <npuc/targets/ethosu/schedule/job.hpp>

namespace npuc::ethosu {

inline job gather_job(task const& of, plan const& planned) {
  job made{.links = {operation{}}};
  outer_axis batches{of.outputs[0].at.axes[0].size};
  for (auto const& [map, place] :
       {std::pair(&operation::ifm, &of.inputs.at(0)), std::pair(&operation::ifm2, &of.inputs.at(1)),
        std::pair(&operation::ofm, &of.outputs.at(0))}) {
    std::int64_t const size = size_bytes(planned.buffers[place->buffer].type.element);
    (made.links[0].*map).base[0] = place->at.offset * size;
    made.operands.push_back({0, map, place->buffer, place->step * size});
    batches.stride_bytes.push_back(place->at.axes[0].stride * size);
  }
  made.outer = {batches};

  tensor_type const rows = of.op->type(nn::gather_rows::rows), indices = of.op->type(nn::gather_rows::indices);
  std::int64_t const row_bytes = std::int64_t{rows.depth()} * size_bytes(rows.element);
  made.dma = {.source = {.length = row_bytes},
              .rows = {indices.depth(), row_bytes, row_bytes},
              .index = transfer_index{.most = rows.shape[1] - 1}};
  if (indices.element == element_type::i64) {  // one row in each plane, and the upper half of its index skipped
    made.dma->planes = {std::exchange(made.dma->rows.count, 1), 0, row_bytes};
    made.dma->index->plane_gap_bytes = 4;
  }
  return made;
}

}  // namespace npuc::ethosu
