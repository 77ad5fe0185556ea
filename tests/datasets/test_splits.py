from collections import Counter
from itertools import combinations, permutations
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factloom.datasets.manifest import Manifest
from factloom.datasets.records import Article, RelationExample
from factloom.datasets.splits import (
    assign,
    promotion_half,
    selection_half,
    split_key,
    stable_fraction,
    train_and_val,
)
from factloom.datasets.validation.raw import RawDataset


def mention(head, tail, group=""):
    return RelationExample(head, tail, "a b", 0, 1, 2, 3, group=group)


def article(article_id, group=""):
    return Article(article_id, (1,), ("a",), group=group)


def test_keys():
    assert split_key(mention(1, "b")) == split_key(mention("b", "1"))
    assert split_key(mention("a#", "b")) != split_key(mention("a", "#b"))
    assert split_key(mention(1, 2, "story")) == split_key(article(3, "story")) == "story"
    assert split_key(article(3)) == "3"


def test_the_hash_never_changes():
    # The SHA-256 digest of "abc" starts with ba7816bf 8f01cfea.
    assert stable_fraction("abc") == pytest.approx(0xBA7816BF8F01CFEA / 2**64, abs=1e-15)


def test_sides_get_their_shares():
    sides = Counter(assign(article(number), 0.1, 0.2) for number in range(10_000))
    assert dict(sides) == pytest.approx({"train": 7000, "val": 1000, "test": 2000}, abs=120)


SHARES = st.floats(0, 0.5)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(), SHARES, SHARES, SHARES)
def test_one_share_never_moves_the_other_side(key, share, first, second):
    record = article(key)
    assert (assign(record, first, share) == "test") == (assign(record, second, share) == "test")
    assert (assign(record, share, first) == "val") == (assign(record, share, second) == "val")
    assert assign(record, 0, 0) == "train"


def news(key, count=300):
    """Articles that repeat each other's pairs, in either order, and now and then a sentence."""
    rng, rows = Random(0), []
    for number in range(count):
        for _ in range(3):
            names = [f"e{n}" for n in rng.sample(range(60), 3)]
            text = " ".join(names) if rng.random() < 0.9 else "The same in many articles."
            for head, tail in permutations(names, 2):
                row = mention(head, tail)._replace(text=text, relations=("r",))
                rows.append(row._replace(**{key: f"a{number}"}))
    return rows


def assert_apart(*sides):
    for key in (split_key, lambda r: r.text, lambda r: frozenset(r.pair)):
        for first, second in combinations(sides, 2):
            assert {*map(key, first)}.isdisjoint(map(key, second))
    assert all(sides)


@pytest.mark.parametrize("key", ["article", "group"])
def test_a_pipelines_splits_share_no_article_sentence_or_pair(key, tmp_path):
    shares = {"val_share": 0.25, "test_share": 0.1}
    raw = RawDataset(tmp_path, Manifest(task="relations", files={"train": ["rows"]}, **shares))
    sides = {"train": [], "val": [], "test": []}
    for split, row in raw.records(lambda *_: iter(news(key))):
        sides[split].append(row)
    assert_apart(
        sides["train"], selection_half(sides["val"]), promotion_half(sides["val"]), sides["test"]
    )
    assert raw.locations()["split"].value_counts().to_dict() == {s: len(sides[s]) for s in sides}
    # A pair is given to one side, and not thrown away.
    kept = {frozenset(row.pair) for side in sides.values() for row in side}
    assert len(kept) > 0.9 * len({frozenset(row.pair) for row in news(key)})


@pytest.mark.parametrize("key", ["article", "group"])
def test_nor_do_those_of_a_train_command(key):
    assert_apart(*map(list, train_and_val(lambda _: iter(news(key)), Path("rows"), None)))


@pytest.mark.parametrize("count", [0, 1, 2, 7])
def test_the_halves_of_the_validation_data_are_even(count):
    articles = [article(number) for number in range(count)]
    first, second = selection_half(articles), promotion_half(articles)
    assert (sorted(first + second), len(second)) == (articles, count // 2)
