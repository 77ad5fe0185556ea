"""The public texts that labels/ points into. Only their text is used, not their own labels."""

import csv
import json
import re
import zipfile
from collections.abc import Sequence
from functools import cache
from typing import Any

from starter_data.sources import fetched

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
_NO_SPACE_BEFORE = re.compile(r"[.,;:!?%)\]-]$|['’]s$|n't$")


def sentences_of(row: dict[str, Any]) -> list[str]:
    """The sentences that a row of labels is about."""
    if "row" in row:
        article = _articles(row["file"])[row["row"]]
        return [re.sub(r"\s", " ", article[start:end]) for start, end in row["sentences"]]
    passages = {"KnowledgeNet": _knowledgenet, "CORE": _core}.get(row["file"])
    texts: Any = passages() if passages else _treebank(row["file"])
    return [texts[key] for key in row["sentences"]]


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
def _knowledgenet() -> list[str]:
    """Its distinct passages, in order."""
    with zipfile.ZipFile(fetched("knowledgenet/human_readable-v10-notest.zip")) as archive:
        page = archive.read(archive.namelist()[0]).decode()
    rows = (re.findall(r"<td[^>]*>(.*?)</td>", row, re.DOTALL) for row in page.split("<tr>"))
    passages = (cells[-1] for cells in rows if len(cells) == 10)
    return list(dict.fromkeys(re.sub(r"</?(?:p|span|a)\b[^>]*>", "", p)[1:] for p in passages))


@cache
def _core() -> list[str]:
    """The passages of its training file, and then of its test file."""
    files = (fetched(f"core/{split}.json").read_bytes() for split in ("train", "test"))
    return [_detokenised(row["context"]) for file in files for row in json.loads(file)]


def _detokenised(tokens: Sequence[str]) -> str:
    """The tokens spaced as people write them."""
    text = ""
    for token in tokens:
        in_quotation = text.count('"') % 2
        opened = text.endswith(("(", "[", "-", "$")) or (in_quotation and text.endswith('"'))
        closes = _NO_SPACE_BEFORE.match(token) or (in_quotation and token == '"')
        text += token if not text or opened or closes else f" {token}"
    return text
