"""Features that see the article around a pair, and need no tagger. Each is a column over pairs."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from factloom.datasets.records import Article
from factloom.events.wording import weekday_named

Columns = dict[str, np.ndarray]  # by GROUP.NAME

_WORD = re.compile(r"\w+")
_STEM = 5  # letters, which is enough to join most inflections in en, es and pt


@dataclass(frozen=True)
class Idf:
    """How rare each term is among some sentences."""

    sentences: int
    counts: Mapping[str, int]

    @classmethod
    def fit(cls, sentences: Iterable[Iterable[str]]) -> Self:
        listed = [sorted(set(terms)) for terms in sentences]
        return cls(len(listed), Counter(term for terms in listed for term in terms))

    def cosines(self, sentences: Sequence[Iterable[str]]) -> np.ndarray:
        """(sentences, sentences): the cosines of their TF-IDF vectors."""
        counted = [Counter(terms) for terms in sentences]
        terms = {term: n for n, term in enumerate(dict.fromkeys(t for c in counted for t in c))}
        vectors = np.zeros((len(counted), len(terms)))
        for row, counts in enumerate(counted):
            for term, count in counts.items():
                rarity = math.log((1 + self.sentences) / (1 + self.counts.get(term, 0))) + 1
                vectors[row, terms[term]] = count * rarity
        return cosines(vectors)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)


def cosines(vectors: np.ndarray) -> np.ndarray:
    """Between all rows; 0 for a row of zeros."""
    units = unit_rows(vectors)
    return units @ units.T


def stems(text: str) -> list[str]:
    return [word[:_STEM] for word in _WORD.findall(text.casefold())]


def letters(text: str) -> list[str]:
    """Runs of four characters, which also match within words and across them."""
    folded = text.casefold()
    return sorted({folded[start : start + 4] for start in range(len(folded) - 3)})


def names(text: str) -> set[str]:
    """The capitalised words after the first."""
    return {word for word in _WORD.findall(text)[1:] if word[0].isupper()}


def position(article: Article) -> Columns:
    size = len(article.sentences)
    first, second = np.triu_indices(size, 1)
    numbers = np.array(article.sentence_no, dtype=float)
    gap = numbers[second] - numbers[first]
    lengths = np.log1p([len(_WORD.findall(text)) for text in article.sentences])
    return {
        "position.first_two": second == 1,
        "position.with_the_first": first == 0,
        "position.with_the_second": first == 1,
        "position.with_the_last": second == size - 1,
        "position.adjacent": gap == 1,
        "position.distance": np.log(gap),
        "position.event_sentences_between": np.log(second - first),
        "position.of_the_earlier": np.log1p(numbers[first].clip(min=0)),
        "position.of_the_later": np.log1p(numbers[second].clip(min=0)),
        "position.article_size": np.full(len(first), math.log(size)),
        "position.earlier_length": lengths[first],
        "position.later_length": lengths[second],
    }


def overlap(article: Article, of_stems: Idf, of_letters: Idf) -> Columns:
    """Shared words, names and numbers."""
    texts, pairs = article.sentences, np.triu_indices(len(article.sentences), 1)
    unweighted = Idf(0, {})
    numbers = [set(re.findall(r"\d+", text)) for text in texts]
    has_number = np.array([bool(each) for each in numbers])
    shared_numbers = unweighted.cosines(numbers)
    other_numbers = np.outer(has_number, has_number) & (shared_numbers == 0)
    return {
        **in_context("words", of_stems.cosines([stems(text) for text in texts])),
        **in_context("letters", of_letters.cosines([letters(text) for text in texts])),
        "words.shared_names": unweighted.cosines([names(text) for text in texts])[pairs],
        "words.shared_numbers": shared_numbers[pairs],
        "words.other_numbers": other_numbers[pairs],
    }


def days(article: Article) -> Columns:
    """Whether the two sentences name one weekday or two, and how those stand to the first named."""
    named = np.array([weekday_named(text) for text in article.sentences], dtype=float)  # or NaN
    first, second = np.triu_indices(len(named), 1)
    apart = np.abs(named[first] - named[second])
    lead = next(iter(named[~np.isnan(named)]), np.nan)
    is_other_day = np.abs(named - lead) > 0  # a sentence that names none is of the lead's day
    return {
        "words.same_weekday": apart == 0,
        "words.other_weekday": apart > 0,
        "words.one_of_another_day": is_other_day[first] != is_other_day[second],
    }


def in_context(measure: str, similarity: np.ndarray) -> Columns:
    """A pair's similarity, and how the rest of the article stands to its two sentences."""
    size = len(similarity)
    first, second = np.triu_indices(size, 1)
    others = similarity * (1 - np.eye(size))
    own, means, best = others[first, second], others.sum(1) / max(size - 1, 1), others.max(1)
    bridges = np.array([np.minimum(row, others).max(axis=1) for row in others])
    neighbours = {
        "through_a_third": bridges[first, second],
        "before_the_later": others[first, second - 1],
        "after_the_earlier": others[first + 1, second],
        "less_central": np.minimum(means[first], means[second]),
        "more_central": np.maximum(means[first], means[second]),
        "below_the_earliers_best": best[first] - own,
        "below_the_laters_best": best[second] - own,
        "later_with_the_first": others[0, second],
    }
    named = {f"neighbours.{measure}_{name}": column for name, column in neighbours.items()}
    return {f"{measure}.cosine": own, **named}


def content(vectors: np.ndarray, prefix: str = "") -> Columns:
    """The vectors of the two sentences, a column a dimension."""
    places = zip(("earlier", "later"), np.triu_indices(len(vectors), 1), strict=True)
    return {
        f"content.{prefix}{role}_{dimension}": column
        for role, rows in places
        for dimension, column in enumerate(vectors[rows].T)
    }
