"""The starters' model-written training data."""

from random import Random

import pytest

from factloom.datasets.readers.events import read_articles
from factloom.files import write_json_lines
from starter_data import events, news
from starter_data.texts import MarkedText, Piece, as_docred, variants, with_values
from tests.projects import cli

KINDS = "news", "pairs", "statuses"
WRITTEN = ["general_en"] + [f"{kind}_{code}" for kind in KINDS for code in ("en", "es", "pt")]


@pytest.mark.parametrize("name", WRITTEN)
def test_each_fact_joins_two_marked_entities_of_which_its_sentence_mentions_one(name):
    for text in news.written(name):
        keys = [{piece.key for piece in pieces} for pieces in text.sentences]
        for sentence, head, _, tail, status in text.facts:
            assert {head, tail} <= set().union(*keys), text.title
            assert status == "?" or {head, tail} & keys[sentence], text.title


def test_the_texts_and_their_variants_are_valid_training_data(tmp_path):
    texts = [with_values(text) for text in news.written("news_es")][:30]
    for name, own in (("plain", texts), ("varied", variants(texts, Random(0)))):
        write_json_lines(tmp_path / f"{name}.jsonl", map(as_docred, own))
    plain, varied = (
        cli("relations", "check", tmp_path / f"{name}.jsonl", "--json")
        for name in ("plain", "varied")
    )
    assert (plain.status, plain.out) == (0, varied.out)
    assert (tmp_path / "plain.jsonl").read_bytes() != (tmp_path / "varied.jsonl").read_bytes()


def test_dates_and_numbers_are_marked_in_each_language():
    sentence = "On March 4, 2019 it paid $3.5 billion, el 12 de marzo de 2024 un 8% del A380."
    (pieces,) = with_values(MarkedText("", "en", [[Piece(sentence)]])).sentences
    assert [(piece.key[0], piece.text) for piece in pieces if piece.key] == [
        ("T", "March 4, 2019"),
        ("N", "$3.5 billion"),
        ("T", "12 de marzo de 2024"),
        ("N", "8%"),
    ]


@pytest.mark.parametrize("language", ["en", "es", "pt"])
def test_event_labels_fit_their_texts_and_are_valid_training_data(language, tmp_path):
    articles = [*events.short_news(language), *events.written(language)]
    write_json_lines(tmp_path / "train.jsonl", map(events.as_row, articles))
    read = list(read_articles(tmp_path / "train.jsonl"))
    assert [len(each.sentences) for each in read] == [len(each.events) for each in articles]
    assert any(not each.sentences for each in read)
