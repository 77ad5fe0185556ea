"""Data Docs as one page. Great Expectations' own site loads its scripts from other hosts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from factloom.pages import write_page


def write(path: Path, dataset: str, outcomes: Mapping[str, Any]) -> None:
    """`outcomes` has the result of each table's suite."""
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
