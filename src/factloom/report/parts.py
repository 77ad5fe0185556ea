"""The tables and plots of a report, with those that both tasks have."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from factloom.report.findings import DatasetResults
from factloom.report.published import PUBLISHED

TESTS = (
    "McNemar counts, beside each name, the cases that it alone gets right. "
    "The p-values have Holm's correction; the 95% intervals have none."
)


class Table(NamedTuple):
    title: str
    remark: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Plot(NamedTuple):
    title: str
    remark: str
    source: str  # a data URI, so that the labels of the picture cannot become markup


def table(
    title: str, remark: str, header: Sequence[str], rows: Iterable[Sequence[Any]]
) -> list[Table]:
    """Nothing when there is no row."""
    cells = [[cell(value) for value in row] for row in rows]
    return [Table(title, remark, header, cells)] if cells else []


def cell(value: Any) -> str:
    if isinstance(value, Mapping):  # a spread
        return cell(value["mean"]) + ("" if value["sd"] is None else f" ± {value['sd']:.3f}")
    if isinstance(value, float):
        return f"{value:.3f}"
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def interval(test: Mapping[str, Any]) -> str:
    if test["low"] is None:
        return "–"
    return f"{test['difference']:+.3f} [{test['low']:+.3f}, {test['high']:+.3f}]"


def p_value(test: Mapping[str, Any]) -> str:
    return "–" if test.get("p_holm") is None else f"{test['p_holm']:.2g}"


def mcnemar(test: Mapping[str, Any], first: str, second: str) -> str:
    """Of a test of `second` against `first`."""
    return f"{second} {test['only_b']:,} : {test['only_a']:,} {first}, p = {p_value(test)}"


def plot(
    title: str,
    remark: str,
    axes: tuple[str, str],
    lines: Mapping[str, Sequence[tuple[float, float | None]]],
) -> list[Plot]:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    if not (drawn := {name: points for name, points in lines.items() if points}):
        return []
    with rc_context({"svg.hashsalt": "factloom", "svg.fonttype": "none", "font.size": 9}):
        figure = Figure(figsize=(5.6, 3.4), layout="constrained")
        canvas = figure.subplots()
        for n, (name, points) in enumerate(drawn.items()):
            style = ("-", "--", ":")[n // 10 % 3] + "o" * (len(points) < 10)
            canvas.plot(*zip(*points, strict=True), style, label=name, linewidth=1.3, markersize=3)
        canvas.set(xlabel=axes[0], ylabel=axes[1], ylim=(0, 1.02))
        canvas.locator_params("x", integer=all(type(x) is int for x, _ in points))
        canvas.spines[["top", "right"]].set_visible(False)
        canvas.grid(alpha=0.25)
        figure.legend(loc="outside right upper", frameon=False)
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    encoded = base64.b64encode(svg.getvalue()).decode()
    return [Plot(title, remark, f"data:image/svg+xml;base64,{encoded}")]


def statistics(dataset: DatasetResults) -> list[Table]:
    keys = list(dataset.splits["train"])
    rows = ([split, *counts.values()] for split, counts in dataset.splits.items())
    return table("The data", "", ["Split", *(key.capitalize() for key in keys)], rows)


def curves(dataset: DatasetResults, title: str) -> list[Plot]:
    lines = {
        model: [(point["recall"], point["precision"]) for point in found["pr_curve"]]
        for model, found in dataset.study("analysis").items()
    }
    return plot(title, f"On the {dataset.split} split.", ("Recall", "Precision"), lines)


def published(dataset: DatasetResults) -> list[Table]:
    remark = "Published figures, as fractions. They were not measured here."
    return [
        each
        for title, header, rows in PUBLISHED.get(dataset.catalog or "", ())
        for each in table(title, remark, header, ([n, *(v / 100 for v in r)] for n, *r in rows))
    ]
