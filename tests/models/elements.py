"""Elementwise operators and reductions, by their builtin codes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .builder import Op, Shape, Tensor
from .layers import calibrated
from .quantization import INDEX, Format, spanning


def real(code: int, *operands: Tensor, options: Any = None) -> Tensor:
    """A result with a scale of its own."""
    return operands[0].graph.apply(code, operands, options, calibrated(operands[0]))


def plain(
    code: int, operands: Sequence[Tensor], stored: Format, shape: Shape | None = None, options: Any = None
) -> Tensor:
    """A result that is not calibrated. By default it has the operands' broadcast shape."""
    shape = np.broadcast_shapes(*(x.shape for x in operands)) if shape is None else shape
    result = operands[0].graph.tensor("value", shape, stored)
    operands[0].graph.operator(code, operands, [result], options)
    return result


def leaky(x: Tensor, alpha: float, stored: Format | None = None) -> Tensor:
    return x.graph.apply(Op.LEAKY_RELU, [x], schema.LeakyReluOptionsT(alpha=alpha), stored or calibrated(x))


def prelu(x: Tensor, low: float, high: float, shape: Shape | None = None) -> Tensor:
    slopes = np.asarray(x.graph.random.uniform(low, high, x.shape[-1:] if shape is None else shape))
    stored = spanning(np.uint8 if x.format.element == np.uint8 else np.int8, low, high)
    return real(Op.PRELU, x, x.graph.constant("alpha", slopes, stored))


def reduce(code: int, x: Tensor, axes: Sequence[int], keep: bool = True) -> Tensor:
    stored = calibrated(x) if code in (Op.MEAN, Op.SUM) else x.format
    return x.graph.apply(
        code, [x, x.graph.constant("integers", np.array(axes), INDEX)], schema.ReducerOptionsT(keepDims=keep), stored
    )
