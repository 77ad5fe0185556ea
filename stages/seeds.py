"""Train and score a model with further seeds, if `studies` asks for them. None is registered."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.reseed(job)
