"""Gather a dataset's raw files."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.fetch(job)
