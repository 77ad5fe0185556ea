"""One pass of the encoder over a text, from which its entities and its pairs are both read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from factloom.datasets.labelled import Place
from factloom.learning.batching import by_token_budget
from factloom.learning.runtime import Runtime
from factloom.learning.vocabulary import Vocabulary
from factloom.relations.models.document.lessons import DocumentNetwork
from factloom.relations.models.document.windows import mentions_in, tokenise, windows_of


class WindowScores(NamedTuple):
    pairs: np.ndarray  # (pairs, 2): the head and the tail entity
    scores: np.ndarray  # (pairs, relations)
    places: np.ndarray  # (mention pairs, 2): the head's and the tail's, in the text's list
    owners: np.ndarray  # each mention pair's row of `pairs`
    support: np.ndarray  # (mention pairs, relations): logits


class Pass:
    @torch.no_grad()
    def __init__(
        self,
        sentences: Sequence[str],
        network: DocumentNetwork,
        vocabulary: Vocabulary,
        max_length: int,
        runtime: Runtime,
    ) -> None:
        self.sentences, self._network = sentences, network.eval()
        self.tokens = tokenise(sentences, vocabulary)
        self._windows = list(windows_of(self.tokens, vocabulary.special, max_length))
        self._hidden: dict[int, Tensor] = {}
        with runtime.autocast(), runtime.explaining_memory("--batch-tokens"):
            for group in by_token_budget(self._windows, runtime.batch_tokens):
                outputs = network.read([self._windows[n] for n in group])
                self._hidden.update(zip(group, outputs, strict=True))

    @torch.no_grad()
    def tags(self) -> np.ndarray:
        """(tokens, tags): their chances. Where windows overlap, each token takes the nearer one."""
        chances, done = np.zeros((len(self.tokens.ids), self._network.head.tagger.out_features)), 0
        for n, window in enumerate(self._windows):
            own = self._network.tags(self._hidden[n], window)[1:-1].softmax(-1).cpu().numpy()
            start, done = (window.first + done) // 2, window.first + len(own)
            chances[start:done] = own[start - window.first :]
        return chances

    def scores(self, places: Sequence[Place]) -> Iterator[WindowScores]:
        spans = self.tokens.spans(places)
        for n, window in enumerate(self._windows):
            mentions = mentions_in(window, places, spans)
            if (count := len(mentions.entities)) < 2:
                continue
            with torch.no_grad():
                parts = self._network.head.pairs(self._hidden[n], mentions)
            logits, heads, tails, support = (part.cpu().numpy() for part in parts)
            owned = mentions.owners[heads] * count + mentions.owners[tails]
            cells, owners = np.unique(owned, return_inverse=True)
            pairs = np.stack(np.divmod(cells, count), axis=1)
            # In double precision, or confident scores would all round to 1 and tie.
            scores = expit(logits[pairs[:, 0], pairs[:, 1]].astype(np.float64))
            read = mentions.places[np.stack([heads, tails], axis=1)]
            yield WindowScores(mentions.entities[pairs], scores, read, owners, support)
