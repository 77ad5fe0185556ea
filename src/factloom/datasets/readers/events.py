"""Event data: articles with numbered sentences and their clusters.

They are JSON records as in CASE 2021, or a sheet with a row for each sentence, in which the
sentences of one event have the same `event`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

from factloom.console import warn
from factloom.datasets.records import Article
from factloom.io import fields
from factloom.io.articles import MAX_CHARACTERS
from factloom.io.fields import language_of_file, language_of_row, means_nothing, shown, tidy
from factloom.io.json_records import json_records
from factloom.io.rows import BadRow, OnFault, Parser, Rows, memory_rows, parse_rows
from factloom.io.sheets import QUOTING, SUFFIXES, Columns, read_sheet
from factloom.text.tally import Lines, Tally

MAX_SENTENCES = 500  # a model reads every pair of sentences: 124,750 of them at this limit

_ID = "Give each article its own id, as text or a whole number."
_PARTITION = 'Put each number of "sentence_no" in exactly one cluster.'

COLUMNS = Columns(("article", "sentence", "event"), ("sentence_no", "language", "group"))

_SENTENCE_END = re.compile(r"[.!?…][\"'”’»)]*$")


def read_articles(
    path: Path, *, labelled: bool = True, on_fault: OnFault | None = None
) -> Iterator[Article]:
    """Stream a file's articles. A bad row raises InputError, or goes to `on_fault` if given."""
    parser = _ArticleParser(path.name, language_of_file(path), labelled)
    rows = sheet_articles(path) if path.suffix.lower() in SUFFIXES else json_records(path)
    return parse_rows(rows, parser.parse, path, on_fault)


def articles_from(
    rows: Iterable[Mapping[str, Any]], *, labelled: bool = False
) -> Iterator[Article]:
    """The articles of CASE rows in memory. A value of None counts as absent."""
    return parse_rows(memory_rows(rows), _ArticleParser("", "", labelled).parse)


class _ArticleParser(Parser[Article]):
    def parse(self, row: Any, line: int) -> list[Article]:
        row = fields.mapping(row, "the row")
        article_id = fields.identifier(fields.required(row, "id", _ID), '"id"')
        if article_id == "":
            raise BadRow(f'"id" is empty. {_ID}')
        sentences = _sentences(row)
        numbers = tuple(sorted(sentences))
        known = self.labelled or row.get("event_clusters") is not None
        article = Article(
            article_id,
            numbers,
            tuple(sentences[number] for number in numbers),
            _clusters(row, numbers) if known else None,
            language_of_row(row, self.language),
            str(fields.identifier(row.get("group"), '"group"')),
            self.source,
            line,
            _others(row, numbers),
        )
        if sum(map(len, article.sentences)) > MAX_CHARACTERS:
            raise BadRow(f"the article has over {MAX_CHARACTERS:,} characters. Split it.")
        self.claim(str(article_id), "article id", line)
        return [article]


def _sentences(row: dict[str, Any]) -> dict[int, str]:
    """The sentences by number."""
    value = fields.required(row, "sentences", "List the article's event sentences.")
    texts = fields.sequence(value, '"sentences"')
    # An article with no event still teaches a detector, through its other sentences.
    if len(texts) > MAX_SENTENCES or not (texts or row.get("other_sentences")):
        fix = "Keep only its event sentences, or split it." if texts else "Remove it."
        raise BadRow(
            f"the article has {len(texts)} sentences, and must have 1 to {MAX_SENTENCES}. {fix}"
        )
    given = row.get("sentence_no")
    numbers = range(1, len(texts) + 1) if given is None else fields.sequence(given, '"sentence_no"')
    if len(numbers) != len(texts):
        raise BadRow(
            f'"sentence_no" has {len(numbers)} numbers for {len(texts)} sentences. '
            "Give one number a sentence."
        )
    sentences: dict[int, str] = {}
    for item, text in zip(numbers, texts, strict=True):
        number = fields.integer(item, 'an item of "sentence_no"')
        if number in sentences:
            raise BadRow(f'"sentence_no" has {number} twice. Give each sentence its own number.')
        sentences[number] = fields.name(text, f"sentence {number}")
        if not sentences[number]:
            raise BadRow(f"sentence {number} is empty. Remove it and its number.")
    return sentences


def _others(row: dict[str, Any], taken: tuple[int, ...]) -> tuple[tuple[int, str], ...] | None:
    """The article's other sentences. With no numbers, they fill the gaps from 1 up."""
    if row.get("other_sentences") is None:
        return None
    texts = fields.sequence(row["other_sentences"], '"other_sentences"')
    numbers = list(islice((n for n in count(1) if n not in taken), len(texts)))
    if (given := row.get("other_sentence_no")) is not None:
        what = '"other_sentence_no"'
        numbers = [fields.integer(n, f"an item of {what}") for n in fields.sequence(given, what)]
    if not len(set(numbers) - set(taken)) == len(numbers) == len(texts):
        raise BadRow(
            '"other_sentence_no" does not give each of "other_sentences" a number of its own. '
            'Give one each, and none that is in "sentence_no".'
        )
    named = zip(numbers, texts, strict=True)
    return tuple(sorted((n, fields.name(text, f"sentence {n}")) for n, text in named))


def as_row(article: Article) -> dict[str, Any]:
    """The record that reads back as this article."""
    row: dict[str, Any] = {
        "id": article.id,
        "sentence_no": article.sentence_no,
        "sentences": article.sentences,
        "event_clusters": article.clusters,
        "language": article.language,
        "group": article.group,
    }
    if article.others is not None:
        row["other_sentence_no"] = [number for number, _ in article.others]
        row["other_sentences"] = [text for _, text in article.others]
    return {key: value for key, value in row.items() if value not in (None, "")}


def _clusters(row: dict[str, Any], numbers: tuple[int, ...]) -> tuple[tuple[int, ...], ...]:
    value = fields.required(row, "event_clusters", "List the sentence numbers of each event.")
    clusters = [
        sorted(
            fields.integer(item, 'a sentence number in "event_clusters"')
            for item in fields.sequence(cluster, 'a cluster in "event_clusters"')
        )
        for cluster in fields.sequence(value, '"event_clusters"')
    ]
    counts = Counter(number for cluster in clusters for number in cluster)
    for problem, wrong in (
        ("names sentences that the article lacks", counts.keys() - set(numbers)),
        ("repeats sentences", {number for number, times in counts.items() if times > 1}),
        ("leaves out sentences", set(numbers) - counts.keys()),
    ):
        if wrong:
            found = shown(sorted(wrong))
            raise BadRow(f'"event_clusters" {problem}: {found}. {_PARTITION}', "partition")
    if not all(clusters):
        raise BadRow('"event_clusters" has an empty cluster. Remove it.', "partition")
    return tuple(map(tuple, sorted(clusters)))


def sheet_articles(path: Path) -> Rows:
    """Each article as a CASE row, at the line of its first sentence."""
    articles: dict[str, list[tuple[int, dict[str, str]]]] = defaultdict(list)
    cut = Lines()
    for line, row in read_sheet(path, COLUMNS):
        if isinstance(row, BadRow):
            yield line, row
            continue
        cells = {name: tidy(cell) for name, cell in row.items()}
        cells["event"] = cells["event"].casefold()  # typed by hand
        if _SENTENCE_END.search(cells["event"]) and not _SENTENCE_END.search(cells["sentence"]):
            cut.add(line)
        if "sentence_no" in cells:
            cells["sentence_no"] = cells["sentence_no"].removesuffix(
                ".0"
            )  # as data frames write it
        if fault := _fault(cells):
            yield line, BadRow(fault)
        else:
            articles[cells["article"]].append((line, cells))
    if cut:
        warn(f"{path}: rows whose event looks like the rest of their sentence: {cut}. {QUOTING}")
    _settle_words_for_no_event(path, [cells for rows in articles.values() for _, cells in rows])
    # With no blank event anywhere, the sheet lists only event sentences, and trains no detector.
    is_whole = any(not cells["event"] for rows in articles.values() for _, cells in rows)
    spellings = Counter(normalize("NFKC", name).casefold().rstrip(".") for name in articles)
    if alike := Tally(name for name, count in spellings.items() if count > 1):
        warn(f"{path}: articles that differ only in spelling are read as different ones: {alike}.")
    for name, rows in articles.items():
        yield rows[0][0], _case_row(name, [cells for _, cells in rows], is_whole)


def _settle_words_for_no_event(path: Path, rows: list[dict[str, str]]) -> None:
    """Words such as `none` are empty cells, unless the sheet has empty cells for that already."""
    events = {row["event"] for row in rows}
    words = set(filter(means_nothing, events - {""}))
    if words:
        meaning = "the names of events" if "" in events else "no event"
        listed = ", ".join(map(shown, sorted(words)))
        warn(f"{path}: read as {meaning}: {listed}. Leave the cell empty where there is no event.")
    for row in rows:
        if row["event"] in words and "" not in events:
            row["event"] = ""


def _fault(cells: dict[str, str]) -> str | None:
    if empty := [name for name in ("article", "sentence") if not cells[name]]:
        return f"the {empty[0]} is empty. Fill it in on every row."
    number = cells.get("sentence_no", "1")
    if not number.isdecimal() or len(number) > 18:
        return f"sentence_no is {shown(number)}. Give a whole number, or remove the column."
    return None


def _case_row(name: str, rows: list[dict[str, str]], is_whole: bool) -> dict[str, Any]:
    numbered = [(int(row.get("sentence_no", n)), row) for n, row in enumerate(rows, start=1)]
    clusters = defaultdict(list)
    for number, row in numbered:
        clusters[row["event"]].append(number)
    others = clusters.pop("", [])
    stated = {key: row[key] for row in rows for key in ("language", "group") if row.get(key)}
    return stated | {
        "id": name,
        "sentence_no": [number for number, row in numbered if row["event"]],
        "sentences": [row["sentence"] for row in rows if row["event"]],
        "event_clusters": list(clusters.values()),
        "other_sentence_no": others,
        "other_sentences": [r["sentence"] for r in rows if not r["event"]] if is_whole else None,
    }
