"""Writes the float fixtures, as real exporters write them. With tests/models/requirements-keras.txt installed:

    python -m tests.models.make_float

float/NAME.tflite is a model. float/NAME.npz holds consecutive invocations from a fresh state: each input under its name
in the signature, and what Keras gives for the file's output N as `expected_N`.
"""

import contextlib
import io
import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from tensorflow.lite.python import schema_py_generated as schema

FOLDER = Path(__file__).parent / "float"
_SAMPLES = 24
_STEPS, _FEATURES, _UNITS = 5, 7, 6


@dataclass(frozen=True)
class Export:
    name: str
    api: Any
    body: Callable[..., Any]  # takes the API's layers and the inputs
    shape: tuple[int, ...] = (1, _STEPS, _FEATURES)
    states: int = 0  # further inputs, each of which takes the output of the same number
    converter: Callable[[Any], None] = lambda _: None


def flex(converter: Any) -> None:
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
    converter._experimental_lower_tensor_list_ops = False


def hybrid(converter: Any) -> None:
    converter.optimizations = [tf.lite.Optimize.DEFAULT]


def halves(converter: Any) -> None:
    hybrid(converter)
    converter.target_spec.supported_types = [tf.float16]


def recurrent(kind: str, units: int = _UNITS, **options: Any) -> Callable[..., Any]:
    def body(layers: Any, x: Any, *states: Any) -> Any:
        layer = getattr(layers, kind)(units, **{"return_sequences": True, "return_state": bool(states), **options})
        return layer(x, initial_state=list(states)) if states else layer(x)

    return body


def pytorch_lstm(layers: Any, x: Any) -> Any:
    """As PyTorch's LSTM is decomposed: one product for all steps, two biases, and slices for the gates."""
    products, recur = layers.Dense(4 * _UNITS)(x), layers.Dense(4 * _UNITS)
    hidden = cell = tf.zeros((1, _UNITS))
    steps = []
    for step in range(_STEPS):
        sums = recur(hidden + 0 * products[:, 0, :_UNITS] if step == 0 else hidden) + products[:, step]
        i, f, g, o = (sums[:, gate * _UNITS : (gate + 1) * _UNITS] for gate in range(4))
        cell = tf.sigmoid(f) * cell + tf.sigmoid(i) * tf.tanh(g)
        steps.append(hidden := tf.sigmoid(o) * tf.tanh(cell))
    return tf.stack(steps, 1)


def decoder(layers: Any, x: Any) -> Any:
    """Each step takes the prediction of the step before."""
    cell, predict = layers.GRUCell(_UNITS), layers.Dense(_FEATURES)
    y, state = x[:, 0], [layers.Dense(_UNITS, "tanh")(x[:, 1])]
    for _ in range(3):
        hidden, state = cell(y, state)
        y = predict(hidden)
    return y


def lookalike(layers: Any, x: Any) -> Any:
    """An LSTM but for one term."""
    products = layers.Dense(4 * _UNITS)(x[:, 0]) + layers.Dense(4 * _UNITS)(layers.Dense(_UNITS, "tanh")(x[:, 1]))
    i, f, g, o = tf.split(products, 4, 1)
    before = layers.Dense(_UNITS, "tanh")(x[:, 2])
    return tf.sigmoid(o) * tf.tanh(tf.sigmoid(f + before * before) * before + tf.sigmoid(i) * tf.tanh(g))


def keyword_spotter(layers: Any, x: Any) -> Any:
    x = layers.MaxPool2D((1, 2))(layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(4, 3, padding="same")(x))))
    x = layers.DepthwiseConv2D(3, strides=2, depth_multiplier=2, activation="relu6")(layers.ZeroPadding2D(1)(x))
    x = layers.Conv1D(8, 2, padding="causal", activation="leaky_relu")(layers.Reshape((x.shape[1], -1))(x))
    x = layers.GRU(_UNITS, return_sequences=True)(layers.AveragePooling1D(2, 1)(x))
    return layers.Dense(4, "softmax")(layers.GlobalAveragePooling1D()(x))


def gated_stack(layers: Any, x: Any) -> Any:
    first = layers.LSTM(_FEATURES, return_sequences=True)(layers.LayerNormalization()(x))
    second = layers.LSTM(_FEATURES, return_sequences=True)(layers.Add()([x, first]))
    mask = layers.Dense(_FEATURES, "sigmoid")(layers.Concatenate()([first, second]))
    return [layers.Multiply()([x, mask]), layers.GlobalMaxPooling1D()(layers.Dense(3, "swish")(second))]


def autoencoder(layers: Any, x: Any) -> Any:
    code = layers.RepeatVector(_STEPS)(layers.LSTM(_UNITS)(x))
    return layers.TimeDistributed(layers.Dense(_FEATURES))(layers.LSTM(_UNITS, return_sequences=True)(code))


def both_ways(kind: str, **options: Any) -> Callable[..., Any]:
    return lambda layers, x: layers.Bidirectional(getattr(layers, kind)(_UNITS, **options))(x)


def exports() -> Iterator[Export]:
    yield Export("lstm_while", keras, recurrent("LSTM"))
    yield Export("lstm_while_batch", keras, recurrent("LSTM", go_backwards=True), (3, _STEPS, _FEATURES))
    yield Export("lstm_flex", keras, recurrent("LSTM"), converter=flex)
    yield Export("lstm_unrolled", keras, recurrent("LSTM", unroll=True), converter=halves)
    yield Export("lstm_stateful", keras, recurrent("LSTM", stateful=True))
    yield Export("lstm_state_io", keras, recurrent("LSTM"), states=2)
    yield Export("lstm_hybrid", keras, recurrent("LSTM", 16), (1, _STEPS, 16), converter=hybrid)
    yield Export("lstm_hard_sigmoid", tf_keras, recurrent("LSTM", recurrent_activation="hard_sigmoid"))
    yield Export("lstm_both_ways", keras, both_ways("LSTM", return_sequences=True))
    yield Export("lstm_pytorch", tf_keras, pytorch_lstm)
    yield Export("lstm_gated_stack", keras, gated_stack)
    yield Export("lstm_autoencoder", keras, autoencoder)
    yield Export("gru_while", keras, recurrent("GRU"))
    yield Export("gru_reset_before", tf_keras, recurrent("GRU", reset_after=False, activation=None, unroll=True))
    yield Export("gru_stateful", keras, recurrent("GRU", stateful=True, unroll=True))
    yield Export("gru_state_io", tf_keras, recurrent("GRU"), (1, 1, _FEATURES), states=1)
    yield Export("gru_both_ways", keras, both_ways("GRU"))
    yield Export("gru_decoder", tf_keras, decoder)
    yield Export("gru_keyword_spotter", keras, keyword_spotter, (1, 10, 6, 1))
    yield Export("rnn_while", keras, recurrent("SimpleRNN"))
    yield Export("rnn_relu_unrolled", keras, recurrent("SimpleRNN", activation="relu", unroll=True))
    yield Export("lookalike", tf_keras, lookalike)


def build(export: Export, random: np.random.Generator) -> Any:
    batch, *rest = export.shape
    inputs = [export.api.Input(tuple(rest), batch, name="x")]
    inputs += [export.api.Input((_UNITS,), batch, name=f"state_{number}") for number in range(export.states)]
    model = export.api.Model(inputs if export.states else inputs[0], export.body(export.api.layers, *inputs))
    for weights in model.trainable_weights:
        shape = tuple(weights.shape)
        mean, spread = (0.3, 0.3) if len(shape) == 1 else (0, math.prod(shape[:-1]) ** -0.5)
        weights.assign(random.normal(mean, spread, shape).astype(np.float32))
    return model


def convert(model: Any, configure: Callable[[Any], None] = lambda _: None) -> bytes:
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    configure(converter)
    with contextlib.redirect_stdout(io.StringIO()):
        return bytes(converter.convert())


def record(export: Export, model: Any, file: bytes, random: np.random.Generator) -> dict[str, Any]:
    inputs: list[list[Any]] = []
    outputs: list[list[Any]] = []
    states = [np.zeros((export.shape[0], _UNITS), np.float32)] * export.states
    for x in random.normal(0, 1, (_SAMPLES, *export.shape)).astype(np.float32):
        inputs.append([x, *states])
        outputs.append([np.asarray(each) for each in tf.nest.flatten(model(inputs[-1] if states else x))])
        states = outputs[-1][1 : 1 + export.states]
    # The converter reorders the outputs, and ends each one's name with its number.
    graph = schema.ModelT.InitFromPackedBuf(file, 0).subgraphs[0]
    order = [int(graph.tensors[index].name.split(b":")[-1]) if len(graph.outputs) > 1 else 0 for index in graph.outputs]
    names = ["x", *(f"state_{number}" for number in range(export.states))]
    arrays = {name: np.stack(each) for name, each in zip(names, zip(*inputs, strict=True), strict=True)}
    return arrays | {f"expected_{at}": np.stack([each[number] for each in outputs]) for at, number in enumerate(order)}


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for path in FOLDER.iterdir():
        path.unlink()
    for export in exports():
        random = np.random.default_rng(zlib.crc32(export.name.encode()))
        model = build(export, random)
        file = convert(model, export.converter)
        (FOLDER / f"{export.name}.tflite").write_bytes(file)
        np.savez(FOLDER / f"{export.name}.npz", **record(export, model, file, random))
        export.api.backend.clear_session()


if __name__ == "__main__":
    main()
