"""The LSTM operators, with each of their optional parts, and SVDF, quantised by the converter's rules."""

from dataclasses import replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from . import layers
from .builder import Op, Tensor
from .quantization import FLOAT, Format, accumulating, spanning, symmetric

# The first operand of each group. Gates are in the order input, forget, cell, output; the cell gate has no peephole.
INPUT_WEIGHTS, RECURRENT_WEIGHTS, PEEPHOLES, BIASES, PROJECTION, STATE, NORMS, OPERAND_COUNT = (
    1,
    5,
    9,
    12,
    16,
    18,
    20,
    24,
)
_GATES = 4
_NORMALIZED_SUM = Format(np.int16, (2.0**-10,))


def lstm(
    x: Tensor,
    units: int,
    *,
    time_major: bool = False,
    cell_clip: float = 10,
    cell_exponent: int = -12,
    cifg: bool = False,
    peephole: bool = False,
    projection: int | None = None,
    projection_clip: float = 0,
    layer_norm: bool = False,
    sum_reach: float = 8,
    gain: float = 1,
) -> Tensor:
    """Every step's output. The cell state's scale is 2 ** `cell_exponent`; `projection` is the output's width.

    An `x` of rank 2 takes the one-step operator. `sum_reach` is the range of the sums that are normalised, and `gain`
    multiplies the weights of the gates.
    """
    graph, random = x.graph, x.graph.random
    batch, width = x.shape[1 if time_major else 0], projection or units
    hidden = spanning(x.format.element, -random.uniform(0.6, 0.75), random.uniform(0.8, 0.95))
    typical_state = replace(x, format=hidden, samples=[np.array(0.3)])

    def vector(role: str, mean: float) -> Tensor:
        real = random.normal(mean, 0.3, units)
        return graph.constant(role, real, symmetric(np.int16, real))

    operands: dict[int, Tensor | None] = {0: x}
    for gate in range(1 if cifg else 0, _GATES):
        operands[INPUT_WEIGHTS + gate] = kernel = layers.weights(x, (units, x.shape[-1]), gain=1.5 * gain)
        operands[RECURRENT_WEIGHTS + gate] = layers.weights(typical_state, (units, width), gain=0.7 * gain)
        if layer_norm:
            operands[NORMS + gate] = norm = vector("norm", 1)
            stored = accumulating(_NORMALIZED_SUM, norm.format, np.int32)
            operands[BIASES + gate] = graph.constant("bias", random.normal(0, 0.4, units), stored)
        else:
            operands[BIASES + gate] = layers.biases(x, kernel, units)
    if peephole:
        operands |= {PEEPHOLES + gate: vector("peephole", 0) for gate in range(1 if cifg else 0, _GATES - 1)}
    if projection:
        operands[PROJECTION] = kernel = layers.weights(typical_state, (width, units), gain=0.3)
        operands[PROJECTION + 1] = graph.constant(
            "bias", random.normal(0, 0.05, width), accumulating(hidden, kernel.format)
        )
    cell = FLOAT if hidden == FLOAT else Format(np.int16, (2.0**cell_exponent,))
    operands[STATE] = graph.variable("hidden_state", (batch, width), hidden)
    operands[STATE + 1] = graph.variable("cell_state", (batch, units), cell)

    shared = {
        "fusedActivationFunction": schema.ActivationFunctionType.TANH,
        "cellClip": cell_clip,
        "projClip": projection_clip,
    }
    inputs = [operands.get(position) for position in range(OPERAND_COUNT)]
    if len(x.shape) == 2:
        result = graph.apply(Op.LSTM, inputs, schema.LSTMOptionsT(**shared), hidden)
    else:
        options = schema.UnidirectionalSequenceLSTMOptionsT(timeMajor=time_major, **shared)
        result = graph.apply(Op.UNIDIRECTIONAL_SEQUENCE_LSTM, inputs, options, hidden)
    if hidden != FLOAT:
        # Empty tensors that carry only formats: of the gates' sums before layer norm, and of the unprojected output.
        formats = [spanning(np.int16, -sum_reach, sum_reach) if layer_norm else FLOAT] * _GATES + [hidden]
        graph.record.operators[-1].intermediates = [graph.tensor("intermediate", (0,), f).index for f in formats]
    return result


def svdf(
    x: Tensor, units: int, *, state: Format, largest: int, rank: int = 1, memory: int = 3, result: Format | None = None
) -> Tensor:
    """The time weights have the state's element type, and their codes reach `largest`."""
    graph, filters = x.graph, units * rank
    features = layers.weights(x, (filters, x.shape[-1]))
    real = graph.random.normal(0, 0.5, (filters, memory))
    times = graph.constant("weights", real, Format(state.element, (float(np.float32(np.abs(real).max() / largest)),)))
    bias = graph.constant("bias", graph.random.normal(0, 0.4, units), accumulating(state, times.format, np.int32))
    history = graph.variable("state", (x.shape[0], filters * memory), state)
    options = schema.SVDFOptionsT(rank=rank)
    return graph.apply(Op.SVDF, [x, features, times, bias, history], options, result or layers.calibrated(x))
