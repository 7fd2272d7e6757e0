"""What a litert_ fixture, a model of one LSTM operator, does in LiteRT and in float.

NAME.trace holds consecutive invocations from a fresh state. For each: the input, the hidden and cell states before it,
LiteRT's output, and the float cell's output as int16, in 64ths of the output's steps and without its zero point.
"""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .builder import Model
from .recurrent import STATE
from .runtimes import litert, litert_interpreter

_INVOCATIONS = 48  # errors feed back, so an RMS over few is mostly chance
_FRACTIONS_OF_A_STEP = 64


def float_twin(file: bytes) -> bytes:
    """A model of one LSTM operator with the same weights, and no rounding between them."""
    twin = Model(seed=0)
    twin.record = schema.ModelT.InitFromPackedBuf(file, 0)
    graph = twin.record.subgraphs[0]
    graph.operators[0].intermediates = None
    for tensor in graph.tensors:
        data = twin.record.buffers[tensor.buffer].data
        if data is not None and len(data):
            (name,) = (name for name, code in vars(schema.TensorType).items() if code == tensor.type)
            real = data.view(name.lower()) * tensor.quantization.scale[0]
            tensor.buffer = twin.buffer(real.astype(np.float32).tobytes())
        tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None
    return twin.serialize()


def trace_of(model: Model) -> bytes:
    (x,), (y,), (operator,) = model.main.inputs, model.main.outputs, model.main.record.operators
    inputs = [codes for (codes,) in model.main.draw_inputs(_INVOCATIONS)]
    ideal = litert(float_twin(model.serialize()), [[x.format.decode(codes)] for codes in inputs])
    interpreter = litert_interpreter(model.serialize())
    arrays = []
    for codes, (real,) in zip(inputs, ideal, strict=True):
        arrays += [codes, *(interpreter.get_tensor(state) for state in operator.inputs[STATE : STATE + 2])]
        interpreter.set_tensor(x.index, codes)
        interpreter.invoke()
        fractions = np.rint(real / y.format.scale * _FRACTIONS_OF_A_STEP)
        arrays += [interpreter.get_tensor(y.index), fractions.astype(np.int16)]
    return b"".join(array.tobytes() for array in arrays)
