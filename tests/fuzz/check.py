"""Compiles an example with the command, simulates the result, and says what is wrong, if anything."""

import json
import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.models.builder import Model, Op
from tests.models.runtimes import Invocations

from .example import Example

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

# The limits in docs/operators.md that a random model can pass. Any other reason to stay on the CPU is a failure.
_KNOWN_LIMITS = re.compile(
    "|".join(
        (
            "--ignore-ops",
            "--tolerance",
            "a division needs an NPU with a divider",
            "for the reference not to overflow 32 bits",
            "for u8, outputs must lie at multiples",
            "for u8, some 31-bit multiplier",
            "it must have one positive scale below 1",
            "run-time weights must have 8 bits",
            "the input's scale must be below",
            "is i16, its zero point must be 0",
            "a variable that stays on the CPU",
            "the NPU cannot keep its variable: operator .* stays on the CPU",
            "must keep the reference's last shift within",
            "the indices must be constant",
            "neighbouring points of a 16-bit table",
            "a scale must be positive and below 2",
            "the ratios must be ones that 15 bits",
        )
    )
)
_ON_FLOATS = re.compile(r"\b(DEQUANTIZE|QUANTIZE|SIN|COS|SQUARE|FLOOR|CEIL|ROUND|ABS|NEG|TANH|ELU)\b")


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


def draw_setup(seed: int, example: Example) -> Setup:
    random = np.random.default_rng([seed, 1])
    variants = [(family, size) for family, (sizes, _) in _FAMILIES.items() for size in sizes]
    family, size = variants[seed % len(variants)]
    system = random.choice(list(_FAMILIES[family][1]))
    mode = str(random.choice(_FAMILIES[family][1][system]))
    flags = ("--accelerator-config", f"ethos-{family}-{size}", "--system-config", f"Ethos_{family.upper()}_{system}")
    largest_bytes = max(values[0].nbytes for values in example.values.values())
    has_budget = random.random() < (0.6 if largest_bytes > 1000 else 0.1)
    names = sorted(set(example.names()) - {"CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE"})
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


class Command:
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

    def evaluate(self, model: bytes, inputs: Invocations) -> Invocations:
        """Runs a model of one LSTM on npuc's CPU kernel. Only a compiled model runs, so the NPU copies the result."""
        if not inputs[0]:
            raise ValueError("it would run only once")
        twin = Model(seed=0)
        twin.record = schema.ModelT.InitFromPackedBuf(model, 0)
        graph = twin.record.subgraphs[0]
        result, graph.outputs = graph.outputs[0], [len(graph.tensors)]
        graph.tensors.append(graph.tensors[result])
        graph.operators.append(schema.OperatorT(twin.operator_code(Op.MAXIMUM), [result, result], graph.outputs))
        (file := self.folder / "part.tflite").write_bytes(twin.serialize())
        self.run(str(file), "--output-dir", str(self.folder), "--ignore-ops", "LSTM,UNIDIRECTIONAL_SEQUENCE_LSTM")
        return self.simulate(self.folder / "part_vela.tflite", inputs, 1)

    def check(self, example: Example, setup: Setup) -> Verdict:
        self.calls.clear()
        (self.folder / "model.tflite").write_bytes(example.serialize())
        try:
            summary = self._compile(setup)
        except RuntimeError as error:
            is_idle = "nothing can run on the NPU" in str(error)
            is_fair = is_idle and (_may_stay_on_cpu(str(error), setup) or "no output of the model needs" in str(error))
            return Verdict("" if is_fair else f"compile: {error}")
        on_cpu = re.findall(r"^  (\w+) \(operator [^)]*\): (.*)", summary.partition("Not exact")[0], re.MULTILINE)
        for name, reason in on_cpu:
            if not _may_stay_on_cpu(f"{name}: {reason}", setup):
                return Verdict(f"{name} stays on the CPU: {reason}")
        inputs = example.invocations(example.inputs)
        try:
            results = self.simulate(self.folder / "model_vela.tflite", inputs, len(example.outputs))
        except RuntimeError as error:
            # Past a limit of its legalisation, an operator has no kernel in npuc.
            lacking = re.search(r"\((\w+)\): it runs on the CPU, and npuc has no kernel", str(error))
            is_fair = lacking is not None and lacking[1] in dict(on_cpu)
            return Verdict("" if is_fair else f"simulate: {error}")
        return Verdict(_difference(example, results), True, tuple(name for name, _ in on_cpu))

    def _compile(self, setup: Setup, may_lack_sram: bool = True) -> str:
        """A model that is refused for lack of SRAM must compile with as much as the refusal asks for."""
        try:
            summary = self.run(str(self.folder / "model.tflite"), "--output-dir", str(self.folder), *setup.flags())
        except RuntimeError as error:
            needed = re.search(r"needs at least (\d+) bytes of SRAM", str(error))
            if needed is None or not may_lack_sram or setup.budget_bytes is None:
                raise
            return self._compile(replace(setup, budget_bytes=int(needed[1])), may_lack_sram=False)
        if setup.budget_bytes is not None:
            used = json.loads(self.run("inspect", str(self.folder / "model_vela.tflite"), "--json"))["sram_bytes"]
            if used > setup.budget_bytes:
                raise RuntimeError(f"it takes {used} bytes of SRAM, but the budget is {setup.budget_bytes}")
        return summary


def _may_stay_on_cpu(report: str, setup: Setup) -> bool:
    """Operators on floats reach the NPU only as one table, which an ignored one breaks."""
    is_broken_chain = _ON_FLOATS.search(report) and any(map(_ON_FLOATS.fullmatch, setup.ignored))
    return bool(is_broken_chain or _KNOWN_LIMITS.search(report))


def _difference(example: Example, results: Invocations) -> str:
    for turn, (expected, found) in enumerate(zip(example.invocations(example.outputs), results, strict=False)):
        for at, wanted, got in zip(example.outputs, expected, found, strict=True):
            wrong = np.flatnonzero(wanted.ravel() != got.ravel())
            if len(wrong):
                first = wrong[0]
                return (
                    f"wrong values: {len(wrong)} of {wanted.size} in %{at}, in invocation {turn}; "
                    f"element {first} is {int(got.ravel()[first])}, not {int(wanted.ravel()[first])}"
                )
    return ""
