"""Seeded choices, for the generators of random models."""

from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Choices:
    random: np.random.Generator

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def number(self, least: int, most: int) -> int:
        return int(self.random.integers(least, most + 1))

    def among(self, *choices: T) -> T:
        return choices[self.number(0, len(choices) - 1)]
