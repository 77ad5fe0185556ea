"""Describing checks on a table, running them with Great Expectations, and writing Data Docs."""

import html
import logging
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from factloom import environment, files
from factloom.datasets.validation.counts import EXAMPLES
from factloom.errors import RunError
from factloom.pages import write_page

_RESULT_FORMAT = {"result_format": "SUMMARY", "partial_unexpected_count": EXAMPLES}


class FailedRows(NamedTuple):
    """The rows of a table that broke an expectation."""

    total: int
    examples: list[Any]  # the first few, as named tuples

    def of(self, noun: str) -> str:
        return f"{self.total:,} {noun}{'s' * (self.total != 1)}"

    def named(self, describe: Callable[[Any], str]) -> str:
        rest = self.total - len(self.examples)
        # One line can hold many rows, as in a DocRED file.
        names = ", ".join(dict.fromkeys(map(describe, self.examples)))
        return f"{names} and {rest:,} more" if rest else names

    @property
    def locations(self) -> str:
        return self.named(location)


class Expectation(NamedTuple):
    """A Great Expectations class by name, so that describing a check does not import it."""

    name: str
    options: dict[str, Any]


Message = Callable[[FailedRows], str]


class Check(NamedTuple):
    title: str  # shown in the Data Docs, so never a user's text
    expect: Expectation
    message: Message
    is_error: bool


class ExpectationSuite:
    """A narrow table about a dataset, which holds none of its sentences, and the checks on it."""

    def __init__(self, name: str, table: pd.DataFrame) -> None:
        self.name, self.table = name, table
        self.checks: list[Check] = []

    def require(self, title: str, expect: Expectation, message: Message) -> None:
        self.checks.append(Check(title, expect, message, is_error=True))

    def warn_unless(self, title: str, expect: Expectation, message: Message) -> None:
        self.checks.append(Check(title, expect, message, is_error=False))


def location(row: Any) -> str:
    return f"{row.file} line {row.line}"


def per_row(describe: Callable[[Any], str]) -> Message:
    """A message with a sentence for each row, for tables of files or splits."""

    def message(failure: FailedRows) -> str:
        rest = [f"... and {failure.total - EXAMPLES:,} more."] if failure.total > EXAMPLES else []
        return "\n".join([*map(describe, failure.examples), *rest])

    return message


def within(column: str, low: float | None = None, high: float | None = None) -> Expectation:
    """Null values pass."""
    options = {"column": column, "min_value": low, "max_value": high}
    return Expectation("ExpectColumnValuesToBeBetween", options)


def among(column: str, values: list[Any]) -> Expectation:
    return Expectation("ExpectColumnValuesToBeInSet", {"column": column, "value_set": values})


def not_among(column: str, values: list[Any]) -> Expectation:
    return Expectation("ExpectColumnValuesToNotBeInSet", {"column": column, "value_set": values})


def never(column: str) -> Expectation:
    return among(column, [False])


def run(suites: list[ExpectationSuite], docs: Path) -> list[tuple[Check, FailedRows]]:
    """The checks that failed, in their order. `docs`, named as the dataset, gets their report."""
    environment.switch_off_telemetry()
    logging.getLogger("great_expectations").setLevel(logging.ERROR)
    context, outcomes = _context(), {}
    failed: list[tuple[Check, FailedRows]] = []
    source = context.data_sources.add_pandas("dataset")
    for suite in (suite for suite in suites if suite.checks and len(suite.table)):
        outcomes[suite.name] = _validate(context, source, suite)
        failed += _failures(outcomes[suite.name], suite)
    with files.replacing_folder(docs) as site:
        _write_data_docs(site / "index.html", docs.name, outcomes)
    return failed


def _context() -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    return gx.get_context(project_config=config, mode="ephemeral")


def _validate(context: Any, source: Any, suite: ExpectationSuite) -> Any:
    import great_expectations as gx

    name, expectations = suite.name, [_expectation(*each) for each in enumerate(suite.checks)]
    definition = gx.ValidationDefinition(
        name=name,
        data=source.add_dataframe_asset(name).add_batch_definition_whole_dataframe(name),
        suite=context.suites.add(gx.ExpectationSuite(name, expectations=expectations)),
    )
    columns = {check.expect.options["column"] for check in suite.checks}
    frame = suite.table[sorted(columns)].reset_index(drop=True).apply(_escaped)
    return context.validation_definitions.add(definition).run(
        batch_parameters={"dataframe": frame}, result_format=_RESULT_FORMAT
    )


def _failures(outcome: Any, suite: ExpectationSuite) -> Iterator[tuple[Check, FailedRows]]:
    failed = {r.expectation_config.meta["check"]: r for r in outcome.results if not r.success}
    for number, result in sorted(failed.items()):
        check, found = suite.checks[number], result.result
        if "unexpected_count" not in found:
            reason = result.exception_info
            raise RunError(f"Great Expectations could not check {check.title!r}: {reason}")
        rows = suite.table.iloc[found["partial_unexpected_index_list"]].itertuples(index=False)
        yield check, FailedRows(found["unexpected_count"], list(rows))


def _expectation(number: int, check: Check) -> Any:
    from great_expectations import expectations

    options = dict(check.expect.options)
    if "value_set" in options:
        options["value_set"] = [_as_text(value) for value in options["value_set"]]
    return getattr(expectations, check.expect.name)(
        **options,
        description=check.title,
        severity="critical" if check.is_error else "warning",
        meta={"check": number},
    )


def _escaped(column: pd.Series) -> pd.Series:
    # Data Docs paste unexpected values into the page as they are, and a label is a user's text.
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.rename_categories(_as_text)
    return column if pd.api.types.is_numeric_dtype(column) else column.map(_as_text)


def _as_text(value: Any) -> Any:
    return html.escape(value).replace("$", "&#36;") if isinstance(value, str) else value


def _write_data_docs(path: Path, dataset: str, outcomes: Mapping[str, Any]) -> None:
    """Write one page from each suite's result. Great Expectations' own site needs other hosts."""
    from great_expectations.render.renderer import ValidationResultsPageRenderer
    from great_expectations.render.view import DefaultJinjaSectionView

    renderer, view, tables = ValidationResultsPageRenderer(), DefaultJinjaSectionView(), []
    for name, outcome in sorted(outcomes.items(), key=lambda each: each[1].success):
        _overview, *columns = renderer.render(outcome).to_json_dict()["sections"]
        failed = [result.expectation_config for result in outcome.results if not result.success]
        tables.append(
            {
                "name": name,
                "checks": len(outcome.results),
                "failed": [(check.severity == "critical", check.description) for check in failed],
                "columns": [
                    view.render({"section": column, "section_loop": {"index": f"{name}-{n}"}})
                    for n, column in enumerate(columns)
                ],
            }
        )
    write_page(path, "data_docs.html", dataset=dataset, tables=tables)
