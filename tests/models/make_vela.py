"""Writes vela/NAME.VARIANT.tflite: Vela's output for NAME.tflite. Run it after `make`, in the same way:

    python -m tests.models.make_vela

These are streams that npuc did not write, for the simulator, the decoders and the estimator. Each must give NAME.io.
Vela is not exact on every model, so confirm a new pair with a simulator other than npuc's before listing it.
U55 is compiled for Shared_Sram; U65 and U85 for Dedicated_Sram_384KB, so they have a fast scratch tensor.
vela_raw/NAME.VARIANT.npz is the same with --output-format raw.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from bench.setups import standard_setup

from .make import FOLDER, replace_files

PAIRS = {
    "ethos-u55-32": ["npu_conv_wide_kernel_i8", "npu_lstm_batch3_i8", "npu_sub_broadcast_first_i16"],
    "ethos-u55-64": ["npu_depthwise_stride2_relu6_i16", "npu_softmax_rows_i8", "npu_quantize_to_i8_u8"],
    "ethos-u55-128": ["npu_residual_cnn_i8", "npu_lstm_last_step_dense_i8", "npu_tanh_i16", "mixed_cpu_between"],
    "ethos-u55-256": ["npu_heavy_cnn_i8", "npu_softmax_beta_i16", "npu_average_pool_padded_i8"],
    "ethos-u65-256": ["npu_lstm_time_major_batch3_i16", "npu_conv_logistic_i8", "npu_residual_cnn_i16"],
    "ethos-u65-512": ["npu_conv_deep_i16", "npu_mul_broadcast_second_i8", "npu_slice_between_i8"],
    "ethos-u85-128": ["npu_conv_dilation_i8", "npu_lstm_stacked_i8", "npu_logistic_i16"],
    "ethos-u85-256": ["npu_residual_cnn_i8", "npu_lstm_last_step_dense_i16", "npu_sub_scalar_first_i8"],
    "ethos-u85-512": ["npu_heavy_cnn_i8", "npu_softmax_i16", "npu_quantize_to_i16_i8"],
    "ethos-u85-1024": ["npu_conv_deep_i16", "npu_slice_three_readers_i8", "npu_average_pool_padded_i16"],
    "ethos-u85-2048": ["npu_depthwise_deep_batch2_i8", "npu_dense_tanh_i8", "npu_max_pool_padded_i16"],
}
RAW_CASES = [
    ("npu_residual_cnn_i8", "ethos-u65-256", []),
    ("npu_lstm_batch3_i8", "ethos-u55-32", ["--cop-format", "COP2"]),
    ("npu_quantize_to_i8_u8", "ethos-u55-64", []),
    ("npu_sub_broadcast_first_i16", "ethos-u85-256", ["--cop-format", "COP2", "--separate-io-regions"]),
]


def compile_with_vela(name: str, variant: str, *more_flags: str) -> bytes:
    vela = Path(sys.executable).with_name("vela")
    with tempfile.TemporaryDirectory() as folder:
        flags = [*standard_setup(variant).compile_flags, *more_flags, "--output-dir", folder]
        subprocess.run([vela, FOLDER / f"{name}.tflite", *flags], check=True, stdout=subprocess.DEVNULL)
        return next(Path(folder).glob(f"{name}_vela.*")).read_bytes()


def main() -> None:
    pairs = [(name, variant) for variant, names in PAIRS.items() for name in names]
    replace_files(
        FOLDER / "vela", {f"{name}.{variant}.tflite": compile_with_vela(name, variant) for name, variant in pairs}
    )
    raw_files = {
        f"{name}.{variant}.npz": compile_with_vela(name, variant, "--output-format", "raw", *flags)
        for name, variant, flags in RAW_CASES
    }
    replace_files(FOLDER / "vela_raw", raw_files)


if __name__ == "__main__":
    main()
