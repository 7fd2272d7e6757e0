#!/usr/bin/env python3
"""Holds raw output against the second simulator and the TOSA reference model's recorded outputs.

npuc      a TOSA file, compiled with ExecuTorch's arguments, gives the recorded outputs, and so with separate regions
vela      `npuc simulate` gives them on Vela's raw output
speed     (--full) npuc's output for each of ExecuTorch's files takes no more cycles than Vela's
random    (--drawn) each SEED.ACCELERATOR.tosa that the fuzzer kept in a folder gives its outputs on that accelerator
pte       (--exported) so do the bytes in each NAME.pte of a folder, which must be those that npuc wrote
"""

import argparse
import json
import re
import statistics
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
VELA = Path(sys.executable).with_name("vela")
Check = Callable[[Path], None]  # takes an empty folder

# ExecuTorch's system and memory mode for each family.
DEFAULTS = {
    "ethos-u55-128": ("Ethos_U55_High_End_Embedded", "Shared_Sram"),
    "ethos-u65-256": ("Ethos_U65_High_End", "Dedicated_Sram_384KB"),
    "ethos-u85-256": ("Ethos_U85_SYS_DRAM_Mid", "Sram_Only"),
}
# It miscompiles the GRUs, and refuses the converted softmax of the others.
VELA_FAILS_BEFORE_U85 = ".*_gru_.*|arm_ds_cnn_.*|mlperf_(?!ad01).*"
LAYOUTS = {"shared": [], "separate": ["--separate-io-regions", "--cop-format=COP2"]}


def run(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600)
    assert done.returncode == 0, done.stdout.strip()
    return done.stdout


def memory_flags(accelerator: str) -> list[str]:
    family = accelerator.rpartition("-")[0]
    system, mode = next(each for name, each in DEFAULTS.items() if name.startswith(family))
    return [f"--system-config={system}", f"--memory-mode={mode}"]


def compile_raw(compiler: Path, model: Path, accelerator: str, layout: str, folder: Path) -> Path:
    flags = [f"--accelerator-config={accelerator}", "--config=Arm/vela.ini", "--output-format=raw"]
    flags += [*memory_flags(accelerator), f"--output-dir={folder}/output"]
    run(compiler, *LAYOUTS[layout], *flags, model, "--verbose-all")
    return folder / f"output/{model.stem}_vela.npz"


def crosscheck(compiled: Path, model: Path) -> None:
    run(sys.executable, SHARED / "tools/crosscheck/run_raw.py", compiled, model.with_suffix(".npz"))


def check_npuc(npuc: Path, model: Path, accelerator: str, layout: str, folder: Path) -> None:
    compiled = compile_raw(npuc, model, accelerator, layout, folder)
    crosscheck(compiled, model)
    fields = np.load(compiled, allow_pickle=True)
    assert set(fields["output_region"]) == {4 if layout == "separate" else 1}, "the outputs are in the wrong region"
    kinds = [row["quant_type"] for row in fields["input_quantization"]]
    assert kinds == ["none"] * len(fields["input_offset"]), f"the inputs' quantisation is {kinds}"


def check_vela(npuc: Path, model: Path, accelerator: str, layout: str, folder: Path) -> None:
    case = dict(np.load(model.with_suffix(".npz")))
    inputs, outputs = (sorted(name for name in case if name.startswith(role)) for role in ("input", "output"))
    for name in inputs:
        case[name].tofile(folder / name)
    files = ["--input", *(str(folder / name) for name in inputs), "--output", *(str(folder / name) for name in outputs)]
    run(npuc, "simulate", compile_raw(VELA, model, accelerator, layout, folder), *files)
    for name in outputs:
        assert (folder / name).read_bytes() == case[name].tobytes(), f"{name} differs"


def speed_ratio(npuc: Path, model: Path, accelerator: str, folder: Path) -> float:
    def cycles(compiler: Path) -> int:
        compiled = compile_raw(compiler, model, accelerator, "shared", folder)
        return int(json.loads(run(npuc, "inspect", compiled, *memory_flags(accelerator), "--json"))["cycles"])

    return cycles(VELA) / cycles(npuc)


def check_speed(npuc: Path, models: list[Path], accelerator: str, floor: float, folder: Path) -> None:
    ratio = statistics.geometric_mean(speed_ratio(npuc, model, accelerator, folder) for model in models)
    assert ratio >= floor, f"Vela's cycles over npuc's are {ratio:.2f}, below {floor}"


def blocks_in(program: bytes) -> dict[str, bytes]:
    """Of a .pte file's one Ethos-U delegate. Each has a header of 32 bytes, and is padded to 16."""
    assert program.count(b"vela_bin_stream") == 1, "the model is not one delegate"
    blocks: dict[str, bytes] = {}
    at = program.index(b"vela_bin_stream")
    while "vela_end_stream" not in blocks:
        name, size = struct.unpack_from("<16sI", program, at)
        blocks[name.rstrip(b"\0").decode()] = program[at + 32 : at + 32 + size]
        at += 32 + (size + 15) // 16 * 16
    return blocks


def check_pte(program: Path, folder: Path) -> None:
    blocks = blocks_in(program.read_bytes())
    written = np.load(program.with_suffix("") / "output/out_vela.npz")
    assert "npuc" in written and blocks["cmd_data"] == written["cmd_data"].tobytes(), "npuc did not make the stream"
    fields: dict[str, Any] = {name: np.frombuffer(blocks[name], np.uint8) for name in ("cmd_data", "weight_data")}
    fields["scratch_shape"] = np.frombuffer(blocks["scratch_size"], "<u4").astype(np.int64)
    fields["scratch_fast_size"] = written["scratch_fast_size"]  # the firmware provides it, and the file does not say
    for role in ("input", "output"):
        rows = np.frombuffer(blocks[f"{role}s"], "<i4", offset=4).reshape(-1, 9)
        fields[f"{role}_shape"] = rows[:, :6]
        fields |= {f"{role}_{name}": rows[:, 6 + at] for at, name in enumerate(("elem_size", "offset", "region"))}
    np.savez(folder / "loaded.npz", **fields)
    crosscheck(folder / "loaded.npz", program.with_suffix("") / "out.tosa")


def model_checks(npuc: Path, full: bool) -> Iterator[tuple[str, Check]]:
    """Without `full`, only ExecuTorch's own files, and one layout for each family in turn."""
    if full:
        unrolled = sorted((SHARED / "models/tosa").glob("*lstm*.tosa"))
        yield "speed of the unrolled LSTMs", partial(check_speed, npuc, unrolled, "ethos-u55-128", 1.5)
    for number, model in enumerate(sorted((SHARED / "models/tosa").glob("*.tosa" if full else "executorch_*.tosa"))):
        for turn, accelerator in enumerate(DEFAULTS, number):
            if full and ("u85" in accelerator or not re.fullmatch(VELA_FAILS_BEFORE_U85, model.stem)):
                yield f"speed {model.stem} {accelerator}", partial(check_speed, npuc, [model], accelerator, 1)
            for layout in LAYOUTS if full else [list(LAYOUTS)[turn % 2]]:
                what = f"{model.stem} {accelerator} {layout}"
                yield f"npuc {what}", partial(check_npuc, npuc, model, accelerator, layout)
                if model.stem == "executorch_lstm_int8":
                    yield f"vela {what}", partial(check_vela, npuc, model, accelerator, layout)


def passes(name: str, check: Check) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        try:
            check(Path(folder))
        except (AssertionError, OSError, subprocess.TimeoutExpired) as failure:
            print(f"FAILED {name}: {failure}", flush=True)
            return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--full", action="store_true", help="every TOSA file, in both layouts")
    parser.add_argument("--exported", type=Path, metavar="FOLDER", help="check the .pte files under it instead")
    parser.add_argument("--drawn", type=Path, metavar="FOLDER", help="check the random models in it instead")
    parser.add_argument("--only", default="", metavar="PATTERN", help="a regular expression, such as 'lstm.*u85'")
    parser.add_argument("--npuc", type=Path, default=ROOT / "bazel-bin/tools/npuc", metavar="PATH")
    arguments = parser.parse_args()
    checks = dict(model_checks(arguments.npuc, arguments.full))
    if arguments.drawn:
        models = sorted(arguments.drawn.glob("*.tosa"))
        checks = {
            f"random {x.stem}": partial(check_npuc, arguments.npuc, x, x.stem.split(".")[1], "shared") for x in models
        }
    if arguments.exported:
        checks = {f"pte {path}": partial(check_pte, path) for path in sorted(arguments.exported.rglob("*.pte"))}
    checks = {name: check for name, check in checks.items() if re.search(arguments.only, name)}
    if not checks:
        parser.error("there is nothing to check")
    with ThreadPoolExecutor(2) as threads:
        passed = sum(threads.map(passes, checks, checks.values()))
    print(f"{passed} passed, {len(checks) - passed} failed")
    return 0 if passed == len(checks) else 1


if __name__ == "__main__":
    sys.exit(main())
