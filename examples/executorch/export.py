"""Exports a CNN and an LSTM from PyTorch to .pte files for an Ethos-U, with npuc as ExecuTorch's compiler.

python export.py FOLDER [ACCELERATOR [NPUC_FLAG...]]

writes FOLDER/NAME.pte, and leaves the TOSA file and npuc's output in FOLDER/NAME.
"""

import sys
from pathlib import Path

import npuc
import torch
from executorch.backends.arm.ethosu import EthosUCompileSpec, EthosUPartitioner
from executorch.backends.arm.quantizer import EthosUQuantizer, get_symmetric_quantization_config
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from torch import Tensor, nn
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


def digit_classifier() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 8, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 8, 3, groups=8), nn.Conv2d(8, 20, 1), nn.ReLU(), nn.AvgPool2d(3)),
        *(nn.Flatten(), nn.Linear(80, 10)),
    )


class StreamingTagger(nn.Module):  # type: ignore[misc]
    """ExecuTorch keeps no state between calls, so the caller hands it back in."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(10, 20, batch_first=True)
        self.tags = nn.Linear(20, 5)

    def forward(self, frames: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        steps, (hidden, cell) = self.lstm(frames, (hidden, cell))
        return self.tags(steps), hidden, cell


def export(model: nn.Module, samples: list[tuple[Tensor, ...]], spec: EthosUCompileSpec) -> bytes:
    """ExecuTorch's usual flow, with nothing of npuc's in it."""
    quantizer = EthosUQuantizer(spec)
    quantizer.set_global(get_symmetric_quantization_config())
    observed = prepare_pt2e(torch.export.export(model.eval(), samples[0]).module(check_guards=False), quantizer)
    for sample in samples:
        observed(*sample)
    lowered = to_edge_transform_and_lower(
        torch.export.export(convert_pt2e(observed), samples[0]),
        partitioner=[EthosUPartitioner(spec)],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
    )
    return bytes(lowered.to_executorch().buffer)


def main(folder: str, accelerator: str = "ethos-u55-128", *flags: str) -> None:
    npuc.use_in_executorch()
    torch.manual_seed(0)
    for name, model, shapes in (
        ("cnn", digit_classifier(), [(1, 1, 16, 16)]),
        ("lstm", StreamingTagger(), [(1, 4, 10), (1, 1, 20), (1, 1, 20)]),
    ):
        spec = EthosUCompileSpec(accelerator, extra_flags=list(flags))
        spec.dump_intermediate_artifacts_to(str(Path(folder, name)))
        samples = [tuple(torch.randn(shape) for shape in shapes) for _ in range(16)]  # stands in for real data
        Path(folder, f"{name}.pte").write_bytes(export(model, samples, spec))


if __name__ == "__main__":
    main(*sys.argv[1:])
