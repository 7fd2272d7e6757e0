"""Rare combinations of types, shapes and scales, of the kinds that the fuzzer finds."""

from collections.abc import Iterator

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .builder import Graph, Op
from .case import Case, Results
from .elements import plain
from .layers import add, average_pool_2d, max_pool_2d, sub, tanh
from .quantization import BOOL, INDEX, Format
from .rearrange import index
from .runtimes import litert
from .window_cases import resize


def _equal_as_reals(graph: Graph) -> Results:
    """The reference rounds both sides to 1/256, so with these scales many different values are equal."""
    a, b = (graph.input((7, 9), Format(np.int16, (scale,))) for scale in (2e-7, 3e-7))
    return [plain(code, [a, b], BOOL) for code in (Op.EQUAL, Op.NOT_EQUAL)]


def _wide_extremes(graph: Graph) -> Results:
    x = graph.input((5, 9, 6), INDEX)
    return [
        plain(Op.REDUCE_MAX, [x, index(graph, [0, 2])], INDEX, (9,), schema.ReducerOptionsT()),
        plain(Op.REDUCE_MIN, [x, index(graph, [1])], INDEX, (5, 6), schema.ReducerOptionsT()),
        plain(Op.ARG_MIN, [x, index(graph, [1])], INDEX, (5, 6), schema.ArgMinOptionsT(schema.TensorType.INT32)),
    ]


def _arg_max_of_rows(graph: Graph) -> Results:
    """One column of results would fill microblocks better as one row."""
    x = graph.input((6, 23), np.int8)
    return plain(Op.ARG_MAX, [x, index(graph, [-1])], INDEX, (6,), schema.ArgMaxOptionsT(schema.TensorType.INT32))


def _coarse_hard_swish(graph: Graph) -> Results:
    """The last shift is of more than 15 bits. The sum only makes the result varied."""
    x, stored = graph.input((9, 11), Format(np.int8, (0.012,))), Format(np.int8, (64.0,))
    options = schema.AddOptionsT(potScaleInt16=False)
    return plain(Op.ADD, [plain(Op.HARD_SWISH, [x], stored), graph.input(x.shape, stored)], stored, options=options)


def _one_row_resized(graph: Graph) -> Results:
    """In float32, the two weights of the only row do not sum to 1."""
    y = resize(graph.input((3, 1, 2, 10), np.uint8), (3, 4), "bilinear")
    return add(y, y)


def _in_place_on_inputs(graph: Graph) -> Results:
    """The result overwrites one input, so it cannot also slide over the other."""
    return sub(graph.input((1, 32, 8, 12), np.int8), graph.input((1, 32, 8, 12), np.int8))


def _tall_window(graph: Graph) -> Results:
    """It runs with height and width exchanged when whole, but not in a cascade."""
    return max_pool_2d(graph.input((1, 19, 2, 16), np.int8), (10, 1), (2, 2), "SAME")


def _skipping_point(graph: Graph) -> Results:
    """A window of one tap with one output is not elementwise."""
    return average_pool_2d(tanh(graph.input((3, 2, 1, 21), np.int8)), (1, 1), (2, 2), activation="RELU_N1_TO_1")


def _one_long_row(graph: Graph) -> Results:
    """Long enough to be folded, with no other row beside it."""
    x = graph.input((1, 576), np.int8)
    return plain(Op.ARG_MAX, [x, index(graph, [1])], INDEX, (1,), schema.ArgMaxOptionsT(schema.TensorType.INT32))


def corner_cases() -> Iterator[Case]:
    yield Case("npu_equal_as_reals_i16", _equal_as_reals, litert)
    yield Case("npu_extremes_i32", _wide_extremes, litert, sparse=True)
    yield Case("npu_any_setup_arg_max_i8", _arg_max_of_rows)
    yield Case("npu_hard_swish_coarse_i8", _coarse_hard_swish)
    yield Case("mixed_resize_one_row_u8", _one_row_resized, litert)
    yield Case("npu_skipping_point_i8", _skipping_point)
    yield Case("npu_arg_max_one_long_row_i8", _one_long_row)
    yield Case("npu_any_setup_in_place_i8", _in_place_on_inputs)
    yield Case("npu_any_setup_tall_window_i8", _tall_window, sparse=True)
