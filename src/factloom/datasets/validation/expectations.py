"""Running checks with Great Expectations, and writing its Data Docs."""

import html
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from factloom import environment, files
from factloom.datasets.validation import data_docs
from factloom.datasets.validation.checks import Check, Failure, Survey
from factloom.datasets.validation.faults import EXAMPLES
from factloom.errors import RunError

_RESULT_FORMAT = {"result_format": "SUMMARY", "partial_unexpected_count": EXAMPLES}


def run(surveys: list[Survey], docs: Path) -> list[tuple[Check, Failure]]:
    """The checks that failed, in their order. `docs`, named as the dataset, gets their report."""
    environment.switch_off_telemetry()
    logging.getLogger("great_expectations").setLevel(logging.ERROR)
    context, outcomes = _context(), {}
    failed: list[tuple[Check, Failure]] = []
    source = context.data_sources.add_pandas("dataset")
    for survey in (survey for survey in surveys if survey.checks and len(survey.table)):
        outcomes[survey.name] = _validate(context, source, survey)
        failed += _failures(outcomes[survey.name], survey)
    with files.replacing_folder(docs) as site:
        data_docs.write(site / "index.html", docs.name, outcomes)
    return failed


def _context() -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    return gx.get_context(project_config=config, mode="ephemeral")


def _validate(context: Any, source: Any, survey: Survey) -> Any:
    import great_expectations as gx

    name, expectations = survey.name, [_expectation(*each) for each in enumerate(survey.checks)]
    definition = gx.ValidationDefinition(
        name=name,
        data=source.add_dataframe_asset(name).add_batch_definition_whole_dataframe(name),
        suite=context.suites.add(gx.ExpectationSuite(name, expectations=expectations)),
    )
    columns = {check.expect.options["column"] for check in survey.checks}
    frame = survey.table[sorted(columns)].reset_index(drop=True).apply(_escaped)
    return context.validation_definitions.add(definition).run(
        batch_parameters={"dataframe": frame}, result_format=_RESULT_FORMAT
    )


def _failures(outcome: Any, survey: Survey) -> Iterator[tuple[Check, Failure]]:
    failed = {r.expectation_config.meta["check"]: r for r in outcome.results if not r.success}
    for number, result in sorted(failed.items()):
        check, found = survey.checks[number], result.result
        if "unexpected_count" not in found:
            reason = result.exception_info
            raise RunError(f"Great Expectations could not check {check.title!r}: {reason}")
        rows = survey.table.iloc[found["partial_unexpected_index_list"]].itertuples(index=False)
        yield check, Failure(found["unexpected_count"], list(rows))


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
