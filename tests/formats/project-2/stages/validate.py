"""Read a dataset into canonical tables, and let Great Expectations pass or refuse it."""

from factloom.ops.stage import stage

if __name__ == "__main__":
    with stage() as job:
        from factloom.ops.validation.gate import validate

        project, dataset = job.project, (job.task, job.name)
        validate(
            job.task,
            project.labelled(job.name) if job.dataset.articles else project.raw(*dataset),
            project.corpus(*dataset),
            project.verdict(*dataset),
            project.data_docs(*dataset),
        )
