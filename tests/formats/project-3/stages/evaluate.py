"""Predict the validation and test data, and measure the result beside trivial baselines."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.evaluate(job)
