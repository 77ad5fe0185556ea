"""Read a dataset into canonical tables, and let Great Expectations pass or refuse it."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.validate(job)
