"""Prepare what a relation model trains on: for PARE, bags of marked token ids."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.prepare_model(job)
