"""Cross-validate a model, if `studies` asks for it. A broken run keeps its finished folds."""

from factloom.files import write_json
from factloom.ops.stage import stage
from factloom.ops.studies import cross_validate

if __name__ == "__main__":
    with stage() as job:
        is_wanted = job.section.studies.includes("cross_validate", job.name)
        write_json(job.finding("cv"), cross_validate(job) if is_wanted else {})
