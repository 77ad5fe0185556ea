"""Gather a dataset's raw files."""

from factloom.corpus.catalog.fetch import fetch
from factloom.ops.stage import stage

if __name__ == "__main__":
    with stage() as job:
        out = job.project.raw(job.task, job.name)
        fetch(job.task, job.name, job.dataset, job.project.root, out)
