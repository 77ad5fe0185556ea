"""Collecting the rows that a reader refuses, and saying how many there were."""

from collections.abc import Sequence

from factloom.text.tally import Tally

EXAMPLES = 5  # rows that a message names; the rest are counted


def listing(messages: Sequence[str], total: int) -> str:
    """The first few messages, one a line, and the number of the others."""
    lines = list(messages[:EXAMPLES])
    if total > len(lines):
        lines.append(
            f"... and {total - len(lines):,} more like {'this' if total == 2 else 'these'}."
        )
    return "\n".join(lines)


class Faults(Tally):
    """The messages of the first few faults, and a count of all."""

    KEPT = EXAMPLES

    def say(self, _: object = None) -> str:
        return listing(self.first, len(self))
