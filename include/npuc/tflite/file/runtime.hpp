// Runs a whole compiled .tflite as tflite-micro would, with the NPU and the CPU operators left to the caller.
//
// Whatever the runtime does not promise is made to differ: the arena starts as noise, the fast scratch is noise at each
// call, and a CPU kernel that may use scratch memory spoils every arena byte that no live tensor covers.
#pragma once

#include <npuc/base/region.hpp>
#include <npuc/tflite/file/builtin.hpp>
#include <npuc/tflite/file/metadata.hpp>

#include <algorithm>
#include <functional>
#include <map>
#include <random>

namespace npuc::tflite {

/// Gives the outputs of one CPU operator of the main subgraph. An omitted operand is an empty view.
using cpu_kernel = std::function<std::vector<bytes>(int operator_index, std::span<byte_view const> inputs)>;

/// Prepares one NPU operator of the main subgraph, and gives what runs it. The regions are the constants, the scratch,
/// the fast scratch, the inputs and the outputs.
using npu_driver = std::function<std::function<void()>(int operator_index, byte_view payload, std::vector<region>)>;

/// Its members refuse a model that the runtime, the driver or the NPU would reject or run unpredictably.
class runtime {
public:
  /// `model`, and the bytes that it views, must outlive the runtime. As on a device, those bytes must start on a
  /// 16-byte boundary, as a `bytes` does. `run_on_cpu` may be empty if nothing needs it.
  runtime(file const& model, cpu_kernel run_on_cpu, std::string_view npu_operator, npu_driver const& load,
          std::uint64_t seed = 0)
      : model_(&model), graph_(&model.subgraphs.front()), run_on_cpu_(std::move(run_on_cpu)), noise_(seed) {
    place_tensors();
    find_lifetimes();
    for_each_operator([&](int index, operation const& op) {
      if (op.builtin_code == custom_builtin_code && op.custom_code == npu_operator)
        npu_calls_.emplace(index, prepare_call(index, op, load));
      else
        check_cpu_operands(op);
    });
    reset();
  }

  /// Gives the variables their first values: an int8 one its zero point, any other zero.
  void reset() {
    for (std::size_t index = 0; index < slots_.size(); ++index)
      if (tflite::tensor const& tensor = graph_->tensors[index]; tensor.is_variable) {
        bool const has_zero_point = tensor.element == element_type::i8 && !tensor.zero_points.empty();
        std::ranges::fill(slots_[index].data,
                          has_zero_point ? static_cast<std::uint8_t>(tensor.zero_points.front()) : 0);
      }
  }

  /// Variables keep their values from one call to the next.
  std::vector<bytes> invoke(std::span<bytes const> inputs) {
    assign(graph_->inputs, inputs, "input");
    for_each_operator([&](int index, operation const& op) {
      auto const call = npu_calls_.find(index);
      if (call == npu_calls_.end()) {
        run_cpu_operator(index, op);
        return;
      }
      spoil(call->second.fast_scratch);
      call->second.run();
    });
    std::vector<bytes> outputs;
    outputs.reserve(graph_->outputs.size());
    for (int const index : graph_->outputs)
      outputs.emplace_back(slot_of(index).data.begin(), slot_of(index).data.end());
    return outputs;
  }

private:
  static constexpr std::int64_t most_bytes = std::int64_t{1} << 31;

  /// Where a tensor is. One that is not in the arena has memory of its own.
  struct slot {
    std::span<std::uint8_t> data;
    bytes own;
    bool is_constant = false;
    std::int64_t offset = unplanned;
    int first_use = 0, last_use = -1;  // operators
  };

  struct npu_call {
    bytes fast_scratch;
    std::function<void()> run;
  };

  slot& slot_of(int tensor) { return slots_[static_cast<std::size_t>(tensor)]; }
  [[nodiscard]] tflite::tensor const& tensor_of(int index) const {
    return graph_->tensors[static_cast<std::size_t>(index)];
  }
  [[nodiscard]] byte_view data_in_file(int tensor) const { return model_->buffers[tensor_of(tensor).buffer]; }

  template <class F> void for_each_operator(F&& f) {
    for (int index = 0; operation const& op : graph_->operations) try {
        f(index++, op);
      } catch (refusal const& reason) {
        refuse("operator {} ({}): {}", index - 1, operator_name(op), reason.what());
      }
  }

  void spoil(std::span<std::uint8_t> memory) {
    for (std::size_t at = 0; at < memory.size(); at += sizeof(std::uint64_t)) {
      std::uint64_t const noise = noise_();
      std::memcpy(&memory[at], &noise, std::min(sizeof noise, memory.size() - at));
    }
  }

  void place_tensors() {
    auto const offsets = offline_offsets(*model_).front();
    auto const size_of = [&](std::size_t index) {
      return std::max<std::int64_t>(graph_->tensors[index].size_bytes, 0);
    };
    slots_.resize(offsets.size());
    std::int64_t arena_bytes = 0, other_bytes = 0;
    for (std::size_t index = 0; index < slots_.size(); ++index) {
      slots_[index].is_constant =
          !model_->buffers[graph_->tensors[index].buffer].empty() && !graph_->tensors[index].is_variable;
      if (slots_[index].is_constant) continue;
      slots_[index].offset = offsets[index];
      if (offsets[index] == unplanned)
        other_bytes += size_of(index);
      else
        arena_bytes = std::max(arena_bytes, offsets[index] + size_of(index));
      if (arena_bytes + other_bytes > most_bytes)
        refuse("the model's tensors take more than 2 GiB, too much to simulate");
    }
    arena_.resize(static_cast<std::size_t>(arena_bytes));
    spoil(arena_);
    for (std::size_t index = 0; slot & place : slots_) {
      auto const size = static_cast<std::size_t>(size_of(index));
      byte_view const constant = model_->buffers[graph_->tensors[index++].buffer];
      if (place.is_constant) {
        place.own.assign(constant.begin(), constant.end());
      } else if (place.offset == unplanned) {
        place.own.resize(size);
        spoil(place.own);
      }
      place.data = place.offset == unplanned ? place.own
                                             : std::span(arena_).subspan(static_cast<std::size_t>(place.offset), size);
    }
  }

  /// The runtime's rule: from the producer, or else the start, to the last consumer. A variable is no exception.
  void find_lifetimes() {
    std::vector<bool> seen(slots_.size());
    auto const use = [&](int tensor, int at, int from) {
      if (tensor < 0) return;
      if (!seen[static_cast<std::size_t>(tensor)]) slot_of(tensor).first_use = from;
      seen[static_cast<std::size_t>(tensor)] = true;
      slot_of(tensor).last_use = at;
    };
    for_each_operator([&](int index, operation const& op) {
      for (int const tensor : op.inputs) use(tensor, index, 0);
      for (int const tensor : op.outputs) use(tensor, index, index);
    });
    for (int const tensor : graph_->outputs) use(tensor, static_cast<int>(graph_->operations.size()), 0);
  }

  /// The operands are the payload, then one for each region: constants, scratch, fast scratch, inputs and outputs.
  npu_call prepare_call(int index, operation const& op, npu_driver const& load) {
    constexpr std::size_t scratch = 1, fast_scratch = 2;
    if (op.inputs.size() < 4 || std::ranges::count(op.inputs, -1) != 0 || !slot_of(op.inputs.front()).is_constant)
      refuse("it needs a constant payload, constants, scratch and fast scratch, and no omitted operand");
    std::vector<int> bases(op.inputs.begin() + 1, op.inputs.end());
    bases.insert(bases.end(), op.outputs.begin(), op.outputs.end());
    std::vector<region> regions;
    for (int const tensor : bases) {
      slot const& place = slot_of(tensor);
      regions.push_back({place.data, place.is_constant,
                         place.is_constant ? reinterpret_cast<std::intptr_t>(data_in_file(tensor).data())
                                           : std::max<std::int64_t>(place.offset, 0)});
    }
    npu_call call;
    if (bases[fast_scratch] != bases[scratch]) {  // the driver puts its own memory in the tensor's place
      call.fast_scratch.resize(regions[fast_scratch].data.size());
      regions[fast_scratch].data = call.fast_scratch;
      regions[fast_scratch].is_constant = false;
    }
    call.run = load(index, data_in_file(op.inputs.front()), std::move(regions));
    return call;
  }

  /// Only a kernel that merely renames its input may work in place.
  void check_cpu_operands(operation const& op) {
    constexpr std::array renaming{builtin_code("RESHAPE"), builtin_code("SQUEEZE"), builtin_code("EXPAND_DIMS")};
    bool const renames = std::ranges::count(renaming, op.builtin_code) != 0;
    for (int const output : op.outputs)
      for (int const input : op.inputs) {
        if (input < 0 || output < 0 || input == output) continue;
        slot const &from = slot_of(input), &to = slot_of(output);
        if (from.offset == unplanned || to.offset == unplanned || (renames && from.offset == to.offset)) continue;
        if (from.offset < to.offset + std::ssize(to.data) && to.offset < from.offset + std::ssize(from.data))
          refuse("its output, tensor {}, overlaps its input, tensor {}, in the arena", output, input);
      }
  }

  void run_cpu_operator(int index, operation const& op) {
    if (!run_on_cpu_) refuse("it runs on the CPU, and the simulator has no kernel for it");
    if (may_request_scratch(op.builtin_code)) spoil_dead_bytes(index);
    std::vector<byte_view> inputs;
    inputs.reserve(op.inputs.size());
    for (int const tensor : op.inputs) inputs.push_back(tensor < 0 ? byte_view{} : slot_of(tensor).data);
    assign(op.outputs, run_on_cpu_(index, inputs), "output");
  }

  void spoil_dead_bytes(int operator_index) {
    std::vector<std::pair<std::size_t, std::size_t>> live{{arena_.size(), 0}};  // offset and size
    for (slot const& place : slots_)
      if (place.offset != unplanned && place.first_use <= operator_index && operator_index <= place.last_use)
        live.emplace_back(place.offset, place.data.size());
    std::ranges::sort(live);
    std::size_t covered = 0;
    for (auto const& [offset, size] : live) {
      if (offset > covered) spoil(std::span(arena_).subspan(covered, offset - covered));
      covered = std::max(covered, offset + size);
    }
  }

  void assign(std::span<std::int32_t const> tensors, std::span<bytes const> contents, std::string_view role) {
    if (contents.size() != tensors.size())
      refuse("{} {}s were given, but there are {}", contents.size(), role, tensors.size());
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (tensors[i] < 0 || tensor_of(tensors[i]).size_bytes < 0) continue;  // a resource or a string: the caller's
      std::span<std::uint8_t> const data = slot_of(tensors[i]).data;
      if (contents[i].size() != data.size())
        refuse("{} {} has {} bytes, but its tensor has {}", role, i, contents[i].size(), data.size());
      std::ranges::copy(contents[i], data.begin());
    }
  }

  file const* model_;
  subgraph const* graph_;
  cpu_kernel run_on_cpu_;
  std::mt19937_64 noise_;
  bytes arena_;
  std::vector<slot> slots_;  // by tensor
  std::map<int, npu_call> npu_calls_;
};

}  // namespace npuc::tflite
