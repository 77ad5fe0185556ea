import math
import re

import numpy as np
import pytest

from factloom.datasets.annotation import Analysis, Word
from factloom.datasets.word_vectors import WordVectors
from factloom.events import similarities
from factloom.events.context import Idf
from factloom.events.features import aligned_tags
from factloom.settings.events import ENTITY_TYPES, UPOS, EventSettings

NO_VECTORS = WordVectors({}, np.zeros((1, 2)))


def sentence(words, *entities):
    """From TEXT/LEMMA/TAG/LABEL/HEAD items, and NAME/TYPE entities."""
    items = [(item + "////").split("/")[:5] for item in words.split()]
    text = " ".join(item[0] for item in items)
    spans = [match.span() for match in re.finditer(r"\S+", text)]
    found = [
        (text.index(n), text.index(n) + len(n), t) for n, t in (e.split("/") for e in entities)
    ]
    return text, Analysis(
        [Word(*span, *item) for span, item in zip(spans, items, strict=True)], found
    )


def basic(*sentences):
    return {
        name: column.item()
        for name, column in similarities.basic(*zip(*sentences, strict=True)).items()
    }


def extended(*sentences, tags=(), idf=None, vectors=NO_VECTORS):
    columns = similarities.extended([s[1] for s in sentences], tags, idf or Idf(0, {}), vectors)
    return {name.removeprefix("extended."): column.item() for name, column in columns.items()}


def test_the_six_basic_similarities():
    first = sentence(
        "Osk Mira held/hold/VERB holds/hold/VERB met/meet/VERB talks/talk/NOUN Lyon",
        *("Osk Mira/PERSON", "Lyon/GPE"),
    )
    second = sentence(
        "Mira Osk holding/hold/VERB Talk/Talk/NOUN hall/hall/NOUN day/day/NOUN Lyons",
        *("Mira Osk/PERSON", "Lyons/GPE"),  # Lyon and Lyons have a ratio of 89
    )
    assert basic(first, second) == {
        "basic.shared_verbs": 1,
        "basic.jaccard_of_verbs": 1 / 2,
        "basic.shared_nouns": 1,
        "basic.jaccard_of_nouns": 1 / 3,
        "basic.shared_entities": 1,
        "basic.jaccard_of_entities": 1 / 3,
    }


def test_a_name_matches_only_once_so_jaccard_stays_within_one():
    spellings = {"sohrabuddin sheikh", "sohrabuddin sheikh 's", "sheikh sohrabuddin"}
    assert similarities.matching_names(spellings, {"sohrabuddin sheikh"}) == 1


def test_sentences_with_nothing_in_them_are_not_alike():
    empty = "", Analysis([], [])
    assert (
        set(basic(empty, empty).values()) == set(extended(empty, empty, tags=UPOS).values()) == {0}
    )


def test_the_word_vector_cosine_is_of_the_mean_of_known_words():
    vectors = WordVectors({"a": 0, "b": 1}, np.array([[1.0, 0], [0, 1]]))
    found = extended(sentence("A b unknown"), sentence("a"), vectors=vectors)
    assert found["word_vectors"] == pytest.approx(1 / math.sqrt(2))


def test_the_tf_idf_cosine_leaves_out_function_words():
    idf = Idf.fit([["fire", "fire"], ["fire"], ["dock"]])
    fire, unseen = math.log(4 / 3) + 1, math.log(4) + 1
    found = extended(
        sentence("the//DET fire//NOUN fire//NOUN hall//NOUN"),
        sentence("the//DET Fire//NOUN"),
        idf=idf,
    )
    assert found["tf_idf"] == pytest.approx(2 * fire / math.hypot(2 * fire, unseen))


def test_the_bigram_kernel():
    first = sentence("the///det/police police///nsubj/left left///root/")
    second = sentence("the///det/police crowds///nsubj/left police///obj/left left///root/")
    # police-crowds: head, 1. police-police: word and head, halved, 1. left-left: word and root, 2.
    assert extended(first, second)["bigram_kernel"] == pytest.approx((1 + 1 + 2) / (3 + 4))


@pytest.mark.parametrize("tag", EventSettings().similarity_tags)
def test_each_tags_set_cosine(tag):
    def tagged(words):
        if tag in ENTITY_TYPES:
            return sentence(f"{words} x", f"{words}/{tag}")
        return sentence(" ".join(f"{word}//{tag}" for word in words.split()) + " x")

    found = extended(tagged("a b"), tagged("B c d"), tags=EventSettings().similarity_tags)
    assert len(found) == 27
    assert found.pop(tag) == pytest.approx(1 / math.sqrt(2 * 3))
    assert not any(value for name, value in found.items() if name.isupper())


def test_tags_follow_word_pieces_through_a_contraction():
    # "Salió del puerto", where "del" is two words and the tokeniser cuts "puerto" in two.
    words = [(0, 5, "VERB"), (6, 9, "ADP"), (6, 9, "DET"), (10, 16, "NOUN")]
    analysis = Analysis([Word(start, end, "", "", tag, "", "") for start, end, tag in words], [])
    tags = aligned_tags([(0, 5), (5, 9), (9, 13), (13, 16), (16, 17)], analysis)
    assert tags == [*map(UPOS.index, ("VERB", "ADP", "NOUN", "NOUN")), -1]
