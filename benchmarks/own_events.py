"""ECB+'s test articles as plain text: split them, find the event sentences, and group those."""

import argparse
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

from scorch import scores

from benchmarks.measuring import print_header, print_row
from factloom.corpus.catalog.fetch import fetch
from factloom.corpus.readers.articles import read_articles
from factloom.corpus.records import Article
from factloom.events.detector import all_sentences
from factloom.events.text.reading import Places, read_input
from factloom.files import write_json_lines
from factloom.registry.loading import load_predictor
from factloom.settings.datasets import DatasetSettings

Events = list[set[tuple[int, int]]]  # of an article's place and a sentence's number


def as_text(article: Article) -> tuple[str, dict[int, range]]:
    """Running text with a blank line after each headline, and where each sentence lies in it."""
    text, places = "", {}
    for number, sentence in all_sentences(article):
        places[number] = range(len(text), len(text) + len(sentence))
        text += sentence + (" " if sentence.endswith((".", '"', "?", "!")) else "\n\n")
    return text, places


def aligned(ours: Places, theirs: dict[int, range]) -> dict[int, int]:
    """Each labelled sentence is the one of ours that holds its middle. Our others are negative."""
    numbers = {n: -n for n in range(1, len(ours) + 1)}
    for number, place in reversed(theirs.items()):
        middle = place[len(place) // 2]
        numbers |= {n: number for n, (start, end) in enumerate(ours, 1) if start <= middle <= end}
    return numbers


def measure(gold: Events, predicted: Events) -> list[str]:
    wanted, found = set().union(*gold), set().union(*predicted)
    right = len(wanted & found)
    detection = right / len(found), right / len(wanted), 2 * right / (len(found) + len(wanted))
    conll = statistics.fmean(
        m(gold, predicted)[2] for m in (scores.muc, scores.b_cubed, scores.ceaf_e)
    )
    return [f"{value:.3f}" for value in (*detection, conll)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="such as the folder that `factloom events starter` wrote")
    model = load_predictor(parser.parse_args().model, task="events")
    with tempfile.TemporaryDirectory() as scratch:
        raw, file = Path(scratch) / "raw", Path(scratch) / "articles.jsonl"
        fetch(
            "events",
            "ecbplus",
            DatasetSettings(catalog="ecbplus", folder="none"),
            Path(scratch),
            raw,
        )
        test = list(read_articles(raw / "test.jsonl"))
        texts = list(map(as_text, test))
        write_json_lines(file, ({"text": text} for text, _ in texts))
        articles, places = read_input(file, "en")
    numbers = [aligned(ours, theirs) for ours, (_, theirs) in zip(places or (), texts, strict=True)]

    def events(clusters: Sequence[Sequence[Sequence[int]]], split_here: bool = True) -> Events:
        return [
            {(place, numbers[place][n] if split_here else n) for n in cluster}
            for place, own in enumerate(clusters)
            for cluster in own
        ]

    gold = events([article.clusters or () for article in test], split_here=False)
    systems = {
        "The whole chain": events(
            [r["pred_clusters"] for r in model.find(articles, whole=True).records]
        ),
        "The first three sentences as one event": events([[a.sentence_no[:3]] for a in articles]),
        "All sentences as one event": events([[a.sentence_no] for a in articles]),
        "Given the event sentences": events([r["pred_clusters"] for r in model.group(test)], False),
    }
    print_header(f"{len(test)} articles", "Precision", "Recall", "F1", "CoNLL F1")
    for name, predicted in systems.items():
        print_row(name, *measure(gold, predicted))


if __name__ == "__main__":
    main()
