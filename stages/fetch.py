"""Gather a dataset's files. Where they are articles and known facts, label the articles."""

from factloom.console import note
from factloom.datasets.catalog.fetch import fetch
from factloom.files import replacing_folder
from factloom.job import Job
from factloom.pipeline.stage import naming_own_files, stage


def main(job: Job) -> None:
    dataset, raw = job.dataset, job.project.raw(job.task, job.name)
    if dataset != job.section.datasets[job.name]:
        note(f"{dataset.folder} has no entities.csv, so the entities are those of the facts.")
    fetch(job.task, job.name, dataset, job.project.root, raw)
    if job.task == "relations":
        memory = job.project.llm_memory(job.name)
        memory.parent.mkdir(parents=True, exist_ok=True)
        (memory.parent / ".keep").write_text("A language model's answers.\n", "utf-8")
        with replacing_folder(job.project.labelled(job.name)) as labelled, naming_own_files(job):
            (labelled / ".keep").write_text("Rows labelled from articles and facts.\n", "utf-8")
            if dataset.articles:
                from factloom.extraction.labelling import label_dataset

                label_dataset(dataset, raw, labelled, memory)


if __name__ == "__main__":
    with stage() as job:
        main(job)
