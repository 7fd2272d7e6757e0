"""tensorflow_quantize.py FLOAT.tflite SAMPLES.npz OUTPUT.tflite: what `npuc quantize` does, by TensorFlow's means."""

import sys
from pathlib import Path

import numpy as np
from tensorflow.lite.python import convert
from tensorflow.lite.python.optimize import calibrator


def main(source: str, samples: str, output: str) -> None:
    arrays = list(np.load(samples).values())
    observed = calibrator.Calibrator(calibrator.add_intermediate_tensors(Path(source).read_bytes()))
    calibrated = observed.calibrate(lambda: map(list, zip(*arrays, strict=True)))
    Path(output).write_bytes(convert.mlir_quantize(calibrated, fully_quantize=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
