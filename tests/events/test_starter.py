"""The event model that ships in the package."""

import re
from pathlib import Path

import pytest

import factloom
from factloom.learning import saved
from factloom.pipeline.stage import check_settings
from factloom.project import Project
from factloom.scaffold import create_project
from factloom.settings.events import EventSettings
from tests.projects import process, read_lines

FOLDER = Path(factloom.__file__).parent / "starters/events"
# Model-written.
ARTICLE = """Fire destroys a warehouse in Leeds

A fire destroyed a furniture warehouse in Leeds on Monday night, the fire service said. \
The blaze broke out at the warehouse shortly before midnight and burned until morning. \
Police arrested a 34-year-old man on Tuesday on suspicion of arson. \
Click here to subscribe to our newsletter.
"""


def test_it_has_the_presets_settings_and_names_its_encoders_revision(tmp_path):
    create_project(tmp_path, "starter")
    (wanted,) = check_settings(Project(tmp_path)).events.models.values()
    card, about = saved.read_card(FOLDER), (FOLDER / "README.md").read_text(encoding="utf-8")
    assert EventSettings(**card["settings"] | {"dataset": "ecbplus"}) == wanted
    assert re.fullmatch("[0-9a-f]{40}", card["stock"]["revision"])
    assert card["stock"]["revision"] in about
    assert saved.version(FOLDER) in about
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 2**20


@pytest.mark.starters
def test_it_finds_the_events_of_an_article(tmp_path):
    (tmp_path / "fire.txt").write_text(ARTICLE)
    command = "factloom", "events", "predict", "starter", "fire.txt", "-o", "events.jsonl"
    done = process(*command, cwd=tmp_path, HF_HUB_OFFLINE="0")
    assert done.status == 0, done.err
    (record,) = read_lines(tmp_path / "events.jsonl")
    events = [sentence["event"] for sentence in record["sentences"]]
    assert (events[:3], events[3] != 1, events[4]) == ([1, 1, 1], True, None)
    assert record["model"] == saved.version(FOLDER)
