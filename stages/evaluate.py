"""Predict a model's validation and test data, and score the predictions."""

from factloom.files import replacing_folder, write_json
from factloom.job import Job
from factloom.pipeline.stage import stage
from factloom.tasks import task_of


def main(job: Job) -> None:
    project = job.project
    with replacing_folder(project.predictions(job.name)) as predictions:
        results = task_of(job.task).evaluate(job, project.model(job.name), predictions)
    write_json(project.metrics(job.name), results.metrics)
    write_json(project.pr_curve(job.name), results.pr_curve)


if __name__ == "__main__":
    with stage() as job:
        main(job)
