"""One fixture: how it is built, and which runtime gives its expected outputs."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from .builder import Graph, Model, Tensor
from .runtimes import Runtime, tflite_micro

Results: TypeAlias = Tensor | Sequence[Tensor]


@dataclass(frozen=True)
class Case:
    name: str
    body: Callable[[Graph], Results]
    reference: Runtime | None = tflite_micro  # None: no runtime runs it
    sparse: bool = False  # most outputs are rightly zero, as in a softmax over many classes

    def build(self) -> Model:
        """Seeded by the name, so that a new case changes no other."""
        model = Model(zlib.crc32(self.name.encode()))
        results = self.body(model.main)
        model.main.output(*([results] if isinstance(results, Tensor) else results))
        return model
