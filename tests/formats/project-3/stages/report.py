"""Write a task's HTML report, and log it to MLflow with the studies' figures."""

from factloom.pipeline import stage, steps

if __name__ == "__main__":
    with stage() as job:
        steps.report(job)
