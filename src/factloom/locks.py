"""Locks between processes, which the system frees when their holder dies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from factloom.console import note


def is_held(lock: Path) -> bool:
    lock.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(lock, mode=0o666, timeout=0):
            return False
    except Timeout:
        return True


@contextmanager
def holding(path: Path, while_waiting: str, say: Callable[[str], None] = note) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, mode=0o666)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        say(while_waiting)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
