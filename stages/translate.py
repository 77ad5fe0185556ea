"""Translate a dataset's splits to English, if any of its models reads them so."""

from factloom.files import replacing_folder
from factloom.pipeline.stage import stage

if __name__ == "__main__":
    with stage() as job, replacing_folder(job.project.translated(job.name)) as out:
        memory = job.project.memory(job.name)
        memory.parent.mkdir(parents=True, exist_ok=True)
        for folder in (out, memory.parent):
            (folder / ".keep").write_text("Translations to English.\n", encoding="utf-8")
        if any(model.translate for model in job.models.values()):
            from factloom.events.preparation import translate

            corpus = job.project.corpus(job.task, job.name)
            translate(corpus, list(job.models.values()), memory, out)
