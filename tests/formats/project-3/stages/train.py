"""Train a model, and keep its best epoch."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.train(job)
