"""DocRED documents. A bag is an ordered entity pair with the sentences that mention both."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import Any, NamedTuple

from factloom.datasets.labelled import STATUSES, LabelledText, MentionSpan, Statement
from factloom.datasets.readers import spans
from factloom.datasets.records import NA, RelationExample
from factloom.io import fields
from factloom.io.fields import language_of_row
from factloom.io.rows import BadRow, Parser

_DOCUMENT = 'A DocRED document has "title", "sents", "vertexSet" and "labels".'
_MENTION = 'A mention in "vertexSet" has "sent_id" and "pos".'
_LABEL = 'A label has "h" and "t", which are indices of "vertexSet", and the relation "r".'

_APART = "facts whose entities share no sentence (a `document` model learns from them)"

_Labels = dict[tuple[int, int], set[str]]


class _Sentence(NamedTuple):
    tokens: Sequence[str] | None  # None for a sentence given as text
    text: str
    entities: dict[int, list[tuple[spans.Span, str]]]  # the span and type of each mention
    references: set[spans.Span]


class DocRedParser(Parser[RelationExample]):
    def parse(self, row: Any, line: int) -> Iterator[RelationExample]:
        row = fields.mapping(row, "the document")
        title = str(fields.identifier(fields.required(row, "title", _DOCUMENT), '"title"'))
        if not title:
            raise BadRow('"title" is empty. Give each document its own title.')
        entities = fields.sequence(fields.required(row, "vertexSet", _DOCUMENT), '"vertexSet"')
        sentences = _sentences(row, entities)
        known = self.labelled or row.get("labels") is not None
        labels = _labels(row, len(entities)) if known else None
        self.claim(title, "title", line)
        for (head, tail), relations in (labels or {}).items():
            if not any({head, tail} <= sentence.entities.keys() for sentence in sentences):
                self.left_out[_APART] += len(relations)
        rows = self._mentions(title, language_of_row(row, self.language), sentences, labels, line)
        if labels is None:
            return rows
        text = _whole(title, len(entities), sentences, labels, _shares(row))
        whole = json.dumps(_with_statements(text, row["labels"]))
        return (row if n else row._replace(whole=whole) for n, row in enumerate(rows))

    def _mentions(
        self,
        title: str,
        language: str,
        sentences: list[_Sentence],
        labels: _Labels | None,
        line: int,
    ) -> Iterator[RelationExample]:
        for sentence in sentences:
            text = fields.nfc(sentence.text)
            for head, tail in permutations(sentence.entities, 2):
                pairs = product(sentence.entities[head], sentence.entities[tail])
                (head_span, head_type), (tail_span, tail_type) = min(pairs, key=_distance)
                yield RelationExample(
                    f"{title}#{head}",
                    f"{title}#{tail}",
                    text,
                    *head_span,
                    *tail_span,
                    () if labels is None else tuple(sorted(labels.get((head, tail), [NA]))),
                    language,
                    title,
                    head_type,
                    tail_type,
                    self.source,
                    line,
                )


def _whole(
    title: str,
    entities: int,
    sentences: list[_Sentence],
    labels: _Labels,
    shares: dict[str, float] | None,
) -> LabelledText:
    marked = {
        MentionSpan(number, *span, entity, kind, span in sentence.references)
        for number, sentence in enumerate(sentences)
        for entity, mentions in sentence.entities.items()
        for span, kind in mentions
    }
    facts = sorted((h, name, t) for (h, t), names in labels.items() for name in names - {NA})
    texts = [fields.nfc(sentence.text) for sentence in sentences]
    ids = [f"{title}#{n}" for n in range(entities)]
    return LabelledText(texts, ids, sorted(marked), facts, shares)


def _with_statements(text: LabelledText, labels: Sequence[dict[str, Any]]) -> LabelledText:
    statements, doubtful = [], []
    for label in labels:
        head, tail = (_index(label, key, len(text.entities), _LABEL, "a label") for key in "ht")
        fact = head, fields.label(label["r"], 'the "r" of a label'), tail
        sentence, status = label.get("sent_id"), label.get("status")
        if sentence is not None:
            sentence = _index(label, "sent_id", len(text.sentences), _LABEL, "a label")
        if status is not None and status not in STATUSES:
            raise BadRow(
                f'the "status" of a label is {fields.shown(status)}. '
                f"Choose among {', '.join(STATUSES)}."
            )
        if _is_set(label, "doubtful", "a label"):
            doubtful.append(fact)
        elif fact[1] != NA and (sentence is not None or status):
            statements.append(Statement(*fact, sentence, status))
    return text._replace(statements=statements, doubtful=doubtful)


def _is_set(item: dict[str, Any], key: str, owner: str) -> bool:
    if not isinstance(value := item.get(key), bool | None):
        raise BadRow(f'the "{key}" of {owner} is {fields.shown(value)}. Write true or false.')
    return bool(value)


def _shares(row: dict[str, Any]) -> dict[str, float] | None:
    if row.get("labelled_shares") is None:
        return None
    shares = fields.mapping(row["labelled_shares"], '"labelled_shares"')
    if not all(type(share) in (int, float) and 0 <= share <= 1 for share in shares.values()):
        raise BadRow('"labelled_shares" has a value that is no share. Give numbers from 0 to 1.')
    return {fields.label(name, "a labelled relation"): share for name, share in shares.items()}


def _distance(pair: tuple[tuple[spans.Span, str], ...]) -> tuple[bool, int, list[spans.Span]]:
    """Closest first, overlapping last, and the same choice for both orders of a pair."""
    ordered = sorted(span for span, _ in pair)
    distance = spans.gap(*ordered)
    return distance < 0, abs(distance), ordered


def _sentence(given: Any) -> _Sentence:
    what = 'a sentence in "sents"'
    if isinstance(given, str):
        return _Sentence(None, fields.string(given, what), defaultdict(list), set())
    return _Sentence(given, fields.joined(given, what), defaultdict(list), set())


def _sentences(row: dict[str, Any], entities: Sequence[Any]) -> list[_Sentence]:
    given = fields.sequence(fields.required(row, "sents", _DOCUMENT), '"sents"')
    sentences = list(map(_sentence, given))
    for entity, mentions in enumerate(entities):
        owner = f"a mention of entity {entity}"
        for item in fields.sequence(mentions, f'entity {entity} of "vertexSet"'):
            mention = fields.mapping(item, owner)
            sentence = sentences[_index(mention, "sent_id", len(sentences), _MENTION, owner)]
            position = fields.required(mention, "pos", _MENTION, owner)
            span = spans.offsets(position, f'the "pos" of {owner}')
            if sentence.tokens is None:
                span = spans.character_span(sentence.text, span, f"entity {entity}")
            else:
                span = spans.token_span(sentence.tokens, sentence.text, span, f"entity {entity}")
            if _is_set(mention, "reference", owner):
                sentence.references.add(span)
            kind = fields.name(mention.get("type"), f'the "type" of {owner}')
            sentence.entities[entity].append((span, kind))
    return sentences


def _labels(row: dict[str, Any], entities: int) -> _Labels:
    labels: _Labels = defaultdict(set)
    for item in fields.sequence(fields.required(row, "labels", _DOCUMENT), '"labels"'):
        label = fields.mapping(item, "a label")
        head, tail = (_index(label, key, entities, _LABEL, "a label") for key in "ht")
        relation = fields.required(label, "r", _LABEL, "a label")
        if not _is_set(label, "doubtful", "a label"):
            labels[head, tail].add(fields.label(relation, 'the "r" of a label'))
    return labels


def _index(item: dict[str, Any], key: str, count: int, fix: str, owner: str) -> int:
    index = fields.integer(fields.required(item, key, fix, owner), f'the "{key}" of {owner}')
    if not 0 <= index < count:
        raise BadRow(
            f'the "{key}" of {owner} is {index}, and there are {count} to choose from. '
            "Count from 0."
        )
    return index
