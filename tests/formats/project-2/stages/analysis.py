"""Look at what a model attends to or relies on, and at its worst mistakes."""

from factloom.files import write_json
from factloom.ops.stage import stage
from factloom.ops.studies import analyse

if __name__ == "__main__":
    with stage() as job:
        write_json(job.finding("analysis"), analyse(job))
