"""The four standard set-ups: an NPU, in one of the systems and memory modes of Arm's stock configuration file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Setup:
    accelerator: str
    system_config: str
    memory_mode: str

    @property
    def memory_flags(self) -> list[str]:
        return ["--config", "Arm/vela.ini", "--system-config", self.system_config, "--memory-mode", self.memory_mode]

    @property
    def compile_flags(self) -> list[str]:
        """The same for both compilers."""
        return ["--accelerator-config", self.accelerator, *self.memory_flags]


SETUPS = {
    "u55": Setup("ethos-u55-128", "Ethos_U55_High_End_Embedded", "Shared_Sram"),
    "u55s": Setup("ethos-u55-128", "Ethos_U55_High_End_Embedded", "Sram_Only"),
    "u65": Setup("ethos-u65-256", "Ethos_U65_High_End", "Dedicated_Sram_384KB"),
    "u85": Setup("ethos-u85-256", "Ethos_U85_SYS_DRAM_Mid", "Dedicated_Sram_384KB"),
}


def standard_setup(variant: str) -> Setup:
    """The set-up of the variant's family, with that variant in it."""
    family = SETUPS[variant.split("-")[1]]
    return Setup(variant, family.system_config, family.memory_mode)
