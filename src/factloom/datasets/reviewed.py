"""Training data as the answers of review sheets correct it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from factloom.console import note, warn
from factloom.datasets.readers.events import articles_from
from factloom.datasets.records import NA, Article, RelationExample
from factloom.datasets.reviews import Verdict, read_answers, read_rows, verdicts
from factloom.errors import InputError
from factloom.io.sheets import Columns
from factloom.text.tally import Tally


def _report(used: int, held_out: int) -> None:
    note(f"Training on {used:,} reviewed answers.")
    if held_out:
        warn(f"left out {held_out:,} reviewed answers, which are about held-out data.")


def _for_training(verdict: Verdict) -> Verdict:
    """With only the sentences that have both names, each labelled with its status."""
    rows = []
    for row, own, status in zip(verdict.sentences, verdict.notes, verdict.statuses, strict=True):
        # A model remembers the names in rows that have an article, and "she" is no name.
        row = row._replace(article="" if own.has_reference else row.article, statuses=(status,))
        rows += [row] if row.head_end and row.tail_end else []
    return verdict._replace(sentences=rows)


def _with_both_names(given: list[Verdict]) -> list[Verdict]:
    """The verdicts from which a model can learn."""
    fitted = list(map(_for_training, given))
    if lacking := Tally(str(each) for each in fitted if not each.sentences):
        warn(f"left out reviewed answers with a name that their sentences lack: {lacking}.")
    return [each for each in fitted if each.sentences]


def reviewed_mentions(
    train: Iterable[RelationExample], held_out: Iterable[RelationExample], sheets: Sequence[Path]
) -> Iterator[RelationExample]:
    """The training rows as the sheets correct them, and then the sheets' own rows."""

    def keys(mention: RelationExample) -> set[Any]:
        return {frozenset(mention.pair), mention.group, mention.text} - {""}

    answers = _with_both_names(verdicts(read_answers(sheets)[0]))
    barred = {key for mention in held_out for key in keys(mention)}
    unseen = (
        answer._replace(sentences=[row for row in answer.sentences if barred.isdisjoint(keys(row))])
        for answer in answers
    )
    usable = [answer for answer in unseen if answer.sentences]
    held_back = len(answers) - len(usable)
    answered, own_rows = {answer.sentences[0].pair for answer in usable}, []
    relations_of_articles: set[str] = set()
    for mention in train:
        relations_of_articles.update(mention.relations if mention.article else ())
        if mention.pair in answered:
            own_rows.append(mention)
        else:
            yield mention
    # A store's sheet also asks about other models' facts. A model that learnt their relations from
    # a few answers would take those relations over in the store.
    if relations_of_articles:
        if others := sorted({answer.relation for answer in usable} - relations_of_articles):
            left_out = sum(answer.relation in others for answer in usable)
            note(f"Answers left out: {left_out}. Their relations are not taught: {Tally(others)}.")
        usable = [answer for answer in usable if answer.relation in relations_of_articles]
    _report(len(usable), held_back)
    said: dict[tuple[str, str], dict[str, bool]] = defaultdict(dict)
    for answer in usable:
        said[answer.sentences[0].pair][answer.relation] = answer.holds
    labels = {pair: {r for r, holds in own.items() if holds} for pair, own in said.items()}
    stated = [(row, answer.relation) for answer in usable for row in answer.sentences]
    statuses = {(row.pair, row.text, r): row.statuses[0] for row, r in stated if row.statuses[0]}
    waiting = list(dict.fromkeys(row._replace(statuses=()) for row, _ in stated))
    for mention in own_rows:
        if (pair := mention.pair) in said:
            labels[pair] |= set(mention.relations) - said[pair].keys()
            waiting.append(mention)
        else:
            yield mention
    for mention in waiting:
        relations = tuple(sorted(labels[mention.pair] - {NA})) or (NA,)
        own = tuple(statuses.get((mention.pair, mention.text, each), "") for each in relations)
        yield mention._replace(relations=relations, reviewed=True, statuses=own if any(own) else ())


def reviewed_articles(
    train: Iterable[Article], held_out: Iterable[Article], sheets: Sequence[Path]
) -> Iterator[Article]:
    """The training articles with the sheets' answers, and then those that only the sheets have."""

    def unpack(row: dict[str, str], same: bool | None, _: str) -> Any:
        if same is None:
            return None
        data = json.loads(row["data"])
        (article,), (first, second) = articles_from([data["article"]]), sorted(data["pair"])
        if first == second or not {first, second} <= set(article.sentence_no):
            raise InputError("no such pair")
        return (article, (first, second)), same

    answers = list(filter(None, read_rows(sheets, Columns(("same_event", "data")), unpack)))
    barred = {key for article in held_out for key in (*article.sentences, article.group)} - {""}
    usable = [
        (article, pair, same)
        for (article, pair), same in answers
        if barred.isdisjoint([article.group, *(_text(article, number) for number in pair)])
    ]
    _report(len(usable), len(answers) - len(usable))
    # By text, since ids are unique only within one file.
    said = {tuple(_text(article, n) for n in pair): same for article, pair, same in usable}
    unmet = dict(said)

    def answered(article: Article) -> Article:
        numbers = dict(zip(article.sentences, article.sentence_no, strict=True))
        known = said if article.clusters is not None else unmet
        found = {texts: same for texts, same in known.items() if numbers.keys() >= set(texts)}
        for texts in found:
            unmet.pop(texts, None)
        places = ((sorted(numbers[text] for text in texts), same) for texts, same in found.items())
        return article._replace(
            answers=tuple((a, b, int(same)) for (a, b), same in places if a < b)
        )

    yield from map(answered, train)
    for number, (article, _, _) in enumerate(usable):
        if (article := answered(article._replace(id=f"review-{number}", clusters=None))).answers:
            yield article


def _text(article: Article, number: int) -> str:
    return article.sentences[article.sentence_no.index(number)]
