"""Look at what a model attends to or relies on, and at its worst mistakes."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.analyse(job)
