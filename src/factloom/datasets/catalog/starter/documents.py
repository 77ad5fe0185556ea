"""Writing text with character spans as a DocRED document."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Span = tuple[int, int, int]  # the sentence, and [start, end) characters

_WORD = re.compile(r"\w+|[^\w\s]")


def as_docred(
    title: str,
    sentences: Sequence[str],
    entities: Mapping[str, Iterable[Span]],
    types: Mapping[str, str],
    facts: Iterable[tuple[str, str, str]],
) -> dict[str, Any]:
    words = [list(_WORD.finditer(sentence)) for sentence in sentences]

    def mention(key: str, sentence: int, start: int, end: int) -> dict[str, Any]:
        inside = [n for n, w in enumerate(words[sentence]) if w.end() > start and w.start() < end]
        return {"sent_id": sentence, "pos": [inside[0], inside[-1] + 1], "type": types.get(key, "")}

    number = {key: n for n, key in enumerate(entities)}
    return {
        "title": title,
        "sents": [[word[0] for word in sentence] for sentence in words],
        "vertexSet": [[mention(key, *s) for s in sorted(spans)] for key, spans in entities.items()],
        "labels": [{"h": number[h], "r": r, "t": number[t]} for h, r, t in sorted(facts) if h != t],
    }
