"""Tokenise the sentences of each article, from which its pairs are joined."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.prepare_model(job)
