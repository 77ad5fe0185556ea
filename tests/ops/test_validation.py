"""Data validation, from a user's files through fetch and the real Great Expectations."""

import json

import pytest

from factloom.datasets.catalog.fetch import fetch
from factloom.datasets.splits import assign
from factloom.datasets.tables import load_articles, load_examples
from factloom.datasets.validation.corpus import validate
from factloom.errors import InputError
from factloom.files import read_json
from factloom.settings.datasets import DatasetSettings

SPLIT_FILES = {"train": "train", "val": "val"}


def row(pair, relation="met", text="Ada met Ben", tail=(8, 11)):
    spans = {"h": {"id": f"h{pair}", "pos": [0, 3]}, "t": {"id": f"t{pair}", "pos": tail}}
    return {"text": text, **spans, "relation": relation}


def rows(start, stop, **options):
    return [row(pair, "NA" if pair % 2 else "met", **options) for pair in range(start, stop)]


def article(id, clusters=((1, 2), (3,)), **extra):
    sentences = [f"Sentence {number} of {id}." for number in (1, 2, 3)]
    return {"id": id, "sentences": sentences, "event_clusters": clusters, **extra}


@pytest.fixture
def validated(tmp_path, monkeypatch):
    """Write files, fetch and validate them, and return the verdict."""
    monkeypatch.setenv("FACTLOOM_DATA_MIRROR", str(tmp_path / "mirror"))

    def run(task, contents, root=tmp_path, **settings):
        (root / "data").mkdir(parents=True, exist_ok=True)
        for name, lines in contents.items():
            text = "".join(f"{x if isinstance(x, str) else json.dumps(x)}\n" for x in lines)
            (root / "data" / name).write_text(text, encoding="utf-8", errors="surrogateescape")
        dataset = DatasetSettings(folder="data", **settings or SPLIT_FILES)
        fetch(task, "mine", dataset, root, root / "raw")
        message = ""
        try:
            validate(task, root / "raw", root / "corpus", root / "verdict.json", root / "docs")
        except InputError as error:
            message = str(error)
        verdict = read_json(root / "verdict.json")
        assert verdict["passed"] == (not message) == (not verdict["errors"])
        assert all(error in message for error in verdict["errors"])
        assert (root / "docs/index.html").is_file()
        return verdict

    return run


def test_clean_relations_pass_in_silence(validated, tmp_path, capfd):
    assert validated("relations", {"train": rows(0, 10), "val": rows(10, 14)}) == {
        "format_version": 1,
        "passed": True,
        "errors": [],
        "warnings": [],
        "splits": {
            "train": {"rows": 10, "bags": 10, "facts": 5, "relations": 1},
            "val": {"rows": 4, "bags": 4, "facts": 2, "relations": 1},
        },
    }
    assert capfd.readouterr() == ("", "")
    assert {path.name for path in (tmp_path / "corpus").iterdir()} == {
        "train.parquet",
        "val.parquet",
    }


def test_missing_splits_are_held_out_by_pair(validated, tmp_path):
    data = rows(0, 60) + rows(0, 60, text="Ada saw Ben")
    verdict = validated("relations", {"all": data}, train="all", val_share=0.2, test_share=0.3)
    assert sum(counts["bags"] for counts in verdict["splits"].values()) == 60
    for split, counts in verdict["splits"].items():
        mentions = list(load_examples(tmp_path / f"corpus/{split}.parquet"))
        assert len(mentions) == counts["rows"] == 2 * counts["bags"]
        assert {assign(mention, 0.2, 0.3) for mention in mentions} == {split}


def test_bad_rows_are_named_and_the_earlier_corpus_stays(validated, tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/train.parquet").write_text("earlier")
    train = [row(0), '{"text": broken}', *[row(1, tail=(8, 99))] * 7, row(2, "mett")]
    contents = {"train": train, "val": [], "test": ["\udcff"], "ids": [{"NA": 0, "met": 1}]}
    settings = {**SPLIT_FILES, "test": "test", "labels": "ids"}
    verdict = validated("relations", contents, **settings)
    empty, schema, spans, labels = verdict["errors"]
    assert empty.startswith("val is empty")
    assert schema.startswith("train line 2: ")
    assert "\ntest is not UTF-8" in schema
    assert spans.startswith("train line 3: ")
    assert spans.endswith("and 2 more like these.")
    assert labels == "train line 10: the label 'mett' is not in ids. Did you mean 'met'?"
    assert (tmp_path / "corpus/train.parquet").read_text() == "earlier"
    assert validated("relations", contents, tmp_path / "moved", **settings) == verdict


@pytest.mark.parametrize(
    ("val", "message"),
    [
        (rows(0, 10), "train and val share 10 of their rows (100% of the smaller split)"),
        (rows(7, 11, text="Ada saw Ben"), "train and val share 3 of their entity pairs (75%"),
        ([row(11, "NA")], "the val split has no fact,"),
    ],
)
def test_a_useless_validation_set(validated, val, message):
    (error,) = validated("relations", {"train": rows(0, 10), "val": val})["errors"]
    assert error.startswith(message)


@pytest.mark.parametrize(("task", "record"), [("relations", row(0)), ("events", article(0))])
def test_too_little_to_hold_out(validated, task, record):
    (error,) = validated(task, {"all": [record]}, train="all", val_share=0.0001)["errors"]
    assert error.startswith("the val split is empty")


def test_the_sentences_of_an_article_may_differ_on_one_pair(validated):
    train = [row(0) | {"article": "a"}, row(0, "NA", text="Ada saw Ben") | {"article": "a"}]
    verdict = validated("relations", {"train": [*train, row(1, "NA")], "val": [row(30)]})
    assert verdict["passed"]
    assert not any("mixed" in warning for warning in verdict["warnings"])


def test_what_real_datasets_contain_is_a_warning(validated, capsys):
    train = [row(0), row(0), row(0, "NA"), row(1, tail=(0, 7))]
    train += [row(pair, "NA") for pair in range(2, 20)]
    val = [row(1, text="Ada saw Ben"), row(30, "wed"), row(31)]
    verdict = validated("relations", {"train": train, "val": val})
    expected = [
        "90% of the 20 entity pairs in training have no relation.",
        "1 of their entity pairs (33% of the smaller split), such as val line 1 (as train line 4)",
        "no example of 1 relation, which no model can then find: 'wed' (val line 2).",
        "fewer than 5 facts for 1 relation: 'met' (train line 1).",
        "head and tail overlap in 1 row: train line 4.",
        "repeated in 1 row, and counts once: train line 2.",
        "mixed in 1 entity pair, starting at train line 1.",
    ]
    assert verdict["passed"]
    printed = capsys.readouterr().err
    for part, warning in zip(expected, verdict["warnings"], strict=True):
        assert part in warning
        assert printed.count(warning) == 1


def test_the_quirks_of_nyt10d(validated):
    contents = {
        "nyt10_train.txt": [row(pair) for pair in range(60)],
        "nyt10_test.txt": [row(pair, "wed", text="Ada wed Ben") for pair in range(6)],
        "nyt10_rel2id.json": [{"NA": 0, "met": 1}],
    }
    verdict = validated("relations", contents, catalog="nyt10d")
    assert verdict["passed"]
    assert verdict["warnings"][0].startswith("nyt10_rel2id.json lacks the label of 6 rows")
    assert verdict["warnings"][1].startswith("every entity pair in training has a relation")


def test_the_misspelt_label_of_gids(validated):
    label = "/people/person/education./education/education/degree"
    lines = [f"h{n}\tt{n}\tAda\tBSc\t{label}\tAda took a BSc ." for n in range(40)]
    contents = {"test.tsv": lines[:35], "dev.tsv": lines[35:], "relation2id.txt": [f"{label}s 1"]}
    assert validated("relations", contents, catalog="gids")["passed"]


def test_the_data_docs_keep_a_label_as_text_and_load_nothing(validated, tmp_path):
    contents = {
        "train": [row(0, "<blink>odd</blink> $column")],
        "val": [row(1)],
        "ids": [{"met": 0, "<blink>listed</blink>": 1}],
    }
    assert not validated("relations", contents, **SPLIT_FILES, labels="ids")["passed"]
    pages = "".join(path.read_text(encoding="utf-8") for path in tmp_path.glob("docs/**/*.html"))
    assert "&lt;blink&gt;odd" in pages
    assert "<h1>Data Docs of docs</h1>" in pages  # its folder has the dataset's name
    assert '<p class="error">✗ Every label is in the label file.' in pages
    assert [part for part in ("<blink>", "<script", "<link", "<img", "://") if part in pages] == []


def test_languages_may_share_ids_and_the_test_may_be_unlabelled(validated, tmp_path):
    contents = {
        f"{prefix}-train.json": [article(id) for id in range(20)] for prefix in ("en", "es", "pr")
    }
    contents["en-test.json"] = [article(99, clusters=None)]
    verdict = validated("events", contents, catalog="case2021", val_share=0.3)
    (warning,) = verdict["warnings"]
    assert warning.startswith("another language has the id of 40 articles")
    assert verdict["splits"]["test"] == {
        "articles": 1,
        "sentences": 3,
        "pairs": 3,
        "links": 0,
        "unlabelled": 1,
    }
    tables = (tmp_path / f"corpus/{split}.parquet" for split in ("train", "val"))
    ids = [stored.id for table in tables for stored in load_articles(table)]
    assert len(set(ids)) == 60
    assert {3, "es-3", "pt-3"} <= set(ids)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"val": [article(8), article(9, [[1, 2]])]}, 'val line 2: "event_clusters" leaves out'),
        ({"val": [article(7), article(8), article(1)]}, "train and val share 1 of their articles"),
        ({"val": [article(1) | {"id": 9}]}, "train and val share 1 of their article texts"),
        ({"train": [article(1, [[1, 2, 3]])]}, "3 of the 3 training pairs are about the same"),
        ({"train2": [article(1)]}, "train2 line 1: another train file already has the id '1'"),
        ({"test": [article(5), article(6, None)]}, '"event_clusters" is missing from 1 test'),
    ],
)
def test_events_that_are_refused(validated, changes, message):
    contents = {"train": [article(1), article(2)], "val": [article(3)], "test": [article(4)]}
    verdict = validated("events", contents | changes, train="train*", val="val", test="test")
    (error,) = verdict["errors"]
    assert error.startswith(message)


def test_events_that_are_warned_of(validated):
    train = [article(1, group="storm"), article(2, [[1]], sentences=["Alone."])]
    val = [article(3, group="storm", sentences=["Twice.", "Twice.", "Once."])]
    groups, single, repeated = validated("events", {"train": train, "val": val})["warnings"]
    assert groups.startswith("train and val share 1 of their groups")
    assert single.endswith("in 1 article: train line 2.")
    assert repeated == "a sentence is repeated in 1 article: val line 1."


@pytest.mark.parametrize("task", ["relations", "events"])
def test_no_readable_row_at_all(validated, task):
    empty, broken = validated(task, {"train": ["{broken}"], "val": []})["errors"]
    assert empty.startswith("val is empty")
    assert broken.startswith("train line 1: ")
