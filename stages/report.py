"""Test each model against its dataset's first, write the task's report, and log it to MLflow."""

from dataclasses import replace

from factloom.console import note
from factloom.datasets.tables import labelled_split
from factloom.files import read_json_or, replacing_folder, write_json
from factloom.job import Job
from factloom.pipeline.graph import link_weights
from factloom.pipeline.inputs import results_digest
from factloom.pipeline.stage import stage
from factloom.registry.tracking import log_report
from factloom.report.findings import read_findings
from factloom.report.page import write_report
from factloom.tasks import task_of


def is_studied(model: Job) -> bool:
    """Whether its findings are of today's data and settings. A run may have left it out."""
    analysis = read_json_or(model.findings / "analysis.json", {})
    return analysis.get("results_sha256") == results_digest(model)


def main(job: Job) -> None:
    project, task = job.project, job.task
    studied = [name for name in job.section.models if is_studied(replace(job, name=name))]
    if others := [name for name in job.section.models if name not in studied]:
        note(f"The report leaves out what is not up to date: {', '.join(others)}.")
    job = job.with_models(studied)

    with replacing_folder(project.significance(task, "any").parent) as out:
        (out / ".keep").write_text("The significance tests of each dataset.\n", encoding="utf-8")
        for dataset in (replace(job, name=name) for name in job.section.datasets):
            if models := list(dataset.models):
                split = labelled_split(project.corpus(task, dataset.name))
                tests = task_of(task).compare(dataset, read_findings(dataset, models), split)
                write_json(out / f"{dataset.name}.json", {"reference": models[0], **tests})

    datasets = write_report(job)
    write_json(project.report_receipt(task), log_report(job, datasets) if datasets else {})
    link_weights(project, studied)  # by now DVC has copied them into its cache


if __name__ == "__main__":
    with stage() as job:
        main(job)
