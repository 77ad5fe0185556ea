"""ECB+'s held-out articles as plain text: split them, find the event sentences, and group those."""

import argparse
import statistics
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from scorch import scores

from benchmarks.measuring import print_header, print_row
from factloom.datasets.catalog.fetch import fetch
from factloom.datasets.readers.events import read_articles
from factloom.datasets.records import Article
from factloom.events.detector import all_sentences
from factloom.extraction.events import as_article
from factloom.extraction.steps import Extractor
from factloom.extraction.writing import event_record
from factloom.io.articles import documents_from
from factloom.registry.loading import load_model
from factloom.settings.datasets import DatasetSettings
from factloom.text.document import Sentence

_LEAD = 6  # sentences

Events = list[set[tuple[int, int]]]  # of an article's place and a sentence's number


def as_text(article: Article) -> tuple[str, dict[int, range]]:
    """Running text with a blank line after each headline, and where each sentence lies in it."""
    text, places = "", {}
    for number, sentence in all_sentences(article):
        places[number] = range(len(text), len(text) + len(sentence))
        text += sentence + (" " if sentence.endswith((".", '"', "?", "!")) else "\n\n")
    return text, places


def aligned(ours: Sequence[Sentence], theirs: dict[int, range]) -> dict[int, int]:
    """Each labelled sentence is the one of ours that holds its middle. Our others are negative."""
    numbers = {n: -n for n in range(1, len(ours) + 1)}
    for number, place in reversed(theirs.items()):
        middle = place[len(place) // 2]
        numbers |= {n: number for n, own in enumerate(ours, 1) if own.start <= middle <= own.end}
    return numbers


def conll(gold: Events, predicted: Events) -> float:
    metrics = scores.muc, scores.b_cubed, scores.ceaf_e
    return statistics.fmean(metric(gold, predicted)[2] for metric in metrics)


def measure(gold: Events, predicted: Events, late: set[tuple[int, int]]) -> list[str]:
    """ECB+ leaves many event sentences unlabelled, so one CoNLL F1 ignores such sentences."""
    wanted, found = set().union(*gold), set().union(*predicted)
    right, late = len(wanted & found), late & wanted
    events = Counter(min(event)[0] for event in predicted)
    articles = {place for place, _ in wanted}
    values = (
        right / len(found),
        right / len(wanted),
        2 * right / (len(found) + len(wanted)),
        len(late & found) / len(late),
        conll(gold, predicted),
        conll(gold, [event & wanted for event in predicted if event & wanted]),
        statistics.fmean(events[place] == 1 for place in articles),
    )
    return [f"{value:.3f}" for value in values]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "model", help="`starter`, or the folder that `factloom events starter` wrote"
    )
    parser.add_argument("--split", choices=["val", "test"], default="test")
    arguments = parser.parse_args()
    model = load_model(arguments.model, task="events")
    with tempfile.TemporaryDirectory() as scratch:
        raw = Path(scratch) / "raw"
        fetch(
            "events",
            "ecbplus",
            DatasetSettings(catalog="ecbplus", folder="none"),
            Path(scratch),
            raw,
        )
        test = list(read_articles(raw / f"{arguments.split}.jsonl"))
    texts = list(map(as_text, test))
    documents = list(Extractor(events=model).fill(documents_from([t for t, _ in texts], "en")))
    articles = list(map(as_article, documents))
    numbers = [
        aligned(d.sentences, theirs) for d, (_, theirs) in zip(documents, texts, strict=True)
    ]

    def events(clusters: Sequence[Sequence[Sequence[int]]], split_here: bool = True) -> Events:
        return [
            {(place, numbers[place][n] if split_here else n) for n in cluster}
            for place, own in enumerate(clusters)
            for cluster in own
        ]

    gold = events([article.clusters or () for article in test], split_here=False)
    systems = {
        "The whole chain": events([event_record(each)["pred_clusters"] for each in documents]),
        "The first three sentences as one event": events([[a.sentence_no[:3]] for a in articles]),
        "All sentences as one event": events([[a.sentence_no] for a in articles]),
        "Given the event sentences": events([r["pred_clusters"] for r in model.group(test)], False),
    }
    late = {(place, n) for place, a in enumerate(test) for n, _ in all_sentences(a)[_LEAD:]}
    detection = "Precision", "Recall", "F1", "Recall past the lead"
    print_header(f"{len(test)} articles", *detection, "CoNLL F1", "Of labelled", "With one event")
    for name, predicted in (systems | {"The labels": gold}).items():
        print_row(name, *measure(gold, predicted, late))


if __name__ == "__main__":
    main()
