#!/usr/bin/env python3
"""Holds `npuc quantize` against the reference runtimes and the second simulator.

follows   the integer file runs in tflite-micro, stays near the float model over three invocations, and compiles
          to a program that is exact and leaves nothing on the CPU
variant   an int8 LSTM that only LiteRT runs is, on the NPU, as near to the float model as it is in LiteRT
"""

import importlib
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import check_models as base
import numpy as np
from check_models import Bench, Check, Setup, container, crosscheck, require, runtimes

floats = importlib.import_module("tests.models.float_runs")

FLOATS = ".*_f32.*|.*_float|dtln_stage2_hybrid"
VARIANTS = "lstm_f32_(all_variants|cifg_peephole|projection_layer_norm)|step_f32_variants"
# With a peephole and a projection, LiteRT's int8 kernel covers too few units.
LITERT_IS_WRONG = {"lstm_f32_all_variants", "step_f32_variants"}
MOST_RELATIVE_ERROR = {"int8": 0.08, "int16": 0.025}
_SAMPLES = 48


def prepare(model: Path, width: str, invocations: int, bench: Bench) -> tuple[Path, Any, Any]:
    """The integer file, its inputs, and the float model's outputs. A fixture brings its own record."""
    samples, quantised = model.with_suffix(".npz"), bench.folder / "quantised.tflite"
    if samples.exists():
        record, tree = np.load(samples), floats.tree_of(model.read_bytes())
        names = {each.tensorIndex: each.name.decode() for each in tree.signatureDefs[0].inputs}
        graph, turns = tree.subgraphs[0], range(invocations)
        inputs = [[record[names[index]][turn] for index in graph.inputs] for turn in turns]
        expected = [[record[f"expected_{at}"][turn] for at in range(len(graph.outputs))] for turn in turns]
    else:
        np.save(samples := bench.folder / "samples.npy", [each[0] for each in floats.draw(model, _SAMPLES, 1)[0]])
        inputs, expected = floats.draw(model, invocations, 2)
    base.succeed(bench.npuc, "quantize", model, "--calibration", samples, "--activations", width, "--output", quantised)
    return quantised, floats.encoded(quantised, inputs), expected


def check_follows(model: Path, width: str, setup: Setup, bench: Bench) -> None:
    quantised, inputs, expected = prepare(model, width, 3, bench)
    error = floats.error_of(quantised, runtimes.tflite_micro(quantised.read_bytes(), inputs), expected, slack=0.5)
    require(error <= MOST_RELATIVE_ERROR[width], f"the error is {error:.2%}")
    on_cpu = base.require_exact(quantised, bench.compile(bench.npuc, quantised, setup), setup)
    require(not on_cpu, f"left on the CPU: {dict(on_cpu)}")


def check_variant(model: Path, setup: Setup, bench: Bench) -> str:
    quantised, inputs, expected = prepare(model, "int8", 4 * base.RECURRENT_INVOCATIONS, bench)
    compiled, log = bench.compile(bench.npuc, quantised, setup, ["--verify"]), container.Log()
    machine = crosscheck.Machine(compiled.read_bytes(), np.random.default_rng(0), log)
    ours = floats.error_of(quantised, [[each.copy() for each in machine.invoke(given)] for given in inputs], expected)
    theirs = floats.error_of(quantised, runtimes.litert(quantised.read_bytes(), inputs), expected)
    require(not log.hazards and not machine.cpu_operators, f"{log.hazards}; on the CPU: {machine.cpu_operators}")
    figures = f"the error is {ours:.2%}, and {theirs:.2%} in LiteRT"
    require(ours <= min(MOST_RELATIVE_ERROR["int8"], base.RMS_RATIO_BOUND * theirs), figures)
    require(model.stem in LITERT_IS_WRONG or theirs <= MOST_RELATIVE_ERROR["int8"], figures)
    return figures


def all_checks(full: bool) -> Iterator[tuple[str, Check]]:
    standard, variants = list(base.targets.SETUPS.values()), base.shared_models(VARIANTS)
    for model in [*base.shared_models(FLOATS), *sorted(base.FIXTURES.glob("float/*.tflite"))]:
        for width in MOST_RELATIVE_ERROR:
            for setup in standard if full else base.spread(model.with_stem(model.stem + width), standard, 1):
                label = f"{model.stem} {width} {setup.accelerator} {setup.memory_mode}"
                if model in variants and width == "int8":
                    yield f"variant {label}", partial(check_variant, model, setup)
                else:
                    yield f"follows {label}", partial(check_follows, model, width, setup)


if __name__ == "__main__":
    sys.exit(base.main(all_checks, __doc__))
