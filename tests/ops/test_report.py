import re

import factloom
from factloom.learning import saved
from factloom.pipeline.orchestration import open_run
from factloom.project import Project
from tests.projects import repro

SEED = "relations.models.pare.train.seed"


def test_a_report_names_its_date_and_champion_and_the_sides_of_mcnemar(built_project):
    page = Project(built_project).report("events").read_text(encoding="utf-8")
    assert re.search(rf"Written on 20\d\d-\d\d-\d\d .* factloom {factloom.__version__}", page)
    assert "<td>esci version 1</td><td>yes</td>" in page
    assert re.search(r"<td>esci \d+ : \d+ the rule, p = ", page)
    assert "overrode" not in page


def test_a_report_shows_overrides_and_that_their_model_was_not_promoted(project):
    folder = Project(project)
    with open_run(None, None, {SEED: 5, "promotion.mode": "manual"}, False, print):
        repro(project, "relations-report")
    page = folder.report("relations").read_text(encoding="utf-8")
    assert f"<code>{SEED}=5</code>" in page
    weights = saved.version(folder.model("pare"))
    assert f"<td>{weights}</td><td>pare version 2</td><td>not promoted; version 1 is</td>" in page
