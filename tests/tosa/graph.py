"""Builds a TOSA model, and runs each operator on the reference model as it is added."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import flatbuffers
import numpy as np
import tosa_reference_model
from numpy.typing import NDArray

from tosa.DType import DType
from tosa.Op import Op

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]
Attribute: TypeAlias = bool | int | bytes | Sequence[int]

INVOCATIONS = 3
SOFTWARE_VERSION = (2026, 5, 0)  # the reference model warns of any other
SINGLE_ROUND, DOUBLE_ROUND = 1, 3
BITS = {"BOOL": 8, "INT4": 4, "INT8": 8, "INT16": 16, "INT32": 32, "INT48": 48, "SHAPE": 64}


def storage(element: str) -> np.dtype[Any]:
    return np.dtype(bool if element == "BOOL" else f"<i{ {4: 1, 48: 8}.get(BITS[element], BITS[element] // 8) }")


def limits(element: str) -> tuple[int, int]:
    half = 1 << BITS[element] - 1
    return {"BOOL": (0, 1), "INT4": (-7, 7)}.get(element, (-half, half - 1))


class UndefinedError(Exception):
    """The reference model finds a REQUIRE of the specification broken."""


@contextmanager
def _silence() -> Iterator[None]:
    """The reference model reports each broken REQUIRE on the standard error."""
    kept = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


@dataclass(eq=False)
class Tensor:
    element: str
    samples: list[Array]  # one for each invocation
    is_constant: bool = False

    @property
    def shape(self) -> Shape:
        return tuple(self.samples[0].shape)

    @property
    def reach(self) -> int:
        return max(1, *(int(np.abs(each.astype(np.int64)).max()) for each in self.samples))

    def stored(self) -> bytes:
        bits = np.unpackbits(self.samples[0].astype("<i8").reshape(-1, 1).view(np.uint8), axis=1, bitorder="little")
        return np.packbits(bits[:, : BITS[self.element]], bitorder="little").tobytes()


def constant(element: str, values: Any) -> Tensor:
    return Tensor(element, [np.asarray(values).astype(storage(element))] * INVOCATIONS, is_constant=True)


@dataclass(eq=False)
class Operation:
    name: str
    inputs: Sequence[Tensor]
    result: Tensor
    attributes: Sequence[Attribute] = ()  # in the order of the schema


@dataclass
class Model:
    """What the operators read and do not write is a constant or an input."""

    operations: list[Operation] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)

    @property
    def tensors(self) -> list[Tensor]:
        return list(dict.fromkeys([*(x for op in self.operations for x in (*op.inputs, op.result)), *self.outputs]))

    @property
    def inputs(self) -> list[Tensor]:
        written = {op.result for op in self.operations}
        return [x for x in self.tensors if not x.is_constant and x not in written]

    def add(self, name: str, inputs: Sequence[Tensor], element: str, shape: Shape, *attributes: Attribute) -> Tensor:
        result = Tensor(element, [np.zeros(shape, storage(element))])
        op = Operation(name, inputs, result, attributes)
        # No int48 passes the reference model's interface, so its producer runs again with each reader.
        needed = [*(each for each in self.operations if each.result.element == "INT48" and each.result in inputs), op]
        if element == "INT48":  # a rough copy serves to choose scales
            rough = Tensor("INT32", [np.zeros(shape, np.int32)])
            operands = [
                result,
                constant("INT16", [1]),
                constant("INT8", [8]),
                constant(element, [0]),
                constant("INT32", [0]),
            ]
            needed.append(Operation("RESCALE", operands, rough, (False, SINGLE_ROUND, False, False, False)))
        samples = Model(needed, [needed[-1].result]).run()
        result.samples = [np.asarray(each.astype(np.int64) << 8) for each in samples] if element == "INT48" else samples
        self.operations.append(op)
        return result

    def run(self) -> list[Array]:
        """The first output in each invocation."""
        content, like, samples = self.serialize(minor_version=1), self.outputs[0].samples[0], []
        for turn in range(INVOCATIONS):
            with _silence():
                outputs, status = tosa_reference_model.run(content, [x.samples[turn].copy() for x in self.inputs])
            if status == tosa_reference_model.GraphStatus.TOSA_UNPREDICTABLE:
                raise UndefinedError
            if status != tosa_reference_model.GraphStatus.TOSA_VALID:
                raise ValueError(f"the reference model rejects {self.describe()}")
            samples.append(np.frombuffer(outputs[0].tobytes(), like.dtype).reshape(like.shape))
        return samples

    def describe(self) -> str:
        numbers = {x: f"%{number}" for number, x in enumerate(self.tensors)}

        def show(x: Tensor) -> str:
            is_short = x.is_constant and x.samples[0].size <= 8
            name = str(x.samples[0].ravel().tolist()) if is_short else "constant" if x.is_constant else numbers[x]
            return f"{name}:{x.element}{list(x.shape)}".replace(" ", "")

        lines = (
            f"{show(op.result)} = {op.name} {' '.join(map(show, op.inputs))} {op.attributes}" for op in self.operations
        )
        return "\n".join([*lines, "outputs " + " ".join(numbers[x] for x in self.outputs)])

    def serialize(self, minor_version: int = 0) -> bytes:
        return _Writer(self).write(minor_version)


@dataclass(frozen=True)
class _Link:
    offset: int


class _Writer:
    def __init__(self, model: Model) -> None:
        self.model, self.out = model, flatbuffers.Builder()
        self.out.ForceDefaults(True)
        self.names = {x: _Link(self.out.CreateString(f"t{number}")) for number, x in enumerate(model.tensors)}

    def links(self, members: Sequence[_Link]) -> _Link:
        self.out.StartVector(4, len(members), 4)
        for member in reversed(members):
            self.out.PrependUOffsetTRelative(member.offset)
        return _Link(self.out.EndVector())

    def table(self, *fields: Attribute | np.uint8 | _Link) -> _Link:
        def placed(value: Attribute | np.uint8 | _Link) -> tuple[Callable[..., None], Any]:
            if isinstance(value, bytes):
                return placed(_Link(self.out.CreateByteVector(value)))
            if isinstance(value, Sequence):
                return placed(_Link(self.out.CreateNumpyVector(np.array(value, np.int32))))
            if isinstance(value, _Link):
                return self.out.PrependUOffsetTRelativeSlot, value.offset
            is_byte = isinstance(value, bool | np.uint8)
            return self.out.PrependUint8Slot if is_byte else self.out.PrependInt32Slot, int(value)

        ready = [placed(value) for value in fields]
        self.out.StartObject(len(fields))
        for slot, (prepend, value) in enumerate(ready):
            prepend(slot, value, 0)
        return _Link(self.out.EndObject())

    def named(self, tensors: Sequence[Tensor]) -> _Link:
        return self.links([self.names[x] for x in tensors])

    def operation(self, op: Operation) -> _Link:
        code = getattr(Op, op.name)
        return self.table(
            code, np.uint8(code), self.table(*op.attributes), self.named(op.inputs), self.named([op.result])
        )

    def write(self, minor_version: int) -> bytes:
        tensors, shapes, operations = [], [], []
        for x, name in self.names.items():
            if x.element == "SHAPE":
                shapes.append(self.table(name, x.shape[0], x.stored()))
            else:
                tensors.append(
                    self.table(name, x.shape, getattr(DType, x.element), x.stored() if x.is_constant else b"")
                )
            if x.is_constant:
                operations.append(Operation("CONST_SHAPE" if x.element == "SHAPE" else "CONST", [], x))
        main = _Link(self.out.CreateString("main"))
        written = self.links([self.operation(op) for op in (*operations, *self.model.operations)])
        interface = self.named(self.model.inputs), self.named(self.model.outputs)
        block = self.table(main, written, self.links(tensors), *interface, self.links(shapes))
        version = self.table(1, minor_version, 0, minor_version > 0)
        regions = self.links([self.table(main, self.links([block]))])
        self.out.Finish(self.table(version, regions, self.table(*SOFTWARE_VERSION, b"")).offset, b"TOSA")
        return bytes(self.out.Output())
