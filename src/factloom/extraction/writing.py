"""Extracted facts as JSON Lines, a CSV sheet or a web page."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from factloom.errors import InputError
from factloom.extraction.extraction import Fact
from factloom.extraction.page import write_page
from factloom.files import write_json_lines
from factloom.io.sheets import write_csv

CSV_SENTENCES = 5  # at their longest, these still fit one cell of a spreadsheet

Writer = Callable[[Path, Sequence[Fact], str], None]  # the last is the model's version

_COLUMNS = ("head", "relation", "tail", "head_name", "tail_name", "score", "known")
_ABOUT = ("head_type", "tail_type", "model")


def writer_for(path: Path) -> Writer:
    writers: dict[str, Writer] = {".jsonl": _write_lines, ".csv": _write_sheet, ".html": write_page}
    if path.suffix.lower() not in writers:
        raise InputError(f"cannot tell what to write to {path}. End it in {', '.join(writers)}.")
    return writers[path.suffix.lower()]


def _values(fact: Fact) -> tuple[Any, ...]:
    head, relation, tail, score, known, _ = fact
    return head.id, relation, tail.id, head.name, tail.name, score, known


def _about(fact: Fact, version: str) -> tuple[str, ...]:
    return fact.head.type, fact.tail.type, version


def as_record(fact: Fact, version: str) -> dict[str, Any]:
    evidence = [
        {
            "article": sentence.article,
            "start": sentence.start,
            "end": sentence.end,
            "text": sentence.text,
            "head_pos": [head.start, head.end],
            "tail_pos": [tail.start, tail.end],
        }
        for sentence, _, head, tail in fact.evidence
    ]
    values = *_values(fact), *_about(fact, version)
    return dict(zip((*_COLUMNS, *_ABOUT), values, strict=True), evidence=evidence)


def _write_lines(path: Path, facts: Sequence[Fact], version: str) -> None:
    write_json_lines(path, (as_record(fact, version) for fact in facts))


def _row(fact: Fact) -> tuple[object, ...]:
    *names, score, known = _values(fact)
    first = (sighting.sentence for sighting in fact.evidence[:CSV_SENTENCES])
    evidence = "\n".join(f"{sentence.text} [{sentence.article}]" for sentence in first)
    answer = {True: "yes", False: "no", None: ""}[known]
    return *names, f"{score:.4f}", answer, len(fact.evidence), evidence


def _write_sheet(path: Path, facts: Sequence[Fact], version: str) -> None:
    rows = ((*_row(fact), *_about(fact, version)) for fact in facts)
    write_csv(path, (*_COLUMNS, "sentences", "evidence", *_ABOUT), rows)
