"""How a process of our own manages its memory."""

import atexit
import ctypes
import gc
import platform
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@cache
def reuse_freed_memory() -> None:
    """glibc gives each large tensor fresh pages, and faulting them in costs a tenth of a step."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)


@cache
def collect_seldom() -> None:
    """Call before importing torch. Walking all that is imported, again and again and once more
    at the exit, costs a quarter of a short command."""
    gc.set_threshold(2000, 10, 200)
    atexit.register(gc.freeze)
