"""A document model on a Re-DocRED file: with the human entities, and as plain text."""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measuring import print_header, print_row
from factloom.datasets.catalog.derived import join_tokens
from factloom.datasets.labelled import LabelledText
from factloom.datasets.readers.docred import DocRedParser
from factloom.extraction.steps import Extractor
from factloom.files import read_json
from factloom.io.articles import documents_from
from factloom.registry.loading import load_model
from factloom.text.document import Fact
from factloom.text.names import words_of

Counts = tuple[int, int, int, int]  # right facts, facts given, labels found, labels


_UNNAMED = {"P569": "date of birth", "P570": "date of death", "P571": "inception"}


def read_named(path: Path) -> list[dict[str, Any]]:
    """The documents, with Wikidata's English names for the relations."""
    names = {key: entry[0] for key, entry in read_json(path.with_name("pid2name.json")).items()}
    documents = read_json(path)
    for label in (label for document in documents for label in document["labels"]):
        label["r"] = names.get(label["r"]) or _UNNAMED.get(label["r"], label["r"])
    return documents


def whole(document: dict[str, Any]) -> LabelledText:
    first = next(DocRedParser("", "en", True).parse(document, 0))
    return LabelledText.of_json(json.loads(first.whole))


def overlap(given: set[Any], text: LabelledText) -> Counts:
    right = len(given & set(text.facts))
    return right, len(given), right, len(text.facts)


def with_human_entities(model: Any, text: LabelledText, thresholds: list[float]) -> list[Counts]:
    pairs = list(permutations(range(len(text.entities)), 2))
    scores = model.score_texts([text], list(text.judged_pairs()), quiet=True)
    cells = (np.argwhere(scores > threshold).tolist() for threshold in thresholds)
    given = ({(pairs[n][0], model.labels[r + 1], pairs[n][1]) for n, r in own} for own in cells)
    return [overlap(own, text) for own in given]


def as_plain_text(facts: list[Fact], text: LabelledText) -> Counts:
    """A fact is right if its evidence has the names of two entities with that label."""
    owners = defaultdict(set)
    for sentence, start, end, entity, *_ in text.mentions:
        owners[*words_of(text.sentences[sentence][start:end])].add(entity)

    def named(written: str, name: str) -> set[int]:
        return owners[*words_of(written)] or owners[*words_of(name)]  # a pronoun has no owner

    right, found = 0, set()
    for fact in facts:
        met = {
            (head, fact.relation, tail)
            for each in fact.evidence
            for head in named(each.text[slice(*each.head)], fact.head.name)
            for tail in named(each.text[slice(*each.tail)], fact.tail.name)
        }.intersection(text.facts)
        right += bool(met)
        found |= met
    return right, len(facts), len(found), len(text.facts)


def by_types(texts: list[LabelledText]) -> Iterator[Counts]:
    """The baseline: within a sentence, each pair of types takes its relation where that pays."""

    def near(text: LabelledText) -> set[tuple[int, int, tuple[str, str]]]:
        pairs = permutations(text.mentions, 2)
        return {
            (a.entity, b.entity, (a.type, b.type)) for a, b in pairs if a.sentence == b.sentence
        }

    seen: Counter[Any] = Counter()
    held: Counter[Any] = Counter()
    for text in texts:  # fitted to these very labels, which flatters it
        for head, tail, types in near(text):
            seen[types] += 1
            held.update((types, r) for h, r, t in text.facts if (h, t) == (head, tail))
    rules = [(types, r) for (types, r), count in held.items() if count > 0.1 * seen[types]]
    for text in texts:
        yield overlap({(h, r, t) for h, t, own in near(text) for k, r in rules if k == own}, text)


def figures(counts: Iterable[Counts]) -> list[str]:
    """Precision, recall, and F1 with its 95% bootstrap interval over documents."""
    table = np.array(list(counts))
    draws = np.random.default_rng(0).integers(len(table), size=(1000, len(table)))
    right, given, found, labels = np.vstack([table.sum(0), table[draws].sum(1)]).T
    precision, recall = right / given.clip(min=1), found / labels
    f1 = 2 * precision * recall / (precision + recall).clip(min=1e-9)
    low, high = np.quantile(f1[1:], [0.025, 0.975])
    return [f"{precision[0]:.3f}", f"{recall[0]:.3f}", f"{f1[0]:.3f} ({low:.3f} to {high:.3f})"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "documents", type=Path, help="a Re-DocRED file, with pid2name.json beside it"
    )
    parser.add_argument("--model", default="starter")
    parser.add_argument("--thresholds", type=float, nargs="+", default=[])
    parser.add_argument("--every", type=int, default=1, help="read only every nth document")
    options = parser.parse_args()
    documents = read_named(options.documents)[:: options.every]
    model, texts = load_model(options.model, task="relations"), list(map(whole, documents))
    thresholds = options.thresholds or [model.settings.threshold]
    given = [with_human_entities(model, text, thresholds) for text in texts]
    plain = documents_from((" ".join(map(join_tokens, d["sents"])) for d in documents), "en")
    found = [each.facts for each in Extractor([model], threshold=min(thresholds)).fill(plain)]
    print_header("Entities", "Threshold", "Precision", "Recall", "F1")
    print_row("human", "by types alone", *figures(by_types(texts)))
    for n, threshold in enumerate(thresholds):
        print_row("human", str(threshold), *figures(own[n] for own in given))
        kept = ([fact for fact in own if fact.score > threshold] for own in found)
        print_row("its own", str(threshold), *figures(map(as_plain_text, kept, texts)))
        kept = ([fact for fact in own if fact.score > threshold] for own in found)
        shared = (t._replace(facts=[f for f in t.facts if f[1] in model.labels]) for t in texts)
        label = "its own, on the labels of its relations"
        print_row(label, str(threshold), *figures(map(as_plain_text, kept, shared)))


if __name__ == "__main__":
    main()
