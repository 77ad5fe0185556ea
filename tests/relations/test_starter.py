"""The relation models that ship in the package."""

from pathlib import Path

import pytest

import factloom
from factloom.files import write_json_lines
from factloom.learning import saved
from factloom.pipeline.stage import check_settings
from factloom.project import Project
from factloom.scaffold import create_project
from factloom.settings.relations import DocumentSettings
from tests.projects import process, read_lines

ROOT = Path(factloom.__file__).parent / "starters/relations"
# Model-written articles, each with all the facts that it states.
ARTICLES = {
    "Halden Rail is not a subsidiary of Ulmar Bank.": set(),
    "Hanna Rusk and Ivo Brae never married.": set(),
    "Tomas Quill denied that he founded Kelso Dairies.": set(),
    "Reports that Dorvane Foods owns Pirro Freight are false.": set(),
    "Ravel Mining may move its headquarters to Perth.": set(),
    "Halden Rail is a subsidiary of Ulmar Bank.": {
        ("Halden Rail", "parent organization", "Ulmar Bank", "current")
    },
    "Kestrel Holding owns 30 percent of Norvik Bank, and has said that it backs the takeover.": {
        ("Norvik Bank", "owned by", "Kestrel Holding", "current")
    },
    "Piet Aldous, Jr. is chief executive of Halden Rail. His father, Piet Aldous, founded Pirro.": {
        ("Halden Rail", "chief executive officer", "Piet Aldous, Jr.", "current"),
        ("Piet Aldous", "child", "Piet Aldous, Jr.", "current"),
        ("Pirro", "founded by", "Piet Aldous", "current"),
    },
    "Sofia Brandt took over as chief executive of Tessel Pay on Monday. "
    "Brandt said that her first task was to make the firm's systems reliable.": {
        ("Tessel Pay", "chief executive officer", "Sofia Brandt", "current")
    },
    "La empresa Aceros Valdor es una filial del Grupo Mirsa desde hace muchos años.": {
        ("Aceros Valdor", "parent organization", "Grupo Mirsa", "current")
    },
    "A advogada Lia Fontes nasceu no Recife e ainda não voltou à cidade.": {
        ("Lia Fontes", "place of birth", "Recife", "current")
    },
    "Dorvane Foods Buys Kelso Dairies In Surprise Cash Deal": {
        ("Kelso Dairies", "parent organization", "Dorvane Foods", "current")
    },
    "ORLA VENN IS CHIEF EXECUTIVE OF BRASK MARINE, WHICH IS BASED IN ABERDEEN.": {
        ("BRASK MARINE", "chief executive officer", "ORLA VENN", "current"),
        ("BRASK MARINE", "headquarters location", "ABERDEEN", "current"),
    },
    "Norvik Bank will not buy Tellby Systems after regulators blocked the deal.": {
        ("Tellby Systems", "parent organization", "Norvik Bank", "cancelled")
    },
}


@pytest.mark.parametrize("name", ["en", "es-pt"])
def test_each_has_the_presets_settings_and_is_described_by_the_card(name, tmp_path):
    create_project(tmp_path, "starter")
    wanted = check_settings(Project(tmp_path)).relations.models[name.replace("-", "_")]
    card, about = saved.read_card(ROOT / name), (ROOT / "README.md").read_text(encoding="utf-8")
    stored = DocumentSettings(**card["settings"])
    unrelated = {"dataset": True, "start_from": True, "train": {"checkpoint_seconds"}}
    assert stored.model_dump(exclude=unrelated) == wanted.model_dump(exclude=unrelated)
    facts = saved.version(ROOT / name), card["stock"]["revision"], *card["labels"][1:]
    assert [fact for fact in facts if fact not in " ".join(about.split())] == []
    assert sum(path.stat().st_size for path in (ROOT / name).iterdir()) < 30e6


@pytest.mark.starters
def test_they_give_what_each_article_states_and_no_more(tmp_path):
    texts = list(ARTICLES)
    write_json_lines(tmp_path / "a.jsonl", ({"id": n, "text": t} for n, t in enumerate(texts)))
    command = "factloom", "relations", "extract", "starter", "a.jsonl", "-o", "facts.jsonl"
    done = process(*command, cwd=tmp_path, HF_HUB_OFFLINE="0")
    assert done.status == 0, done.err
    found = {text: set() for text in texts}
    for fact in read_lines(tmp_path / "facts.jsonl"):
        for item in fact["evidence"]:
            triple = fact["head_name"], fact["relation"], fact["tail_name"]
            found[texts[int(item["article"])]].add((*triple, item["status"]))
    assert found == ARTICLES
