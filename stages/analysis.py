"""Look at what a model attends to or relies on, and at its worst mistakes."""

from factloom.files import write_json
from factloom.pipeline.stage import stage
from factloom.pipeline.studies import analyse

if __name__ == "__main__":
    with stage() as job:
        write_json(job.finding("analysis"), analyse(job))
