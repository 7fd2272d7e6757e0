// A compiled model for a runtime that has only the driver: one payload, its constants, and where the tensors lie.
// The caller provides the regions, gives the variables their first values, and copies inputs in and outputs out.
#pragma once

#include <npuc/targets/ethosu/isa/payload.hpp>
#include <npuc/tflite/file/metadata.hpp>
#include <npuc/verify/toolkit.hpp>

#include <boost/core/noncopyable.hpp>

#include <deque>
#include <map>
#include <string>
#include <vector>

namespace npuc::cli {

struct raw_tensor {
  element_type element = element_type::i8;
  std::vector<std::int32_t> shape;
  memory_area area = memory_area::arena;
  std::int64_t offset = 0, size_bytes = 0;
  std::vector<float> scales;
  std::vector<std::int32_t> zero_points;
};

struct raw_model {
  bytes payload, constants;
  std::int64_t scratch_bytes = 0, fast_scratch_bytes = 0;
  std::vector<raw_tensor> inputs, outputs, variables;
  std::string notes;  // as in a .tflite file; empty unless npuc made the model
};

/// Of what was compiled for a bare runtime. `file` is `compiled.file`, as read.
inline raw_model raw_model_of(compiled_model const& compiled, tflite::file const& file) {
  tflite::subgraph const& main = file.subgraphs.front();
  ensure(main.operations.size() == 1, "a bare runtime makes one call");
  std::vector<std::int32_t> const& operands = main.operations.front().inputs;
  auto const data_of = [&](int slot) {
    byte_view const data = file.buffers[main.tensors[operands[slot]].buffer];
    return bytes(data.begin(), data.end());
  };
  byte_view const notes = tflite::find_metadata(file, tflite::notes_name).value_or(byte_view{});
  raw_model made{.payload = data_of(0),
                 .constants = data_of(1),
                 .scratch_bytes = main.tensors[operands[2]].size_bytes,
                 .fast_scratch_bytes = compiled.program.cache_bytes,
                 .notes = {notes.begin(), notes.end()}};

  auto const describe = [&](int index, memory_area area, std::int64_t offset) {
    tflite::tensor const& of = main.tensors[index];
    if (of.element == element_type::opaque)
      refuse("raw output cannot describe the tensor '{}', of type {}; compile the model to a .tflite file",
             tflite::printable(of.name), type_name(of));
    return raw_tensor{
        of.element, of.shape, area, offset, of.size_bytes, of.scales, {of.zero_points.begin(), of.zero_points.end()}};
  };
  bool const is_separate = ethosu::parse_payload(made.payload).has_separate_io;
  for (int const index : main.inputs)
    made.inputs.push_back(describe(index, is_separate ? memory_area::inputs : memory_area::arena,
                                   compiled.program.input_offsets.at(made.inputs.size())));
  for (int const index : main.outputs)
    made.outputs.push_back(describe(index, is_separate ? memory_area::outputs : memory_area::arena,
                                    compiled.program.output_offsets.at(made.outputs.size())));
  tflite::offline_plan const offsets = tflite::offline_offsets(file);
  for (int const index : operands)
    if (main.tensors[index].is_variable)
      made.variables.push_back(describe(index, memory_area::arena, offsets[0][index]));
  return made;
}

/// Another compiler's file gives only the size of each element. The original says which type of that size it is.
inline void take_types(raw_model& raw, tflite::subgraph const& original) {
  auto const take = [&](std::vector<raw_tensor>& tensors, std::vector<std::int32_t> const& indices) {
    for (std::size_t at = 0; at < std::min(tensors.size(), indices.size()); ++at)
      if (element_type const known = original.tensors[indices[at]].element;
          known != element_type::opaque && size_bytes(known) == size_bytes(tensors[at].element))
        tensors[at].element = known;
  };
  if (!raw.notes.empty()) return;
  take(raw.inputs, original.inputs);
  take(raw.outputs, original.outputs);
}

/// A raw model as a .tflite model of one operator, which is what the simulator and the reports take. The operator has
/// an operand for each region, and the regions that hold tensors lie one behind the other in the arena.
class wrapped_raw_model : boost::noncopyable {
public:
  explicit wrapped_raw_model(raw_model from) : raw_(std::move(from)) {
    tflite::operation call{.builtin_code = tflite::custom_builtin_code, .custom_code = ethosu::npu_operator};
    call.inputs = {add_bytes("payload", std::ssize(raw_.payload), tflite::unplanned, raw_.payload),
                   add_bytes("constants", std::ssize(raw_.constants), tflite::unplanned, raw_.constants),
                   add_region("scratch", memory_area::arena, raw_.scratch_bytes),
                   add_bytes("fast_scratch", raw_.fast_scratch_bytes, tflite::unplanned)};
    if (ethosu::parse_payload(raw_.payload).has_separate_io) {
      call.inputs.push_back(add_region("inputs", memory_area::inputs, end_of(raw_.inputs)));
      call.outputs.push_back(add_region("outputs", memory_area::outputs, end_of(raw_.outputs)));
    }
    main().operations = {call};
    main().inputs = add_tensors("input", raw_.inputs);
    main().outputs = add_tensors("output", raw_.outputs);
    for (int const index : add_tensors("variable", raw_.variables)) main().tensors[index].is_variable = true;

    plan_ = tflite::encode_offline_plan({offsets_});
    model_.metadata = {{tflite::offline_plan_name, add_buffer(plan_)},
                       {tflite::notes_name, add_buffer(bytes_of(raw_.notes))}};
  }

  /// It points into this object.
  [[nodiscard]] tflite::file const& model() const { return model_; }

private:
  static std::int64_t end_of(std::vector<raw_tensor> const& tensors) {
    std::int64_t end = 0;
    for (raw_tensor const& each : tensors) end = std::max(end, each.offset + each.size_bytes);
    return end;
  }

  tflite::subgraph& main() { return model_.subgraphs.front(); }

  std::uint32_t add_buffer(byte_view data) {
    model_.buffers.push_back(data);
    return static_cast<std::uint32_t>(model_.buffers.size() - 1);
  }

  int add(tflite::tensor tensor, std::int64_t offset) {
    if (std::max<std::int64_t>(offset, 0) + tensor.size_bytes > INT32_MAX)
      refuse("the model's regions take more than the limit of 2 GiB");
    tensor.type_code = tflite::type_code(tensor.element);
    main().tensors.push_back(std::move(tensor));
    offsets_.push_back(static_cast<std::int32_t>(offset));
    return static_cast<int>(offsets_.size() - 1);
  }

  int add_bytes(std::string_view name, std::int64_t size_bytes, std::int64_t offset, byte_view data = {}) {
    return add({.name = name,
                .element = element_type::u8,
                .shape = {static_cast<std::int32_t>(size_bytes)},
                .size_bytes = size_bytes,
                .buffer = add_buffer(data)},
               offset);
  }

  int add_region(std::string_view name, memory_area area, std::int64_t size_bytes) {
    starts_[area] = std::exchange(arena_bytes_, arena_bytes_ + round_up(size_bytes, buffer_alignment));
    return add_bytes(name, size_bytes, starts_[area]);
  }

  std::vector<std::int32_t> add_tensors(std::string_view role, std::vector<raw_tensor> const& tensors) {
    std::vector<std::int32_t> indices;
    for (raw_tensor const& each : tensors) {
      tflite::tensor made{.name = names_.emplace_back(fmt::format("{}_{}", role, indices.size())),
                          .element = each.element,
                          .shape = each.shape,
                          .size_bytes = each.size_bytes};
      if (each.scales.size() == 1 && each.zero_points.size() == 1) {  // for more, the file names no axis
        made.scales = each.scales;
        made.zero_points = {each.zero_points.front()};
      }
      indices.push_back(add(std::move(made), starts_.at(each.area) + each.offset));
    }
    return indices;
  }

  raw_model raw_;
  tflite::file model_{.subgraphs = std::vector<tflite::subgraph>(1), .buffers = std::vector<byte_view>(1)};
  std::vector<std::int32_t> offsets_;  // by tensor
  std::map<memory_area, std::int64_t> starts_;
  std::int64_t arena_bytes_ = 0;
  std::deque<std::string> names_;
  bytes plan_;
};

}  // namespace npuc::cli
