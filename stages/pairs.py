"""Turn an event dataset into each of its models' sentence pairs.

Its articles are first translated and tagged, once for all the models that need that.
"""

from dataclasses import replace
from pathlib import Path

from factloom.datasets.splits import selection_half
from factloom.datasets.tables import load_articles
from factloom.events import preparation
from factloom.events.pairs import gather
from factloom.events.task import prepared_files, translated_corpus
from factloom.files import replacing_folder, write_json
from factloom.job import Job
from factloom.learning.vocabulary import Vocabulary
from factloom.pipeline.inputs import file_digests
from factloom.pipeline.stage import naming_own_files, stage
from factloom.settings.events import EventSettings


def keep(folder: Path) -> None:
    """DVC needs every output to exist."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".keep").write_text("Empty unless a model needs it.\n", encoding="utf-8")


def tokenise(job: Job[EventSettings], out: Path) -> None:
    vocabulary = Vocabulary.of_encoder(job.model.encoder)
    corpus = translated_corpus(job) or job.corpus
    out.mkdir()
    vocabulary.save(out)
    gather(load_articles(corpus / "train.parquet"), vocabulary).save(out / "train")
    # The other half of the validation data is kept for judging a promotion.
    gather(selection_half(load_articles(corpus / "val.parquet")), vocabulary).save(out / "val")
    # Training depends on this folder alone, and so not on tags that only other models read.
    write_json(out / "prepared.json", file_digests(prepared_files(job)))


def main(job: Job[EventSettings]) -> None:
    project, models = job.project, list(job.models.values())
    corpus, memory = project.corpus(job.task, job.name), project.memory(job.name)
    keep(memory.parent)
    with replacing_folder(project.translated(job.name)) as out, naming_own_files(job):
        keep(out)
        if any(model.translate for model in models):
            preparation.translate(corpus, models, memory, out)
    with replacing_folder(project.annotations(job.name)) as out, naming_own_files(job):
        keep(out)
        if any(model.needs_tagger for model in models):
            preparation.annotate(corpus, models, memory, out)
    with replacing_folder(project.pairs(job.name)) as out:
        keep(out)
        for name in job.models:
            tokenise(replace(job, name=name), out / name)


if __name__ == "__main__":
    with stage() as job:
        main(job)
