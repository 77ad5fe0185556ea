"""An event model on GVC's whole articles, on web text with no news, and on MEANTIME's Spanish."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from benchmarks import news
from benchmarks.measuring import print_header, print_row
from factloom.datasets.catalog.derived import meantime
from factloom.datasets.records import Article
from factloom.events.comparison import against_trivial, trivial_clusterings
from factloom.events.metrics import conll_f1
from factloom.events.predictions import by_id
from factloom.registry.loading import load_model

_LEAD = 6  # sentences


def in_events(predictor: Any, articles: Sequence[Sequence[str]]) -> list[np.ndarray]:
    """Whether each sentence of each article ends up in an event."""
    whole = [Article(n, tuple(range(len(own))), tuple(own)) for n, own in enumerate(articles)]
    records = predictor.find(whole, whole=True).records
    return [
        np.isin(article.sentence_no, [n for event in record["pred_clusters"] for n in event])
        for article, record in zip(whole, records, strict=True)
    ]


def on_gvc(predictor: Any, mirror: Path, split: str) -> None:
    """Unlike ECB+'s, its labels cover whole articles."""
    articles = [article for article in news.gvc(mirror / news.GVC) if article.split == split]
    gold = np.array([n in article.events for article in articles for n in article.sentences])
    places = np.concatenate([np.arange(len(article.sentences)) for article in articles])
    found = in_events(predictor, [list(article.sentences.values()) for article in articles])
    systems = {
        "The model": np.concatenate(found),
        "The first three sentences": places < 3,
        "All sentences": places >= 0,
    }
    print_header(f"GVC, {len(articles)}", "Precision", "Recall", "F1", "Recall past the lead")
    for name, taken in systems.items():
        values = precision_recall_fscore_support(gold, taken, average="binary")[:3]
        late = taken[gold & (places >= _LEAD)].mean()
        print_row(name, *(f"{value:.3f}" for value in (*values, late)))


def on_web_text(predictor: Any, mirror: Path) -> None:
    """The English Web Treebank's reviews and forum answers, where any event is a false alarm."""
    articles = news.web_texts(mirror / news.EWT)
    texts = [list(each.sentences.values()) for each in articles if each.split == "test"]
    alarms = sum(found.any() for found in in_events(predictor, texts))
    print(f"\nAn event in {alarms} of {len(texts)} reviews and forum answers.\n")


def on_meantime(predictor: Any, mirror: Path) -> None:
    """Grouping alone, of the given event sentences."""
    articles = [a for _, a in meantime(mirror / "meantime") if a.language == "es"]
    predicted = by_id(predictor.group(articles))
    print_header(f"MEANTIME's Spanish, {len(articles)}", "CoNLL F1")
    for name, clusters in ({"The model": predicted} | trivial_clusterings(articles)).items():
        print_row(name, f"{conll_f1(articles, clusters):.3f}")
    print(*against_trivial(articles, predicted), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mirror", type=Path, help="a folder with gvc, meantime and ud")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--language", choices=["en", "es"], default="en")
    parser.add_argument("--split", choices=["val", "test"], default="test", help="of GVC")
    given = parser.parse_args()
    predictor = load_model(given.model, task="events").variant_for(given.language).predictor
    if given.language == "en":
        on_gvc(predictor, given.mirror, given.split)
        on_web_text(predictor, given.mirror)
    else:
        on_meantime(predictor, given.mirror)


if __name__ == "__main__":
    main()
