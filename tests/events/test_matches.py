from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import ValidationError

from factloom.datasets.records import Article
from factloom.events import context
from factloom.events.embedding import Embedder, Matches, fit_event_words
from factloom.events.regression import Regression
from factloom.events.tools import EmbeddingCache
from factloom.settings.events import EventSettings

BLAST, ARREST, NAME = np.eye(3, dtype=np.float32)
EVENT_WORDS = Regression([40, 40, 0], -20)
# The first sentence shares its event with the second, and a name with the third.
ARTICLE = Matches.of(
    [np.array([NAME, BLAST]), np.array([BLAST]), np.array([ARREST, NAME])], EVENT_WORDS
)


def test_a_shared_event_word_matches_and_a_shared_name_does_not():
    columns = ARTICLE.columns()
    for name in ("cosine", "of_the_earlier", "of_the_later"):
        assert columns[f"matches.{name}"] == pytest.approx([1, 0, 0], abs=1e-4)
    assert columns["matches.soft"] == pytest.approx([6, 0, 0], abs=1e-2)


def test_a_piece_is_told_its_match_in_the_other_sentence_and_elsewhere():
    name, blast = ARTICLE.of_pieces(0, 2)
    assert name == pytest.approx([0, 1, 0.5, 0, 0, 0, 0, 0, 0], abs=1e-4)
    assert blast == pytest.approx([1, 0, 0.5, 1, 0, 1, 1, 0, np.log(2)], abs=1e-4)


def test_an_event_vector_says_what_happened_and_not_to_whom():
    pieces = {"a": [NAME, BLAST], "b": [BLAST], "c": [ARREST, NAME]}
    known = EmbeddingCache(pieces={text: np.array(own) for text, own in pieces.items()})
    embedder = Embedder(SimpleNamespace(width=3), None, None, known)
    embedder.event_words = EVENT_WORDS
    vectors = embedder.event_vectors(["a", "b", "c"])
    assert vectors @ vectors[0] == pytest.approx([1, 1, -1], abs=1e-4)


def test_a_sentence_that_names_no_day_is_of_the_leads_day():
    texts = "Mill burns", "It burnt on Monday.", "It began at ten.", "Two were held on Tuesday."
    columns = context.days(Article("a", (1, 2, 3, 4), texts))
    assert columns["words.one_of_another_day"].tolist() == [0, 0, 1, 0, 1, 1]


def test_the_starred_words_are_the_ones_learnt_as_events():
    class ByWord:
        """A piece is a word, and its vector says which of two words it is."""

        vocabulary = property(lambda self: self)

        def pieces(self, texts):
            return [np.array([[w == "arrested", w == "the"] for w in t.split()]) for t in texts]

        def encode_with_offsets(self, texts):
            ends = (np.cumsum([len(word) + 1 for word in text.split()]) - 1 for text in texts)
            return [(None, [(0, end) for end in own]) for own in ends]

    arrested, the = fit_event_words(ByWord()).weights
    assert arrested > 0 > the


@pytest.mark.parametrize("train", [{"top_layers": 1}, {"processes": 2}])
def test_a_matching_network_refuses_settings_for_training_an_encoder(train):
    with pytest.raises(ValidationError, match=f"Remove train.{next(iter(train))}"):
        EventSettings(architecture="esci_matching", train=train)
