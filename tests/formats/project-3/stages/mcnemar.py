"""Test whether a dataset's models really differ: McNemar, and a paired bootstrap."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.compare(job)
