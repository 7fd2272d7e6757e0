"""A user's project outside the checkout, and the ways in which npuc reaches it."""

import os
import shutil
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = Path(os.environ.get("NPUC_PACKAGES", ROOT / "dist"))


def run(*words: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(words, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode:
        raise AssertionError(f"{' '.join(map(str, words))} failed:\n{done.stdout[-6000:]}")
    return done.stdout


def refusal(*words: str | Path, cwd: Path | None = None) -> str:
    """What a command that must fail prints, as one line."""
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, check=False)
    if not done.returncode:
        raise AssertionError(f"{' '.join(map(str, words))} must fail, but printed:\n{done.stdout[-6000:]}")
    return " ".join((done.stdout + done.stderr).split())


def package(pattern: str) -> Path:
    """The newest, since those of earlier versions may still be there."""
    return max(PACKAGES.glob(pattern), key=lambda file: file.stat().st_mtime)


def replace_in(file: Path, old: str, new: str) -> None:
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


def float_samples() -> bytes:
    """A .npy file of eight inputs for float_model.tflite."""
    header = "{'descr': '<f4', 'fortran_order': False, 'shape': (8, 4, 5), }".ljust(117) + "\n"
    return struct.pack("<8sH118s160f", b"\x93NUMPY\1\0", 118, header.encode(), *(n % 7 / 3 - 1 for n in range(160)))


class Downstream(unittest.TestCase):
    """Each test gets a copy of project/, and the tarball unpacked at `prefix`."""

    folder_name = "npuc"

    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory())) / self.folder_name
        self.project = self.scratch / "project"
        shutil.copytree(Path(__file__).parent / "project", self.project)
        shutil.copy(ROOT / "examples/lstm.tflite", self.project)
        shutil.copy(ROOT / "tests/models/float_model.tflite", self.project)
        (self.project / "samples.npy").write_bytes(float_samples())
        shutil.copy(ROOT / "tools/npuc.cpp", self.project / "own_command.cc")
        self.prefix = self.scratch / "unpacked"
        self.prefix.mkdir()
        run("tar", "--extract", "--strip-components=1", "--file", package("*.tar.gz"), cwd=self.prefix)
        self.command = self.prefix / "bin/npuc"

    def clone(self) -> Path:
        """A git repository of the work tree as it stands, with its new and changed files."""
        copy = self.scratch / "clone"
        for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
            if name and os.path.lexists(ROOT / name):
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
        run("git", "init", "--initial-branch=main", cwd=copy)
        run("git", "add", "--all", cwd=copy)
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qmCopy", cwd=copy)
        return copy

    def compile_by_hand(self, model: str, *flags: str) -> bytes:
        """What the command writes when no build system stands between, once it has verified that."""
        run(self.command, model, *flags, "--verify", "--output-dir", self.scratch, cwd=self.project)
        return (self.scratch / f"{Path(model).stem}_vela.tflite").read_bytes()

    def lstm_by_hand(self) -> bytes:
        flags = "--accelerator-config=ethos-u55-128", "--config=board.ini", "--memory-mode=Board"
        return self.compile_by_hand("lstm.tflite", *flags)

    def check_firmware(self, program: Path) -> None:
        self.assertEqual(subprocess.check_output([program]), self.lstm_by_hand())

    def shrink_the_board(self) -> None:
        """Edits board.ini so that the model must change."""
        before = self.lstm_by_hand()
        replace_in(self.project / "board.ini", "100000", "4000")
        self.assertNotEqual(self.lstm_by_hand(), before)
