"""Translate a dataset's splits to English, if any of its models reads them so."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.prepare_dataset(job, "translate")
