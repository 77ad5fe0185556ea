import shutil

import pytest

from factloom.datasets.catalog.fetch import fetch
from factloom.datasets.manifest import Manifest
from factloom.datasets.readers.relations import read_examples
from factloom.errors import InputError
from factloom.settings.datasets import DatasetSettings
from tests.datasets.test_readers_formats import FILES


@pytest.fixture(autouse=True)
def _empty_mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("FACTLOOM_DATA_MIRROR", str(tmp_path / "mirror"))


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"contents of {name}")


def run(root, task="relations", **settings):
    fetch(task, "mine", DatasetSettings(folder="data", **settings), root, root / "raw")
    return Manifest.load(root / "raw")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_own_files_by_name_and_pattern(tmp_path):
    put(tmp_path / "data", "parts/b.txt", "parts/a.txt", "parts/.c.txt", "v[1].txt", "ids", "other")
    manifest = run(tmp_path, train=["parts/*.txt", "parts/a.txt"], val="v[1].txt", labels="ids")
    assert manifest.files == {"train": ["parts/a.txt", "parts/b.txt"], "val": ["v[1].txt"]}
    assert (manifest.labels, manifest.val_share, manifest.test_share) == ("ids", 0, 0)
    assert list(manifest.sha256) == ["ids", "parts/a.txt", "parts/b.txt", "v[1].txt"]
    assert (tmp_path / "raw/parts/b.txt").read_text() == "contents of parts/b.txt"


def test_a_linked_subfolder_of_articles_is_gathered_and_a_bad_name_is_named(tmp_path):
    put(tmp_path, "data/arts/a.txt", "data/f.csv", "more/b.txt")
    (tmp_path / "data/arts/linked").symlink_to(tmp_path / "more")
    assert "arts/linked/b.txt" in run(tmp_path, articles="arts", facts="f.csv").sha256
    (tmp_path / "more/caf\udce9.txt").touch()
    with pytest.raises(InputError, match=r"linked/caf.\.txt is not UTF-8"):
        run(tmp_path, articles="arts", facts="f.csv")


def test_the_output_does_not_depend_on_where_the_project_lies(tmp_path):
    for root in (tmp_path / "one", tmp_path / "two"):
        put(root / "data", "a.txt")
        assert run(root, train="a.txt").val_share == 0.1
    assert contents(tmp_path / "one/raw") == contents(tmp_path / "two/raw")


def test_patterns_that_match_nothing_are_reported_together_and_change_nothing(tmp_path):
    put(tmp_path / "data", "train.txt")
    run(tmp_path, train="train.txt")
    before = contents(tmp_path / "raw")
    with pytest.raises(InputError, match=r"(?s)trian.txt.*Did you mean 'train.txt'.*val: \*.tsv"):
        run(tmp_path, train="trian.txt", val="*.tsv")
    assert contents(tmp_path / "raw") == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train": "*.txt", "val": "b.txt"}, "b.txt is also under `train`"),
        ({"train": "../a.txt"}, "inside the dataset's `folder`"),
        ({"train": ""}, "inside the dataset's `folder`"),
        ({"train": "dataset.json"}, "Rename your file"),
        ({"train": "a.txt", "labels": "[bc].txt"}, "2 files match"),
    ],
)
def test_unusable_names(tmp_path, settings, message):
    put(tmp_path / "data", "a.txt", "b.txt", "c.txt", "dataset.json")
    with pytest.raises(InputError, match=message):
        run(tmp_path, **settings)


def test_the_users_folder_is_never_replaced(tmp_path):
    put(tmp_path / "raw", "a.txt")
    dataset = DatasetSettings(folder="raw", train="*")
    with pytest.raises(InputError, match="Keep your files elsewhere"):
        fetch("events", "mine", dataset, tmp_path, tmp_path / "raw")


@pytest.mark.parametrize("settings", [{"train": "*.json"}, {"catalog": "case2021"}])
def test_pulled_files_stay_in_a_fresh_clone(tmp_path, capsys, settings):
    put(tmp_path / "data", "en-train.json", "es-train.json", "pr-train.json")
    run(tmp_path, "events", **settings)
    before = contents(tmp_path / "raw")
    shutil.rmtree(tmp_path / "data")
    put(tmp_path / "data", ".gitignore", "README.md")
    run(tmp_path, "events", **settings)
    assert contents(tmp_path / "raw") == before
    assert "holds no data, so the files in" in capsys.readouterr().err


def test_a_file_that_the_user_removed_goes(tmp_path):
    put(tmp_path / "data", "en-train.json", "es-train.json", "pr-train.json", "en-test.json")
    assert run(tmp_path, "events", catalog="case2021").files["test"] == ["en-test.json"]
    (tmp_path / "data/en-test.json").unlink()
    assert "test" not in run(tmp_path, "events", catalog="case2021").files
    assert not (tmp_path / "raw/en-test.json").exists()


def test_another_datasets_files_are_not_kept(tmp_path):
    run(tmp_path, catalog="sample_en")
    with pytest.raises(InputError, match="Put your files there"):
        run(tmp_path, train="train.jsonl")


def test_a_set_behind_a_form_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.delenv("FACTLOOM_DATA_MIRROR")
    put(tmp_path / "data", "en-train.json")
    with pytest.raises(InputError, match="needs a signed form") as caught:
        run(tmp_path, "events", catalog="case2021")
    assert str(caught.value).endswith("again:\n  es-train.json\n  pr-train.json")


def test_both_layouts_of_disrex(tmp_path):
    with pytest.raises(InputError, match=r"(?s)disrex_train.txt.*instead: english.txt"):
        run(tmp_path, catalog="disrex")
    languages = ["english.txt", "german.txt", "spanish.txt", "french.txt"]
    put(tmp_path / "mirror/disrex", *languages, "rel2id.txt")
    manifest = run(tmp_path, catalog="disrex")
    assert (manifest.files, manifest.labels) == ({"train": languages}, "rel2id.txt")
    assert (manifest.val_share, manifest.test_share) == (0.1, 0.2)
    put(tmp_path / "data", "disrex_train.txt", "disrex_val.txt", "disrex_test.txt")
    manifest = run(tmp_path, catalog="disrex")
    assert manifest.files["val"] == ["disrex_val.txt"]
    assert (manifest.val_share, manifest.test_share) == (0, 0)


def test_gids_has_our_split_and_shares_can_be_set(tmp_path):
    put(tmp_path / "data", "test.tsv", "dev.tsv", "relation2id.txt")
    manifest = run(tmp_path, catalog="gids")
    assert manifest.files == {"train": ["test.tsv"], "test": ["dev.tsv"]}
    assert manifest.val_share == 0.15
    assert run(tmp_path, catalog="gids", val_share=0.3).val_share == 0.3


@pytest.mark.parametrize(
    ("name", "files", "other", "format"),
    [
        ("gids", ["train.tsv", "dev.tsv", "test.tsv"], "relation2id.txt", "tabs"),
        (
            "redocred",
            [f"{s}_revised.json" for s in ("train", "dev", "test")],
            "pid2name.json",
            "docred",
        ),
    ],
)
def test_official_splits_hold_nothing_out(tmp_path, name, files, other, format):
    put(tmp_path / "data", *files[1:], other)
    with pytest.raises(InputError, match=rf"from https://\S+/{files[0]}"):
        run(tmp_path, catalog=f"{name}_official")
    (tmp_path / "data" / files[0]).write_text(FILES[format], encoding="utf-8")
    manifest = run(tmp_path, catalog=f"{name}_official")
    assert manifest.files == {"train": files[:1], "val": files[1:2], "test": files[2:]}
    assert (manifest.val_share, manifest.test_share) == (0, 0)
    assert list(read_examples(tmp_path / "raw" / files[0], manifest.format))


def test_the_sample_ignores_the_mirror(tmp_path):
    put(tmp_path / "mirror/sample_events", "train.jsonl")
    assert list(run(tmp_path, "events", catalog="sample_events").files) == ["train", "val", "test"]
    assert (tmp_path / "raw/train.jsonl").read_text(encoding="utf-8").startswith("{")
