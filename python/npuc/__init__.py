"""npuc, a compiler for Arm Ethos-U NPUs. This module runs the command that was installed with it."""

import importlib
import importlib.metadata
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

__all__ = ["CompileError", "command", "main", "use_in_executorch"]


class CompileError(RuntimeError):
    """npuc has refused a model that ExecuTorch gave it. The message says why."""


def command() -> Path:
    """The path of the command, which need not be on PATH."""
    packages = Path(__file__).parent.parent
    places = [packages / "bin/npuc"]  # where `pip install --target` puts it, whatever it records
    for installed in importlib.metadata.distributions(name="npuc", path=[str(packages)]):
        places += [Path(file.locate()) for file in installed.files or () if file.name == "npuc"]
    for place in places:
        if place.is_file():
            return place.resolve()
    raise FileNotFoundError(f"the npuc command is not installed with {packages / 'npuc'}; install the wheel again")


def _run(argv: Sequence[str | os.PathLike[str]]) -> subprocess.CompletedProcess[str]:
    """The output goes through sys.stdout, so that a notebook shows it and a caller can redirect it."""
    if isinstance(argv, str):
        raise TypeError("give the arguments as a list, such as ['model.tflite', '--verify']")
    done = subprocess.run([command(), *argv], capture_output=True, text=True, errors="replace", check=False)
    if done.returncode < 0:
        done.stderr += f"npuc: ended by signal {-done.returncode}\n"
    print(done.stdout, end="")
    return done


def main(argv: Sequence[str | os.PathLike[str]] | None = None) -> int:
    """Runs the command, by default on sys.argv[1:], and returns its exit status, as Vela's `main` does."""
    done = _run(sys.argv[1:] if argv is None else argv)
    print(done.stderr, end="", file=sys.stderr)
    return done.returncode


def _compile_or_raise(argv: Sequence[str]) -> None:
    """ExecuTorch ignores an exit status, and would go on to read a missing file, or that of an earlier export."""
    done = _run(argv)
    if done.returncode != 0:
        raise CompileError(done.stderr.strip())
    print(done.stderr, end="", file=sys.stderr)


def use_in_executorch() -> None:
    """Makes ExecuTorch's Arm back end compile with npuc from now on. Vela need not be installed, and is left alone."""
    caller = vars(importlib.import_module("executorch.backends.arm.arm_vela"))
    if "has_vela" not in caller:
        raise RuntimeError("this ExecuTorch calls its compiler in a way that npuc does not know; use ExecuTorch 1.5")
    caller.update(vela=SimpleNamespace(main=_compile_or_raise), has_vela=True)
