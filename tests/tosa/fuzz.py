"""Compiles random TOSA models, and holds the simulator to the TOSA reference model. From the repository's root:

python -m tests.tosa.fuzz --npuc bazel-bin/tools/npuc --cases 300
"""

import shlex
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tests.fuzz.command import Invocations, Runner, Setup, Verdict, any_setup, arguments, difference, report

from .dice import Dice
from .graph import INVOCATIONS, Model, Tensor
from .layers import LAYERS, U85_LAYERS, USUAL, add_layer

MOST_BYTES = 6000


def generate(seed: int, for_u85: bool) -> Model:
    d = Dice(seed)
    layers = LAYERS | U85_LAYERS if for_u85 else LAYERS
    usual_share, count = d.among(0, 0.4, 0.9), d.among(1, 2, 4, 8, 16)
    while len(d.pool) < count:
        if result := add_layer(d, layers[d.among(*(USUAL if d.chance(usual_share) else layers))], MOST_BYTES):
            d.pool.append(result)
    read = {x for op in d.model.operations for x in op.inputs}
    d.model.outputs = [x for x in d.pool if x not in read or d.chance(0.1)]
    if d.chance(0.05):  # an input, a constant or another output
        d.model.outputs.append(
            d.among(*(x for x in d.model.tensors if x.element in ("INT8", "INT16", "INT32", "BOOL")))
        )
    return d.model


def invocations(tensors: Sequence[Tensor]) -> Invocations:
    return [[x.samples[turn] for x in tensors] for turn in range(INVOCATIONS)]


def check(runner: Runner, model: Model, setup: Setup) -> Verdict:
    runner.calls.clear()
    (file := runner.folder / "model.tosa").write_bytes(model.serialize())
    try:
        runner.compile(file, setup)
        results = runner.simulate(runner.folder / "model_vela.tflite", invocations(model.inputs), len(model.outputs))
    except RuntimeError as error:
        return Verdict(str(error))
    names = [model.tensors.index(x) for x in model.outputs]
    return Verdict(difference(invocations(model.outputs), results, names), compared=True)


def parts_of(model: Model) -> Iterator[Model]:
    """Without one operator, whose result becomes an input, and whose operands become outputs if they need to."""
    for gone in reversed(model.operations):
        kept = [op for op in model.operations if op is not gone]
        outputs = [x for x in model.outputs if x is not gone.result]
        bared = [op.result for op in kept if op.result in gone.inputs and op.result not in outputs]
        for part in (Model(kept, choice) for choice in (outputs, outputs + bared) if kept and choice):
            if all(x.element != "INT48" for x in part.inputs + part.outputs):
                yield part


def shrink(runner: Runner, model: Model, setup: Setup, kind: str) -> Model:
    while found := next((each for each in parts_of(model) if check(runner, each, setup).kind == kind), None):
        model = found
    return model


def keep(model: Model, path: Path) -> None:
    """The model, and beside it an .npz file with input_0, ... and output_0, ..."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.serialize())
    sides = (("input", model.inputs), ("output", model.outputs))
    arrays: dict[str, Any] = {
        f"{role}_{at}": np.stack(x.samples) for role, tensors in sides for at, x in enumerate(tensors)
    }
    np.savez(path.with_suffix(".npz"), **arrays)


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="receives each model, for another simulator")
    asked = parser.parse_args()
    start, failed = time.monotonic(), 0
    drawn: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(asked.npuc, Path(folder))
        for seed in range(asked.seed, asked.seed + asked.cases):
            variant = any_setup(seed, 0).system[1]
            model = generate(seed, "u85" in variant)
            setup = any_setup(seed, max(x.samples[0].nbytes for x in model.tensors if not x.is_constant))
            if asked.keep:
                keep(model, asked.keep / f"{seed}.{variant}.tosa")
            if not (verdict := check(runner, model, setup)).fault:
                drawn.update(op.name for op in model.operations)
                continue
            failed += 1
            model = shrink(runner, model, setup, verdict.kind)
            kept = Runner(asked.npuc, asked.failures / f"tosa_{seed}")
            keep(model, kept.folder / "model.tosa")
            lines = [f"seed {seed}: {check(kept, model, setup).fault}", *model.describe().splitlines()]
            print("\n  ".join([*lines, *(f"$ {shlex.join(call)}" for call in kept.calls)]), flush=True)
        listed = runner.listed_operators("Operators of TOSA")
    return report(asked.cases, failed, asked.cases - failed, drawn, listed, time.monotonic() - start)


if __name__ == "__main__":
    sys.exit(main())
