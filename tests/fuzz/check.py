"""Compiles an example with the command, simulates the result, and says what is wrong, if anything."""

import re

from ai_edge_litert import schema_py_generated as schema

from tests.models.builder import Model, Op
from tests.models.runtimes import Invocations

from .command import Runner, Setup, Verdict, any_setup, difference
from .example import Example

# The limits in docs/operators.md that a random model can pass. Any other reason to stay on the CPU is a failure.
_KNOWN_LIMITS = re.compile(
    "|".join(
        (
            "--ignore-ops",
            "--tolerance",
            "a division needs an NPU with a divider",
            "for the reference not to overflow 32 bits",
            "for u8, outputs must lie at multiples",
            "for u8, some 31-bit multiplier",
            "it must have one positive scale below 1",
            "run-time weights must have 8 bits",
            "the input's scale must be below",
            "is i16, its zero point must be 0",
            "a variable that stays on the CPU",
            "the NPU cannot keep its variable: operator .* stays on the CPU",
            "must keep the reference's last shift within",
            "the indices must be constant",
            "neighbouring points of a 16-bit table",
            "a scale must be positive and below 2",
            "the ratios must be ones that 15 bits",
        )
    )
)
_ON_FLOATS = re.compile(r"\b(DEQUANTIZE|QUANTIZE|SIN|COS|SQUARE|FLOOR|CEIL|ROUND|ABS|NEG|TANH|ELU)\b")


def draw_setup(seed: int, example: Example) -> Setup:
    largest_bytes = max(values[0].nbytes for values in example.values.values())
    names = sorted(set(example.names()) - {"CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE"})
    return any_setup(seed, largest_bytes, names)


class Command(Runner):
    def evaluate(self, model: bytes, inputs: Invocations) -> Invocations:
        """Runs a model of one LSTM on npuc's CPU kernel. Only a compiled model runs, so the NPU copies the result."""
        if not inputs[0]:
            raise ValueError("it would run only once")
        twin = Model(seed=0)
        twin.record = schema.ModelT.InitFromPackedBuf(model, 0)
        graph = twin.record.subgraphs[0]
        result, graph.outputs = graph.outputs[0], [len(graph.tensors)]
        graph.tensors.append(graph.tensors[result])
        graph.operators.append(schema.OperatorT(twin.operator_code(Op.MAXIMUM), [result, result], graph.outputs))
        (file := self.folder / "part.tflite").write_bytes(twin.serialize())
        self.run(str(file), "--output-dir", str(self.folder), "--ignore-ops", "LSTM,UNIDIRECTIONAL_SEQUENCE_LSTM")
        return self.simulate(self.folder / "part_vela.tflite", inputs, 1)

    def check(self, example: Example, setup: Setup) -> Verdict:
        self.calls.clear()
        (self.folder / "model.tflite").write_bytes(example.serialize())
        try:
            summary = self.compile(self.folder / "model.tflite", setup)
        except RuntimeError as error:
            is_idle = "nothing can run on the NPU" in str(error)
            is_fair = is_idle and (_may_stay_on_cpu(str(error), setup) or "no output of the model needs" in str(error))
            return Verdict("" if is_fair else f"compile: {error}")
        on_cpu = re.findall(r"^  (\w+) \(operator [^)]*\): (.*)", summary.partition("Not exact")[0], re.MULTILINE)
        for name, reason in on_cpu:
            if not _may_stay_on_cpu(f"{name}: {reason}", setup):
                return Verdict(f"{name} stays on the CPU: {reason}")
        inputs = example.invocations(example.inputs)
        try:
            results = self.simulate(self.folder / "model_vela.tflite", inputs, len(example.outputs))
        except RuntimeError as error:
            # Past a limit of its legalisation, an operator has no kernel in npuc.
            lacking = re.search(r"\((\w+)\): it runs on the CPU, and npuc has no kernel", str(error))
            is_fair = lacking is not None and lacking[1] in dict(on_cpu)
            return Verdict("" if is_fair else f"simulate: {error}")
        return Verdict(
            difference(example.invocations(example.outputs), results, example.outputs),
            True,
            tuple(name for name, _ in on_cpu),
        )


def _may_stay_on_cpu(report: str, setup: Setup) -> bool:
    """Operators on floats reach the NPU only as one table, which an ignored one breaks."""
    is_broken_chain = _ON_FLOATS.search(report) and any(map(_ON_FLOATS.fullmatch, setup.ignored))
    return bool(is_broken_chain or _KNOWN_LIMITS.search(report))
