"""What a promotion measures, and what training is kept from."""

import json
from random import Random

import numpy as np
import pytest

from factloom.datasets.labelled import LabelledText
from factloom.datasets.records import Article, RelationExample
from factloom.datasets.tables import ArticleWriter
from factloom.events import evaluation, metrics
from factloom.files import write_json_lines
from factloom.relations.training import train_on
from factloom.settings.events import EventSettings
from factloom.settings.relations import DocumentSettings
from tests.projects import cli


def test_sentences_that_are_missed_or_added_count_against_a_system():
    # By hand: MUC is 2/5; B-cubed has recall 5/12 and precision 1/2; CEAF-e aligns 4/5 and 1/2.
    gold = Article(1, tuple(range(1, 8)), tuple("abcdefg"), ((1, 2, 3), (4, 5, 6, 7)))
    score, given, right = metrics.with_detection([gold], {"1": [[1, 2], [3, 4], [6, 7, 8, 9]]})
    assert score(np.ones(1)) == pytest.approx((0.4 + 5 / 11 + 0.52) / 3)
    assert (list(given), list(right)) == ([8], [4])
    assert metrics.with_detection([gold], {"1": []})[0](np.ones(1)) == 0


def news(number):
    rng = Random(number)
    events = [f"{what} in {rng.random():.3f}" for what in ("fire", "fire", "strike", "strike")]
    others = tuple((n, "the weather is mild and the sea is calm today") for n in range(5, 11))
    return Article(number, (1, 2, 3, 4), tuple(events), ((1, 2), (3, 4)), "en", others=others)


def test_an_event_model_is_judged_with_its_detector_where_the_data_allows(tmp_path, encoder):
    def trained(name, has_others):
        rows = []
        for article in map(news, range(20)):
            row = {"id": article.id, "sentences": article.sentences, "language": "en"}
            row |= {"sentence_no": article.sentence_no, "event_clusters": article.clusters}
            numbers, texts = zip(*article.others, strict=True)
            others = {"other_sentence_no": numbers, "other_sentences": texts}
            rows.append(row | others if has_others else row)
        write_json_lines(data := tmp_path / "train.jsonl", rows)
        options = "--set", "architecture=linear", "--set", f"encoder={json.dumps(encoder)}"
        done = cli("events", "train", data, "-o", tmp_path / name, *options)
        assert done.status == 0, done.err
        return tmp_path / name

    def tried(model, count=8, **settings):
        with ArticleWriter(tmp_path / "val.parquet") as table:
            for number in range(count):
                table.write(news(100 + number))
        return evaluation.trial(model, tmp_path, EventSettings(architecture="linear", **settings))

    detecting, plain = trained("detecting", True), trained("plain", False)
    better, worse, everything = tried(detecting), tried(plain), np.ones(4, dtype=int)
    assert (list(better.given), list(worse.given)) == ([4] * 4, [10] * 4)
    assert better.score(everything) > worse.score(everything)
    assert worse.right.sum() / worse.given.sum() < 0.5
    untested = tried(detecting, partly_labelled=True), tried(plain, partly_labelled=True)
    assert [bool(trial.unmeasured) for trial in (better, *untested)] == [False, True, False]
    assert len(tried(detecting, count=1).units) == 0


def test_a_held_out_fact_is_not_learnt_as_na_from_two_sentences_of_an_article(
    tmp_path, encoder, monkeypatch
):
    judged, with_far_pairs = set(), LabelledText.with_far_pairs

    def noting(text, related):
        judged.update(map("".join, (text := with_far_pairs(text, related)).judged_pairs()))
        return text

    monkeypatch.setattr(LabelledText, "with_far_pairs", noting)

    def row(head, tail, article):
        text = f"{head} founded {tail} ."
        return RelationExample(head, tail, text, 0, 1, 10, 11, ("founded",), article=article)

    settings = DocumentSettings(architecture="document", encoder=encoder, train={"epochs": 1})
    train = [row("A", "B", "1"), row("C", "D", "1")]
    train_on(train, [row("A", "D", "2")], settings, tmp_path / "m", unseen=[row("C", "B", "3")])
    assert judged == {"AB", "CD", "AC", "CA", "BD", "DB"}
