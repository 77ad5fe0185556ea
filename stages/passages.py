"""Prepare what a relation model trains on: for PARE, bags of marked token ids."""

from factloom.corpus.tables import load_mentions
from factloom.files import replacing_folder
from factloom.pipeline.stage import stage
from factloom.relations.predictor import model_class

if __name__ == "__main__":
    with stage() as job, replacing_folder(job.project.tokens(job.name)) as out:
        train, val = (load_mentions(job.corpus / f"{split}.parquet") for split in ("train", "val"))
        model_class(job.model).prepare(train, val, job.model, out)
