"""The device, precision and token budget that a model runs with."""

import os
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

import torch

from factloom.console import note
from factloom.errors import InputError, RunError
from factloom.settings.training import TrainSettings

_HALVES = {"bf16": torch.bfloat16, "fp16": torch.float16}
_FIRST_GPU = Path("/dev/nvidia0")
_say_once = cache(note)


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    precision: str
    batch_tokens: int
    only_predicts: bool = True  # a saved model's encoder will be neither trained nor saved again
    may_use_int8: bool = False  # for a model whose card says that int8 keeps its accuracy

    def __str__(self) -> str:
        return f"{self.device.type} in {self.precision}"

    @property
    def may_skip_transformers(self) -> bool:
        return self.only_predicts and self.device.type == "cpu"

    def for_training(self) -> Self:
        return replace(self, only_predicts=False, may_use_int8=False)

    def autocast(self) -> torch.autocast:
        half = _HALVES.get(self.precision)
        return torch.autocast(self.device.type, half, enabled=half is not None)

    def explaining_memory(self, setting: str) -> AbstractContextManager[None]:
        advice = (
            f"Lower {setting} (now {self.batch_tokens}); "
            "that changes the speed and not the batch size."
        )
        return explaining_memory(f"on {self.device.type}", advice)


def _is_out_of_memory(error: BaseException) -> bool:
    # CUDA itself, cuBLAS and the CPU's allocator each raise a plain RuntimeError.
    signs = ("out of memory", "ALLOC_FAILED", "can't allocate memory", "Cannot allocate memory")
    is_typed = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return is_typed or any(sign in str(error) for sign in signs)


@contextmanager
def explaining_memory(where: str, advice: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, RunError) or not _is_out_of_memory(error):
            raise
        raise RunError(f"out of memory {where}. {advice}") from error


def choose_runtime(
    device: str = "auto", precision: str = "auto", batch_tokens: int | None = None
) -> Runtime:
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"device: found {device!r}. Choose auto, cpu or cuda.")
    has_int8 = platform.machine().lower() in ("x86_64", "amd64")
    if precision == "int8" and (device == "cuda" or not has_int8):
        raise InputError("precision int8 needs an x86-64 CPU as the device. Choose auto.")
    if device != "cpu" and precision != "int8":
        fault = _gpu_fault()
        if torch.cuda.is_available() and not fault:
            return _on_gpu(precision, batch_tokens)
        if device == "cuda":
            reason = fault or "Set it to auto or cpu."
            raise InputError(f"device is cuda, but torch has no CUDA device to use. {reason}")
        if fault:
            _say_once(f"warning: running on the CPU. {fault}")
    if precision == "fp16":
        raise InputError("precision fp16 needs CUDA. On a CPU choose fp32 or bf16.")
    cpu, batch_tokens = torch.device("cpu"), batch_tokens or 2048
    if precision == "auto":
        return Runtime(cpu, "fp32", batch_tokens, may_use_int8=has_int8)
    return Runtime(cpu, precision, batch_tokens)


def _on_gpu(precision: str, batch_tokens: int | None) -> Runtime:
    if precision == "auto":
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    _say_once(f"Using the GPU, {torch.cuda.get_device_name()}.")
    return Runtime(torch.device("cuda"), precision, batch_tokens or 8192)


def _gpu_fault() -> str | None:
    """Why torch cannot use the machine's GPU, if it has one."""
    if torch.cuda.is_available():  # which it also is for a card that the wheel has no kernels for
        try:
            _run_a_kernel()
        except RuntimeError as error:
            if not _is_out_of_memory(error):  # a training waits for a card that is only busy
                return (
                    f"There is a GPU, but this torch cannot run on it "
                    f"({str(error).strip().splitlines()[0]}). Install a build for that card."
                )
        return None
    if torch.version.cuda is None and _FIRST_GPU.exists():
        return "There is a GPU, but this torch is built for CPUs. Install one of its CUDA builds."
    if torch.cuda.device_count():  # which asks the driver, and needs no working CUDA
        return (
            f"There is a GPU, but its driver cannot run this torch's CUDA {torch.version.cuda}. "
            "Update the driver, or install a torch built for the CUDA that `nvidia-smi` shows."
        )
    return None


def _run_a_kernel() -> None:
    own = int(os.environ.get("LOCAL_RANK", 0))  # each process of torchrun tries its own card
    torch.ones(1, device=torch.device("cuda", own)).add_(1).item()


def training_runtime(settings: TrainSettings) -> Runtime:
    """A CPU with bf16 instructions trains in bf16. Nodes might differ, so they keep to fp32."""
    runtime = runtime_for(settings).for_training()
    is_open = settings.precision == "auto" and settings.nodes == 1 and runtime.device.type == "cpu"
    return replace(runtime, precision="bf16") if is_open and _cpu_has_bf16() else runtime


def _cpu_has_bf16() -> bool:
    uses_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"  # ATEN_CPU_CAPABILITY allows
    return uses_avx512 and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def runtime_for(settings: TrainSettings) -> Runtime:
    return choose_runtime(settings.device, settings.precision, settings.batch_tokens)
