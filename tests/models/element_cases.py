"""Elementwise operators and reductions. The reference is tflite-micro, or LiteRT where that has no sound kernel."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .builder import Graph, Op, Shape, Tensor
from .case import Case, Results
from .elements import leaky, plain, prelu, real, reduce
from .layers import add, constant, conv_2d, dequantize, logistic, mul, quantize, reshape, softmax, sub, tanh
from .quantization import BOOL, FLOAT, INDEX, Element, Format, limits, spanning
from .rearrange import gather, split
from .runtimes import Runtime, litert, tflite_micro

_I8, _U8, _I16 = np.int8, np.uint8, np.int16
_SUFFIXES: dict[Element, str] = {_I8: "i8", _U8: "u8", _I16: "i16"}
_IMAGE = (1, 6, 5, 9)
_MICRO: dict[Element, Runtime] = {_I8: tflite_micro, _I16: tflite_micro}
_EACH: dict[Element, Runtime] = _MICRO | {_U8: litert}
_LITERT: dict[Element, Runtime] = {_I8: litert, _I16: litert}
_MICRO_I8: dict[Element, Runtime] = {_I8: tflite_micro}


def _cases(
    name: str,
    body: Callable[[Tensor], Results],
    runtimes: dict[Element, Runtime],
    shape: Shape = _IMAGE,
    reach: float = 3,
) -> Iterator[Case]:
    def build(element: Element, graph: Graph) -> Results:
        return body(graph.input(shape, element, reach))

    for element, runtime in runtimes.items():
        prefix = "" if name.startswith(("u85_", "mixed_")) else "npu_"
        yield Case(f"{prefix}{name}_{_SUFFIXES[element]}", partial(build, element), runtime, sparse=True)


def _other(x: Tensor, shape: Shape | None = None, reach: float = 2) -> Tensor:
    return x.graph.input(shape or x.shape, x.format.element, reach)


def _integers(x: Tensor, values: Any, stored: Format = INDEX) -> Tensor:
    return x.graph.constant("integers", np.array(values), stored)


def _cast(x: Tensor, element: Any) -> Tensor:
    return plain(Op.CAST, [x], Format(element))


def _positive(x: Tensor) -> Tensor:
    return x.graph.apply(Op.ABS, [x], None, spanning(x.format.element, 0, float(np.max(np.abs(x.samples)))))


def _rectifiers() -> Iterator[Case]:
    yield from _cases("relu", lambda x: [real(Op.RELU, x), plain(Op.RELU, [x], x.format)], _EACH)
    yield from _cases("relu6_rescaled", lambda x: real(Op.RELU6, x), _EACH, reach=9)
    yield from _cases(
        "relu_to_1",
        lambda x: [real(Op.RELU_N1_TO_1, x), real(Op.RELU_0_TO_1, x)],
        {_I8: litert, _U8: litert},
        reach=1.5,
    )
    yield from _cases("abs", lambda x: [real(Op.ABS, x), plain(Op.ABS, [x], x.format)], _MICRO)
    yield from _cases("neg_rescaled", lambda x: real(Op.NEG, _plain_gain(x)), _LITERT)
    yield from _cases(
        "leaky_relu",
        lambda x: [leaky(x, 0.2), leaky(x, 0.3, x.format), leaky(x, 1.7), leaky(x, -0.5, x.format)],
        _EACH,
    )
    yield from _cases("prelu", lambda x: [prelu(x, -0.7, 0.9), prelu(x, 0, 1.6), prelu(x, -1.5, 1.5)], _EACH)
    yield from _cases("prelu_shapes", lambda x: [prelu(x, 0.1, 0.4, ()), prelu(x, -1, 1, (6, 1, 9))], _MICRO)
    yield from _cases("prelu_image", lambda x: [prelu(x, -0.7, 0.9), prelu(x, -1.5, 1.5)], _MICRO_I8, (1, 12, 11, 8))
    yield from _cases("prelu_run_time_alpha", lambda x: real(Op.PRELU, x, x.graph.input((9,), _I8)), _MICRO)


def _plain_gain(x: Tensor) -> Tensor:
    """Saturates some values at both ends."""
    return quantize(x, Format(x.format.element, (x.format.scale * 0.9,), x.format.zero_point))


def _through_floats(x: Tensor, *codes: int) -> Tensor:
    x = dequantize(x)
    for code in codes:
        x = x.graph.apply(code, [x], None, FLOAT)
    y = quantize(reshape(x, (x.shape[1], -1)), _I8)
    return add(y, constant(x.graph, y.shape[1:], _I8))


def _split_floats(x: Tensor) -> Results:
    first, _, third = split(dequantize(x), 2, 3)
    return [quantize(part, _I8) for part in (first, *split(third, 1, 2))]


def _gelu(x: Tensor) -> Results:
    return [real(Op.GELU, x, options=schema.GeluOptionsT(approximate=form)) for form in (False, True)]


def _unary_chain(x: Tensor) -> Tensor:
    y = conv_2d(x, 11, (1, 1), activation="RELU6")
    y = reshape(add(y, constant(x.graph, (), _I8)), (30, 11))
    y = real(Op.HARD_SWISH, mul(y, logistic(y)))
    return quantize(tanh(sub(constant(x.graph, (1,), _I8), real(Op.ABS, y))), _U8)


def _clamped_sum(x: Tensor) -> Tensor:
    y = add(x, _other(x))
    y = plain(Op.MINIMUM, [y, x.graph.constant("bound", np.array(1.5), y.format)], y.format)
    return plain(Op.RELU, [plain(Op.QUANTIZE, [y], y.format)], y.format)


def _curves() -> Iterator[Case]:
    yield from _cases("hard_swish", lambda x: real(Op.HARD_SWISH, x), {_I8: tflite_micro, _U8: litert}, reach=6)
    yield from _cases("elu", lambda x: real(Op.ELU, x), _MICRO_I8)
    yield from _cases("exp", lambda x: real(Op.EXP, x), _LITERT, reach=2)
    yield from _cases("log", lambda x: plain(Op.LOG, [x], spanning(x.format.element, -6, 2)), _LITERT)
    yield from _cases("gelu", _gelu, _LITERT | {_U8: litert})
    yield from _cases("sqrt", lambda x: real(Op.SQRT, _positive(x)), {_I8: litert})
    yield from _cases("mixed_sqrt", lambda x: real(Op.SQRT, _positive(x)), {_I16: litert})
    yield from _cases("rsqrt", lambda x: plain(Op.RSQRT, [_positive(x)], spanning(x.format.element, 0, 5)), _MICRO)
    yield from _cases("squash", lambda x: [plain(Op.TANH, [x], Format(_U8, (1 / 128,), 128))], {_U8: litert})
    yield from _cases(
        "softmax_rows",
        lambda x: plain(Op.SOFTMAX, [x], Format(_U8, (1 / 256,)), options=schema.SoftmaxOptionsT(beta=1)),
        {_U8: litert},
    )
    yield from _cases("softmax_folded_rows", softmax, _MICRO, (14, 37), reach=6)
    yield from _cases("unary_chain", _unary_chain, _MICRO_I8)
    yield from _cases("clamped_sum", _clamped_sum, _MICRO)
    chains = (Op.ABS, Op.SQRT), (Op.SIN, Op.EXP), (Op.SQUARE, Op.COS, Op.NEG), (Op.LOGISTIC, Op.LOG), (Op.TANH, Op.ELU)
    yield from _cases("through_floats", lambda x: [_through_floats(x, *codes) for codes in chains], _MICRO_I8)
    yield from _cases("split_floats", _split_floats, _MICRO_I8, (3, 4, 12))


def _extremes(x: Tensor) -> Results:
    return [plain(Op.MAXIMUM, [_other(x, (5, 1)), x], x.format), plain(Op.MINIMUM, [x, _other(x)], x.format)]


def _squared_differences(x: Tensor) -> Results:
    others = _other(x), _other(x, (6, 5, 1), 5), x.graph.input((9,), x.format)
    return [real(Op.SQUARED_DIFFERENCE, x, y) for y in others]


def _i32_arithmetic(x: Tensor) -> Results:
    a, b = _cast(x, np.int32), _cast(_other(x, (5, 1)), np.int32)
    relu = schema.ActivationFunctionType.RELU
    return [
        plain(Op.ADD, [a, b], INDEX, options=schema.AddOptionsT(fusedActivationFunction=relu)),
        plain(Op.SUB, [b, a], INDEX, options=schema.SubOptionsT(fusedActivationFunction=relu)),
        plain(Op.MUL, [a, b], INDEX, options=schema.MulOptionsT(fusedActivationFunction=relu)),
        plain(Op.MAXIMUM, [plain(Op.MINIMUM, [a, _integers(x, 20000)], INDEX), b], INDEX),
    ]


def _i32_with_scales(x: Tensor) -> Results:
    a, b = (plain(Op.CAST, [y], Format(np.int32, (scale,))) for y, scale in ((x, 0.01), (_other(x), 0.003)))
    stored = Format(np.int32, (0.02,))
    return [
        plain(Op.ADD, [a, b], stored, options=schema.AddOptionsT()),
        plain(Op.MUL, [a, b], stored, options=schema.MulOptionsT()),
        plain(Op.NEG, [a], stored),
        plain(Op.ABS, [_cast(x, np.int32)], INDEX),
    ]


def _i32_quantize(x: Tensor) -> Results:
    wide = quantize(x, Format(np.int32, (x.format.scale / 1234.5,), 77))
    return [wide, quantize(wide, _I8), quantize(wide, _I16)]


def _overflowing_product(x: Tensor) -> Tensor:
    """The reference shifts the product left within 32 bits, which here leaves only its low 16."""
    y = _other(x)
    stored = Format(_I16, (x.format.scale * y.format.scale / 40_000,))
    wrapped = plain(Op.MUL, [x, y], stored, options=schema.MulOptionsT())
    return plain(Op.MINIMUM, [wrapped, x], x.format)


def _division(x: Tensor) -> Results:
    a = _cast(x, np.int32)
    divisors = _integers(x, [3, -7, 100, 1, -1, 255, 12, -30, 2])
    return plain(Op.DIV, [a, divisors], INDEX, options=schema.DivOptionsT())


def _quantised_division(x: Tensor) -> Tensor:
    """No divisor is zero, and the scales are such that the reference's shifts are defined."""
    stored = spanning(x.format.element, -4, 4)
    divisors = x.graph.random.uniform(0.3, 4, (5, 9)) * x.graph.random.choice((-1, 1), (5, 9))
    result = Format(x.format.element, (x.format.scale / stored.scale / 150,), stored.zero_point)
    return plain(Op.DIV, [x, x.graph.constant("divisors", divisors, stored)], result, options=schema.DivOptionsT())


def _huge_squashes(x: Tensor) -> Results:
    """At these scales the reference's arithmetic wraps on i16, and has no room for a curve on i8."""
    wide = x.format.element == _I16
    huge = plain(Op.MAXIMUM, [x, x], Format(x.format.element, (16.9 if wide else 4840,), x.format.zero_point))
    return [add(x, squash) for squash in (_squashed(Op.TANH, huge, tanh(x)), _squashed(Op.LOGISTIC, huge, logistic(x)))]


def _squashed(code: int, x: Tensor, like: Tensor) -> Tensor:
    result = x.graph.tensor("value", like.shape, like.format, like.samples)
    x.graph.operator(code, [x], [result])
    return result


def _casts(x: Tensor) -> Results:
    targets = [element for element in (_I8, _U8, _I16, np.int32, np.int64) if element != x.format.element]
    return [_cast(x, element) for element in targets]


def _narrowing_casts(x: Tensor) -> Results:
    wide = plain(Op.MUL, [_cast(x, np.int32), _integers(x, 65535)], INDEX, options=schema.MulOptionsT())
    return [_cast(wide, element) for element in (_I8, _U8, _I16)]


def _layer_norm(x: Tensor) -> Tensor:
    centred = sub(x, reduce(Op.MEAN, x, [-1]))
    variance = reduce(Op.MEAN, mul(centred, centred), [-1])
    return add(mul(mul(centred, real(Op.RSQRT, variance)), constant(x.graph, (24,), x.format.element)), x)


def _arithmetic() -> Iterator[Case]:
    yield from _cases("extremes", _extremes, _EACH)
    yield from _cases("squared_difference", _squared_differences, _MICRO)
    yield from _cases(
        "narrow_sums",
        lambda x: [add(x, x.graph.input(x.shape, x.format)), sub(x, _other(x, (9,)), "RELU"), add(_other(x, (9,)), x)],
        _MICRO_I8,
    )
    yield from _cases("i32_arithmetic", _i32_arithmetic, {_I16: tflite_micro})
    yield from _cases("i32_with_scales", _i32_with_scales, {_I16: litert})
    yield from _cases("i32_quantize", _i32_quantize, _MICRO)
    yield from _cases("u85_division", _division, {_I16: tflite_micro})
    yield from _cases("div", _quantised_division, {_I8: tflite_micro, _U8: litert})
    yield from _cases("huge_squashes", _huge_squashes, _MICRO)
    yield from _cases("overflowing_product", _overflowing_product, {_I16: tflite_micro})
    yield from _cases("casts", _casts, _LITERT | {_U8: litert}, (7, 11))
    yield from _cases("narrowing_casts", _narrowing_casts, {_I16: litert}, (7, 11))
    yield from _cases("layer_norm", _layer_norm, _MICRO, (1, 11, 24))


_RELATIONS = Op.EQUAL, Op.NOT_EQUAL, Op.GREATER, Op.GREATER_EQUAL, Op.LESS, Op.LESS_EQUAL


def _comparisons(x: Tensor, scale: float | None = None) -> Results:
    """Both sides take few values, so that many are equal."""
    step = (limits(x.format.element)[1] + 1) // 2 * x.format.scale
    zero = 128 if x.format.element == _U8 else 0

    def coarse(y: Tensor, factor: float) -> Tensor:
        few = quantize(y, Format(x.format.element, (step,), zero))
        return plain(Op.MAXIMUM, [few, few], Format(x.format.element, (factor * (scale or 0.1),), zero))

    a, b = coarse(x, 1), coarse(_other(x, (5, 9), 3), 1 if scale is None else 1.37)
    return [plain(code, [a, b], BOOL) for code in _RELATIONS]


def _mask(x: Tensor, shape: Shape | None = None) -> Tensor:
    return plain(Op.LESS, [x.graph.input(shape or x.shape, _I8), x.graph.input(shape or x.shape, _I8)], BOOL)


def _logic(x: Tensor) -> Results:
    a, b = plain(Op.GREATER_EQUAL, [x, _other(x)], BOOL), _mask(x, (5, 9))
    both = plain(Op.LOGICAL_AND, [a, b], BOOL)
    return [
        plain(Op.LOGICAL_NOT, [plain(Op.LOGICAL_OR, [b, a], BOOL)], BOOL),
        plain(Op.EQUAL, [a, b], BOOL),
        _cast(_cast(both, np.int32), np.bool_),
        plain(Op.REDUCE_ANY, [both, _integers(x, [2])], BOOL, (1, 6, 9), schema.ReducerOptionsT()),
        plain(Op.REDUCE_ALL, [_mask(x, (40, 2)), _integers(x, [1])], BOOL, (40,), schema.ReducerOptionsT()),
    ]


def _selects(x: Tensor) -> Results:
    y = x.graph.input(x.shape, x.format)
    return [
        plain(Op.SELECT, [_mask(x), x, y], x.format),
        plain(Op.SELECT, [_mask(x, x.shape[:1]), x, y], x.format, x.shape),
        plain(Op.SELECT_V2, [_mask(x, (5, 1)), x.graph.input((4,), x.format), x], x.format),
    ]


def _decisions() -> Iterator[Case]:
    yield from _cases("comparisons", _comparisons, {_I8: tflite_micro, _U8: litert, _I16: litert}, (2, 5, 9))
    yield from _cases("comparisons_rescaled", partial(_comparisons, scale=0.0023), _MICRO_I8, (2, 5, 9))
    yield from _cases("logic", _logic, {_I8: litert})
    yield from _cases("select", _selects, _LITERT | {_U8: litert}, (6, 5, 4))


def _reductions_of(code: int, choices: Sequence[Sequence[int]], x: Tensor) -> Results:
    return [reduce(code, x, axes, keep=at % 2 == 0) for at, axes in enumerate(choices)]


def _indices(x: Tensor, element: Any = np.int32) -> list[Tensor]:
    kind = getattr(schema.TensorType, np.dtype(element).name.upper())

    def index(code: int, options: Any, axis: int) -> Tensor:
        shape = x.shape[:axis] + x.shape[axis + 1 :]
        return plain(code, [x, _integers(x, [axis])], Format(element), shape, options(outputType=kind))

    largest, least = (
        partial(index, Op.ARG_MAX, schema.ArgMaxOptionsT),
        partial(index, Op.ARG_MIN, schema.ArgMinOptionsT),
    )
    return [largest(len(x.shape) - 1), largest(0), least(len(x.shape) - 1)]


def _gathered(x: Tensor, element: Any) -> Results:
    """Each ARG_MAX gives indices that lie within its axis."""
    along_depth, along_first, _ = (replace(at, samples=[np.zeros(at.shape, element)]) for at in _indices(x, element))
    return [gather(x, along_depth, 2, 1), gather(x, along_first, 0), gather(x, along_depth, 2, 2)]


def _reductions() -> Iterator[Case]:
    image = [1, 2], [3], [1], [2, -1], [0, 2]
    for name, code in (("mean", Op.MEAN), ("sum", Op.SUM)):
        yield from _cases(name, partial(_reductions_of, code, image), _EACH, (2, 6, 5, 9))
    for name, code in (("max", Op.REDUCE_MAX), ("min", Op.REDUCE_MIN)):
        yield from _cases(
            f"reduce_{name}",
            partial(_reductions_of, code, [[1, 2], [3], [0, 2]]),
            {_I8: tflite_micro, _I16: litert},
            (2, 3, 2, 9),
        )
    yield from _cases(
        "mean_rank_6", partial(_reductions_of, Op.MEAN, [[0, 2, 4], [1, 1, 5]]), _MICRO, (2, 3, 2, 3, 2, 4)
    )
    yield from _cases("mean_tall", partial(_reductions_of, Op.MEAN, [[1, 2]]), _MICRO_I8, (1, 260, 1, 6))
    yield from _cases("arg_max", _indices, {_I8: tflite_micro}, (9, 3, 14))
    yield from _cases("u85_gather", partial(_gathered, element=np.int32), {_I8: litert}, (4, 3, 7))
    yield from _cases("u85_gather_long", partial(_gathered, element=np.int64), {_I8: litert}, (4, 3, 7))
    yield from _cases("arg_max_long", partial(_indices, element=np.int64), {_U8: litert}, (9, 140))


def element_cases() -> Iterator[Case]:
    for group in (_rectifiers, _curves, _arithmetic, _decisions, _reductions):
        yield from group()
