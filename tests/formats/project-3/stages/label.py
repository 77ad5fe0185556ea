"""Label a dataset's articles with its facts. Other datasets have nothing to do here."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.prepare_dataset(job, "label")
