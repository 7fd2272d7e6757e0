"""Writes tests/models/tosa: for each kind of layer, a model with a few of them side by side, and its invocations.

python -m tests.tosa.make
"""

import zlib
from functools import partial
from pathlib import Path

from .dice import Dice
from .graph import INVOCATIONS, Model
from .layers import LAYERS, U85_LAYERS, USUAL, add_layer, unrolled_lstm

FOLDER = Path(__file__).parent.parent / "models/tosa"
MOST_ELEMENTS, MOST_BYTES = 80, 600  # of an input, and of a result: the files stay small


def write(name: str, model: Model, minor_version: int) -> None:
    tensors = [*model.inputs, *model.outputs]
    recorded = b"".join(x.samples[turn].tobytes() for turn in range(INVOCATIONS) for x in tensors)
    (FOLDER / f"{name}.tosa").write_bytes(model.serialize(minor_version))
    (FOLDER / f"{name}.io").write_bytes(recorded)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    one_lstm = {"unrolled_lstm": partial(unrolled_lstm, steps=4, inputs=64, units=16)}
    for prefix, layers in (("npu", LAYERS | one_lstm), ("u85", U85_LAYERS)):
        for name, layer in layers.items():
            d = Dice(seed := zlib.crc32(name.encode()), MOST_ELEMENTS)
            count = 1 if name in one_lstm else 8 if name in USUAL or "rescale" in name or "shift" in name else 4
            while len(d.model.outputs) < count:
                if result := add_layer(d, layer, MOST_BYTES):
                    d.model.outputs.append(result)
            write(f"{prefix}_{name}", d.model, seed % 2)


if __name__ == "__main__":
    main()
