"""Five described relations on a CoNLL04 file: with the human entities, and as plain text."""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.measuring import print_header, print_row
from benchmarks.starter import Counts, figures
from factloom.datasets.catalog.derived import join_tokens
from factloom.extraction.choosing import named_tagger
from factloom.extraction.extraction import as_mention
from factloom.extraction.extractor import Extractor
from factloom.extraction.finding import Found
from factloom.extraction.scanning import Scanned, Sighting
from factloom.files import read_json
from factloom.io.articles import documents_from
from factloom.io.knowledge import Entity
from factloom.learning.runtime import choose_runtime
from factloom.relations.descriptions import claims_of, read_descriptions
from factloom.relations.models.described import Described
from factloom.settings.relations import DescribedSettings
from factloom.text.names import words_of
from factloom.text.sentences import Sentence

SHEET = Path(__file__).with_name("conll04_relations.csv")
TYPES = {"Peop": "PER", "Org": "ORG", "Loc": "LOC", "Other": "MISC"}


def marked(row: dict[str, Any]) -> tuple[str, list[Found]]:
    """The sentence as running text, and its human entities."""
    text = join_tokens(row["tokens"])
    places = [n for n, character in enumerate(text) if character.isalnum()]

    def letters(tokens: int) -> int:
        return sum(map(str.isalnum, "".join(row["tokens"][:tokens])))

    found = []
    for each in row["entities"]:
        start, end = places[letters(each["start"])], places[letters(each["end"]) - 1] + 1
        name = text[start:end]
        found.append(Found(start, end, Entity(name, name, TYPES[each["type"]])))
    return text, found


class _Human:
    """Finds the marked entities, as it is shown each row's text in turn."""

    def __init__(self, rows: list[dict[str, Any]]) -> None:
        self._rows = map(marked, rows)
        self.ambiguous: Counter[str] = Counter()

    def find(self, sentences: Sequence[str], language: str = "") -> list[list[Found]]:
        (text, entities), found, end = next(self._rows), [], 0
        for sentence in sentences:
            start = text.index(sentence, end)
            end = start + len(sentence)
            own = (each for each in sorted(entities) if start <= each.start and each.end <= end)
            found.append([Found(a - start, b - start, entity) for a, b, entity in own])
        return found


def key(sighting: Sighting, relation: str) -> tuple[str, ...]:
    """A fact is right if it has a label's relation, and the words of both its names."""
    sentence, _, head, tail = sighting
    return relation, *(" ".join(words_of(sentence.text[e.start : e.end])) for e in (head, tail))


def counted(given: Iterable[tuple[Sighting, str]], row: dict[str, Any]) -> Counts:
    text, found = marked(row)
    sentence = Sentence("", 0, len(text), text)
    labels = {
        key(Sighting(sentence, "", found[each["head"]], found[each["tail"]]), each["type"])
        for each in row["relations"]
    }
    facts = {key(*each) for each in given}
    return len(facts & labels), len(facts), len(facts & labels), len(labels)


def every_pair(article: Scanned, model: Described) -> Iterator[tuple[Sighting, str]]:
    """The baseline: each pair has every relation that its types allow."""
    for sighting in article.sightings():
        for relation, _ in claims_of(as_mention(sighting), model.settings.descriptions):
            yield sighting, relation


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
        finder = _Human(rows) if source == "human" else named_tagger(source, runtime)
        readings = list(Extractor(model, finder).readings(documents))
        baseline = [every_pair(Scanned(*each[:3]), model) for each in readings]
        print_row(source, "every pair of the right types", *figures(map(counted, baseline, rows)))
        found = [[(fact.evidence[0], fact.relation) for fact in each.facts] for each in readings]
        print_row(source, "described", *figures(map(counted, found, rows)))


if __name__ == "__main__":
    main()
