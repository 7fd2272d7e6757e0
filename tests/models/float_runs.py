"""Runs float models on random inputs, and measures integer ones against them."""

from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .runtimes import Invocations, litert


def tree_of(file: bytes) -> Any:
    return schema.ModelT.InitFromPackedBuf(file, 0)


def keras_lstm(file: bytes, invocations: Invocations) -> Invocations:
    """An LSTM and a dense layer, for a file whose Flex operators no runtime here has."""
    tree = tree_of(file)
    dense, dense_bias, kernel, recurrent, bias = (
        tree.buffers[tensor.buffer].data.view(np.float32).reshape(tensor.shape)
        for graph in tree.subgraphs
        for tensor in graph.tensors
        if tensor.type == schema.TensorType.FLOAT32 and len(tensor.shape)
        if tree.buffers[tensor.buffer].data is not None
    )
    outputs = []
    for (sequence,) in invocations:
        hidden = cell = np.zeros(recurrent.shape[1])
        for x in sequence[0]:
            sums = np.split(kernel @ x + recurrent @ hidden + bias, 4)
            admit, forget, _, output = (1 / (1 + np.exp(-each)) for each in sums)
            cell = forget * cell + admit * np.tanh(sums[2])
            hidden = output * np.tanh(cell)
        outputs.append([(dense @ hidden + dense_bias)[None]])
    return outputs


def draw(model: Path, count: int, seed: int) -> tuple[Invocations, Invocations]:
    """Consecutive invocations of a float model. An input after the first is state, which the last output renews."""
    file, random = model.read_bytes(), np.random.default_rng(seed)
    graph = tree_of(file).subgraphs[0]
    first, *states = (np.zeros(graph.tensors[index].shape, np.float32) for index in graph.inputs)
    inputs = [[np.asarray(random.normal(0, 1, first.shape), np.float32), *states] for _ in range(count)]
    for turn in range(1, count if states else 0):
        inputs[turn][1] = litert(file, [inputs[turn - 1]])[0][-1]
    return inputs, (keras_lstm if b"FlexTensorList" in file else litert)(file, inputs)


def encoded(quantised: Path, invocations: Invocations) -> Invocations:
    graph = tree_of(quantised.read_bytes()).subgraphs[0]
    return [
        [_encode(x, graph.tensors[index]) for x, index in zip(each, graph.inputs, strict=True)] for each in invocations
    ]


def _encode(numbers: Any, tensor: Any) -> Any:
    limits = np.iinfo(np.int8 if tensor.type == schema.TensorType.INT8 else np.int16)
    codes = np.rint(numbers / tensor.quantization.scale[0]) + tensor.quantization.zeroPoint[0]
    return np.clip(codes, limits.min, limits.max).astype(limits.dtype)


def error_of(quantised: Path, found: Invocations, expected: Invocations, slack: float = 0) -> float:
    """The largest RMS error of any output, relative to that output's RMS. Each value may miss by `slack` steps."""
    graph = tree_of(quantised.read_bytes()).subgraphs[0]
    errors = []
    for at, index in enumerate(graph.outputs):
        stored = graph.tensors[index].quantization
        codes, exact = (np.stack([each[at] for each in run]).astype(float) for run in (found, expected))
        assert codes.shape == exact.shape, f"output {at} is {codes.shape}, not {exact.shape}"
        missed = np.abs((codes - stored.zeroPoint[0]) * stored.scale[0] - exact) - slack * stored.scale[0]
        errors.append(np.linalg.norm(missed.clip(0)) / np.linalg.norm(exact))
    return float(max(errors))
