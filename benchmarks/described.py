"""Five described relations on a CoNLL04 file: with the human entities, and as plain text."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.measuring import print_header, print_row
from benchmarks.redocred import Counts, figures
from factloom.datasets.catalog.derived import join_tokens
from factloom.extraction.entities import EntityFinder
from factloom.extraction.facts import as_example, cooccurrences
from factloom.extraction.models import Model
from factloom.extraction.steps import Extractor
from factloom.extraction.taggers import named_tagger
from factloom.files import read_json
from factloom.io.articles import documents_from
from factloom.learning.runtime import choose_runtime
from factloom.relations.descriptions import claims_of, read_descriptions
from factloom.relations.models.described import Described
from factloom.settings.relations import DescribedSettings
from factloom.text.document import Document, Entity, Evidence, Mention, Span
from factloom.text.names import words_of
from factloom.text.tally import Tally

SHEET = Path(__file__).with_name("conll04_relations.csv")
TYPES = {"Peop": "PER", "Org": "ORG", "Loc": "LOC", "Other": "MISC"}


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


def key(relation: str, text: str, head: Span, tail: Span) -> tuple[str, ...]:
    """A fact is right if it has a label's relation, and the words of both its names."""
    return relation, *(" ".join(words_of(text[start:end])) for start, end in (head, tail))


def counted(given: Iterable[tuple[Evidence, str]], row: dict[str, Any]) -> Counts:
    text, found = marked(row)
    labels = {
        key(each["type"], text, found[each["head"]][0], found[each["tail"]][0])
        for each in row["relations"]
    }
    facts = {key(relation, each.text, each.head, each.tail) for each, relation in given}
    return len(facts & labels), len(facts), len(facts & labels), len(labels)


def every_pair(document: Document, model: Described) -> Iterator[tuple[Evidence, str]]:
    """The baseline: each pair has every relation that its types allow."""
    for pair in cooccurrences(document, document.mentions, Tally()):
        for relation, _ in claims_of(as_example(*pair), model.settings.descriptions):
            yield pair.evidence, relation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path, help="such as conll04_dev.json")
    parser.add_argument("--entities", nargs="+", default=["human", "starter"], help="or taggers")
    parser.add_argument("--every", type=int, default=1, help="read only every Nth sentence")
    options = parser.parse_args()
    rows, runtime = read_json(options.sentences)[:: options.every], choose_runtime()
    settings = DescribedSettings(architecture="described", descriptions=read_descriptions(SHEET))
    model = Described.of(settings, runtime)
    documents = list(documents_from([marked(row)[0] for row in rows], "en"))
    print_header("Entities", "Rule", "Precision", "Recall", "F1")
    for source in options.entities:
        finder = (
            _Human(rows)
            if source == "human"
            else EntityFinder(tagger=named_tagger(source, runtime))
        )
        filled = list(Extractor([Model.of("relations", model)], entities=finder).fill(documents))
        baseline = [every_pair(each, model) for each in filled]
        print_row(source, "every pair of the right types", *figures(map(counted, baseline, rows)))
        found = [[(fact.evidence[0], fact.relation) for fact in each.facts] for each in filled]
        print_row(source, "described", *figures(map(counted, found, rows)))


if __name__ == "__main__":
    main()
