"""Writing files and folders whole or not at all, and reading text."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

from factloom.errors import InputError

_SCRATCH = ".factloom-partial-"


@contextmanager
def _scratch(parent: Path | None) -> Iterator[Path]:
    """A path that no other writer has. What killed writers left in `parent` is removed."""
    from filelock import FileLock

    if parent:
        parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # a writer may finish, and take its folder along, as we look
            for new in parent.glob(f"{_SCRATCH}*/new"):
                with suppress(OSError), FileLock(new.with_name("lock"), timeout=0):
                    shutil.rmtree(new.parent)
    with (
        TemporaryDirectory(prefix=_SCRATCH, dir=parent, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, "lock")),
    ):
        yield Path(folder, "new")


def _standard_stream(path: Path) -> int | None:
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def is_stream(path: Path) -> bool:
    """Whether a path must be written into, not replaced: a pipe, a device, or our own output."""
    return (
        path.exists() and not path.is_dir() and bool(not path.is_file() or _standard_stream(path))
    )


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path`, or of what it links to, on success."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if is_stream(path):
        with _scratch(None) as scratch:
            yield scratch
            sys.stdout.flush()
            # Opened anew, a redirected /dev/stdout would lose its place in the file.
            own = _standard_stream(path)
            stream = os.fdopen(os.dup(own), "wb") if own else path.open("wb")
            with stream, scratch.open("rb") as source:
                shutil.copyfileobj(source, stream)
        return
    path = path.resolve()
    with _scratch(path.parent) as scratch:
        yield scratch
        with suppress(FileNotFoundError):
            shutil.copymode(path, scratch)
        scratch.replace(path)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield an empty scratch folder that takes the place of `path` if the block succeeds."""
    path = path.resolve()
    with _scratch(path.parent) as scratch:
        scratch.mkdir()
        yield scratch
        with suppress(FileNotFoundError):
            shutil.copymode(path, scratch)
            path.rename(scratch.with_name("former"))
        scratch.rename(path)


def files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The files that are not hidden, in order and through links, but for a link that loops."""
    if (real := folder.resolve()) in above:
        return
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}.") from None
    for path in paths:
        yield from files_under(path, (*above, real)) if path.is_dir() else [path]


def printable(name: object) -> str:
    """A file's name as text that can be stored, with an escape for each byte that is not UTF-8."""
    return str(name).encode(errors="backslashreplace").decode()


def write_json(path: Path, value: Any) -> None:
    with replacing_file(path) as scratch:
        text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
        scratch.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    """Read a JSON file that factloom wrote."""
    return json.loads(path.read_text(encoding="utf-8"))


def read_json_or(path: Path, absent: Any) -> Any:
    return read_json(path) if path.exists() else absent


def write_json_lines(path: Path, records: Iterable[Any]) -> None:
    with replacing_file(path) as scratch, scratch.open("w", encoding="utf-8") as stream:
        for record in records:
            stream.write(json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n")


def text_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines of a user's UTF-8 file, without their line ends."""
    with open_text(path) as stream:
        for number, line in enumerate(stream, start=1):
            yield number, line.rstrip("\r\n")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """A user's UTF-8 file, without its byte-order mark and with its line ends as they are."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            yield stream
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
