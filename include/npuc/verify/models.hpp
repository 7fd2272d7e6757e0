// The two sides of a comparison. Each takes the bytes of a model's inputs to those of its outputs, and keeps its
// variables between invocations. Whatever one is made from must outlive it.
#pragma once

#include <npuc/tflite/file/runtime.hpp>
#include <npuc/verify/kernels.hpp>
#include <npuc/verify/toolkit.hpp>

#include <boost/core/noncopyable.hpp>

namespace npuc {

/// An original model, run by its operators' kernels.
class reference_model : boost::noncopyable {
public:
  reference_model(tflite::file const& original, toolkit const& tools, kernel_library const& library)
      : source_(tools.import(original)), kernels_(original.subgraphs.front(), library), evaluator_(source_.model) {
    evaluator_.prefers_fallback = [](node_ref op) { return !is_leaf(op); };
    evaluator_.fallback = std::ref(kernels_);
  }

  std::vector<bytes> invoke(std::span<bytes const> inputs, decltype(evaluator::observer) observer = {}) {
    std::vector<integers> arguments;
    arguments.reserve(inputs.size());
    for (value const argument : main().arguments)
      arguments.push_back(unpack(main()[argument].type.element, inputs[arguments.size()]));
    evaluator_.observer = std::move(observer);
    std::vector<integers> const results = evaluator_.invoke(std::move(arguments));
    std::vector<bytes> outputs;
    outputs.reserve(results.size());
    for (value const output : main().operands(main().exit))
      outputs.push_back(pack(main()[output].type.element, results[outputs.size()]));
    return outputs;
  }

  [[nodiscard]] graph const& main() const { return source_.model[graph_id::main]; }
  [[nodiscard]] source_kernels const& kernels() const { return kernels_; }

private:
  source_model source_;
  source_kernels kernels_;
  evaluator evaluator_;
};

/// A compiled model, run by the simulator, with the same kernels for its CPU operators.
class simulated_model : boost::noncopyable {
public:
  /// Sees each result of the NPU's operations and of the CPU's operators, and the size of its last axis.
  using observer = std::function<void(integers const& values, int depth)>;

  simulated_model(tflite::file const& compiled, toolkit const& tools, accelerator const& npu,
                  kernel_library const& library, std::uint64_t seed = 0)
      : cpu_part_(tools.import(without_npu(compiled, npu))), kernels_(compiled.subgraphs.front(), library),
        runtime_(
            compiled, std::bind_front(&simulated_model::run_on_cpu, this), npu.target.runtime_operator,
            [&](int /*index*/, byte_view payload, std::vector<region> regions) {
              return std::bind_front(&simulated_model::run_on_npu, this, npu.device->load(payload, std::move(regions)));
            },
            seed) {
    graph const& main = cpu_part_.model[graph_id::main];
    for (node_id const id : main.order())
      if (node_ref const op(main, id); !is_leaf(op) && !op.is<argument>() && !op.is<yield>())
        operators_.emplace(op.origin(), op);
  }

  std::vector<bytes> invoke(std::span<bytes const> inputs, observer observe = {}) {
    observe_ = std::move(observe);
    return runtime_.invoke(inputs);
  }

  [[nodiscard]] source_kernels const& kernels() const { return kernels_; }

private:
  /// The NPU operators lose their operands, and what no CPU operator writes becomes an input.
  static tflite::file without_npu(tflite::file model, accelerator const& npu) {
    tflite::subgraph& main = model.subgraphs.front();
    std::vector<bool> is_written(main.tensors.size());
    for (tflite::operation& op : main.operations) {
      if (npu.runs(op)) op.inputs = op.outputs = {};
      for (int const tensor : op.outputs) is_written[tensor] = true;
    }
    main.inputs.clear();
    for (int index = 0; tflite::tensor const& tensor : main.tensors) {
      if (!is_written[index] && !tensor.is_variable && tensor.size_bytes != 0 && model.buffers[tensor.buffer].empty())
        main.inputs.push_back(index);
      ++index;
    }
    return model;
  }

  void run_on_npu(device::runner const& run) {
    auto const report = [&](element_type type, byte_view values, int depth) { observe_(unpack(type, values), depth); };
    run(observe_ ? device::observer(report) : nullptr);
  }

  std::vector<bytes> run_on_cpu(int index, std::span<byte_view const> inputs) {
    node_ref const op = operators_.at(index);
    std::vector<value> const operands = op.operands();
    std::vector<integers> values(operands.size());
    frame in{std::vector<integers const*>(operands.size())};
    for (std::size_t slot = 0; slot < inputs.size(); ++slot)
      if (operands[slot]) in.operands[slot] = &(values[slot] = unpack(op.type(operands[slot]).element, inputs[slot]));

    std::vector<bytes> outputs;
    for (integers const& made : kernels_(op, in)) {
      tensor_type const type = op.result_type(static_cast<int>(outputs.size()));
      if (observe_) observe_(made, type.depth());
      outputs.push_back(pack(type.element, made));
    }
    return outputs;
  }

  source_model cpu_part_;
  source_kernels kernels_;
  tflite::runtime runtime_;
  std::map<int, node_ref> operators_;  // by their place in the file
  observer observe_;
};

}  // namespace npuc
