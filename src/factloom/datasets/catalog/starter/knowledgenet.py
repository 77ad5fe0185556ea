"""KnowledgeNet's passages. Each was judged for a few properties, and marks only their entities."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from factloom.datasets.catalog.starter.documents import Span, as_docred

# "~" swaps subject and object.
_RELATIONS = {
    "CEO": ["chief executive officer"],
    "CHILD_OF": ["~child"],
    "DATE_FOUNDED": ["inception"],
    "DATE_OF_BIRTH": ["date of birth"],
    "DATE_OF_DEATH": ["date of death"],
    "EDUCATED_AT": ["educated at"],
    "EMPLOYEE_OR_MEMBER_OF": ["employer"],
    "FOUNDED_BY": ["founded by"],
    "HEADQUARTERS": ["headquarters location"],
    "NATIONALITY": ["country of citizenship"],
    "PLACE_OF_BIRTH": ["place of birth"],
    "PLACE_OF_RESIDENCE": ["residence"],
    "POLITICAL_AFFILIATION": ["member of political party"],
    "SPOUSE": ["spouse", "~spouse"],
    "SUBSIDIARY_OF": ["parent organization", "~subsidiary"],
}
# Wikidata tells members from employees, and KnowledgeNet does not.
_MEMBERSHIP = re.compile(
    r"\b(member|play|club|team|band|league|season|football|party|senat|parliament|army|navy)", re.I
)
_PRONOUN = re.compile(r"(?i)(he|she|it|they|we|i|his|her|him|its|their|our|my|the \w+)")
_NAME = re.compile(r"(?<=\s)[A-Z][\w&.'-]*\w(?: (?:of )?[A-Z][\w&.'-]*\w)*|\b[12]\d{3}\b")
_CELL = re.compile(r"<td[^>]*>(.*?)</td>", re.DOTALL)
_TAG = re.compile(r"</?(?:p|span|a)\b[^>]*>")
_SHARE = 0.9  # a name that is marked once may stand unmarked elsewhere in its passage


def read_passages(path: Path) -> Iterator[dict[str, Any]]:
    with zipfile.ZipFile(path) as archive:
        page = archive.read(archive.namelist()[0]).decode()
    passages = defaultdict(list)
    for row in page.split("<tr>"):
        if len(cells := _CELL.findall(row)) == 10:
            _, document, start, _, *offsets, name, text = cells
            ends = [int(offset) - int(start) for offset in offsets if offset.isdigit()]
            passages[f"{document}:{start}", _TAG.sub("", text)[1:]].append((name, ends))
    for (title, text), rows in passages.items():
        if (document := _document(f"KnowledgeNet {title}", text, rows))["labels"]:
            yield document


def _document(title: str, text: str, rows: list[tuple[str, list[int]]]) -> dict[str, Any]:
    entities: dict[str, set[Span]] = defaultdict(set)
    facts = set()
    shares: dict[str, float] = {}
    for name, ends in rows:
        if name == "EMPLOYEE_OR_MEMBER_OF" and _MEMBERSHIP.search(text):
            continue
        shares |= {relation.lstrip("~"): _SHARE for relation in _RELATIONS[name]}
        spans = list(zip(ends[::2], ends[1::2], strict=True))
        names = [text[start:end] for start, end in spans]
        if len(names) < 2 or any(_PRONOUN.fullmatch(each) or not each.strip() for each in names):
            continue
        for each, span in zip(names, spans, strict=True):
            entities[each].add((0, *span))
        for relation in _RELATIONS[name]:
            head, tail = names[::-1] if relation.startswith("~") else names
            facts.add((head, relation.lstrip("~"), tail))
    marked = [span for spans in entities.values() for span in spans]
    for other in _NAME.finditer(text):  # the wrong pairs, which the model must learn to refuse
        if all(other.end() <= start or end <= other.start() for _, start, end in marked):
            entities[other[0]].add((0, *other.span()))
    return as_docred(title, [text], entities, {}, facts) | {"labelled_shares": shares}
