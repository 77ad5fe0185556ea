"""`--skip-bad-rows`: going on past the rows that a reader refuses, and saying which they were."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from factloom.console import warn
from factloom.datasets.validation.counts import Faults
from factloom.errors import InputError
from factloom.io.rows import Fault, OnFault, RowError
from factloom.text.tally import Lines

Record = TypeVar("Record")


@contextmanager
def skipping(path: Path, skip: bool) -> Iterator[OnFault | None]:
    """The `on_fault` for a block that reads a file. Without `skip`, a refusal names the option."""
    faults, lines = Faults(), Lines()

    def on_fault(fault: Fault) -> None:
        faults.add(fault.message)
        lines.add(fault.line)

    try:
        yield on_fault if skip else None
    except InputError as error:
        if isinstance(error, RowError):
            raise InputError(f"{error} To go on without bad rows, add --skip-bad-rows.") from None
        raise InputError(f"{faults.message()}\n{error}".lstrip()) from None
    if lines:
        skipped = len(faults) if path.is_dir() else lines
        warn(f"{path}: skipped bad rows: {skipped}.\n{faults.message()}")


def check_any(found: object, path: Path) -> None:
    if not found:
        raise InputError(f"{path} has no rows that can be used. Give a file with at least one.")


def reader(
    read: Callable[..., Iterable[Record]], skip: bool, **options: Any
) -> Callable[[Path], Iterator[Record]]:
    """`read` as the option has it."""

    def records(path: Path) -> Iterator[Record]:
        record = None
        with skipping(path, skip) as on_fault:
            for record in read(path, on_fault=on_fault, **options):
                yield record
        check_any(record, path)

    return records
