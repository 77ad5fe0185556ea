"""Predict the validation and test data, and measure the result beside trivial baselines."""

from factloom.files import replacing_folder, write_json
from factloom.pipeline.stage import stage

if __name__ == "__main__":
    with stage() as job:
        project = job.project
        with replacing_folder(project.predictions(job.name)) as predictions:
            given = project.model(job.name), job.corpus, job.model.train, predictions
            if job.task == "relations":
                from factloom.relations import evaluation as of_bags

                results = of_bags.evaluate(*given)
            else:
                from factloom.events import evaluation as of_articles

                results = of_articles.evaluate(*given, job.prepared)
        write_json(project.metrics(job.name), results.metrics)
        write_json(project.pr_curve(job.name), results.pr_curve)
