"""What a flow run found, as Markdown. Text that may come from a user stands in code blocks."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from factloom.files import read_json, read_json_or
from factloom.project import Project

_ML_MODE = "?workflowType=machine_learning"  # or MLflow opens for GenAI, and shows no runs


class Report(NamedTuple):
    key: str  # the same in every run, so that Prefect shows a history
    title: str
    markdown: str


def verdict(
    project: Project, task: str, dataset: str, error: str | None, links: Sequence[str]
) -> Report:
    # A stage that broke before it reached a verdict has only its error to show.
    found = read_json_or(project.verdict(task, dataset), {})
    parts = ["**Failed.**" if error else "**Passed.**"]
    for heading, lines in (
        ("Errors", found.get("errors") or ([error] if error else [])),
        ("Warnings", found.get("warnings")),
    ):
        if lines:
            parts += [f"{heading}:", _verbatim("\n".join(lines))]
    if found.get("splits"):
        parts.append(_table(found["splits"]))
    return _report(f"validation-{task}-{dataset}", f"Validation of {dataset}", [*parts, *links])


def metrics(project: Project, model: str, links: Sequence[str]) -> Report:
    table = _table(read_json(project.metrics(model)))
    return _report(f"metrics-{model}", f"Metrics of {model}", [*links, table])


def decision(receipt: Mapping[str, Any], is_new: bool, links: Sequence[str]) -> Report:
    parts = [] if is_new else ["Nothing changed in this run. The last decision was:"]
    outcome = "not promoted" if receipt["outcome"] == "kept" else receipt["outcome"]
    parts += [f"**Version {receipt['version']}: {outcome}.**", receipt["reason"], *links]
    if receipt["evidence"]:
        parts.append(_verbatim(json.dumps(receipt["evidence"], indent=2, ensure_ascii=False)))
    name = receipt["name"]
    return _report(f"promotion-{name}", f"Promotion of {name}", parts)


def study(task: str, run: str, path: Path) -> Report:
    page = f"{run.removesuffix(_ML_MODE)}/artifacts/{path.name}{_ML_MODE}"
    parts = [f"[Open the report in MLflow]({page})", _verbatim(str(path))]
    return _report(f"report-{task}", f"Report on {task}", parts)


def news(summary: str, lists: Mapping[str, Sequence[str]]) -> Report:
    parts = (f"{name}:\n\n" + _verbatim("\n".join(lines)) for name, lines in lists.items() if lines)
    return _report("new-in-the-store", "New facts and events", [summary, *parts])


def run_url(mlflow: str, receipt: Mapping[str, Any]) -> str:
    return f"{mlflow}/#/experiments/{receipt['experiment_id']}/runs/{receipt['run_id']}{_ML_MODE}"


def _report(key: str, title: str, parts: Iterable[str]) -> Report:
    return Report(key.lower().replace("_", "-"), title, "\n\n".join(parts))


def _verbatim(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def _numbers(values: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    cells: dict[str, str] = {}
    for key, value in values.items():
        name = prefix + re.sub(r"[^\w .-]", "?", key)  # a key may be a user's label
        if isinstance(value, Mapping):
            cells |= _numbers(value, f"{name}.")
        elif isinstance(value, int | float):
            cells[name] = f"{value:.4f}" if isinstance(value, float) else f"{value:,}"
    return cells


def _table(splits: Mapping[str, Any]) -> str:
    columns = {name: _numbers(split) for name, split in splits.items() if isinstance(split, dict)}
    names = dict.fromkeys(name for cells in columns.values() for name in cells)
    rows = [["", *columns], ["---", *("--:" for _ in columns)]]
    rows += [[f"`{name}`", *(c.get(name, "-") for c in columns.values())] for name in names]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
