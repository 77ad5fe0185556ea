"""Register the winner of each of a dataset's contests."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.hold_contests(job)
