import json
import shutil

import pytest

from factloom.files import read_json, write_json_lines
from factloom.pipeline.stage import check_settings
from factloom.project import Project
from factloom.scaffold import create_project
from tests.encoders import sample_rows
from tests.projects import CUES, cli, dvc_in_this_process, process, relation_rows, repro, set_params


@pytest.mark.parametrize("preset", ["sample", "open", "studies", "paper"])
def test_a_preset_is_valid_and_has_the_three_names(preset, tmp_path):
    create_project(tmp_path, preset)
    params = check_settings(Project(tmp_path))
    assert {"pare", "mpare"} <= params.relations.models.keys()
    assert "esci" in {*params.events.models, *params.events.contests}


def test_the_paper_preset_primes_no_model(tmp_path):
    create_project(tmp_path, "paper")
    models = check_settings(Project(tmp_path)).relations.models.values()
    assert {model.prime_classifier for model in models} == {False}
    assert {model.summary for model in models} == {"attention", "cls"}


def as_tokens(row):
    words = row["text"].split()
    places = {"h": [0, 1], "t": [len(words) - 2, len(words) - 1]}
    entities = {role: row[role] | {"pos": place} for role, place in places.items()}
    return {"token": words, **entities, "relation": row["relation"].replace("_", " ")}


def write_miniatures(data):
    for folder, stem in (("nyt10d", "nyt10"), *((n, n) for n in ("nyt10m", "wiki20m", "disrex"))):
        for start, split in enumerate(("train", "val", "test")):
            rows = relation_rows(60, 1000 * start)
            if folder == "wiki20m":
                rows = [as_tokens(row) for row in rows]
            if folder == "disrex":
                rows = [row | {"language": "english"} for row in rows]
            if (folder, split) != ("nyt10d", "val"):
                write_json_lines(data / folder / f"{stem}_{split}.txt", rows)
        labels = [name.replace("_", " ") if folder == "wiki20m" else name for name in CUES]
        label_map = json.dumps({name: number for number, name in enumerate(labels)})
        (data / folder / f"{stem}_rel2id.json").write_text(label_map)
    for prefix, language in (("en", "en"), ("es", "es"), ("pr", "pt")):
        for split, labels in (("train", ["event_clusters"]), ("test", [])):
            rows = [
                row for row in sample_rows("sample_events", split) if row["language"] == language
            ]
            keys = ["id", "sentence_no", "sentences", *labels]
            lines = [{key: row[key] for key in keys} for row in rows[:8]]
            write_json_lines(data / f"case2021/{prefix}-{split}.json", lines)


VARIANTS = [
    model + more for model in ("bert", "mbert") for more in ("", "_pos", "_basic", "_extended")
]


def shrink(root, relations, **tools):
    """Keep these relation models, and give every model miniature parts and one epoch."""
    params = check_settings(Project(root)).model_dump(exclude_unset=True)
    section = params["relations"]
    section["models"] = {name: section["models"][name] for name in relations}
    section["contests"] = {
        n: kept
        for n, own in section["contests"].items()
        if (kept := [m for m in own if m in relations])
    }
    section["studies"] = {}
    for model in section["models"].values():
        model["encoder"], model["train"]["epochs"] = tools["encoder"], 1
    for model in params["events"]["models"].values():
        model |= {key: tools[key] for key in ("encoder", "taggers", "word_vectors")}
        model["max_length"], model["train"]["epochs"] = 48, 1
        model.get("translate", {})["model"] = tools["translator"]
    params["events"]["studies"] |= {"folds": 2, "robustness": ["bert_extended"], "sample": 6}
    set_params(root, params)


@pytest.fixture
def paper(tmp_path, monkeypatch):
    create_project(tmp_path, "paper")
    monkeypatch.chdir(tmp_path)
    write_miniatures(tmp_path / "data")
    return tmp_path


def registered():
    return {row["name"] for row in cli("models", "list", "--json").json["models"]}


def test_the_paper_presets_relations_run_on_miniature_files(paper, encoder):
    relations = ["pare", "pare_nyt10m", "pare_wiki20m", "mpare"]
    shrink(paper, relations, encoder=encoder, taggers="x", word_vectors="x", translator="x")
    set_params(paper, {"events": {}})
    repro(paper)
    assert registered() == set(relations)
    assert "RESIDE" in (paper / "outputs/reports/relations.html").read_text()


def test_the_paper_presets_eight_variants_run(paper, encoder, taggers, word_vectors, translator):
    shrink(
        paper,
        [],
        encoder=encoder,
        taggers=taggers,
        word_vectors=word_vectors,
        translator=translator,
    )
    set_params(paper, {"relations": {}})
    repro(paper)
    assert registered() == {"esci", "esci_english", "esci_multilingual"}
    for variant in VARIANTS:
        assert len(list(paper.glob(f"outputs/predictions/{variant}/submission-*.zip"))) == 3
        assert read_json(paper / f"outputs/findings/events/case2021/{variant}/cv.json")["folds"]
    receipt = read_json(Project(paper).contest_receipt("events", "esci"))
    assert "cross-validated" in receipt["reason"]
    assert "Tan et al. 2021, Table 2" in (paper / "outputs/reports/events.html").read_text()


def test_the_paper_preset_plans_and_runs_what_is_present(encoder, tmp_path, monkeypatch):
    create_project(root := tmp_path / "p", "paper")
    monkeypatch.chdir(root)
    monkeypatch.setenv("FACTLOOM_DATA_MIRROR", str(tmp_path / "mirror"))
    write_miniatures(tmp_path / "all")
    shutil.copytree(tmp_path / "all/nyt10m", root / "data/nyt10m")
    shrink(
        root,
        ["pare", "pare_nyt10m"],
        encoder=encoder,
        taggers="x",
        word_vectors="x",
        translator="x",
    )

    dvc_in_this_process(monkeypatch)
    planned = cli("run", "--plan")
    assert "Planned trainings: 1." in planned.err
    assert not (root / "outputs/models").exists()
    done = cli("run", "--json")
    assert [(row["name"], row["version"]) for row in done.json["models"]] == [("pare_nyt10m", 1)]
    assert "going on without nyt10d, wiki20m, disrex, case2021" in done.err
    assert 'id="nyt10m"' in (root / "outputs/reports/relations.html").read_text()


def test_with_no_files_the_paper_preset_says_where_to_get_each(tmp_path):
    create_project(tmp_path / "p", "paper")
    failed = process("factloom", "run", cwd=tmp_path / "p", FACTLOOM_DATA_MIRROR=str(tmp_path))
    assert failed.status == 2
    sources = (
        "nyt10/nyt10_train",
        "nyt10m/nyt10m_val",
        "wiki20m/wiki20m_test",
        "DiS-ReX",
        "signed",
    )
    assert [source for source in sources if source not in failed.err] == []
    assert "data/case2021" in failed.err
    assert "will be skipped" not in failed.err
    assert failed.err.splitlines()[-1].startswith("error: no dataset is here")
