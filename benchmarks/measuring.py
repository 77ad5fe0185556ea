"""Running one measurement in a process of its own, so that its peak memory is its own."""

import multiprocessing
import os
import resource
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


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
