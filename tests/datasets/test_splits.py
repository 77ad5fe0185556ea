from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factloom.datasets.records import Article, RelationExample
from factloom.datasets.splits import assign, split_key, stable_fraction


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
