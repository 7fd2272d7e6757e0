"""Builds a .tflite file one operator at a time, and calibrates it on the way.

Every tensor carries samples of its real value. `Graph.apply` runs the float32 twin of a new operator on them in LiteRT,
which gives the result's shape and range. So an operator needs no shape rule and no arithmetic here.

    model = Model(seed=1)
    x = model.main.input((1, 9, 7, 3), np.int8)
    model.main.output(layers.conv_2d(x, 5, kernel=(3, 3)))
    file, inputs = model.serialize(), model.main.draw_inputs(3)
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .quantization import FLOAT, Element, Format, limits, spanning
from .runtimes import Array, Invocations, litert

Shape: TypeAlias = tuple[int, ...]
Op = schema.BuiltinOperator
OMITTED = -1  # the index of an absent operand

_BUFFER_ALIGNMENT_BYTES = 16
_LARGEST_OLD_CODE = 127


@dataclass(frozen=True, eq=False)
class Tensor:
    graph: Graph
    index: int
    shape: Shape
    format: Format
    samples: Sequence[Array] = ()  # real values, one for each calibration run; a constant has one, a variable none
    constant: bool = False

    @property
    def record(self) -> Any:
        """The schema's TensorT."""
        return self.graph.record.tensors[self.index]


class _AlignedBuffer(schema.BufferT):  # type: ignore[misc]
    def Pack(self, builder: Any) -> Any:  # noqa: N802
        builder.Prep(_BUFFER_ALIGNMENT_BYTES, len(self.data))
        return super().Pack(builder)


class Model:
    """The same seed and the same calls give the same bytes."""

    def __init__(self, seed: int, samples: int = 12) -> None:
        self.samples = samples  # how many calibration runs there are
        self.random = np.random.default_rng(seed)
        self.record = schema.ModelT(version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
        self.main = Graph(self, "main")

    def buffer(self, data: bytes) -> int:
        self.record.buffers.append(_AlignedBuffer(data=np.frombuffer(data, np.uint8)))
        return len(self.record.buffers) - 1

    def operator_code(self, code: int | str) -> int:
        """The index of a builtin code, or of a custom operator's name."""
        builtin, custom = (Op.CUSTOM, code) if isinstance(code, str) else (code, None)
        codes = self.record.operatorCodes
        known = [(entry.builtinCode, entry.customCode) for entry in codes]
        if (builtin, custom) in known:
            return known.index((builtin, custom))
        old = min(builtin, _LARGEST_OLD_CODE)
        codes.append(schema.OperatorCodeT(deprecatedBuiltinCode=old, builtinCode=builtin, customCode=custom))
        return len(codes) - 1

    def add_metadata(self, name: str, data: bytes) -> None:
        self.record.metadata = [*(self.record.metadata or []), schema.MetadataT(name=name, buffer=self.buffer(data))]

    def add_signature(self, key: str, inputs: dict[str, Tensor], outputs: dict[str, Tensor]) -> None:
        def maps(tensors: dict[str, Tensor]) -> list[Any]:
            return [schema.TensorMapT(name=name, tensorIndex=tensor.index) for name, tensor in tensors.items()]

        signature = schema.SignatureDefT(inputs=maps(inputs), outputs=maps(outputs), signatureKey=key)
        self.record.signatureDefs = [*(self.record.signatureDefs or []), signature]

    def serialize(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self.record.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())


class Graph:
    """A new subgraph of the model."""

    def __init__(self, model: Model, name: str) -> None:
        self.model, self.random, self.index = model, model.random, len(model.record.subgraphs)
        self.record = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[], name=name)
        self.inputs: list[Tensor] = []
        self.outputs: list[Tensor] = []
        model.record.subgraphs.append(self.record)

    def tensor(self, role: str, shape: Shape, stored: Format, samples: Sequence[Array] = ()) -> Tensor:
        index = len(self.record.tensors)
        element = getattr(schema.TensorType, np.dtype(stored.element).name.upper())
        record = schema.TensorT(shape=list(shape), type=element, name=f"{role}_{index}")
        if stored.scales:
            record.quantization = schema.QuantizationParametersT(
                scale=list(stored.scales),
                zeroPoint=[stored.zero_point] * len(stored.scales),
                quantizedDimension=stored.axis,
            )
        self.record.tensors.append(record)
        return Tensor(self, index, shape, stored, samples)

    def constant(self, role: str, real: Array, stored: Format) -> Tensor:
        codes = stored.encode(real)
        tensor = self.tensor(role, real.shape, stored)
        tensor.record.buffer = self.model.buffer(codes.tobytes())
        return Tensor(self, tensor.index, real.shape, stored, [stored.decode(codes)], constant=True)

    def variable(self, role: str, shape: Shape, stored: Format) -> Tensor:
        tensor = self.tensor(role, shape, stored)
        tensor.record.isVariable = True
        return tensor

    def input(self, shape: Shape, stored: Format | Element, reach: float = 2) -> Tensor:
        """Given only an element type, the range is drawn: lopsided, and at most `reach` from zero."""
        if not isinstance(stored, Format):
            near, far = self.random.uniform(0.4, 0.7) * reach, self.random.uniform(0.8, 1) * reach
            stored = spanning(stored, *((-near, far) if self.random.integers(2) else (-far, near)))
        samples = [stored.decode(self._draw(shape, stored, turn)) for turn in range(self.model.samples)]
        self.inputs.append(self.tensor("input", shape, stored, samples))
        self.record.inputs.append(self.inputs[-1].index)
        return self.inputs[-1]

    def output(self, *tensors: Tensor) -> None:
        self.outputs += tensors
        self.record.outputs += [tensor.index for tensor in tensors]

    def draw_inputs(self, invocations: int) -> Invocations:
        """Fresh inputs, distributed as the calibration's were."""
        return [[self._draw(x.shape, x.format, turn) for x in self.inputs] for turn in range(invocations)]

    def _draw(self, shape: Shape, stored: Format, turn: int) -> Array:
        """Turns alternate between the whole range and a bell around the zero point."""
        if stored == FLOAT:
            return self.random.uniform(-1, 1, shape).astype(np.float32)
        least, most = limits(stored.element)
        if turn % 2 == 0:
            return np.asarray(self.random.integers(least, most + 1, shape), stored.element)
        bell = self.random.normal(stored.zero_point, (most - least) / 6, shape)
        return np.asarray(np.clip(np.rint(bell), least, most), stored.element)

    def operator(
        self, code: int | str, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor], options: Any = None
    ) -> Any:
        """Appends an operator just as it is given, and returns the schema's OperatorT. None is an omitted operand."""
        record = schema.OperatorT(
            opcodeIndex=self.model.operator_code(code),
            inputs=[tensor.index if tensor else OMITTED for tensor in inputs],
            outputs=[tensor.index for tensor in outputs],
        )
        if options is not None:
            record.builtinOptions = options
            record.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        self.record.operators.append(record)
        return record

    def apply(
        self, code: int, inputs: Sequence[Tensor | None], options: Any, stored: Format | Callable[[Array], Format]
    ) -> Tensor:
        """Appends an operator with one result, whose format is given or is a function of its sampled values."""
        samples = run_in_float(code, inputs, options)
        if not isinstance(stored, Format):
            stored = stored(np.stack(samples))
        result = self.tensor("value", samples[0].shape, stored, [stored.decode(stored.encode(s)) for s in samples])
        self.operator(code, inputs, [result], options)
        return result


def run_in_float(code: int, inputs: Sequence[Tensor | None], options: Any) -> list[Array]:
    """The results of the operator's float32 twin on the operands' samples."""
    graph = Model(seed=0, samples=0).main
    fed: list[Tensor] = []

    def twin(tensor: Tensor) -> Tensor:
        if tensor.constant:
            return graph.constant("constant", tensor.samples[0], FLOAT if tensor.format.scales else tensor.format)
        if tensor.record.isVariable:
            return graph.variable("variable", tensor.shape, FLOAT)
        fed.append(tensor)
        return graph.input(tensor.shape, FLOAT)

    graph.output(graph.tensor("result", (), FLOAT))
    graph.operator(code, [tensor and twin(tensor) for tensor in inputs], graph.outputs, options)
    invocations = list(zip(*(tensor.samples for tensor in fed), strict=True))
    return [result for (result,) in litert(graph.model.serialize(), invocations)]
