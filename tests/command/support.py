"""The built command, as a user runs it in a folder outside the checkout. NPUC names another build of it."""

import os
import re
import shlex
import shutil
import tempfile
import unittest
from pathlib import Path

import numpy as np

from tests.models import layers
from tests.models.builder import Model
from tests.packaging.support import ROOT, run

NPUC = Path(os.environ.get("NPUC", ROOT / "bazel-bin/tools/npuc")).resolve()

# Each part would end or begin something in HTML, C, CSV, JSON, Graphviz or a format string.
AWKWARD_NAME = '=1+1,"é模" </script><img src=x onerror=alert(1)>&amp; */ ??/ {} %s @name@\nline\\'


def fixture(name: str) -> Path:
    return ROOT / f"tests/models/{name}.tflite"


def code_blocks(page: str, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


class Workplace(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())) / "mon dossier à moi"
        self.output = self.folder / "output"
        self.folder.mkdir()
        shutil.copy(ROOT / "examples/lstm.tflite", self.folder)

    def call(self, *words: str | Path) -> str:
        return run(*words, cwd=self.folder)

    def npuc(self, *words: str | Path) -> str:
        return self.call(NPUC, *words)

    def follow(self, page: str) -> None:
        """Runs each call of npuc in a page's blocks of shell."""
        lines = "".join(code_blocks(page, "sh")).replace("\\\n", "").splitlines()
        calls = [shlex.split(line)[1:] for line in lines if line.startswith("npuc ")]
        self.assertTrue(calls)
        for words in calls:
            self.npuc(*words)

    def awkward_model(self) -> Path:
        """Its tensors and its custom operator have AWKWARD_NAME, and so has the file, as far as a file can."""
        model = Model(seed=1)
        graph = model.main
        dense = layers.fully_connected(graph.input((1, 9), np.int8), 5)
        graph.output(graph.tensor("result", dense.shape, dense.format))
        graph.operator(AWKWARD_NAME, [dense], graph.outputs)
        for tensor in graph.record.tensors:
            tensor.name = AWKWARD_NAME
        path = self.folder / f"{AWKWARD_NAME.replace('/', '')}.tflite"
        path.write_bytes(model.serialize())
        return path
