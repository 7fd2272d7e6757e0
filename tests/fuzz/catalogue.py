"""The layers that a random model is made of. Each takes one value, and draws all else that it needs.

A layer need not check that what it draws is valid: one that fails to build, or that no reference runs, is dropped.
"""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.models import elements, layers, rearrange, recurrent, window_cases
from tests.models.builder import Op, Tensor
from tests.models.case import Results
from tests.models.elements import plain, real
from tests.models.quantization import BOOL, FLOAT, INDEX, Element, Format, spanning
from tests.models.variables import Variable, call_once

from .dice import QUANTISED, Dice

_I8, _BYTES = (np.int8,), (np.int8, np.uint8)
_SIGNED: tuple[Element, ...] = (np.int8, np.int16)
_NUMBERS: tuple[Element, ...] = (*QUANTISED, np.int32)
_ANY = (*_NUMBERS, BOOL.element)
_SOME_AXIS = range(1, 7)


@dataclass(frozen=True)
class Layer:
    build: Callable[[Dice, Tensor], Results]
    elements: Collection[Element] = QUANTISED
    ranks: Collection[int] = range(7)
    weight: float = 1  # how often it is drawn
    image_weight: float = 0  # the same, in an image network
    free_format: bool = False  # its result may have any scale and zero point
    whole: bool = False  # its operators run only together

    def takes(self, x: Tensor) -> bool:
        return x.format.element in self.elements and len(x.shape) in self.ranks


def _activation(d: Dice) -> Any:
    return d.among("NONE", "NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1")


def _bias(d: Dice) -> Any:
    return d.among("usual", "usual", "usual", None, np.int32)


def _sliding(d: Dice) -> dict[str, Any]:
    stride = (1, 1) if d.chance(0.7 if d.is_image else 0.4) else d.pair(2, 3 if d.is_image else 6)
    return {"stride": stride, "padding": d.among("SAME", "SAME", "VALID"), "activation": _activation(d)}


def _filter(d: Dice) -> dict[str, Any]:
    dilation = (1, 1) if d.chance(0.75) else d.pair(2, 5)
    return {"kernel": d.pair(3, 10), "dilation": dilation, "per_channel": d.chance(0.7)} | _sliding(d)


def _pruned(d: Dice, y: Tensor) -> Tensor:
    """Sometimes zeroes the weights of the operator that made `y`: single ones, or whole channels."""
    weights = y.graph.record.tensors[y.graph.record.operators[-1].inputs[1]]
    if d.chance(0.2):
        buffer = y.graph.model.record.buffers[weights.buffer]
        axes = d.among((0,), (len(weights.shape) - 1,), range(len(weights.shape)))
        dead = d.random.random([size if axis in axes else 1 for axis, size in enumerate(weights.shape)]) < 0.5
        zero = np.uint8(weights.quantization.zeroPoint[0])
        buffer.data = np.where(dead, zero, buffer.data.reshape(weights.shape)).ravel()
    return y


def _conv(d: Dice, x: Tensor) -> Tensor:
    return _pruned(d, layers.conv_2d(x, d.depth(), bias=_bias(d), **_filter(d)))


def _grouped(d: Dice, x: Tensor) -> Tensor:
    groups = d.divisor(x.shape[-1])
    return window_cases.grouped(x, groups * d.number(1, 5), groups, d.number(1, 2))


def _depthwise(d: Dice, x: Tensor) -> Tensor:
    return _pruned(d, layers.depthwise_conv_2d(x, multiplier=d.among(1, 1, 1, 2, 3), **_filter(d)))


def _transpose_conv(d: Dice, x: Tensor) -> Tensor:
    stride = d.pair(2, 4)
    padding: Any = d.among("SAME", "VALID")
    extra: Any = tuple(d.number(0, step - 1) * d.chance(0.3) * (-1 if padding == "SAME" else 1) for step in stride)
    return window_cases.transpose_conv(
        x, d.depth(), d.pair(4, 7), stride, padding, extra=extra, activation=_activation(d), bias=_bias(d)
    )


def _pool(d: Dice, x: Tensor) -> Tensor:
    window: Any = x.shape[1:3] if d.chance(0.1) else d.pair(3, 11)
    return d.among(layers.max_pool_2d, layers.average_pool_2d)(x, window, **_sliding(d))


def _resize(d: Dice, x: Tensor) -> Tensor:
    alignment = d.among("", "half", "corners")
    edge, factors = int(alignment == "corners"), d.among((2, 2), (2, 2), (4, 4), (8, 8), d.pair(4, 8))
    size: Any = tuple((each - edge) * factor + edge for each, factor in zip(x.shape[1:3], factors, strict=True))
    return window_cases.resize(x, d.pair(9, 20) if d.chance(0.3) else size, d.among("nearest", "bilinear"), alignment)


def _dense(d: Dice, x: Tensor) -> Tensor:
    if d.chance(0.15):
        return window_cases.dense_by_input(x, d.size(), _bias(d), 128 * (x.format.element == np.uint8))
    keeps = d.chance(0.4)
    width = None if keeps or d.chance(0.5) else d.divisor(math.prod(x.shape))
    settings = {"activation": _activation(d), "per_channel": d.chance(0.3), "bias": _bias(d)}
    return _pruned(d, layers.fully_connected(x, d.size(12), width=width, keep_num_dims=keeps, **settings))


def _matmul(d: Dice, x: Tensor) -> Tensor:
    adjoints = d.among("", "", "x", "y", "xy")
    matrix = (x.shape[-2 if "x" in adjoints else -1], d.size())[:: -1 if "y" in adjoints else 1]
    shape = (*d.among(x.shape[:-2], d.thinner(x.shape[:-2])), *matrix)
    y = d.known(lambda y: y.shape == shape and y.format.element == x.format.element)
    options = schema.BatchMatMulOptionsT(adjX="x" in adjoints, adjY="y" in adjoints)
    return real(Op.BATCH_MATMUL, x, y or d.fresh(shape, d.format(x.format.element)), options=options)


def _windows() -> Iterator[Layer]:
    yield Layer(_conv, ranks=[4], weight=6, image_weight=10, free_format=True)
    yield Layer(_grouped, _SIGNED, [4], image_weight=0.4, free_format=True)
    yield Layer(_depthwise, ranks=[4], weight=4, image_weight=5, free_format=True)
    yield Layer(_transpose_conv, ranks=[4], weight=2, image_weight=0.7, free_format=True)
    yield Layer(_pool, ranks=[4], weight=4, image_weight=3)
    yield Layer(_resize, ranks=[4], weight=3, image_weight=0.7)
    yield Layer(_dense, ranks=_SOME_AXIS, weight=3, image_weight=0.2, free_format=True)
    yield Layer(_matmul, _SIGNED, range(2, 6), weight=2, free_format=True)


def _arithmetic(d: Dice, x: Tensor) -> Tensor:
    a, b = d.operands(x)
    return d.among(layers.add, layers.add, layers.sub, layers.mul)(a, b, _activation(d))


def _integer_arithmetic(d: Dice, x: Tensor) -> Tensor:
    """Overflow and division by zero are undefined in the reference."""
    a, b = d.operands(x, same_format=True)
    exact: Any
    code, options, exact = d.among(
        (Op.ADD, schema.AddOptionsT, np.add),
        (Op.SUB, schema.SubOptionsT, np.subtract),
        (Op.MUL, schema.MulOptionsT, np.multiply),
        (Op.DIV, schema.DivOptionsT, np.divide),
        (Op.SQUARED_DIFFERENCE, None, lambda p, q: np.square(p - q)),
    )
    if code == Op.DIV and not np.all(b.samples):
        a, b = x, d.graph.constant("divisor", d.random.choice((-77, -2, -1, 1, 3, 256), d.thinner(x.shape)), INDEX)
        b = replace(b, samples=[b.samples[0]] * len(a.samples))
    if any(np.abs(exact(p.astype(float), q)).max() >= 2**31 for p, q in zip(a.samples, b.samples, strict=True)):
        raise OverflowError
    fused = getattr(schema.ActivationFunctionType, _activation(d))
    return plain(code, [a, b], INDEX, options=options and options(fusedActivationFunction=fused))


def _division(d: Dice, x: Tensor) -> Tensor:
    """The reference aborts on a divisor of zero."""
    y = layers.constant(x.graph, d.thinner(x.shape), x.format.element)
    return real(Op.DIV, x, y, options=schema.DivOptionsT())


def _unary(codes: tuple[int, ...], d: Dice, x: Tensor) -> Tensor:
    return real(d.among(*codes), x)


def _of_positive(d: Dice, x: Tensor) -> Tensor:
    least = x.graph.constant("least", np.array(x.format.scale * d.among(1, 1, 20)), x.format)
    return real(d.among(Op.SQRT, Op.RSQRT, Op.LOG), x.graph.apply(Op.MAXIMUM, [x, least], None, x.format))


def _prelu(d: Dice, x: Tensor) -> Tensor:
    shape = d.among(x.shape[-1:], d.thinner(x.shape))
    if d.chance(0.3):
        return real(Op.PRELU, x, d.fresh(shape, d.format(np.uint8 if x.format.element == np.uint8 else np.int8)))
    return elements.prelu(x, d.among(-1.5, -0.3, 0, 0.1), d.among(0.3, 1, 1.7), shape)


def _through_floats(d: Dice, x: Tensor) -> Tensor:
    y = layers.dequantize(x)
    for _ in range(d.number(1, 3)):
        code = d.among(Op.SIN, Op.COS, Op.SQUARE, Op.FLOOR, Op.CEIL, Op.ROUND, Op.ABS, Op.NEG, Op.TANH, Op.ELU)
        y = x.graph.apply(code, [y], None, FLOAT)
    return layers.quantize(y, np.int8)


def _through_integers(d: Dice, x: Tensor) -> Tensor:
    wide = layers.quantize(x, Format(np.int32, (float(np.float32(x.format.scale * d.factor(6) / 64)),)))
    return layers.quantize(wide, d.among(*_SIGNED))


def _cast(d: Dice, x: Tensor) -> Tensor:
    return plain(Op.CAST, [x], d.format(d.among(*_ANY)))


def _softmax(d: Dice, x: Tensor) -> Tensor:
    return layers.softmax(x, d.among(1, 1, d.factor(3)), widen=x.format.element == np.int8 and d.chance(0.2))


def _comparison(d: Dice, x: Tensor) -> Tensor:
    code = d.among(Op.EQUAL, Op.NOT_EQUAL, Op.GREATER, Op.GREATER_EQUAL, Op.LESS, Op.LESS_EQUAL)
    return plain(code, d.operands(x), BOOL)


def _logic(d: Dice, x: Tensor) -> Tensor:
    code = d.among(Op.LOGICAL_AND, Op.LOGICAL_OR, Op.LOGICAL_NOT)
    return plain(code, [x] if code == Op.LOGICAL_NOT else d.operands(x), BOOL)


def _select(d: Dice, x: Tensor) -> Tensor:
    def mask(shape: tuple[int, ...]) -> Tensor:
        return d.known(lambda y: y.format == BOOL and y.shape == shape) or d.fresh(shape, BOOL)

    if d.chance(0.4):
        return plain(Op.SELECT, [mask(d.among(x.shape, x.shape[:1])), x, d.companion(x)], x.format, x.shape)
    return plain(Op.SELECT_V2, [mask(d.among(x.shape, d.thinner(x.shape))), *d.operands(x, True)], x.format)


def _sum(d: Dice, x: Tensor) -> Tensor:
    return elements.reduce(d.among(Op.MEAN, Op.SUM), x, d.axes(len(x.shape)), d.chance(0.5))


def _reduce_codes(d: Dice, x: Tensor) -> Tensor:
    codes = {BOOL: (Op.REDUCE_ALL, Op.REDUCE_ANY)}.get(x.format, (Op.REDUCE_MAX, Op.REDUCE_MIN))
    axes, keeps = d.axes(len(x.shape)), d.chance(0.5)
    options = schema.ReducerOptionsT(keepDims=keeps)
    return rearrange.moved(d.among(*codes), x, [axes], lambda a: np.asarray(a.max(axes, keepdims=keeps)), options)


def _arg_extreme(d: Dice, x: Tensor) -> Tensor:
    code, options = d.among((Op.ARG_MAX, schema.ArgMaxOptionsT), (Op.ARG_MIN, schema.ArgMinOptionsT))
    axis = d.axis(len(x.shape))
    shape = tuple(map(int, np.delete(x.shape, axis)))
    return plain(code, [x, rearrange.index(x.graph, [axis])], INDEX, shape, options(outputType=schema.TensorType.INT32))


def _elements() -> Iterator[Layer]:
    scaled = partial(Layer, free_format=True)
    yield scaled(_arithmetic, weight=8, image_weight=5)
    yield Layer(_integer_arithmetic, [np.int32], weight=4)
    yield scaled(_division, _BYTES, weight=0.5)
    yield scaled(lambda d, x: real(Op.SQUARED_DIFFERENCE, *d.operands(x)), _SIGNED)
    yield Layer(lambda d, x: plain(d.among(Op.MAXIMUM, Op.MINIMUM), d.operands(x, True), x.format), _NUMBERS, weight=2)
    yield scaled(partial(_unary, (Op.RELU, Op.RELU6)), weight=2, image_weight=0.5)
    yield scaled(partial(_unary, (Op.RELU_0_TO_1, Op.RELU_N1_TO_1, Op.HARD_SWISH)), _BYTES, image_weight=0.3)
    yield scaled(partial(_unary, (Op.ABS, Op.NEG, Op.EXP)), _SIGNED, weight=2)
    yield scaled(partial(_unary, (Op.ELU,)), _I8, weight=0.5)
    yield scaled(lambda d, x: real(Op.GELU, x, options=schema.GeluOptionsT(approximate=d.chance(0.5))), weight=0.5)
    yield scaled(_of_positive, _SIGNED)
    yield scaled(lambda d, x: elements.leaky(x, d.among(0.1, 0, 1, -d.factor(2), d.factor(3))), image_weight=0.5)
    yield scaled(_prelu, weight=1.5, image_weight=0.3)
    yield scaled(_through_floats, _I8)
    yield scaled(_through_integers, _SIGNED, weight=0.5)
    yield scaled(lambda d, x: layers.quantize(x, d.among(*QUANTISED)), weight=2, image_weight=0.3)
    yield Layer(lambda d, x: d.among(layers.logistic, layers.tanh)(x), weight=2, image_weight=0.5)
    yield Layer(_softmax, ranks=_SOME_AXIS, weight=1.5, image_weight=0.1)
    yield Layer(_cast, _ANY, weight=1.5)
    yield Layer(_comparison, _ANY, weight=2)
    yield Layer(_logic, [BOOL.element], weight=3)
    yield Layer(_select, _ANY, weight=1.5)
    yield scaled(_sum, ranks=_SOME_AXIS, weight=3, image_weight=0.3)
    yield Layer(_reduce_codes, _ANY, _SOME_AXIS, weight=2)
    yield Layer(_arg_extreme, _ANY, _SOME_AXIS)


def _margins(d: Dice, x: Tensor, most: Callable[[int], int]) -> rearrange.Margins:
    axes = (1, 2) if len(x.shape) == 4 and d.chance(0.7) else d.axes(len(x.shape))
    limits = [most(size) if axis in axes else 0 for axis, size in enumerate(x.shape)]
    return [(d.number(0, limit), d.number(0, limit)) for limit in limits]


def _pad(d: Dice, x: Tensor) -> Tensor:
    if d.chance(0.25):
        repeats = d.chance(0.5)
        return rearrange.mirror_pad(x, _margins(d, x, lambda size: min(3, size - 1 + repeats)), repeats)
    return rearrange.pad(x, _margins(d, x, lambda _: 2), d.fresh((1,), x.format) if d.chance(0.3) else None)


def _reshape(d: Dice, x: Tensor) -> Tensor:
    shape = d.factors(math.prod(x.shape), d.among(1, 2, 3, 4, 4, 4, 4, 5, 6))
    return rearrange.moved(Op.RESHAPE, x, [shape], lambda a: a.reshape(shape))


def _squeeze_or_expand(d: Dice, x: Tensor) -> Tensor:
    ones = tuple(axis for axis, size in enumerate(x.shape) if size == 1 and d.chance(0.6))
    return rearrange.squeeze(x, ones) if ones else rearrange.expand_dims(x, d.axis(len(x.shape) + 1))


def _slice(d: Dice, x: Tensor) -> Tensor:
    begin = tuple(d.number(0, size // 2) * d.chance(0.5) for size in x.shape)
    sizes = (d.among(-1, d.number(1, size - first)) for size, first in zip(x.shape, begin, strict=True))
    return rearrange.box(x, begin, tuple(sizes))


def _strided_slice(d: Dice, x: Tensor) -> Tensor:
    def item(size: int) -> layers.SliceItem:
        if d.chance(0.15) and not d.is_image:
            return d.axis(size)
        while True:
            start, stop = (d.among(None, None, d.number(-size - 1, size + 1)) for _ in range(2))
            if range(size)[chosen := slice(start, stop, d.among(1, 1, 1, 1, 2, 3, -1, -2))]:
                return chosen

    items = [item(size) for size in x.shape]
    if d.chance(0.15):
        first = d.number(0, len(items) - 1)
        items[first : d.number(first + 1, len(items))] = [Ellipsis]
    if d.chance(0.15) and not d.is_image:
        items.insert(d.number(0, len(items)), None)
    return layers.strided_slice(x, tuple(items))


def _join(d: Dice, x: Tensor) -> Tensor:
    axis = d.among(len(x.shape) - 1, d.number(0, len(x.shape) - 1))
    packs = d.chance(0.25) and not d.is_image
    parts = [d.companion(x, None if packs else axis) for _ in range(d.among(0, 1, 1, 1, 1, 2, 3))]
    parts.insert(d.number(0, len(parts)), x)
    if packs:
        return rearrange.pack(parts, d.axis(len(x.shape) + 1))
    rescales = x.format.element == np.uint8 and d.chance(0.4)
    return rearrange.concatenation(parts, axis, d.format(np.uint8) if rescales else None)


def _split(d: Dice, x: Tensor) -> Results:
    axis = d.axis(len(x.shape))
    size, kind = x.shape[axis], d.number(0, 2)
    if kind == 0 and size <= 5:
        return rearrange.unpack(x, axis)
    if kind == 1 and (count := d.divisor(size)) <= 5:
        return rearrange.split(x, axis, count)
    cuts = sorted({d.number(1, size) for _ in range(2)} - {size})
    return rearrange.split_v(x, axis, (*map(int, np.diff([0, *cuts])), -1))


def _blocks(d: Dice, x: Tensor) -> Tensor:
    batch, height, width, depth = x.shape
    kind = d.number(0, 3)
    if kind == 0:
        return rearrange.depth_to_space(x, max(side for side in (1, 2, 3) if depth % side**2 == 0))
    if kind == 1:
        return rearrange.space_to_depth(x, max(side for side in (1, 2, 3) if math.gcd(height, width) % side == 0))
    if kind == 2:
        block = d.pair(3, 3)
        before = [d.number(0, 2) for _ in block]
        after = [-(size + first) % side for size, first, side in zip((height, width), before, block, strict=True)]
        return rearrange.space_to_batch(x, block, list(zip(before, after, strict=True)))
    rows = d.divisor(batch)
    return rearrange.batch_to_space(x, (rows, d.divisor(batch // rows)), [(d.number(0, 1), d.number(0, 1))] * 2)


def _repeat(d: Dice, x: Tensor) -> Tensor:
    if math.prod(x.shape) == 1 and d.chance(0.7):
        return rearrange.fill(rearrange.squeeze(x, tuple(range(len(x.shape)))), d.shape(d.number(1, 5)))
    if d.chance(0.5):
        return rearrange.tile(x, tuple(d.among(1, 1, 2, 3) for _ in x.shape))
    return rearrange.broadcast_to(x, (*d.shape(d.number(0, 1), 3), *(d.size() if n == 1 else n for n in x.shape)))


def _gather(d: Dice, x: Tensor) -> Tensor:
    axis = d.number(0, len(x.shape) - 1)
    shared = d.number(0, axis) * d.chance(0.3)
    indices = d.random.integers(0, x.shape[axis], (*x.shape[:shared], *d.shape(d.number(0, 2), 9)))
    if d.chance(0.25):
        samples = [d.random.integers(0, x.shape[axis], indices.shape, np.int32) for _ in x.samples]
        x.graph.inputs.append(x.graph.tensor("input", indices.shape, INDEX, samples))
        return rearrange.gather(x, x.graph.inputs[-1], axis, shared)
    return rearrange.gather(x, rearrange.index(x.graph, indices), axis, shared)


def _scatter(d: Dice, x: Tensor) -> Tensor:
    rows = x.shape[0] + d.number(0, 4)
    return rearrange.scatter_nd(x, d.random.permutation(rows)[: x.shape[0], None], (rows, *x.shape[1:]))


def _rearrangements() -> Iterator[Layer]:
    moves = partial(Layer, elements=_ANY, ranks=_SOME_AXIS)
    yield moves(_pad, weight=3, image_weight=1.5)
    yield moves(_reshape, ranks=range(7), weight=4)
    yield moves(_squeeze_or_expand, ranks=range(7))
    yield moves(_slice, weight=2, image_weight=0.3)
    yield moves(_strided_slice, elements=QUANTISED, weight=3, image_weight=0.4)
    yield moves(_join, weight=5, image_weight=2)
    yield moves(_split, weight=2, image_weight=0.3)
    yield moves(lambda d, x: rearrange.transpose(x, tuple(d.random.permutation(len(x.shape)))), weight=4)
    yield moves(lambda d, x: rearrange.reverse(x, (d.axis(len(x.shape)),)), weight=1.5, image_weight=0.1)
    yield moves(_blocks, ranks=[4], weight=3, image_weight=0.3)
    yield moves(_repeat, ranks=range(7), weight=2)
    yield moves(_gather, weight=1.5)
    yield moves(_scatter, weight=0.5)
    yield moves(lambda d, x: d.among(rearrange.shape_of, rearrange.rank_of)(x), weight=0.2)


def _lstm(d: Dice, x: Tensor) -> Tensor:
    settings: dict[str, Any] = {"cell_clip": d.among(0, 10, 0.7), "gain": d.among(1, 1, 6)}
    settings |= {"time_major": len(x.shape) == 3 and d.chance(0.3), "cell_exponent": d.number(-15, -9)}
    if x.format.element == np.int8 and d.chance(0.3):
        settings |= {part: d.chance(0.4) for part in ("cifg", "peephole", "layer_norm")}
        settings |= {"projection": d.size(), "projection_clip": d.among(0, 0.3)} if d.chance(0.4) else {}
    return recurrent.lstm(x, d.size(12), **settings)


def _svdf(d: Dice, x: Tensor) -> Tensor:
    state = spanning(d.among(*_SIGNED), -d.random.uniform(1, 5), d.random.uniform(1, 5))
    largest = 127 if state.element == np.int8 else d.among(127, 512, 8000)
    return recurrent.svdf(x, d.size(12), state=state, largest=largest, rank=d.number(1, 3), memory=d.number(1, 6))


def _variables(d: Dice, x: Tensor) -> Results:
    """Reads and assignments of one or two variables, in any order, with sums and shifts between them."""
    if len(x.graph.model.record.subgraphs) > 1:
        raise ValueError("a model has one CALL_ONCE")
    setup = call_once(x.graph)
    initial = x.samples[0], np.zeros(x.shape)
    variables = [Variable(f"state_{at}", x, d.among(*initial), setup) for at in range(d.number(1, 2))]
    values = [x, variables[0].read()]
    for _ in range(d.number(1, 6)):
        variable, a, b, kind = d.among(*variables), values[-1], d.among(*values), d.number(0, 4)
        if kind == 0:
            values.append(variable.read())
        elif kind == 1:
            values.append(x.graph.apply(Op.ADD, [a, b], schema.AddOptionsT(potScaleInt16=False), x.format))
        elif kind == 2:
            axis = d.number(0, len(x.shape) - 1)
            begin = tuple(d.number(0, size) * (at == axis) for at, size in enumerate(x.shape))
            values.append(rearrange.box(rearrange.concatenation([a, b], axis), begin, x.shape))
        else:
            variable.assign(b)
    variables[0].assign(d.among(x, values[-1]))
    return values[1:]


def _state() -> Iterator[Layer]:
    yield Layer(_lstm, _SIGNED, [3], weight=4)
    yield Layer(_lstm, _I8, [2], weight=0.7)
    yield Layer(_svdf, _I8, [2], weight=2, free_format=True)
    yield Layer(_variables, _SIGNED, range(1, 5), weight=2, image_weight=0.1, whole=True)


LAYERS = (*_windows(), *_elements(), *_rearrangements(), *_state())
