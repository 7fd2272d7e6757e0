"""The flags, the .ini files and the outputs, held against Vela itself."""

import csv
import re
import shutil
import sys
from pathlib import Path

from tests.packaging.support import ROOT

from .support import NPUC, Workplace, fixture

VELA = Path(sys.executable).with_name("vela")
MODEL = "two words.v2.tflite"

# For the flags whose help lists no choices.
VALUES = {
    "--arena-cache-size": "100000",
    "--config": "Arm/vela.ini",
    "--cpu-tensor-alignment": "64",
    "--experimental-softmax-int16-neg-exp-range": "12.5",
    "--hillclimb-max-iterations": "10",
    "--ignore-ops": "ADD",
    "--list-configs": "Arm/vela.ini",
    "--memory-mode": "Sram_Only",
    "--output-dir": "elsewhere",
    "--recursion-limit": "2000",
    "--system-config": "Ethos_U55_Deep_Embedded",
}

SYSTEM = """[System_Config.S]
core_clock=200e6
axi0_port=Sram
axi1_port=Dram
Sram_clock_scale=0.5
Sram_read_latency=7
Dram_clock_scale=0.25
Dram_write_latency=90
"""
MODE = "[Memory_Mode.M]\nconst_mem_area=Axi1\narena_mem_area=Axi0\ncache_mem_area=Axi0\n"
STOCK = "Arm/vela.ini"

# Each is a list of files that define S and M.
CONFIGURATIONS = {
    "plain": [SYSTEM + MODE],
    "CRLF": [(SYSTEM + MODE).replace("\n", "\r\n")],
    "comments": [f"; core_clock=1\n{SYSTEM}\n; [Memory_Mode.M]\n{MODE}"],
    "spaces": [(SYSTEM + MODE + "arena_cache_size=40000").replace("=", " = ")],
    "two files": [SYSTEM, MODE],
    "other keys": [SYSTEM + "vendor=Acme\n" + MODE],
    "parents": [
        SYSTEM.replace(".S]", ".Base]"),
        "[System_Config.Middle]\ninherit=System_Config.Base\ncore_clock=300e6\nDram_read_latency=11\n",
        "[System_Config.S]\ncore_clock=123e6\ninherit=System_Config.Middle\n" + MODE,
    ],
    "stock parents": [
        STOCK,
        "[System_Config.S]\ninherit=System_Config.Ethos_U65_Mid_End\nDram_clock_scale=0.125\n"
        "[Memory_Mode.M]\ninherit=Memory_Mode.Dedicated_Sram_256KB\n",
    ],
    "[DEFAULT] in another file": ["[DEFAULT]\narena_cache_size=9999\n", SYSTEM + MODE],
    "interpolation": [f"[DEFAULT]\nn=5000\nm=%(n)s\n{SYSTEM}{MODE}n=6000\narena_cache_size=%(m)s\n"],
    "on-chip flash": [SYSTEM.replace("Dram", "OnChipFlash") + MODE],
    "swapped ports": [
        SYSTEM.replace("axi0", "axiX").replace("axi1", "axi0").replace("axiX", "axi1")
        + "[Memory_Mode.M]\nconst_mem_area=Axi0\narena_mem_area=Axi1\ncache_mem_area=Axi1\n"
    ],
}

# The columns of the summary that describe the settings and the model, and not what the compiler made of them.
GIVEN_TEXTS = "experiment", "network", "accelerator_configuration", "system_config", "memory_mode"
GIVEN_AREAS = "weights_storage_area", "feature_map_storage_area"
GIVEN_NUMBERS = "core_clock", "arena_cache_size", "batch_size", "sram_bandwidth", "nn_macs"


def first_row(table: Path) -> dict[str, str]:
    with table.open(newline="") as file:
        return next(csv.DictReader(file))


def memory_settings(printed: str) -> dict[str, float]:
    """From --verbose-config."""
    lines = re.findall(r"^ +(\w+_(?:clock_scale|ports_used|latency))s? = (\S+)$", printed, re.MULTILINE)
    return {key: float(value) for key, value in lines}


class AgainstVela(Workplace):
    def setUp(self) -> None:
        super().setUp()
        shutil.copy(fixture("npu_dense_i8"), self.folder / MODEL)

    def check_same(self, *flags: str | Path) -> None:
        """Both write files of the same names, with the same columns and the same settings."""
        theirs, ours = self.folder / "vela", self.folder / "npuc"
        printed = []
        for command, folder in (VELA, theirs), (NPUC, ours):
            shutil.rmtree(folder, ignore_errors=True)
            printed.append(self.call(command, MODEL, "--verbose-config", "--output-dir", folder, *flags))
        self.assertEqual(sorted(file.name for file in ours.iterdir()), sorted(file.name for file in theirs.iterdir()))
        for table in theirs.glob("*.csv"):
            self.assertEqual(list(first_row(ours / table.name)), list(first_row(table)))

        expected, found = (first_row(next(folder.glob("*_summary_*"))) for folder in (theirs, ours))
        for column in GIVEN_TEXTS + GIVEN_AREAS:
            self.assertEqual(found[column], expected[column], column)
        weights = re.sub("[- ]", "_", expected["weights_storage_area"].lower())
        for column in (*GIVEN_NUMBERS, f"{weights}_bandwidth"):
            self.assertAlmostEqual(float(found[column]), float(expected[column]), msg=column)
        every_memory, in_use = map(memory_settings, printed)
        self.assertGreaterEqual(len(in_use), 4)
        self.assertEqual(in_use, {key: every_memory[key] for key in in_use})

    def test_each_flag_is_honoured_or_noted_as_the_docs_say(self) -> None:
        usage = self.call(VELA, "--help").split("\n\n")[0]
        flags = re.findall(r"\[(--[\w-]+)(?: (\{.*?\}|[A-Z_]+))?", usage)
        self.assertGreater(len(flags), 45)
        honoured, ignored = (ROOT / "docs/from-vela.md").read_text().split("| Honoured |")[1].split("| Ignored |")
        ignored = "".join(re.findall(r"^\|[^|]*", ignored.split("\n## ")[0], re.MULTILINE))
        for flag, kind in flags:
            is_ignored = f"`{flag}`" in ignored
            self.assertTrue(is_ignored or re.search(f"`{flag}[` ]", honoured), flag)
            choices = kind.strip("{}").split(",") if "{" in kind else [VALUES[flag]] if kind else []
            needs = ["--output-format=raw"] if flag == "--separate-io-regions" else []
            for words in [[flag, choice] for choice in choices] or [[flag]]:
                with self.subTest(" ".join(words)):
                    notes = re.findall("^Note .*", self.npuc(MODEL, *words, *needs), re.MULTILINE)
                    self.assertEqual([flag in note for note in notes], [True] * is_ignored)

    def test_the_defaults_of_each_variant(self) -> None:
        self.check_same("--verbose-performance")
        for variant in sorted(set(re.findall(r"ethos-u\d+-\d+", self.call(VELA, "--help")))):
            with self.subTest(variant):
                self.check_same("--accelerator-config", variant)

    def test_each_stock_section(self) -> None:
        sections = self.call(VELA, "--list-configs", STOCK).splitlines()[1:]
        self.assertEqual(self.npuc("--list-configs", STOCK).splitlines()[1:], sections)
        self.assertEqual(self.npuc("--list-config-files"), self.call(VELA, "--list-config-files"))
        for kind, name in (section.strip().split(".") for section in sections):
            system, mode = (name, "Shared_Sram") if kind == "System_Config" else ("Ethos_U65_High_End", name)
            variant = f"ethos-{system.split('_')[1].lower()}-256"
            with self.subTest(name):
                self.check_same("--acc", variant, "--config", STOCK, "--system-config", system, "--memory-mode", mode)

    def test_files_of_ones_own(self) -> None:
        for name, texts in CONFIGURATIONS.items():
            flags = ["--accelerator-config=ethos-u65-256", "--system-config=S", "--memory-mode=M"]
            for number, text in enumerate(texts):
                (self.folder / f"{number}.ini").write_bytes(text.encode())
                flags.append(f"--config={STOCK if text == STOCK else self.folder / f'{number}.ini'}")
            with self.subTest(name):
                self.check_same(*flags)

    def test_a_limit_on_the_command_line_overrides_the_files(self) -> None:
        self.check_same("--accelerator-config=ethos-u85-256", "--arena-cache-size=5000", "--optimise=Size")

    def test_raw_output(self) -> None:
        self.check_same("--output-format=raw")

    def test_the_docs(self) -> None:
        self.follow("from-vela.md")
