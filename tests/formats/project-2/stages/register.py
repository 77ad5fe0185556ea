"""Log a model to MLflow, register it, and decide whether it becomes the champion."""

from factloom.console import note
from factloom.files import write_json
from factloom.ops.stage import stage

if __name__ == "__main__":
    with stage() as job:
        from factloom.ops.registration import register

        receipt = register(job)
        write_json(job.project.receipt(job.name), receipt)
        version = f" version {receipt['version']}" if receipt["version"] else ""
        note(f"{job.name}{version}: {receipt['outcome']}. {receipt['reason']}")
