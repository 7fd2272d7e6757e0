"""The two reference runtimes. Each runs consecutive invocations of one model, and keeps its state between them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray
from tflite_micro.python.tflite_micro import runtime as micro

Array: TypeAlias = NDArray[Any]
Invocations: TypeAlias = Sequence[Sequence[Array]]  # for each invocation, every input or every output
Runtime: TypeAlias = Callable[[bytes, Invocations], Invocations]

_ARENA_BYTES = 4 << 20
_MOST_RESOURCE_VARIABLES = 16

# To count them, the interpreter would unpack the whole model in Python, which takes longer than a small model runs.
micro.count_resource_variables = lambda _: _MOST_RESOURCE_VARIABLES


def tflite_micro(model: bytes, invocations: Invocations) -> Invocations:
    """Beware: some of its kernels abort the process on operands that they do not support."""
    interpreter = micro.Interpreter.from_bytes(model, arena_size=_ARENA_BYTES)
    output_count = schema.Model.GetRootAs(model).Subgraphs(0).OutputsLength()
    results = []
    for inputs in invocations:
        for position, value in enumerate(inputs):
            interpreter.set_input(value, position)
        interpreter.invoke()
        results.append([interpreter.get_output(position).copy() for position in range(output_count)])
    return results


def litert_interpreter(model: bytes) -> Any:
    """The reference kernels only: the default delegate rounds differently."""
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    interpreter.allocate_tensors()
    return interpreter


def litert(model: bytes, invocations: Invocations) -> Invocations:
    interpreter = litert_interpreter(model)
    results = []
    for inputs in invocations:
        for detail, value in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(detail["index"], value)
        interpreter.invoke()
        results.append([interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()])
    return results
