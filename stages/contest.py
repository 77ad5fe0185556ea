"""Register the best entrant of a contest under the contest's name."""

from factloom.console import note
from factloom.files import write_json
from factloom.job import Job
from factloom.pipeline.stage import stage
from factloom.registry.registration import register_winner


def main(job: Job) -> None:
    receipt = register_winner(job)
    write_json(job.project.contest_receipt(job.task, job.name), receipt)
    note(f"{job.name}: {receipt['outcome']}. {receipt['reason']}")


if __name__ == "__main__":
    with stage() as job:
        main(job)
