"""Feed-forward operators, with random constants and calibrated results. Each keeps the element type of its input."""

import math
from collections.abc import Callable
from types import EllipsisType
from typing import Literal, TypeAlias

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .builder import OMITTED, Graph, Op, Shape, Tensor
from .quantization import FLOAT, INDEX, Element, Format, accumulating, limits, spanning, symmetric
from .runtimes import Array

Pair: TypeAlias = tuple[int, int]  # height, width
Padding: TypeAlias = Literal["SAME", "VALID"]
Activation: TypeAlias = Literal["NONE", "RELU", "RELU6", "RELU_N1_TO_1"]
Bias: TypeAlias = Element | Literal["usual"] | None
SliceItem: TypeAlias = slice | int | EllipsisType | None


def calibrated(x: Tensor, activation: Activation = "NONE") -> Callable[[Array], Format]:
    """Lets a few results saturate. A fused activation gets room beyond its bounds, so that its own clamp matters."""

    def choose(samples: Array) -> Format:
        low, high = map(float, np.quantile(samples, (0.003, 0.997)))
        room = 0 if activation == "NONE" else 0.12 * (high - low)
        return spanning(x.format.element, low - room, high + room)

    return choose


def _fused(activation: Activation) -> dict[str, int]:
    return {"fusedActivationFunction": getattr(schema.ActivationFunctionType, activation)}


def _sliding(stride: Pair, padding: Padding, activation: Activation) -> dict[str, int]:
    return {"strideH": stride[0], "strideW": stride[1], "padding": getattr(schema.Padding, padding)} | _fused(
        activation
    )


def _dilated(dilation: Pair) -> dict[str, int]:
    return {"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]}


def constant(graph: Graph, shape: Shape, element: Element) -> Tensor:
    """An operand for elementwise operators."""
    real = np.asarray(graph.random.uniform(0.4, 1.5, shape) * graph.random.choice((-1, 1), shape))
    return graph.constant("constant", real, spanning(element, -1.5, 1.9))


def weights(x: Tensor, shape: Shape, axis: int = 0, per_channel: bool = False, gain: float = 1.5) -> Tensor:
    """Weights whose sums over `x` have a deviation of about `gain`. Output channels, along `axis`, differ in size."""
    random = x.graph.random
    strength = random.uniform(0.6, 1.4, [size if at == axis else 1 for at, size in enumerate(shape)])
    spread = math.sqrt(math.prod(shape) / shape[axis] * np.mean(np.square(x.samples)))
    real = random.normal(0, gain / spread, shape) * strength
    if x.format.element == np.uint8:
        return x.graph.constant("weights", real, spanning(np.uint8, real.min(), real.max()))
    stored = FLOAT if x.format == FLOAT else symmetric(np.int8, real, axis if per_channel else None)
    return x.graph.constant("weights", real, stored)


def biases(x: Tensor, kernel: Tensor, count: int, bias: Bias = "usual") -> Tensor:
    if bias is None:  # omitted from the file, but zeros in the float twin, whose kernel insists on a bias
        return Tensor(x.graph, OMITTED, (count,), FLOAT, [np.zeros(count)], constant=True)
    stored = FLOAT if x.format == FLOAT else accumulating(x.format, kernel.format, None if bias == "usual" else bias)
    return x.graph.constant("bias", x.graph.random.normal(0.1, 0.4, count), stored)


def conv_2d(
    x: Tensor,
    depth: int,
    kernel: Pair,
    *,
    stride: Pair = (1, 1),
    dilation: Pair = (1, 1),
    padding: Padding = "SAME",
    activation: Activation = "NONE",
    per_channel: bool = True,
    bias: Bias = "usual",
) -> Tensor:
    w = weights(x, (depth, *kernel, x.shape[-1]), 0, per_channel, gain=3 if activation == "RELU6" else 1.5)
    options = schema.Conv2DOptionsT(**_sliding(stride, padding, activation), **_dilated(dilation))
    return x.graph.apply(Op.CONV_2D, [x, w, biases(x, w, depth, bias)], options, calibrated(x, activation))


def depthwise_conv_2d(
    x: Tensor,
    kernel: Pair,
    *,
    multiplier: int = 1,
    stride: Pair = (1, 1),
    dilation: Pair = (1, 1),
    padding: Padding = "SAME",
    activation: Activation = "NONE",
    per_channel: bool = True,
) -> Tensor:
    depth = x.shape[-1] * multiplier
    w = weights(x, (1, *kernel, depth), 3, per_channel, gain=3 if activation == "RELU6" else 1.5)
    options = schema.DepthwiseConv2DOptionsT(
        depthMultiplier=multiplier, **_sliding(stride, padding, activation), **_dilated(dilation)
    )
    return x.graph.apply(Op.DEPTHWISE_CONV_2D, [x, w, biases(x, w, depth)], options, calibrated(x, activation))


def fully_connected(
    x: Tensor,
    units: int,
    *,
    width: int | None = None,
    keep_num_dims: bool = False,
    activation: Activation = "NONE",
    per_channel: bool = False,
    bias: Bias = "usual",
) -> Tensor:
    """The input is read as rows of `width` values: by default, its last axis."""
    w = weights(x, (units, width or x.shape[-1]), 0, per_channel)
    options = schema.FullyConnectedOptionsT(keepNumDims=keep_num_dims, **_fused(activation))
    return x.graph.apply(Op.FULLY_CONNECTED, [x, w, biases(x, w, units, bias)], options, calibrated(x, activation))


def add(a: Tensor, b: Tensor, activation: Activation = "NONE") -> Tensor:
    options = schema.AddOptionsT(potScaleInt16=False, **_fused(activation))
    return a.graph.apply(Op.ADD, [a, b], options, calibrated(a, activation))


def sub(a: Tensor, b: Tensor, activation: Activation = "NONE") -> Tensor:
    options = schema.SubOptionsT(potScaleInt16=False, **_fused(activation))
    return a.graph.apply(Op.SUB, [a, b], options, calibrated(a, activation))


def mul(a: Tensor, b: Tensor, activation: Activation = "NONE") -> Tensor:
    return a.graph.apply(Op.MUL, [a, b], schema.MulOptionsT(**_fused(activation)), calibrated(a, activation))


def _pool(code: int, x: Tensor, window: Pair, sliding: dict[str, int]) -> Tensor:
    options = schema.Pool2DOptionsT(filterHeight=window[0], filterWidth=window[1], **sliding)
    return x.graph.apply(code, [x], options, x.format)


def max_pool_2d(
    x: Tensor, window: Pair, stride: Pair = (1, 1), padding: Padding = "VALID", activation: Activation = "NONE"
) -> Tensor:
    return _pool(Op.MAX_POOL_2D, x, window, _sliding(stride, padding, activation))


def average_pool_2d(
    x: Tensor, window: Pair, stride: Pair = (1, 1), padding: Padding = "VALID", activation: Activation = "NONE"
) -> Tensor:
    return _pool(Op.AVERAGE_POOL_2D, x, window, _sliding(stride, padding, activation))


def reshape(x: Tensor, shape: Shape) -> Tensor:
    return x.graph.apply(Op.RESHAPE, [x, x.graph.constant("shape", np.array(shape), INDEX)], None, x.format)


def signed_fraction(element: Element) -> Format:
    """The format that TFLite fixes for results in -1..1."""
    return FLOAT if element == np.float32 else Format(element, (-1 / limits(element)[0],))


def _probability(element: Element) -> Format:
    """The format that TFLite fixes for results in 0..1."""
    return Format(element, (1 / 256,), -128) if element == np.int8 else signed_fraction(element)


def softmax(x: Tensor, beta: float = 1, widen: bool = False) -> Tensor:
    """With `widen`, an int8 input gives an int16 result."""
    stored = Format(np.int16, (1 / 65536,), -32768) if widen else _probability(x.format.element)
    return x.graph.apply(Op.SOFTMAX, [x], schema.SoftmaxOptionsT(beta=beta), stored)


def logistic(x: Tensor) -> Tensor:
    return x.graph.apply(Op.LOGISTIC, [x], None, _probability(x.format.element))


def tanh(x: Tensor) -> Tensor:
    return x.graph.apply(Op.TANH, [x], None, signed_fraction(x.format.element))


def l2_normalization(x: Tensor) -> Tensor:
    return x.graph.apply(Op.L2_NORMALIZATION, [x], schema.L2NormOptionsT(), signed_fraction(x.format.element))


def quantize(x: Tensor, stored: Format | Element) -> Tensor:
    """Given only an element type, the range is a little narrower than the samples' below, and wider above."""
    if not isinstance(stored, Format):
        stored = spanning(stored, 0.93 * float(np.min(x.samples)), 1.07 * float(np.max(x.samples)))
    result = x.graph.tensor("value", x.shape, stored, [stored.decode(stored.encode(s)) for s in x.samples])
    x.graph.operator(Op.DEQUANTIZE if stored == FLOAT else Op.QUANTIZE, [x], [result])
    return result


def dequantize(x: Tensor) -> Tensor:
    return quantize(x, FLOAT)


def strided_slice(x: Tensor, items: tuple[SliceItem, ...]) -> Tensor:
    """`x[items]` as NumPy means it, with the masks that the converter would set."""

    def mask(holds: Callable[[SliceItem], bool]) -> int:
        return sum(1 << position for position, item in enumerate(items) if holds(item))

    def bounds(item: SliceItem) -> tuple[int, int, int]:
        if isinstance(item, slice):
            return item.start or 0, item.stop or 0, item.step or 1
        return (item, item + 1, 1) if isinstance(item, int) else (0, 0, 1)

    options = schema.StridedSliceOptionsT(
        beginMask=mask(lambda item: isinstance(item, slice) and item.start is None),
        endMask=mask(lambda item: isinstance(item, slice) and item.stop is None),
        ellipsisMask=mask(lambda item: item is Ellipsis),
        newAxisMask=mask(lambda item: item is None),
        shrinkAxisMask=mask(lambda item: isinstance(item, int)),
    )
    columns = zip(("begin", "end", "strides"), np.array([bounds(item) for item in items]).T, strict=True)
    operands = [x.graph.constant(role, column, INDEX) for role, column in columns]
    return x.graph.apply(Op.STRIDED_SLICE, [x, *operands], options, x.format)
