"""SVDF, resource variables, and the LSTM cells that only LiteRT runs."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .builder import OMITTED, Graph, Op, Shape
from .case import Case, Results
from .layers import (
    add,
    conv_2d,
    dequantize,
    fully_connected,
    l2_normalization,
    quantize,
    signed_fraction,
    strided_slice,
    sub,
)
from .quantization import FLOAT, Element, Format, spanning
from .recurrent import BIASES, NORMS, PEEPHOLES, PROJECTION, lstm, svdf
from .runtimes import litert
from .variables import Variable, call_once, rows_of


def _delay(graph: Graph, element: Element, initial: str) -> Results:
    """The input less the one before. `initial` is "varied", "even" (but not zero) or "none"."""
    x = graph.input((2, 5, 7), element)
    first = {"varied": x.samples[0], "even": np.full(x.shape, 0.5), "none": None}[initial]
    previous = Variable("previous", x, first, None if first is None else call_once(graph))
    result = sub(x, previous.read())
    previous.assign(x)
    return result


def _streaming(graph: Graph, element: Element) -> Results:
    x = graph.input((1, 1, 5, 6), element)
    like = rows_of(x, 2)
    history = Variable("history", like, np.zeros(like.shape), call_once(graph))
    options = schema.ConcatenationOptionsT(axis=1)
    window = graph.apply(Op.CONCATENATION, [history.read(), x], options, x.format)
    history.assign(strided_slice(window, (slice(None), slice(1, None), slice(None), slice(None))))
    return conv_2d(window, 9, (3, 1), padding="VALID")


def _several_accesses(graph: Graph) -> Results:
    """Two variables trade values, and one is read and assigned again and again."""
    x = graph.input((3, 17), np.int8)
    setup = call_once(graph)
    first, second = (Variable(name, x, x.samples[at], setup) for at, name in enumerate(("first", "second")))
    constant = Variable("constant", x, x.samples[2], setup)
    old, other = first.read(), second.read()
    again = first.read()
    first.assign(x)
    between = first.read()
    second.assign(old)
    first.assign(quantize(add(other, between), x.format))
    return sub(again, first.read()), old, add(second.read(), constant.read())


def _round_trip(graph: Graph, element: Element, rescales: bool) -> Results:
    """A variable of floats, as the converter leaves in a stateful layer. It is also read after it is assigned."""
    x = graph.input((3, 17), element)
    real = replace(x, format=FLOAT)
    state = Variable("state", real, 0.5 * x.samples[0], call_once(graph))
    total = add(quantize(state.read(), element if rescales else x.format), x)
    state.assign(dequantize(quantize(total, x.format)))
    return sub(quantize(state.read(), element if rescales else x.format), x), total


def _across_islands(graph: Graph) -> Results:
    """`early` is overwritten before its old value is used; `late` is read an island before it is assigned."""
    x = graph.input((3, 17), signed_fraction(np.int8))
    setup = call_once(graph)
    early, late = (Variable(name, x, np.zeros(x.shape), setup) for name in ("early", "late"))
    before = early.read()
    early.assign(x)
    direction = l2_normalization(add(late.read(), x))
    late.assign(quantize(sub(direction, before), x.format))
    return add(add(late.read(), before), early.read())


def _one_on_cpu(graph: Graph) -> Results:
    x = graph.input((3, 17), np.int8)
    setup = call_once(graph)
    kept, left = (Variable(name, x, x.samples[at], setup) for at, name in enumerate(("kept", "left")))
    result = add(kept.read(), l2_normalization(left.read()))
    left.assign(quantize(result, x.format))
    kept.assign(x)
    return result, add(l2_normalization(left.read()), x)


def _svdf(graph: Graph, batch: int, **settings: Any) -> Results:
    return svdf(graph.input((batch, 13), np.int8), 19, **settings)


def _wrapping_svdf(graph: Graph) -> Results:
    """The state saturates and the time weights are large, so that some sums overflow 32 bits."""
    x = graph.input((3, 13), np.int8)
    return svdf(x, 19, state=spanning(np.int16, -0.3, 0.3), largest=32767, rank=12, result=spanning(np.int8, -1, 1))


def _cell(graph: Graph, shape: Shape, units: int, **settings: Any) -> Results:
    return lstm(graph.input(shape, np.int8), units, **settings)


def _quiet(graph: Graph) -> Results:
    """The sums fill a hundredth of their range, so their variance has few bits."""
    return lstm(graph.input((2, 3, 7), np.int8), 37, layer_norm=True, sum_reach=600)


def _cells() -> Iterator[tuple[str, Callable[[Graph], Results]]]:
    """Every combination of the optional parts, by turns in each form of the operator."""
    parts = ("cifg", "peephole", "projection", "layer_norm")
    forms: tuple[tuple[str, Shape], ...] = (("", (2, 3, 7)), ("step", (5, 7)), ("time_major", (3, 2, 7)))
    for turn, chosen in enumerate(itertools.product((False, True), repeat=len(parts))):
        form, shape = forms[(turn + 1) % len(forms)]
        settings: dict[str, Any] = dict(zip(parts, chosen, strict=True))
        name = "_".join(filter(None, [form, *itertools.compress(parts, chosen)]))
        if settings["projection"]:  # LiteRT's peepholes go wrong if the projection changes the width
            settings["projection"] = 13 if settings["peephole"] else 9
        yield name, partial(_cell, shape=shape, units=13, time_major=form == "time_major", **settings)
    sequence = partial(_cell, shape=(2, 3, 7), units=16)
    yield "clips", partial(sequence, projection=11, projection_clip=0.3, cell_clip=0.6, cell_exponent=-15)
    yield (
        "step_clips",
        partial(_cell, shape=(5, 7), units=16, peephole=True, projection=16, projection_clip=0.3, cell_clip=0.6),
    )
    yield "saturating", partial(sequence, cifg=True, peephole=True, gain=6, cell_exponent=-10)
    yield "quiet_layer_norm", _quiet


def _without(slot: int, **settings: Any) -> Callable[[Graph], Results]:
    def build(graph: Graph) -> Results:
        result = lstm(graph.input((1, 4, 7), np.int8), 5, **settings)
        graph.record.operators[-1].inputs[slot] = OMITTED
        return fully_connected(result, 3)

    return build


def recurrent_cases() -> Iterator[Case]:
    for name, element in (("i8", np.int8), ("i16", np.int16)):
        for initial in ("varied", "even", "none"):
            yield Case(f"npu_variable_{initial}_{name}", partial(_delay, element=element, initial=initial))
        yield Case(f"npu_variable_streaming_{name}", partial(_streaming, element=element))
        yield Case(f"npu_variable_of_floats_{name}", partial(_round_trip, element=element, rescales=False))
    yield Case("npu_variable_of_floats_rescaled_i8", partial(_round_trip, element=np.int8, rescales=True))
    yield Case("npu_variable_several_accesses_i8", _several_accesses)
    yield Case("mixed_variables_across_islands", _across_islands)
    yield Case("mixed_variable_on_cpu", _one_on_cpu)

    narrow, wide = spanning(np.int8, -2.5, 4), spanning(np.int16, -4, 4)
    yield Case("npu_svdf_i8", partial(_svdf, batch=1, state=narrow, largest=127))
    yield Case("npu_svdf_rank2_batch3_i8", partial(_svdf, batch=3, state=narrow, largest=127, rank=2))
    yield Case("npu_svdf_no_history_i8", partial(_svdf, batch=2, state=Format(np.int8, (0.03,)), largest=127, memory=1))
    yield Case("npu_svdf_i16", partial(_svdf, batch=1, state=wide, largest=512))
    yield Case("npu_svdf_rank3_batch2_i16", partial(_svdf, batch=2, state=wide, largest=512, rank=3))
    yield Case("npu_svdf_large_weights_i16", partial(_svdf, batch=2, state=wide, largest=8000))
    yield Case("npu_svdf_wrapping_i16", _wrapping_svdf)

    for name, body in _cells():
        yield Case(f"litert_lstm_{name}", body, litert)
    yield Case("cpu_lstm_half_input_gate", _without(BIASES), None)
    yield Case("cpu_lstm_half_peephole", _without(PEEPHOLES + 2, peephole=True), None)
    yield Case("cpu_lstm_half_projection", _without(PROJECTION, projection=5), None)
    yield Case("cpu_lstm_half_layer_norm", _without(NORMS, layer_norm=True), None)
