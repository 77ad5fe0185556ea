"""Tag a dataset's sentences with Stanza, if any of its models needs that."""

from factloom.files import replacing_folder
from factloom.ops.stage import stage

if __name__ == "__main__":
    with stage() as job, replacing_folder(job.project.annotations(job.name)) as out:
        (out / ".keep").write_text("A file for each folder of taggers.\n", encoding="utf-8")
        if any(model.needs_tagger for model in job.models.values()):
            from factloom.events.preparation import annotate

            corpus = job.project.corpus(job.task, job.name)
            annotate(corpus, list(job.models.values()), job.project.memory(job.name), out)
