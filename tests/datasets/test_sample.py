from collections import defaultdict
from itertools import combinations

import pytest

from factloom.datasets.readers.relations import examples_from
from factloom.relations.metrics import gold_facts
from tests.encoders import sample_rows

SPLITS = ("train", "val", "test")

pytestmark = pytest.mark.parametrize("name", ["sample_en", "sample_multi"])


@pytest.mark.parametrize("split", SPLITS)
def test_each_split_has_facts_backwards_and_wrong_pairs(name, split):
    rows = list(examples_from(sample_rows(name, split), labelled=True))
    gold, pairs = gold_facts(rows), defaultdict(set)
    for row in rows:
        pairs[row.text].add((row.head, row.tail))
    stating = (own for own in pairs.values() if any(gold[pair] for pair in own))
    others = {pair for own in stating for pair in own if not gold[pair]}
    backwards = {pair for pair in others if gold.get(pair[::-1])}
    assert len(backwards) >= len(gold) / 6
    assert len(others - backwards) >= len(gold) / 12


def test_the_splits_share_no_name(name):
    names = [{row[end]["name"] for row in sample_rows(name, s) for end in "ht"} for s in SPLITS]
    assert all(a.isdisjoint(b) for a, b in combinations(names, 2))
