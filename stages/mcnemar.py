"""Test whether a dataset's models really differ: McNemar, and a paired bootstrap."""

from factloom.files import write_json
from factloom.pipeline.stage import stage
from factloom.report.comparisons import compare_models

if __name__ == "__main__":
    with stage() as job:
        write_json(job.project.significance(job.task, job.name), compare_models(job))
