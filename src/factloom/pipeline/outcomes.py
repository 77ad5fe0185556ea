"""What a run's stages left behind, as the flow's notifications and artifacts."""

from collections.abc import Iterator, Mapping
from typing import Any

from factloom import access
from factloom.files import read_json
from factloom.pipeline.graph import Stage
from factloom.project import Project
from factloom.report import markdown
from factloom.report.markdown import Report
from factloom.settings.params import TASKS, Params


def promotion_by(project: Project, params: Params, stage: Stage) -> tuple[str, str] | None:
    if not (won := [r for r in _receipts(project, stage) if r["outcome"] in ("first", "promoted")]):
        return None
    subjects = (f"{r['name']} version {r['version']} is the new champion" for r in won)
    reasons = (f"{r['reason']}\n{_url(project, params, r)}" for r in won)
    return "; ".join(subjects), "\n".join(reasons)


def reports(
    project: Project,
    params: Params,
    stages: list[Stage],
    ran: Mapping[str, bool],
    errors: Mapping[str, str],
) -> Iterator[Report]:
    def link(receipt: Mapping[str, Any]) -> str:
        return f"[MLflow run of {receipt['name']}]({_url(project, params, receipt)})"

    for task in TASKS:
        section = params.of(task)
        registered = (name for name in section.models if f"{task}-register@{name}" in ran)
        links = {name: [link(read_json(project.receipt(name)))] for name in registered}
        for name in section.datasets:
            if (check := f"{task}-validate@{name}") in ran or check in errors:
                users = [links[n][0] for n in links if section.models[n].dataset == name]
                yield markdown.verdict(project, task, name, errors.get(check), users)
        for name in section.models:
            if f"{task}-evaluate@{name}" in ran:
                yield markdown.metrics(project, name, links.get(name, []))
        if f"{task}-report" in ran and (logged := read_json(project.report_receipt(task))):
            yield markdown.study(task, _url(project, params, logged), project.report(task))
    for stage in (each for each in stages if each.name in ran):
        for receipt in _receipts(project, stage):
            if receipt["outcome"] != "entered":
                yield markdown.decision(receipt, ran[stage.name], [link(receipt)])


def _receipts(project: Project, stage: Stage) -> list[Any]:
    if stage.task and stage.key and stage.kind == "contest":
        return [read_json(project.contest_receipt(stage.task, stage.key))]
    return [read_json(project.receipt(stage.key))] if stage.key and stage.kind == "register" else []


def _url(project: Project, params: Params, receipt: Mapping[str, Any]) -> str:
    mlflow = access.named_mlflow() or access.running(project).get("mlflow")
    return markdown.run_url(mlflow or access.local(params.servers.mlflow_port), receipt)
