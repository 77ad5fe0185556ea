import random
import shutil
import zipfile

import numpy as np
import pytest

import factloom
from factloom.datasets.readers.events import articles_from
from factloom.datasets.tables import ArticleWriter
from factloom.events import context, training
from factloom.events.models import linear
from factloom.events.pairs import gather
from factloom.events.predictions import write_by_language
from factloom.events.studies import cross_validation, robustness
from factloom.files import read_json, write_json, write_json_lines
from factloom.learning import saved
from factloom.learning.folds import deal
from factloom.learning.vocabulary import Vocabulary
from factloom.settings.events import EventSettings
from tests.encoders import sample_rows
from tests.projects import cli, read_lines, settings

TOPICS = ["police arrest", "workers strike", "fire warehouse", "bus crash"]
QUICK = {
    "architecture": "esci",
    "train__epochs": 6,
    "train__learning_rate": 1e-3,
    "train__head_learning_rate": 2e-2,
}
AWKWARD = [
    {"id": "one", "sentence_no": [4], "sentences": ["Alone."]},
    {"id": 2, "sentence_no": [1, 7, 9], "sentences": ["🔥", "🔥", "word " * 700], "language": "en"},
    {
        "id": 3,
        "sentence_no": [1, 2],
        "sentences": ["Mira salió del puerto .", "Dámelo ."],
        "language": "es",
    },
    {
        "id": 4,
        "sentence_no": [1, 2],
        "sentences": ["Quer vê-la .", "Um navio ."],
        "language": "pt-BR",
    },
]


def topical(count, seed):
    """Sentences are of one event when they have the same words."""
    rng, rows = np.random.default_rng(seed), []
    for n in range(count):
        topics = rng.choice(rng.permutation(len(TOPICS))[:2], 3)
        clusters = [(np.flatnonzero(topics == t) + 1).tolist() for t in set(topics)]
        sentences = [f"{TOPICS[t]} {rng.integers(99)} ." for t in topics]
        rows.append({"id": n, "sentences": sentences, "event_clusters": clusters, "language": "en"})
    return rows


@pytest.fixture
def train(encoder, tmp_path):
    def run(rows=None, **chosen):
        write_json_lines(tmp_path / "train.jsonl", rows or topical(40, 0))
        write_json_lines(tmp_path / "val.jsonl", topical(20, 1))
        files = tmp_path / "train.jsonl", "--val", tmp_path / "val.jsonl", "-o", tmp_path / "m"
        return cli("events", "train", *files, *settings(encoder=encoder, **chosen), "--json").json

    return run


@pytest.mark.parametrize(
    "chosen",
    [
        {},
        QUICK | {"architecture": "ensemble"},
        {"context": True, "clustering": "auto", "threshold": "auto", **QUICK},
        {"similarities": "extended"},
        {"architecture": "esci_matching", "pos": True, "max_length": 16},
        {"architecture": "ensemble_matching"},
        {"pos": True, "similarities": "extended", **QUICK},
    ],
    ids=str,
)
def test_each_recipe_learns_reloads_and_takes_awkward_articles(
    train, chosen, taggers, word_vectors, tmp_path
):
    trained = train(taggers=taggers, word_vectors=word_vectors, **chosen)
    assert trained["val_conll_f1"] > 0.9
    model = factloom.load(tmp_path / "m")
    write_json_lines(tmp_path / "pred.jsonl", model.predict(tmp_path / "val.jsonl"))
    scored = cli("events", "score", tmp_path / "val.jsonl", tmp_path / "pred.jsonl", "--json").json
    assert scored["conll_f1"] == pytest.approx(trained["val_conll_f1"])
    for article, record in zip(AWKWARD, model.predict(AWKWARD), strict=True):
        assert (
            sorted(n for cluster in record["pred_clusters"] for n in cluster)
            == article["sentence_no"]
        )
    assert model.predict([]) == []
    assert {path.suffix for path in (tmp_path / "m").rglob("*.*")} <= {
        ".json",
        ".safetensors",
        ".npy",
    }


def test_the_linear_model_groups_two_hundred_sentences(train, tmp_path):
    train()
    sentences = [f"{TOPICS[n % 4]} ." for n in range(200)]
    (record,) = factloom.load(tmp_path / "m").predict([{"id": 1, "sentences": sentences}])
    assert record["pred_clusters"] == [list(range(first, 201, 4)) for first in range(1, 5)]


def test_each_articles_features_are_computed_once(train, monkeypatch):
    real, seen = context.position, []
    monkeypatch.setattr(context, "position", lambda a: seen.append(a.sentences) or real(a))
    trained = train()
    assert len(seen) == len(set(seen)) == 60
    assert trained["val_conll_f1"] > trained["baseline_conll_f1"] > 0.5


def test_a_key_for_networks_does_not_choose_the_architecture(encoder, tmp_path):
    write_json_lines(rows := tmp_path / "rows.jsonl", topical(4, 0))
    options = settings(encoder=encoder, train__epochs=1)
    done = cli("events", "train", rows, "--val", rows, "-o", tmp_path / "m", *options)
    assert (done.status, "set architecture to esci_matching" in done.err) == (2, True)


def test_the_papers_network_has_the_papers_defaults():
    plain, released = EventSettings(train={"seed": 3}), EventSettings(architecture="esci")
    assert (plain.architecture, plain.clustering, plain.threshold) == ("linear", "auto", "auto")
    assert (released.architecture, released.clustering, released.threshold) == (
        "esci",
        "greedy",
        0.5,
    )


def test_an_export_predicts_without_the_taggers_and_vectors(train, taggers, word_vectors, tmp_path):
    own = shutil.copytree(taggers, tmp_path / "taggers"), shutil.copy(word_vectors, tmp_path)
    train(similarities="extended", taggers=str(own[0]), word_vectors=own[1])
    expected = factloom.load(tmp_path / "m").predict(topical(5, 2))
    for unused in ("en/default.zip", "en/pos/another.pt"):
        (own[0] / unused).touch()
    assert cli("models", "export", tmp_path / "m", "-o", tmp_path / "out").status == 0
    assert not {"default.zip", "another.pt"} & {path.name for path in tmp_path.glob("out/**/*")}
    shutil.rmtree(own[0])
    (tmp_path / "vectors.txt").unlink()
    assert factloom.load(tmp_path / "out").predict(topical(5, 2)) == expected
    with pytest.raises(factloom.InputError, match=r"stanza\.download"):
        factloom.load(tmp_path / "m").predict(topical(5, 2))


def test_an_export_holds_the_tagger_that_an_alias_names(train, taggers, tmp_path):
    own = shutil.copytree(taggers, tmp_path / "taggers")
    write_json(own / "resources.json", read_json(own / "resources.json") | {"zh": {"alias": "es"}})
    rows = [row | {"language": "zh"} for row in topical(8, 0)]
    train(rows, similarities="basic", taggers=str(own))
    expected = factloom.load(tmp_path / "m").predict(rows)
    assert cli("models", "export", tmp_path / "m", "-o", tmp_path / "out").status == 0
    shutil.rmtree(own)
    assert factloom.load(tmp_path / "out").predict(rows) == expected


def test_a_model_of_translations_translates_what_it_is_given(train, translator, tmp_path, capsys):
    train(translate={"model": translator})
    assert factloom.load(tmp_path / "m").predict(AWKWARD[2:3])[0]["id"] == 3
    assert "Translating 2 sentences" in capsys.readouterr().err


def write_table(path, rows):
    with ArticleWriter(path) as table:
        for article in articles_from(rows, labelled=True):
            table.write(article)
    return [path]


@pytest.mark.parametrize("architecture", ["linear", "esci"])
def test_a_held_out_fold_changes_nothing_fitted(
    architecture, encoder, taggers, word_vectors, tmp_path, monkeypatch
):
    chosen = EventSettings(
        encoder=encoder,
        architecture=architecture,
        similarities="extended",
        taggers=taggers,
        word_vectors=word_vectors,
        threshold="auto",
        train={"epochs": 2},
    )
    real, fitted = training.train, []

    def noting(*arguments):
        real(*arguments)
        fitted.append((saved.fingerprint(arguments[4]), saved.read_card(arguments[4])))

    monkeypatch.setattr(training, "train", noting)
    rows = topical(20, 0)
    first_fold = deal((f"train/{row['id']}" for row in rows), 2)[0]
    changed = [
        other if first_fold[f"train/{row['id']}"] == "test" else row
        for row, other in zip(rows, topical(20, 5), strict=True)
    ]
    for name, version in (("a", rows), ("b", changed)):
        tables = write_table(tmp_path / name / "train.parquet", version)
        cross_validation.cross_validate(tables, chosen, 2, tmp_path / name)
    assert fitted[0] == fitted[2]
    assert fitted[1][0] != fitted[3][0]


def test_a_broken_cross_validation_continues(encoder, tmp_path, monkeypatch):
    rows = [row | {"group": row["id"] // 2} for row in topical(30, 0)]
    given = (
        write_table(tmp_path / "train.parquet", rows),
        EventSettings(encoder=encoder),
        5,
        tmp_path / "c",
    )
    real, calls = training.train, []

    def breaking(*arguments):
        calls.append({article.group for article in arguments[0].articles + arguments[1].articles})
        if len(calls) == 3:
            raise KeyboardInterrupt
        real(*arguments)

    monkeypatch.setattr(training, "train", breaking)
    with pytest.raises(KeyboardInterrupt):
        cross_validation.cross_validate(*given)
    result = cross_validation.cross_validate(*given)
    assert [len(groups) for groups in calls] == [12] * 6
    assert sorted(record["id"] for record in result["predictions"]) == sorted(
        f"train/{n}" for n in range(30)
    )
    assert result["over_folds"]["conll_f1"]["mean"] == pytest.approx(
        np.mean([f["conll_f1"] for f in result["folds"]])
    )
    assert read_json(tmp_path / "c/fold-5.json")["chosen"]["epoch"] == 1


def test_shuffling_keeps_each_sentence_with_its_event_and_renaming_is_consistent():
    def events(article):
        text = dict(zip(article.sentence_no, article.sentences, strict=True))
        return {frozenset(text[n] for n in cluster) for cluster in article.clusters}

    articles = list(articles_from(sample_rows("sample_events", "test"), labelled=True))
    moved = [robustness.shuffled(article, random.Random(0)) for article in articles]
    assert list(map(events, moved)) == list(map(events, articles))
    assert [a.sentences for a in moved] != [a.sentences for a in articles]
    article = articles[0]._replace(sentences=("Osk met Lin.", "Then Osk left Linz."))
    renamed = robustness.renamed(article, ["Osk", "A", "B", "C"], random.Random(0)).sentences
    osk, _, lin = renamed[0].removesuffix(".").split()
    assert renamed[1] == f"Then {osk} left {({'A', 'B', 'C'} - {osk, lin}).pop()}."


def test_a_submission_has_the_ids_as_they_came(tmp_path):
    rows = [
        {"id": 17, "sentences": ["a"], "language": "en"},
        {"id": "es-17", "sentences": ["a"], "language": "es"},
    ]
    write_by_language(tmp_path, list(articles_from(rows)), [{"pred_clusters": [[1]]}] * 2)
    for code in ("en", "es"):
        zipfile.ZipFile(tmp_path / f"submission-{code}.zip").extractall(tmp_path)
        assert read_lines(tmp_path / "submission.json") == [{"id": 17, "pred_clusters": [[1]]}]


def test_the_linear_model_is_fitted_on_a_sample_of_many_pairs(
    encoder, monkeypatch, tmp_path, capsys
):
    monkeypatch.setattr(linear, "MOST_PAIRS", 60)
    vocabulary = Vocabulary.of_encoder(encoder)
    pairs = gather(articles_from(topical(40, 0), labelled=True), vocabulary)
    training.train(
        pairs, gather([], vocabulary), vocabulary, EventSettings(encoder=encoder), tmp_path / "m"
    )
    assert "a sample of 20 of 40 articles" in capsys.readouterr().err
