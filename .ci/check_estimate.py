#!/usr/bin/env python3
"""Holds npuc's cycle estimate against published runs on Arm's FVP, and prints the table of docs/cycle-model.md.

    check_estimate.py NPUC VELA

The runs were of Vela 5.0.0's streams, so VELA must be that version.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

SHARED = Path(__file__).resolve().parent.parent.parent / "shared"
MODELS = {
    "rnnoise": "recurrent/arm_rnnoise_gru_int8",
    "kws_micronet_m": "feedforward/arm_micronet_kws_m_int8",
    "yolo-fastest": "feedforward/yolo_fastest_face_int8",
}
MOST_MEAN_ERROR = 0.06


def system_of(variant: str) -> tuple[str, str]:
    """The stock system that a variant was compiled for, and how the FVP's memories differ from it."""
    if variant.startswith("u55"):
        return "Ethos_U55_High_End_Embedded", ""
    if variant.startswith("u65"):
        return "Ethos_U65_High_End", ""
    if variant in ("u85-128", "u85-256"):
        return "Ethos_U85_SYS_DRAM_Low", "Dram_read_latency=250\nDram_write_latency=125\n"
    unlimited = "Dram_max_reads=256\nDram_max_writes=256\n"
    if variant == "u85-2048":
        return "Ethos_U85_SYS_DRAM_High", unlimited
    return "Ethos_U85_SYS_DRAM_Mid", unlimited + ("Dram_ports_used=2\n" if variant == "u85-1024" else "")


def estimate(npuc: str, vela: str, model: Path, variant: str, folder: Path) -> float:
    system, changes = system_of(variant)
    mode, cache_bytes = ("Shared_Sram", 2 << 20) if variant.startswith("u55") else ("Dedicated_Sram", 384 << 10)
    settings = ["--config=Arm/vela.ini", f"--memory-mode={mode}", f"--arena-cache-size={cache_bytes}"]
    target = [f"--accelerator-config=ethos-{variant}", f"--system-config={system}"]
    subprocess.run([vela, model, *settings, *target, "--output-dir", folder], check=True, capture_output=True)
    fvp = folder / "fvp.ini"
    fvp.write_text(f"[System_Config.FVP]\ninherit=System_Config.{system}\n{changes}")
    compiled = folder / f"{model.stem}_vela.tflite"
    inspect = [npuc, "inspect", str(compiled), "--json", *settings[:2], f"--config={fvp}", "--system-config=FVP"]
    return float(json.loads(subprocess.run(inspect, check=True, stdout=subprocess.PIPE).stdout)["cycles"])


def main() -> int:
    npuc, vela = sys.argv[1:]
    published = (SHARED / "hardware/measured-cycles.md").read_text()
    rows = re.findall(r"^\| (u\d\d-\d+) \| (\S+) \| (\d+) \|(?: \d+ \|){3} (\d+) \|", published, re.MULTILINE)
    ours: dict[str, dict[str, float]] = {}
    errors: dict[str, list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for variant, name, measured, by_vela in rows:
            if name in MODELS:
                model = SHARED / f"models/{MODELS[name]}.tflite"
                ratio = estimate(npuc, vela, model, variant, Path(folder)) / int(measured)
                ours.setdefault(variant, {})[name] = ratio
                errors.setdefault(variant[:3], []).append((abs(ratio - 1), abs(int(by_vela) / int(measured) - 1)))

    print(f"| Estimate / FVP | {' | '.join(MODELS)} |\n|---|{'--:|' * len(MODELS)}")
    for variant, ratios in ours.items():
        print(f"| ethos-{variant} | {' | '.join(f'{ratios[name]:.2f}' for name in MODELS)} |")
    print("\n| Mean error | npuc | Vela 5.0's own estimate |\n|---|--:|--:|")
    means = {
        family: [statistics.mean(column) for column in zip(*pairs, strict=True)] for family, pairs in errors.items()
    }
    for family, (mine, theirs) in means.items():
        print(f"| {family.upper()} | {mine:.1%} | {theirs:.1%} |")
    passed = sum(mine < MOST_MEAN_ERROR for mine, _ in means.values())
    print(f"{passed} passed, {3 - passed} failed")
    return int(passed != 3)


if __name__ == "__main__":
    sys.exit(main())
