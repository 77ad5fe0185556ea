"""Running a command so that neither it nor any descendant outlives the caller.

A small guard process stands between the two and reads a pipe that only the caller holds. The pipe
closes however the caller ends, by SIGKILL too, and the guard then stops everything beneath it.
"""

import ctypes
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psutil

_GRACE_SECONDS = 20
_PR_SET_CHILD_SUBREAPER = 36


@contextmanager
def supervised(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[str]]:
    """Start a command with Popen's options. It is stopped when the block ends."""
    guard = subprocess.Popen(
        [sys.executable, "-m", __name__, *command],
        stdin=subprocess.PIPE,
        start_new_session=True,  # so that Ctrl-C reaches only the caller, which sets the order
        encoding="utf-8",
        errors="replace",
        **options,
    )
    try:
        yield guard
    finally:
        guard.communicate()  # closes the pipe, and drains any output until all have gone


def _descendants() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))


def _stop(processes: set[psutil.Process]) -> None:
    for request in (signal.SIGTERM, signal.SIGKILL):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(request)
        processes = set(psutil.wait_procs(processes, timeout=_GRACE_SECONDS)[1])


def _guard(command: list[str]) -> int:
    if sys.platform == "linux":
        # Orphans then stay our descendants. A process group would miss torchrun's workers.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    over = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: over.set())
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def set_after(wait: Any) -> None:
        wait()
        over.set()

    for wait in (child.wait, open(0, "rb", buffering=0).read):  # noqa: SIM115
        threading.Thread(target=set_after, args=(wait,), daemon=True).start()
    over.wait()
    family = _descendants()
    child.terminate()  # alone at first, so that it can stop its own children in good order
    with suppress(subprocess.TimeoutExpired):
        child.wait(_GRACE_SECONDS)
    status = -signal.SIGKILL if child.returncode is None else child.returncode
    _stop(family | _descendants())
    _stop(_descendants())  # any that were started meanwhile
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(_guard(sys.argv[1:]))
