"""Test a model's robustness, if `studies` asks for it."""

from factloom.files import write_json
from factloom.pipeline.stage import stage
from factloom.pipeline.studies import robustness

if __name__ == "__main__":
    with stage() as job:
        is_wanted = job.section.studies.includes("robustness", job.name)
        write_json(job.finding("robustness"), robustness(job) if is_wanted else {})
