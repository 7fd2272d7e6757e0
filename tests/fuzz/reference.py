"""Which runtime defines an operator: tflite-micro, or LiteRT where that has no sound kernel for it and its types."""

from collections.abc import Sequence

from ai_edge_litert import schema_py_generated as schema

from tests.models import recurrent
from tests.models.builder import OMITTED, Op
from tests.models.runtimes import Runtime, litert, tflite_micro

from .example import Example

_Type = schema.TensorType

# LiteRT rounds these differently, so it cannot stand in when tflite-micro rejects their operands.
_ONLY_MICRO = (Op.FULLY_CONNECTED, Op.RELU6, Op.HARD_SWISH, Op.TANH, Op.LOGISTIC, Op.ELU, Op.SOFTMAX, Op.RSQRT, Op.SVDF)


def _micro_is_unsound(single: Example) -> bool:
    """It runs these without complaint, and gives wrong results."""
    ((op,),) = single.units
    code, options = single.code(op), op.builtinOptions
    types = [single.tensor(at).type for at in op.inputs if at != OMITTED]
    if code == Op.STRIDED_SLICE:
        return bool(options.ellipsisMask or options.newAxisMask)
    if code == Op.TRANSPOSE_CONV:
        return types[2:] == [_Type.INT16, _Type.INT32]
    return bool(code == Op.SPACE_TO_BATCH_ND or (code == Op.GREATER and types[0] == _Type.INT16))


def runtimes_for(single: Example, evaluator: Runtime) -> Sequence[Runtime]:
    """For an example of one unit, in order of preference.

    No runtime defines the LSTM cells that tflite-micro lacks bit for bit. For those, `evaluator` is npuc's own
    CPU kernel, which tests all that comes after legalisation.
    """
    (unit,) = single.units
    op, code = unit[0], single.code(unit[0])
    if len(unit) > 1:
        return [tflite_micro]
    if code in (Op.LSTM, Op.UNIDIRECTIONAL_SEQUENCE_LSTM):
        extras = (
            op.inputs[at] != OMITTED for at in (recurrent.PEEPHOLES + 1, recurrent.PROJECTION, recurrent.NORMS + 1)
        )
        is_plain = code != Op.LSTM and op.inputs[recurrent.INPUT_WEIGHTS] != OMITTED and not any(extras)
        return [tflite_micro if is_plain else evaluator]
    types = {single.tensor(at).type for at in (*op.inputs, *op.outputs) if at != OMITTED}
    if (_Type.UINT8 in types and code != Op.QUANTIZE) or _micro_is_unsound(single):
        return [litert]
    return [tflite_micro] if code in _ONLY_MICRO else [tflite_micro, litert]
