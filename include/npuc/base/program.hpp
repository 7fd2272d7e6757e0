// What the compiler hands to a front end's writer. Operators and tensors are named by their index in the source file.
#pragma once

#include <npuc/base/bytes.hpp>
#include <npuc/base/element_type.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace npuc {

/// An operator of the source model that stays as it was.
struct cpu_call {
  int source_operator = 0;
};

/// One run of the NPU.
struct npu_call {
  bytes payload;  // what the driver takes: a header and the commands
  std::vector<int> inputs, outputs;
  std::vector<int> variables;  // state that it keeps in place
};

/// State that no tensor of the source file holds, such as that of a resource variable.
struct added_variable {
  element_type element = element_type::i8;
  std::vector<std::int32_t> shape;
  std::int32_t fill = 0;  // of every element after a reset; only i8 may have another
};

struct program {
  std::string npu_operator;  // the runtime's name for an `npu_call`
  bytes idle_payload;        // a payload that does nothing
  std::vector<std::variant<cpu_call, npu_call>> calls;
  bytes constants;                            // shared by all NPU calls
  std::map<int, bytes> folded_tensors;        // by source tensor: those that no operator computes any more
  std::map<int, std::int64_t> arena_offsets;  // by source tensor; the runtime places those that are not listed
  /// Of the model's inputs and outputs, in its order: in the arena, or else in their separate areas.
  std::vector<std::int64_t> input_offsets, output_offsets;
  std::int64_t arena_bytes = 0;  // covers every offset, and all that the NPU touches
  std::int64_t cache_bytes = 0;
  std::int64_t cpu_state_bytes = 0;  // of SRAM past the arena, where the runtime keeps the CPU operators' variables
  bool has_cache = false;
  std::map<int, added_variable> added_variables;  // numbered as tensors past those of the source file
  /// The SRAM that feature maps span, and the least that any placement of them could: the most that is live at once.
  std::int64_t feature_map_bytes = 0, liveness_bound_bytes = 0;

  [[nodiscard]] std::int64_t sram_bytes() const { return has_cache ? cache_bytes : arena_bytes; }
};

}  // namespace npuc
