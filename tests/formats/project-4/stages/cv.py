"""Cross-validate a model, if `studies` asks for it. A broken run keeps its finished folds."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.cross_validate(job)
