"""Test a model's robustness, if `studies` asks for it."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.robustness(job)
