"""Errors that a user can act on, and how a command reports them."""

import difflib
import errno
import reprlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

# sysexits' EX_TEMPFAIL. Only stages exit with it, so that a flow knows what is worth retrying.
TRY_AGAIN_STATUS = 75


class InputError(ValueError):
    """Bad input or settings. The message says where, what was found and what to do."""


class RunError(RuntimeError):
    """A failure that is not the input's fault and needs no traceback, such as a full GPU."""


class TransientError(RunError):
    """A failure that may go away by itself, such as a host that is down."""


def nearest(found: str, valid: Iterable[str]) -> str:
    """A sentence that offers the closest valid name, or else lists them."""
    names = sorted(valid)
    if close := difflib.get_close_matches(found, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(names)}." if names else "There is none to choose from."


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Begin the message of bad input with what the block was working on."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None


def with_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _disk_is_full(error: BaseException) -> bool:
    # safetensors, torch, Arrow and SQLite each wrap the system's error in a type of their own.
    return any(
        getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or "No space left on device" in str(cause)
        or "or disk is full" in str(cause)
        for cause in with_causes(error)
    )


@contextmanager
def reported(transient_status: int = 1) -> Iterator[None]:
    """Turn an expected failure into one message on standard error and an exit status."""
    try:
        yield
    except Exception as error:
        if _disk_is_full(error):
            message = "the disk is full. Free some space and run again; earlier results are kept."
            status = 1
        elif isinstance(error, InputError):
            message, status = str(error), 2
        elif isinstance(error, TransientError):
            message, status = str(error), transient_status
        elif isinstance(error, RunError | OSError) and not isinstance(error, BrokenPipeError):
            message, status = str(error), 1
        else:
            raise
        print(f"error: {message}", file=sys.stderr)
        raise SystemExit(status) from None


_brief = reprlib.Repr()
_brief.maxstring, _brief.maxlevel = 70, 2


def shown(value: Any) -> str:
    """A value as a message quotes it: short, and printable whatever it holds."""
    try:
        return "null" if value is None else _brief.repr(value)
    except ValueError:  # Python refuses to print an integer of thousands of digits
        return "a huge number"
