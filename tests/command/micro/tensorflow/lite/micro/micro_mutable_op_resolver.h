// A stand-in, since no package holds tflite-micro's headers. The methods are named as at its commit 90b983c, and
// c_source_test.py holds them against the kernels in its wheel.
#pragma once

#include "micro_interpreter.h"

namespace tflite {

template <unsigned int Count> class MicroMutableOpResolver : public MicroOpResolver {
public:
  TfLiteStatus AddAbs(), AddAdd(), AddAddN(), AddArgMax(), AddArgMin(), AddAssignVariable(), AddAveragePool2D(),
      AddBatchMatMul(), AddBatchToSpaceNd(), AddBroadcastArgs(), AddBroadcastTo(), AddCallOnce(), AddCast(), AddCeil(),
      AddCircularBuffer(), AddConcatenation(), AddConv2D(), AddCos(), AddCumSum(), AddDecode(), AddDelay(),
      AddDepthToSpace(), AddDepthwiseConv2D(), AddDequantize(), AddDetectionPostprocess(), AddDiv(),
      AddDynamicUpdateSlice(), AddElu(), AddEmbeddingLookup(), AddEnergy(), AddEqual(), AddEthosU(), AddExp(),
      AddExpandDims(), AddFftAutoScale(), AddFill(), AddFilterBank(), AddFilterBankLog(),
      AddFilterBankSpectralSubtraction(), AddFilterBankSquareRoot(), AddFloor(), AddFloorDiv(), AddFloorMod(),
      AddFramer(), AddFullyConnected(), AddGather(), AddGatherNd(), AddGreater(), AddGreaterEqual(), AddHardSwish(),
      AddIf(), AddIrfft(), AddL2Normalization(), AddL2Pool2D(), AddLeakyRelu(), AddLess(), AddLessEqual(), AddLog(),
      AddLogSoftmax(), AddLogicalAnd(), AddLogicalNot(), AddLogicalOr(), AddLogistic(), AddMaxPool2D(), AddMaximum(),
      AddMean(), AddMinimum(), AddMirrorPad(), AddMul(), AddNeg(), AddNotEqual(), AddOverlapAdd(), AddPCAN(), AddPack(),
      AddPad(), AddPadV2(), AddPrelu(), AddQuantize(), AddReadVariable(), AddReduceAll(), AddReduceMax(),
      AddReduceMin(), AddRelu(), AddRelu6(), AddReshape(), AddResizeBilinear(), AddResizeNearestNeighbor(),
      AddReverseV2(), AddRfft(), AddRound(), AddRsqrt(), AddSelectV2(), AddShape(), AddSin(), AddSlice(), AddSoftmax(),
      AddSpaceToBatchNd(), AddSpaceToDepth(), AddSplit(), AddSplitV(), AddSqrt(), AddSquare(), AddSquaredDifference(),
      AddSqueeze(), AddStacker(), AddStridedSlice(), AddSub(), AddSum(), AddSvdf(), AddTanh(), AddTranspose(),
      AddTransposeConv(), AddUnidirectionalSequenceLSTM(), AddUnpack(), AddVarHandle(), AddWhile(), AddWindow(),
      AddZerosLike();
};

}  // namespace tflite
