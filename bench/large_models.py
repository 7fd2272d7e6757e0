"""Models that grow in one respect. Each takes its size and int8 or float32, and gives a file with random weights."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.models import recurrent
from tests.models.builder import Graph, Model, Op, Shape, Tensor
from tests.models.quantization import FLOAT, INDEX, Element, Format, accumulating


def _input(shape: Shape, element: Element) -> tuple[Graph, Tensor]:
    graph = Model(seed=1, samples=1).main
    return graph, graph.input(shape, element)


def _finish(y: Tensor) -> bytes:
    y.graph.output(y)
    return y.graph.model.serialize()


def _add(code: int | str, inputs: list[Tensor], shape: Shape, options: Any, stored: Format | None = None) -> Tensor:
    """Not calibrated, which would take longer than all that is measured."""
    graph = inputs[0].graph
    drawn = Format(np.int8, (float(np.float32(graph.random.uniform(0.01, 0.02))),), int(graph.random.integers(-9, 9)))
    y = graph.tensor("value", shape, FLOAT if inputs[0].format == FLOAT else stored or drawn)
    graph.operator(code, inputs, [y], options)
    return y


def _parameters(x: Tensor, shape: Shape, depth: int) -> list[Tensor]:
    graph, stored = x.graph, Format(np.int8, (1 / 32 / math.sqrt(math.prod(shape) / depth),))
    codes, bias = 32 * graph.random.standard_normal(shape, np.float32), graph.random.normal(0, 0.1, depth)
    if x.format == FLOAT:
        return [graph.constant("weights", codes * stored.scale, FLOAT), graph.constant("bias", bias, FLOAT)]
    weights = graph.tensor("weights", shape, stored)
    weights.record.buffer = graph.model.buffer(codes.clip(-127, 127).astype(np.int8).tobytes())
    return [weights, graph.constant("bias", bias, accumulating(x.format, stored))]


def _conv(x: Tensor, depth: int, kernel: int = 1, stride: int = 1) -> Tensor:
    _, height, width, channels = x.shape
    shape = (1, -(-height // stride), -(-width // stride), depth)
    options = schema.Conv2DOptionsT(strideH=stride, strideW=stride)
    return _add(Op.CONV_2D, [x, *_parameters(x, (depth, kernel, kernel, channels), depth)], shape, options)


def _depthwise(x: Tensor) -> Tensor:
    options = schema.DepthwiseConv2DOptionsT(strideH=1, strideW=1, depthMultiplier=1)
    return _add(Op.DEPTHWISE_CONV_2D, [x, *_parameters(x, (1, 3, 3, x.shape[3]), x.shape[3])], x.shape, options)


def _dense(x: Tensor, parameters: list[Tensor], stored: Format | None = None) -> Tensor:
    shape = (x.shape[0], parameters[0].shape[0])
    return _add(Op.FULLY_CONNECTED, [x, *parameters], shape, schema.FullyConnectedOptionsT(), stored)


def _residual(x: Tensor) -> Tensor:
    """Four operators."""
    y = _conv(_depthwise(_conv(x, 2 * x.shape[3])), x.shape[3])
    return _add(Op.ADD, [x, y], x.shape, schema.AddOptionsT(schema.ActivationFunctionType.RELU_N1_TO_1))


def _join(parts: list[Tensor], axis: int) -> Tensor:
    shape = list(parts[0].shape)
    shape[axis] *= len(parts)
    return _add(Op.CONCATENATION, parts, tuple(shape), schema.ConcatenationOptionsT(axis=axis), parts[0].format)


def operators(count: int, element: Element) -> bytes:
    _, x = _input((1, 12, 12, 16), element)
    for _ in range(count // 4):
        x = _residual(x)
    return _finish(x)


def islands(count: int, element: Element) -> bytes:
    """Convolutions, with a custom operator after each."""
    _, x = _input((1, 12, 12, 16), element)
    for _ in range(count):
        x = _add("custom", [_conv(x, 16)], x.shape, None)
    return _finish(x)


def inputs(count: int, element: Element) -> bytes:
    """A concatenation of the model's inputs."""
    graph, x = _input((1, 4, 4, 8), element)
    return _finish(_join([x, *(graph.input(x.shape, x.format) for _ in range(count - 1))], axis=3))


def branches(count: int, element: Element) -> bytes:
    """A concatenation of layers that all read one input."""
    _, x = _input((1, 32), element)
    return _finish(_join([_dense(x, _parameters(x, (8, 32), 8), x.format) for _ in range(count)], axis=1))


def pixels(count: int, element: Element) -> bytes:
    """A small CNN on an image of 16:9."""
    height = round(math.sqrt(count * 9 / 16))
    _, x = _input((1, height, count // height, 3), element)
    x = _conv(x, 8, kernel=3)
    for depth in (16, 24, 32):
        x = _residual(_conv(x, depth, kernel=3, stride=2))
    return _finish(x)


def weights(count: int, element: Element) -> bytes:
    """Two convolutions and two dense layers, with a quarter of the weights each."""
    depth = round(math.sqrt(count / 4 / 9))
    graph, x = _input((1, 3, 3, depth), element)
    x = _conv(_conv(x, depth, kernel=3), depth, kernel=3)
    shape = graph.constant("shape", np.array([3, 3 * depth]), INDEX)
    x = _add(Op.RESHAPE, [x, shape], (3, 3 * depth), None, x.format)
    for _ in range(2):
        x = _dense(x, _parameters(x, (3 * depth, 3 * depth), 3 * depth))
    return _finish(x)


def steps(count: int, element: Element) -> bytes:
    """A fused LSTM."""
    return _finish(recurrent.lstm(_input((1, count, 40), element)[1], 64))


def written_steps(count: int, element: Element) -> bytes:
    """A simple RNN as Keras unrolls it, in four operators a step."""
    graph, x = _input((count, 1, 24), element)
    hidden = FLOAT if x.format == FLOAT else Format(np.int8, (1 / 128,))
    state, states = graph.input((1, 32), hidden), []
    rows = [graph.tensor("row", (1, 24), x.format) for _ in range(count)]
    graph.operator(Op.UNPACK, [x], rows, schema.UnpackOptionsT(num=count))
    kernel, recurrent_kernel = _parameters(x, (32, 24), 32), _parameters(state, (32, 32), 32)
    for row in rows:
        terms = [_dense(row, kernel, x.format), _dense(state, recurrent_kernel, x.format)]
        total = _add(Op.ADD, terms, state.shape, schema.AddOptionsT(), x.format)
        states.append(state := _add(Op.TANH, [total], state.shape, None, hidden))
    return _finish(_join(states, axis=0))


# The larger of the two sizes that are compared.
LARGE: dict[Callable[[int, Element], bytes], int] = {
    operators: 20_000,
    islands: 10_000,
    inputs: 10_000,
    branches: 10_000,
    pixels: 1920 * 1080,
    weights: 100_000_000,
    steps: 30_000,
    written_steps: 5_000,
}
