"""Train a model, and keep its best epoch."""

from factloom.learning.launch import become_torchrun
from factloom.learning.vocabulary import Vocabulary
from factloom.pipeline.stage import stage

if __name__ == "__main__":
    with stage() as job:
        become_torchrun(job.model.train, "stages.train")
        tokens, out = job.project.tokens(job.name), job.project.model(job.name)
        if job.task == "relations":
            from factloom.relations.predictor import model_class

            model_class(job.model).train(tokens, job.model, out)
        else:
            from factloom.events import training as esci
            from factloom.events.pairs import Pairs

            train, val, vocabulary = tokens / "train", tokens / "val", Vocabulary.load(tokens)
            esci.train(Pairs.load(train), Pairs.load(val), vocabulary, job.model, out, job.prepared)
