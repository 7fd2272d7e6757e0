"""Writes lstm.tflite. From the repository's root, with tests/models/requirements.txt installed:

    python -m examples.make_lstm

The model has the shape of a small int8 keyword spotter: 30 frames of 40 features, an LSTM of 32 units, and 12 classes.
Its weights are random, so it recognises nothing.
"""

from pathlib import Path

import numpy as np

from tests.models.builder import Model
from tests.models.layers import fully_connected, softmax
from tests.models.recurrent import lstm

FRAMES, FEATURES, UNITS, CLASSES = 30, 40, 32, 12


def main() -> None:
    model = Model(seed=1)
    features = model.main.input((1, FRAMES, FEATURES), np.int8)
    scores = softmax(fully_connected(lstm(features, UNITS), CLASSES, width=FRAMES * UNITS))
    features.record.name, scores.record.name = "features", "scores"
    model.main.output(scores)
    Path(__file__).with_name("lstm.tflite").write_bytes(model.serialize())


if __name__ == "__main__":
    main()
