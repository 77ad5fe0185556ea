"""What `factloom run` shows: a line for each stage that works. All output goes to a log."""

import re
import shutil
import sys
import time
from collections.abc import Sequence
from typing import TextIO

from factloom.console import note
from factloom.pipeline.graph import Stage

_STARTS = re.compile(r"Running stage '(.+)':")
_DVC_SAYS = re.compile(
    r"> |\t|ERROR: |(Updating|Generating) lock file|(Stage )?'.+' didn't change|Verifying |"
    r"Use `dvc push`|To (track|enable) |Data and pipelines are up to date"
)
_BAR = re.compile(r"(.+?): (\S+)/(\S+) (.*?) ?\[[\d:]+<(.+)\]")  # as `console.progress` logs one
# What these say is news: licences, decisions, and whatever a user's own stage prints.
_HEARD = ("fetch", "register", "contest", None)
_SECONDS_BETWEEN_LINES = 20  # where a line cannot be drawn over


class Progress:
    """Call it with each line of DVC's output."""

    def __init__(self, log: TextIO) -> None:
        self._log, self._is_live = log, sys.stderr.isatty()
        self._expected: dict[str, tuple[str, Stage]] = {}
        self._title, self._is_heard, self._has_failed = "", False, False
        self._started = self._shown = 0.0

    def expect(self, stages: Sequence[Stage]) -> None:
        """The stages that may have work. One that turns out to have none leaves its number out."""
        total = str(len(stages))
        self._expected = {
            stage.name: (f"[{number:>{len(total)}}/{total}] {stage.name}", stage)
            for number, stage in enumerate(stages, start=1)
        }

    def __call__(self, line: str) -> None:
        print(line, file=self._log, flush=True)
        line = line.rpartition("\r")[2].replace("\x1b[A", "")
        if start := _STARTS.fullmatch(line):
            self._begin(start[1])
        elif line.startswith(("error: ", "Traceback ")):
            self._has_failed = True  # its message is raised, and shown once
        elif line.startswith(("warning: ", "Waiting ")):
            note(f"  {line}")
        elif self._has_failed or not line.strip() or _DVC_SAYS.match(line):
            return
        elif bar := _BAR.fullmatch(line):
            label, done, total, unit, left = bar.groups()
            count = done if total == "?" else f"{done}/{total}"
            self._show(f"{label}: {count} {unit}" + ("" if left == "?" else f", {left} left"))
        elif self._is_heard:
            note(f"  {line}")
        else:
            self._show(line)

    def close(self) -> None:
        """End the line of the stage that was working."""
        if self._title and self._is_live:
            minutes, seconds = divmod(round(time.monotonic() - self._started), 60)
            note(f"{self._title}  {minutes}:{seconds:02}")
        self._title, self._is_heard, self._has_failed = "", False, False

    def _begin(self, name: str) -> None:
        self.close()
        if name in self._expected:
            self._title, stage = self._expected[name]
            self._is_heard = stage.kind in _HEARD
            self._started = self._shown = time.monotonic()
            self._show("") if self._is_live else note(self._title)

    def _show(self, status: str) -> None:
        if self._title and self._is_live:
            text = f"{self._title}  {status}"[: shutil.get_terminal_size().columns - 1]
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
        elif self._title and time.monotonic() - self._shown >= _SECONDS_BETWEEN_LINES:
            self._shown = time.monotonic()
            note(f"  {status}")
