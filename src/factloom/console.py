"""Progress and warnings, all on standard error."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

PACE_VARIABLE = "FACTLOOM_PROGRESS_SECONDS"  # set by a run that draws its stages' progress

_renamed: dict[str, str] = {}
_said: ContextVar[set[str]] = ContextVar("said")


@contextmanager
def renaming(old: str, new: str) -> Iterator[None]:
    """Have the block's notes and warnings say one thing for another."""
    _renamed[old] = new
    try:
        yield
    finally:
        del _renamed[old]


@contextmanager
def unless_said(said: set[str]) -> Iterator[None]:
    """Have the block leave out the notes and warnings in `said`, and add its others there."""
    token = _said.set(said)
    try:
        yield
    finally:
        _said.reset(token)


def note(message: str) -> None:
    if message in (said := _said.get(set[str]())):
        return
    said.add(message)
    for old, new in _renamed.items():
        message = message.replace(old, new)
    # Not tqdm.write, which would draw every bar that is still waiting to appear.
    clear_line = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(clear_line + message, file=sys.stderr)


def warn(message: str) -> None:
    note(f"warning: {message}")


def progress(items: Iterable[Any] | None, label: str, unit: str, **options: Any) -> tqdm:
    """A bar that appears only for long work, and is an occasional line when it goes to a log."""
    if not sys.stderr.isatty():
        line = "{desc}: {n_fmt}/{total_fmt}{unit} [{elapsed}<{remaining}]\n"
        pace = float(os.environ.get(PACE_VARIABLE, 20))
        options |= {"bar_format": line, "mininterval": pace, "maxinterval": 60}
        options["position"] = 0  # a bar within a bar would move the cursor
    return tqdm(items, desc=label, unit=f" {unit}", delay=2, **options)
