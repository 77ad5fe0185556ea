"""Holding data out by a stable hash, so that adding rows never moves the others."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING

from factloom.datasets.records import Article, RelationExample

if TYPE_CHECKING:
    from factloom.settings.datasets import Split


def split_key(record: RelationExample | Article) -> str:
    """What the records that must stay on one side have in common."""
    if record.group:
        return record.group
    if isinstance(record, Article):
        return str(record.id)
    # Unordered, because the bags (a, b) and (b, a) are made of the same sentences.
    return "\t".join(sorted(record.pair))


def stable_fraction(key: str) -> float:
    """A number in [0, 1) that is the same for a key on every machine and in every run."""
    digest = hashlib.sha256(key.encode()).digest()
    return (int.from_bytes(digest[:8]) >> 11) / 2**53  # a float holds 53 bits exactly


def assign(record: RelationExample | Article, val_share: float, test_share: float) -> Split:
    """A record's side. Test and validation grow from opposite ends, so neither moves the other."""
    fraction = stable_fraction(split_key(record))
    if fraction < test_share:
        return "test"
    return "val" if fraction >= 1 - val_share else "train"


def is_sampled(record: RelationExample | Article, share: float) -> bool:
    """Whether a record is in a stable sample, which is drawn apart from the splits."""
    return share >= 1 or stable_fraction(f"sample\t{split_key(record)}") < share
