"""Grows a random model layer by layer, and runs each operator on its reference kernel as it is added."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tests.models.builder import Model, Tensor
from tests.models.quantization import Element
from tests.models.runtimes import Array, Runtime

from .catalogue import LAYERS, Layer
from .dice import LEAST_SCALE, QUANTISED, Dice
from .example import INVOCATIONS, Example, Unit, read_by, written_by
from .reference import runtimes_for

_MOST_OPERATORS = 30
_MOST_RANK = 6
_REJECTIONS = (ValueError, RuntimeError, ArithmeticError, IndexError)


class _Generator:
    def __init__(self, seed: int, evaluator: Runtime, may_risk: Callable[[], bool]) -> None:
        self.model = Model(seed, samples=INVOCATIONS)
        self.graph = self.model.main
        self.dice = Dice(self.graph, is_image=seed % 8 == 7, is_extreme=seed % 3 == 0)
        self.evaluator, self.may_risk = evaluator, may_risk
        self.values: dict[int, Sequence[Array]] = {}
        self.units: list[Unit] = []

    def example(self) -> Example:
        d = self.dice
        wanted = d.number(2, 9) if d.is_image else d.among(1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6, d.number(7, 27))
        failures = 0
        while (count := len(self.graph.record.operators)) == 0 or (count < wanted and failures < 20):
            failures += not self._try_layer()
        written, read = written_by(self.units), read_by(self.units)
        results = [x.index for x in d.pool if x.index in written]
        outputs = [at for at in results[:-1] if d.chance(0.12 if at in read else 0.9)] + results[-1:]
        if d.chance(0.03):
            outputs.append(d.among(*d.pool).index)
        outputs = list(dict.fromkeys(map(int, d.random.permutation(outputs))))
        return Example(self.model, self.values, self.units, outputs)

    def _choose(self, candidates: Sequence[Layer]) -> Layer:
        weights = np.array([layer.image_weight if self.dice.is_image else layer.weight for layer in candidates])
        return candidates[self.dice.random.choice(len(candidates), p=weights / weights.sum())]

    def _start(self) -> tuple[Layer, Tensor]:
        """A layer on a new input or constant."""
        d, layer = self.dice, self._choose(LAYERS)
        likely: tuple[Element, ...] = (np.int8, np.int8, np.int16, *layer.elements)
        element = d.among(*(each for each in likely if each in layer.elements))
        if d.is_image:
            shape = (d.among(1, 1, 1, 1, 1, 2), d.number(8, 40), d.number(1, 9), d.depth())
            return layer, d.input(shape, d.format(element if element in QUANTISED else np.int8))
        rank = d.among(*(each for each in (*layer.ranks, 2, 3, 3, 4, 4, 4) if each in layer.ranks))
        if d.pool and d.chance(0.5):  # for the compiler to fold; the float twin takes it as an input
            return layer, replace(d.constant(d.shape(rank), d.format(element)), constant=False)
        return layer, d.input(d.shape(rank), d.format(element))

    def _continue(self) -> tuple[Layer, Tensor]:
        d = self.dice
        x = d.pool[-1] if d.chance(0.75) else d.among(*d.pool)
        return self._choose([layer for layer in LAYERS if layer.takes(x)]), x

    def _try_layer(self) -> bool:
        """Leaves the graph as it was if the layer is not valid."""
        d, record = self.dice, self.graph.record
        growing = record.operators, self.model.record.subgraphs, self.graph.inputs, d.pool
        lengths = [len(each) for each in growing]
        try:
            layer, x = self._start() if not d.pool or d.chance(0.05) else self._continue()
            if not layer.takes(x) or not self.may_risk():
                raise ValueError("the layer cannot be built")
            d.pool += [x] * (x not in d.pool and not x.record.buffer)
            with np.errstate(divide="raise", invalid="raise", over="raise"):
                built = layer.build(d, x)
            results = [built] if isinstance(built, Tensor) else list(built)
            if layer.free_format:
                results = [self._with_any_format(results[0], x)]
            self._check_size(results)
            self.values |= {y.index: list(map(y.format.encode, y.samples)) for y in self.graph.inputs[lengths[2] :]}
            added = record.operators[lengths[0] :]
            units = [added] if layer.whole else [[op] for op in added]
            for unit in units:
                self._run(unit, [y.index for y in results] if layer.whole else written_by([unit]))
        except _REJECTIONS:
            for each, length in zip(growing, lengths, strict=True):
                del each[length:]
            return False
        self.units += units
        d.pool += [replace(y, samples=list(map(y.format.decode, self.values[y.index]))) for y in results]
        return True

    def _check_size(self, results: Sequence[Tensor]) -> None:
        most = 12_000 if self.dice.is_image else 1_500
        fits = all(0 < math.prod(y.shape) <= most and len(y.shape) <= _MOST_RANK for y in results)
        if not fits or len(self.graph.record.operators) > _MOST_OPERATORS:
            raise ValueError("the layer is too large or empty")

    def _with_any_format(self, result: Tensor, x: Tensor) -> Tensor:
        d, stored = self.dice, result.format
        if stored.element == x.format.element and (
            d.chance(0.1) or stored.scale < max(1e-4 * x.format.scale, LEAST_SCALE)
        ):
            stored = x.format
        if d.is_extreme and d.chance(0.5):
            stored = d.distorted(stored)
        result.record.quantization.scale, result.record.quantization.zeroPoint = [stored.scale], [stored.zero_point]
        return replace(result, format=stored)

    def _run(self, unit: Unit, outputs: Sequence[int]) -> None:
        single = Example(self.model, self.values, [unit], outputs)
        file, inputs = single.serialize(), single.invocations(single.inputs)
        for runtime in runtimes_for(single, self.evaluator):
            if not self.may_risk():
                continue
            try:
                results = runtime(file, inputs)
            except _REJECTIONS:
                continue
            for at, values in zip(outputs, zip(*results, strict=True), strict=True):
                self.values[at] = [np.reshape(value, single.tensor(at).shape) for value in values]
            return
        raise ValueError("no reference runs the operator")


def generate(seed: int, evaluator: Runtime, may_risk: Callable[[], bool]) -> Example:
    """`may_risk` is asked before each use of a runtime, which can abort. If it says no, that use counts as refused."""
    return _Generator(seed, evaluator, may_risk).example()
