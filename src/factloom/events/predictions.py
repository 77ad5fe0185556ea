"""A system's clusters for every article, and the file that holds them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from factloom.datasets.records import Article
from factloom.io import fields
from factloom.io.json_records import json_records
from factloom.io.rows import BadRow, parse_rows

Clusters = Sequence[Sequence[int]]  # of sentence numbers

_FORM = 'A line looks like {"id": 7, "pred_clusters": [[1, 4], [2]]}.'


def by_id(records: Iterable[Mapping[str, Any]]) -> dict[str, Clusters]:
    """A predictor's records, as the metrics take them."""
    return {str(record["id"]): record["pred_clusters"] for record in records}


def sentences_of(article: Article, clusters: Clusters) -> list[dict[str, Any]]:
    """Each sentence with its event, counted from 1; None for one that is in no event."""
    events = {number: n for n, cluster in enumerate(clusters, start=1) for number in cluster}
    return [
        {"sentence_no": number, "event": events.get(number), "text": text}
        for number, text in zip(article.sentence_no, article.sentences, strict=True)
    ]


def read_clusters(path: Path) -> dict[str, Clusters]:
    """Read a prediction file into each article's clusters, keyed by its id as text."""
    first_line: dict[str, int] = {}

    def parse(record: Any, line: int) -> list[tuple[str, Clusters]]:
        row = fields.mapping(record, "the row")
        article = str(fields.identifier(fields.required(row, "id", _FORM), '"id"'))
        clusters = _clusters(fields.required(row, "pred_clusters", _FORM))
        if article in first_line:
            raise BadRow(
                f"article {article!r} was already predicted on line {first_line[article]}. "
                "Give each article one line that holds all its clusters."
            )
        first_line[article] = line
        return [(article, clusters)]

    return dict(parse_rows(json_records(path), parse, path))


def _clusters(value: Any) -> Clusters:
    clusters = [
        [fields.integer(each, "a sentence number") for each in fields.sequence(found, "a cluster")]
        for found in fields.sequence(value, '"pred_clusters"')
    ]
    if not all(clusters):
        raise BadRow("a cluster is empty. Leave it out.")
    for number, count in Counter(number for cluster in clusters for number in cluster).items():
        if count > 1:
            raise BadRow(f"sentence {number} is listed {count} times. Put it in one cluster, once.")
    return clusters
