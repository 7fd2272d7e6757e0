"""Writes the fixtures. From the repository's root, with tests/models/requirements.txt installed:

    python -m tests.models.make

NAME.tflite is a model. NAME.io, for npu_, u85_ and mixed_ models, holds three consecutive invocations from a fresh
state: for each, the bytes of every input and then of every output, in the model's order and with no padding.
NAME.trace, for litert_ models, is described in trace.py.
"""

from pathlib import Path

import numpy as np

from .case import Case
from .corner_cases import corner_cases
from .cpu_cases import cpu_cases
from .element_cases import element_cases
from .npu_cases import npu_cases
from .quantization import limits
from .rearrange_cases import rearrange_cases
from .recurrent_cases import recurrent_cases
from .runtimes import Array
from .trace import trace_of
from .window_cases import window_cases

FOLDER = Path(__file__).parent
_INVOCATIONS = 3


def check_varied(case: Case, values: Array) -> None:
    """An output that is saturated or nearly constant would agree with a wrong compiler too."""
    counts = np.unique(values, return_counts=True)[1]
    saturated = np.isin(values, limits(values.dtype)).mean() if values.dtype.kind in "iu" else 0
    commonest = counts.max() / values.size
    if values.dtype.kind == "b":
        varied = commonest <= 0.97
    elif case.sparse:
        varied = len(counts) >= 8 and commonest <= 0.9
    else:
        varied = len(counts) >= min(values.size // 3, 40) and commonest <= 0.65 and saturated <= 0.25
    if not varied:
        raise AssertionError(
            f"{case.name}: {len(counts)} distinct values in {values.size}; "
            f"{commonest:.0%} are the same, {saturated:.0%} are saturated"
        )


def files_of(case: Case) -> dict[str, bytes]:
    model = case.build()
    file = model.serialize()
    files = {f"{case.name}.tflite": file}
    if case.reference:
        inputs = model.main.draw_inputs(_INVOCATIONS)
        outputs = case.reference(file, inputs)
        for values in zip(*outputs, strict=True):
            check_varied(case, np.stack(values))
        if case.name.startswith(("npu_", "u85_", "mixed_")):
            arrays = [array for given, got in zip(inputs, outputs, strict=True) for array in (*given, *got)]
            files[f"{case.name}.io"] = b"".join(array.tobytes() for array in arrays)
    if case.name.startswith("litert_"):
        files[f"{case.name}.trace"] = trace_of(model)
    return files


def replace_files(folder: Path, files: dict[str, bytes]) -> None:
    """Leaves exactly these fixtures in the folder."""
    for path in folder.iterdir():
        if path.suffix in (".tflite", ".io", ".trace", ".npz") and path.name not in files:
            path.unlink()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    print(f"{folder}: {len(files)} files, {sum(map(len, files.values()))} bytes")


def main() -> None:
    groups = npu_cases, window_cases, element_cases, rearrange_cases, cpu_cases, recurrent_cases, corner_cases
    cases = [case for group in groups for case in group()]
    if len({case.name for case in cases}) != len(cases):
        raise AssertionError("two cases have the same name")
    replace_files(FOLDER, {name: data for case in cases for name, data in files_of(case).items()})


if __name__ == "__main__":
    main()
