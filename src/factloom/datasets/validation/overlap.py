"""Finding what two splits have in common."""

from itertools import combinations
from typing import Any

import pandas as pd

from factloom.datasets.validation.checks import Say, Survey, each, place, within
from factloom.datasets.validation.intake import SPLITS

MOSTLY = 0.5  # of the smaller split


def shared(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """For each two splits: how many values of `key` both have, and where the first few are."""
    distinct = rows[["file", "line", "split", key]].drop_duplicates(["split", key])
    parts = {split: distinct[distinct["split"] == split] for split in SPLITS}
    table = []
    for first, second in combinations((split for split in SPLITS if len(parts[split])), 2):
        common = parts[second][parts[second][key].isin(parts[first][key])]
        examples = common.head(3).merge(parts[first], on=key, suffixes=("", "_first"))
        places = (
            f"{place(row)} (as {row.file_first} line {row.line_first})"
            for row in examples.itertuples()
        )
        share = len(common) / min(len(parts[first]), len(parts[second]))
        table.append((first, second, len(common), share, ", ".join(places)))
    return pd.DataFrame(table, columns=["first", "second", "common", "share", "places"])


def _saying(what: str, advice: str) -> Say:
    def describe(row: Any) -> str:
        amount = f"{row.common:,} of their {what} ({row.share:.0%} of the smaller split)"
        return f"{row.first} and {row.second} share {amount}, such as {row.places}. {advice}"

    return each(describe)


def survey(
    rows: pd.DataFrame, key: str, what: str, limit: float | None, fix: str, caution: str | None
) -> Survey:
    """Refuse a share above `limit`, with `fix`; warn of any smaller one, with `caution`."""
    table = shared(rows, key)
    # What is refused is not warned of as well.
    table["tolerated"] = table["common"].where(table["share"] <= (1 if limit is None else limit), 0)
    found = Survey(f"shared_{key}", table)
    if limit is not None:
        title = f"Two splits share at most {limit:.0%} of their {what}."
        found.refuse(title, within("share", high=limit), _saying(what, fix))
    if caution is not None:
        title = f"Two splits share no {what} (warning)."
        found.warn(title, within("tolerated", high=0), _saying(what, caution))
    return found
