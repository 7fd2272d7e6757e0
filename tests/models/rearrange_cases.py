"""Models that rearrange, or have constants to fold. LiteRT is the reference where tflite-micro has no kernel."""

from collections.abc import Callable, Iterator

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from . import rearrange as r
from .builder import Graph, Op, Shape, Tensor
from .case import Case, Results
from .layers import (
    add,
    calibrated,
    constant,
    conv_2d,
    depthwise_conv_2d,
    l2_normalization,
    max_pool_2d,
    mul,
    strided_slice,
    tanh,
    weights,
)
from .quantization import FLOAT, INDEX, Element, Format
from .recurrent import lstm
from .runtimes import Runtime, litert, tflite_micro

_TO_NCHW, _TO_NHWC = (0, 3, 1, 2), (0, 2, 3, 1)


def _case(
    name: str,
    shape: Shape,
    body: Callable[[Tensor], Results],
    stored: Element | Format = np.int8,
    reference: Runtime = tflite_micro,
) -> Case:
    element = np.dtype(stored.element if isinstance(stored, Format) else stored)
    return Case(
        f"npu_{name}_{element.kind}{8 * element.itemsize}", lambda graph: body(graph.input(shape, stored)), reference
    )


def _twin(x: Tensor, shape: Shape | None = None) -> Tensor:
    return x.graph.input(shape or x.shape, x.format)


def _scalar(x: Tensor, real: float) -> Tensor:
    return x.graph.constant("value", np.array(real), x.format)


def _spatial(top: int, bottom: int, left: int, right: int) -> r.Margins:
    return (0, 0), (top, bottom), (left, right), (0, 0)


def _pads() -> Iterator[Case]:
    def valid(x: Tensor) -> Tensor:
        return conv_2d(x, 5, (3, 3), padding="VALID")

    yield _case("pad_every_axis", (3, 6, 7, 9), lambda x: r.pad(x, ((1, 0), (0, 1), (1, 0), (1, 1))))
    yield _case("pad_row", (131,), lambda x: r.pad(x, ((67, 3),)), np.int16)
    yield _case("pad_row", (7, 9), lambda x: r.pad(x, ((1, 0), (0, 2))), INDEX)
    yield _case("pad_run_time_value", (9, 11), lambda x: r.pad(x, ((1, 2), (3, 0)), _twin(x, (1,))), np.uint8, litert)
    yield _case("pad_conv", (1, 6, 5, 3), lambda x: valid(r.pad(x, _spatial(2, 0, 1, 1))))
    yield _case("pad_beyond_window", (1, 6, 7, 3), lambda x: valid(r.pad(x, _spatial(3, 1, 0, 4))))
    yield _case("pad_other_value_conv", (1, 6, 5, 3), lambda x: valid(r.pad(x, _spatial(1, 1, 1, 1), _scalar(x, 0.7))))
    yield _case(
        "pad_padded_depthwise",
        (1, 7, 6, 5),
        lambda x: depthwise_conv_2d(r.pad(x, _spatial(1, 0, 1, 2)), (5, 5), stride=(2, 2)),
        np.int16,
    )
    yield _case("pad_max_pool", (1, 7, 6, 5), lambda x: max_pool_2d(r.pad(x, _spatial(1, 1, 1, 1)), (2, 2), (2, 2)))
    yield _case(
        "pad_lowest_max_pool",
        (1, 7, 6, 5),
        lambda x: max_pool_2d(r.pad(x, _spatial(1, 1, 1, 1), _scalar(x, -9)), (3, 3), (2, 2)),
    )
    yield _case("mirror_reflect", (2, 5, 4, 3), lambda x: r.mirror_pad(x, ((0, 1), (2, 4), (1, 0), (2, 1)), False))
    yield _case("mirror_symmetric", (5, 7), lambda x: r.mirror_pad(x, ((5, 1), (3, 2)), True), np.int16, litert)


def _joins() -> Iterator[Case]:
    def branches(x: Tensor) -> Tensor:
        left = conv_2d(x, 19, (1, 1))
        return conv_2d(r.concatenation([left, _twin(left, (1, 4, 3, 5)), left], -1), 7, (3, 3))

    def rescaled(x: Tensor) -> Tensor:
        return r.concatenation([x, x.graph.input((3, 40), np.uint8, 3)], 1, Format(np.uint8, (0.021,), 131))

    yield _case("concat_depth", (1, 4, 3, 5), branches)
    yield _case("concat_rank_6", (2, 1, 3, 2, 2, 3), lambda x: r.concatenation([x, _twin(x)], 3), np.int16, litert)
    yield _case("concat_rescaled", (3, 50), rescaled, np.uint8, litert)
    yield _case("concat_constant", (3, 9), lambda x: r.concatenation([r.index(x.graph, [[7]] * 3), x], 1), INDEX)
    yield _case("pack", (3, 4, 5), lambda x: r.pack([x, _twin(x), x], 1))
    yield _case("pack_last_axis", (5, 9, 8), lambda x: r.pack([x, _twin(x)], -1))
    yield _case("unpack", (7, 3, 9), lambda x: r.unpack(x, 1))
    yield _case("split", (2, 5, 12), lambda x: r.split(x, -1, 3), np.int16)
    yield _case("split_sizes", (9, 4, 7), lambda x: r.split_v(x, 0, (2, 3, -1)))
    yield _case("slice_box", (3, 5, 4, 2, 7), lambda x: r.box(x, (1, 0, 1, 0, 2), (-1, 4, 2, 2, -1)))
    yield _case("squeeze_expand", (1, 9, 1, 7), lambda x: r.expand_dims(r.squeeze(x, (0, 2)), -1))
    items = np.s_[None, -1, ..., None, 4:0:-2, 1]
    yield _case("slice_every_mask", (2, 7, 3, 5, 2), lambda x: strided_slice(x, items), reference=litert)


def _through_nchw(x: Tensor) -> Tensor:
    """As PyTorch's exports go from one convolution to the next."""
    planes = r.transpose(conv_2d(x, 6, (1, 1)), _TO_NCHW)
    planes = add(tanh(planes), mul(planes, constant(x.graph, (6, 1, 1), np.int8)))
    planes = r.pad(r.concatenation([planes, planes], 1), ((0, 0), (0, 0), (1, 1), (1, 1)))
    return conv_2d(r.transpose(planes, _TO_NHWC), 5, (3, 3), padding="VALID")


def _bidirectional(x: Tensor) -> Results:
    return lstm(x, 9), r.reverse(lstm(r.reverse(x, (1,)), 9), (1,))


def _orders() -> Iterator[Case]:
    yield _case("transpose_planes", (1, 3, 19, 17), lambda x: r.transpose(x, _TO_NHWC))
    yield _case("transpose_to_planes", (1, 17, 19, 3), lambda x: r.transpose(x, _TO_NCHW))
    yield _case("transpose_matrices", (2, 19, 37), lambda x: r.transpose(x, (0, 2, 1)), np.int16)
    yield _case("transpose_matrix", (5, 9), lambda x: r.transpose(x, (1, 0)), INDEX, litert)
    yield _case("transpose_rank_6", (2, 3, 2, 2, 3, 4), lambda x: r.transpose(x, (4, 0, 5, 2, 1, 3)), np.uint8, litert)
    yield _case("transpose_one_operand", (21, 18), lambda x: add(r.transpose(x, (1, 0)), _twin(x, (18, 21))))
    yield _case("transpose_and_back", (1, 5, 4, 3), _through_nchw)
    yield _case("reverse_depth", (23, 40), lambda x: r.reverse(x, (1,)))
    yield _case("reverse_rows_and_columns", (2, 4, 5, 3), lambda x: r.reverse(x, (1, 2)), np.int16)
    yield _case("lstm_bidirectional", (2, 5, 7), _bidirectional)
    yield _case("depth_to_space", (2, 3, 2, 12), lambda x: r.depth_to_space(conv_2d(x, 12, (1, 1)), 2))
    yield _case("space_to_depth", (2, 6, 3, 2), lambda x: r.space_to_depth(x, 3))
    # tflite-micro pads with a value that it never sets.
    for stored in (Format(np.int8, (0.02,)), Format(np.uint8, (0.02,), 99)):
        yield _case(
            "space_to_batch", (2, 5, 7, 3), lambda x: r.space_to_batch(x, (2, 3), ((1, 0), (0, 2))), stored, litert
        )
    yield _case("batch_to_space", (12, 3, 2, 3), lambda x: r.batch_to_space(x, (3, 2), ((1, 1), (0, 1))))
    yield _case("batch_to_space_rank_3", (4, 7, 3), lambda x: r.batch_to_space(x, (2,), ((1, 2),)))


def _picks() -> Iterator[Case]:
    def gather(indices: object, axis: int, batch_axes: int = 0) -> Callable[[Tensor], Tensor]:
        return lambda x: r.gather(x, r.index(x.graph, indices), axis, batch_axes)

    yield _case("tile", (3, 4, 5), lambda x: r.tile(x, (2, 1, 3)), reference=litert)
    yield _case("broadcast_depth", (45, 1), lambda x: r.broadcast_to(x, (2, 45, 12)), reference=litert)
    yield _case("fill_between", (9, 40), lambda x: r.concatenation([x, r.fill(_scalar(x, 0.5), (7, 40))], 0))
    yield _case("gather_runs", (9, 11), gather([[1, 2, 3], [8, 6, 4], [0, 0, 5]], 0))
    yield _case("gather_depth", (7, 13), gather([5, 0, 12, 3, 3, 9, 1, 7, 2, 11, 4], -1))
    yield _case("gather_one", (5, 3, 11), gather(2, 1), np.int16, litert)
    yield _case("gather_batches", (2, 3, 5, 4), gather([[4, 0, 1], [2, 2, 3]], 2, 1))
    scattered = [[2, 1], [0, 0], [0, 1], [1, 0], [2, 0]]
    yield _case("scatter", (5, 13), lambda x: r.scatter_nd(x, scattered, (4, 2, 13)), reference=litert)


def _computed_shape(x: Tensor) -> Tensor:
    rows = r.box(r.shape_of(x), (0,), (1,))
    sizes = r.concatenation([r.pack([r.rank_of(x)], 0), rows, r.index(x.graph, [-1])], 0)
    return r.moved(Op.RESHAPE, add(x, x), [sizes], lambda a: a.reshape(a.ndim, len(a), -1))


def _shape_from_an_unknown_operator(x: Tensor) -> Tensor:
    sizes = r.moved(Op.CUMSUM, r.index(x.graph, [6, 6]), [0], np.cumsum, schema.CumsumOptionsT())
    return r.moved(Op.RESHAPE, add(x, x), [sizes], lambda a: a.reshape(6, 12))


def _transposed_weights(x: Tensor) -> Results:
    matrix = r.transpose(weights(x, (x.shape[-1], 9), 1), (1, 0))

    def dense(rows: Tensor) -> Tensor:
        samples = [sample @ matrix.samples[0].T for sample in rows.samples]
        result = x.graph.tensor("value", samples[0].shape, calibrated(x)(np.stack(samples)), samples)
        x.graph.operator(Op.FULLY_CONNECTED, [rows, matrix, None], [result], schema.FullyConnectedOptionsT())
        return result

    return dense(x), dense(_twin(x))


def _quantised_constant(x: Tensor) -> Tensor:
    real = x.graph.constant("constant", x.graph.random.uniform(-1, 1, (2, x.shape[1])), FLOAT)
    codes = x.graph.tensor("value", real.shape, x.format, real.samples)
    x.graph.operator(Op.QUANTIZE, [real], [codes])
    return r.concatenation([codes, x], 0)


def _folded_for_the_cpu(graph: Graph) -> Results:
    """The output and a CPU operator each need a folded tensor."""
    x = graph.input((7, 11), np.int8)
    turned = r.transpose(graph.constant("constant", x.samples[0].T, x.format), (1, 0))
    normalised = l2_normalization(x)
    unit = graph.tensor("value", x.shape, normalised.format, normalised.samples)
    graph.operator(Op.L2_NORMALIZATION, [turned], [unit], schema.L2NormOptionsT())
    return add(normalised, unit), r.reverse(turned, (0,))


def _folds() -> Iterator[Case]:
    yield _case("fold_shape", (5, 6, 4), _computed_shape, reference=litert)
    yield _case("fold_unread_shape", (8, 9), _shape_from_an_unknown_operator, Format(np.int8, (0.02,)), litert)
    yield _case("fold_transposed_weights", (5, 13), _transposed_weights)
    yield _case("fold_quantize", (5, 13), _quantised_constant)
    yield Case("mixed_folded_for_the_cpu", _folded_for_the_cpu)


def rearrange_cases() -> Iterator[Case]:
    for cases in (_pads, _joins, _orders, _picks, _folds):
        yield from cases()
