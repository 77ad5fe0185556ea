"""Finding what two splits have in common."""

from itertools import combinations
from typing import Any

import pandas as pd

from factloom.validation.checks import Check, Survey, each, place, within
from factloom.validation.intake import SPLITS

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


def describe(row: Any, what: str, advice: str) -> str:
    amount = f"{row.common:,} of their {what} ({row.share:.0%} of the smaller split)"
    return f"{row.first} and {row.second} share {amount}, such as {row.places}. {advice}"


def survey(
    rows: pd.DataFrame, key: str, what: str, limit: float | None, fix: str, caution: str | None
) -> Survey:
    """Refuse a share above `limit`, with `fix`; warn of any smaller one, with `caution`."""
    name = f"shared_{key}"
    table = shared(rows, key)
    # What is refused is not warned of as well.
    table["tolerated"] = table["common"].where(table["share"] <= (1 if limit is None else limit), 0)
    checks = []
    if limit is not None:
        title = f"Two splits share at most {limit:.0%} of their {what}."
        refuse = each(lambda row: describe(row, what, fix))
        checks.append(Check(name, title, within("share", high=limit), "error", refuse))
    if caution is not None:
        title = f"Two splits share no {what} (warning)."
        warn = each(lambda row: describe(row, what, caution))
        checks.append(Check(name, title, within("tolerated", high=0), "warning", warn))
    return Survey({name: table}, checks)
