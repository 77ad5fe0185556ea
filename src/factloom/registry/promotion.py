"""The rule that decides whether a challenger takes the champion's place."""

from dataclasses import dataclass, field
from typing import Any, Literal

from factloom.learning.significance import Difference
from factloom.settings.operations import PromotionSettings

Outcome = Literal[
    "first", "weak", "promoted", "kept", "waiting", "unchanged", "experiment", "entered"
]


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    reason: str
    evidence: dict[str, Any] = field(default_factory=dict)


def judge(difference: Difference, metric: str, settings: PromotionSettings) -> tuple[Outcome, str]:
    """`difference` has the champion first and the challenger second."""
    if difference.low is None or difference.high is None:
        return "kept", f"The validation data gives no {metric}, so the champion stays."
    measured = (
        f"Validation {metric} {difference.second:.4f} against the champion's "
        f"{difference.first:.4f}; the {settings.confidence:.0%} interval of the gain is "
        f"[{difference.low:+.4f}, {difference.high:+.4f}]"
    )
    if difference.low <= settings.margin:
        return "kept", f"{measured}, not above the margin of {settings.margin:g}."
    if settings.mode == "manual":
        return "waiting", f"{measured}, above the margin. Promotion is set to manual."
    return "promoted", f"{measured}, above the margin of {settings.margin:g}."
