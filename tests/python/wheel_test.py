"""The installed wheel, in an environment that has ExecuTorch. `.ci/full executorch` runs it."""

import io
import subprocess
import sys
import tempfile
import unittest
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import npuc
from executorch.backends.arm.arm_vela import vela_compile

MODEL = Path(__file__).parent.parent / "models/npu_dense_i8.tflite"


class WheelTest(unittest.TestCase):
    def test_main_compiles_and_prints(self) -> None:
        with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()) as out:
            self.assertEqual(npuc.main([MODEL, "--verify", "--output-dir", folder]), 0)
            self.assertTrue(Path(folder, "npu_dense_i8_vela.tflite").is_file())
        self.assertIn("bit-exact", out.getvalue())

    def test_main_returns_a_failure(self) -> None:
        with redirect_stderr(io.StringIO()) as err:
            self.assertEqual(npuc.main(["missing.tflite"]), 1)
        self.assertIn("cannot read 'missing.tflite'", err.getvalue())

    def test_the_command_is_installed(self) -> None:
        self.assertEqual(npuc.command(), Path(sys.prefix, "bin/npuc").resolve())
        self.assertRegex(subprocess.check_output([sys.executable, "-m", "npuc", "--version"]), rb"^npuc \d")

    def test_a_refusal_stops_executorch_although_an_earlier_output_is_there(self) -> None:
        npuc.use_in_executorch()
        with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
            made = vela_compile(MODEL.read_bytes(), ["--output-format=raw"], verbose=True, intermediate_path=folder)
            self.assertIn(b"COP1", made.processed_bytes)
            with self.assertRaisesRegex(npuc.CompileError, "out.tosa"):
                vela_compile(b"not a model", ["--output-format=raw"], intermediate_path=folder)


if __name__ == "__main__":
    unittest.main()
