// What a compiled model asks of tflite-micro: which kernels, and how much arena beyond the plan.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/tflite/file/builtin.hpp>

#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace npuc::cli {
namespace detail {

// The methods of tflite::MicroMutableOpResolver, without their "Add".
// clang-format off
/// Each is its operator's name, but for case and underscores.
inline constexpr auto builtin_methods = std::to_array<std::string_view>({
    "Abs", "Add", "AddN", "ArgMax", "ArgMin", "AssignVariable", "AveragePool2D", "BatchMatMul", "BatchToSpaceNd",
    "BroadcastArgs", "BroadcastTo", "CallOnce", "Cast", "Ceil", "Concatenation", "Conv2D", "Cos", "CumSum",
    "DepthToSpace", "DepthwiseConv2D", "Dequantize", "Div", "DynamicUpdateSlice", "Elu", "EmbeddingLookup", "Equal",
    "Exp", "ExpandDims", "Fill", "Floor", "FloorDiv", "FloorMod", "FullyConnected", "Gather", "GatherNd", "Greater",
    "GreaterEqual", "HardSwish", "If", "L2Normalization", "L2Pool2D", "LeakyRelu", "Less", "LessEqual", "Log",
    "LogSoftmax", "LogicalAnd", "LogicalNot", "LogicalOr", "Logistic", "MaxPool2D", "Maximum", "Mean", "Minimum",
    "MirrorPad", "Mul", "Neg", "NotEqual", "Pack", "Pad", "PadV2", "Prelu", "Quantize", "ReadVariable", "ReduceAll",
    "ReduceMax", "ReduceMin", "Relu", "Relu6", "Reshape", "ResizeBilinear", "ResizeNearestNeighbor", "ReverseV2",
    "Round", "Rsqrt", "SelectV2", "Shape", "Sin", "Slice", "Softmax", "SpaceToBatchNd", "SpaceToDepth", "Split",
    "SplitV", "Sqrt", "Square", "SquaredDifference", "Squeeze", "StridedSlice", "Sub", "Sum", "Svdf", "Tanh",
    "Transpose", "TransposeConv", "UnidirectionalSequenceLSTM", "Unpack", "VarHandle", "While", "ZerosLike",
});
/// Each is a custom operator's name, after "Signal".
inline constexpr auto signal_methods = std::to_array<std::string_view>({
    "Delay", "Energy", "FftAutoScale", "FilterBank", "FilterBankLog", "FilterBankSpectralSubtraction",
    "FilterBankSquareRoot", "Framer", "Irfft", "OverlapAdd", "PCAN", "Rfft", "Stacker", "Window",
});
inline constexpr auto other_custom_methods = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"ethos-u", "EthosU"},
    {"CIRCULAR_BUFFER", "CircularBuffer"},
    {"TFLM_DECODE", "Decode"},
    {"TFLite_Detection_PostProcess", "DetectionPostprocess"},
});
// clang-format on

inline std::string_view resolver_method(bool is_custom, std::string const& name) {
  if (!is_custom) {
    std::string const letters = boost::erase_all_copy(name, "_");
    for (std::string_view const method : builtin_methods)
      if (boost::iequals(method, letters)) return method;
    return {};
  }
  for (std::string_view const method : signal_methods)
    if (name == fmt::format("Signal{}", method)) return method;
  for (auto const& [code, method] : other_custom_methods)
    if (name == code) return method;
  return {};
}

}  // namespace detail

struct micro_kernel {
  std::string name;
  bool is_custom = false;
  std::string_view method;  // that registers it, after "Add"; empty if tflite-micro has no such kernel
};

/// One for each kind of operator, in any subgraph.
inline std::vector<micro_kernel> micro_kernels(tflite::file const& model) {
  std::set<std::pair<bool, std::string>> kinds;
  for (tflite::subgraph const& graph : model.subgraphs)
    for (tflite::operation const& op : graph.operations)
      kinds.emplace(op.builtin_code == tflite::custom_builtin_code, tflite::operator_name(op));
  std::vector<micro_kernel> kernels;
  for (auto const& [is_custom, name] : kinds)
    kernels.push_back({name, is_custom, detail::resolver_method(is_custom, name)});
  return kernels;
}

namespace detail {

struct kernel_memory {
  std::int64_t kept_bytes = 0;
  std::int64_t scratch_bytes = 0;  // only while it runs
};

/// What a reference kernel asks for that grows with its tensors.
inline kernel_memory kernel_memory_of(tflite::operation const& op, tflite::subgraph const& graph) {
  auto const tensor = [&](std::vector<std::int32_t> const& side, std::size_t slot) {
    return slot < side.size() && side[slot] >= 0 ? graph.tensors[side[slot]] : tflite::tensor{};
  };
  auto const bytes_in = [](tflite::tensor const& of) { return std::max<std::int64_t>(of.size_bytes, 0); };
  auto const last_size = [](tflite::tensor const& of) { return of.shape.empty() ? 0 : std::int64_t{of.shape.back()}; };
  tflite::tensor const first = tensor(op.inputs, 0), second = tensor(op.inputs, 1), result = tensor(op.outputs, 0);
  std::int64_t const multipliers = 8 * last_size(result);  // one, and a shift, for each channel
  std::int64_t const unpacked = tflite::type_name(second) == "INT4" ? 2 * bytes_in(second) : 0;
  std::int64_t const sums = 4 * bytes_in(result);

  std::string const name = tflite::operator_name(op);
  if (name == "CONV_2D" || name == "DEPTHWISE_CONV_2D" || name == "FULLY_CONNECTED") return {multipliers, unpacked};
  if (name == "TRANSPOSE_CONV") return {2 * multipliers, sums};
  if (name == "MEAN" || name == "SUM") return {0, sums};
  if (name == "SOFTMAX" && first.element == element_type::i16) return {2 * 1040};  // two tables
  if (name == "BATCH_MATMUL") return {bytes_in(first) + bytes_in(second) + 512};   // transposed copies
  if (name == "SVDF") return {0, 8 * bytes_in(tensor(op.inputs, 4))};
  if (name == "UNIDIRECTIONAL_SEQUENCE_LSTM") return {1024, 4 * (bytes_in(tensor(op.inputs, 19)) + 16)};
  if (name == "TFLite_Detection_PostProcess") {
    std::int64_t const boxes = first.shape.size() == 3 ? first.shape[1] : 0;
    return {0, 8 * bytes_in(second) + boxes * (32 + 20 * last_size(tensor(op.outputs, 1)))};
  }
  if (name == "ASSIGN_VARIABLE") return {bytes_in(second)};
  return {};
}

}  // namespace detail

/// An upper estimate of what the runtime adds to the planned arena. Its records are taken at their size on a 64-bit
/// host, so that the same arena serves tests there. Optimised kernels, such as CMSIS-NN's, and those for signals, may
/// ask for more.
inline std::int64_t micro_allowance_bytes(tflite::file const& model) {
  constexpr std::int64_t fixed_bytes = 1536, tensor_bytes = 112, operator_bytes = 256, operand_bytes = 16,
                         interface_bytes = 128;
  std::int64_t kept_bytes = fixed_bytes, scratch_bytes = 0;
  for (tflite::subgraph const& graph : model.subgraphs) {
    kept_bytes += tensor_bytes * std::ssize(graph.tensors) +
                  interface_bytes * (std::ssize(graph.inputs) + std::ssize(graph.outputs));
    for (tflite::operation const& op : graph.operations) {
      detail::kernel_memory const needs = detail::kernel_memory_of(op, graph);
      kept_bytes += operator_bytes + needs.kept_bytes;
      scratch_bytes = std::max(scratch_bytes,
                               needs.scratch_bytes + operand_bytes * (std::ssize(op.inputs) + std::ssize(op.outputs)));
    }
    if (&graph == model.subgraphs.data()) continue;
    for (tflite::tensor const& each : graph.tensors)  // npuc plans only the main subgraph
      if (model.buffers[each.buffer].empty()) kept_bytes += round_up(std::max<std::int64_t>(each.size_bytes, 0), 16);
  }
  return round_up(kept_bytes + scratch_bytes, 16);
}

}  // namespace npuc::cli
