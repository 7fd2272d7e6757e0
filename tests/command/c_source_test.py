"""What --emit-c writes, through a compiler for Cortex-M and on tflite-micro itself."""

import re
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from tflite_micro.python.tflite_micro import _runtime
from tflite_micro.python.tflite_micro import runtime as micro

from tests.models.builder import Model
from tests.models.quantization import spanning
from tests.packaging.support import ROOT

from .support import AWKWARD_NAME, Workplace, code_blocks, fixture

WARNINGS = "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wdouble-promotion", "-Wundef", "-Werror"
MICRO = Path(__file__).parent / "micro"
CORTEX_M = "arm-none-eabi-g++", "-mcpu=cortex-m55", "-fno-exceptions", "-fno-rtti", "-Ioutput", f"-I{MICRO}", *WARNINGS

BUILTINS = {name: code for name, code in vars(schema.BuiltinOperator).items() if name.isupper() and name != "CUSTOM"}
SIGNAL_OPERATORS = (
    *("Delay", "Energy", "FftAutoScale", "FilterBank", "FilterBankLog", "FilterBankSpectralSubtraction"),
    *("FilterBankSquareRoot", "Framer", "Irfft", "OverlapAdd", "PCAN", "Rfft", "Stacker", "Window"),
)
CUSTOM_OPERATORS = "CIRCULAR_BUFFER", "TFLM_DECODE", "TFLite_Detection_PostProcess"


def letters(name: str) -> str:
    return name.replace("_", "").lower()


def unpacked(file: bytes) -> Model:
    model = Model(seed=1)
    model.record = schema.ModelT.InitFromPackedBuf(file)
    main = model.main.record = model.record.subgraphs[0]
    main.inputs, main.outputs = list(main.inputs), list(main.outputs)
    for code in model.record.operatorCodes:
        code.customCode = code.customCode and code.customCode.decode()
    return model


class CSource(Workplace):
    def emit(self, model: Path, *flags: str) -> dict[str, str]:
        """Returns the header's macros, without their prefix."""
        self.npuc(model, "--emit-c", "--c-name=net", *flags)
        self.compiled = (self.output / f"{model.stem}_vela.tflite").read_bytes()
        self.header = (self.output / "net_model.h").read_text()
        return dict(re.findall(r"^#define NET_(\w+) (.*)$", self.header, re.MULTILINE))

    def emit_for_the_cpu(self, model: Model) -> dict[str, str]:
        """Something must run on the NPU, so the model gains a last input, and its ABS as a last output."""
        operand = model.main.input((1, 16), spanning(np.int8, -1, 1))
        model.main.output(model.main.tensor("result", operand.shape, operand.format))
        model.main.operator(BUILTINS["ABS"], [operand], model.main.outputs[-1:])
        (self.folder / "net.tflite").write_bytes(model.serialize())
        return self.emit(self.folder / "net.tflite", "--ignore-ops", ",".join(BUILTINS.keys() - {"ABS"}))

    def check_compiles(self, *assertions: str) -> None:
        lines = [
            '#include "net_model.h"',
            '#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"',
            "bool fill(tflite::MicroMutableOpResolver<NET_OPERATOR_COUNT>& it) { return net_add_operators(it); }",
            *(f'static_assert({each}, "");' for each in assertions),
        ]
        (self.folder / "user.cc").write_text("\n".join(lines) + "\n")
        self.call(*CORTEX_M, "-std=c++11", "-c", "user.cc", "output/net_model.cc")
        self.call("arm-none-eabi-gcc", *WARNINGS, "-std=c99", "-fsyntax-only", "-xc", "output/net_model.h")

    def test_getting_started(self) -> None:
        (self.folder / "board.ini").write_text(code_blocks("getting-started.md", "ini")[0])
        (self.folder / "firmware.cc").write_text(code_blocks("getting-started.md", "cpp")[0])
        (self.folder / "features.bin").write_bytes(bytes(30 * 40))
        self.follow("getting-started.md")
        self.call(*CORTEX_M, "-std=c++17", "-c", "firmware.cc", "output/lstm_model.cc")
        self.call("arm-none-eabi-ld", "--relocatable", "firmware.o", "lstm_model.o", "-o", "both.o")
        self.assertRegex(self.call("arm-none-eabi-nm", "both.o"), r" R lstm_model\n")

    def test_the_array_is_the_file_aligned_in_its_section(self) -> None:
        for section, flags in (".rodata.net_model", ()), ("nn_model", ("--c-section=nn_model",)):
            macros = self.emit(fixture("npu_heavy_cnn_i8"), *flags)
            self.check_compiles()
            self.call("arm-none-eabi-objcopy", "-Obinary", f"--only-section={section}", "net_model.o", "section")
            self.assertEqual((self.folder / "section").read_bytes()[: int(macros["MODEL_BYTES"])], self.compiled)
            headers = self.call("arm-none-eabi-objdump", "--section-headers", "net_model.o")
            self.assertRegex(headers, rf" {section} .* 2\*\*5\n.*READONLY")

    def test_inputs_and_outputs_are_those_of_the_original(self) -> None:
        for name in "mixed_metadata", "mixed_float_ends", "npu_tanh_i16", "mixed_resize_one_row_u8":
            macros, assertions = self.emit(fixture(name)), []
            graph = schema.ModelT.InitFromPackedBuf(fixture(name).read_bytes()).subgraphs[0]
            original = micro.Interpreter.from_file(fixture(name), arena_size=1 << 20)
            sides = (
                ("input", graph.inputs, original.get_input_details),
                ("output", graph.outputs, original.get_output_details),
            )
            for side, indices, details_of in sides:
                self.assertEqual(int(macros[f"{side.upper()}_COUNT"]), len(indices))
                for position, details in enumerate(map(details_of, range(len(indices)))):
                    macro, element = f"{side.upper()}_{position}", np.dtype(details["dtype"])
                    shape, quantisation = details["shape"], details["quantization_parameters"]
                    self.assertEqual(macros[f"{macro}_SHAPE"], f"{{{', '.join(map(str, shape))}}}")
                    assertions += [
                        f"sizeof(net_{side}_{position}_t) == {element.itemsize}",
                        f"(net_{side}_{position}_t(-1) > 0) == {int(element.kind == 'u')}",
                        f"NET_{macro}_ELEMENTS == {shape.prod()}",
                        f"NET_{macro}_BYTES == {shape.prod() * element.itemsize}",
                    ]
                    if element.kind != "f":
                        assertions += [
                            f"NET_{macro}_SCALE == float({float(quantisation['scales'][0])!r})",
                            f"NET_{macro}_ZERO_POINT == {quantisation['zero_points'][0]}",
                        ]
            self.check_compiles(*assertions)

    def test_the_resolver_has_each_kernel_of_tflite_micro_and_no_other(self) -> None:
        model = Model(seed=1)
        last = model.main.input((1, 4), np.int8)
        codes: list[int | str] = [*BUILTINS.values(), *CUSTOM_OPERATORS, *(f"Signal{x}" for x in SIGNAL_OPERATORS)]
        for code in codes:
            operand, last = last, model.main.tensor("value", (1, 4), spanning(np.int8, -1, 1))
            model.main.operator(code, [operand] * (2 if code == BUILTINS["ABS"] else 1), [last])  # not for the NPU
        model.main.output(last)
        macros = self.emit_for_the_cpu(model)
        self.check_compiles()

        methods = re.findall(r"resolver\.Add(\w+)\(\)", self.header)
        symbols = self.call("nm", "--dynamic", "--demangle", _runtime.__file__)
        kernels = {letters(name) for name in re.findall(r"Register_(\w+)\(\)", symbols)}
        variants = {name for name in kernels if re.fullmatch(r".+(float|int16|int32|ref)|basicclassifier", name)}
        self.assertEqual(sorted(map(letters, methods)), sorted(kernels - variants))
        self.assertEqual(int(macros["OPERATOR_COUNT"]), len(codes) + 1)

    def test_tflite_micro_runs_the_cpu_operators_within_the_arena(self) -> None:
        """The wheel has no Ethos-U kernel, so an ABS takes the place of the NPU's."""
        names = "npu_residual_cnn_i8", "npu_heavy_cnn_i8", "npu_lstm_stacked_i8", "mixed_variable_on_cpu", "cpu_while"
        for path in [ROOT / "examples/lstm.tflite", *map(fixture, names)]:
            with self.subTest(path.stem):
                macros = self.emit_for_the_cpu(unpacked(path.read_bytes()))
                model = unpacked(self.compiled)
                npu = model.operator_code("ethos-u")
                (call,) = (each for each in model.main.record.operators if each.opcodeIndex == npu)
                call.inputs, call.customOptions = call.inputs[4:], None
                model.record.operatorCodes[npu] = model.record.operatorCodes[model.operator_code(BUILTINS["ABS"])]

                original = micro.Interpreter.from_file(path, arena_size=1 << 20)
                compiled = micro.Interpreter.from_bytes(model.serialize(), arena_size=int(macros["ARENA_BYTES"]))
                details = original.get_input_details(0)
                codes = np.random.default_rng(1).integers(-128, 128, details["shape"], details["dtype"])
                for interpreter in original, compiled:
                    interpreter.set_input(codes, 0)
                    interpreter.invoke()
                np.testing.assert_array_equal(compiled.get_output(0), original.get_output(0))

    def test_names_stay_text(self) -> None:
        model = self.awkward_model()
        self.emit(model)
        self.check_compiles()
        (self.folder / "name.cc").write_text('#include "net_model.h"\nchar name[] = NET_INPUT_0_NAME;\n')
        self.call(*CORTEX_M, "-std=c++11", "-c", "name.cc")
        self.assertIn(AWKWARD_NAME.replace("\n", "?").encode() + b"\0", (self.folder / "name.o").read_bytes())

        self.npuc(model, "--emit-c")
        for ending in ".h", ".cc":
            (self.output / f"{model.stem}_model{ending}").rename(self.folder / f"own{ending}")
        self.call(*CORTEX_M, "-std=c++11", "-fsyntax-only", "-include", "own.h", "own.cc")
