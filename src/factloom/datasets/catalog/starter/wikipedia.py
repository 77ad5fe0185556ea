"""Re-DocRED's dev documents, and DocRED's with some of their missing facts put back."""

import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from factloom.files import read_json

Document = dict[str, Any]
Premise = tuple[str, ...]

_UNNAMED = {
    "P569": "date of birth",
    "P570": "date of death",
    "P571": "inception",
    "P576": "dissolved",
    "P577": "publication date",
    "P580": "start time",
    "P582": "end time",
    "P585": "point in time",
    "P1198": "unemployment rate",
}
_SUPPORT, _CONFIDENCE = 8, 0.85  # of a rule that adds facts


def read_named(path: Path, names: Path) -> list[Document]:
    known = {key: entry[0] for key, entry in read_json(names).items()} | _UNNAMED
    content = path.read_bytes()
    documents = json.loads(gzip.decompress(content) if path.suffix == ".gz" else content)
    return [_with_facts(d, {(h, known[r], t) for h, r, t in _facts(d)}) for d in documents]


def completed(partial: list[Document], complete: list[Document]) -> list[Document]:
    """Add what follows by the complete documents' rules, and say what share is then labelled."""
    rules = _rules(complete)
    for _ in range(2):
        partial = [
            _with_facts(d, _facts(d) | {(h, r, t) for p, h, t in _premises(d) for r in rules[p]})
            for d in partial
        ]
    have, want = (
        Counter(f["r"] for d in docs for f in d["labels"]) for docs in (partial, complete)
    )
    scale = len(complete) / len(partial)
    shares = {
        name: round(min(1, max(0.2, scale * (have[name] + 1) / (want[name] + 1))), 2)
        for name in sorted(have | want)
    }
    return [document | {"labelled_shares": shares} for document in partial]


def _rules(complete: list[Document]) -> dict[Premise, list[str]]:
    seen: Counter[Premise] = Counter()
    held: dict[Premise, Counter[str]] = defaultdict(Counter)
    for document in complete:
        between = defaultdict(list)
        for head, relation, tail in _facts(document):
            between[head, tail].append(relation)
        for premise, head, tail in set(_premises(document)):
            seen[premise] += 1
            held[premise].update(between[head, tail])
    rules = defaultdict(list)
    for premise, count in seen.items():
        if count >= _SUPPORT:
            rules[premise] = [name for name, n in held[premise].items() if n >= _CONFIDENCE * count]
    return rules


def _premises(document: Document) -> Iterator[tuple[Premise, int, int]]:
    """Each path of one or two facts, in either direction, with the types at its two ends."""
    types = [mentions[0]["type"] for mentions in document["vertexSet"]]
    steps = defaultdict(list)
    for head, relation, tail in _facts(document):
        steps[head].append((relation, tail))
        steps[tail].append((f"~{relation}", head))
    for start, own in steps.items():
        for first, middle in own:
            yield (types[start], first, types[middle]), start, middle
            for second, end in steps[middle]:
                if end != start:
                    yield (types[start], first, second, types[end]), start, end


def _facts(document: Document) -> set[tuple[int, str, int]]:
    return {(fact["h"], fact["r"], fact["t"]) for fact in document["labels"]}


def _with_facts(document: Document, facts: set[tuple[int, str, int]]) -> Document:
    return document | {"labels": [{"h": h, "r": r, "t": t} for h, r, t in sorted(facts)]}
