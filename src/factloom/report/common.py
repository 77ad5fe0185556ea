"""The parts of a report that both tasks have."""

from typing import Any, NamedTuple

from factloom.report import parts
from factloom.report.findings import Findings
from factloom.report.published import PUBLISHED


class Dataset(NamedTuple):
    name: str
    catalog: str | None
    splits: dict[str, dict[str, int]]
    models: dict[str, Any]  # their settings
    findings: Findings
    significance: dict[str, Any]

    def study(self, name: str) -> dict[str, Any]:
        """What each model that had this study got."""
        return {model: found[name] for model, found in self.findings.items() if found[name]}

    def over_seeds(self, model: str, split: str, metric: str) -> list[float]:
        found = self.findings[model]
        each = (found["analysis"]["metrics"], *found["seeds"].values())
        return [score for metrics in each if (score := metrics[split][metric]) is not None]

    @property
    def split(self) -> str:
        return next(iter(self.study("analysis").values()))["split"]


def statistics(dataset: Dataset) -> list[parts.Table]:
    keys = list(dataset.splits["train"])
    rows = ([split, *counts.values()] for split, counts in dataset.splits.items())
    return parts.table("The data", "", ["Split", *(key.capitalize() for key in keys)], rows)


def curves(dataset: Dataset, title: str) -> list[parts.Plot]:
    lines = {
        model: [(point["recall"], point["precision"]) for point in found["pr_curve"]]
        for model, found in dataset.study("analysis").items()
    }
    return parts.plot(title, f"On the {dataset.split} split.", ("Recall", "Precision"), lines)


def published(dataset: Dataset) -> list[parts.Table]:
    remark = "Published figures, as fractions. They were not measured here."
    return [
        table
        for title, header, rows in PUBLISHED.get(dataset.catalog or "", ())
        for table in parts.table(
            title, remark, header, ([n, *(v / 100 for v in r)] for n, *r in rows)
        )
    ]
