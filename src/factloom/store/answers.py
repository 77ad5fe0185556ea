"""Asking a person about facts and doubtful merges, and keeping their answers about facts.

An answer is kept with the ids and names that were shown, and is never rewritten. The fact to which
it applies is worked out from those, again after each merge or split.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from factloom.console import warn
from factloom.datasets import reviews
from factloom.datasets.records import RelationExample
from factloom.datasets.reviews import End, FactAnswer, MergeQuestion, Question, Verdict
from factloom.store import entities, names, queries
from factloom.store import tables as t
from factloom.store.database import delete_with, digest, insert, insert_one, rows_with
from factloom.store.facts import NAMED, Facts, reversed_ends, source_of, standing
from factloom.store.names import Corrections, Name
from factloom.text.document import Entity, Evidence, Fact, Span
from factloom.text.tally import Tally

_REVIEWER = "review"  # in place of a model's version, on the evidence that an answer gives
_ON_PAGE, _MIGRATED = "page", ""  # the question of an answer that has no sheet
_ENDS = ("head", "tail")
_MERGE_SHARE = 4  # at most one row in so many asks about a merge
_MERGE_CANDIDATES = 2_000  # the most named entities


def write_review(
    db: Connection, path: Path, size: int, entity_ids: Sequence[str] = (), relation: str = ""
) -> None:
    """Ask about the unanswered facts with the lowest scores, and about doubtful merges."""
    facts, candidates = queries.FACTS.where(t.facts.c.correct.is_(None)), queries.ENTITIES
    if relation:
        facts = facts.where(t.facts.c.relation == relation)
    if entity_ids:
        facts = facts.where(t.facts.c.head.in_(entity_ids) | t.facts.c.tail.in_(entity_ids))
        candidates = candidates.where(t.entities.c.id.in_(entity_ids))
    candidates = candidates.order_by(sql.desc("articles"), "id").limit(_MERGE_CANDIDATES)
    pairs = entities.doubtful_pairs(db, db.execute(candidates).all())
    merges = [_merge_question(db, *pair) for pair in islice(pairs, size // _MERGE_SHARE)]
    facts = facts.where(t.facts.c.sources > 0).order_by(t.facts.c.score, t.facts.c.id)
    rows = db.execute(facts.limit(size - len(merges))).all()
    reviews.write_questions(path, [_question(db, row) for row in rows], merges)


def write_marks(db: Connection, path: Path) -> int:
    """Write the facts that were marked on the page as an answered sheet, and return their number.

    A mark says nothing of a status, so the sheet has none.
    """
    said = t.answers.c
    on_page = sql.select(said.fact, said.correct).where(said.question == _ON_PAGE)
    standing_marks = sql.tuple_(*t.facts.c["id", "correct"]).in_(on_page)
    rows = db.execute(NAMED.where(standing_marks, t.facts.c.sources > 0).order_by(t.facts.c.id))
    marked = [_question(db, row)._replace(status="", mark=row.correct) for row in rows.all()]
    reviews.write_marks(path, marked)
    return len(marked)


def _question(db: Connection, row: Any) -> Question:
    fact, evidence = queries.fact(db, row, 10), []
    ends = [Entity(*(fact[end + part] for part in ("", "_name", "_type"))) for end in _ENDS]
    spellings = [names.spellings(db, end.id) for end in ends]
    for each in fact["evidence"]:
        spans = [Span(*each[f"{end}_pos"]) for end in _ENDS]
        first, second = (  # an entity's mention that is none of its names is a reference
            not end.is_value and each["text"][slice(*span)] not in own
            for end, span, own in zip(ends, spans, spellings, strict=True)
        )
        told = {key: each[key] for key in ("article", "start", "end", "text", "status", "language")}
        told |= {"date": each["date"] or "", "references": (first, second)}
        evidence.append(Evidence(head=spans[0], tail=spans[1], **told))
    return Question.about(Fact(ends[0], row.relation, ends[1], row.score, evidence, fact["status"]))


def _merge_question(db: Connection, *pair: Any) -> MergeQuestion:
    """The entity with the shorter name is the one that would be merged into the other."""
    first, second = sorted(pair, key=lambda row: (len(row.name), row.articles))
    ends = End(first.id, first.name), End(second.id, second.name)
    return MergeQuestion(*ends, "\n".join(_first_mention(db, row.id) for row in (first, second)))


def _first_mention(db: Connection, entity: str, width: int = 100) -> str:
    query = sql.select(t.mentions.c.name, t.articles.c.name, t.articles.c.text).join(t.articles)
    query = query.where(t.mentions.c.entity == entity).order_by(t.mentions.c.article)
    if not (row := db.execute(query.limit(1)).first()):
        return entity
    name, article, text = row
    start = max(0, text.find(name) - width)
    return f"{' '.join(text[start : start + 2 * width + len(name)].split())} [{article}]"


def answer(db: Connection, facts: Facts, fact: int, correct: bool | None) -> bool:
    """Record an answer about a fact as the store shows it now. Returns whether there is one."""
    if not (row := db.execute(NAMED.where(t.facts.c.id == fact)).first()):
        return False
    earlier = t.answers.c.fact == fact, t.answers.c.question + "" == _ON_PAGE
    db.execute(t.answers.delete().where(*earlier))
    shown = {
        key: getattr(row, key) for key in ("head", "relation", "tail", "head_name", "tail_name")
    }
    # A withdrawal is kept only to overrule a sheet, which may be given again.
    if correct is not None or db.scalar(sql.exists().where(t.answers.c.fact == fact).select()):
        insert_one(db, t.answers, question=_ON_PAGE, reply="", correct=correct, fact=fact, **shown)
    facts.settle([fact])
    return True


def apply(db: Connection, facts: Facts, given: Sequence[FactAnswer]) -> dict[str, int]:
    """Make the store's answers to each question those that its rows now give."""
    by_question: dict[str, list[Verdict]] = {each.question: [] for each in given}
    # The page has the last word on its marks, which may have changed since they were exported.
    for verdict in reviews.verdicts([each for each in given if not each.is_mark]):
        by_question[verdict.question].append(verdict)
    stored = defaultdict(list)
    for row in rows_with(db, t.answers.select(), t.answers.c.question, by_question):
        stored[row.question].append(row)
    said, withdrawn, unknown, overruled = [], 0, Tally(), Tally()
    for question, verdicts in by_question.items():
        reply = digest(*sorted(f"{each} {each.status} {each.holds}" for each in verdicts))
        if {row.reply for row in stored[question]} == {reply}:
            said += [row.correct for row in standing(stored[question])]
            continue
        withdrawn += bool(stored[question]) and not verdicts
        _withdraw(db, facts, stored[question])
        answered: set[int] = set()
        for verdict in verdicts:
            if not (fact := _record(db, facts, verdict, reply)):
                unknown.add(str(verdict))
                continue
            if fact["id"] in answered:  # the row was corrected to another name of the same entity
                continue
            answered.add(fact["id"])
            said.append(verdict.holds)
            if fact["correct"] is (not verdict.holds):
                overruled.add(str(verdict))
    if unknown:
        warn(f"left out answers about entities that the store lacks: {unknown}.")
    if overruled:
        warn(f"these answers contradict earlier ones, and take their place: {overruled}.")
    return {"confirmed": sum(said), "rejected": said.count(False), "withdrawn": withdrawn}


def _withdraw(db: Connection, facts: Facts, rows: list[Any]) -> None:
    for row in rows:
        given = t.evidence.c.fact == row.fact, t.evidence.c.answer == row.id
        db.execute(t.evidence.delete().where(*given))
    delete_with(db, t.statuses.c.answer, (row.id for row in rows))
    delete_with(db, t.answers.c.id, (row.id for row in rows))
    facts.settle(row.fact for row in rows)


def _record(db: Connection, facts: Facts, verdict: Verdict, reply: str) -> Any:
    """Returns the fact as it was before, or None if the store lacks one of its entities."""
    if not (ends := _ends(db, facts, verdict)):
        return None
    head, tail = Corrections(db, (end[1:] for end in ends)).entities(ends)
    fact = facts.find_or_add(head, verdict.relation, tail)
    # An answer from format 1 has no sheet that could withdraw it, so this one replaces it.
    migrated = t.answers.c.fact == fact["id"], t.answers.c.question + "" == _MIGRATED
    db.execute(t.answers.delete().where(*migrated))
    shown = {"head": ends[0].found, "head_name": ends[0].name, "relation": verdict.relation}
    shown |= {"tail": ends[1].found, "tail_name": ends[1].name}
    said = {"question": verdict.question, "reply": reply, "correct": verdict.holds}
    answer_id = insert_one(db, t.answers, fact=fact["id"], **shown, **said)
    if verdict.holds:
        given = _evidence(db, verdict, is_whole=verdict.is_edited or not fact["sources"])
        rows = [row | {"fact": fact["id"], "answer": answer_id} for row in given]
        insert(db, t.evidence, rows if fact["head"] == head else list(map(reversed_ends, rows)))
        if verdict.is_edited or verdict.has_new_status:
            _keep_status(db, facts, verdict, answer_id)
    facts.settle([fact["id"]])
    return fact


def _keep_status(db: Connection, facts: Facts, verdict: Verdict, answer: int) -> None:
    """Record the status that a person gave, apart from the sentences that they gave it for."""
    days, stored = {}, []
    for each, note, status in zip(verdict.sentences, verdict.notes, verdict.statuses, strict=True):
        if status and (article := _article_of(db, each)):
            days[article.name] = article.date
            stored.append(article)
        elif status:
            days[each.article] = note.date
    given = {"answer": answer, "status": verdict.status}
    insert(db, t.statuses, [given | {"article": name, "date": day} for name, day in days.items()])
    for article in stored:
        restore_statuses(db, facts, article, article.date)


def restore_statuses(db: Connection, facts: Facts, article: Any, earlier_date: str) -> None:
    """Put a person's statuses on what a revised or returning article now says of their facts.

    `earlier_date` is that of its earlier form. An article of another day has only taken the id.
    """
    given = t.statuses.c.article == article.name, t.statuses.c.date.in_({"", earlier_date})
    rows = db.execute(sql.select(t.statuses, t.answers.c.fact).join(t.answers).where(*given)).all()
    for row in rows:
        this = t.statuses.c.answer == row.answer
        db.execute(t.statuses.update().where(*given, this).values(date=article.date))
        cited = t.evidence.c.article == article.id, t.evidence.c.fact == row.fact
        stated = db.execute(t.evidence.select().where(*cited)).all()
        if all(each.answer != row.answer for each in stated):
            own = {"head": "", "tail": "", "model": _REVIEWER, "score": 1.0}
            own |= {"answer": row.answer, "status": row.status}
            copies = [each._asdict() | own for each in stated if not each.answer]
            insert(db, t.evidence, [{k: v for k, v in c.items() if k != "id"} for c in copies])
        facts.touch([row.fact])


def _article_of(db: Connection, sentence: RelationExample) -> Any:
    """The stored article that a sheet's sentence is from, which `extract` calls by its own id."""
    column, given = t.articles.c, sentence.article
    in_row = sql.select(t.positions.c.article).where(t.positions.c.position == given)
    meant = (column.name == given) | (column.given == given) | column.name.in_(in_row)
    rows = db.execute(t.articles.select().where(meant).order_by(column.id)).all()
    with_sentence = (row for row in rows if _place_of(db, row, sentence.text))
    return next(with_sentence, next((row for row in rows if row.name == given), None))


def _ends(db: Connection, facts: Facts, verdict: Verdict) -> list[Name] | None:
    """A sheet of the store has its ids, and one of `relations extract` has an article's own."""
    ends, article = (verdict.head, verdict.tail), _article_of(db, verdict.sentences[0])
    own = t.mentions.select()
    mentions = db.execute(own.where(t.mentions.c.article == article.id)).all() if article else []
    head, tail = (names.current(db, end.id) or "" for end in ends)
    has_store_ids = verdict.is_from_store or facts.find(head, verdict.relation, tail)

    def meant(end: End) -> Name | None:
        if not end.id:
            return _typed(db, end.name, mentions)
        local = (Name(m.found, m.name, m.type) for m in mentions if m.local == end.id)
        stored = _shown(db, end.id, end.name)
        return stored if has_store_ids else next(local, stored)

    known = [meant(end) for end in ends]
    if any(end.id and not name for end, name in zip(ends, known, strict=True)):
        return None
    return [name or _add_typed(db, end.name) for end, name in zip(ends, known, strict=True)]


def _shown(db: Connection, entity: str, name: str) -> Name | None:
    kind = db.scalar(sql.select(t.entities.c.type).where(t.entities.c.id == entity))
    return None if kind is None else Name(entity, name, kind)


def _typed(db: Connection, name: str, mentions: Sequence[Any]) -> Name | None:
    """The entity that a typed name means: in the sentence's article first, or else in the store."""
    for each in mentions:
        if names.key(name, each.type) in {
            names.key(n, each.type) for n in (each.name, *each.aliases)
        }:
            return Name(each.found, each.name, each.type)
    keys = {names.key(name, kind) for kind in ("PER", "ORG", "LOC", "TIME")}
    roles = *names.FROM_SHEET, names.Role.NAME, names.Role.VALUE
    rows = [row for some in names.by_key(db, roles, keys).values() for row in some]
    if len({row.entity for row in rows}) == 1:
        return Name(rows[0].found, rows[0].spelling, rows[0].type)
    by_id = db.execute(t.entities.select().where(t.entities.c.id == name)).first()
    return Name(name, by_id.name, by_id.type) if by_id else None


def _add_typed(db: Connection, name: str) -> Name:
    if reviews.looks_like_value(name):
        value = Entity(name, name, "TIME")
        return Name(entities.link_values(db, [value])[name], name, value.type)
    new = Name(names.new_entity(db, name, "", name=name, type=""), name, "")
    names.add_names(db, names.name_rows(new.found, new, names.Role.NAME))
    return new


def _evidence(db: Connection, verdict: Verdict, is_whole: bool) -> Iterable[dict[str, Any]]:
    """The sentences that the person read, where the store still has them.

    Unless `is_whole`, only those whose status they confirmed or gave, so that no model changes it.
    """
    for each, note, status in zip(verdict.sentences, verdict.notes, verdict.statuses, strict=True):
        if not (is_whole or status):
            continue
        article = _article_of(db, each)
        if article and (place := _place_of(db, article, each.text)):
            spans = ("head_start", "head_end", "tail_start", "tail_end")
            yield {
                **source_of(article),
                **{"head": "", "tail": "", "model": _REVIEWER, "score": 1.0},
                **{"start": place[0], "end": place[1], "text": each.text, "status": note.status},
                **{key: getattr(each, key) for key in spans},
            }


def _place_of(db: Connection, article: Any, text: str) -> Any:
    cited = t.evidence.c.article == article.id, t.evidence.c.text == text
    place = db.execute(sql.select(*t.evidence.c["start", "end"]).where(*cited)).first()
    start = article.text.find(text)
    return place or (None if start < 0 else (start, start + len(text)))


def follow_entities(db: Connection, facts: Facts, entity_ids: set[str]) -> None:
    """After a merge or a split, apply the answers about these entities to the right facts."""
    query = sql.select(t.answers, t.facts.c.head.label("of_head"), t.facts.c.tail.label("of_tail"))
    query = query.add_columns(t.facts.c.correct.label("of_correct"))
    found = (rows_with(db, query.join(t.facts), c, entity_ids) for c in t.facts.c["head", "tail"])
    touched, gainers = set(), set()
    for row in sorted({row for rows in found for row in rows}):
        head, tail = _shown(db, row.head, row.head_name), _shown(db, row.tail, row.tail_name)
        if not (head and tail):  # its articles have been removed
            continue
        ends = Corrections(db, (head[1:], tail[1:])).entities([head, tail])
        if (fact := facts.find_or_add(ends[0], row.relation, ends[1]))["id"] != row.fact:
            given = t.evidence.c.fact == row.fact, t.evidence.c.answer == row.id
            evidence = db.execute(t.evidence.select().where(*given)).all()
            facts.move_evidence(evidence, ends[0], row.relation, ends[1])
            db.execute(t.answers.update().where(t.answers.c.id == row.id).values(fact=fact["id"]))
            touched |= {row.fact, fact["id"]}
            gainers.add(fact["id"])
            if row.of_correct is None and fact["correct"] is None:  # it may be suspended
                facts.suspend([fact["id"]])
    facts.settle(touched)
    said = defaultdict(set)
    for row in standing(rows_with(db, t.answers.select(), t.answers.c.fact, gainers)):
        said[row.fact].add(row.correct)
    disputed = (fact for fact, answers in said.items() if answers >= {True, False})
    if rows := rows_with(db, NAMED, t.facts.c.id, disputed):
        warn(
            f"merged facts have both a yes and a no: {Tally(map(queries.in_words, rows))}. "
            "The answer about the entity that remains holds, or else the later one."
        )
