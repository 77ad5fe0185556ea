"""Whether two systems' relation scores really differ."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from factloom.learning.significance import mcnemar, paired_bootstrap
from factloom.relations.metrics import Gold, decisions, resampled_auc
from factloom.relations.predictions import Scores


def compare(gold: Gold, a: Scores, b: Scores, thresholds: Sequence[float]) -> dict[str, Any]:
    truth, (says_a, says_b) = decisions(gold, (a, b), thresholds)
    return {
        "mcnemar": asdict(mcnemar(says_a[truth], says_b[truth])),
        "mcnemar_all_candidates": asdict(mcnemar(says_a == truth, says_b == truth)),
        "auc": asdict(paired_bootstrap(resampled_auc(gold, a), resampled_auc(gold, b), len(gold))),
    }
