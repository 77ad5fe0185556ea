"""From each word piece's tag to the names in a sentence."""

from collections.abc import Iterator, Sequence

import numpy as np

from factloom.datasets.labelled import Place
from factloom.relations.models.document.windows import REST_OF_WORD, Tokens


def tagged_places(tokens: Tokens, chances: np.ndarray, types: Sequence[str]) -> Iterator[Place]:
    """chances: (tokens, tags). A word follows its first piece, so no name starts or ends in one."""
    for sentence in range(len(tokens.firsts) - 1) if types else ():
        first, last = tokens.firsts[sentence : sentence + 2]
        words = first + np.flatnonzero(tokens.shapes[first:last] != REST_OF_WORD)
        own = chances[words]
        is_inside = own[:, 0] < 0.5
        continues = is_inside & (own[:, 2::2].sum(1) > own[:, 1::2].sum(1))
        continues &= np.r_[False, is_inside[:-1]]
        stops = np.r_[np.flatnonzero(~continues), len(words)]
        for start in np.flatnonzero(is_inside & ~continues):
            end = stops[stops.searchsorted(start, "right")]
            kind = own[start:end, 1:].reshape(end - start, -1, 2).sum((0, 2)).argmax()
            after = words[end] if end < len(words) else last
            span = tokens.offsets[words[start], 0], tokens.offsets[after - 1, 1]
            yield Place(sentence, int(span[0]), int(span[1]), -1, types[kind])
