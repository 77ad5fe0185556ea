import numpy as np
import pytest

from factloom.datasets.readers.relations import examples_from
from factloom.datasets.records import Article
from factloom.datasets.reviewed import reviewed_articles, reviewed_mentions
from factloom.errors import InputError
from factloom.events import predictions as event_review
from factloom.events.pairs import Pairs
from factloom.files import write_json_lines
from factloom.learning.batching import Ragged
from factloom.relations.predictions import Scores, write_review
from tests.encoders import sample_rows
from tests.projects import answer, cli, relation_rows, settings

BORN, WORKS, FOUNDED, NOTHING, HELD = examples_from(relation_rows(5), labelled=True)
UNSEEN = BORN._replace(head="007", tail="=1+1", text="=" + BORN.text[1:], relations=())


@pytest.fixture
def sheet(tmp_path):
    rows = [BORN, WORKS, FOUNDED, NOTHING, HELD, UNSEEN]
    values = np.array([[0.5, 0], [0.6, 0], [1, 0], [0.3, 0], [0.75, 0], [0.8, 0]])
    scores = Scores([row[:2] for row in rows], ["born_in", "x"], values)
    write_review(path := tmp_path / "sheet.csv", rows, scores, 0.5, 5)
    return path


def test_answers_correct_the_training_rows_and_never_reach_held_out_pairs(sheet, capsys):
    said = iter(["No", " sí ", "", "yes", "yes"])
    asked = answer(sheet, "correct", lambda _: next(said))
    assert [row["head"] for row in asked] == ["a0000", "a0001", "a0003", "a0004", "'=0000"]
    backwards = HELD._replace(head=HELD.tail, tail=HELD.head)
    rows = list(reviewed_mentions([BORN, WORKS, FOUNDED, NOTHING], [backwards], [sheet]))
    assert {(row.head, row.relations, row.reviewed) for row in rows} == {
        ("a0000", ("NA",), True),
        ("a0001", ("born_in", "works_for"), True),
        ("a0002", ("founded",), False),
        ("a0003", ("NA",), False),
        ("007", ("born_in",), True),
    }
    assert "left out 1 reviewed answers" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [("correct", "maybe", "Write yes or no"), ("data", "[{", "data cell was changed")],
)
def test_a_bad_cell_is_named(sheet, column, cell, cause):
    text = sheet.read_text(encoding="utf-8-sig").replace(',"",', ',"yes",')
    sheet.write_text(text, encoding="utf-8")
    answer(sheet, column, lambda _: cell)
    with pytest.raises(InputError, match=f"line 4: .*{cause}"):
        list(reviewed_mentions([], [], [sheet]))


def test_answers_label_single_pairs_of_sentences(tmp_path):
    known = Article(1, (1, 2, 3), ("a", "b", "c"), ((1, 2), (3,)))
    new, held = Article(1, (2, 5, 9), ("d", "e", "f")), Article(3, (1, 2), ("g", "h"), ((1, 2),))
    scores = np.array([0.5, 0, 0, 0, 0.5, 0.5, 0.5])
    event_review.write_review(sheet := tmp_path / "s.csv", [known, new, held], scores, 0.5, 4)
    answer(sheet, "same_event", lambda row: "yes" if row["first"] == "d" else "no")
    articles = list(reviewed_articles([known], [held], [sheet]))
    assert [article.sentences for article in articles] == [known.sentences, new.sentences]
    assert Pairs(articles, Ragged.of([])).same_event.tolist() == [0, 0, 0, -1, 1, 0]


@pytest.mark.parametrize(
    ("task", "rows", "column", "more"),
    [
        ("relations", relation_rows(40), "correct", {"train__epochs": 1}),
        ("events", sample_rows("sample_events", "train"), "same_event", {}),
        (
            "events",
            sample_rows("sample_events", "train"),
            "same_event",
            {"architecture": "esci", "train__epochs": 1},
        ),
    ],
)
def test_the_loop_with_no_project(task, rows, column, more, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_json_lines(tmp_path / "train.jsonl", rows[:-10])
    write_json_lines(tmp_path / "new.jsonl", rows[-10:])
    train = task, "train", "train.jsonl", "-o", "m", *settings(encoder=encoder, **more)
    predict = (
        task,
        "predict",
        "m",
        "new.jsonl",
        "-o",
        "p.jsonl",
        "--to-review",
        "r.csv",
        "--review-size",
        4,
    )
    assert cli(*train).status == cli(*predict).status == 0
    before = {
        path: path.read_bytes()
        for path in (tmp_path / "m").rglob("*.*")
        if "timing" not in path.name
    }
    assert len(answer(tmp_path / "r.csv", column, lambda _: "yes")) == 4
    assert "may hold answers" in cli(*predict).err
    done = cli(*train, "--reviewed", "r.csv")
    assert (done.status, "reviewed answers." in done.err) == (0, True), done.err
    assert {path: path.read_bytes() for path in before} != before


def test_a_sheet_with_no_question_changes_nothing(tmp_path):
    write_review(tmp_path / "s.csv", [], Scores([], ["x"], np.zeros((0, 1))), 0.5, 5)
    assert list(reviewed_mentions([BORN], [], [tmp_path / "s.csv"])) == [BORN]
