"""The random choices that a layer needs: sizes, formats, and operands that suit its input."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tests.models import layers
from tests.models.builder import Graph, Shape, Tensor
from tests.models.quantization import BOOL, INDEX, Element, Format, limits, spanning

from .choices import Choices

QUANTISED: tuple[Element, ...] = (np.int8, np.uint8, np.int16)
LEAST_SCALE = 1e-8  # below about 6 / 2^31, the reference's conversion of a clamp's bounds to int32 is undefined


class Dice(Choices):
    def __init__(self, graph: Graph, is_image: bool, is_extreme: bool) -> None:
        self.graph, self.random = graph, graph.random
        self.is_image = is_image  # a network of tall feature maps, for cascades
        self.is_extreme = is_extreme  # scales and zero points are often far from what calibration gives
        self.pool: list[Tensor] = []  # what a layer may read, oldest first

    def factor(self, octaves: float) -> float:
        """Powers of two are likely, because they put results on ties."""
        exponent = self.random.uniform(-octaves, octaves)
        return float(2.0 ** (round(exponent) if self.chance(0.4) else exponent))

    def size(self, usual: int = 6) -> int:
        """Mostly small, and sometimes next to the size of a brick or a block."""
        return self.among(7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 48, 65) if self.chance(0.2) else self.number(1, usual)

    def depth(self) -> int:
        return self.among(3, 4, 8, 12, 16, 16, 17, 24, 32) if self.is_image else self.size(10)

    def pair(self, usual: int, most: int) -> layers.Pair:
        first, second = (self.number(1, most if self.chance(0.15) else usual) for _ in range(2))
        return (first, first) if self.chance(0.4) else (first, second)

    def shape(self, rank: int, most_elements: int = 400) -> Shape:
        sizes = [self.size(8 if rank <= 4 else 3) for _ in range(rank)]
        if rank >= 4 and self.chance(0.6):
            sizes[0] = 1
        while math.prod(sizes) > most_elements:
            axis = self.number(0, rank - 1)
            sizes[axis] = (sizes[axis] + 1) // 2
        return tuple(sizes)

    def factors(self, count: int, rank: int) -> Shape:
        """A shape with this many elements."""
        sizes = []
        for _ in range(rank - 1):
            sizes.append(self.divisor(count))
            count //= sizes[-1]
        return tuple(map(int, self.random.permutation([*sizes, count])))

    def divisor(self, count: int) -> int:
        return self.among(*(each for each in range(1, count + 1) if count % each == 0))

    def axis(self, rank: int) -> int:
        return self.number(-rank, rank - 1)

    def axes(self, rank: int) -> Shape:
        return tuple(sorted(map(int, self.random.choice(rank, self.number(1, rank), replace=False))))

    def thinner(self, shape: Shape) -> Shape:
        """A shape that broadcasts to this one."""
        return tuple(1 if self.chance(0.4) else size for size in shape[self.number(0, len(shape)) :])

    def distorted(self, stored: Format) -> Format:
        """A scale that is too coarse or too fine, and a zero point anywhere."""
        scale = max(stored.scale * self.factor(self.among(1, 3, 3, 12)), LEAST_SCALE)
        if self.chance(0.3):
            scale = 2.0 ** round(math.log2(scale))
        least, most = limits(stored.element)
        zero_point = self.among(least, most, (least + most + 1) // 2, self.number(least, most), stored.zero_point)
        is_narrow = np.dtype(stored.element).itemsize == 1
        return Format(stored.element, (float(np.float32(scale)),), zero_point if is_narrow else stored.zero_point)

    def format(self, element: Element) -> Format:
        if element not in QUANTISED:
            return Format(element)
        stored = spanning(element, -self.random.uniform(0.5, 4), self.random.uniform(0.5, 4))
        return self.distorted(stored) if self.is_extreme and self.chance(0.5) else stored

    def codes(self, shape: Shape, stored: Format, turn: int) -> Any:
        """Turns take the whole range, a bell round the zero point, and only the ends and the middle."""
        if stored == BOOL:
            return np.asarray(self.random.random(shape) < (0.5, 0.1, 0.9)[turn % 3])
        least, most = limits(stored.element)
        if stored == INDEX and self.chance(0.9):
            most = self.among(9, 300, 40_000)
            least = -most
        if turn % 3 == 0:
            values = self.random.integers(least, most + 1, shape)
        elif turn % 3 == 1:
            values = np.rint(self.random.normal(stored.zero_point, (most - least) / self.among(6, 6, 50), shape))
        else:
            ends = least, most, stored.zero_point, stored.zero_point - 1
            values = self.random.choice(self.random.choice(ends, 3), shape)
        return np.asarray(np.clip(values, least, most)).astype(stored.element)

    def input(self, shape: Shape, stored: Format) -> Tensor:
        turns = range(self.graph.model.samples)
        samples = [stored.decode(self.codes(shape, stored, turn)) for turn in turns]
        self.graph.inputs.append(self.graph.tensor("input", shape, stored, samples))
        return self.graph.inputs[-1]

    def constant(self, shape: Shape, stored: Format) -> Tensor:
        """With a sample for every turn, so that it can stand wherever an input can."""
        made = self.graph.constant("constant", stored.decode(self.codes(shape, stored, self.among(0, 0, 1, 2))), stored)
        return replace(made, samples=[made.samples[0]] * self.graph.model.samples)

    def fresh(self, shape: Shape, stored: Format) -> Tensor:
        return self.constant(shape, stored) if self.chance(0.4) else self.input(shape, stored)

    def known(self, suits: Callable[[Tensor], bool]) -> Tensor | None:
        """Usually one of the values so far, if any suits."""
        found = [x for x in self.pool if suits(x)]
        if len(found) > 1 and self.chance(0.8):
            found = [x for x in found if x is not self.pool[-1]]
        return self.among(*found) if found and self.chance(0.9 if len(self.pool) > 1 else 0.2) else None

    def operands(self, x: Tensor, same_format: bool = False) -> Sequence[Tensor]:
        """`x` and another of its type that broadcasts with it, in either order."""

        def suits(y: Tensor) -> bool:
            agrees = y.format == x.format if same_format else y.format.element == x.format.element
            return agrees and all(a == b or 1 in (a, b) for a, b in zip(x.shape[::-1], y.shape[::-1], strict=False))

        wider = tuple(self.number(1, 4) if size == 1 and not self.is_image else size for size in x.shape)
        shape = self.among(x.shape, x.shape, self.thinner(x.shape), self.thinner(wider))
        stored = x.format if same_format or self.chance(0.2) else self.format(x.format.element)
        y = self.known(suits) or self.fresh(shape, stored)
        return self.among((x, y), (y, x))

    def companion(self, x: Tensor, free_axis: int | None = None) -> Tensor:
        """A tensor of `x`'s format and shape, but for its size on one axis."""

        def resized(shape: Shape, size: int) -> Shape:
            return tuple(size if axis == free_axis else each for axis, each in enumerate(shape))

        def suits(y: Tensor) -> bool:
            rescales = x.format.element in QUANTISED and y.format.element == x.format.element
            return (rescales or y.format == x.format) and resized(y.shape, 0) == resized(x.shape, 0)

        y = self.known(suits) or self.fresh(resized(x.shape, self.size()), x.format)
        return y if y.format == x.format else layers.quantize(y, x.format)
