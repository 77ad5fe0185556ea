"""Log a model's run to MLflow, add a version if its weights are new, and promote it if it wins."""

from factloom.console import note
from factloom.files import write_json
from factloom.job import Job
from factloom.pipeline.stage import stage
from factloom.registry.registration import register


def main(job: Job) -> None:
    receipt = register(job)
    write_json(job.project.receipt(job.name), receipt)
    version = f" version {receipt['version']}" if receipt["version"] else ""
    note(f"{job.name}{version}: {receipt['outcome']}. {receipt['reason']}")


if __name__ == "__main__":
    with stage() as job:
        main(job)
