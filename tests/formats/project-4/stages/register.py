"""Log a model to MLflow, register it, and decide whether it becomes the champion."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.register(job)
