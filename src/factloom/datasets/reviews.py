"""Review sheets: questions for a person, and what their answers say.

A row's `data` cell holds the sentences that it asks about and the fact as it was shown. So a sheet
needs no other file, and a row that the person has edited can be told from one that they have not.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args

from factloom.console import note
from factloom.datasets.readers.relations import examples_from
from factloom.datasets.records import NA, RelationExample
from factloom.errors import InputError, nearest, shown
from factloom.io import fields
from factloom.io.rows import BadRow, parse_rows
from factloom.io.sheets import Columns, read_sheet, write_csv
from factloom.text.cleaning import tidy
from factloom.text.document import Fact, Status

LONGEST_CELL = 32_000  # characters; a spreadsheet cuts a longer one

_SENTENCES = 10  # of a fact, that its row carries
_SAME = "same as"  # in place of a relation, in a row that asks about a merge
_FACT_COLUMNS = Columns(("correct", "relation", "data"), ("head", "tail", "status"))
_YES = dict.fromkeys(("yes", "y", "true", "1", "sí", "si", "sim"), True)
_ANSWERS = _YES | dict.fromkeys(("no", "n", "false", "0", "não", "nao"), False)

T = TypeVar("T")


class Note(NamedTuple):
    """What the model made of one of a question's sentences."""

    status: str = ""
    is_earlier: bool = False  # than the latest article, which gives the fact its status
    has_reference: bool = False  # whether a pronoun or a phrase stands for the head or the tail
    date: str = ""  # of its article


class Question(NamedTuple):
    relation: str
    score: float
    sentences: list[RelationExample]
    names: tuple[str, str] | None = None  # of the head and the tail; by default, a sentence's
    status: str = ""
    notes: Sequence[Note] = ()  # one for each sentence, or none
    mark: bool | None = None  # an answer that was given on the store's page

    @classmethod
    def about(cls, fact: Fact) -> "Question":
        """The sentences that give the fact its status come first."""
        with_status = [each for each in fact.evidence if each.status]
        latest = max((each.date for each in with_status or fact.evidence), default="")
        sentences, notes = [], []
        for each in sorted(fact.evidence, key=lambda each: each.date != latest):
            row = RelationExample(fact.head.id, fact.tail.id, each.text, *each.head, *each.tail)
            sentences.append(row._replace(article=each.article, language=each.language))
            is_earlier, has_reference = each.date != latest, any(each.references)
            notes.append(Note(each.status or "", is_earlier, has_reference, each.date))
        names = fact.head.name, fact.tail.name
        return cls(fact.relation, fact.score, sentences, names, fact.status or "", notes)


class End(NamedTuple):
    id: str  # empty for a name that the person typed
    name: str


class MergeQuestion(NamedTuple):
    entity: End
    other: End
    evidence: str


class MergeAnswer(NamedTuple):
    question: str
    entity: str
    other: str
    same: bool | None  # None when it is left empty


class Verdict(NamedTuple):
    """That one fact holds, or does not."""

    question: str  # a digest of the row's `data`, which also names the sheet that it was written to
    head: End
    relation: str
    tail: End
    holds: bool
    sentences: list[RelationExample]  # a typed name that a sentence lacks has an empty span there
    notes: list[Note]  # one for each sentence
    status: str = ""
    is_edited: bool = False  # in its relation or a name
    is_from_store: bool = False  # and so has the store's ids
    has_new_status: bool = False

    @property
    def triple(self) -> tuple[str, str, str]:
        return self.head.id or self.head.name, self.relation, self.tail.id or self.tail.name

    @property
    def statuses(self) -> list[str]:
        """For each sentence, the status that the person confirmed or gave. Empty for the others."""
        is_meant = (not note.is_earlier and note.status == self.status for note in self.notes)
        return [self.status if self.holds and each else "" for each in is_meant]

    def __str__(self) -> str:
        return f"{self.head.name} | {self.relation} | {self.tail.name}"


class FactAnswer(NamedTuple):
    question: str
    where: str
    said: Verdict | None = None  # None when it is left empty
    replaced: Verdict | None = None  # the fact that was asked about, if the person corrected it
    is_mark: bool = False  # whether it only repeats what was said on the store's page


def packed(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def write_questions(
    path: Path, questions: Iterable[Sequence[Any]], merges: Sequence[MergeQuestion] | None = None
) -> None:
    """A row for each Question. The store also gives `merges`, which come last."""
    asked = [Question(*each) for each in questions]
    rows = [_fact_row(each, path.name, merges is not None) for each in asked]
    for entity, other, evidence in merges or ():
        data = packed({"merge": [entity, other], "sheet": path.name})
        cells = {"head": entity.name, "relation": _SAME, "tail": other.name}
        rows.append(cells | {"evidence": evidence, "data": data})
    _write_rows(path, rows)
    also = f" and {len(merges):,} pairs of names" if merges else ""
    note(f"{path} asks about {len(asked):,} facts{also}. Write yes or no under `correct`.")


def write_marks(path: Path, marked: Iterable[Question]) -> None:
    """A review sheet that is answered already."""
    _write_rows(path, [_fact_row(each, path.name, is_from_store=True) for each in marked])


def _write_rows(path: Path, rows: list[dict[str, str]]) -> None:
    status = ["status"] * any(row.get("status") for row in rows)
    header = ["head", "relation", "tail", *status, "correct", "evidence", "score", "data"]
    write_csv(path, header, ([row.get(column, "") for column in header] for row in rows))


def _fact_row(question: Question, sheet: str, is_from_store: bool) -> dict[str, str]:
    sentences = question.sentences[:_SENTENCES]
    head, tail = question.names or _names_in(sentences[0])
    cells = {"head": head, "relation": question.relation, "tail": tail, "status": question.status}
    if question.mark is not None:
        cells["correct"] = "yes" if question.mark else "no"
    rows = list(map(_opennre_row, sentences))
    for row, own in zip(rows, question.notes, strict=False):
        row |= {key: value for key, value in own._asdict().items() if value}
    rows[0]["asked"] = cells | {"sheet": sheet, "store": is_from_store}
    while len(data := packed(rows)) > LONGEST_CELL and len(rows) > 1:
        rows.pop()
    evidence = "\n".join(row["text"] for row in rows)
    return cells | {"evidence": evidence, "score": f"{question.score:.4f}", "data": data}


def _names_in(row: RelationExample) -> tuple[str, str]:
    return row.text[row.head_start : row.head_end], row.text[row.tail_start : row.tail_end]


def _opennre_row(row: RelationExample) -> dict[str, Any]:
    kept = {key: getattr(row, key) for key in ("text", "language", "group", "article")}
    return {key: value for key, value in kept.items() if value} | {
        "h": {"id": row.head, "pos": [row.head_start, row.head_end]},
        "t": {"id": row.tail, "pos": [row.tail_start, row.tail_end]},
    }


def read_rows(
    paths: Sequence[Path], columns: Columns, unpack: Callable[[dict[str, str], bool | None, str], T]
) -> list[T]:
    """Unpack each row with its place and its answer, which is in the first of `columns`."""
    column, found = columns.required[0], list[T]()
    for path in paths:

        def parse(row: dict[str, str], line: int, path: Path = path) -> list[T]:
            if (answer := tidy(row[column]).lower()) and answer not in _ANSWERS:
                raise BadRow(f"{column} is {shown(answer)}. Write yes or no, or leave it empty.")
            try:
                return [unpack(row, _ANSWERS.get(answer), f"{path} line {line}")]
            except (ValueError, KeyError, TypeError, IndexError):
                raise BadRow("the data cell was changed. Restore it, or remove the row.") from None

        if rows := list(read_sheet(path, columns)):
            found += parse_rows(rows, parse, path)
    return found


def read_answers(sheets: Sequence[Path]) -> tuple[list[FactAnswer], list[MergeAnswer]]:
    """Every row of the sheets, answered or not."""
    rows = read_rows(sheets, _FACT_COLUMNS, _answer)
    merges: dict[str, MergeAnswer] = {}
    for row in rows:
        if isinstance(row, MergeAnswer) and (row.same is not None or row.question not in merges):
            merges[row.question] = row
    return [row for row in rows if isinstance(row, FactAnswer)], list(merges.values())


def _answer(row: dict[str, str], holds: bool | None, where: str) -> FactAnswer | MergeAnswer:
    question = hashlib.sha256(row["data"].strip().encode()).hexdigest()[:24]
    if row["data"].lstrip().startswith('{"merge"'):
        entity, other = (End(*end) for end in json.loads(row["data"])["merge"])
        shown_as = {"head": entity.name, "relation": _SAME, "tail": other.name}
        if holds is not None and not all(_alike(row.get(k, v), v) for k, v in shown_as.items()):
            raise BadRow("a question about two names was edited. Use an entity sheet for others.")
        return MergeAnswer(question, entity.id, other.id, holds)
    if holds is None:
        return FactAnswer(question, where)
    asked = _as_asked(question, data := json.loads(row["data"]), row)
    said = _as_edited(asked, row)._replace(holds=holds)
    is_corrected = holds and said.triple != asked.triple
    marked = _ANSWERS.get(data[0].get("asked", {}).get("correct"))
    is_mark = marked is not None and said == asked._replace(holds=marked)
    return FactAnswer(question, where, said, asked if is_corrected else None, is_mark)


def _as_asked(question: str, data: Any, row: dict[str, str]) -> Verdict:
    """The fact that the row showed, rejected. An older sheet's data has only the sentences."""
    sentences = list(examples_from(data))
    head, tail = _names_in(sentences[0])
    asked = {"head": head, "relation": row["relation"], "tail": tail} | data[0].get("asked", {})
    ids, relation = sentences[0].pair, fields.label(asked["relation"], "the relation")
    ends = End(ids[0], asked["head"]), relation, End(ids[1], asked["tail"])
    notes = [Note(**{key: each[key] for key in Note._fields if key in each}) for each in data]
    if not {asked.get("status", ""), *(each.status for each in notes)} <= {"", *get_args(Status)}:
        raise ValueError("no such status")
    verdict = Verdict(question, *ends, False, sentences, notes, asked.get("status", ""))
    return verdict._replace(is_from_store=asked.get("store", False))


def _as_edited(asked: Verdict, row: dict[str, str]) -> Verdict:
    """The fact that the row's cells now state, with each sentence's spans on its names."""
    relation = fields.label(row["relation"], "the relation")
    status, statuses = tidy(row.get("status", "")).lower() or asked.status, get_args(Status)
    if status not in ("", *statuses):
        raise BadRow(f"there is no status {shown(status)}. {nearest(status, statuses)}")
    head = _edited_end(row.get("head", asked.head.name), asked.head, asked.tail)
    tail = _edited_end(row.get("tail", asked.tail.name), asked.tail, asked.head)

    def fitted(each: RelationExample) -> RelationExample:
        spans = {
            asked.head: (each.head_start, each.head_end),
            asked.tail: (each.tail_start, each.tail_end),
        }
        h, t = (spans.get(end) or _span_of(end.name, each.text) for end in (head, tail))
        ids: dict[str, Any] = {"head": head.id or head.name, "tail": tail.id or tail.name}
        return each._replace(**ids, head_start=h[0], head_end=h[1], tail_start=t[0], tail_end=t[1])

    relation = asked.relation if _alike(relation, asked.relation) else relation
    if status != asked.status:
        notes = [each if each.is_earlier else each._replace(status=status) for each in asked.notes]
        asked = asked._replace(status=status, notes=notes, has_new_status=True)
    said = asked._replace(head=head, relation=relation, tail=tail)
    if said == asked:
        return asked
    said = said._replace(sentences=list(map(fitted, asked.sentences)), is_edited=True)
    for end, original in ((head, asked.head), (tail, asked.tail)):
        is_absent = not end.id and not any(_span_of(end.name, s.text)[1] for s in said.sentences)
        if is_absent and looks_like_value(end.name) and looks_like_value(original.name):
            raise BadRow(
                f"{shown(original.name)} has become {shown(end.name)}, which the evidence lacks. A "
                "spreadsheet may have reformatted it. Write it as the evidence does."
            )
    return said


def _edited_end(cell: str, same: End, opposite: End) -> End:
    if not (name := tidy(cell.replace("\0", " "))):
        raise BadRow("a name is empty. Fill it in, or answer no.")
    return next((end for end in (same, opposite) if _alike(name, end.name)), End("", name))


def _alike(first: str, second: str) -> bool:
    return tidy(first).casefold() == tidy(second).casefold()


def looks_like_value(name: str) -> bool:
    """Whether a name is a number or a date, such as "1998" or "3 May 2020", and not "3M"."""
    return bool(re.search(r"\b\d+\b", name)) and len(re.findall(r"[^\W\d]{3,}", name)) < 2


def _span_of(name: str, text: str) -> tuple[int, int]:
    found = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE)
    return found.span() if found else (0, 0)


def verdicts(answers: Sequence[FactAnswer]) -> list[Verdict]:
    """What the rows say. A corrected row also rejects the fact that it showed.

    Two rows that contradict each other are refused, since neither can be preferred.
    """
    first: dict[Any, tuple[Any, str]] = {}  # what was first said of a fact, or of its status
    said: dict[tuple[str, Any], Verdict] = {}
    for question, where, verdict, *_ in answers:
        if verdict and verdict.relation != NA:
            claims: dict[Any, Any] = {verdict.triple: verdict.holds}
            stated = zip(verdict.sentences, verdict.statuses, strict=True)
            claims |= {(verdict.triple, row.text): status for row, status in stated if status}
            for subject, claim in claims.items():
                earlier, other = first.setdefault(subject, (claim, where))
                if earlier != claim:
                    raise InputError(
                        f"{other} and {where} contradict each other about {shown(str(verdict))}. "
                        "Change one answer, or leave it empty."
                    )
            said[question, verdict.triple] = verdict
    for question, _, _, replaced, _ in answers:
        if replaced and replaced.triple not in first:
            said[question, replaced.triple] = replaced
    return list(said.values())
