"""Starting data-parallel training: processes of our own on one machine, and torchrun on several.

torchrun's store listens on every interface. Processes of one machine need none: they meet through
a private file, and talk over loopback.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from datetime import timedelta

from factloom.errors import InputError
from factloom.settings.training import TrainSettings

# Processes wait while one calibrates, saves or queues for a GPU. NCCL's own limit is 10 minutes.
GROUP_TIMEOUT = timedelta(hours=24)

_MEETING_FILE = "FACTLOOM_MEETING_FILE"
_LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"


def become_torchrun(settings: TrainSettings, module: str) -> None:
    """If the settings ask for several processes, run `module` again in each, and exit with them.

    It returns only in a process that is to train.
    """
    if settings.processes * settings.nodes == 1 or "TORCHELASTIC_RUN_ID" in os.environ:
        return
    if meeting_file := os.environ.get(_MEETING_FILE):
        _join(settings, meeting_file)
        return
    if settings.device != "cpu":
        _check_gpus(settings.processes)
    if settings.nodes == 1:
        sys.exit(_run_here([sys.executable, "-m", module, *sys.argv[1:]], settings.processes))
    launcher = [
        *(sys.executable, "-m", "torch.distributed.run"),
        *(f"--nproc-per-node={settings.processes}", f"--nnodes={settings.nodes}"),
        *("--rdzv-backend=c10d", f"--rdzv-endpoint={settings.rendezvous}"),
    ]
    os.execv(sys.executable, [*launcher, "--module", "--", module, *sys.argv[1:]])


def _check_gpus(processes: int) -> None:
    import torch

    if torch.cuda.is_available() and processes > (count := torch.cuda.device_count()):
        raise InputError(
            f"train.processes is {processes}, and each needs a GPU, but this machine has {count}. "
            f"Set it to {count}, or set train.device to cpu."
        )


def _run_here(command: Sequence[str], count: int) -> int:
    """The exit status of the first process that fails, which stops the others, or else 0."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    workers: list[subprocess.Popen[bytes]] = []
    with tempfile.TemporaryDirectory() as folder:
        shared = {
            "OMP_NUM_THREADS": str(max((os.cpu_count() or 1) // count, 1)),
            **os.environ,
            **dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(count)),
            **dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), _LOOPBACK),
            _MEETING_FILE: f"{folder}/store",
        }
        try:
            for rank in range(count):
                own = dict.fromkeys(("RANK", "LOCAL_RANK"), str(rank))
                workers.append(subprocess.Popen(command, env=shared | own))
            while None in (ends := [worker.poll() for worker in workers]) and not any(ends):
                time.sleep(0.2)
        finally:
            for worker in workers:
                worker.terminate()
            for worker in workers:
                worker.wait()
    status = next(filter(None, ends), 0)
    return status if status >= 0 else 128 - status


def _join(settings: TrainSettings, meeting_file: str) -> None:
    """Accelerate takes the process group as it finds it."""
    from torch import distributed

    from factloom.learning.runtime import training_runtime

    distributed.init_process_group(
        "nccl" if training_runtime(settings).device.type == "cuda" else "gloo",
        store=distributed.FileStore(meeting_file, settings.processes),
        rank=int(os.environ["RANK"]),
        world_size=settings.processes,
        timeout=GROUP_TIMEOUT,
    )
