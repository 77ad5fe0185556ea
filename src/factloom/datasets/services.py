"""What the clients of paid services share: a memory of the answers, and retries."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from factloom.errors import InputError, TransientError

ATTEMPTS = 6
FIRST_WAIT_SECONDS = 2.0


def retrying() -> Retrying:
    """Calls a function again, after ever longer waits, while it raises `TransientError`."""
    return Retrying(
        retry=retry_if_exception_type(TransientError),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(multiplier=FIRST_WAIT_SECONDS),
        reraise=True,
    )


class MemoryFile(ABC):
    """The answers so far, in a JSON Lines file that only ever grows."""

    kind: ClassVar[str]  # as messages name it
    format_version: ClassVar[int]

    def __init__(self, path: Path | None) -> None:
        self._path = path
        content = path.read_bytes() if path and path.exists() else b""
        self._whole = content.rfind(b"\n") + 1  # a crash may have cut the last line short
        self._size = len(content)
        if content and not content.startswith(b'{"format_version"'[: len(content)]):
            raise InputError(f"{path} is not a {self.kind}. Name another file.")
        for number, line in enumerate(content[: self._whole].splitlines(), start=1):
            try:
                if "format_version" not in (entry := json.loads(line)):
                    self._remember(entry)
                elif entry["format_version"] > self.format_version:
                    raise InputError(f"{path} is from a newer factloom. Upgrade factloom.")
            except InputError:
                raise
            except (ValueError, AttributeError, KeyError, TypeError):
                raise InputError(f"{path} line {number} is damaged. Mend or delete it.") from None

    @abstractmethod
    def _remember(self, entry: dict[str, Any]) -> None:
        """Take in one line of the file."""

    def _append(self, entries: Sequence[dict[str, Any]]) -> None:
        """These are on the disk when this returns."""
        for entry in entries:
            self._remember(entry)
        if self._path is None:
            return
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a", encoding="utf-8") as stream:
            if self._size > self._whole:
                stream.truncate(self._whole)
                self._size = self._whole
            if not os.fstat(stream.fileno()).st_size:
                entries = [{"format_version": self.format_version}, *entries]
            stream.write("".join(json.dumps(e, ensure_ascii=False) + "\n" for e in entries))
            stream.flush()
            os.fsync(stream.fileno())
