"""The CSV files, the JSON and the Graphviz drawings, as other programs read them."""

import csv
import json
import re

from tests.packaging.support import ROOT

from .support import AWKWARD_NAME, Workplace, fixture

SHOWN_NAME = AWKWARD_NAME.replace("\n", "?")


class Formats(Workplace):
    def test_names_stay_text_in_csv(self) -> None:
        model = self.awkward_model()
        self.npuc(model, "--verbose-performance")
        summary, layers = (
            list(csv.DictReader(next(self.output.glob(pattern)).read_text().splitlines(keepends=True)))
            for pattern in ("*_summary_*.csv", "*_per-layer.csv")
        )
        self.assertEqual([row["network"] for row in summary], [f"'{model.stem}"])
        self.assertEqual([row["Original Operator"] for row in layers], ["FULLY_CONNECTED", f"'{SHOWN_NAME}"])
        self.assertEqual([row["Name"] for row in layers], [f"'{SHOWN_NAME.split(';')[0]}"] * 2)

    def test_names_stay_text_in_json(self) -> None:
        model = self.awkward_model()
        facts = json.loads(self.npuc(model, "--json"))
        self.assertEqual(facts["model"], model.stem)
        self.assertEqual([each["kind"] for each in facts["fallbacks"]], [SHOWN_NAME])
        inspected = json.loads(self.npuc("inspect", self.output / f"{model.stem}_vela.tflite", "--json"))
        self.assertEqual(inspected["cpu_operators"], {SHOWN_NAME: 1})

    def test_the_docs_name_each_key_of_the_json(self) -> None:
        facts = json.loads(self.npuc(fixture("mixed_cpu_between_lstms"), "--json"))
        lists = [value for value in facts.values() if isinstance(value, list)]
        keys = {*facts, *(key for entries in lists for entry in entries for key in entry)}
        self.assertEqual(keys - set(re.findall(r"`(\w+)`", (ROOT / "docs/command.md").read_text())), set())

    def test_dot_draws_the_ir_after_each_pass(self) -> None:
        for model in self.awkward_model(), self.folder / "lstm.tflite":
            passes = re.findall(r"^([a-z-]+) +\d+ +[\d.]+ ", self.npuc(model, "--graphviz=all", "--timing"), re.M)
            self.assertIn("schedule", passes)
            for name in passes:
                drawing = json.loads(self.call("dot", "-Tdot_json", self.output / f"{model.stem}_after_{name}.dot"))
                self.assertTrue(drawing["edges"], name)
                self.assertTrue(all("\\l" in each["label"] for each in drawing["objects"] if "tooltip" in each))
