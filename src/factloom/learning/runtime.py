"""The device, precision and token budget that a model runs with."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import torch

from factloom.console import note
from factloom.errors import InputError, RunError
from factloom.learning.allocator import reuse_freed_memory
from factloom.settings.training import TrainSettings

_HALVES = {"bf16": torch.bfloat16, "fp16": torch.float16}
_FIRST_GPU = Path("/dev/nvidia0")
_say_once = cache(note)


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    precision: str
    batch_tokens: int
    only_predicts: bool = False  # so the encoder is neither trained nor saved

    def __str__(self) -> str:
        return f"{self.device.type} in {self.precision}"

    def autocast(self) -> torch.autocast:
        half = _HALVES.get(self.precision)
        return torch.autocast(self.device.type, half, enabled=half is not None)

    @contextmanager
    def explaining_memory(self, setting: str) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, MemoryError) as error:
            is_memory = isinstance(error, torch.OutOfMemoryError | MemoryError)
            if not is_memory and "can't allocate memory" not in str(error):
                raise
            raise RunError(
                f"out of memory on {self.device.type}. Lower {setting} (now {self.batch_tokens}); "
                "that changes the speed and not the batch size."
            ) from error


def choose_runtime(
    device: str = "auto", precision: str = "auto", batch_tokens: int | None = None
) -> Runtime:
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"device: found {device!r}. Choose auto, cpu or cuda.")
    if device == "cuda" and not torch.cuda.is_available():
        reason = _idle_gpu() or "Set it to auto or cpu."
        raise InputError(f"device is cuda, but torch sees no CUDA device. {reason}")
    if precision == "int8" and (device == "cuda" or platform.machine() != "x86_64"):
        raise InputError("precision int8 needs an x86-64 CPU as the device. Choose auto.")
    if device == "cpu" or precision == "int8" or not torch.cuda.is_available():
        if precision == "fp16":
            raise InputError("precision fp16 needs CUDA. On a CPU choose fp32 or bf16.")
        if device == "auto" and precision != "int8" and (idle := _idle_gpu()):
            _say_once(f"warning: running on the CPU. {idle}")
        precision = "fp32" if precision == "auto" else precision
        return Runtime(torch.device("cpu"), precision, batch_tokens or 2048)
    if precision == "auto":
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    _say_once(f"Using the GPU, {torch.cuda.get_device_name()}.")
    return Runtime(torch.device("cuda"), precision, batch_tokens or 8192)


def _idle_gpu() -> str | None:
    """Why torch cannot use the machine's GPU, if it has one."""
    if torch.version.cuda is None and _FIRST_GPU.exists():
        return "There is a GPU, but this torch is built for CPUs. Install one of its CUDA builds."
    if torch.cuda.device_count():  # which asks the driver, and needs no working CUDA
        return (
            f"There is a GPU, but its driver cannot run this torch's CUDA {torch.version.cuda}. "
            "Update the driver, or install a torch built for the CUDA that `nvidia-smi` shows."
        )
    return None


def training_runtime(settings: TrainSettings) -> Runtime:
    """A CPU with bf16 instructions trains in bf16. Nodes might differ, so they keep to fp32."""
    runtime = runtime_for(settings)
    is_open = settings.precision == "auto" and settings.nodes == 1 and runtime.device.type == "cpu"
    return replace(runtime, precision="bf16") if is_open and _cpu_has_bf16() else runtime


def _cpu_has_bf16() -> bool:
    uses_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"  # ATEN_CPU_CAPABILITY allows
    return uses_avx512 and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def runtime_for(settings: TrainSettings) -> Runtime:
    """For training and for stages, where the process is our own to tune."""
    reuse_freed_memory()
    return choose_runtime(settings.device, settings.precision, settings.batch_tokens)
