"""Collecting the rows that a reader refuses, and saying how many there were."""

from collections.abc import Sequence

from factloom.corpus.records import Fault

EXAMPLES = 5  # rows that a message names; the rest are counted


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(messages: Sequence[str], total: int) -> str:
    """The first few messages, one a line, and the number of the others."""
    lines = list(messages[:EXAMPLES])
    if total > len(lines):
        lines.append(
            f"... and {total - len(lines):,} more like {'this' if total == 2 else 'these'}."
        )
    return "\n".join(lines)


class Faults:
    """A reader's `on_fault` that remembers the first few faults and counts all."""

    def __init__(self) -> None:
        self.messages: list[str] = []
        self.total = 0

    def __call__(self, fault: Fault) -> None:
        self.total += 1
        if len(self.messages) < EXAMPLES:
            self.messages.append(fault.message)

    def __str__(self) -> str:
        return listing(self.messages, self.total)
