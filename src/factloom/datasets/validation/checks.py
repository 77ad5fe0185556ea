"""What a check is: an expectation about one column, and what to say when rows break it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from factloom.datasets.validation.faults import EXAMPLES


class Failure(NamedTuple):
    """The rows of a table that broke an expectation."""

    total: int
    examples: list[Any]  # the first few, as named tuples

    def of(self, noun: str) -> str:
        return f"{self.total:,} {noun}{'s' * (self.total != 1)}"

    def named(self, describe: Callable[[Any], str]) -> str:
        rest = self.total - len(self.examples)
        # One line can hold many rows, as in a DocRED file.
        names = ", ".join(dict.fromkeys(map(describe, self.examples)))
        return f"{names} and {rest:,} more" if rest else names

    @property
    def places(self) -> str:
        return self.named(place)


class Expect(NamedTuple):
    """A Great Expectations class by name, so that describing a check does not import it."""

    name: str
    options: dict[str, Any]


Say = Callable[[Failure], str]


class Check(NamedTuple):
    title: str  # shown in the Data Docs, so never a user's text
    expect: Expect
    say: Say
    is_error: bool


class Survey:
    """A narrow table about a dataset, which holds none of its sentences, and the checks on it."""

    def __init__(self, name: str, table: pd.DataFrame) -> None:
        self.name, self.table = name, table
        self.checks: list[Check] = []

    def refuse(self, title: str, expect: Expect, say: Say) -> None:
        self.checks.append(Check(title, expect, say, is_error=True))

    def warn(self, title: str, expect: Expect, say: Say) -> None:
        self.checks.append(Check(title, expect, say, is_error=False))


def place(row: Any) -> str:
    return f"{row.file} line {row.line}"


def each(describe: Callable[[Any], str]) -> Say:
    """A message with a sentence for each row, for tables of files or splits."""

    def say(failure: Failure) -> str:
        rest = [f"... and {failure.total - EXAMPLES:,} more."] if failure.total > EXAMPLES else []
        return "\n".join([*map(describe, failure.examples), *rest])

    return say


def within(column: str, low: float | None = None, high: float | None = None) -> Expect:
    """Null values pass."""
    options = {"column": column, "min_value": low, "max_value": high}
    return Expect("ExpectColumnValuesToBeBetween", options)


def among(column: str, values: list[Any]) -> Expect:
    return Expect("ExpectColumnValuesToBeInSet", {"column": column, "value_set": values})


def not_among(column: str, values: list[Any]) -> Expect:
    return Expect("ExpectColumnValuesToNotBeInSet", {"column": column, "value_set": values})


def never(column: str) -> Expect:
    return among(column, [False])
