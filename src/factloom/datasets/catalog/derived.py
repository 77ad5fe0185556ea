"""From event chains over mentions to clusters of sentences, in the CASE format."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from factloom.datasets.readers.articles import as_row
from factloom.datasets.records import Article
from factloom.settings.datasets import Split

# Each undoes one habit of the corpora's tokenisers. They apply in this order.
_JOINS = [
    (r"``|''", '"'),
    (r" ([.,;:!?%)\]”])(?= |$)", r"\1"),
    (r" \.\.\.", "..."),
    (r"([(\[“‘¿¡]) ", r"\1"),
    (r"\$ (?=\d)", "$"),
    (r"(?<=\w) (['’]) ?(s|t|re|ve|ll|d|m)\b", r"\1\2"),
    (r"(?<=\w) n't\b", "n't"),
    (r"(?<=s) (['’])(?= |\])", r"\1"),
    (r"\. (?=com\b)", "."),
    (r"(?<=\b[A-Za-z]\.) (?=[A-Za-z]\.)", ""),
    (r"(?<=\d)([.:]) (?=\d)", r"\1"),
    (r"(?<=\d), (?=\d{3}\b)", ","),
    (r'" ?([^"]*?) ?"', r'"\1"'),
    (r'^" | "$', '"'),
    (r"(?<!\S)' ([^' ][^']*?) ?'(?!\w)", r"'\1'"),
]


def join_tokens(tokens: Iterable[str]) -> str:
    """Running text, without the spaces that a tokeniser puts around punctuation."""
    text = " ".join(" ".join(tokens).split())
    for pattern, replacement in _JOINS:
        text = re.sub(pattern, replacement, text)
    return text


def from_chains(
    id: int,
    texts: Mapping[int, str],
    chains: Mapping[str, set[int]],
    language: str,
    group: str,
) -> Article | None:
    """Put each event sentence in the one of its chains that covers the most sentences.

    `texts` and `chains` count sentences from 0. An article needs two event sentences.
    """
    chosen: dict[int, str] = {}
    for chain in sorted(chains, key=lambda name: (-len(chains[name]), min(chains[name]), name)):
        for sentence in chains[chain]:
            chosen.setdefault(sentence, chain)
    if len(chosen) < 2:
        return None
    order = sorted(chosen)
    clusters = defaultdict(list)
    for sentence in order:
        clusters[chosen[sentence]].append(sentence + 1)
    return Article(
        id=id,
        sentence_no=tuple(sentence + 1 for sentence in order),
        sentences=tuple(texts[sentence] for sentence in order),
        clusters=tuple(tuple(cluster) for cluster in clusters.values()),
        language=language,
        group=group,
    )


def by_split(articles: Iterable[tuple[Split, Article]]) -> dict[Split, list[Any]]:
    rows: dict[Split, list[Any]] = {"train": [], "val": [], "test": []}
    for split, article in articles:
        rows[split].append(as_row(article))
    return rows
