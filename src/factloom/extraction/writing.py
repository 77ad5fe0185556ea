"""Facts and events as records, and as JSON Lines, sheets and web pages."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from factloom.datasets.records import Article
from factloom.errors import InputError
from factloom.events.predictions import sentences_of, write_submission
from factloom.extraction.events import as_article
from factloom.files import write_json_lines
from factloom.io.sheets import write_csv
from factloom.pages import write_page
from factloom.text.document import Document, Evidence, Fact
from factloom.text.names import kind_of
from factloom.text.places import country_named, usual_names

CSV_SENTENCES = 5  # at their longest, these still fit one cell of a spreadsheet
PAGE_SENTENCES = 20

_FACT_COLUMNS = (
    *("head", "relation", "tail", "head_name", "tail_name", "status", "score", "known"),
    *("sentences", "evidence", "head_type", "tail_type", "model"),
)
_EVENT_COLUMNS = ("article", "sentence_no", "event", "sentence", "language", "start", "end")
# Of 300 or more characters between two names, about 80 stay at each end, in whole words.
_LONG_MIDDLE = re.compile(r"(.{80}\S{0,20})(.{140,}?)(\S{0,20}.{80})", re.DOTALL)


def fact_record(fact: Fact) -> dict[str, Any]:
    return {
        "head": fact.head.id,
        "relation": fact.relation,
        "tail": fact.tail.id,
        "head_name": fact.head.name,
        "tail_name": fact.tail.name,
        "score": fact.score,
        "status": fact.status,
        "known": fact.known,
        "head_type": fact.head.type,
        "tail_type": fact.tail.type,
        "model": fact.model,
        "evidence": list(map(evidence_record, fact.evidence)),
    }


def evidence_record(evidence: Evidence) -> dict[str, Any]:
    return {
        "article": evidence.article,
        "start": evidence.start,
        "end": evidence.end,
        "text": evidence.text,
        "head_pos": list(evidence.head),
        "tail_pos": list(evidence.tail),
        "status": evidence.status,
    } | _source(evidence)


def _source(of: Evidence | Document) -> dict[str, str]:
    return {key: value for key, value in (("date", of.date), ("url", of.url)) if value}


def fact_writer(path: Path) -> Callable[[Path, Iterable[Fact]], None]:
    writers = {".jsonl": _write_fact_lines, ".csv": _write_fact_sheet, ".html": write_fact_page}
    return _writer(path, writers)


def _writer(path: Path, writers: Mapping[str, Any]) -> Any:
    if path.suffix.lower() not in writers:
        endings = ", ".join(filter(None, writers))
        raise InputError(f"cannot tell what to write to {path}. End it in {endings}.")
    return writers[path.suffix.lower()]


def _write_fact_lines(path: Path, facts: Iterable[Fact]) -> None:
    write_json_lines(path, map(fact_record, facts))


def _write_fact_sheet(path: Path, facts: Iterable[Fact]) -> None:
    def row(fact: Fact) -> list[Any]:
        quoted = (
            f"{each.text} [{', '.join((each.article, *_source(each).values()))}]"
            for each in fact.evidence[:CSV_SENTENCES]
        )
        cells = fact_record(fact) | {
            "score": f"{fact.score:.4f}",
            "status": fact.status or "",
            "known": {True: "yes", False: "no", None: ""}[fact.known],
            "sentences": len(fact.evidence),
            "evidence": "\n".join(quoted),
        }
        return [cells[column] for column in _FACT_COLUMNS]

    write_csv(path, _FACT_COLUMNS, map(row, facts))


def write_fact_page(path: Path, facts: Iterable[Fact]) -> None:
    """One searchable page, which needs no other file. `facts` is read several times."""
    write_page(
        path,
        "facts.html",
        facts=((fact, [(e, marked(e)) for e in fact.evidence[:PAGE_SENTENCES]]) for fact in facts),
        marks_new=any(fact.known is not None for fact in facts),
        names=_names(facts),
        versions=sorted({fact.model for fact in facts} - {""}),
    )


def _names(facts: Iterable[Fact]) -> dict[str, list[str]]:
    """Each entity's name, its aliases, a country's other names, and what the evidence calls it."""
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for fact in facts:
        for entity in (fact.head, fact.tail):
            country = country_named(entity.id) if kind_of(entity.type) == "LOC" else None
            others = usual_names(country) if country else ()
            names[entity.id] |= dict.fromkeys((entity.name, *entity.aliases, *others))
        for evidence in fact.evidence:
            ends = (fact.head, evidence.head), (fact.tail, evidence.tail)
            for (entity, span), is_reference in zip(ends, evidence.references, strict=True):
                if not is_reference:
                    names[entity.id][evidence.text[span.start : span.end]] = None
    return {key: list(spellings) for key, spellings in names.items()}


def marked(evidence: Evidence) -> list[tuple[str, str]]:
    """Its text in pieces, each with a role: "head", "tail", "middle" if it is folded, or none."""
    text, pieces, done = evidence.text, [], 0
    for (start, end), role in sorted([(evidence.head, "head"), (evidence.tail, "tail")]):
        if done and (long := _LONG_MIDDLE.fullmatch(text, done, start)):
            pieces += [(long[1], ""), (long[2], "middle"), (long[3], "")]
        else:
            pieces.append((text[done:start], ""))
        pieces.append((text[start:end], role))
        done = end
    return [*pieces, (text[done:], "")]


class GroupedArticle(NamedTuple):
    """One article of `events predict`."""

    record: dict[str, Any]  # its line of JSON
    sentences: list[dict[str, Any]]
    language: str

    @classmethod
    def of_document(cls, document: Document) -> "GroupedArticle":
        record = event_record(document)
        return cls(record, record["sentences"], document.language)

    @classmethod
    def of_sentences(cls, article: Article, record: dict[str, Any]) -> "GroupedArticle":
        return cls(record, sentences_of(article, record["pred_clusters"]), article.language)


def event_record(document: Document) -> dict[str, Any]:
    article = as_article(document)
    clusters = [[article.sentence_no[n] for n in event.sentences] for event in document.events]
    sentences = [
        each
        | {"start": sentence.start, "end": sentence.end}
        | (_source(document) if each["event"] else {})
        for each, sentence in zip(sentences_of(article, clusters), document.sentences, strict=True)
    ]
    about = {"id": document.id, "pred_clusters": clusters, "model": document.event_model}
    return about | {"sentences": sentences}


def event_writer(path: Path) -> Callable[[Path, Iterable[GroupedArticle]], None]:
    lines = dict.fromkeys((".jsonl", ".json", ".ndjson", ".txt", ""), _write_event_lines)
    others = {".csv": _write_event_sheet, ".html": _write_event_page, ".zip": _write_submission}
    return _writer(path, lines | others)


def _write_event_lines(path: Path, articles: Iterable[GroupedArticle]) -> None:
    write_json_lines(path, (article.record for article in articles))


def _write_submission(path: Path, articles: Iterable[GroupedArticle]) -> None:
    records = (article.record for article in articles)
    write_submission(
        path, [{k: v for k, v in each.items() if k != "sentences"} for each in records]
    )


def _write_event_page(path: Path, articles: Iterable[GroupedArticle]) -> None:
    listed = (each.record | {"sentences": each.sentences} for each in articles)
    write_page(path, "events.html", articles=listed)


def _write_event_sheet(path: Path, articles: Iterable[GroupedArticle]) -> None:
    def rows() -> Iterator[tuple[Any, ...]]:
        for record, sentences, language in articles:
            for each in sentences:
                labelled = record["id"], each["sentence_no"], each["event"] or "", each["text"]
                yield *labelled, language, each.get("start", ""), each.get("end", "")

    write_csv(path, _EVENT_COLUMNS, rows())
