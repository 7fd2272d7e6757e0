"""Times the command on models that grow in one respect, at a tenth of their size and at the whole.

Ten times the size should take at most twelve times the time and the peak memory. Needs GNU time.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.models.quantization import Element

from .compare import RunError, as_markdown, build_npuc, milliseconds, peak_megabytes, run
from .large_models import LARGE
from .setups import SETUPS, Setup

_COMMANDS = ["compile", "inspect", "simulate", "verify", "report", "quantize"]
_SAMPLES = 4


def write_inputs(model: Path, element: Element, leading: tuple[int, ...]) -> Iterator[Path]:
    graph = schema.Model.GetRootAs(model.read_bytes()).Subgraphs(0)
    random, reach = np.random.default_rng(0), 1 if element == np.float32 else 127
    for index in graph.InputsAsNumpy():
        path = model.with_name(f"{index}.npy")
        np.save(path, random.uniform(-reach, reach, (*leading, *graph.Tensors(index).ShapeAsNumpy())).astype(element))
        yield path


def prepare(npuc: Path, command: str, setup: Setup, model: Path) -> Sequence[str | Path]:
    """The arguments to time."""
    compiled, written = model.with_stem("model_vela"), model.with_name("written")
    compiling: list[str | Path] = [model, *setup.compile_flags, "--output-dir", model.parent]
    if command == "quantize":
        return [command, model, "--calibration", *write_inputs(model, np.float32, (_SAMPLES,)), "--output", written]
    if command in ("compile", "report"):
        return [*compiling, *(("--report", written) if command == "report" else ())]
    run(npuc, *compiling)
    if command == "simulate":
        return [command, compiled, "--input", *write_inputs(model, np.int8, ()), "--output", written]
    return [command, model, compiled, "--invocations", "1"] if command == "verify" else [command, compiled]


def measure(npuc: Path, command: str, setup: Setup, make: Callable[[int, Element], bytes], runs: int) -> list[str]:
    found = []
    for size in (LARGE[make] // 10, LARGE[make]):
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model.tflite")
            model.write_bytes(make(size, np.float32 if command == "quantize" else np.int8))
            try:
                arguments = prepare(npuc, command, setup, model)
                found.append((milliseconds(runs, npuc, *arguments), peak_megabytes(npuc, *arguments) or np.nan))
            except RunError as error:
                return ["-", "-", "-", "-", str(error).replace(str(model), "model")]
    (few_ms, few_megabytes), (ms, megabytes) = found
    return [f"{ms:,.0f}", f"{ms / few_ms:.1f}", f"{megabytes:,.0f}", f"{megabytes / few_megabytes:.1f}", ""]


def main() -> None:
    models = {make.__name__: make for make in LARGE}
    parser = argparse.ArgumentParser(prog="bench/scaling", description=__doc__)
    parser.add_argument("--model", nargs="+", choices=models, default=list(models))
    parser.add_argument("--command", nargs="+", choices=_COMMANDS, default=["compile"], help="one table each")
    parser.add_argument("--setup", choices=SETUPS, default="u55")
    parser.add_argument("--runs", type=int, default=3, help="the best counts (default: 3)")
    parser.add_argument("--npuc", type=Path, metavar="PATH", help="use this binary, and build none")
    arguments = parser.parse_args()
    npuc = (arguments.npuc or build_npuc()).resolve()
    for command in arguments.command:
        rows = [[command, "Size", "ms", "Growth", "MB", "Growth", "Refusal"]]
        for name in arguments.model:
            figures = measure(npuc, command, SETUPS[arguments.setup], models[name], arguments.runs)
            rows.append([name, f"{LARGE[models[name]]:,}", *figures])
        print("\n".join(as_markdown(rows)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
