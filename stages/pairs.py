"""Tokenise the sentences of each article, from which its pairs are joined."""

from factloom.corpus.tables import load_articles
from factloom.events.pairs import gather
from factloom.events.preparation import engine_folder
from factloom.files import replacing_folder
from factloom.learning.vocabulary import Vocabulary
from factloom.pipeline.stage import stage

if __name__ == "__main__":
    with stage() as job, replacing_folder(job.project.tokens(job.name)) as out:
        vocabulary = Vocabulary.of_encoder(job.model.encoder)
        vocabulary.save(out)
        corpus = job.corpus
        if job.model.translate:
            corpus = engine_folder(job.project.translated(job.model.dataset), job.model.translate)
        for split in ("train", "val"):
            gather(load_articles(corpus / f"{split}.parquet"), vocabulary).save(out / split)
