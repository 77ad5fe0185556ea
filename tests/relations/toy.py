"""A whole architecture that reads no bags: each word votes for the labels it was seen with."""

from collections import Counter, defaultdict

import numpy as np
from torch import nn

from factloom.files import read_json, write_json
from factloom.learning import saved
from factloom.learning.digests import unit_hashes
from factloom.learning.encoder import Encoder
from factloom.learning.network import Network
from factloom.learning.restoring import restore
from factloom.learning.runtime import runtime_for
from factloom.learning.vocabulary import Vocabulary
from factloom.relations.predictions import Scores
from factloom.relations.predictor import RelationPredictor
from factloom.settings.relations import Architecture, CommonSettings


class ToySettings(CommonSettings):
    doubt: float = 1.0


ENTRY = Architecture(ToySettings, "tests.relations.toy:Toy")


class Toy(RelationPredictor):
    @classmethod
    def prepare(cls, train, val, settings, folder):
        write_json(folder / "rows.json", [(m.head, m.tail, m.text, m.relations) for m in train])

    @classmethod
    def train(cls, prepared, settings, out):
        rows, votes = read_json(prepared / "rows.json"), defaultdict(Counter)
        for *_, text, relations in rows:
            for word in text.split():
                votes[word].update(relations)
        labels = ["NA", *sorted({name for row in rows for name in row[3]} - {"NA"})]
        encoder = Encoder.load(settings.encoder, runtime_for(settings.train).device)
        with saved.writing(out, unit_hashes(row[:2] for row in rows)) as folder:
            Network(encoder, nn.Identity()).save(folder)
            Vocabulary.of_encoder(settings.encoder).save(folder)
            write_json(folder / saved.FITTED, votes)
            card = {"task": "relations", "labels": labels, "settings": settings.model_dump()}
            history = [{"epoch": 1, "loss": 0.0, "validation": None}]
            saved.write_card(folder, card | {"metric": "auc", "best_epoch": 1, "history": history})

    @classmethod
    def restore(cls, folder, card, settings, runtime):
        model = cls()
        encoder, model.vocabulary = restore(folder, runtime)
        model.network, model.labels = Network(encoder, nn.Identity()), card["labels"]
        model.settings, model.runtime = settings, runtime
        model.votes = read_json(folder / saved.FITTED)
        return model

    def score(self, mentions, *, quiet=False):
        best = defaultdict(float)
        for mention in mentions:
            for votes in (self.votes.get(word, {}) for word in mention.text.split()):
                counts = np.array([votes.get(label, 0) for label in self.labels])
                shares = counts[1:] / (counts.sum() + self.settings.doubt)
                best[mention[:2]] = np.maximum(best[mention[:2]], shares)
        return Scores(list(best), self.labels[1:], np.array(list(best.values())))
