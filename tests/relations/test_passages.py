import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factloom.datasets.records import RelationExample
from factloom.learning.vocabulary import SpecialIds, Vocabulary
from factloom.relations.bags import Bags, gather, mark
from factloom.relations.models.bag_model import draw_bags
from factloom.relations.passages import nearest_to_markers, passage, shown, split_into_passages
from factloom.settings.relations import RelationSettings

H, H_, T, T_ = MARKERS = [-1, -2, -3, -4]
SPECIAL = SpecialIds(start=101, separator=102, pad=0, unknown=100, markers=MARKERS)
WORDS = [(0, 2), (3, 5), (6, 8), (9, 11)]  # "aa bb cc dd"


@pytest.mark.parametrize(
    ("head", "tail", "expected"),
    [
        ((0, 2), (6, 11), [H, 1, H_, 2, T, 3, 4, T_]),
        ((9, 11), (0, 2), [T, 1, T_, 2, 3, H, 4, H_]),  # markers follow the role
        ((0, 2), (3, 5), [H, 1, H_, T, 2, T_, 3, 4]),
        ((0, 2), (0, 5), [T, H, 1, H_, 2, T_, 3, 4]),  # Guatemala in Guatemala City
        ((3, 5), (3, 5), [1, H, T, 2, T_, H_, 3, 4]),
        ((4, 5), (9, 10), [1, H, 2, H_, 3, T, 4, T_]),  # inside a longer token
        ((2, 3), (9, 11), [1, H, H_, 2, 3, T, 4, T_]),  # touches no token
    ],
)
def test_markers_surround_the_entities_and_repeat_no_text(head, tail, expected):
    assert (
        mark([1, 2, 3, 4], WORDS, RelationExample("h", "t", "", *head, *tail), MARKERS) == expected
    )


def test_a_passage_ends_at_the_first_sentence_that_does_not_fit():
    lengths = np.array([5, 4, 4, 1, 99, 2])
    assert split_into_passages(lengths, RelationSettings(max_length=16)) == [slice(0, 2)]
    assert split_into_passages(lengths, RelationSettings(max_length=17)) == [slice(0, 3)]
    assert split_into_passages(lengths, RelationSettings(max_length=16, separators=False)) == [
        slice(0, 4)
    ]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(4, 60), min_size=1, max_size=20), st.integers(16, 64), st.booleans())
def test_enough_passages_read_every_sentence_once_and_all_fit(lengths, max_length, separators):
    chosen = RelationSettings(max_length=max_length, separators=separators, max_passages=20)
    sentences = [np.array(MARKERS + [1] * (length - 4)) for length in lengths]
    parts = split_into_passages(np.array(lengths), chosen)
    assert [n for part in parts for n in range(len(lengths))[part]] == list(range(len(lengths)))
    for part in parts:
        read = [shown(sentence, SPECIAL, chosen)[0] for sentence in sentences[part]]
        assert len(passage(read, SPECIAL, chosen)) <= max_length


def test_the_ablations_and_masking_change_what_is_read():
    def read(hide_names=False, **chosen):
        own = RelationSettings(pad_slots=0, summary="attention", **chosen)
        ids, _ = shown(np.array([H, 1, 2, H_, 3, T, 4, T_]), SPECIAL, own, hide_names)
        return passage([ids], SPECIAL, own).ids.tolist()

    assert read(markers=False) == [101, 1, 2, 3, 4, 102]
    assert read(separators=False) == [101, H, 1, 2, H_, 3, T, 4, T_]
    assert read(hide_names=True) == [101, H, 100, H_, 3, T, 100, T_, 102]


def test_a_long_sentence_is_cut_around_its_entities():
    sentence = np.array([1, 2, 3, H, 4, H_, 5, 6, 7, 8, 9, T, 10, T_, 11, 12])
    kept = [3, H, 4, H_, 5, 9, T, 10, T_, 11]
    assert sentence[nearest_to_markers(sentence, MARKERS, 10)].tolist() == kept


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(0, 600), min_size=4, max_size=4), st.integers(16, 512))
def test_no_marker_is_ever_lost(places, max_length):
    sentence = np.insert(np.arange(1, 601), sorted(places), MARKERS)
    chosen = RelationSettings(max_length=max_length)
    built = passage([shown(sentence, SPECIAL, chosen)[0]], SPECIAL, chosen)
    assert [token for token in built.ids if token < 0] == MARKERS
    assert len(built) == built.visible == max_length


@pytest.mark.parametrize(
    ("slots", "positions"), [(0, []), (2, [7, 13]), (4, [5, 8, 11, 14]), (99, range(4, 16))]
)
def test_pad_slots_are_spread_over_the_padding(slots, positions):
    built = passage([np.array([1, 2])], SPECIAL, RelationSettings(max_length=16, pad_slots=slots))
    assert built.positions.tolist() == [0, 1, 2, 3, *positions]
    assert built.ids.tolist() == [101, 1, 2, 102] + [0] * len(positions)
    assert built.visible == 4


def test_a_bag_unites_its_labels_and_drops_repeated_sentences(encoder, tmp_path):
    def row(head, tail, text, relation):
        return RelationExample(head, tail, text, 0, 1, 2, 3, (relation,))

    rows = [
        row(1, "b", "a b founded", "founded"),
        row("b", 1, "a b founded", "NA"),
        row("1", "b", "a b founded", "works_for"),
        row(1, "b", "a b works", "works_for"),
    ]
    gather(rows, Vocabulary.of_encoder(encoder)).save(tmp_path)
    bags = Bags.load(tmp_path)
    assert bags.pairs == [(1, "b"), ("b", 1)]
    assert bags.labels == [("founded", "works_for"), ("NA",)]
    assert [len(bags.members[bag]) for bag in (0, 1)] == [2, 1]


def test_na_bags_are_drawn_anew_and_facts_always():
    is_na = np.arange(100) >= 10
    first, second = (draw_bags(is_na, 2, np.random.default_rng(seed)) for seed in (0, 1))
    assert len(set(first)) == len(set(second)) == 30
    assert set(range(10)) <= set(first) & set(second) < set(first)
