"""Starting data-parallel training with torchrun."""

import os
import sys

from factloom.errors import InputError
from factloom.settings.training import TrainSettings


def torchrun_arguments(settings: TrainSettings) -> list[str]:
    arguments = [f"--nproc-per-node={settings.processes}", f"--nnodes={settings.nodes}"]
    if settings.rendezvous is None:
        return [*arguments, "--standalone", "--local-addr=127.0.0.1"]
    return [*arguments, "--rdzv-backend=c10d", f"--rdzv-endpoint={settings.rendezvous}"]


def _check_gpus(processes: int) -> None:
    import torch

    if torch.cuda.is_available() and processes > (count := torch.cuda.device_count()):
        raise InputError(
            f"train.processes is {processes}, and each needs a GPU, but this machine has {count}. "
            f"Set it to {count}, or set train.device to cpu."
        )


def become_torchrun(settings: TrainSettings, module: str) -> None:
    """If the settings ask for several processes, replace this one with torchrun on `module`."""
    if settings.processes > 1 and settings.device != "cpu":
        _check_gpus(settings.processes)
    if settings.processes * settings.nodes == 1 or "TORCHELASTIC_RUN_ID" in os.environ:
        return
    launcher = [sys.executable, "-m", "torch.distributed.run", *torchrun_arguments(settings)]
    os.execv(sys.executable, [*launcher, "--module", "--", module, *sys.argv[1:]])
