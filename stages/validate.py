"""Check a dataset with Great Expectations, and write its splits as Parquet tables if it passes."""

from factloom.datasets.validation.corpus import validate
from factloom.job import Job
from factloom.pipeline.stage import naming_own_files, stage


def main(job: Job) -> None:
    project, task, name = job.project, job.task, job.name
    rows = project.labelled(name) if job.dataset.articles else project.raw(task, name)
    with naming_own_files(job):
        validate(
            task,
            rows,
            project.corpus(task, name),
            project.verdict(task, name),
            project.data_docs(task, name),
        )


if __name__ == "__main__":
    with stage() as job:
        main(job)
