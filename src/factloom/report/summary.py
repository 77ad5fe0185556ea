"""A project's results in one line a model."""

from typing import Any

from factloom.files import read_json
from factloom.project import Project
from factloom.settings.params import TASKS, Params
from factloom.tasks import task_of


def summarise(project: Project, params: Params) -> list[dict[str, Any]]:
    """Each evaluated model's main score on test data, or on validation data if there is none."""
    rows = []
    for task in TASKS:
        for name, model in params.of(task).models.items():
            if not project.metrics(name).exists():
                continue
            metrics = read_json(project.metrics(name))
            receipt = read_json(project.receipt(name)) if project.receipt(name).exists() else {}
            if receipt.get("outcome") == "entered":
                path = project.contest_receipts(task, str(model.dataset))
                won = [r for r in read_json(path) if r["model"] == name] if path.exists() else []
                outcome = ", ".join(f"{r['outcome']} as {r['name']}" for r in won) or "entered"
                receipt = {"version": won[0]["version"] if won else None, "outcome": outcome}
            split = "test" if "test" in metrics else "val"
            baselines = [s for s in metrics[split]["baselines"].values() if s is not None]
            rows.append(
                {
                    "name": name,
                    "task": task,
                    "dataset": model.dataset,
                    "metric": f"{split} {task_of(task).METRIC}",
                    "score": metrics[split][task_of(task).METRIC],
                    "baseline": max(baselines, default=None),
                    "version": receipt.get("version"),
                    "decision": receipt.get("outcome"),
                }
            )
    return rows
