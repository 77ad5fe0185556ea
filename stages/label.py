"""Label a dataset's articles with its facts. Other datasets have nothing to do here."""

from factloom.files import replacing_folder
from factloom.pipeline.stage import stage

if __name__ == "__main__":
    with stage() as job, replacing_folder(job.project.labelled(job.name)) as out:
        (out / ".keep").write_text("Rows labelled from articles and facts.\n", encoding="utf-8")
        if job.dataset.articles:
            from factloom.relations.text.dataset import label_dataset

            label_dataset(job.dataset, job.project.raw(job.task, job.name), out)
