"""Sentence vectors from an encoder that is never trained."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from factloom.learning.batching import Example
from factloom.learning.encoder import Encoder
from factloom.learning.network import Network, infer
from factloom.learning.runtime import Runtime
from factloom.learning.vocabulary import Vocabulary

_LONGEST = 128  # tokens, as the sentence encoders were trained


class _Mean(nn.Module):
    def forward(self, hidden: Tensor, sentences: Sequence[Example]) -> Tensor:
        return torch.nn.functional.normalize(hidden.sum(dim=1), dim=-1)


class Embedder:
    def __init__(
        self,
        encoder: Encoder,
        vocabulary: Vocabulary,
        runtime: Runtime,
        known: dict[str, np.ndarray],
    ) -> None:
        self.encoder, self._vocabulary, self._runtime = encoder, vocabulary, runtime
        self._known = known

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, width) unit vectors. A text that is known is not encoded again."""
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            special, encoded = self._vocabulary.special, self._vocabulary.encode(new)
            limit = min(_LONGEST, self.encoder.longest or _LONGEST) - 2

            def example(n: int) -> Example:
                ids = np.array([special.start, *encoded[n][:limit], special.separator])
                return Example(ids, np.arange(len(ids)), np.zeros_like(ids), len(ids))

            vectors = infer(Network(self.encoder, _Mean()), len(new), example, self._runtime)
            self._known |= zip(new, vectors, strict=True)
        return np.array([self._known[text] for text in texts]).reshape(-1, self.encoder.width)
