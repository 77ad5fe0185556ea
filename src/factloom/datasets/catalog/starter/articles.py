"""Model-written, model-labelled news articles, whose prose no grammar would give."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from factloom.datasets.catalog.starter.documents import Span, as_docred
from factloom.datasets.catalog.starter.news import meaning_of
from factloom.io.articles import Document
from factloom.text.sentences import split_sentences

_MARK = re.compile(r"\[([POLMTN]\d*) ([^][\n]+)\]")
_PERSON = re.compile(r"(?<=\[P)(\d+ )([^]]+)")
_CAPITALISED = re.compile(r"\b[A-Z][^\W\d]+")
_TYPES = {"P": "PER", "O": "ORG", "L": "LOC", "M": "MISC", "T": "TIME", "N": "NUM"}


def read_marked() -> list[str]:
    text = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8")
    return text.strip().split("\n\n")[1:]


def renamed(articles: list[str], rng: Random) -> Iterator[str]:
    """With other people's names, so that a repeated article cannot be learnt by them."""
    words = [
        w for a in articles for _, name in _PERSON.findall(a) for w in _CAPITALISED.findall(name)
    ]
    others: dict[str, str] = defaultdict(lambda: rng.choice(words))
    for article in articles:
        others.clear()
        yield _PERSON.sub(lambda m: m[1] + _CAPITALISED.sub(lambda w: others[w[0]], m[2]), article)


def as_document(title: str, article: str) -> dict[str, Any]:
    marked, _, stated = article.rpartition("\n=>")
    text, *parts = _MARK.split(marked.replace("\n", "\n\n"))
    mentions = []
    for key, name, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        mentions.append((key if key[1:] else f"{key} {name}", len(text), len(text) + len(name)))
        text += name + after
    sentences = split_sentences(Document(title, text, "en"))
    spans: dict[str, list[Span]] = defaultdict(list)
    for key, start, end in mentions:
        n, own = next((n, s) for n, s in enumerate(sentences) if start < s.end)
        spans[key].append((n, start - own.start, end - own.start))
    listed = [fact.split() for fact in stated.split(";") if fact.strip()]
    lands = [(town, land) for town, short, land in listed if short in ("lies", "capital")]
    listed += [
        [org, "of", land]
        for org, short, seat in listed
        for town, land in lands
        if (short, seat) == ("hq", town)
    ]
    facts = {fact for each in listed for fact in meaning_of(*each)}
    texts, types = [text[s.start : s.end] for s in sentences], {k: _TYPES[k[0]] for k in spans}
    return as_docred(title, texts, spans, types, facts)
