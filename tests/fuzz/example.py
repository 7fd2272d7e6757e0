"""A model with the reference's value for each of its tensors, so that any part of it is a test too."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, TypeAlias

from ai_edge_litert import schema_py_generated as schema

from tests.models.builder import OMITTED, Model, Op
from tests.models.runtimes import Array, Invocations

Unit: TypeAlias = Sequence[Any]  # the schema's OperatorT: one, or several that run only together
NAMES = {code: name for name, code in vars(Op).items() if name.isupper()}
INVOCATIONS = 3


def read_by(units: Iterable[Unit]) -> list[int]:
    return list(dict.fromkeys(at for unit in units for op in unit for at in op.inputs if at != OMITTED))


def written_by(units: Iterable[Unit]) -> list[int]:
    return [at for unit in units for op in unit for at in op.outputs]


@dataclass(frozen=True)
class Example:
    """Tensors are indices into the model's main graph. What the units read and do not write is an input."""

    model: Model
    values: dict[int, Sequence[Array]]  # by tensor, then by invocation
    units: Sequence[Unit]
    outputs: Sequence[int]

    @property
    def inputs(self) -> list[int]:
        written = written_by(self.units)
        needed = dict.fromkeys([*read_by(self.units), *self.outputs])
        return [at for at in needed if at in self.values and at not in written]

    def invocations(self, tensors: Sequence[int]) -> Invocations:
        return [[self.values[at][turn] for at in tensors] for turn in range(INVOCATIONS)]

    def code(self, op: Any) -> int:
        return int(self.model.record.operatorCodes[op.opcodeIndex].builtinCode)

    def names(self) -> list[str]:
        return [NAMES[self.code(op)] for unit in self.units for op in unit]

    def tensor(self, at: int) -> Any:
        """The schema's TensorT."""
        return self.model.main.record.tensors[at]

    def serialize(self) -> bytes:
        """Only what the units use."""
        source, part = self.model.record, Model(seed=0)
        operators = sorted((op for unit in self.units for op in unit), key=lambda op: self.code(op) != Op.CALL_ONCE)
        part.record.subgraphs = [self._copy(source.subgraphs[0], operators, self.inputs, self.outputs, part)]
        if self.code(operators[0]) == Op.CALL_ONCE:
            part.record.subgraphs.append(self._copy(source.subgraphs[1], source.subgraphs[1].operators, [], [], part))
        return part.serialize()

    def _copy(self, graph: Any, operators: Unit, inputs: Sequence[int], outputs: Sequence[int], into: Model) -> Any:
        kept: dict[int, int] = {}

        def renumber(tensors: Sequence[int]) -> list[int]:
            return [at if at == OMITTED else kept.setdefault(at, len(kept)) for at in tensors]

        made = schema.SubGraphT(name=graph.name, inputs=renumber(inputs), operators=[copy(op) for op in operators])
        for op in made.operators:
            entry = self.model.record.operatorCodes[op.opcodeIndex]
            op.opcodeIndex = into.operator_code(entry.builtinCode)
            into.record.operatorCodes[op.opcodeIndex] = entry
            op.inputs, op.outputs = renumber(op.inputs), renumber(op.outputs)
            op.intermediates = op.intermediates and renumber(op.intermediates)
        made.outputs = renumber(outputs)
        made.tensors = [copy(graph.tensors[at]) for at in kept]
        for tensor in made.tensors:
            if tensor.buffer:
                into.record.buffers.append(self.model.record.buffers[tensor.buffer])
                tensor.buffer = len(into.record.buffers) - 1
        return made

    def describe(self) -> str:
        """A line for each operator."""
        types = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}

        def tensor(at: int) -> str:
            record = self.tensor(at)
            text = f"{'const ' if record.buffer else f'%{at} '}{types[record.type]}{list(map(int, record.shape))}"
            if record.buffer and not record.quantization:
                data = self.model.record.buffers[record.buffer].data.view(types[record.type])
                return f"{text}={data[:12].tolist()}"
            stored = record.quantization
            return text + (f"<{stored.scale[0]:.4g},{stored.zeroPoint[0]}>" if stored else "")

        def line(op: Any) -> str:
            results, operands = (", ".join(tensor(at) for at in of if at != OMITTED) for of in (op.outputs, op.inputs))
            options = {key: value for key, value in vars(op.builtinOptions or op).items() if value}
            return f"{results} = {NAMES[self.code(op)]}({operands}) {options if op.builtinOptions else ''}"

        lines = [line(op) for unit in self.units for op in unit]
        return "\n".join([*lines, "outputs " + ", ".join(f"%{at}" for at in self.outputs)])
