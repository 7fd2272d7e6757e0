"""What the fuzzers of all formats share: random set-ups, and the calls of the command."""

import argparse
import json
import re
import subprocess
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Invocations: TypeAlias = Sequence[Sequence[NDArray[Any]]]

_TIMEOUT_SECONDS = 120
_LEAST_SRAM_BYTES = 16  # the placeholder for a cache that nothing uses
_SHARED = ("Sram_Only", "Shared_Sram")
_EVERY = (*_SHARED, "Dedicated_Sram", "Dedicated_Sram_256KB")
_FAMILIES: dict[
    str, tuple[tuple[int, ...], dict[str, tuple[str, ...]]]
] = {  # the sizes, and the memory modes of each system
    "u55": ((32, 64, 128, 256), {"Deep_Embedded": _SHARED, "High_End_Embedded": _SHARED}),
    "u65": ((256, 512), {"Embedded": _SHARED, "Mid_End": _EVERY, "Client_Server": _EVERY}),
    "u85": ((128, 256, 512, 1024, 2048), {"SYS_Flash_Low": _SHARED, "SYS_DRAM_Low": _EVERY, "SYS_DRAM_High": _EVERY}),
}


@dataclass(frozen=True)
class Setup:
    system: tuple[str, ...]
    for_size: bool = False
    budget_bytes: int | None = None
    ignored: tuple[str, ...] = ()

    def flags(self) -> list[str]:
        flags = [*self.system, "--verify-passes", "--show-cpu-operations"]
        flags += ["--optimise", "Size"] * self.for_size
        flags += ["--arena-cache-size", str(self.budget_bytes)] * (self.budget_bytes is not None)
        return flags + ["--ignore-ops", ",".join(self.ignored)] * bool(self.ignored)


def any_setup(seed: int, largest_bytes: int, names: Sequence[str] = ()) -> Setup:
    """`largest_bytes` is the size of the model's largest tensor, and `names` are the operators that may be ignored."""
    random = np.random.default_rng([seed, 1])
    variants = [(family, size) for family, (sizes, _) in _FAMILIES.items() for size in sizes]
    family, size = variants[seed % len(variants)]
    system = random.choice(list(_FAMILIES[family][1]))
    mode = str(random.choice(_FAMILIES[family][1][system]))
    flags = ("--accelerator-config", f"ethos-{family}-{size}", "--system-config", f"Ethos_{family.upper()}_{system}")
    has_budget = random.random() < (0.6 if largest_bytes > 1000 else 0.1)
    ignores = len(names) > 1 and random.random() < 0.3
    return Setup(
        (*flags, "--memory-mode", mode),
        for_size=random.random() < 0.35,
        budget_bytes=_LEAST_SRAM_BYTES + int(largest_bytes * random.uniform(0, 3)) if has_budget else None,
        ignored=tuple(map(str, random.choice(names, 1 + len(names) // 5, replace=False))) if ignores else (),
    )


@dataclass(frozen=True)
class Verdict:
    fault: str = ""
    compared: bool = False
    on_cpu: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        """The fault, less what differs from one model to the next."""
        return re.sub(r"'[^']*'|\[[^]]*]|-?\d[\d.e+-]*", "#", self.fault)[:160]


class Runner:
    """Works in one folder, and remembers the calls of the last check."""

    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.folder = binary, folder
        self.calls: list[list[str]] = []

    def run(self, *arguments: str) -> str:
        """Gives the standard output, or raises the error."""
        self.calls.append([str(self.binary), *arguments])
        try:
            done = subprocess.run(self.calls[-1], capture_output=True, text=True, timeout=_TIMEOUT_SECONDS, check=False)
        except subprocess.TimeoutExpired:
            raise RuntimeError("it does not finish") from None
        if done.returncode != 0:
            raise RuntimeError(done.stderr.strip() or f"it ends with status {done.returncode}")
        return done.stdout

    def listed_operators(self, heading: str) -> set[str]:
        section = re.split(r"^\w.*:$", self.run("ops").partition(f"\n{heading}:\n")[2], flags=re.MULTILINE)[0]
        return set(re.findall(r"\w+", " ".join(re.findall(r"^[A-Z][A-Z\d_, ]+$", section, re.MULTILINE))))

    def simulate(self, file: Path, inputs: Invocations, output_count: int) -> Invocations:
        """A model without inputs runs only once."""
        arguments = []
        for position, values in enumerate(zip(*inputs, strict=True)):
            arguments += ["--input", str(path := self.folder / f"input_{position}.bin")]
            path.write_bytes(b"".join(value.tobytes() for value in values))
        outputs = [self.folder / f"output_{position}.npy" for position in range(output_count)]
        self.run("simulate", str(file), *arguments, "--output", *map(str, outputs))
        arrays = [np.load(path) for path in outputs]
        return list(zip(*arrays, strict=True)) if arguments else [arrays]

    def compile(self, model: Path, setup: Setup, may_lack_sram: bool = True) -> str:
        """A model that is refused for lack of SRAM must compile with as much as the refusal asks for."""
        try:
            summary = self.run(str(model), "--output-dir", str(self.folder), *setup.flags())
        except RuntimeError as error:
            needed = re.search(r"needs at least (\d+) bytes of SRAM", str(error))
            if needed is None or not may_lack_sram or setup.budget_bytes is None:
                raise
            return self.compile(model, replace(setup, budget_bytes=int(needed[1])), may_lack_sram=False)
        if setup.budget_bytes is not None:
            used = json.loads(self.run("inspect", str(self.folder / "model_vela.tflite"), "--json"))["sram_bytes"]
            if used > setup.budget_bytes:
                raise RuntimeError(f"it takes {used} bytes of SRAM, but the budget is {setup.budget_bytes}")
        return summary


def difference(recorded: Invocations, results: Invocations, outputs: Sequence[object]) -> str:
    for turn, (expected, found) in enumerate(zip(recorded, results, strict=False)):
        for at, wanted, got in zip(outputs, expected, found, strict=True):
            wrong = np.flatnonzero(wanted.ravel() != got.ravel())
            if len(wrong):
                first = wrong[0]
                return (
                    f"wrong values: {len(wrong)} of {wanted.size} in %{at}, in invocation {turn}; "
                    f"element {first} is {int(got.ravel()[first])}, not {int(wanted.ravel()[first])}"
                )
    return ""


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--npuc", type=Path, default=Path("bazel-bin/tools/npuc"), help="the command to test")
    parser.add_argument("--seed", type=int, default=0, help="the first case")
    parser.add_argument("--cases", type=int, default=300, help="how many to run")
    parser.add_argument("--failures", type=Path, default=Path("output/fuzz"), help="receives each shrunk failure")
    return parser


def report(cases: int, failed: int, compared: int, on_npu: Counter[str], listed: set[str], seconds: float) -> int:
    """Prints the totals, and gives the exit status."""
    print(f"{compared} cases were compared, with {on_npu.total()} operators, in {seconds:.0f} s")
    if missed := listed - set(on_npu):
        print("Not drawn:", ", ".join(sorted(missed)))
    print(f"{cases - failed} passed, {failed} failed")
    return int(failed > 0)
