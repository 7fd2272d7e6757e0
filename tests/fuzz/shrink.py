"""Makes a failing example small, by leaving out operators, outputs and flags while it fails in the same way."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from .command import Setup
from .example import Example, read_by, written_by


def _without(example: Example, first: int, count: int) -> Iterator[Example]:
    """The results of the units become inputs. Their operands become outputs, if they need to."""
    units = [*example.units[:first], *example.units[first + count :]]
    gone = example.units[first : first + count]
    written, lost = written_by(units), written_by(gone)
    outputs = [at for at in example.outputs if at not in lost]
    bared = [at for at in read_by(gone) if at in written and at not in outputs]
    for choice in dict.fromkeys((tuple(outputs), (*outputs, *bared))):
        if units and choice:
            yield replace(example, units=units, outputs=choice)


def _smaller(example: Example, setup: Setup) -> Iterator[tuple[Example, Setup]]:
    total = len(example.units)
    for count in sorted({total // 2, total // 4, 1} - {0}, reverse=True):
        for first in reversed(range(0, total, count)):
            yield from ((each, setup) for each in _without(example, first, count))
    if len(example.outputs) > 1:
        for gone in example.outputs:
            yield replace(example, outputs=[at for at in example.outputs if at != gone]), setup
    plainer = replace(setup, ignored=()), replace(setup, budget_bytes=None), replace(setup, for_size=False)
    yield from ((example, each) for each in plainer if each != setup)


def shrink(example: Example, setup: Setup, still_fails: Callable[[Example, Setup], bool]) -> tuple[Example, Setup]:
    while found := next((each for each in _smaller(example, setup) if still_fails(*each)), None):
        example, setup = found
    return example, setup
