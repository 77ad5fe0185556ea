"""Reading a file through, and counting its records and the rows that a reader refuses."""

from collections.abc import Callable, Iterator, Sequence
from math import comb
from pathlib import Path
from typing import Any

from factloom import console
from factloom.datasets.readers.events import read_articles
from factloom.datasets.readers.relations import read_examples
from factloom.datasets.records import NA
from factloom.errors import InputError
from factloom.io.rows import OnFault, RowError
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

    def message(self, _: object = None) -> str:
        return listing(self.first, len(self))


def count_relations(path: Path, on_fault: OnFault | None = None) -> dict[str, int]:
    """Count rows, bags, and the distinct facts and relations apart from NA."""
    rows = 0
    bags: dict[tuple[str, str], int] = {}
    relations: dict[str, int] = {}
    facts: set[tuple[int, int]] = set()
    for mention in _checked(read_examples, path, on_fault):
        rows += 1
        bag = bags.setdefault(mention.pair, len(bags))
        for label in mention.relations:
            if label != NA:
                facts.add((bag, relations.setdefault(label, len(relations))))
    return {"rows": rows, "bags": len(bags), "facts": len(facts), "relations": len(relations)}


def count_events(path: Path, on_fault: OnFault | None = None) -> dict[str, int]:
    """Count articles, their event sentences, and the pairs of sentences within an article."""
    sizes = [len(article.sentences) for article in _checked(read_articles, path, on_fault)]
    pairs = sum(comb(size, 2) for size in sizes)
    return {"articles": len(sizes), "sentences": sum(sizes), "pairs": pairs}


def _checked(read: Callable[..., Any], path: Path, on_fault: OnFault | None) -> Iterator[Any]:
    faults, empty = Faults(), True
    records = read(path, labelled=False, on_fault=on_fault or (lambda bad: faults.add(bad.message)))
    for record in console.progress(records, path.name, "rows"):
        empty = False
        yield record
    if faults:
        raise RowError(faults.message())
    if empty:
        raise InputError(f"{path} is empty: it has no rows that can be used. Give at least one.")
