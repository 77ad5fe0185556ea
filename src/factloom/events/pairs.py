"""Every pair of an article's sentences, as token ids."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import TypeAdapter

from factloom.datasets.records import Article
from factloom.events.clustering import linked
from factloom.files import read_json, write_json_lines
from factloom.learning.batching import Example, Ragged
from factloom.learning.digests import digest
from factloom.learning.vocabulary import SpecialIds, Vocabulary

_CHUNK = 1024  # articles tokenised at a time

UNKNOWN = -1  # the label of a pair that nobody judged


@dataclass(frozen=True, kw_only=True)
class Pair(Example):
    tags: np.ndarray | None = None  # each token's part of speech; -1 for [CLS] and [SEP]
    features: np.ndarray | None = None


@dataclass(frozen=True)
class Pairs:
    articles: list[Article]
    sentences: Ragged  # of all articles, one after another
    tags: Ragged | None = None  # beside `sentences`
    features: np.ndarray | None = None  # (pairs, features)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def rows(self) -> np.ndarray:
        """(pairs, 2) rows of `sentences`: by article, and then in `combinations` order."""
        sizes = [len(article.sentences) for article in self.articles]
        starts = np.cumsum([0, *sizes])
        blocks = (np.transpose(np.triu_indices(n, 1)) + starts[i] for i, n in enumerate(sizes))
        return np.concatenate([np.zeros((0, 2), dtype=int), *blocks])

    @cached_property
    def same_event(self) -> np.ndarray:
        """1, 0 or UNKNOWN for each pair. A reviewer's answer overrules the clusters."""
        links: list[int] = []
        for article in self.articles:
            labels = dict.fromkeys(combinations(article.sentence_no, 2), UNKNOWN)
            if article.clusters is not None:
                labels = dict(
                    zip(labels, linked(article.sentence_no, article.clusters), strict=True)
                )
            labels |= {(first, second): same for first, second, same in article.answers}
            links += labels.values()
        return np.array(links, dtype=np.int64)

    @cached_property
    def sample_weight(self) -> np.ndarray:
        """Each pair's weight in fitting: 1 on average, and 0 with no label.

        The metrics count sentences, so a long article's many pairs must not outweigh the rest.
        """
        sizes, known = [len(a.sentences) for a in self.articles], self.same_event != UNKNOWN
        sample_weight = 1 / np.repeat(sizes, [math.comb(size, 2) for size in sizes])
        return sample_weight * (known / sample_weight[known].mean())

    def example(
        self, pair: int, special: SpecialIds, max_length: int, target: np.ndarray | None = None
    ) -> Pair:
        """[CLS] first [SEP] second [SEP]. When they do not fit, the longer gives way first."""
        first, second = (self.sentences[row] for row in self.rows[pair])
        room = max_length - 3
        first = first[: max(room - len(second), room // 2)]
        second = second[: room - len(first)]
        ids = np.concatenate(
            [[special.start], first, [special.separator], second, [special.separator]]
        )
        positions = np.arange(len(ids))
        segments, tags = (positions > len(first) + 1).astype(int), None
        if self.tags is not None:
            of_first, of_second = (self.tags[row] for row in self.rows[pair])
            tags = np.concatenate(
                [[-1], of_first[: len(first)], [-1], of_second[: len(second)], [-1]]
            )
        features = None if self.features is None else self.features[pair]
        return Pair(ids, positions, segments, len(ids), target, tags=tags, features=features)

    def digest(self) -> str:
        added = None if self.tags is None else self.tags.values, self.features
        tokens = self.sentences.values, self.sentences.offsets
        return digest(
            *tokens, self.rows, self.same_event, *(a.ravel() for a in added if a is not None)
        )

    def save(self, folder: Path) -> None:
        write_json_lines(folder / "articles.json", [[a._asdict() for a in self.articles]])
        self.sentences.save(folder, "sentences")

    @classmethod
    def load(cls, folder: Path) -> Self:
        articles = TypeAdapter(list[Article]).validate_python(read_json(folder / "articles.json"))
        return cls(articles, Ragged.load(folder, "sentences"))


def gather(articles: Iterable[Article], vocabulary: Vocabulary) -> Pairs:
    listed = list(articles)
    chunks = (listed[start : start + _CHUNK] for start in range(0, len(listed), _CHUNK))
    texts = ([text for article in chunk for text in article.sentences] for chunk in chunks)
    return Pairs(listed, Ragged.of(ids for chunk in texts for ids in vocabulary.encode(chunk)))


def identifying_text(article: Article) -> tuple[str, ...]:
    """The sentences by which a model knows that it trained on an article."""
    return article.sentences or tuple(text for _, text in article.others or ())
