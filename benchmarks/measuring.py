"""Running one measurement in a process of its own, so that its peak memory is its own."""

import multiprocessing
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def clock() -> float:
    """CPU time on one thread, so that other work on the machine does not count."""
    import torch

    is_one_thread = torch.get_num_threads() == 1 and not torch.cuda.is_available()
    return time.process_time() if is_one_thread else time.perf_counter()


def matmul_rate(runtime: Any) -> float:
    """Operations a second on large square matrices: the best of ten."""
    import torch

    side = 8192 if runtime.device.type == "cuda" else 1536
    matrix, times = torch.randn(side, side, device=runtime.device), []
    with runtime.autocast():
        for _ in range(10):
            started = clock()
            (matrix @ matrix)[0, 0].item()
            times.append(clock() - started)
    return 2 * side**3 / min(times)


def _with_peak(work: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    result = work(*arguments)
    unit = 1 if sys.platform == "darwin" else 1024
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def apart(work: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """The result and the peak memory in GB. Forked, to spare the imports."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(_with_peak, work, *arguments).result()


def command_cost(*arguments: str) -> tuple[float, float]:
    """The CPU seconds and peak GB of a whole `factloom` process, on one thread."""
    command, alone = [sys.executable, "-m", "factloom", *arguments], {"OMP_NUM_THREADS": "1"}
    child = subprocess.Popen(command, env=os.environ | alone, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print("|" + "---|" * len(names))
