"""Models that must run wholly on the NPU. Most come twice: NAME_i8 in int8, and NAME_i16 in 16x8."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from .builder import Graph, Shape, Tensor
from .case import Case, Results
from .layers import (
    add,
    average_pool_2d,
    constant,
    conv_2d,
    depthwise_conv_2d,
    fully_connected,
    logistic,
    max_pool_2d,
    mul,
    quantize,
    reshape,
    softmax,
    strided_slice,
    sub,
    tanh,
)
from .quantization import Element, Format
from .recurrent import lstm
from .runtimes import Runtime, litert, tflite_micro

_SUFFIXES: dict[Element, str] = {np.int8: "i8", np.uint8: "u8", np.int16: "i16"}
_I8, _I16 = (np.int8,), (np.int16,)


def _on(
    name: str,
    shape: Shape,
    body: Callable[[Tensor], Results],
    inputs: tuple[Element | Format, ...] = (np.int8, np.int16),
    *,
    reach: float = 2,
    reference: Runtime = tflite_micro,
    sparse: bool = False,
) -> Iterator[Case]:
    """`body` on an input of `shape`, once for each type."""

    def build(stored: Element | Format, graph: Graph) -> Results:
        return body(graph.input(shape, stored, reach))

    for stored in inputs:
        suffix = _SUFFIXES[stored.element if isinstance(stored, Format) else stored]
        yield Case(f"npu_{name}_{suffix}", partial(build, stored), reference, sparse)


def _other(x: Tensor, shape: Shape | None = None) -> Tensor:
    """A second input, with another scale."""
    return x.graph.input(shape or x.shape, x.format.element, reach=3)


def _constant(x: Tensor, shape: Shape) -> Tensor:
    return constant(x.graph, shape, x.format.element)


def _convolutions() -> Iterator[Case]:
    yield from _on("conv_same", (1, 9, 7, 3), lambda x: conv_2d(x, 5, (3, 3)))
    yield from _on("conv_valid_relu", (1, 8, 7, 5), lambda x: conv_2d(x, 9, (3, 2), padding="VALID", activation="RELU"))
    yield from _on(
        "conv_stride2_relu6", (1, 10, 9, 4), lambda x: conv_2d(x, 7, (3, 3), stride=(2, 2), activation="RELU6")
    )
    yield from _on("conv_stride3", (1, 13, 12, 3), lambda x: conv_2d(x, 6, (5, 4), stride=(3, 3)))
    yield from _on(
        "conv_stride1x3_valid", (1, 6, 15, 3), lambda x: conv_2d(x, 5, (2, 4), stride=(1, 3), padding="VALID")
    )
    yield from _on("conv_dilation", (1, 9, 8, 3), lambda x: conv_2d(x, 5, (3, 3), dilation=(2, 2)))
    yield from _on(
        "conv_dilation2x1_valid", (1, 13, 6, 3), lambda x: conv_2d(x, 7, (5, 2), dilation=(2, 1), padding="VALID")
    )
    yield from _on(
        "conv_per_tensor", (1, 5, 7, 6), lambda x: conv_2d(x, 11, (1, 3), per_channel=False, activation="RELU_N1_TO_1")
    )
    yield from _on("conv_bias32", (1, 6, 5, 7), lambda x: conv_2d(x, 9, (3, 3), bias=np.int32), _I16)
    yield from _on("conv_no_bias", (1, 6, 5, 7), lambda x: conv_2d(x, 9, (2, 2), bias=None))
    yield from _on("conv_batch2", (2, 5, 6, 3), lambda x: conv_2d(x, 5, (3, 3)))
    yield from _on("conv_wide_kernel", (1, 10, 13, 2), lambda x: conv_2d(x, 3, (9, 11)))
    yield from _on("conv_deep", (1, 3, 4, 37), lambda x: conv_2d(x, 35, (2, 2)))
    yield from _on("conv_pointwise", (1, 3, 3, 67), lambda x: conv_2d(x, 41, (1, 1)))

    yield from _on("depthwise_same", (1, 7, 6, 5), lambda x: depthwise_conv_2d(x, (3, 3)))
    yield from _on(
        "depthwise_stride2_relu6",
        (1, 8, 7, 9),
        lambda x: depthwise_conv_2d(x, (3, 3), stride=(2, 2), activation="RELU6"),
    )
    yield from _on(
        "depthwise_stride3_valid",
        (1, 11, 10, 5),
        lambda x: depthwise_conv_2d(x, (4, 3), stride=(3, 3), padding="VALID", per_channel=False),
    )
    yield from _on("depthwise_dilation", (1, 8, 9, 3), lambda x: depthwise_conv_2d(x, (3, 2), dilation=(2, 2)))
    yield from _on("depthwise_wide_kernel", (1, 4, 14, 3), lambda x: depthwise_conv_2d(x, (2, 11)))
    yield from _on("depthwise_deep_batch2", (2, 3, 2, 37), lambda x: depthwise_conv_2d(x, (2, 2)))
    yield from _on(
        "depthwise_multiplier_one_channel",
        (1, 13, 9, 1),
        lambda x: depthwise_conv_2d(x, (5, 4), multiplier=7, stride=(2, 2)),
    )
    yield from _on("depthwise_multiplier", (1, 6, 5, 3), lambda x: depthwise_conv_2d(x, (3, 3), multiplier=3))

    yield from _on("dense", (1, 53), lambda x: fully_connected(x, 37))
    yield from _on("dense_batch_relu", (5, 19), lambda x: fully_connected(x, 23, activation="RELU"))
    yield from _on("dense_keep_dims", (2, 3, 17), lambda x: fully_connected(x, 13, keep_num_dims=True))
    yield from _on("dense_flatten", (1, 3, 4, 5), lambda x: fully_connected(x, 21, width=60))
    yield from _on("dense_per_channel", (3, 21), lambda x: fully_connected(x, 19, per_channel=True))
    yield from _on("dense_no_bias", (3, 21), lambda x: fully_connected(x, 19, bias=None))
    yield from _on("dense_bias32", (3, 21), lambda x: fully_connected(x, 19, bias=np.int32), _I16)


def _elementwise(name: str, op: Callable[..., Tensor]) -> Iterator[Case]:
    shape = (1, 3, 5, 7)
    yield from _on(name, (1, 3, 3, 19), lambda x: op(x, _other(x)))
    yield from _on(f"{name}_larger_scale_first_relu", shape, lambda x: op(_other(x), x, "RELU"))
    yield from _on(f"{name}_equal_scales", (2, 3, 2, 9), lambda x: op(x, x.graph.input(x.shape, x.format)))
    yield from _on(f"{name}_broadcast_first", shape, lambda x: op(_other(x, (7,)), x))
    yield from _on(f"{name}_broadcast_second", shape, lambda x: op(x, _other(x, (1, 3, 1, 1))))
    yield from _on(f"{name}_scalar_first", (5, 21), lambda x: op(_constant(x, ()), x))
    yield from _on(f"{name}_scalar_second", (3, 5, 7), lambda x: op(x, _constant(x, (1,))))
    yield from _on(f"{name}_constant", shape, lambda x: op(x, _constant(x, (5, 7))))


def _pools() -> Iterator[Case]:
    yield from _on("max_pool", (1, 9, 8, 5), lambda x: max_pool_2d(x, (2, 2), (2, 2)))
    yield from _on("max_pool_padded", (1, 8, 7, 5), lambda x: max_pool_2d(x, (3, 2), (3, 1), "SAME"))
    yield from _on("max_pool_batch2_relu", (2, 3, 3, 19), lambda x: max_pool_2d(x, (1, 2), activation="RELU"))
    yield from _on("average_pool", (1, 9, 8, 5), lambda x: average_pool_2d(x, (3, 2), (2, 2)))
    yield from _on("average_pool_padded", (1, 7, 8, 5), lambda x: average_pool_2d(x, (3, 4), (1, 2), "SAME"))
    yield from _on("average_pool_global", (1, 9, 5, 19), lambda x: average_pool_2d(x, (9, 5), (9, 5)))


def _functions() -> Iterator[Case]:
    yield from _on("softmax", (1, 12), softmax)
    yield from _on("softmax_rows", (2, 3, 3, 7), softmax, reach=3)
    yield from _on("softmax_beta", (5, 11), lambda x: softmax(x, beta=0.37), reach=7)
    yield from _on("softmax_to_i16", (5, 13), lambda x: softmax(x, widen=True), _I8, reach=4)
    yield from _on("softmax_deep", (2, 600), softmax, reach=9, sparse=True)
    for name, function in (("logistic", logistic), ("tanh", tanh)):
        yield from _on(name, (1, 5, 7, 9), function, _I8, reach=3)
        yield from _on(name, (1, 5, 7, 9), function, _I16, reach=4)
        yield from _on(f"{name}_q12", (3, 105), function, (Format(np.int16, (2.0**-12,)),))
        yield from _on(f"{name}_q14", (3, 105), function, (Format(np.int16, (2.0**-14,)),))
    yield from _on("conv_logistic", (1, 5, 6, 3), lambda x: logistic(conv_2d(x, 7, (3, 3))))
    yield from _on("dense_tanh", (3, 17), lambda x: tanh(fully_connected(x, 21)))
    yield from _on("quantize_to_i8", (1, 5, 3, 17), lambda x: quantize(x, np.int8), (np.int8, np.uint8, np.int16))
    yield from _on("quantize_to_i16", (1, 5, 3, 17), lambda x: quantize(x, np.int16))
    yield from _on("quantize_to_u8", (1, 5, 3, 17), lambda x: quantize(x, np.uint8), _I8)


def _three_readers(x: Tensor) -> Results:
    part = strided_slice(add(x, x), np.s_[3, 1:5, 2:])
    return add(part, _constant(x, part.shape)), mul(part, part), fully_connected(part, 9)


def _views() -> Iterator[Case]:
    def between(items: tuple[slice, ...]) -> Callable[[Tensor], Tensor]:
        return lambda x: conv_2d(strided_slice(conv_2d(x, 19, (1, 1)), items), 5, (3, 3))

    yield from _on("reshape", (1, 3, 5, 7), lambda x: reshape(x, (15, 7)))
    yield from _on(
        "reshape_between", (1, 4, 3, 5), lambda x: conv_2d(reshape(conv_2d(x, 18, (1, 1)), (1, 3, 8, 9)), 5, (3, 3))
    )
    yield from _on("slice_output", (1, 6, 7, 9), lambda x: strided_slice(x, np.s_[0:1, 1:5, 2:6, 3:8]))
    yield from _on("slice_masks", (5, 7, 11), lambda x: strided_slice(add(x, x), np.s_[1:, :-2, -7:-1]))
    yield from _on("slice_shrink", (3, 5, 4, 9), lambda x: tanh(strided_slice(x, np.s_[1, :, -1, :])))
    yield from _on("slice_strides", (7, 8, 10), lambda x: tanh(strided_slice(x, np.s_[1::2, ::3, 1::2])))
    yield from _on("slice_negative_strides", (5, 7, 9), lambda x: tanh(strided_slice(x, np.s_[::-1, 5:0:-2, 1:])))
    yield from _on("slice_reversed_depth", (3, 5, 9), lambda x: strided_slice(x, np.s_[:, 1:, ::-1]))
    yield from _on("slice_between", (1, 7, 6, 3), between(np.s_[:, 1:6, 1:, 3:18]))
    yield from _on("slice_strided_between", (1, 9, 6, 3), between(np.s_[:, 1::2, :, :]))
    yield from _on("slice_three_readers", (5, 6, 13), _three_readers)
    # tflite-micro refuses these two masks.
    yield from _on(
        "slice_ellipsis", (4, 3, 4, 9), lambda x: strided_slice(x, np.s_[1:3, ..., 2:]), _I8, reference=litert
    )
    yield from _on(
        "slice_new_axis", (9, 19), lambda x: strided_slice(x, np.s_[None, 1:6, None, 1:]), _I8, reference=litert
    )


def _lstms() -> Iterator[Case]:
    yield from _on("lstm", (1, 5, 7), lambda x: lstm(x, 11))
    yield from _on("lstm_batch3", (3, 4, 5), lambda x: lstm(x, 19))
    yield from _on("lstm_time_major", (5, 1, 9), lambda x: lstm(x, 13, time_major=True))
    yield from _on("lstm_time_major_batch3", (4, 3, 7), lambda x: lstm(x, 10, time_major=True))
    yield from _on("lstm_one_step", (1, 1, 13), lambda x: lstm(x, 17))
    yield from _on("lstm_one_step_time_major_batch3", (1, 3, 6), lambda x: lstm(x, 9, time_major=True))
    yield from _on("lstm_one_unit", (1, 13, 3), lambda x: lstm(x, 1, cell_clip=0.9))
    yield from _on("lstm_aligned", (1, 3, 16), lambda x: lstm(x, 16))
    yield from _on("lstm_long", (1, 37, 3), lambda x: lstm(x, 5))
    yield from _on("lstm_stacked", (2, 4, 5), lambda x: lstm(lstm(x, 9), 7))
    yield from _on("lstm_fractional_clip", (1, 7, 5), lambda x: lstm(x, 9, cell_clip=0.63))
    yield from _on("lstm_no_clip", (1, 7, 5), lambda x: lstm(x, 9, cell_clip=0, cell_exponent=-11))
    yield from _on("lstm_coarse_cell", (1, 7, 5), lambda x: lstm(x, 9, cell_exponent=-9))
    yield from _on("lstm_saturating_cell", (1, 7, 5), lambda x: lstm(x, 9, cell_exponent=-15))
    yield from _on(
        "lstm_last_step_dense", (2, 5, 7), lambda x: fully_connected(strided_slice(lstm(x, 13), np.s_[:, -1, :]), 11)
    )


def _residual_cnn(x: Tensor) -> Results:
    x = conv_2d(x, 8, (3, 3), activation="RELU")
    x = add(x, conv_2d(depthwise_conv_2d(x, (3, 3), activation="RELU6"), 8, (1, 1)), "RELU")
    branch = conv_2d(conv_2d(x, 12, (3, 3), stride=(2, 2), activation="RELU"), 12, (3, 3))
    x = add(conv_2d(x, 12, (1, 1), stride=(2, 2)), branch, "RELU")
    logits = fully_connected(reshape(average_pool_2d(x, (3, 3), (3, 3)), (1, -1)), 12)
    return softmax(logits, beta=0.5), logits


def _heavy_cnn(x: Tensor) -> Tensor:
    """About 40 KB of weights: enough to be worth buffering in slices."""
    x = conv_2d(x, 24, (3, 3), activation="RELU")
    x = max_pool_2d(conv_2d(x, 56, (3, 3), activation="RELU"), (2, 2), (2, 2))
    x = conv_2d(x, 40, (3, 3), stride=(2, 2), activation="RELU")
    return fully_connected(x, 21, width=3 * 3 * 40)


def npu_cases() -> Iterator[Case]:
    yield from _convolutions()
    for name, op in (("add", add), ("sub", sub), ("mul", mul)):
        yield from _elementwise(name, op)
    yield from _on("add_broadcast_both", (1, 5, 1, 7), lambda x: add(x, _other(x, (1, 1, 3, 7))))
    yield from _on("mul_square", (1, 3, 5, 7), lambda x: mul(x, x))
    yield from _pools()
    yield from _functions()
    yield from _views()
    yield from _lstms()
    yield from _on("residual_cnn", (1, 12, 11, 3), _residual_cnn)
    yield from _on("heavy_cnn", (1, 12, 12, 3), _heavy_cnn, _I8)
