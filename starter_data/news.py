"""The model-written texts in written/, and the model's labels for public texts in labels/."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from starter_data import public
from starter_data.texts import MarkedText, Piece, Stated, pieces_of, stated

_HERE = Path(__file__).parent
_MARK = re.compile(r"\[([POLMTpolm]\d*) ([^][\n]+)\]")


def _facts(sentence: int, listed: str) -> Iterator[Stated]:
    for head, short, tail, *status in filter(None, map(str.split, listed.split(";"))):
        yield stated(sentence, head, short, tail, status[0] if status else "current")


def written(name: str) -> Iterator[MarkedText]:
    """`name` is a file of written/, and ends in its language."""
    content = (_HERE / "written" / f"{name}.txt").read_text(encoding="utf-8")
    for number, block in enumerate(content.strip().split("\n\n")):
        sentences = []
        facts: list[Stated] = []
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
            for n, text in enumerate(public.sentences_of(row))
        ]
        facts = [fact for n, listed in row["facts"] for fact in _facts(n, listed)]
        yield MarkedText(f"{name} {number}", name[-2:], sentences, facts)
