"""The relation model that ships in the package."""

import re
from pathlib import Path

import pytest

import factloom
from factloom.learning import saved
from factloom.pipeline.stage import check_settings
from factloom.project import Project
from factloom.scaffold import create_project
from factloom.settings.relations import DocumentSettings
from tests.projects import process, read_lines

FOLDER = Path(factloom.__file__).parent / "starters/relations"
README = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")


def test_it_has_the_presets_settings_and_a_card_that_is_its_own(tmp_path):
    create_project(tmp_path, "starter")
    wanted = check_settings(Project(tmp_path)).relations.models["facts"]
    card, about = saved.read_card(FOLDER), (FOLDER / "README.md").read_text(encoding="utf-8")
    stored = DocumentSettings(**card["settings"] | {"dataset": "with_news"})
    unrelated = {"start_from": True, "train": {"checkpoint_seconds"}}
    assert stored.model_dump(exclude=unrelated) == wanted.model_dump(exclude=unrelated)
    facts = saved.version(FOLDER), card["stock"]["revision"], *card["labels"][1:]
    assert [fact for fact in facts if fact not in " ".join(about.split())] == []
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 16e6


@pytest.mark.starters
def test_it_finds_the_readmes_facts_and_no_others(tmp_path):
    (tmp_path / "article.txt").write_text(re.search(r'echo "(.*)" > article.txt', README)[1])
    command = "factloom", "relations", "extract", "starter", "article.txt", "-o", "facts.jsonl"
    done = process(*command, cwd=tmp_path, HF_HUB_OFFLINE="0")
    assert done.status == 0, done.err
    found = {(f["head"], f["relation"], f["tail"]) for f in read_lines(tmp_path / "facts.jsonl")}
    assert found == set(re.findall(r"\| (.*) \| (.*) \| (.*) \| \d\.\d\d \|", README))
    assert ("Tellby Systems", "chief executive officer", "Mira Osk") in found
    assert ("Tellby Systems", "headquarters location", "Oslo") in found
