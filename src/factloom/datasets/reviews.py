"""Review sheets: questions for a person, and their answers as training data.

A row's `data` cell holds the sentences that it asks about, so a sheet needs no other file.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from factloom.console import note, warn
from factloom.datasets.readers.events import articles_from
from factloom.datasets.readers.relations import examples_from
from factloom.datasets.records import NA, Article, RelationExample
from factloom.errors import InputError
from factloom.io import fields
from factloom.io.rows import BadRow, parse_rows
from factloom.io.sheets import Columns, read_sheet

LONGEST_CELL = 32_000  # characters; a spreadsheet cuts a longer one

_YES = dict.fromkeys(("yes", "y", "true", "1", "sí", "si", "sim"), True)
_ANSWERS = _YES | dict.fromkeys(("no", "n", "false", "0", "não", "nao"), False)

T = TypeVar("T")


def packed(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def _answers(
    paths: Sequence[Path], columns: Columns, unpack: Callable[[Any, dict[str, str]], T]
) -> list[tuple[T, bool]]:
    """What each answered row asks, and its answer, which is in the first of `columns`."""
    column = columns.required[0]

    def parse(row: dict[str, str], line: int) -> list[tuple[T, bool]]:
        if not (answer := fields.tidy(row[column]).lower()):
            return []
        if answer not in _ANSWERS:
            raise BadRow(f"{column} is {fields.shown(answer)}. Write yes or no, or leave it empty.")
        try:
            return [(unpack(json.loads(row["data"]), row), _ANSWERS[answer])]
        except (ValueError, KeyError, TypeError):
            raise BadRow("the data cell was changed. Restore it, or remove the row.") from None

    sheets = ((path, list(read_sheet(path, columns))) for path in paths)
    return [found for path, rows in sheets if rows for found in parse_rows(rows, parse, path)]


def _report(used: int, held_out: int) -> None:
    note(f"Training on {used:,} reviewed answers.")
    if held_out:
        warn(f"left out {held_out:,} reviewed answers, which are about held-out data.")


def answered_facts(sheets: Sequence[Path]) -> list[tuple[tuple[list[RelationExample], str], bool]]:
    """The sentences and the relation of each answered row, and whether the fact holds."""

    def unpack(data: Any, row: dict[str, str]) -> tuple[list[RelationExample], str]:
        if not (rows := list(examples_from(data))):
            raise InputError("no sentence")
        return rows, fields.label(row["relation"], "the relation")

    return _answers(sheets, Columns(("correct", "relation", "data")), unpack)


def reviewed_mentions(
    train: Iterable[RelationExample], held_out: Iterable[RelationExample], sheets: Sequence[Path]
) -> Iterator[RelationExample]:
    """The training rows as the sheets correct them, and then the sheets' own rows."""

    def keys(mention: RelationExample) -> set[Any]:
        return {frozenset(mention.pair), mention.group, mention.text} - {""}

    answers = answered_facts(sheets)
    barred = {key for mention in held_out for key in keys(mention)}
    unseen = (
        (([row for row in rows if barred.isdisjoint(keys(row))], relation), holds)
        for (rows, relation), holds in answers
    )
    usable = [answer for answer in unseen if answer[0][0]]
    _report(len(usable), len(answers) - len(usable))
    verdicts: dict[tuple[str, str], dict[str, bool]] = defaultdict(dict)
    for (rows, relation), holds in usable:
        verdicts[rows[0].pair][relation] = holds
    labels = {pair: {r for r, holds in said.items() if holds} for pair, said in verdicts.items()}
    waiting = [row for (rows, _), _ in usable for row in rows]
    for mention in train:
        if (pair := mention.pair) in verdicts:
            labels[pair] |= set(mention.relations) - verdicts[pair].keys()
            waiting.append(mention)
        else:
            yield mention
    for mention in waiting:
        relations = tuple(sorted(labels[mention.pair] - {NA})) or (NA,)
        yield mention._replace(relations=relations, reviewed=True)


def reviewed_articles(
    train: Iterable[Article], held_out: Iterable[Article], sheets: Sequence[Path]
) -> Iterator[Article]:
    """The training articles with the sheets' answers, and then those that only the sheets have."""

    def unpack(data: Any, _: dict[str, str]) -> tuple[Article, tuple[int, int]]:
        (article,), (first, second) = articles_from([data["article"]]), sorted(data["pair"])
        if first == second or not {first, second} <= set(article.sentence_no):
            raise InputError("no such pair")
        return article, (first, second)

    answers = _answers(sheets, Columns(("same_event", "data")), unpack)
    barred = {key for article in held_out for key in (*article.sentences, article.group)} - {""}
    usable = [
        (article, pair, same)
        for (article, pair), same in answers
        if barred.isdisjoint([article.group, *(_text(article, number) for number in pair)])
    ]
    _report(len(usable), len(answers) - len(usable))
    # By text, since ids are unique only within one file.
    said = {tuple(_text(article, n) for n in pair): same for article, pair, same in usable}
    unmet = dict(said)

    def answered(article: Article) -> Article:
        numbers = dict(zip(article.sentences, article.sentence_no, strict=True))
        known = said if article.clusters is not None else unmet
        found = {texts: same for texts, same in known.items() if numbers.keys() >= set(texts)}
        for texts in found:
            unmet.pop(texts, None)
        places = ((sorted(numbers[text] for text in texts), same) for texts, same in found.items())
        return article._replace(
            answers=tuple((a, b, int(same)) for (a, b), same in places if a < b)
        )

    yield from map(answered, train)
    for number, (article, _, _) in enumerate(usable):
        if (article := answered(article._replace(id=f"review-{number}", clusters=None))).answers:
            yield article


def _text(article: Article, number: int) -> str:
    return article.sentences[article.sentence_no.index(number)]
