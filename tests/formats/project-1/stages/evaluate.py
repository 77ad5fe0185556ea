"""Predict the validation and test data, and measure the result beside trivial baselines."""

from factloom.files import replacing_folder, write_json
from factloom.ops.stage import stage

if __name__ == "__main__":
    with stage() as job:
        if job.task == "relations":
            from factloom.relations.evaluation import evaluate
        else:
            from factloom.events.evaluation import evaluate

        project = job.project
        with replacing_folder(project.predictions(job.name)) as predictions:
            results = evaluate(project.model(job.name), job.corpus, job.model.train, predictions)
        write_json(project.metrics(job.name), results.metrics)
        write_json(project.pr_curve(job.name), results.pr_curve)
