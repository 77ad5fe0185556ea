"""The translation memory: JSON Lines that only ever grow."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from factloom.errors import InputError

FORMAT_VERSION = 1


class Memory:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._known: dict[tuple[str, str, str], str] = {}
        content = path.read_bytes() if path and path.exists() else b""
        self._whole = content.rfind(b"\n") + 1  # a crash may have cut the last line short
        self._size = len(content)
        if content and not content.startswith(b'{"format_version"'[: len(content)]):
            raise InputError(f"{path} is not a translation memory. Name another file.")
        for number, line in enumerate(content[: self._whole].splitlines(), start=1):
            try:
                self._read(json.loads(line))
            except (json.JSONDecodeError, UnicodeDecodeError, AttributeError, KeyError, TypeError):
                raise InputError(f"{path} line {number} is damaged. Mend or delete it.") from None

    def _read(self, entry: dict) -> None:
        if "format_version" not in entry:
            if _may_lack_letters(entry):
                return
            self._known[entry["engine"], entry["language"], entry["text"]] = entry["english"]
        elif entry["format_version"] > FORMAT_VERSION:
            raise InputError(f"{self._path} is from a newer factloom. Upgrade factloom.")

    def get(self, engine: str, language: str, text: str) -> str | None:
        return self._known.get((engine, language, text))

    def add(self, engine: str, language: str, texts: Sequence[str], english: Sequence[str]) -> None:
        """These are on the disk when this returns."""
        entries: list[dict] = [
            {"engine": engine, "language": language, "text": text, "english": translated}
            | {"keeps_letters": True}
            for text, translated in zip(texts, english, strict=True)
        ]
        for entry in entries:
            self._read(entry)
        if self._path is None:
            return
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a", encoding="utf-8") as stream:
            if self._size > self._whole:
                stream.truncate(self._whole)
                self._size = self._whole
            if not os.fstat(stream.fileno()).st_size:
                entries.insert(0, {"format_version": FORMAT_VERSION})
            stream.write("".join(json.dumps(e, ensure_ascii=False) + "\n" for e in entries))
            stream.flush()
            os.fsync(stream.fileno())


def _may_lack_letters(entry: dict) -> bool:
    """Whether a local model may have dropped the letters it did not know, as it once did."""
    is_unchecked = entry["engine"].startswith("local:") and not entry.get("keeps_letters")
    return is_unchecked and any(each.isalpha() and not each.isascii() for each in entry["text"])
