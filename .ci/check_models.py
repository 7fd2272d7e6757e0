#!/usr/bin/env python3
"""Holds the built command against independent tools: the second simulator, the cycle yardstick and Vela.

exact     a compiled model gives the reference kernels' bytes, has no race, and leaves nothing unexpected on the CPU
state     the same for a recurrent model over 20 invocations, and in one island where that is expected
bound     an LSTM cell that only LiteRT runs keeps its bound, says so, and is exact against npuc's evaluator
cover     a feed-forward model is exact, and leaves no more on the CPU than Vela's output does
budget    a plan within a random limit of SRAM keeps to it, and is exact
verify    `npuc verify` accepts Vela's output, and rejects it once a weight or a wait is corrupted
golden    `npuc simulate` reproduces the outputs that others published for their programs
speed     Vela's cycles over npuc's reach the floor
estimate  `npuc inspect` agrees with the yardstick, on both compilers' output
other     (--full) any other model is compiled exactly, or refused in one line
"""

import argparse
import importlib
import json
import multiprocessing
import re
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
FIXTURES = ROOT / "tests/models"
VELA = Path(sys.executable).with_name("vela")

sys.dont_write_bytecode = True
sys.path[:0] = [str(SHARED / "tools/crosscheck"), str(SHARED / "tools/yardstick"), str(ROOT)]
crosscheck, container, yardstick, targets = map(importlib.import_module, ("run", "container", "measure", "target"))
runtimes, trace = map(importlib.import_module, ("tests.models.runtimes", "tests.models.trace"))
Setup: TypeAlias = Any  # the yardstick's: an accelerator, a system and a memory mode

# No check runs for a variant that is not listed.
VARIANTS = (
    *("ethos-u55-32", "ethos-u55-64", "ethos-u55-128", "ethos-u55-256"),
    *("ethos-u65-256", "ethos-u65-512"),
    *("ethos-u85-128", "ethos-u85-256", "ethos-u85-512", "ethos-u85-1024", "ethos-u85-2048"),
)
MEMORY_MODES = {
    "u55": ("Sram_Only", "Shared_Sram"),
    "u65": ("Sram_Only", "Shared_Sram", "Dedicated_Sram_384KB"),
    "u85": ("Sram_Only", "Shared_Sram", "Dedicated_Sram_384KB"),
}

# Models are named by regular expressions over the files' stems.
CNNS = "mlperf_.*|tflm_person_detect|tflm_micro_speech|arm_ds_cnn_s_16x8"
REAL = f"{CNNS}|tflm_dtln|tflm_mnist_lstm_int8|tflm_micro_speech_lstm"
GENERATED = "lstm_i(8|16)_(?!cifg|peephole|projection|layer_norm|all_variants).*"  # those that tflite-micro runs
LITERT_ONLY = "lstm_i8_(cifg|peephole|projection|layer_norm|all_variants)|step_i8.*"
ONE_ISLAND = "microwakeword_.*|tflm_keyword_scrambled_svdf.*|keras3_.*_stateful_i(8|16)"
RECURRENT = f"{ONE_ISLAND}|keras3_.*_(unrolled|state_io)_i(8|16)|arm_rnnoise_.*|nnse_.*"
FEEDFORWARD = "|".join(path.stem for path in SHARED.glob("models/feedforward/*.tflite"))
OPERATORS = "|".join(("slice_.*", *(re.escape(path.stem) for path in SHARED.glob("models/operators/**/*.tflite"))))
BUDGETED = "mlperf_(kws|resnet8|vww)_int8|tflm_(person_detect|mnist_lstm_int8|dtln)|arm_(ds_cnn_s|micronet)_.*"
BUDGETED += "|yolo_.*|mobilenet_v1_.*"
HAS_CUSTOM_OPERATORS = "ssd_mobilenet_v1_.*|tflm_audio_preprocessor_int8"  # which no reference runtime here has
MAY_STAY_ON_CPU = {
    "mixed_cpu_between": Counter(L2_NORMALIZATION=1),
    "mixed_cpu_between_lstms": Counter(L2_NORMALIZATION=1),
    "mixed_float_ends": Counter(QUANTIZE=1, DEQUANTIZE=1),
    "mixed_folded_for_the_cpu": Counter(L2_NORMALIZATION=2),
    "mixed_lstm_then_cpu": Counter(L2_NORMALIZATION=1),
    "mixed_metadata": Counter(L2_NORMALIZATION=1),
    "mixed_resize_one_row_u8": Counter(RESIZE_BILINEAR=1),
    "mixed_sqrt_i16": Counter(SQRT=1),
    "mixed_variable_on_cpu": Counter(CALL_ONCE=1, VAR_HANDLE=3, READ_VARIABLE=2, ASSIGN_VARIABLE=3, L2_NORMALIZATION=2),
    "mixed_variables_across_islands": Counter(L2_NORMALIZATION=1),
}
# Vela computes the multipliers of FULLY_CONNECTED in float32, which shows in about one invocation in a hundred.
VELA_IS_A_STEP_OFF = {"mlperf_ad01_int8"}
# tflite-micro pads these with a value that it never sets.
LITERT_IS_THE_REFERENCE = "npu_space_to_batch.*"
CYCLE_RATIO_FLOORS = {
    "u55": {"tflm_mnist_lstm_int8": 3, "tflm_micro_speech_lstm": 10, "vit_160_int8": 2, CNNS: 1 / 1.02},
    "u65": {"tflm_mnist_lstm_int8": 6, "tflm_micro_speech_lstm": 6, CNNS: 1 / 1.02},
    "u85": {"tflm_mnist_lstm_int8": 6, "tflm_micro_speech_lstm": 6, CNNS: 1 / 1.02},
}
ESTIMATE_TOLERANCE = 0.02
RECURRENT_INVOCATIONS = 20
ONE_STEP_BOUND, RMS_RATIO_BOUND = 2, 1.1
RMS_RUNS = 8  # errors feed back, so the ratio of one run is mostly chance

_WORKERS = 2
_TIME_LIMIT_SECONDS = 900
_CORRUPTIONS_TRIED = 12
_DMA_WAIT, _KERNEL_WAIT, _HAS_PAYLOAD_WORD = 0x11, 0x12, 0x4000


class CheckError(Exception):
    """The check fails."""


class NoVerdictError(Exception):
    """The check does not apply."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise CheckError(otherwise)


@dataclass(frozen=True)
class Bench:
    """What one check works with."""

    npuc: Path
    folder: Path

    def compile(self, compiler: Path, model: Path, setup: Setup, flags: Sequence[str] = ()) -> Path:
        """The next compilation of the same model overwrites the result."""
        succeed(compiler, model, *setup.flags(), *flags, "--output-dir", self.folder)
        return self.output_for(model)

    def output_for(self, model: Path) -> Path:
        return self.folder / f"{model.stem}_vela.tflite"


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    """A program may refuse, but never crash."""
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_TIME_LIMIT_SECONDS / 2
    )
    require(done.returncode >= 0 and "internal error" not in done.stderr, describe(done))
    return done


def describe(done: subprocess.CompletedProcess[str]) -> str:
    return f"exit status {done.returncode}: {(done.stderr or done.stdout).strip()[-500:]}"


def succeed(*command: str | Path) -> str:
    done = run(*command)
    require(done.returncode == 0, describe(done))
    return done.stdout


def require_exact(model: Path, compiled: Path, setup: Setup, invocations: int = 3) -> Counter[str]:
    """Returns the CPU operators."""
    log = container.Log()
    runtime = "litert" if re.fullmatch(LITERT_IS_THE_REFERENCE, model.stem) else "auto"
    files = model.read_bytes(), compiled.read_bytes()
    machine, outputs = crosscheck.compare(*files, log, steps=invocations, runtime=runtime)
    require(not log.hazards, f"race: {next(iter(log.hazards), '')}")
    for output in outputs:
        require(not output.differing, f"{output.differing} of {output.total} values differ, by up to {output.largest}")
    require(set(machine.npu_operators) == {setup.accelerator}, f"the NPU operators are {machine.npu_operators}")
    return Counter(machine.cpu_operators)


def check_exact(model: Path, setup: Setup, flags: Sequence[str], bench: Bench) -> None:
    on_cpu = require_exact(model, bench.compile(bench.npuc, model, setup, flags), setup)
    unexpected = on_cpu - MAY_STAY_ON_CPU.get(model.stem, Counter())
    require(not unexpected, f"left on the CPU: {dict(unexpected)}")


def check_state(model: Path, setup: Setup, bench: Bench) -> None:
    compiled = bench.compile(bench.npuc, model, setup)
    unexpected = require_exact(model, compiled, setup, RECURRENT_INVOCATIONS) - MAY_STAY_ON_CPU.get(
        model.stem, Counter()
    )
    require(not unexpected, f"left on the CPU: {dict(unexpected)}")
    if re.fullmatch(ONE_ISLAND, model.stem):
        sizes = [len(graph.operators) for graph in container.Model(compiled.read_bytes()).tree.subgraphs]
        require(sizes == [1], f"its subgraphs have {sizes} operators")


def check_cover(model: Path, setup: Setup, bench: Bench) -> None:
    def cpu_operators(compiler: Path) -> int:
        return sum(yardstick.measure(bench.compile(compiler, model, setup), setup).cpu_operators.values())

    theirs, ours = cpu_operators(VELA), cpu_operators(bench.npuc)
    require(ours <= theirs, f"{ours} operators are on the CPU, against Vela's {theirs}")
    if re.fullmatch(HAS_CUSTOM_OPERATORS, model.stem):
        succeed(bench.npuc, "verify", model, bench.output_for(model))
    else:
        require_exact(model, bench.output_for(model), setup, invocations=2)


def check_budget(model: Path, setup: Setup, seed: int, bench: Bench) -> None:
    def sram_bytes(*flags: str) -> int:
        return int(yardstick.measure(bench.compile(bench.npuc, model, setup, flags), setup).sram_bytes)

    least, most = sram_bytes("--optimise", "Size"), sram_bytes()
    random = np.random.default_rng([seed, zlib.crc32(model.stem.encode())])
    budget = int(least * (max(most / least, 1.5)) ** random.random())
    taken = sram_bytes("--arena-cache-size", str(budget))
    require(taken <= budget, f"takes {taken} bytes of a budget of {budget}")
    require_exact(model, bench.output_for(model), setup, invocations=2)


def errors_of_cell(original: bytes, compiled: bytes, seed: int) -> tuple[int, float, float]:
    """One run of a model of one LSTM operator: the largest difference from LiteRT in a time step that begins with
    LiteRT's state, and the squared errors of the NPU and of LiteRT against the float cell."""
    log, random = container.Log(), np.random.default_rng(seed)
    free, guided = (crosscheck.Machine(compiled, random, log) for _ in range(2))
    graph = container.Model(original).tree.subgraphs[0]
    (operator,), (x,), (y,) = graph.operators, graph.inputs, graph.outputs
    kept = {tensor.name: index for index, tensor in enumerate(guided.graphs[0].tensors) if tensor.isVariable}
    is_sequence = len(graph.tensors[x].shape) == 3
    first_step = (0 if operator.builtinOptions.timeMajor else (slice(None), 0)) if is_sequence else ...

    def real(codes: Any, tensor: int) -> Any:
        stored = graph.tensors[tensor].quantization
        return ((codes - stored.zeroPoint.astype(float)[0]) * stored.scale[0]).astype(np.float32)

    inputs = [crosscheck.make_input(graph.tensors[x], turn, random) for turn in range(RECURRENT_INVOCATIONS)]
    ideal = runtimes.litert(trace.float_twin(original), [[real(codes, x)] for codes in inputs])
    reference, largest, squares = runtimes.litert_interpreter(original), 0, np.zeros(2)
    for codes, (wanted,) in zip(inputs, ideal, strict=True):
        for state in operator.inputs[18:20]:
            place = guided.arena.tensor(0, kept[graph.tensors[state].name])
            place[...] = reference.get_tensor(state).reshape(place.shape)
        reference.set_tensor(x, codes)
        reference.invoke()
        theirs = reference.get_tensor(y)
        largest = max(largest, np.abs(guided.invoke([codes])[0].astype(int) - theirs)[first_step].max())
        squares += [np.square(real(found, y) - wanted).sum() for found in (free.invoke([codes])[0], theirs)]
    require(not log.hazards, f"race: {next(iter(log.hazards), '')}")
    require(not free.cpu_operators, f"left on the CPU: {free.cpu_operators}")
    return largest, squares[0], squares[1]


def check_bound(model: Path, setup: Setup, bench: Bench) -> str:
    summary = succeed(bench.npuc, model, *setup.flags(), "--verify", "--output-dir", bench.folder)
    require("LiteRT" in summary, f"the summary does not mention the bound: {summary}")
    original, compiled = model.read_bytes(), bench.output_for(model).read_bytes()
    steps, ours, theirs = zip(*(errors_of_cell(original, compiled, seed) for seed in range(RMS_RUNS)), strict=True)
    ratio = (sum(ours) / sum(theirs)) ** 0.5
    figures = f"one step differs by up to {max(steps)}; the RMS error is {ratio:.3f} times LiteRT's"
    require(max(steps) <= ONE_STEP_BOUND and ratio <= RMS_RATIO_BOUND, figures)
    return figures


def check_other(model: Path, setup: Setup, bench: Bench) -> None:
    done = run(bench.npuc, model, *setup.flags(), "--output-dir", bench.folder)
    if done.returncode:
        require(len(done.stderr.splitlines()) == 1, f"the refusal is not one line: {describe(done)}")
        require(not any(bench.folder.iterdir()), "the refusal left a file behind")
        return
    try:
        require_exact(model, bench.output_for(model), setup)
    except (container.Refused, container.Fault):
        try:
            crosscheck.compare(model.read_bytes(), model.read_bytes(), container.Log())
        except (container.Refused, container.Fault) as reason:
            raise NoVerdictError(f"no reference: {reason}") from None
        raise


def _npu_constant(compiled: bytes, operand: int) -> tuple[Any, int]:
    """The bytes of an operand of the first NPU operator, and their offset in the file."""
    model = container.Model(compiled)
    graph = model.tree.subgraphs[0]
    operator = next(op for op in graph.operators if model.operator_name(op) == "ethos-u")
    data, offset = model.constant(graph.tensors[operator.inputs[operand]].buffer)
    return data, offset


def _patched(file: bytes, offset: int, patch: bytes) -> bytes:
    return file[:offset] + patch + file[offset + len(patch) :]


def with_a_wrong_weight(compiled: bytes) -> Iterator[bytes]:
    data, offset = _npu_constant(compiled, 1)
    for part in range(1, _CORRUPTIONS_TRIED + 1):
        at = offset + len(data) * part // (_CORRUPTIONS_TRIED + 1)
        yield _patched(compiled, at, bytes([compiled[at] ^ 0xFF]))


def with_a_wrong_wait(compiled: bytes) -> Iterator[bytes]:
    """A wait for the DMA becomes one for the kernels, or the reverse. The stream stays legal."""
    data, offset = _npu_constant(compiled, 0)
    payload = container.parse_payload(data)
    words = enumerate(map(int, payload.words))
    for position, word in words:
        if word & _HAS_PAYLOAD_WORD:
            next(words)
        elif (opcode := word & 0xFFFF) in (_DMA_WAIT, _KERNEL_WAIT):
            other = _KERNEL_WAIT if opcode == _DMA_WAIT else _DMA_WAIT
            yield _patched(compiled, offset + payload.stream_offset + 4 * position, other.to_bytes(4, "little"))


def is_plainly_wrong(original: bytes, compiled: bytes) -> bool:
    """Whether the damage shows on any inputs: `npuc verify` draws other ones than the second simulator."""
    log = container.Log()
    try:
        _, outputs = crosscheck.compare(original, compiled, log, steps=1)
    except container.Fault:
        return True
    except container.Refused:
        return False
    return bool(log.hazards) or any(output.largest > 8 and 2 * output.differing > output.total for output in outputs)


def check_verify(model: Path, setup: Setup, bench: Bench) -> str | None:
    compiled = bench.compile(VELA, model, setup)
    flags = ["--max-difference", "1"] if model.stem in VELA_IS_A_STEP_OFF else []
    succeed(bench.npuc, "verify", model, compiled, *flags)
    original, sound = model.read_bytes(), compiled.read_bytes()
    corruptions = {"weight": with_a_wrong_weight}
    if yardstick.measure(compiled, setup).dmas:
        corruptions["wait"] = with_a_wrong_wait
    for what, corrupt in corruptions.items():
        candidates = islice(corrupt(sound), _CORRUPTIONS_TRIED)
        broken = next((file for file in candidates if is_plainly_wrong(original, file)), b"")
        require(broken, f"found no {what} whose corruption matters")
        compiled.write_bytes(broken)
        require(run(bench.npuc, "verify", model, compiled, *flags).returncode, f"accepted a corrupted {what}")
    return None if "wait" in corruptions else "the stream has no DMA, so only a weight was corrupted"


def check_golden(case: Path, bench: Bench) -> None:
    output = bench.folder / "output.bin"
    succeed(bench.npuc, "simulate", case / "model.tflite", "--input", case / "input.bin", "--output", output)
    found, expected = output.read_bytes(), (case / "expected.bin").read_bytes()
    require(found == expected, f"gave {found.hex()}, not {expected.hex()}")


def check_speed(model: Path, setup: Setup, floor: float, bench: Bench) -> str:
    theirs = yardstick.measure(bench.compile(VELA, model, setup), setup)
    compiled = bench.compile(bench.npuc, model, setup)
    require_exact(model, compiled, setup)
    ours = yardstick.measure(compiled, setup)
    require(ours.cycles, f"cannot be costed: {ours.not_costed}")
    require(ours.cpu_operators == theirs.cpu_operators, f"on the CPU: {ours.cpu_operators}, not {theirs.cpu_operators}")
    figures = f"{theirs.cycles} / {ours.cycles} cycles = {theirs.cycles / ours.cycles:.2f}; the floor is {floor:.2f}"
    require(theirs.cycles >= floor * ours.cycles, figures)
    return figures


def check_estimate(model: Path, setup: Setup, bench: Bench) -> None:
    memory = ["--config", "Arm/vela.ini", "--system-config", setup.system_config, "--memory-mode", setup.memory_mode]
    for compiler in (bench.npuc, VELA):
        compiled = bench.compile(compiler, model, setup)
        found = json.loads(succeed(bench.npuc, "inspect", compiled, *memory, "--json"))["cycles"]
        expected = yardstick.measure(compiled, setup).cycles
        close = abs(found - expected) <= ESTIMATE_TOLERANCE * expected
        require(close, f"{found} cycles for {compiler.name}'s output, against the yardstick's {expected}")


Check: TypeAlias = Callable[[Bench], str | None]  # may return a figure worth printing


def shared_models(pattern: str) -> list[Path]:
    models = [path for path in sorted((SHARED / "models").rglob("*.tflite")) if re.fullmatch(pattern, path.stem)]
    if not models:
        raise SystemExit(f"no model in {SHARED} matches {pattern}")
    return models


def spread(model: Path, setups: Sequence[Setup], count: int) -> list[Setup]:
    """A few set-ups that lie far apart. They depend on the model's name alone."""
    first = zlib.crc32(model.stem.encode())
    return [setups[(first + turn * len(setups) // count) % len(setups)] for turn in range(count)]


def all_checks(full: bool) -> Iterator[tuple[str, Check]]:
    def label(kind: str, model: Path, setup: Setup) -> str:
        return f"{kind} {model.stem} {setup.accelerator} {setup.memory_mode}"

    every = [
        replace(targets.find_setup(family, variant), memory_mode=mode)
        for variant in VARIANTS
        for family in [variant.split("-")[1]]
        for mode in MEMORY_MODES[family]
    ]
    standard = {name: setup for name, setup in targets.SETUPS.items() if setup.accelerator in VARIANTS}
    buffering = [
        setup for setup in standard.values() if setup.memory_mode != "Sram_Only"
    ]  # most such streams have DMAs

    for name in sorted(CYCLE_RATIO_FLOORS.keys() & standard.keys()):
        for pattern, floor in CYCLE_RATIO_FLOORS[name].items():
            for model in shared_models(pattern):
                yield label("speed", model, standard[name]), partial(check_speed, model, standard[name], floor)
    for model in shared_models(REAL):
        for setup in buffering if full else spread(model, buffering, 1):
            yield label("verify", model, setup), partial(check_verify, model, setup)
        for setup in standard.values() if full else spread(model, list(standard.values()), 2):
            yield label("estimate", model, setup), partial(check_estimate, model, setup)
    for variant in VARIANTS:
        for expected in sorted(SHARED.glob(f"golden/*{variant.removeprefix('ethos')}/expected.bin")):
            yield f"golden {expected.parent.name}", partial(check_golden, expected.parent)

    exact = [*shared_models(REAL), *shared_models(GENERATED), ROOT / "examples/lstm.tflite"]
    exact += sorted([*FIXTURES.glob("npu_*.tflite"), *FIXTURES.glob("mixed_*.tflite")])
    for model in exact:
        for setup in every if full else spread(model, every, 1):
            yield label("exact", model, setup), partial(check_exact, model, setup, ())
        for setup in spread(model, every, 3) if full else ():
            yield f"{label('exact', model, setup)} Size", partial(check_exact, model, setup, ("--optimise", "Size"))
    operators, covered = shared_models(OPERATORS), shared_models(FEEDFORWARD)
    for model in operators:
        for setup in standard.values() if full else spread(model, list(standard.values()), 1):
            yield label("exact", model, setup), partial(check_exact, model, setup, ())
    for model in covered if full else ():
        for setup in standard.values():
            yield label("cover", model, setup), partial(check_cover, model, setup)
    for model in shared_models(BUDGETED):
        for seed, setup in enumerate(spread(model, every, 10 if full else 1)):
            yield label("budget", model, setup), partial(check_budget, model, setup, seed)
    recurrent, bounded = shared_models(RECURRENT), shared_models(LITERT_ONLY)
    bounded += sorted(FIXTURES.glob("litert_*.tflite")) if full else []
    for model in recurrent:
        for setup in every if full else spread(model, every, 2):
            yield label("state", model, setup), partial(check_state, model, setup)
    for model in bounded:
        for setup in spread(model, every, 3 if full else 1):
            yield label("bound", model, setup), partial(check_bound, model, setup)
    if full:
        checked = {*exact, *operators, *covered, *recurrent, *bounded}
        for model in sorted({*shared_models(".*"), *FIXTURES.glob("*.tflite")} - checked):
            for setup in spread(model, every, 2):
                yield label("other", model, setup), partial(check_other, model, setup)


def perform(check: Check, npuc: Path) -> tuple[str, str | None]:
    """The verdict and its explanation. Runs in a worker process, which the alarm ends if the check hangs."""
    signal.alarm(_TIME_LIMIT_SECONDS)
    try:
        with tempfile.TemporaryDirectory() as folder:
            return "passed", check(Bench(npuc, Path(folder)))
    except NoVerdictError as reason:
        return "skipped", str(reason)
    except CheckError as reason:
        return "failed", str(reason)
    except (container.Fault, container.Refused) as reason:
        return "failed", f"{type(reason).__name__} in the second simulator: {reason}"
    except Exception:
        return "failed", traceback.format_exc()
    finally:
        signal.alarm(0)


class Worker(threading.local):
    """One process for each thread. A reference kernel that aborts then fails one check, not all the rest."""

    process: ProcessPoolExecutor | None = None

    def perform(self, check: Check, npuc: Path) -> tuple[str, str | None]:
        self.process = self.process or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            return self.process.submit(perform, check, npuc).result()
        except BrokenProcessPool:
            self.process = None
            return "failed", "the check crashed, or ran out of time"


def main(all_checks: Callable[[bool], Iterator[tuple[str, Check]]], purpose: str) -> int:
    parser = argparse.ArgumentParser(description=purpose, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--full", action="store_true", help="every variant and memory mode, and every other model")
    parser.add_argument(
        "--only", default="", metavar="PATTERN", help="a regular expression, such as 'exact .*lstm.*u85'"
    )
    parser.add_argument("--npuc", type=Path, default=ROOT / "bazel-bin/tools/npuc", metavar="PATH")
    arguments = parser.parse_args()
    if not arguments.npuc.is_file():
        parser.error(f"no command at {arguments.npuc}: build it with ./run")
    checks = {name: check for name, check in all_checks(arguments.full) if re.search(arguments.only, name)}
    if not checks:
        parser.error(f"no check matches {arguments.only}")

    counts: Counter[str] = Counter()
    with ThreadPoolExecutor(_WORKERS) as threads:
        results = threads.map(partial(Worker().perform, npuc=arguments.npuc.resolve()), checks.values())
        for name, (verdict, explanation) in zip(checks, results, strict=True):
            counts[verdict] += 1
            if explanation:
                print(f"{verdict.upper()} {name}: {explanation}", flush=True)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(all_checks, __doc__))
