"""Compiles models with Vela and with npuc, and measures both outputs with the same estimator, `npuc inspect`.

Ratios are Vela / npuc, so above 1 npuc is better. Compile time is that of the whole process, the best of several runs.
"net ms" leaves out Vela's start-up, and not npuc's. Peak memory is measured only if GNU time is installed.
Where the compilers leave different operators on the CPU, their cycles cover different work and have no ratio.
"""

import argparse
import json
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from .setups import SETUPS, Setup

_ROOT = Path(__file__).resolve().parent.parent
_TIME_LIMIT_SECONDS = 600
_NOTE_CHARACTERS = 160
_FIGURES = {  # key: heading
    "cycles": "cycles",
    "sram_bytes": "SRAM",
    "file_bytes": "file",
    "stream_bytes": "commands",
    "milliseconds": "ms",
    "net_milliseconds": "net ms",
    "peak_megabytes": "MB",
}
_VELA = Path(sys.executable).with_name("vela")
_SRAM_DIVISORS = {"equal-sram": 1, "half-sram": 2}


class RunError(Exception):
    """A program failed. The message is one line."""


@dataclass(frozen=True)
class Outcome:
    """One compiler on one model."""

    figures: dict[str, float] = field(default_factory=dict)
    cpu_operators: dict[str, int] = field(default_factory=dict)
    failure: str | None = None


@dataclass(frozen=True)
class Comparison:
    model: str
    vela: Outcome
    npuc: Outcome

    def ratio(self, figure: str) -> float | None:
        theirs, ours = self.vela.figures.get(figure), self.npuc.figures.get(figure)
        if figure == "cycles" and self.vela.cpu_operators != self.npuc.cpu_operators:
            return None
        return theirs / ours if theirs and ours else None

    def note(self) -> str:
        def left_on_cpu(outcome: Outcome) -> str:
            return ", ".join(f"{count} {name}" for name, count in sorted(outcome.cpu_operators.items())) or "none"

        sides = {"Vela": self.vela, "npuc": self.npuc}
        if self.vela.failure or self.npuc.failure or self.vela.cpu_operators != self.npuc.cpu_operators:
            return "; ".join(f"{name}: {side.failure or left_on_cpu(side)}" for name, side in sides.items())
        return left_on_cpu(self.npuc)


def run(*command: str | Path) -> str:
    """The standard output of a program that succeeds."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_TIME_LIMIT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise RunError(f"not done after {_TIME_LIMIT_SECONDS} s") from None
    if done.returncode:
        last_line = (done.stderr.strip() or done.stdout.strip()).rpartition("\n")[2]
        raise RunError(last_line[:_NOTE_CHARACTERS] or f"exit status {done.returncode}")
    return done.stdout


def milliseconds(runs: int, *command: str | Path) -> float:
    """The best of so many runs."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        run(*command)
        seconds.append(time.perf_counter() - start)
    return 1000 * min(seconds)


def peak_megabytes(*command: str | Path) -> float | None:
    """Not from `wait4`, since a child of this process starts with its peak."""
    if not shutil.which("time"):
        return None
    with tempfile.NamedTemporaryFile("r") as kilobytes:
        run("time", "--format=%M", f"--output={kilobytes.name}", *command)
        return int(kilobytes.read()) / 1000


def start_up_milliseconds(compiler: Path) -> float:
    """What "net ms" leaves out."""
    return milliseconds(1, compiler, "--version") if compiler == _VELA else 0


def measure(compiler: Path, npuc: Path, model: Path, setup: Setup, flags: Sequence[str], runs: int) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        command: list[str | Path] = [compiler, model, *setup.compile_flags, *flags, "--output-dir", folder]
        try:
            megabytes = peak_megabytes(*command)
            # By turns, since a machine's speed drifts by more than a small model adds to the start-up.
            turns = [(milliseconds(1, *command), start_up_milliseconds(compiler)) for _ in range(runs)]
        except RunError as error:
            return Outcome(failure=f"failed ({error})")
        compiled = Path(folder, f"{model.stem}_vela.tflite")
        try:
            report = json.loads(run(npuc, "inspect", compiled, *setup.memory_flags, "--json"))
        except (RunError, json.JSONDecodeError) as error:
            return Outcome(failure=f"output not measured ({error})")
    whole, start_up = map(min, zip(*turns, strict=True))
    net = max(whole - start_up, 1) if start_up else whole  # less is lost in the noise
    report |= {"milliseconds": whole, "net_milliseconds": net, "peak_megabytes": megabytes}
    return Outcome({key: report[key] for key in _FIGURES if report[key] is not None}, report["cpu_operators"])


def compare(npuc: Path, model: Path, setup: Setup, mode: str, runs: int) -> Comparison:
    flags = ["--optimise", "Size"] if mode == "size" else []
    theirs = measure(_VELA, npuc, model, setup, flags, runs)
    if mode in _SRAM_DIVISORS and not theirs.failure:
        flags = ["--arena-cache-size", str(theirs.figures["sram_bytes"] // _SRAM_DIVISORS[mode])]
    return Comparison(model.name.removesuffix(".tflite"), theirs, measure(npuc, npuc, model, setup, flags, runs))


def tabulate(comparisons: Sequence[Comparison]) -> list[list[str]]:
    def cell(value: float | None, decimals: int) -> str:
        return "-" if value is None else f"{value:,.{decimals}f}"

    columns = [["model", *(row.model for row in comparisons), "geometric mean", "models in the mean"]]
    for figure, heading in _FIGURES.items():
        decimals = 1 if figure.endswith("milliseconds") else 0
        for name, side in (("Vela", [row.vela for row in comparisons]), ("npuc", [row.npuc for row in comparisons])):
            columns.append([f"{name} {heading}", *(cell(one.figures.get(figure), decimals) for one in side), "", ""])
        ratios = [row.ratio(figure) for row in comparisons]
        known = [ratio for ratio in ratios if ratio]
        mean = statistics.geometric_mean(known) if known else None
        columns.append(["ratio", *(cell(ratio, 2) for ratio in (*ratios, mean)), str(len(known))])
    columns.append(["CPU operators", *(row.note() for row in comparisons), "", ""])
    return [list(row) for row in zip(*columns, strict=True)]


def as_text(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), note]).rstrip()
        for name, *figures, note in rows
    ]


def as_markdown(rows: list[list[str]]) -> list[str]:
    rule = ["---", *["--:"] * (len(rows[0]) - 2), "---"]
    return ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (rows[0], rule, *rows[1:])]


def processor() -> str:
    information = Path("/proc/cpuinfo")
    lines = information.read_text().splitlines() if information.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.machine()


def find_models(path: Path) -> list[Path]:
    if not path.exists():
        raise SystemExit(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path]
    models = sorted(x for x in path.rglob("*") if x.suffix in (".tflite", ".tosa") and not x.stem.endswith("_vela"))
    if not models:
        raise SystemExit(f"{path}: no .tflite or .tosa models in this folder")
    return models


def build_npuc() -> Path:
    if subprocess.run([_ROOT / "run", "--help"], stdout=subprocess.DEVNULL).returncode:
        raise SystemExit("npuc did not build")
    return _ROOT / "bazel-bin/tools/npuc"


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/compare", description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="FOLDER_OR_MODEL", help="folders are searched in depth")
    parser.add_argument("--setup", nargs="+", action="extend", choices=SETUPS, help="one table each (default: u55)")
    parser.add_argument(
        "--mode",
        default="default",
        choices=["default", "size", *_SRAM_DIVISORS],
        help="size: both with --optimise Size; equal-sram and half-sram: npuc within Vela's SRAM, or half of it",
    )
    parser.add_argument("--markdown", action="store_true", help="print the tables as Markdown")
    parser.add_argument("--runs", type=int, default=3, help="how often to time each compilation (default: 3)")
    parser.add_argument("--npuc", type=Path, metavar="PATH", help="use this binary, and build none")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    if arguments.npuc and not arguments.npuc.is_file():
        parser.error(f"--npuc: no such file: {arguments.npuc}")
    models = [model for path in arguments.paths for model in find_models(path)]
    npuc = (arguments.npuc or build_npuc()).resolve()

    print(f"Vela {metadata.version('ethos-u-vela')} against npuc. Ratios are Vela / npuc. Sizes are in bytes.")
    print(f"Cycles are estimates. Compile times are the best of {arguments.runs} on {processor()}.")
    for name in arguments.setup or ["u55"]:
        setup = SETUPS[name]
        title = f"{name}: {setup.accelerator}, {setup.system_config}, {setup.memory_mode}"
        print(f"\n### {title}\n" if arguments.markdown else f"\n{title}", flush=True)
        comparisons = [compare(npuc, model, setup, arguments.mode, arguments.runs) for model in models]
        print("\n".join((as_markdown if arguments.markdown else as_text)(tabulate(comparisons))))


if __name__ == "__main__":
    main()
