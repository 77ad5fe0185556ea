"""Results on standard output, for people or as JSON."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from factloom.files import printable


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < abs(value) < 1e-4 else f"{value:.4f}"
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {_cell(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_cell, value)) or "-"
    return "-" if value is None else printable(value)


def _print_aligned(rows: Sequence[Sequence[Any]]) -> None:
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def show(result: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(result, allow_nan=False))
    else:
        _print_aligned(list(result.items()))


def show_comparisons(
    tests: Sequence[dict[str, Any]], systems: Sequence[Path], as_json: bool
) -> None:
    """One system's tests as they are, or several under their names with Holm's correction."""
    from factloom.learning.significance import correct

    if len(tests) > 1:
        correct(tests)
    named = [{"system": str(system), **test} for system, test in zip(systems, tests, strict=True)]
    if as_json:
        show(tests[0] | ({"comparisons": named} if len(tests) > 1 else {}), as_json)
    else:
        _print_aligned(
            [row for test in (named if len(tests) > 1 else tests) for row in test.items()]
        )


def show_table(rows: Sequence[Mapping[str, Any]]) -> None:
    _print_aligned([list(rows[0]), *(list(row.values()) for row in rows)])


def show_training(model: Path, as_json: bool) -> None:
    """A new model's validation score beside its baseline, from the first process alone."""
    from factloom.learning import saved
    from factloom.learning.results import validation_score

    if os.environ.get("RANK", "0") == "0":
        card = saved.read_card(model)
        metric = card["metric"]
        result = {"best_epoch": card["best_epoch"], f"val_{metric}": validation_score(card)}
        result[f"baseline_{metric}"] = card.get("baseline")
        show({"model": str(model), **result}, as_json)
