"""Grouped events as JSON Lines, a sheet, a web page or a submission, by the file's suffix."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from factloom.datasets.records import Article
from factloom.events.predictions import Clusters
from factloom.events.submission import write_submission
from factloom.files import write_json_lines
from factloom.io.sheets import write_csv
from factloom.pages import write_page

Places = Sequence[tuple[int, int]]


def sentences_of(article: Article, clusters: Clusters, places: Places = ()) -> list[dict[str, Any]]:
    """Each sentence with its event, counted from 1; None for one that is in no event."""
    events = {number: n for n, cluster in enumerate(clusters, start=1) for number in cluster}
    return [
        {"sentence_no": number, "event": events.get(number), "text": article.sentences[n]}
        | ({"start": places[n][0], "end": places[n][1]} if places else {})
        for n, number in enumerate(article.sentence_no)
    ]


def with_sentences(
    articles: Sequence[Article],
    records: Sequence[Mapping[str, Any]],
    places: Sequence[Places] | None,
) -> list[dict[str, Any]]:
    """`places` are those of the sentences in whole articles."""
    return [
        {
            **record,
            "sentences": sentences_of(a, record["pred_clusters"], places[n] if places else ()),
        }
        for n, (a, record) in enumerate(zip(articles, records, strict=True))
    ]


def write_events(
    path: Path,
    articles: Sequence[Article],
    records: Sequence[Mapping[str, Any]],
    places: Sequence[Places] | None,
) -> None:
    listed = with_sentences(articles, records, places)
    suffix = path.suffix.lower()
    if suffix == ".zip":
        write_submission(path, records)
    elif suffix == ".html":
        write_page(path, "events.html", articles=listed)
    elif suffix == ".csv":
        header = ("article", "sentence_no", "event", "sentence", "language", "start", "end")
        write_csv(path, header, _rows(articles, listed))
    else:
        write_json_lines(path, listed if places else records)


def _rows(articles: Sequence[Article], listed: list[dict[str, Any]]) -> Iterator[tuple[Any, ...]]:
    for article, record in zip(articles, listed, strict=True):
        for each in record["sentences"]:
            labelled = article.id, each["sentence_no"], each["event"] or "", each["text"]
            yield *labelled, article.language, each.get("start", ""), each.get("end", "")
