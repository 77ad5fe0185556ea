"""The model-written texts in written/, and the model's labels for public texts in labels/."""

import csv
import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from starter_data import public
from starter_data.sources import fetched
from starter_data.texts import MarkedText, Piece, Stated, pieces_of, stated

_HERE = Path(__file__).parent
_MARK = re.compile(r"\[([POLMTpolm]\d*) ([^][\n]+)\]")
# Bosque splits contractions, as in "de as" for "das".
_CONTRACTIONS = {
    f"{preposition} {article}": stem + article
    for preposition, stem in (("de", "d"), ("em", "n"), ("por", "pel"))
    for article in ("o", "a", "os", "as")
} | {"a o": "ao", "a os": "aos", "a a": "à", "a as": "às", "em um": "num", "em uma": "numa"}
_CONTRACTIONS |= {split.capitalize(): one.capitalize() for split, one in _CONTRACTIONS.items()}
_CONTRACTIONS |= {
    f"{preposition} {word}": stem + word
    for preposition, stem in (("de", "d"), ("em", "n"))
    for word in ("este", "esta", "esse", "essa", "estes", "estas", "isso", "ele", "ela", "eles")
}
_SPLIT = re.compile(rf"\b(?:{'|'.join(sorted(_CONTRACTIONS, key=len, reverse=True))})\b")


def _facts(sentence: int, listed: str) -> Iterator[Stated]:
    for head, short, tail, *status in filter(None, map(str.split, listed.split(";"))):
        yield stated(sentence, head, short, tail, status[0] if status else "current")


def written(name: str) -> Iterator[MarkedText]:
    """`name` is a file of written/, and ends in its language."""
    content = (_HERE / "written" / f"{name}.txt").read_text(encoding="utf-8")
    for number, block in enumerate(content.strip().split("\n\n")):
        sentences, facts = [], []
        for n, line in enumerate(block.split("\n")):
            marked, _, listed = line.partition(" => ")
            first, *rest = _MARK.split(marked)
            sentences.append([Piece(first)])
            for key, words, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
                entity = key.upper() if key[1:] else f"{key} {words}"
                sentences[-1] += [Piece(words, entity, key.islower()), Piece(after)]
            facts += _facts(n, listed)
        yield MarkedText(f"{name} {number}", name[-2:], sentences, facts)


def labelled(name: str) -> Iterator[MarkedText]:
    """`name` is a file of labels/, and ends in its language."""
    lines = (_HERE / "labels" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    for number, row in enumerate(map(json.loads, lines)):
        sentences = [
            pieces_of(
                text,
                ((a, b, key.upper(), key.islower()) for at, a, b, key in row["names"] if at == n),
            )
            for n, text in enumerate(_sentences(row))
        ]
        facts = [fact for n, listed in row["facts"] for fact in _facts(n, listed)]
        yield MarkedText(f"{name} {number}", name[-2:], sentences, facts)


def _sentences(row: dict[str, Any]) -> list[str]:
    if "row" in row:
        article = _articles(row["file"])[row["row"]]
        return [re.sub(r"\s", " ", article[start:end]) for start, end in row["sentences"]]
    if row["file"] in ("KnowledgeNet", "CORE"):
        return [_passages(row["file"])[number] for number in row["sentences"]]
    return [_treebank(row["file"])[key] for key in row["sentences"]]


@cache
def _articles(file: str) -> list[str]:
    csv.field_size_limit(10_000_000)
    with fetched(file).open(encoding="utf-8", newline="") as stream:
        return [f"{row['title']}\n\n{row['text']}" for row in csv.DictReader(stream)]


@cache
def _treebank(file: str) -> dict[str, str]:
    content = fetched(file).read_text(encoding="utf-8")
    sentences = dict(re.findall(r"^# sent_id = (.*)\n(?:#.*\n)*?# text = (.*)", content, re.M))
    if file.startswith("bosque"):
        return {k: _SPLIT.sub(lambda m: _CONTRACTIONS[m[0]], s) for k, s in sentences.items()}
    return sentences


@cache
def _passages(name: str) -> list[str]:
    texts = public.core() if name == "CORE" else public.knowledgenet()
    return ["".join(piece.text for piece in text.sentences[0]) for text in texts]
