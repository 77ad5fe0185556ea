"""Tag a dataset's sentences with Stanza, if any of its models needs that."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.prepare_dataset(job, "annotate")
