"""Re-DocRED as plain articles and a facts sheet: label, train, and extract from unseen articles."""

import argparse
import contextlib
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmarks.measuring import print_header, print_row
from factloom.cli import main as factloom
from factloom.corpus.catalog.derived import join_tokens
from factloom.corpus.catalog.fetch import fetch
from factloom.corpus.splits import stable_fraction
from factloom.corpus.text.documents import read_documents
from factloom.corpus.text.knowledge import read_knowledge
from factloom.corpus.text.sheets import write_csv
from factloom.files import read_json, write_json_lines
from factloom.registry.loading import load_predictor
from factloom.relations.text.extraction import Fact, Harvest
from factloom.relations.text.finding import Finder, SheetFinder
from factloom.relations.text.ner import DEFAULT_MODEL, NerFinder
from factloom.settings.datasets import DatasetSettings

TEST_SHARE = 0.2  # the catalog's test documents
SETTINGS = ("na_ratio=1", "calibrate=true", "train.batch_size=8", "train.learning_rate=2e-4")

Document = dict[str, Any]


def names_of(document: Document) -> list[list[str]]:
    """Each entity's spellings, the longest first."""
    spellings = (
        {join_tokens(document["sents"][m["sent_id"]][slice(*m["pos"])]) for m in mentions}
        for mentions in document["vertexSet"]
    )
    return [sorted(each, key=lambda name: (-len(name), name)) for each in spellings]


def write_inputs(documents: list[Document], folder: Path) -> None:
    articles = (
        {"id": d["title"], "text": " ".join(map(join_tokens, d["sents"]))} for d in documents
    )
    write_json_lines(folder / "articles.jsonl", articles)
    entities, facts = [], []
    for document in documents:
        names = names_of(document)
        entities += [(own[0], "|".join(own[1:])) for own in names]
        facts += [(names[f["h"]][0], f["r"], names[f["t"]][0]) for f in document["labels"]]
    write_csv(folder / "entities.csv", ("name", "aliases"), entities)
    write_csv(folder / "facts.csv", ("head", "relation", "tail"), facts)


def measure(facts: Iterable[Fact], documents: list[Document]) -> list[str]:
    """A fact is right if an article of its evidence has that label between those two names."""
    labels, reachable = defaultdict(set), set()
    for document in documents:
        names, places = (
            names_of(document),
            [{m["sent_id"] for m in e} for e in document["vertexSet"]],
        )
        for label in document["labels"]:
            key = document["title"], label["h"], label["r"], label["t"]
            if places[label["h"]] & places[label["t"]]:
                reachable.add(key)
            for head in names[label["h"]]:
                for tail in names[label["t"]]:
                    labels[document["title"], head, label["r"], tail].add(key)
    right, found = [], set()
    for fact in facts:
        met = set()
        for sentence, _, head, tail in fact.evidence:
            written = (sentence.text[each.start : each.end] for each in (head, tail))
            met |= labels.get(
                (sentence.article, next(written), fact.relation, next(written)), set()
            )
        right.append(bool(met))
        found |= met
    everything = {key for keys in labels.values() for key in keys}
    shares = sum(right) / max(len(right), 1), len(found) / len(everything)
    within = len(found & reachable) / len(reachable)
    return [f"{len(right):,}", *(f"{share:.3f}" for share in (*shares, within))]


def train(folder: Path, model: Path, epochs: int) -> None:
    sheets = [folder / "facts.csv", "--entities", folder / "entities.csv"]
    settings = [part for each in (*SETTINGS, f"train.epochs={epochs}") for part in ("--set", each)]
    for command in (
        [
            "label",
            folder / "articles.jsonl",
            *sheets,
            "--language",
            "en",
            "-o",
            folder / "rows.jsonl",
        ],
        ["train", folder / "rows.jsonl", "-o", model, *settings],
    ):
        with contextlib.suppress(SystemExit):
            factloom(["relations", *map(str, command)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a folder; the model is trained if it is absent")
    parser.add_argument("--epochs", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        raw, known, unseen = (Path(scratch) / name for name in ("raw", "known", "unseen"))
        fetch(
            "relations",
            "redocred",
            DatasetSettings(catalog="redocred", folder="none"),
            Path(scratch),
            raw,
        )
        everything = read_json(raw / "dev_revised.json")
        test = [d for d in everything if stable_fraction(d["title"]) < TEST_SHARE]
        training = [d for d in everything if stable_fraction(d["title"]) >= TEST_SHARE]
        write_inputs(training, known)
        write_inputs(test, unseen)
        if not options.model.exists():
            train(known, options.model, options.epochs)
        model = load_predictor(str(options.model))
        ((commonest, _),) = Counter(f["r"] for d in training for f in d["labels"]).most_common(1)
        finders: dict[str, Finder] = {
            "Known": SheetFinder(read_knowledge(None, unseen / "entities.csv").entities.values()),
            "NER": NerFinder(DEFAULT_MODEL, model.runtime.device.type),
        }
        print(f"{len(training)} articles to learn from, and {len(test)} to extract from.")
        print_header(
            "Entities", "Relations", "Facts", "Precision", "Recall", "Recall in a sentence"
        )
        for name, finder in finders.items():
            harvest = Harvest(read_documents(unseen / "articles.jsonl", "en"), finder)
            scores = model.score(harvest.mentions())
            print_row(
                name, "PARE", *measure(harvest.facts(scores, model.settings.threshold, None), test)
            )
            scores.values[:] = [relation == commonest for relation in scores.relations]
            print_row(name, f"always {commonest}", *measure(harvest.facts(scores, 0.5, None), test))


if __name__ == "__main__":
    main()
