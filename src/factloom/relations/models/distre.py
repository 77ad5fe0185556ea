"""DISTRE: attention over a left-to-right model that also guesses words (Alt et al., 2019)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from factloom.errors import InputError
from factloom.learning.batching import Example
from factloom.learning.encoder import Encoder
from factloom.learning.network import Network
from factloom.learning.vocabulary import SpecialIds
from factloom.relations.models.aggregation import Att
from factloom.relations.models.rival import SentenceNetwork, bag_means
from factloom.relations.passages import marker_places

_NEXT_WORD_WEIGHT = 0.5


class Distre(Att):
    def build(self, encoder: Encoder) -> Network:
        if encoder.word_width != encoder.width:
            raise InputError(
                f"distre cannot guess words with {encoder.transformer.config.model_type}, whose "
                "embeddings and outputs differ in width. Choose an encoder such as gpt2."
            )
        return DistreNetwork(encoder, self.head(encoder.width))

    def pooling(self, width: int) -> nn.Module:
        return LastToken(width)

    def framed(self, sentence: np.ndarray) -> np.ndarray:
        return names_first(sentence, self.vocabulary.special, self.settings.max_length)


def names_first(sentence: np.ndarray, special: SpecialIds, max_length: int) -> np.ndarray:
    """A model that reads left to right must meet the pair before the text."""
    places, is_text = marker_places(sentence, special.markers), ~np.isin(sentence, special.markers)
    head, tail = (sentence[a:b][is_text[a:b]] for a, b in places.reshape(2, 2))
    end = [special.separator]
    whole = np.concatenate([[special.start], head, end, tail, end, sentence[is_text]])
    return np.concatenate([whole[: max_length - 1], end])


class LastToken(nn.Module):
    """The only output of a left-to-right model that has read the whole sentence."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.norm = nn.LayerNorm(width)  # a few of GPT-2's dimensions are a hundred times the rest
        self.dropout = nn.Dropout(0.2)

    def forward(self, hidden: Tensor, sentences: Sequence[Example]) -> Tensor:
        last = hidden[range(len(sentences)), [len(sentence) - 1 for sentence in sentences]]
        return self.dropout(self.norm(last))


class DistreNetwork(SentenceNetwork):
    def further_loss(self, bags: Sequence[Any], vectors: Tensor, outputs: list[Tensor]) -> Tensor:
        words = np.concatenate([s.ids[1:] for bag in bags for s in bag.sentences()])
        losses = self.word_loss(torch.cat([each[:-1] for each in outputs]), words, words)
        return _NEXT_WORD_WEIGHT * bag_means(
            losses, [len(bag) - len(bag.languages) for bag in bags]
        )
