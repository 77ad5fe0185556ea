"""Vectors of sentences and their word pieces, from an encoder that is never trained."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from factloom.events.tools import Known
from factloom.learning.batching import Example, by_token_budget
from factloom.learning.encoder import Encoder
from factloom.learning.network import Network, infer
from factloom.learning.runtime import Runtime
from factloom.learning.vocabulary import Vocabulary

_LONGEST = 128  # tokens, as the sentence encoders were trained
_MOST_KEPT = 10_000  # sentences whose pieces are kept, at about 50 kB each


class _Mean(nn.Module):
    def forward(self, hidden: Tensor, sentences: Sequence[Example]) -> Tensor:
        return normalize(hidden.sum(dim=1), dim=-1)


class Embedder:
    def __init__(
        self, encoder: Encoder, vocabulary: Vocabulary, runtime: Runtime, known: Known
    ) -> None:
        self.encoder, self.vocabulary, self._runtime = encoder, vocabulary, runtime
        self._known = known

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, width) unit vectors. A text that is known is not encoded again."""
        known = self._known.sentences
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            network, example = Network(self.encoder, _Mean()), self._examples(new)
            known |= zip(new, infer(network, len(new), example, self._runtime), strict=True)
        return np.array([known[text] for text in texts]).reshape(-1, self.encoder.width)

    def pieces(self, texts: Sequence[str]) -> list[np.ndarray]:
        """For each text, (word pieces, width) unit vectors: how each differs from their mean."""
        known = self._known.pieces
        found = {text: known[text] for text in texts if text in known}
        if new := [text for text in dict.fromkeys(texts) if text not in found]:
            examples = list(map(self._examples(new), range(len(new))))
            for group in by_token_budget(examples, self._runtime.batch_tokens):
                with torch.no_grad(), self._runtime.autocast():
                    hidden = self.encoder.eval()([examples[n] for n in group])
                means = _Mean()(hidden, examples).cpu().numpy()
                for n, outputs, mean in zip(group, hidden, means, strict=True):
                    own = outputs[1 : max(len(examples[n]) - 1, 2)]  # [SEP], if there is no word
                    found[new[n]] = normalize(own - own.mean(dim=0), dim=-1).cpu().numpy()
                    self._known.sentences.setdefault(new[n], mean)
            if len(known) > _MOST_KEPT:
                known.clear()
            known |= found
        return [found[text] for text in texts]

    def _examples(self, texts: Sequence[str]) -> Callable[[int], Example]:
        special, encoded = self.vocabulary.special, self.vocabulary.encode(texts)
        limit = min(_LONGEST, self.encoder.longest or _LONGEST) - 2

        def example(n: int) -> Example:
            ids = np.array([special.start, *encoded[n][:limit], special.separator])
            return Example(ids, np.arange(len(ids)), np.zeros_like(ids), len(ids))

        return example
