"""Five described relations on a CoNLL04 file: with the human entities, and as plain text."""

import argparse
from collections.abc import Iterable, Iterator
from functools import partial
from operator import eq
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import factloom
from benchmarks.measuring import print_header, print_row
from benchmarks.redocred import Counts, figures
from factloom.datasets.catalog.derived import join_tokens
from factloom.extraction.entities import EntityFinder
from factloom.extraction.facts import cooccurrences
from factloom.extraction.models import Model
from factloom.extraction.steps import Extractor
from factloom.files import read_json
from factloom.io.articles import documents_from
from factloom.learning.runtime import choose_runtime
from factloom.relations.descriptions import read_descriptions
from factloom.relations.models.entailment import EntailmentModel
from factloom.settings.relations import DescribedSettings
from factloom.text.document import Document, Entity, Evidence, Mention, Span
from factloom.text.names import words_of
from factloom.text.tally import Tally

SHEET = Path(__file__).with_name("conll04_relations.csv")
TYPES = {"Peop": "PER", "Org": "ORG", "Loc": "LOC", "Other": "MISC"}

Triple = tuple[str, str, str]  # a relation, and the names of its head and tail


def marked(row: dict[str, Any]) -> tuple[str, list[tuple[Span, Entity]]]:
    """The sentence as running text, and its human entities."""
    text = join_tokens(row["tokens"])
    places = [n for n, character in enumerate(text) if character.isalnum()]

    def letters(tokens: int) -> int:
        return sum(map(str.isalnum, "".join(row["tokens"][:tokens])))

    found = []
    for each in row["entities"]:
        start, end = places[letters(each["start"])], places[letters(each["end"]) - 1] + 1
        name = text[start:end]
        found.append((Span(start, end), Entity(name, name, TYPES[each["type"]])))
    return text, found


class _Human(EntityFinder):
    """Finds the marked entities, as it is shown each row's text in turn."""

    def __init__(self, rows: list[dict[str, Any]]) -> None:
        super().__init__()
        self._rows = map(marked, rows)

    def find(self, document: Document, encoded: Any = None) -> list[Mention]:
        _, entities = next(self._rows)
        return [
            document.mention(entity, n, Span(start - sentence.start, end - sentence.start))
            for (start, end), entity in sorted(entities)
            for n, sentence in enumerate(document.sentences)
            if sentence.start <= start and end <= sentence.end
        ]


def key(relation: str, head: str, tail: str) -> tuple[str, ...]:
    """A fact is right if it has a label's relation, and the words of both its names."""
    return relation, " ".join(words_of(head)), " ".join(words_of(tail))


def labels_of(row: dict[str, Any]) -> list[Triple]:
    _, found = marked(row)
    names = [entity.name for _, entity in found]
    return [(each["type"], names[each["head"]], names[each["tail"]]) for each in row["relations"]]


def _overlap(fact: tuple[str, ...], label: tuple[str, ...]) -> bool:
    """Each name holds the label's or lies in it, as "Bay City" does in "Bay City, Mich."."""
    names = zip(fact[1:], label[1:], strict=True)
    return fact[0] == label[0] and all(
        f" {a} " in f" {b} " or f" {b} " in f" {a} " for a, b in names
    )


def counted(given: Iterable[Triple], row: dict[str, Any], only: str = "", fits: Any = eq) -> Counts:
    facts, labels = (
        {key(*each) for each in triples if only in ("", each[0])}
        for triples in (given, labels_of(row))
    )
    right = [(fact, label) for fact in facts for label in labels if fits(fact, label)]
    return len({fact for fact, _ in right}), len(facts), len({lab for _, lab in right}), len(labels)


def names_in(evidence: Evidence) -> list[str]:
    return [evidence.text[start:end] for start, end in (evidence.head, evidence.tail)]


def facts_in(document: Document) -> Iterator[Triple]:
    """With the names as the evidence has them. A pronoun stands for its entity's name."""
    for fact in document.facts:
        evidence = fact.evidence[0]
        ends = zip((fact.head, fact.tail), names_in(evidence), evidence.references, strict=True)
        head, tail = (entity.name if is_pronoun else name for entity, name, is_pronoun in ends)
        yield fact.relation, head, tail


def every_pair(document: Document, model: EntailmentModel) -> Iterator[Triple]:
    """The baseline: each pair has every relation that its types allow."""
    names = [mention for mention in document.mentions if not mention.is_reference]
    for head, tail, evidence in cooccurrences(document, names, Tally()):
        for relation in model.labels[1:]:
            if model.wordings(head.type, relation, tail.type):
                yield relation, names_in(evidence)[0], names_in(evidence)[1]


def read(model: Any, rows: list[dict[str, Any]], finder: Any = None) -> list[Document]:
    documents = documents_from([marked(row)[0] for row in rows], "en")
    return list(Extractor([Model.of("relations", model)], entities=finder).fill(documents))


def print_scores(*cells: str, documents: list[Document], rows: list[dict[str, Any]]) -> None:
    """Over all five relations, and for the one that has no counterpart in the starter."""
    found = [list(facts_in(each)) for each in documents]
    for name, rule in (
        ("all", {}),
        ("all, names overlapping", {"fits": _overlap}),
        ("Kill", {"only": "Kill"}),
    ):
        print_row(*cells, name, *figures(map(partial(counted, **rule), found, rows)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path, help="such as conll04_dev.json")
    sources = ["human", "starter"]
    parser.add_argument("--entities", nargs="+", choices=sources, default=sources)
    parser.add_argument("--every", type=int, default=1, help="read only every Nth sentence")
    options = parser.parse_args()
    rows = read_json(options.sentences)[:: options.every]
    settings = DescribedSettings(architecture="described", descriptions=read_descriptions(SHEET))
    with TemporaryDirectory() as scratch:  # saved and loaded, as a user's is
        EntailmentModel.of(settings, choose_runtime()).save(Path(scratch, "model"))
        model = factloom.load(Path(scratch, "model")).variants[0].predictor
    print_header("Entities", "Rule", "Relations", "Precision", "Recall", "F1")
    for source in options.entities:
        documents = read(model, rows, _Human(rows) if source == "human" else None)
        baseline = [every_pair(each, model) for each in documents]
        scores = figures(map(counted, baseline, rows))
        print_row(source, "every pair of the right types", "all", *scores)
        print_scores(source, "described", documents=documents, rows=rows)


if __name__ == "__main__":
    main()
