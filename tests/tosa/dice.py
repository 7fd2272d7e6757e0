"""The random choices that a TOSA layer needs."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from tests.fuzz.choices import Choices

from .graph import BITS, DOUBLE_ROUND, INVOCATIONS, SINGLE_ROUND, Array, Model, Shape, Tensor, constant, limits, storage


def sizes(*numbers: int) -> Tensor:
    return constant("SHAPE", numbers)


class Dice(Choices):
    def __init__(self, seed: int, most_elements: int = 300) -> None:
        self.most_elements = most_elements  # of an input
        self.random, self.model = np.random.default_rng(seed), Model()
        self.add = self.model.add
        self.pool: list[Tensor] = []  # what a layer may read, oldest first

    def size(self) -> int:
        return self.among(8, 15, 16, 17, 24, 33) if self.chance(0.2) else self.number(1, 6)

    def shape(self, rank: int) -> Shape:
        found = [1 if axis == 0 and rank > 3 and self.chance(0.6) else self.size() for axis in range(rank)]
        while math.prod(found) > self.most_elements:
            axis = self.number(0, rank - 1)
            found[axis] = (found[axis] + 1) // 2
        return tuple(found)

    def values(self, element: str, shape: Shape, least: int | None = None, most: int | None = None) -> Array:
        """Over the whole range, over a few bits of it, or only at the ends and the middle."""
        low, high = limits(element)
        if least is not None and most is not None:
            low, high = least, most
        elif element != "BOOL" and self.chance(0.5):
            spare = self.number(1, BITS[element] - 3)
            low, high = low >> spare, high >> spare
        ends = self.random.choice([low, high, (low + high) // 2, (low + high + 1) // 2], shape)
        return np.asarray(ends if self.chance(0.2) else self.random.integers(low, high + 1, shape), storage(element))

    def input(self, element: str, shape: Shape, least: int | None = None, most: int | None = None) -> Tensor:
        return Tensor(element, [self.values(element, shape, least, most) for _ in range(INVOCATIONS)])

    def fresh(self, element: str, shape: Shape, least: int | None = None, most: int | None = None) -> Tensor:
        made = self.input(element, shape, least, most)
        return constant(element, made.samples[0]) if self.chance(0.4) else made

    def known(self, suits: Callable[[Tensor], bool]) -> Tensor | None:
        found = [x for x in self.pool if suits(x)]
        return None if not found or self.chance(0.1) else found[-1] if self.chance(0.6) else self.among(*found)

    def operand(self, elements: Sequence[str], ranks: Sequence[int] = range(7)) -> Tensor:
        found = self.known(lambda x: x.element in elements and len(x.shape) in ranks)
        return found or self.input(self.among(*elements), self.shape(self.among(*ranks)))

    def thinner(self, shape: Shape) -> Shape:
        """A shape that broadcasts to this one."""
        return self.among(shape, shape, (1,) * len(shape), tuple(self.among(1, size) for size in shape))

    def pair(self, elements: Sequence[str]) -> tuple[Tensor, Tensor, Shape]:
        """Two operands of one type, and the shape of their result."""
        x = self.operand(elements)

        def suits(y: Tensor) -> bool:
            fits = len(x.shape) == len(y.shape) and all(b in (1, a) for a, b in zip(x.shape, y.shape, strict=True))
            return y.element == x.element and fits and (y is not x or self.chance(0.2))

        y = self.known(suits) or self.fresh(x.element, self.thinner(x.shape))
        return self.among((x, y, x.shape), (y, x, x.shape))

    def zero_point(self, element: str) -> Tensor:
        return constant(element, [self.among(0, -128, 127, self.number(-128, 127)) if element == "INT8" else 0])

    def rescale(
        self, x: Tensor, element: str, factors: Sequence[float], zeros: Sequence[Tensor] = (), *, twice: bool = False,
        unsigned: tuple[bool, bool] = (False, False),
    ) -> Tensor:  # fmt: skip
        is_wide = x.element != "INT48" and (twice or self.chance(0.9))
        bits = 31 if is_wide else 15
        shifts = [min(max(bits - math.frexp(factor)[1], 2), 62) for factor in factors]
        multipliers = [
            min(round(factor * 2**shift), 2**bits - 1) for factor, shift in zip(factors, shifts, strict=True)
        ]
        operands = [x, constant("INT32" if is_wide else "INT16", multipliers), constant("INT8", shifts)]
        operands += zeros or [self.zero_point(x.element), self.zero_point(element)]
        mode = DOUBLE_ROUND if twice and is_wide else SINGLE_ROUND
        return self.add("RESCALE", operands, element, x.shape, is_wide, mode, len(factors) > 1, *unsigned)

    def factors(self, x: Tensor, element: str, by_channel: bool = False) -> list[float]:
        """About those that fill the type. Powers of two are likely, because they put results on ties."""
        filling = math.log2(min(limits(element)[1], 1 << 20) / x.reach)
        exponents = self.random.uniform(filling - 1.5, filling + 1.5, x.shape[-1] if by_channel and x.shape else 1)
        return [float(2**each) for each in (np.rint(exponents) if self.chance(0.3) else exponents)]

    def narrow(self, x: Tensor, element: str, by_channel: bool = False) -> Tensor:
        return self.rescale(x, element, self.factors(x, element, by_channel), twice=self.chance(0.5))
