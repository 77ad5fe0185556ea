"""Register the winner of each of a dataset's contests."""

from factloom.console import note
from factloom.files import write_json
from factloom.pipeline.stage import stage

if __name__ == "__main__":
    with stage() as job:
        receipts = []
        if job.section.contests_of(job.name):
            from factloom.registry.registration import register_winners

            receipts = register_winners(job)
        write_json(job.project.contest_receipts(job.task, job.name), receipts)
        for receipt in receipts:
            note(f"{receipt['name']}: {receipt['outcome']}. {receipt['reason']}")
