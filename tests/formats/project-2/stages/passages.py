"""Gather mentions into bags of marked token ids, from which passages are joined."""

from factloom.corpus.tables import load_mentions
from factloom.files import replacing_folder
from factloom.learning.vocabulary import Vocabulary
from factloom.ops.stage import stage
from factloom.relations.bags import gather
from factloom.relations.encoders import encoder_source

if __name__ == "__main__":
    with stage() as job, replacing_folder(job.project.tokens(job.name)) as out:
        vocabulary = Vocabulary.of_encoder(encoder_source(job.model))
        vocabulary.save(out)
        for split in ("train", "val"):
            gather(load_mentions(job.corpus / f"{split}.parquet"), vocabulary).save(out / split)
