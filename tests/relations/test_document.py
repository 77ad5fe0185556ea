import json
from itertools import pairwise
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import factloom
from factloom.datasets.labelled import LabelledText, MentionSpan, whole_texts_of
from factloom.datasets.readers.relations import read_examples
from factloom.datasets.records import RelationExample
from factloom.datasets.reviews import write_questions
from factloom.files import write_json_lines
from factloom.learning.vocabulary import SpecialIds
from factloom.relations.models.document import training
from factloom.relations.models.document.loss import training_windows
from factloom.relations.models.document.windows import Tokens, windows_of
from tests.projects import cli
from tests.store.fakes import edit

PEOPLE, FIRMS, TOWNS = "BCDFG", "HJKLM", "NPQRS"
TYPES = {
    name: kind
    for kind, names in (("PER", PEOPLE), ("ORG", FIRMS), ("LOC", TOWNS))
    for name in names
}


def document(number):
    """Only the words tell which person founded the firm, and the town is in the next sentence."""
    rng = Random(number)
    (founder, guest), firm, town = rng.sample(PEOPLE, 2), rng.choice(FIRMS), rng.choice(TOWNS)
    first = rng.choice(
        [f"{founder} founded {firm} near {guest} .", f"{guest} visited {firm} of {founder} ."]
    )
    sentences = [first, f"the office is in {town} ."]
    names = [founder, guest, firm, town]
    tokens = [sentence.split() for sentence in sentences]
    entities = [
        [
            {"sent_id": n, "pos": [at, at + 1], "type": TYPES[name]}
            for n, words in enumerate(tokens)
            for at, word in enumerate(words)
            if word == name
        ]
        for name in names
    ]
    labels = [{"h": 0, "r": "founded", "t": 2}, {"h": 2, "r": "based_in", "t": 3}]
    return {"title": str(number), "sents": tokens, "vertexSet": entities, "labels": labels}


def train(data, out, **values):
    values = {"architecture": "document", "max_length": 32, "train.batch_size": 4} | values
    assignments = [part for key, value in values.items() for part in ("--set", f"{key}={value}")]
    return cli("relations", "train", data, "--val", data, "-o", out, "--json", *assignments)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, encoder):
    folder = tmp_path_factory.mktemp("document")
    write_json_lines(folder / "train.jsonl", map(document, range(60)))
    rates = {"train.learning_rate": 3e-3, "train.head_learning_rate": 3e-3, "train.epochs": 12}
    done = train(folder / "train.jsonl", folder / "model", encoder=encoder, **rates)
    assert done.status == 0, done.err
    return folder


@pytest.fixture(scope="module")
def model(trained):
    return factloom.load(trained / "model")


def triples(facts):
    return {(fact["head"], fact["relation"], fact["tail"]) for fact in facts}


def english(text):
    return {"text": text, "language": "en"}


ARTICLE = "G visited H of B .\n\nthe office is in S ."


def test_it_finds_entities_and_facts_across_sentences_in_plain_text(model):
    facts = {fact["relation"]: fact for fact in model.extract(english(ARTICLE))}
    assert triples(facts.values()) == {("B", "founded", "H"), ("H", "based_in", "S")}
    across = facts["based_in"]
    assert (across["head_type"], across["tail_type"], across["model"]) == (
        "ORG",
        "LOC",
        model.version,
    )
    (evidence,) = across["evidence"]
    assert (evidence["start"], evidence["end"]) == (0, len(ARTICLE))
    assert [evidence["text"][slice(*evidence[f"{end}_pos"])] for end in ("head", "tail")] == [
        "H",
        "S",
    ]
    assert facts["founded"]["evidence"][0]["text"] == "G visited H of B ."


def test_a_sentence_with_more_entities_than_a_bag_model_takes_is_read(model, monkeypatch):
    monkeypatch.setattr("factloom.extraction.facts.MAX_ENTITIES", 1)
    assert ("B", "founded", "H") in triples(model.extract(english(ARTICLE)))


def test_an_article_takes_one_pass_for_entities_and_pairs(model, monkeypatch):
    passes, read = [], model.network.encode
    monkeypatch.setattr(model.network, "encode", lambda windows: passes.append(1) or read(windows))
    assert model.extract(english("C founded K near D ."))
    assert len(passes) == 1


def test_rows_get_the_scores_that_their_sentence_does(model):
    text = "C founded K near D ."
    ends = [("C", 0), ("K", 10), ("D", 17)]
    ends = [{"id": name, "pos": [at, at + 1]} for name, at in ends]
    rows = [{"text": text, "h": head, "t": ends[1]} for head in (ends[0], ends[2])]
    founder, guest = (row["scores"]["founded"] for row in model.predict(rows))
    assert guest < 0.5 < founder
    assert founder == pytest.approx(model.extract(english(text))[0]["score"])


def test_every_weight_gets_a_gradient_and_batching_changes_nothing(trained):
    model = factloom.load(trained / "model")
    texts = list(whole_texts_of(read_examples(trained / "train.jsonl")))[:2]
    texts[1].sentences[1] += " and so on"
    parts = model.vocabulary, model.labels[1:], model.entity_types, 32
    windows = [
        window for text in texts for window in training_windows(text, *parts, by_statement=False)
    ]
    together = model.network(windows)
    alone = sum(model.network([window]) for window in windows)
    torch.testing.assert_close(together, alone, rtol=1e-3, atol=1e-5)
    together.sum().backward()
    assert not [name for name, weight in model.network.named_parameters() if not weight.grad.any()]


def test_a_fact_that_labels_tend_to_miss_costs_less(model):
    places = [MentionSpan(0, 0, 1, 0), MentionSpan(0, 10, 11, 1)]

    def loss(shares):
        text = LabelledText(["C founded K ."], ["C", "K"], places, [], shares)
        windows = training_windows(
            text, model.vocabulary, model.labels[1:], model.entity_types, 32, by_statement=False
        )
        return model.network(list(windows)).item()

    assert loss({}) == 0
    assert 0 < loss({"founded": 0.3}) <= -2 * np.log(0.7) < loss(None)


def test_it_starts_from_a_model_whose_relations_have_other_names(trained, tmp_path):
    texts = [" ".join(document(n)["sents"][0]) for n in range(100, 112)]
    write_json_lines(tmp_path / "articles.jsonl", map(english, dict.fromkeys(texts)))
    done = cli(
        "relations",
        "label",
        tmp_path / "articles.jsonl",
        "--model",
        trained / "model",
        "-o",
        tmp_path / "rows.jsonl",
    )
    assert done.status == 0, done.err
    rows = (
        (tmp_path / "rows.jsonl")
        .read_text()
        .replace('"relation": "founded"', '"relation": "began"')
    )
    (tmp_path / "rows.jsonl").write_text(rows)
    done = train(
        tmp_path / "rows.jsonl",
        tmp_path / "own",
        start_from=trained / "model",
        **{"train.epochs": 1},
    )
    assert "'began' starts as 'founded'" in done.err
    assert json.loads(done.out)["val_auc"] > 0.8
    found = factloom.load(tmp_path / "own").extract(english("F founded M near B ."))
    assert triples(found) == {("F", "began", "M")}


def test_only_a_document_model_can_be_started_from(trained, tmp_path):
    done = train(trained / "train.jsonl", tmp_path / "own", start_from="tests/formats/2/rival")
    assert (done.status, "start_from" in done.err, "no document model" in done.err) == (
        2,
        True,
        True,
    )


def test_a_reviewers_answer_overrules_a_documents_label(trained):
    rows = [row for row in read_examples(trained / "train.jsonl") if row.group == "0"]
    denied = [row._replace(relations=("NA",), reviewed=True) for row in rows]
    assert [relation for _, relation, _ in next(whole_texts_of(denied)).facts] == ["based_in"]


def test_a_reviewed_status_joins_a_parents_and_teaches_none_by_itself(
    encoder, tmp_path, monkeypatch
):
    documents = list(map(document, range(6)))
    write_json_lines(plain := tmp_path / "plain.jsonl", documents)
    for each in documents:
        each["labels"][0] |= {"sent_id": 0, "status": "current"}
    write_json_lines(stated := tmp_path / "stated.jsonl", documents)
    row = RelationExample("Z", "Y", "Z founded Y .", 0, 1, 10, 11)
    write_questions(sheet := tmp_path / "review.csv", [("founded", 0.5, [row], None, "current")])
    edit(sheet, {}, correct="yes", status="former")
    taught, inherit = [], training._inherit
    monkeypatch.setattr(training, "_inherit", lambda *a: taught.extend(inherit(*a)) or taught)

    def statuses(data, out, setting, *options):
        given = "architecture=document", "max_length=32", "train.epochs=1", setting
        options += tuple(part for each in given for part in ("--set", each))
        done = cli("relations", "train", data, "--val", data, "-o", tmp_path / out, *options)
        assert done.status == 0, done.err
        return json.loads((tmp_path / out / "model.json").read_text())["statuses"]

    assert statuses(plain, "alone", f"encoder={encoder}", "--reviewed", sheet) is None
    assert statuses(stated, "parent", f"encoder={encoder}") == ["current"]
    own = statuses(plain, "own", f"start_from={tmp_path / 'parent'}", "--reviewed", sheet)
    assert (own, taught[-1].statements[:, 2].tolist()) == (["current", "former"], [1])
    assert all((window.statements[:, 2] >= 0).all() for window in taught)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 70), max_size=12), st.integers(16, 64))
def test_windows_cover_a_text_at_a_cost_in_step_with_its_length(lengths, limit):
    firsts = np.cumsum([0, *lengths])
    ids = np.arange(firsts[-1])
    windows = list(windows_of(Tokens(ids, ids, ids, firsts), SpecialIds(-1, -1, -1, -1, []), limit))
    assert {token for window in windows for token in window.ids[1:-1]} == set(ids)
    assert all(len(window) <= limit for window in windows)
    assert all(b.first < a.first + len(a) - 2 for a, b in pairwise(windows))
    assert sum(len(window) - 2 for window in windows) <= 2 * len(ids)


def test_rows_teach_that_entities_of_different_sentences_are_unrelated_unless_known():
    places = [
        MentionSpan(0, 0, 1, 0),
        MentionSpan(0, 2, 3, 1),
        MentionSpan(0, 4, 5, 2),
        MentionSpan(1, 0, 1, 3),
    ]
    text = LabelledText(["a b c", "d"], list("abcd"), places, [(0, "r", 1)], None, [(0, 1)])
    judged = {"".join(pair) for pair in text.with_far_pairs({("a", "d")}).judged_pairs()}
    assert judged == {"ab", "bd", "cd", "da", "db", "dc"}  # "ac" may be a held-out pair
