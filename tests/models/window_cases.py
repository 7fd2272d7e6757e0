"""Convolutions, pools, resizes and matrix products beyond what one hardware operation does."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .builder import Graph, Op, Shape, Tensor
from .case import Case, Results
from .layers import (
    Activation,
    Bias,
    Padding,
    Pair,
    average_pool_2d,
    biases,
    calibrated,
    conv_2d,
    depthwise_conv_2d,
    fully_connected,
    max_pool_2d,
    strided_slice,
    weights,
)
from .npu_cases import _on
from .quantization import INDEX, Element, Format, accumulating
from .runtimes import litert

_I8, _U8, _I16 = (np.int8,), (np.uint8,), (np.int16,)


def _in_litert(name: str, shape: Shape, body: Callable[[Tensor], Results], types: tuple[Element]) -> Iterator[Case]:
    """For the types that tflite-micro has no kernel for."""
    return _on(name, shape, body, types, reference=litert)


def _only_u85(cases: Iterator[Case]) -> Iterator[Case]:
    return (replace(case, name=case.name.replace("npu_", "u85_")) for case in cases)


def grouped(x: Tensor, depth: int, groups: int, stride: int = 1) -> Tensor:
    w = weights(x, (depth, 3, 2, x.shape[-1] // groups), per_channel=True)
    options = schema.Conv2DOptionsT(strideH=stride, strideW=stride)
    return x.graph.apply(Op.CONV_2D, [x, w, biases(x, w, depth)], options, calibrated(x))


def transpose_conv(
    x: Tensor,
    depth: int,
    kernel: Pair,
    stride: Pair,
    padding: Padding = "SAME",
    *,
    extra: Pair = (0, 0),
    activation: Activation = "NONE",
    bias: Bias = "usual",
) -> Tensor:
    """`extra` changes the result's usual height and width."""
    sizes = [
        size * step + (taps - step if padding == "VALID" else 0) + more
        for size, taps, step, more in zip(x.shape[1:3], kernel, stride, extra, strict=True)
    ]
    shape = x.graph.constant("shape", np.array([x.shape[0], *sizes, depth]), INDEX)
    w = weights(x, (depth, *kernel, x.shape[-1]), per_channel=True, gain=3)
    options = schema.TransposeConvOptionsT(
        padding=getattr(schema.Padding, padding),
        strideH=stride[0],
        strideW=stride[1],
        fusedActivationFunction=getattr(schema.ActivationFunctionType, activation),
    )
    operands = [shape, w, x] if bias is None else [shape, w, x, biases(x, w, depth, bias)]
    return x.graph.apply(Op.TRANSPOSE_CONV, operands, options, calibrated(x, activation))


def resize(x: Tensor, size: Pair, kind: str, alignment: str = "") -> Tensor:
    code, options = {
        "nearest": (Op.RESIZE_NEAREST_NEIGHBOR, schema.ResizeNearestNeighborOptionsT),
        "bilinear": (Op.RESIZE_BILINEAR, schema.ResizeBilinearOptionsT),
    }[kind]
    chosen = options(alignCorners="corners" in alignment, halfPixelCenters="half" in alignment)
    return x.graph.apply(code, [x, x.graph.constant("size", np.array(size), INDEX)], chosen, x.format)


def batch_matmul(x: Tensor, shape: Shape, adjoints: str = "", second: Format | str = "input") -> Tensor:
    """The second operand is an "input", "weights", or an input of a given format."""
    if second == "weights":
        y = weights(x, shape)
    else:
        y = x.graph.input(shape, second if isinstance(second, Format) else x.format.element)
    options = schema.BatchMatMulOptionsT(adjX="x" in adjoints, adjY="y" in adjoints)
    return x.graph.apply(Op.BATCH_MATMUL, [x, y], options, calibrated(x))


def dense_by_input(x: Tensor, units: int, bias: Bias = "usual", zero_point: int = 0) -> Tensor:
    element = np.uint8 if x.format.element == np.uint8 else np.int8
    w = x.graph.input((units, x.shape[-1]), Format(element, (0.002,), zero_point))
    options = schema.FullyConnectedOptionsT(keepNumDims=True)
    return x.graph.apply(Op.FULLY_CONNECTED, [x, w, biases(x, w, units, bias)], options, calibrated(x))


def dense_of_int4(x: Tensor, units: int) -> Tensor:
    codes = x.graph.random.integers(-8, 8, (units, x.shape[-1]))
    w = x.graph.constant("weights", codes * 0.125, Format(np.int8, (0.125,)))
    result = x.graph.apply(
        Op.FULLY_CONNECTED, [x, w, biases(x, w, units)], schema.FullyConnectedOptionsT(), calibrated(x)
    )
    nibbles = np.append(codes.ravel(), [0] * (codes.size % 2)) & 15
    w.record.type = schema.TensorType.INT4
    w.record.buffer = x.graph.model.buffer((nibbles[::2] | nibbles[1::2] << 4).astype(np.uint8).tobytes())
    return result


def _scale_that_float32_spoils(first: float, result: float, bits: int) -> float:
    """A scale that gives another multiplier of this many bits, if its product with `first` is rounded to float32."""

    def multiplier(product: float) -> int:
        return round(math.ldexp(math.frexp(product / result)[0], bits))

    scales = (float(np.float32(0.001 + step * 1e-7)) for step in count())
    least = 1 if bits < 24 else 48
    return next(s for s in scales if abs(multiplier(first * s) - multiplier(float(np.float32(first * s)))) >= least)


def at_thresholds(code: int, element: Element, graph: Graph) -> Tensor:
    """Each channel's sums lie so close to a step of the result that the multiplier's last bits decide."""
    channels, zero = 48, 128 if element == np.uint8 else 0
    x = graph.input(
        (1, 3, 3, channels if code == Op.DEPTHWISE_CONV_2D else 1), Format(element, (0.046875 + 2**-26,), zero)
    )
    stored = Format(element, (256.0,), zero)
    kernel = Format(element, (_scale_that_float32_spoils(x.format.scale, stored.scale, 31),), zero)
    shape, options, result_shape = {
        Op.CONV_2D: ((channels, 1, 1, 1), schema.Conv2DOptionsT(strideH=1, strideW=1), (1, 3, 3, channels)),
        Op.DEPTHWISE_CONV_2D: (
            (1, 1, 1, channels),
            schema.DepthwiseConv2DOptionsT(strideH=1, strideW=1, depthMultiplier=1),
            (1, 3, 3, channels),
        ),
        Op.FULLY_CONNECTED: ((channels, 1), schema.FullyConnectedOptionsT(), (9, channels)),
    }[code]
    w = graph.constant("weights", np.full(shape, kernel.scale), kernel)
    bias = graph.constant("bias", (np.arange(channels) + 70.5) * stored.scale, accumulating(x.format, kernel))
    result = graph.tensor("value", result_shape, stored)
    graph.operator(code, [x, w, bias], [result], options)
    return result


def with_spoilt_multiplier(code: int, graph: Graph) -> Tensor:
    """In 16x8 the multiplier has 15 bits, so a wrong last one shows in most results."""
    x, stored = graph.input((6, 4), Format(np.int16, (0.046875 + 2**-26,))), Format(np.int16, (2**-6,))
    scale = _scale_that_float32_spoils(x.format.scale, stored.scale, 15)
    element = np.int16 if code == Op.BATCH_MATMUL else np.int8
    w = graph.constant("weights", graph.random.integers(-127, 128, (9, 4)) * scale, Format(element, (scale,)))
    if code == Op.BATCH_MATMUL:
        return graph.apply(code, [x, w], schema.BatchMatMulOptionsT(adjY=True), stored)
    return graph.apply(code, [x, w, biases(x, w, 9)], schema.FullyConnectedOptionsT(), stored)


def coarse_dense(x: Tensor) -> Tensor:
    """A large multiplier, where rounding once and rounding twice often differ."""
    real = x.graph.random.integers(-2, 3, (9, x.shape[-1])) * 0.25
    w = x.graph.constant("weights", real, Format(np.uint8, (0.25,), 100))
    return x.graph.apply(Op.FULLY_CONNECTED, [x, w, biases(x, w, 9)], schema.FullyConnectedOptionsT(), calibrated(x))


def _convolutions() -> Iterator[Case]:
    yield from _on("conv_groups", (2, 5, 4, 12), lambda x: grouped(x, 24, 6))
    yield from _on("conv_deep_groups", (1, 5, 4, 34), lambda x: grouped(x, 6, 2, stride=2), _I8)
    yield from _on("conv_single_channel_groups", (1, 5, 4, 3), lambda x: grouped(x, 6, 3), _I8)
    yield from _on("conv_stride4x5", (2, 13, 12, 3), lambda x: conv_2d(x, 5, (5, 3), stride=(4, 5)))
    yield from _on("conv_stride2x4", (1, 6, 19, 3), lambda x: conv_2d(x, 5, (3, 8), stride=(2, 4)))
    yield from _on(
        "conv_stride4_dilation3",
        (1, 9, 13, 2),
        partial(conv_2d, depth=6, kernel=(2, 3), stride=(1, 4), dilation=(3, 3)),
        _I8,
    )
    yield from _on("conv_dilation3x4", (2, 8, 9, 3), lambda x: conv_2d(x, 4, (3, 3), dilation=(3, 4)))
    yield from _on(
        "conv_dilation6x5_stride2",
        (1, 15, 14, 2),
        partial(conv_2d, depth=4, kernel=(2, 3), stride=(2, 2), dilation=(6, 5)),
        _I8,
    )
    yield from _on("conv_dilation_past_input", (1, 3, 6, 4), lambda x: conv_2d(x, 4, (3, 2), dilation=(5, 7)), _I8)
    yield from _on("conv_high_kernel", (1, 72, 2, 2), lambda x: conv_2d(x, 3, (67, 2)), _I8)
    yield from _on("conv_huge_kernel", (1, 66, 67, 1), lambda x: conv_2d(x, 2, (65, 65), padding="VALID"), _I8)
    yield from _on("conv_wide_padding", (1, 1, 150, 1), lambda x: conv_2d(x, 2, (1, 261)), _I8)
    yield from _on(
        "conv_after_row_step", (1, 9, 5, 3), lambda x: conv_2d(strided_slice(x, np.s_[:, 1::2, :, :]), 4, (3, 3)), _I8
    )
    yield from _on("depthwise_stride4x5", (2, 13, 12, 5), lambda x: depthwise_conv_2d(x, (5, 3), stride=(4, 5)))
    yield from _on("depthwise_dilation4x3", (1, 9, 8, 5), lambda x: depthwise_conv_2d(x, (3, 3), dilation=(4, 3)))
    yield from _on("depthwise_high_kernel", (1, 70, 2, 3), lambda x: depthwise_conv_2d(x, (66, 2)), _I8)
    yield from _in_litert("conv_stride4", (1, 9, 9, 3), lambda x: conv_2d(x, 6, (3, 3), stride=(4, 1)), _U8)
    yield from _in_litert(
        "depthwise_dilation3", (1, 7, 7, 3), lambda x: depthwise_conv_2d(x, (3, 3), dilation=(3, 1)), _U8
    )
    yield Case("npu_conv_thresholds_u8", partial(at_thresholds, Op.CONV_2D, np.uint8), litert)
    yield Case("npu_depthwise_thresholds_u8", partial(at_thresholds, Op.DEPTHWISE_CONV_2D, np.uint8), litert)


def _transposed_convolutions() -> Iterator[Case]:
    def on(name: str, types: tuple[Element, ...], depth: int, body: Callable[..., Tensor]) -> Iterator[Case]:
        return _on(f"transpose_conv_{name}", (2, 3, 4, 3), partial(body, depth=depth), types)

    both = _I8 + _I16
    yield from on("stride1", _I8, 4, partial(transpose_conv, kernel=(3, 2), stride=(1, 1), padding="VALID"))
    yield from on("stride2", both, 9, partial(transpose_conv, kernel=(3, 3), stride=(2, 2)))
    yield from on("stride2_odd", both, 8, partial(transpose_conv, kernel=(3, 3), stride=(2, 2), padding="VALID"))
    yield from on("stride1x2_thin", both, 2, partial(transpose_conv, kernel=(2, 5), stride=(1, 2), padding="VALID"))
    yield from on("stride3x2_relu", _I8, 8, partial(transpose_conv, kernel=(5, 2), stride=(3, 2), activation="RELU"))
    yield from on("gaps", _I8, 8, partial(transpose_conv, kernel=(3, 4), stride=(4, 5), extra=(-1, -2)))
    yield from on(
        "margin", _I8, 8, partial(transpose_conv, kernel=(3, 3), stride=(3, 2), padding="VALID", extra=(2, 1))
    )
    yield from on("no_bias", both, 3, partial(transpose_conv, kernel=(4, 4), stride=(2, 2), bias=None))
    yield from _in_litert("transpose_conv", (1, 3, 4, 3), lambda x: transpose_conv(x, 5, (3, 3), (2, 3)), _U8)
    yield from _in_litert(
        "transpose_conv_bias32", (1, 3, 4, 3), lambda x: transpose_conv(x, 5, (3, 3), (2, 2), bias=np.int32), _I16
    )


def _pools() -> Iterator[Case]:
    yield from _on("max_pool_stride4x5", (2, 10, 13, 3), lambda x: max_pool_2d(x, (3, 2), (4, 5), "SAME"))
    yield from _on("max_pool_stride4_deep", (1, 1, 9, 270), lambda x: max_pool_2d(x, (1, 4), (4, 4), "SAME"), _I8)
    yield from _on("max_pool_high", (1, 262, 1, 6), lambda x: max_pool_2d(conv_2d(x, 20, (1, 1)), (258, 1)), _I16)
    yield from _on("average_pool_stride6_deep", (1, 12, 12, 29), lambda x: average_pool_2d(x, (6, 6), (6, 6)), _I8)
    yield from _on("average_pool_stride4", (1, 9, 13, 7), lambda x: average_pool_2d(x, (4, 5), (4, 4)))
    yield from _on("average_pool_padded_stride4", (2, 10, 9, 5), lambda x: average_pool_2d(x, (4, 3), (4, 1), "SAME"))
    yield from _on(
        "average_pool_padded_large", (1, 6, 12, 6), lambda x: average_pool_2d(x, (2, 9), (1, 2), "SAME", "RELU")
    )
    yield from _in_litert(
        "average_pool_padded_large", (1, 12, 5, 4), lambda x: average_pool_2d(x, (10, 1), (1, 1), "SAME"), _U8
    )
    yield from _in_litert("max_pool_stride4", (1, 9, 9, 6), lambda x: max_pool_2d(x, (2, 2), (4, 4), "SAME"), _U8)


def _resizes() -> Iterator[Case]:
    sizes = {
        "": {"x2": (8, 10), "x4x8": (16, 40), "fraction": (7, 13), "down": (3, 2), "same": (4, 5), "x16x32": (64, 64)},
        "half": {"x2": (8, 10), "x4x1": (16, 5), "x3": (12, 15), "fraction": (9, 7), "down": (2, 1)},
        "corners": {"x2": (7, 9), "x8x4": (25, 17), "fraction": (8, 10), "down": (1, 3)},
    }
    for kind in ("nearest", "bilinear"):
        for alignment, named in sizes.items():
            for name, size in named.items():
                shape = (1, 4, 2, 1) if size[0] > 32 else (2, 4, 5, 3 if size[0] > 4 else 18)
                label = "_".join(filter(None, ("resize", kind, alignment, name)))
                if size[0] <= 32 or kind == "bilinear":
                    yield from _on(label, shape, partial(resize, size=size, kind=kind, alignment=alignment), _I8)
        yield from _on(
            f"resize_{kind}_pixel", (1, 1, 1, 40), partial(resize, size=(3, 2), kind=kind, alignment="half"), _I8
        )
    yield from _on(
        "resize_nearest_half_corners", (1, 4, 5, 3), lambda x: resize(x, (6, 9), "nearest", "half corners"), _I16
    )
    yield from _in_litert(
        "resize_bilinear_half_x2", (1, 4, 5, 3), lambda x: resize(x, (8, 10), "bilinear", "half"), _I16
    )
    yield from _in_litert("resize_bilinear_x16x32", (1, 2, 2, 1), lambda x: resize(x, (32, 64), "bilinear"), _I16)
    yield from _in_litert(
        "resize_bilinear_half_x4", (1, 4, 5, 3), lambda x: resize(x, (16, 10), "bilinear", "half"), _U8
    )
    yield from _only_u85(
        _in_litert("resize_bilinear_fraction", (1, 4, 5, 3), lambda x: resize(x, (7, 9), "bilinear"), _I16)
    )


def _products() -> Iterator[Case]:
    lopsided = Format(np.int8, (0.01,), -128)
    yield from _on("matmul", (2, 7, 37), lambda x: batch_matmul(x, (2, 37, 17)), _I8)
    yield from _on("matmul_adjoints", (2, 1, 9, 5), lambda x: batch_matmul(x, (3, 6, 9), "xy"), _I8)
    yield from _on("matmul_shared", (3, 2, 9), lambda x: batch_matmul(x, (9, 11), "", lopsided), _I8)
    yield from _on("matmul_one_row", (2, 1, 19), lambda x: batch_matmul(x, (2, 19, 21)), _I8)
    yield from _on("matmul_one_column", (40, 5), lambda x: batch_matmul(x, (5, 1)), _I8)
    yield from _on("matmul_wide", (4, 3), lambda x: batch_matmul(x, (131, 3), "y"), _I8)
    yield from _on("matmul_long", (4, 345), lambda x: batch_matmul(x, (25, 345), "y", lopsided), _I8)
    yield from _on("matmul_weights", (2, 5, 9), lambda x: batch_matmul(x, (2, 9, 6), "", "weights"), _I8)
    yield from _only_u85(_on("matmul", (2, 7, 19), lambda x: batch_matmul(x, (2, 19, 9)), _I16))
    yield from _on("dense_by_input", (2, 5, 21), lambda x: dense_by_input(x, 9))
    yield from _on("dense_by_input_one_row", (1, 21), lambda x: dense_by_input(x, 30, zero_point=7), _I8)
    yield from _on("dense_by_input_no_bias", (6, 21), lambda x: dense_by_input(x, 9, None))
    yield from _on("dense_int4", (5, 7), lambda x: dense_of_int4(x, 9), _I8)
    yield from _in_litert("dense", (5, 21), lambda x: fully_connected(x, 9, activation="RELU"), _U8)
    yield from _in_litert("dense_coarse", (20, 2), coarse_dense, _U8)
    yield from _in_litert("dense_by_input", (5, 21), lambda x: dense_by_input(x, 9, zero_point=120), _U8)
    yield Case("npu_dense_thresholds_i8", partial(at_thresholds, Op.FULLY_CONNECTED, np.int8))
    yield Case("npu_dense_exact_multiplier_i16", partial(with_spoilt_multiplier, Op.FULLY_CONNECTED))
    yield Case("npu_matmul_exact_multiplier_i16", partial(with_spoilt_multiplier, Op.BATCH_MATMUL))


def window_cases() -> Iterator[Case]:
    for group in (_convolutions, _transposed_convolutions, _pools, _resizes, _products):
        yield from group()
