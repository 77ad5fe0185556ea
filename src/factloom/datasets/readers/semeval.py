"""SemEval-2010 task 8 files, as RELX uses them: a marked sentence, then its label."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from factloom.datasets.readers import spans
from factloom.datasets.records import RelationExample
from factloom.io import fields
from factloom.io.fields import shown
from factloom.io.rows import BadRow, Parser

_TAG = re.compile(r"(</?e[12]>)")
_TAGS = ["</e1>", "</e2>", "<e1>", "<e2>"]
_NO_NAME = re.compile(r"<(e[12])>\s*</\1>")
_SENTENCE = re.compile(r'\s*([^\s"<]+)(?:\s*\t\s*| +(?="))(\S.*)')
_QUOTED = re.compile(r'"(.*?)" *(?:\t.*)?')  # extra columns may follow
_DIRECTION = re.compile(r"\(\s*(?:e1\s*,\s*e2|(e2)\s*,\s*e1)\s*\)$")
_LAYOUT = "Write an id, a tab and the quoted sentence, and the label on the next line."


def is_sentence(line: str) -> bool:
    return _TAG.search(line) is not None


def entries(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, Any]]:
    """Each sentence line with its label, which is None when there is none."""
    waiting: tuple[int, str] | None = None
    for number, line in lines:
        line = line.strip()
        if not line or line.startswith("Comment:"):
            continue
        if is_sentence(line) or "\t" in line:
            if waiting:
                yield waiting[0], (waiting[1], None)
            waiting = number, line
        elif waiting:
            yield waiting[0], (waiting[1], line)
            waiting = None
        else:
            yield number, BadRow(f"{shown(line)} follows no sentence. {_LAYOUT}")
    if waiting:
        yield waiting[0], (waiting[1], None)


class SemEvalParser(Parser[RelationExample]):
    def parse(self, row: tuple[str, str | None], line: int) -> list[RelationExample]:
        sentence, label = row
        if not (match := _SENTENCE.fullmatch(fields.string(sentence, "the sentence"))):
            raise BadRow(f"{shown(sentence)} does not start with an id. {_LAYOUT}")
        sentence_id, marked = fields.nfc(match[1]), match[2]
        if _NO_NAME.search(marked):  # RELX itself has three
            self.left_out["sentences with no name between their tags"] += 1
            return []
        if marked.startswith('"'):
            if not (quoted := _QUOTED.fullmatch(marked)):
                raise BadRow(f"the sentence does not end with its closing quote. {_LAYOUT}")
            marked = quoted[1]
        text, head, tail = _unmarked(marked)
        if label and (direction := _DIRECTION.search(label)):
            label = label[: direction.start()]
            if direction[1]:
                head, tail = tail, head
        example = RelationExample(
            f"{sentence_id}#head",
            f"{sentence_id}#tail",
            fields.nfc(text),
            *spans.settled(text, head, "head"),
            *spans.settled(text, tail, "tail"),
            fields.row_labels(label, "label on the next line", self.labelled),
            self.language,
            sentence_id,
            source=self.source,
            line=line,
        )
        self.claim(sentence_id, "sentence id", line)
        return [example]


def _unmarked(marked: str) -> tuple[str, spans.Span, spans.Span]:
    """The sentence without its tags, and the spans of e1 and e2."""
    pieces = _TAG.split(marked)
    text, at = pieces[0].lstrip(), {}
    for tag, following in zip(pieces[1::2], pieces[2::2], strict=True):
        # RELX pads each name inside its tags, and the padding is no part of the sentence.
        closing = tag.startswith("</")
        text = text.rstrip() if closing else text
        at[tag] = len(text)
        text += following if closing else following.lstrip()
    if sorted(pieces[1::2]) != _TAGS or at["<e1>"] >= at["</e1>"] or at["<e2>"] >= at["</e2>"]:
        raise BadRow(
            f"the sentence has {' '.join(pieces[1::2][:8]) or 'no tags'}. "
            "Put one name in <e1>...</e1> and one in <e2>...</e2>.",
            "span",
        )
    return text.rstrip(), (at["<e1>"], at["</e1>"]), (at["<e2>"], at["</e2>"])
