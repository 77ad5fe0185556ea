"""Warnings about gold relations that predictions never score, which only lower the metrics."""

from collections import Counter
from pathlib import Path

from factloom.console import warn
from factloom.relations.metrics import Gold
from factloom.relations.predictions import Scores
from factloom.text.tally import Tally


def warn_of_unscored(gold: Gold, scores: Scores, path: Path) -> None:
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
