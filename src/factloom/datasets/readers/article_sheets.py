"""Event labels from a sheet: a row a sentence, and the same `event` for those of one event."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any
from unicodedata import normalize

from factloom.console import warn
from factloom.io.fields import means_nothing, shown, tidy
from factloom.io.rows import BadRow, Rows
from factloom.io.sheets import QUOTING, Columns, read_sheet
from factloom.text.tally import Lines, Tally

COLUMNS = Columns(("article", "sentence", "event"), ("sentence_no", "language", "group"))

_SENTENCE_END = re.compile(r"[.!?…][\"'”’»)]*$")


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
    eventless = Tally()
    for name, rows in articles.items():
        row = _case_row(name, [cells for _, cells in rows], is_whole)
        if row["sentences"]:
            yield rows[0][0], row
        else:
            eventless.add(name)
    if eventless:
        warn(f"{path}: left out articles with no event sentence: {eventless}.")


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
