"""Models with operators that stay on the CPU.

A mixed_ model has recorded outputs.
A cpu_ model holds something that cannot be accelerated, then one int8 ADD that can.
"""

from collections.abc import Callable, Iterator

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from .builder import OMITTED, Graph, Op, Tensor
from .case import Case, Results
from .layers import (
    add,
    constant,
    conv_2d,
    dequantize,
    fully_connected,
    l2_normalization,
    mul,
    quantize,
    signed_fraction,
    softmax,
)
from .quantization import FLOAT, INDEX
from .recurrent import RECURRENT_WEIGHTS, lstm
from .runtimes import Runtime, tflite_micro
from .variables import Variable, call_once


def _float_ends(graph: Graph) -> Results:
    return dequantize(conv_2d(quantize(graph.input((1, 6, 5, 3), FLOAT), np.int8), 7, (3, 3)))


def _lstm_then_cpu(graph: Graph) -> Results:
    return l2_normalization(lstm(graph.input((1, 5, 7), np.int8), 11))


def _cpu_between(graph: Graph) -> Results:
    """`before` has to outlive the CPU operator."""
    before = conv_2d(graph.input((1, 6, 5, 3), np.int8), 7, (3, 3))
    return add(conv_2d(l2_normalization(before), 7, (3, 3)), before)


def _cpu_between_lstms(graph: Graph) -> Results:
    return lstm(l2_normalization(lstm(graph.input((2, 4, 5), np.int8), 9)), 7)


def _metadata(graph: Graph) -> Results:
    features, gain = graph.input((3, 17), np.int8), graph.input((3, 11), np.int8)
    scores = mul(fully_connected(features, 11), gain)
    direction = l2_normalization(scores)
    model = graph.model
    model.record.description = "A model with metadata and a signature"
    model.add_metadata("min_runtime_version", b"1.14.0".ljust(16, b"\0"))
    model.add_metadata("labels", b"yes\nno\nunknown\n")
    model.add_signature(
        "serving_default", {"features": features, "gain": gain}, {"direction": direction, "scores": scores}
    )
    return direction, scores


def _like(x: Tensor) -> Tensor:
    return x.graph.tensor("value", x.shape, x.format, x.samples)


def _lstm_without_a_weight(x: Tensor) -> Tensor:
    result = lstm(x, 9)
    x.graph.record.operators[-1].inputs[RECURRENT_WEIGHTS + 1] = OMITTED  # the forget gate's
    return result


def _custom(x: Tensor) -> Tensor:
    result = _like(x)
    operator = x.graph.operator("AcmeShuffle", [x], [result])
    operator.customOptions = list(flexbuffers.Dumps({"rounds": 3}))
    return result


def _resource_variable(x: Tensor) -> Tensor:
    """Normalises the input of the invocation before. That reader keeps the variable on the CPU."""
    variable = Variable("previous", x, x.samples[0], call_once(x.graph))
    previous = variable.read()
    variable.assign(x)
    return l2_normalization(previous)


def _while(x: Tensor) -> Tensor:
    """Normalises three times."""
    main, condition, body = x.graph, Graph(x.graph.model, "condition"), Graph(x.graph.model, "body")

    def carried(graph: Graph) -> tuple[Tensor, Tensor]:
        return graph.input((1,), INDEX), graph.input(x.shape, x.format)

    def number(graph: Graph, value: int) -> Tensor:
        return graph.constant("number", np.array([value]), INDEX)

    condition.output(condition.tensor("going", (1,), INDEX))
    condition.outputs[0].record.type = schema.TensorType.BOOL
    condition.operator(Op.LESS, [carried(condition)[0], number(condition, 3)], condition.outputs)

    count, value = carried(body)
    body.output(_like(count), l2_normalization(value))
    body.operator(Op.ADD, [count, number(body, 1)], body.outputs[:1], schema.AddOptionsT())

    results = main.tensor("count", (1,), INDEX), _like(x)
    options = schema.WhileOptionsT(condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    main.operator(Op.WHILE, [number(main, 0), x], results, options)
    return results[1]


def _then_add(name: str, body: Callable[[Tensor], Tensor], reference: Runtime | None) -> Case:
    def build(graph: Graph) -> Results:
        result = body(graph.input((1, 4, 7), signed_fraction(np.int8)))
        return add(result, constant(graph, result.shape, np.int8))

    return Case(f"cpu_{name}", build, reference)


def cpu_cases() -> Iterator[Case]:
    yield Case("mixed_float_ends", _float_ends)
    yield Case("mixed_lstm_then_cpu", _lstm_then_cpu)
    yield Case("mixed_cpu_between", _cpu_between)
    yield Case("mixed_cpu_between_lstms", _cpu_between_lstms)
    yield Case("mixed_metadata", _metadata)
    yield _then_add("lstm_missing_weight", _lstm_without_a_weight, None)
    yield _then_add("custom", _custom, None)
    yield _then_add("resource_variable", _resource_variable, tflite_micro)
    yield _then_add("while", _while, tflite_micro)
    yield Case("float_model", lambda graph: softmax(fully_connected(lstm(graph.input((1, 4, 5), FLOAT), 7), 5)))
