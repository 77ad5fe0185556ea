"""Public sets that people labelled, cut down to the starters' relations and to what is stated.

None of them lists every fact, and none gives a status.
"""

import gzip
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from starter_data.sources import fetched
from starter_data.texts import DOUBTFUL, RELATIONS, MarkedText, Stated, pieces_of, stated

# Each set's relations as our short ones. "~" swaps head and tail.
_DOCRED = {
    "P6": "~gov",
    "P17": "of",
    "P19": "born",
    "P22": "~child",
    "P25": "~child",
    "P26": "spouse",
    "P27": "citizen",
    "P35": "~state",
    "P40": "child",
    "P54": "plays",
    "P69": "studied",
    "P102": "party",
    "P108": "works",
    "P112": "~founded",
    "P127": "~stake",
    "P131": "in",
    "P150": "~in",
    "P159": "hq",
    "P176": "~makes",
    "P178": "~develops",
    "P355": "parent",
    "P463": "member",
    "P488": "~chair",
    "P551": "lives",
    "P569": "birth",
    "P570": "death",
    "P571": "since",
    "P749": "~parent",
    "P3373": "sibling",
}
_KNOWLEDGENET = {
    "CEO": "~ceo",
    "CHILD_OF": "~child",
    "DATE_FOUNDED": "since",
    "DATE_OF_BIRTH": "birth",
    "DATE_OF_DEATH": "death",
    "EDUCATED_AT": "studied",
    "EMPLOYEE_OR_MEMBER_OF": "works",
    "FOUNDED_BY": "~founded",
    "HEADQUARTERS": "hq",
    "NATIONALITY": "citizen",
    "PLACE_OF_BIRTH": "born",
    "PLACE_OF_RESIDENCE": "lives",
    "POLITICAL_AFFILIATION": "party",
    "SPOUSE": "spouse",
    "SUBSIDIARY_OF": "~parent",
}
_CORE = {
    "acquired_by": "~parent",
    "subsidiary_of": "~parent",
    "shareholder_of": "stake",
    "collaboration": "partner",
    "merged_with": "partner",
    "competitor_of": None,
    "regulated_by": None,
    "traded_on": None,
    "undefined": None,
}
_GEOGRAPHY = ("of", "in", "~in", "citizen")
_NEAR = 6  # tokens. From further away, DocRED's geography is mostly known rather than stated.
_KINDS = {"PER": "P", "ORG": "O", "LOC": "L", "MISC": "M", "TIME": "T", "NUM": "N"}
# We tell members and heads from employees, and KnowledgeNet does not.
_NOT_PLAIN_WORK = re.compile(
    r"\b(member|play|club|team|band|league|season|football|party|senat|parliament|army|navy|ceo"
    r"|chief exec|chair|president|found|head|lead|director)",
    re.IGNORECASE,
)
_NAME = re.compile(r"(?<=\s)[A-Z][\w&.'-]*\w(?: (?:of )?[A-Z][\w&.'-]*\w)*|\b[12]\d{3}\b")
_NO_SPACE_BEFORE = re.compile(r"[.,;:!?%)\]-]$|['’]s$|n't$")


def _fact(sentence: int, head: str, short: str, tail: str, status: str | None = None) -> Stated:
    if short.startswith("~"):
        head, tail = tail, head
    return stated(sentence, head, short.lstrip("~"), tail, status)


def _recall(share: float, *shorts: str) -> dict[str, float]:
    return {RELATIONS[short.lstrip("~")].lstrip("~"): share for short in shorts}


def _detokenised(tokens: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
    """The tokens spaced as people write them, and where each stands."""
    text, spans = "", []
    for token in tokens:
        in_quotation = text.count('"') % 2
        opened = text.endswith(("(", "[", "-", "$")) or (in_quotation and text.endswith('"'))
        if text and not (
            opened or _NO_SPACE_BEFORE.match(token) or (in_quotation and token == '"')
        ):
            text += " "
        spans.append((len(text), len(text) + len(token)))
        text += token
    return text, spans


def docred() -> Iterator[MarkedText]:
    """A fact is taught only where one of its evidence sentences names both ends."""
    documents = json.loads(gzip.decompress(fetched("docred/train_annotated.json.gz").read_bytes()))
    countries = {
        mention["name"]
        for document in documents
        for label in document["labels"]
        if label["r"] == "P17"
        for mention in document["vertexSet"][label["t"]]
    }
    for number, document in enumerate(documents):
        entities = document["vertexSet"]
        keys = [f"{_KINDS[mentions[0]['type']]}{n}" for n, mentions in enumerate(entities)]
        sentences = []
        for n, (text, spans) in enumerate(map(_detokenised, document["sents"])):
            marks = [
                (spans[each["pos"][0]][0], spans[each["pos"][1] - 1][1], key, False)
                for key, mentions in zip(keys, entities, strict=True)
                for each in mentions
                if each["sent_id"] == n
                and all(map(str.strip, document["sents"][n][slice(*each["pos"])]))
            ]
            sentences.append(pieces_of(text, marks))
        facts = []
        for label in (label for label in document["labels"] if label["r"] in _DOCRED):
            short, head, tail = _DOCRED[label["r"]], entities[label["h"]], entities[label["t"]]
            region = head if short == "~in" else tail
            if short in ("in", "~in") and region[0]["name"] in countries:
                continue
            if short == "of" and head[0]["type"] not in ("ORG", "LOC"):
                continue
            stating = {
                a["sent_id"]
                for a in head
                for b in tail
                if a["sent_id"] == b["sent_id"] in label["evidence"]
                and (
                    short not in _GEOGRAPHY
                    or max(a["pos"][0] - b["pos"][1], b["pos"][0] - a["pos"][1]) <= _NEAR
                )
            }
            ends = keys[label["h"]], short, keys[label["t"]]
            facts += [_fact(n, *ends) for n in sorted(stating)]
            if not stating and short not in _GEOGRAPHY:
                facts.append(_fact(0, *ends, DOUBTFUL))
        yield MarkedText(
            f"DocRED {number}", "en", sentences, facts, _recall(0.5, *_DOCRED.values())
        )


def knowledgenet() -> Iterator[MarkedText]:
    """Each passage was judged for a few properties, and marks only the ends of their facts."""
    with zipfile.ZipFile(fetched("knowledgenet/human_readable-v10-notest.zip")) as archive:
        page = archive.read(archive.namelist()[0]).decode()
    passages = defaultdict(list)
    for row in page.split("<tr>"):
        if len(cells := re.findall(r"<td[^>]*>(.*?)</td>", row, re.DOTALL)) == 10:
            _, _, start, _, *offsets, name, text = cells
            text = re.sub(r"</?(?:p|span|a)\b[^>]*>", "", text)[1:]
            if name != "EMPLOYEE_OR_MEMBER_OF" or not _NOT_PLAIN_WORK.search(text):
                ends = [int(offset) - int(start) for offset in offsets if offset.isdigit()]
                passages[text].append((_KNOWLEDGENET[name], ends))
    for number, (text, rows) in enumerate(passages.items()):
        spans, facts = set(), []
        for short, ends in (row for row in rows if len(row[1]) == 4):
            spans |= {(ends[0], ends[1]), (ends[2], ends[3])}
            facts.append(
                _fact(0, f"_{text[slice(*ends[:2])]}", short, f"_{text[slice(*ends[2:])]}")
            )
        # The other names make the wrong pairs, which the model must learn to refuse.
        others = (each.span() for each in _NAME.finditer(text))
        spans |= {(a, b) for a, b in others if all(b <= start or end <= a for start, end in spans)}
        marks = [(a, b, f"_{text[a:b]}", False) for a, b in spans if text[a:b].strip()]
        recall = _recall(0.8, *(short for short, _ in rows))
        yield MarkedText(f"KnowledgeNet {number}", "en", [pieces_of(text, marks)], facts, recall)


def core() -> Iterator[MarkedText]:
    """Ownership and alliances between two companies, and pairs that have neither."""
    rows = [
        row
        for split in ("train", "test")
        for row in json.loads(fetched(f"core/{split}.json").read_bytes())
        if row["relation"] in _CORE
    ]
    for number, row in enumerate(rows):
        text, spans = _detokenised(row["context"])
        marks = [
            (spans[row[f"e{n}_start"]][0], spans[row[f"e{n}_end"]][1], f"_{n}", False)
            for n in (1, 2)
        ]
        head, tail = ("_2", "_1") if row["invert_relation"] else ("_1", "_2")
        facts = [_fact(0, head, short, tail)] if (short := _CORE[row["relation"]]) else []
        recall = _recall(0.8, "parent", "stake", "partner", "sues")
        yield MarkedText(f"CORE {number}", "en", [pieces_of(text, marks)], facts, recall)


def webred() -> Iterator[MarkedText]:
    """Pairs on which at least four of the five raters agree. Most state nothing."""
    for number, row in enumerate(_tf_examples(fetched("webred/webred_5.tfrecord").read_bytes())):
        short = _DOCRED.get(row["relation_id"])
        if short is None or row["num_pos_raters"] in (2, 3) or len(row["sentence"]) > 600:
            continue
        first, *rest = re.split(r"(SUBJ|OBJ)\{([^}]+)\}", row["sentence"])
        text, marks = first, []
        for role, name, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            marks.append((len(text), len(text) + len(name), f"_{role}", False))
            text += name + after
        facts = [_fact(0, "_SUBJ", short, "_OBJ")] if row["num_pos_raters"] > 3 else []
        # Its regions include countries, which we give as `country`.
        if not (facts and short in ("in", "~in")):
            sentences = [pieces_of(text, marks)]
            yield MarkedText(f"WebRED {number}", "en", sentences, facts, _recall(0.9, short))


def _tf_examples(content: bytes) -> Iterator[dict[str, Any]]:
    """The texts and small integers of a TFRecord file, which is not worth installing TensorFlow."""
    at = 0
    while at < len(content):
        length = int.from_bytes(content[at : at + 8], "little")
        ((_, features),) = _protobuf_fields(content[at + 12 : at + 12 + length])
        row: dict[str, Any] = {}
        for _, entry in _protobuf_fields(features):
            (_, name), (_, feature) = _protobuf_fields(entry)
            ((kind, values),) = _protobuf_fields(feature)
            ((_, value),) = _protobuf_fields(values)
            row[name.decode()] = value.decode() if kind == 1 else value[0]
        yield row
        at += length + 16  # with its length and two checksums


def _protobuf_fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """The number and content of each field, where all are length-delimited."""
    at = 0
    while at < len(message):
        last = next(n for n in range(at + 1, len(message)) if message[n] < 128)
        length = sum((byte & 127) << 7 * n for n, byte in enumerate(message[at + 1 : last + 1]))
        yield message[at] >> 3, message[last + 1 : last + 1 + length]
        at = last + 1 + length
