"""One random layer of each kind: an operator, or the few that an exporter writes for one. Each gives its result."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from tosa.DType import DType

from .dice import Dice, sizes
from .graph import BITS, INVOCATIONS, Shape, Tensor, UndefinedError, constant, limits, storage

NARROW = ("INT8", "INT16")
NUMBERS = (*NARROW, "INT32")
ANY = (*NUMBERS, "BOOL")
SUMS = {"INT8": "INT32", "INT16": "INT48"}
AXES = range(1, 7)
PROPAGATE = 1  # the nan_mode, which integers ignore


def resized(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def reshape(d: Dice, x: Tensor | None = None) -> Tensor:
    x = x or d.operand(ANY)
    count, shape = math.prod(x.shape), []
    for _ in range(d.number(0, 4)):
        shape.append(d.among(*(each for each in range(1, count + 1) if count % each == 0)))
        count //= shape[-1]
    return d.add("RESHAPE", [x, sizes(*shape, count)], x.element, (*shape, count))


def finish(d: Dice, sums: Tensor) -> Tensor:
    """What usually follows a convolution."""
    if sums.element == "INT32" and d.chance(0.1):
        return sums
    if sums.element == "INT32" and d.chance(0.1):
        sums = reshape(d, sums)
    y = d.narrow(sums, d.among("INT8", "INT8", "INT16", *NUMBERS), by_channel=d.chance(0.6))
    return d.among(clamp, table)(d, y) if y.element in NARROW and d.chance(0.3) else y


def window(d: Dice, inputs: Shape, is_pool: bool = False) -> tuple[Shape, Shape, Shape, Shape, Shape]:
    """Taps, padding, strides, dilations and outputs. The strides must divide exactly."""
    axes: list[tuple[int, list[int], int, int, int]] = []
    while len(axes) < len(inputs):
        taps, stride = d.among(1, 2, 3, 3, d.number(1, 9)), d.among(1, 1, 2, d.number(1, 5))
        dilation = 1 if is_pool else d.among(1, 1, 2, 3)
        pad = [d.among(0, taps // 2, d.number(0, taps - 1 if is_pool else 4)) for _ in range(2)]
        travel = inputs[len(axes)] + sum(pad) - (taps - 1) * dilation - 1
        if travel >= 0 and travel % stride == 0:
            axes.append((taps, pad, stride, dilation, travel // stride + 1))
    kernel, pads, strides, dilations, outputs = zip(*axes, strict=True)
    return kernel, tuple(end for pad in pads for end in pad), strides, dilations, outputs


def weighted(
    d: Dice, name: str, x: Tensor, kernel: Shape, shape: Shape, *attributes: Shape, varies: bool = False
) -> Tensor:
    sums, stored = SUMS[x.element], "INT4" if x.element == "INT8" and d.chance(0.1) else "INT8"
    weights = constant(stored, d.values(stored, kernel))
    if varies:
        weights = d.input(stored := "INT8", kernel)
    elif stored == "INT8" and d.chance(0.3):
        weights = d.add("RESHAPE", [constant(stored, weights.samples[0].ravel()), sizes(*kernel)], stored, kernel)
    bias = constant(sums, d.values(sums, (d.among(1, shape[-1], shape[-1]),), -20_000, 20_000))
    zeros = [d.zero_point(x.element), d.zero_point(stored) if d.chance(0.2) else constant(stored, [0])]
    return finish(d, d.add(name, [x, weights, bias, *zeros], sums, shape, *attributes, False, getattr(DType, sums)))


def convolution(name: str, d: Dice, varies: bool = False) -> Tensor:
    """The weights are an input if it `varies`."""
    x = d.operand(["INT8"] if varies else NARROW, [5 if name == "CONV3D" else 4])
    taps, pad, stride, dilation, outputs = window(d, x.shape[1:-1])
    if name == "DEPTHWISE_CONV2D":
        kernel = (*taps, x.shape[-1], d.among(1, 1, 2, 3))
        depth = kernel[2] * kernel[3]
    else:
        kernel = (depth := d.size(), *taps, x.shape[-1])
    return weighted(d, name, x, kernel, (x.shape[0], *outputs, depth), pad, stride, dilation, varies=varies)


def dense(d: Dice) -> Tensor:
    x = d.operand(NARROW, AXES)
    rows, depth = (math.prod(x.shape[:-1]), 1, 1, x.shape[-1]), d.size()
    x = d.add("RESHAPE", [x, sizes(*rows)], x.element, rows)
    return weighted(d, "CONV2D", x, (depth, *rows[1:]), (*rows[:3], depth), (0,) * 4, (1, 1), (1, 1))


def transpose_conv2d(d: Dice) -> Tensor:
    x = d.operand(NARROW, [4])
    taps, stride, depth = (d.number(1, 4), d.number(1, 4)), (d.number(1, 3), d.number(1, 3)), d.size()
    pad = tuple(d.number(-((size - 1) // 2), d.among(0, 3)) for size in taps for _ in range(2))
    outputs = ((x.shape[1 + at] - 1) * stride[at] + sum(pad[2 * at : 2 * at + 2]) + taps[at] for at in range(2))
    return weighted(d, "TRANSPOSE_CONV2D", x, (depth, *taps, x.shape[3]), (x.shape[0], *outputs, depth), pad, stride)


def matmul(element: str, d: Dice) -> Tensor:
    x = d.operand([element], [3])
    y = d.fresh(element, (x.shape[0], x.shape[2], d.size()))
    zeros = d.zero_point(element), d.zero_point(element)
    return finish(d, d.add("MATMUL", [x, y, *zeros], SUMS[element], (*x.shape[:2], y.shape[2])))


def pool(name: str, d: Dice) -> Tensor:
    x = d.operand(NARROW, [4])
    taps, pad, stride, _, outputs = window(d, x.shape[1:3], is_pool=True)
    zeros = [d.zero_point(x.element), d.zero_point(x.element)] if name == "AVG_POOL2D" else []
    last = DType.INT32 if zeros else PROPAGATE
    return d.add(name, [x, *zeros], x.element, (x.shape[0], *outputs, x.shape[3]), taps, stride, pad, last)


def resize(is_bilinear: bool, d: Dice) -> Tensor:
    x = d.operand(NARROW, [4])
    axes: list[Shape] = []
    while len(axes) < 2:
        above, below = d.among((2, 1), (4, 2), (8, 2), (d.number(1, 7), d.number(1, 7)))
        offset, border = d.among((0, 0), (-(above // 4), above // 4), (d.number(-above, 2), d.number(-2, above - 1)))
        span = (x.shape[1 + len(axes)] - 1) * above - offset + border
        if span >= 0 and span % below == 0:
            axes.append((above, below, offset, border, span // below + 1))
    y, z = axes
    operands = [x, sizes(*y[:2], *z[:2]), sizes(y[2], z[2]), sizes(y[3], z[3])]
    shape = (x.shape[0], y[4], z[4], x.shape[3])
    if not is_bilinear:
        return d.add("RESIZE", operands, x.element, shape, 1)
    sums = d.add("RESIZE", operands, SUMS[x.element], shape, 2)
    return d.rescale(sums, x.element, [1 / (y[0] * z[0])]) if d.chance(0.6) else finish(d, sums)


def rescale(d: Dice) -> Tensor:
    return d.narrow(d.operand(NUMBERS), d.among(*NUMBERS), by_channel=d.chance(0.3))


def rescale_unsigned(d: Dice) -> Tensor:
    x, element, is_input = d.operand(NARROW), d.among(*NARROW), d.chance(0.5)
    zeros = [d.zero_point(x.element), d.zero_point(element)]
    if zeros[not is_input].element == "INT16":
        zeros[not is_input] = constant("INT16", [d.among(0, -32768)])
    factors = d.factors(x, element, by_channel=d.chance(0.3))
    return d.rescale(x, element, factors, zeros, unsigned=(is_input, not is_input))


def widen(d: Dice, x: Tensor, factor: float = 1, twice: bool = False) -> Tensor:
    return d.rescale(x, "INT32", [factor], twice=twice)


def quantised_sum(d: Dice) -> Tensor:
    """As ExecuTorch writes it, with one rounding, or as the TFLite converter does, with a lift and two."""
    x, y, shape = d.pair(NARROW)
    lift = 20 if x.element == "INT8" else d.among(12, 15)
    ratio, twice = d.among(1, 0.25, *d.random.uniform(0.01, 1, 4)) / 2, d.chance(0.5)
    scaled = d.rescale(widen(d, x, 2**lift), "INT32", [ratio], twice=True) if twice else widen(d, x, ratio * 2**lift)
    wide = [scaled, widen(d, y, 2 ** (lift - 1))][:: d.among(1, -1)]
    return d.narrow(d.add(d.among("ADD", "SUB"), wide, "INT32", shape), d.among(x.element, x.element, *NARROW))


def quantised_product(d: Dice, *given: Tensor) -> Tensor:
    x, y, shape = (given[0], given[1], given[0].shape) if given else d.pair(NARROW)
    return d.narrow(d.add("MUL", [widen(d, x), widen(d, y), constant("INT8", [0])], "INT32", shape), x.element)


def quantised_reduction(d: Dice) -> Tensor:
    x = d.operand(NARROW, AXES)
    name = d.among("REDUCE_SUM", "REDUCE_MAX", "REDUCE_MIN")
    return d.narrow(reduction(name, ["INT32"], d, widen(d, x, d.among(1, 1, 0.3, 700))), x.element)


def unrolled_lstm(d: Dice, steps: int = 2, inputs: int = 5, units: int = 3) -> Tensor:
    """As ExecuTorch writes it: the steps share their weights, and each has its own biases, scales and tables."""
    row, gates = (1, 1, 1, units), (1, 1, 1, 4 * units)
    frames, h, c = d.input("INT8", (steps, 1, 1, inputs)), d.input("INT8", row), d.input("INT8", row)
    matrices = [constant("INT8", d.random.integers(-127, 128, (4 * units, 1, 1, size))) for size in (inputs, units)]

    def part(x: Tensor, shape: Shape, *starts: int) -> Tensor:
        return d.add("SLICE", [x, sizes(*starts), sizes(*shape)], "INT8", shape)

    def project(x: Tensor, matrix: Tensor) -> Tensor:
        bias = constant("INT32", d.random.integers(-2000, 2000, 4 * units))
        operands = [x, matrix, bias, d.zero_point("INT8"), constant("INT8", [0])]
        sums = d.add("CONV2D", operands, "INT32", gates, (0,) * 4, (1, 1), (1, 1), False, DType.INT32)
        return d.narrow(sums, "INT8", by_channel=True)

    def plus(x: Tensor, y: Tensor) -> Tensor:
        wide = [widen(d, x, 2**19), widen(d, y, d.random.uniform(0.3, 1) * 2**19)]
        return d.narrow(d.add("ADD", wide, "INT32", x.shape), "INT8")

    for step in range(steps):
        sums = plus(project(part(frames, (1, 1, 1, inputs), step, 0, 0, 0), matrices[0]), project(h, matrices[1]))
        i, f, g, o = (table(d, part(sums, row, 0, 0, 0, gate * units)) for gate in range(4))
        c = plus(quantised_product(d, f, c), quantised_product(d, i, g))
        h = quantised_product(d, o, table(d, c))
    return h


def binary(name: str, elements: tuple[str, ...], result: str | None, d: Dice) -> Tensor:
    x, y, shape = d.pair(elements)
    return d.add(name, [x, y], result or x.element, shape, *[PROPAGATE] * name.endswith("IMUM"))


def mul(d: Dice) -> Tensor:
    x, y, shape = d.pair((*NUMBERS, "INT32"))
    needed = max((x.reach * y.reach).bit_length() - 31, 1)
    shift = d.among(0, needed + d.number(0, 9)) if x.element == "INT32" else 0
    return d.add("MUL", [x, y, constant("INT8", [shift])], "INT32", shape)


def intdiv(d: Dice) -> Tensor:
    x = d.operand(["INT32"])
    return d.add("INTDIV", [x, d.fresh("INT32", d.thinner(x.shape), *d.among((1, 300), (-9, -2)))], "INT32", x.shape)


def shift(name: str, d: Dice) -> Tensor:
    x = d.operand((*NUMBERS, "INT32"))
    amounts = d.fresh(x.element, d.thinner(x.shape), 0, BITS[x.element] - 1)
    return d.add(name, [x, amounts], x.element, x.shape, *[d.chance(0.5)] * name.startswith("ARITHMETIC"))


def unary(name: str, elements: tuple[str, ...], d: Dice) -> Tensor:
    x = d.operand(elements)
    zeros = [d.zero_point(x.element), d.zero_point(x.element)] if name == "NEGATE" else []
    return d.add(name, [x, *zeros], x.element, x.shape)


def cast(d: Dice) -> Tensor:
    x = d.operand(ANY)
    return d.add("CAST", [x], d.among(*(each for each in ANY if each != x.element)), x.shape)


def clamp(d: Dice, x: Tensor | None = None) -> Tensor:
    x = x or d.operand(NARROW)
    ends = d.among(limits(x.element)[0], d.number(-x.reach, 0)), d.among(limits(x.element)[1], d.number(0, x.reach - 1))
    least, most = (np.array(end, storage(x.element)).tobytes().ljust(8, b"\0") for end in ends)
    return d.add("CLAMP", [x], x.element, x.shape, least, most, PROPAGATE)


def table(d: Dice, x: Tensor | None = None) -> Tensor:
    x = x or d.operand(NARROW)
    if x.element == "INT8":
        return d.add("TABLE", [x, constant("INT8", d.values("INT8", (256,), -128, 127))], "INT8", x.shape)
    lowest = d.among(-32768, -16384, 0)
    points = constant("INT16", d.values("INT16", (513,), lowest, lowest + 32767))
    y = d.add("TABLE", [x, points], "INT32", x.shape)
    return d.rescale(y, "INT16", [2**-7], twice=d.chance(0.3)) if d.chance(0.6) else y


def select(d: Dice) -> Tensor:
    x, y, shape = d.pair(ANY)
    condition = d.known(lambda c: c.element == "BOOL" and c.shape == shape) or d.fresh("BOOL", d.thinner(shape))
    return d.add("SELECT", [condition, x, y], x.element, shape)


def reduction(name: str, elements: list[str], d: Dice, x: Tensor | None = None) -> Tensor:
    x = x or d.operand(elements, AXES)
    axis = d.number(0, len(x.shape) - 1)
    if name == "ARGMAX":
        return d.add(name, [x], "INT32", x.shape[:axis] + x.shape[axis + 1 :], axis, PROPAGATE)
    return d.add(name, [x], x.element, resized(x.shape, axis, 1), axis, *[PROPAGATE] * name.startswith("REDUCE_M"))


def concat(d: Dice) -> Tensor:
    x = d.operand(ANY, AXES)
    axis = d.number(0, len(x.shape) - 1)
    parts = [x, *(d.among(x, d.fresh(x.element, resized(x.shape, axis, d.size()))) for _ in range(d.number(0, 2)))]
    return d.add("CONCAT", parts, x.element, resized(x.shape, axis, sum(each.shape[axis] for each in parts)), axis)


def pad(d: Dice) -> Tensor:
    x = d.operand(ANY, AXES)
    ends = [d.among(0, 0, 1, 2) for _ in 2 * x.shape]
    shape = tuple(size + ends[2 * axis] + ends[2 * axis + 1] for axis, size in enumerate(x.shape))
    return d.add("PAD", [x, sizes(*ends), constant(x.element, d.values(x.element, (1,)))], x.element, shape)


def reverse(d: Dice) -> Tensor:
    x = d.operand(ANY, AXES)
    return d.add("REVERSE", [x], x.element, x.shape, d.number(0, len(x.shape) - 1))


def slice_of(d: Dice) -> Tensor:
    x = d.operand(ANY, AXES)
    shape = tuple(d.among(size, d.number(1, size)) for size in x.shape)
    starts = (d.among(0, d.number(0, size - kept)) for size, kept in zip(x.shape, shape, strict=True))
    return d.add("SLICE", [x, sizes(*starts), sizes(*shape)], x.element, shape)


def tile(d: Dice) -> Tensor:
    x = d.operand(ANY, AXES)
    copies = [d.among(1, 1, 2, 3) for _ in x.shape]
    return d.add("TILE", [x, sizes(*copies)], x.element, tuple(a * b for a, b in zip(x.shape, copies, strict=True)))


def transpose(d: Dice) -> Tensor:
    x = d.operand(ANY, AXES)
    order = tuple(map(int, d.random.permutation(len(x.shape))))
    return d.add("TRANSPOSE", [x], x.element, tuple(x.shape[axis] for axis in order), order)


def indexing(name: str, is_fixed: bool, d: Dice) -> Tensor:
    x = d.operand(NUMBERS, [3])
    batch, rows, depth = x.shape
    count = d.size() if name == "GATHER" else d.number(1, rows)
    picks = [[d.random.choice(rows, count, replace=name == "GATHER") for _ in range(batch)] for _ in range(INVOCATIONS)]
    indices = constant("INT32", picks[0]) if is_fixed else Tensor("INT32", list(np.array(picks, np.int32)))
    if name == "GATHER":
        return d.add(name, [x, indices], x.element, (batch, count, depth))
    return d.add(name, [x, indices, d.fresh(x.element, (batch, count, depth))], x.element, x.shape)


Layer = Callable[[Dice], Tensor]

# What every NPU runs.
LAYERS: dict[str, Layer] = {
    **{name.lower(): partial(convolution, name) for name in ("CONV2D", "CONV3D", "DEPTHWISE_CONV2D")},
    **{name.lower(): partial(pool, name) for name in ("AVG_POOL2D", "MAX_POOL2D")},
    **{name.lower(): partial(binary, name, ("INT32",), None) for name in ("ADD", "SUB", "MAXIMUM", "MINIMUM")},
    **{name.lower(): partial(binary, name, ("INT32",), "BOOL") for name in ("EQUAL", "GREATER", "GREATER_EQUAL")},
    **{name.lower(): partial(binary, name, ("BOOL",), None) for name in ("LOGICAL_AND", "LOGICAL_OR", "LOGICAL_XOR")},
    **{
        name.lower(): partial(shift, name)
        for name in ("LOGICAL_LEFT_SHIFT", "LOGICAL_RIGHT_SHIFT", "ARITHMETIC_RIGHT_SHIFT")
    },
    **{name.lower(): partial(unary, name, ("INT32",)) for name in ("ABS", "CLZ")},
    **{name.lower(): partial(unary, name, NUMBERS) for name in ("NEGATE", "BITWISE_NOT", "IDENTITY")},
    **{name.lower(): partial(reduction, name, [*NUMBERS]) for name in ("REDUCE_MAX", "REDUCE_MIN")},
    **{name.lower(): partial(reduction, name, ["BOOL"]) for name in ("REDUCE_ALL", "REDUCE_ANY")},
    **{name.lower(): partial(indexing, name, True) for name in ("GATHER", "SCATTER")},
    **{layer.__name__: layer for layer in (dense, transpose_conv2d, rescale, rescale_unsigned, cast, mul, select)},
    **{layer.__name__: layer for layer in (quantised_sum, quantised_product, quantised_reduction)},
    **{layer.__name__: layer for layer in (concat, pad, reverse, tile, transpose)},
    "argmax": partial(reduction, "ARGMAX", [*NARROW]),
    "clamp": clamp,
    "conv2d_varying": partial(convolution, "CONV2D", varies=True),
    "logical_not": partial(unary, "LOGICAL_NOT", ("BOOL",)),
    "matmul": partial(matmul, "INT8"),
    "reduce_sum": partial(reduction, "REDUCE_SUM", ["INT32"]),
    "reshape": reshape,
    "resize_bilinear": partial(resize, True),
    "resize_nearest": partial(resize, False),
    "slice": slice_of,
    "table": table,
    "unrolled_lstm": unrolled_lstm,
}

U85_LAYERS: dict[str, Layer] = {
    **{name.lower(): partial(binary, name, NUMBERS, None) for name in ("BITWISE_AND", "BITWISE_OR", "BITWISE_XOR")},
    **{f"{name.lower()}_varying": partial(indexing, name, False) for name in ("GATHER", "SCATTER")},
    "intdiv": intdiv,
    "matmul_i16": partial(matmul, "INT16"),
}

# What exporters write most.
USUAL = (
    "conv2d",
    "dense",
    "depthwise_conv2d",
    "quantised_sum",
    "quantised_product",
    "table",
    "reshape",
    "transpose",
    "slice",
)


def add_layer(d: Dice, layer: Layer, most_bytes: int) -> Tensor | None:
    """Leaves the model as it was if the result is undefined or large."""
    count = len(d.model.operations)
    with suppress(UndefinedError):
        if (result := layer(d)).samples[0].nbytes <= most_bytes:
            return result
    del d.model.operations[count:]
    return None
