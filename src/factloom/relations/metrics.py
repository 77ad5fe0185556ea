"""Bag-level metrics as docs/metrics.md defines them, their baseline, and tests between systems."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from factloom.console import warn
from factloom.datasets.records import NA, RelationExample
from factloom.errors import InputError
from factloom.learning.significance import mcnemar, paired_bootstrap
from factloom.relations.predictions import UNLISTED, Scores
from factloom.text.tally import Tally

# The relations that hold for each (head id, tail id); an NA bag has none.
Gold = dict[tuple[str, str], frozenset[str]]

CUTOFFS = (100, 200, 300)


class _Table(NamedTuple):
    """Gold and predictions side by side: bags in sorted order, relations sorted by name."""

    pairs: list[tuple[str, str]]
    truth: np.ndarray  # (bags, relations), bool
    values: np.ndarray  # (bags, relations)


class _Ranking(NamedTuple):
    """The candidates from the highest score down."""

    bags: np.ndarray  # (candidates,), rows of the table
    values: np.ndarray  # (candidates,)
    hits: np.ndarray  # the ranks, counted from 1, of the candidates that are gold facts


def gold_facts(mentions: Iterable[RelationExample]) -> Gold:
    """Unite the labels of each bag's rows."""
    labels: dict[tuple[str, str], set[str]] = {}
    for mention in mentions:
        if not mention.relations:
            raise InputError(
                f"{mention.source} line {mention.line}: the row has no relation. "
                f"Gold data needs a label on every row; write {NA} where no relation holds."
            )
        labels.setdefault(mention.pair, set()).update(mention.relations)
    return {pair: frozenset(found - {NA}) for pair, found in labels.items()}


def score(gold: Gold, scores: Scores, threshold: float = 0.5) -> dict[str, float | None]:
    """Every metric, or None where one is undefined. A score above `threshold` is positive."""
    table = _align(gold, scores)
    ranking = _rank(table)
    facts = int(table.truth.sum())
    precisions = {
        f"p_at_{cutoff}": int((ranking.hits <= cutoff).sum()) / cutoff
        for cutoff in CUTOFFS
        if cutoff <= len(ranking.values)
    }
    complete = len(precisions) == len(CUTOFFS)
    micro_f1, macro_f1 = _f1(table.truth, table.values > threshold)
    return {
        "auc": _area(ranking.hits, facts) if facts else None,
        **{f"p_at_{cutoff}": precisions.get(f"p_at_{cutoff}") for cutoff in CUTOFFS},
        "p_at_m": sum(precisions.values()) / len(CUTOFFS) if complete else None,
        "micro_f1": micro_f1,
        "macro_f1": macro_f1,
        "max_micro_f1": _best_f1(ranking, facts) if facts else None,
    }


def by_relation(gold: Gold, scores: Scores, threshold: float) -> dict[str, dict[str, float | None]]:
    """Each relation's number of gold facts, and its F1."""
    table = _align(gold, scores)
    relations = sorted(set(scores.relations).union(*gold.values()))
    columns = zip(relations, table.truth.T, (table.values > threshold).T, strict=True)
    return {
        name: {"facts": int(truth.sum()), "f1": _f1(truth[:, None], positive[:, None])[0]}
        for name, truth, positive in columns
    }


def pr_curve(gold: Gold, scores: Scores, points: int = 200) -> list[dict[str, float]]:
    """At most `points` points of the precision-recall curve, evenly spaced in recall."""
    table = _align(gold, scores)
    hits = _rank(table).hits
    facts = int(table.truth.sum())
    found = np.linspace(len(hits), 1, min(points, len(hits))).round().astype(int)[::-1]
    return [{"recall": n / facts, "precision": n / int(hits[n - 1])} for n in found.tolist()]


def resampled_auc(gold: Gold, scores: Scores) -> Callable[[np.ndarray], float]:
    """The AUC as a function of how many times each bag of `sorted(gold)` is drawn."""
    table = _align(gold, scores)
    ranking = _rank(table)
    facts_in_bag = table.truth.sum(axis=1)
    # Cut the ranking into runs that each end at a hit. What follows the last adds no area.
    bounds = np.concatenate([[0], ranking.hits])
    bags, hit_bags = ranking.bags[: bounds[-1]], ranking.bags[ranking.hits - 1]

    def auc(multiplicities: np.ndarray) -> float:
        facts = int(multiplicities @ facts_in_bag)
        if not facts:
            return math.nan
        copies = multiplicities[hit_bags]
        run_lengths = np.add.reduceat(multiplicities[bags], bounds[:-1])
        misses_above = np.repeat(np.cumsum(run_lengths - copies), copies)
        return _area(misses_above + np.arange(1, len(misses_above) + 1), facts)

    return auc


def decisions(
    gold: Gold, systems: Iterable[Scores], thresholds: Iterable[float]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Which candidates are gold, and which each system accepts, all on one grid."""
    listed = list(systems)
    relations = {name for scores in listed for name in scores.relations}
    tables = [_align(gold, scores, relations) for scores in listed]
    return tables[0].truth, [t.values > limit for t, limit in zip(tables, thresholds, strict=True)]


def _align(gold: Gold, scores: Scores, more_relations: Iterable[str] = ()) -> _Table:
    row_of = {(str(head), str(tail)): row for row, (head, tail) in enumerate(scores.pairs)}
    if len(row_of) < len(scores.pairs):
        raise InputError("the predictions score a pair twice. Give each pair one row of scores.")
    _refuse(row_of.keys() - gold.keys(), "is predicted but is not in the gold data")
    _refuse(gold.keys() - row_of.keys(), "is in the gold data but has no prediction")

    pairs = sorted(gold)
    relations = sorted(set(scores.relations).union(more_relations, *gold.values()))
    column_of = {name: column for column, name in enumerate(relations)}
    truth = np.zeros((len(pairs), len(relations)), dtype=bool)
    for row, pair in enumerate(pairs):
        for name in gold[pair]:
            truth[row, column_of[name]] = True
    values = np.full(truth.shape, UNLISTED)
    rows = [row_of[pair] for pair in pairs]
    values[:, [column_of[name] for name in scores.relations]] = scores.values[rows]
    return _Table(pairs, truth, values)


def _refuse(pairs: set[tuple[str, str]], fault: str) -> None:
    if pairs:
        rest = f" (and {len(pairs) - 1:,} more)" if len(pairs) > 1 else ""
        raise InputError(
            f"the pair {min(pairs)}{rest} {fault}. Predict on the same file that you score against."
        )


def _rank(table: _Table) -> _Ranking:
    # Ties go by a hash of the ids. The ids themselves would leak: datasets often number their
    # entities one relation after another.
    digests = [hashlib.sha256(ascii(pair).encode()).digest() for pair in table.pairs]
    shuffled = np.array(sorted(range(len(digests)), key=digests.__getitem__), dtype=np.intp)
    values = table.values[shuffled].ravel()
    order = np.argsort(-values, kind="stable")[: np.count_nonzero(values != UNLISTED)]
    hits = np.flatnonzero(table.truth[shuffled].ravel()[order]) + 1
    return _Ranking(shuffled[order // table.values.shape[1]], values[order], hits)


def _area(hits: np.ndarray, facts: int) -> float:
    """The trapezoid area under the curve. Recall moves only at a hit, by 1 / facts."""
    found = np.arange(1, len(hits) + 1)
    later = hits > 1  # rank 1 has no point before it
    found, hits = found[later], hits[later]
    return float((found / hits + (found - 1) / (hits - 1)).sum() / (2 * facts))


def _f1(truth: np.ndarray, positive: np.ndarray) -> tuple[float | None, float | None]:
    """Micro- and macro-averaged F1."""
    doubled = 2 * (truth & positive).sum(axis=0)
    total = truth.sum(axis=0) + positive.sum(axis=0)
    if not total.any():
        return None, None
    return float(doubled.sum() / total.sum()), float((doubled / np.maximum(total, 1)).mean())


def _best_f1(ranking: _Ranking, facts: int) -> float:
    """The highest micro-F1 of any threshold. No threshold separates equal scores."""
    ascending = -ranking.values
    accepted = np.searchsorted(ascending, ascending[ranking.hits - 1], side="right")
    found = np.searchsorted(ranking.hits, accepted, side="right")
    return float((2 * found / (accepted + facts)).max(initial=0))


def frequency_baseline(train: Gold, gold: Gold) -> Scores:
    """Score every bag of `gold` with each relation's share of the training bags."""
    counts = Counter(name for labels in train.values() for name in labels)
    relations = sorted(counts)
    priors = np.array([counts[name] / len(train) for name in relations])
    return Scores(list(gold), relations, np.tile(priors, (len(gold), 1)))


def compare(gold: Gold, a: Scores, b: Scores, thresholds: Sequence[float]) -> dict[str, Any]:
    """Test whether two systems' scores really differ."""
    truth, (says_a, says_b) = decisions(gold, (a, b), thresholds)
    return {
        "mcnemar": asdict(mcnemar(says_a[truth], says_b[truth])),
        "mcnemar_all_candidates": asdict(mcnemar(says_a == truth, says_b == truth)),
        "auc": asdict(paired_bootstrap(resampled_auc(gold, a), resampled_auc(gold, b), len(gold))),
    }


def warn_of_unscored(gold: Gold, scores: Scores, path: Path) -> None:
    """Gold relations that the predictions never score only lower the metrics."""
    facts = Counter(relation for relations in gold.values() for relation in relations)
    unscored = sorted(facts.keys() - set(scores.relations))
    if unscored and len(unscored) == len(facts):
        warn(
            f"{path} and the gold file share no relation. The gold has {Tally(unscored)} and the "
            f"predictions have {Tally(scores.relations)}. Give them the same names."
        )
    elif unscored:
        named = (f"{name!r} ({facts[name]:,} fact{'s' * (facts[name] > 1)})" for name in unscored)
        warn(f"{path} never scores these gold relations, so all are missed: {', '.join(named)}.")
