"""The operators that only move elements. NumPy gives their shapes and samples, so they take any element type."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .builder import Graph, Op, Shape, Tensor
from .quantization import INDEX, Format
from .runtimes import Array

Margins = Sequence[tuple[int, int]]


def index(graph: Graph, values: Any, stored: Format = INDEX) -> Tensor:
    return graph.constant("index", np.array(values), stored)


def _result(sources: Sequence[Tensor], twin: Callable[..., Array], stored: Format | None = None) -> Tensor:
    turns = max(len(x.samples) for x in sources)
    samples = [twin(*(x.samples[turn % len(x.samples)] for x in sources)) for turn in range(turns)]
    return sources[0].graph.tensor("value", samples[0].shape, stored or sources[0].format, samples)


def moved(
    code: int, x: Tensor, parameters: Sequence[Any], twin: Callable[[Array], Array], options: Any = None
) -> Tensor:
    """An operator on `x` and on parameters, which are tensors or become constant indices."""
    operands = [given if isinstance(given, Tensor) else index(x.graph, given) for given in parameters]
    result = _result([x], twin)
    x.graph.operator(code, [x, *operands], [result], options)
    return result


def transpose(x: Tensor, order: Shape) -> Tensor:
    return moved(Op.TRANSPOSE, x, [order], lambda a: a.transpose(order))


def reverse(x: Tensor, axes: Shape) -> Tensor:
    return moved(Op.REVERSE_V2, x, [axes], lambda a: np.flip(a, axes))


def box(x: Tensor, begin: Shape, size: Shape) -> Tensor:
    items = tuple(slice(first, None if count < 0 else first + count) for first, count in zip(begin, size, strict=True))
    return moved(Op.SLICE, x, [begin, size], lambda a: a[items])


def squeeze(x: Tensor, axes: Shape) -> Tensor:
    return moved(Op.SQUEEZE, x, [], lambda a: a.squeeze(axes), schema.SqueezeOptionsT(squeezeDims=list(axes)))


def expand_dims(x: Tensor, axis: int) -> Tensor:
    return moved(Op.EXPAND_DIMS, x, [[axis]], lambda a: np.expand_dims(a, axis))


def tile(x: Tensor, multiples: Shape) -> Tensor:
    return moved(Op.TILE, x, [multiples], lambda a: np.tile(a, multiples))


def broadcast_to(x: Tensor, shape: Shape) -> Tensor:
    model = x.graph.model
    model.record.operatorCodes[model.operator_code(Op.BROADCAST_TO)].version = 2  # LiteRT knows no earlier one
    return moved(Op.BROADCAST_TO, x, [shape], lambda a: np.broadcast_to(a, shape))


def fill(value: Tensor, shape: Shape) -> Tensor:
    result = _result([value], lambda a: np.broadcast_to(a, shape))
    value.graph.operator(Op.FILL, [index(value.graph, shape), value], [result])
    return result


def pad(x: Tensor, margins: Margins, value: Tensor | None = None) -> Tensor:
    if value is None:
        return moved(Op.PAD, x, [margins], lambda a: np.pad(a, margins))
    return moved(Op.PADV2, x, [margins, value], lambda a: np.pad(a, margins, constant_values=value.samples[0].item()))


def mirror_pad(x: Tensor, margins: Margins, repeats_edge: bool) -> Tensor:
    def twin(a: Array) -> Array:
        return np.pad(a, margins, "symmetric") if repeats_edge else np.pad(a, margins, "reflect")

    return moved(Op.MIRROR_PAD, x, [margins], twin, schema.MirrorPadOptionsT(mode=int(repeats_edge)))


def concatenation(parts: Sequence[Tensor], axis: int, stored: Format | None = None) -> Tensor:
    result = _result(parts, lambda *arrays: np.concatenate(arrays, axis), stored)
    result.graph.operator(Op.CONCATENATION, parts, [result], schema.ConcatenationOptionsT(axis=axis))
    return result


def pack(parts: Sequence[Tensor], axis: int) -> Tensor:
    result = _result(parts, lambda *arrays: np.stack(arrays, axis))
    result.graph.operator(Op.PACK, parts, [result], schema.PackOptionsT(valuesCount=len(parts), axis=axis))
    return result


def _parts(x: Tensor, count: int, twin: Callable[[Array], Sequence[Array]]) -> list[Tensor]:
    def part(at: int) -> Tensor:
        return _result([x], lambda a: twin(a)[at])

    return [part(at) for at in range(count)]


def unpack(x: Tensor, axis: int) -> list[Tensor]:
    results = _parts(x, x.shape[axis], lambda a: list(np.moveaxis(a, axis, 0)))
    x.graph.operator(Op.UNPACK, [x], results, schema.UnpackOptionsT(num=len(results), axis=axis))
    return results


def split(x: Tensor, axis: int, count: int) -> list[Tensor]:
    results = _parts(x, count, lambda a: np.split(a, count, axis))
    x.graph.operator(Op.SPLIT, [index(x.graph, axis), x], results, schema.SplitOptionsT(numSplits=count))
    return results


def split_v(x: Tensor, axis: int, sizes: Shape) -> list[Tensor]:
    """The last size may be -1."""
    results = _parts(x, len(sizes), lambda a: np.split(a, np.cumsum(sizes[:-1]), axis))
    operands = [x, index(x.graph, sizes), index(x.graph, axis)]
    x.graph.operator(Op.SPLIT_V, operands, results, schema.SplitVOptionsT(numSplits=len(sizes)))
    return results


def depth_to_space(x: Tensor, side: int) -> Tensor:
    n, h, w, _ = x.shape

    def twin(a: Array) -> Array:
        return a.reshape(n, h, w, side, -1).swapaxes(2, 3).reshape(n, h * side, w * side, -1)

    return moved(Op.DEPTH_TO_SPACE, x, [], twin, schema.DepthToSpaceOptionsT(blockSize=side))


def space_to_depth(x: Tensor, side: int) -> Tensor:
    n, h, w, _ = x.shape

    def twin(a: Array) -> Array:
        return a.reshape(n, h // side, side, w // side, -1).swapaxes(2, 3).reshape(n, h // side, w // side, -1)

    return moved(Op.SPACE_TO_DEPTH, x, [], twin, schema.SpaceToDepthOptionsT(blockSize=side))


def _phases(block: Shape) -> list[tuple[slice, ...]]:
    """For each position in a block, the index that takes it from every block."""
    return [
        (slice(None), *(slice(at, None, side) for at, side in zip(position, block, strict=True)))
        for position in np.ndindex(*block)
    ]


def space_to_batch(x: Tensor, block: Shape, margins: Margins) -> Tensor:
    def twin(a: Array) -> Array:
        padded = np.pad(a, [(0, 0), *margins, (0, 0)])
        return np.concatenate([padded[phase] for phase in _phases(block)])

    return moved(Op.SPACE_TO_BATCH_ND, x, [block, margins], twin)


def batch_to_space(x: Tensor, block: Shape, crops: Margins) -> Tensor:
    phases = _phases(block)

    def twin(a: Array) -> Array:
        space = np.zeros((len(a) // len(phases), *np.multiply(a.shape[1:-1], block), a.shape[-1]), a.dtype)
        for phase, part in zip(phases, np.split(a, len(phases)), strict=True):
            space[phase] = part
        return space[(slice(None), *(slice(before, -after or None) for before, after in crops))]

    return moved(Op.BATCH_TO_SPACE_ND, x, [block, crops], twin)


def gather(x: Tensor, indices: Tensor, axis: int, batch_axes: int = 0) -> Tensor:
    def take(a: Array, by: Array, along: int, shared: int) -> Array:
        if shared == 0:
            return np.asarray(np.take(a, by, along))
        return np.stack([take(row, chosen, along - 1, shared - 1) for row, chosen in zip(a, by, strict=True)])

    result = _result([x, indices], lambda a, by: take(a, by, axis % a.ndim, batch_axes))
    x.graph.operator(Op.GATHER, [x, indices], [result], schema.GatherOptionsT(axis=axis, batchDims=batch_axes))
    return result


def scatter_nd(updates: Tensor, indices: Any, shape: Shape) -> Tensor:
    def twin(a: Array) -> Array:
        whole = np.zeros(shape, a.dtype)
        whole[tuple(np.moveaxis(indices, -1, 0))] = a
        return whole

    graph, result = updates.graph, _result([updates], twin)
    graph.operator(Op.SCATTER_ND, [index(graph, indices), updates, index(graph, shape)], [result])
    return result


def shape_of(x: Tensor) -> Tensor:
    result = _result([x], lambda a: np.array(a.shape, np.int32), INDEX)
    x.graph.operator(Op.SHAPE, [x], [result], schema.ShapeOptionsT(outType=schema.TensorType.INT32))
    return result


def rank_of(x: Tensor) -> Tensor:
    result = _result([x], lambda a: np.array(a.ndim, np.int32), INDEX)
    x.graph.operator(Op.RANK, [x], [result])
    return result
