"""Element types with their scales, and how a scale is chosen for real values."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .runtimes import Array

Element: TypeAlias = type[np.number[Any]]


@dataclass(frozen=True)
class Format:
    """How a tensor stores real numbers: with no scale, with one, or with one for each index of `axis`."""

    element: Element
    scales: tuple[float, ...] = ()
    zero_point: int = 0
    axis: int = 0

    @property
    def scale(self) -> float:
        (only,) = self.scales
        return only

    def encode(self, real: Array) -> Array:
        if not self.scales:
            return real.astype(self.element)
        codes = np.rint(real / self._steps(real.ndim)) + self.zero_point
        return np.asarray(np.clip(codes, *limits(self.element)), self.element)

    def decode(self, codes: Array) -> Array:
        if not self.scales:
            return codes
        return np.asarray((codes.astype(np.float64) - self.zero_point) * self._steps(codes.ndim), np.float32)

    def _steps(self, rank: int) -> Array:
        return np.reshape(self.scales, [-1 if axis == self.axis else 1 for axis in range(rank)])


FLOAT = Format(np.float32)
INDEX = Format(np.int32)
BOOL = Format(np.bool_)  # type: ignore[arg-type]


def limits(element: Any) -> tuple[int, int]:
    return int(np.iinfo(element).min), int(np.iinfo(element).max)


def _tidy(scale: float) -> float:
    """Four digits, so that the last bit of a maths library's results does not reach the file."""
    return float(np.float32(f"{max(scale, 1e-9):.3e}"))


def spanning(element: Element, low: float, high: float) -> Format:
    """An activation's format for the range, widened to hold 0. As in TFLite, int16 is symmetric."""
    if element == np.float32:
        return FLOAT
    low, high = min(low, 0), max(high, 0)
    least, most = limits(element)
    if element == np.int16:
        return Format(element, (_tidy(max(-low, high) / most),))
    scale = _tidy((high - low) / (most - least))
    return Format(element, (scale,), min(round(least - low / scale), most))


def symmetric(element: Element, real: Array, axis: int | None = None) -> Format:
    """The format of weights: one scale, or one for each index of `axis`."""
    rows = real.reshape(1, -1) if axis is None else np.moveaxis(real, axis, 0).reshape(real.shape[axis], -1)
    return Format(element, tuple(_tidy(peak / limits(element)[1]) for peak in np.abs(rows).max(axis=1)), axis=axis or 0)


def accumulating(source: Format, weights: Format, element: Element | None = None) -> Format:
    """The format of a bias. By default it has 64 bits for int16 activations, and 32 otherwise."""
    element = element or (np.int64 if source.element == np.int16 else np.int32)
    return Format(element, tuple(float(np.float32(source.scale * scale)) for scale in weights.scales))
