"""The ESCI paper's similarities between two sentences, as docs/models.md defines them."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from factloom.datasets.annotation import Analysis
from factloom.datasets.word_vectors import WordVectors
from factloom.events.context import Columns, Idf, cosines

# Stop words by part of speech, which means the same in every language.
_FUNCTION_WORDS = frozenset({"ADP", "AUX", "CCONJ", "DET", "PART", "PRON", "PUNCT", "SCONJ", "SYM"})
_MUTE_LABELS = frozenset({"det", "expl", "goeswith", "punct"})
_SAME_NAME = 90  # token_sort_ratio above this


def basic(texts: Sequence[str], analyses: Sequence[Analysis]) -> Columns:
    """For verbs, nouns and entities: how many match, and that as a Jaccard overlap."""
    kinds = {
        "verbs": [{w.lemma.lower() for w in each.words if w.tag == "VERB"} for each in analyses],
        "nouns": [{w.lemma.lower() for w in each.words if w.tag == "NOUN"} for each in analyses],
        "entities": [
            {text[start:end].lower() for start, end, _ in analysis.entities}
            for text, analysis in zip(texts, analyses, strict=True)
        ],
    }
    columns = {}
    for kind, sets in kinds.items():
        pairs = list(combinations(sets, 2))
        shared = np.array(
            [matching_names(a, b) if kind == "entities" else len(a & b) for a, b in pairs]
        )
        together = np.array([len(a) + len(b) for a, b in pairs]) - shared
        columns[f"basic.shared_{kind}"] = shared
        columns[f"basic.jaccard_of_{kind}"] = shared / np.maximum(together, 1)
    return columns


def matching_names(first: set[str], second: set[str]) -> int:
    """One to one, so that a Jaccard overlap cannot exceed 1."""
    from rapidfuzz import fuzz, process, utils
    from scipy.optimize import linear_sum_assignment

    ratios = process.cdist(
        list(first), list(second), scorer=fuzz.token_sort_ratio, processor=utils.default_process
    )
    return int((alike := ratios > _SAME_NAME)[linear_sum_assignment(alike, maximize=True)].sum())


def content_words(analysis: Analysis) -> list[str]:
    return [word.text.lower() for word in analysis.words if word.tag not in _FUNCTION_WORDS]


def extended(
    analyses: Sequence[Analysis], tags: Sequence[str], idf: Idf, vectors: WordVectors
) -> Columns:
    pairs = np.triu_indices(len(analyses), 1)
    rows = [[vectors.rows.get(word.text.lower()) for word in each.words] for each in analyses]
    sums = np.array([vectors.table[[n for n in row if n is not None]].sum(axis=0) for row in rows])
    kernels = [bigram_kernel(*pair) for pair in combinations(analyses, 2)]
    columns = {
        "extended.word_vectors": cosines(sums)[pairs],
        "extended.tf_idf": idf.cosines([content_words(each) for each in analyses])[pairs],
        "extended.bigram_kernel": np.array(kernels),
    }
    for tag in tags:
        sets = combinations([_words_of(tag, each) for each in analyses], 2)
        overlaps = [len(a & b) / math.sqrt(len(a) * len(b) or 1) for a, b in sets]
        columns[f"extended.{tag}"] = np.array(overlaps)
    return columns


def _words_of(tag: str, analysis: Analysis) -> set[str]:
    spans = [(start, end) for start, end, kind in analysis.entities if kind == tag]
    return {
        word.text.lower()
        for word in analysis.words
        if word.tag == tag or any(start <= word.start < end for start, end in spans)
    }


def bigram_kernel(first: Analysis, second: Analysis) -> float:
    """Özateş et al. (2016). Counted, since going through all pairs of triples is quadratic."""

    def tallies(analysis: Analysis) -> Counter[tuple[str, ...]]:
        # Half a point for an equal word or head, and the other half if the labels agree too.
        return Counter(
            key
            for word in analysis.words
            if word.label.partition(":")[0] not in _MUTE_LABELS
            for role, text in (("word", word.text.lower()), ("head", word.head.lower()))
            for key in ((role, text), (role, text, word.label))
        )

    ours, theirs = tallies(first), tallies(second)
    points = sum(count * theirs[key] for key, count in ours.items()) / 2
    return points / (len(first.words) + len(second.words) or 1)
