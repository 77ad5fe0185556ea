import json

import pytest

from factloom.datasets.readers.events import MAX_SENTENCES, articles_from, read_articles
from factloom.datasets.records import Article
from factloom.errors import InputError

ROW = {
    "id": 5,
    "sentence_no": [9, 2, 4],
    "sentences": ["It ended.", " A greve come\u0301ca. ", "It ended."],
    "event_clusters": [[4], [9, 2]],
}


def save(folder, *rows, name="train.json"):
    (folder / name).write_text("\n".join(map(json.dumps, rows)))
    return folder / name


def test_an_article_is_sorted_and_composed(tmp_path):
    (article,) = read_articles(save(tmp_path, ROW | {"group": 3}, name="pr-train.json"))
    sentences = ("A greve coméca.", "It ended.", "It ended.")
    assert article == Article(
        5, (2, 4, 9), sentences, ((2, 9), (4,)), "pt", "3", "pr-train.json", 1
    )


def test_a_language_key_outranks_the_file_name(tmp_path):
    path = save(tmp_path, ROW | {"language": "es"}, name="en-train.json")
    assert next(read_articles(path)).language == "es"


def test_numbers_and_clusters_may_be_absent():
    bare, labelled = articles_from([{"id": "007", "sentences": ["a", "b"], "group": None}, ROW])
    assert bare == Article("007", (1, 2), ("a", "b"), None, line=1)
    assert labelled.clusters == ((2, 9), (4,))


@pytest.mark.parametrize(
    ("changes", "kind", "message"),
    [
        ({"event_clusters": [[2, 9]]}, "partition", "leaves out sentences: [4]"),
        ({"event_clusters": [[2, 9], [2, 4]]}, "partition", "repeats sentences: [2]"),
        ({"event_clusters": [[0, 1], [2]]}, "partition", "the article lacks: [0, 1]"),
        ({"event_clusters": [[2, 4, 9], []]}, "partition", "empty cluster"),
        ({"event_clusters": [2, 4, 9]}, "schema", "must be a list"),
        ({"event_clusters": None}, "schema", 'no "event_clusters"'),
        ({"id": "1"}, "schema", "already used on line 1"),
        ({"id": None}, "schema", 'no "id"'),
        ({"id": True}, "schema", "text or a whole number"),
        ({"sentence_no": [2, 4]}, "schema", "2 numbers for 3 sentences"),
        ({"sentence_no": [2, 4, 4]}, "schema", "has 4 twice"),
        ({"sentence_no": [2, 4, 2**70]}, "schema", "too large"),
        ({"sentences": "abc"}, "schema", "must be a list"),
        ({"sentences": ["a", " ", "c"]}, "schema", "sentence 2 is empty"),
        ({"sentences": []}, "schema", "has 0 sentences"),
        ({"sentences": ["a"] * (MAX_SENTENCES + 1)}, "schema", "has 501 sentences"),
    ],
)
def test_a_bad_article_is_refused_or_skipped(tmp_path, changes, kind, message):
    path = save(tmp_path, ROW | {"id": 1}, ROW | changes, ROW)
    with pytest.raises(InputError, match=r"train\.json line 2: ") as refusal:
        list(read_articles(path))
    assert message in str(refusal.value)

    faults = []
    assert [article.id for article in read_articles(path, on_fault=faults.append)] == [1, 5]
    assert faults == [(kind, "train.json", 2, str(refusal.value))]


def test_the_longest_article_is_read():
    (article,) = articles_from([{"id": 1, "sentences": ["a"] * MAX_SENTENCES}])
    assert article.sentence_no[-1] == 500


def test_an_empty_file(tmp_path):
    with pytest.raises(InputError, match="no rows"):
        list(read_articles(save(tmp_path)))
