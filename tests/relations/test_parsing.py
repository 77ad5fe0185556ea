"""What sets RESIDE and REDSandT apart. test_rivals.py has the tests that all rivals share."""

import re
import shutil
from unittest import mock

import numpy as np
import pytest
import torch
from torch.nn import functional

import factloom
from factloom.datasets.annotation import Analysis, Annotator, Word
from factloom.datasets.records import RelationExample
from factloom.files import read_json, write_json_lines
from factloom.learning.runtime import choose_runtime
from factloom.learning.vocabulary import Vocabulary
from factloom.relations.models import parsing
from factloom.relations.models.pcnn import word_encoder
from factloom.relations.models.redsandt import Selective
from factloom.relations.models.reside import GatedConvolution, SharedQuery, in_words, read_aliases
from factloom.relations.models.rival import ABSENT
from factloom.relations.predictor import model_class
from factloom.settings.relations import CommonSettings
from tests import projects
from tests.projects import cli, read_lines, relation_rows, settings

TEXT = "they said old Mira Osk was born near cold Tellby today"
GOVERNORS = [1, -1, 3, 6, 3, 6, 1, 9, 9, 6, 6]
ROW = RelationExample("m", "t", TEXT, 14, 22, 42, 48, ("born",))
LABELS = ["NA", "born", "said"]


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    """Each word has a direction of its own."""
    words = [*TEXT.lower().split(), "person", "location", "unknown", "town", "founded"]
    rows = zip(words, np.eye(len(words), dtype=int).astype(str), strict=True)
    path = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    path.write_text("\n".join(" ".join([word, *row]) for word, row in rows))
    return str(path)


@pytest.fixture
def parse_as(monkeypatch):
    """Stands in for Stanza, so that the tree is known."""

    def parse_as(governors=GOVERNORS, entities=()):
        found = zip(re.finditer(r"\w+", TEXT), governors, strict=True)
        words = [Word(*word.span(), word[0], "", "", "", "", above) for word, above in found]
        analysis = Analysis(words, entities)
        monkeypatch.setattr(Annotator, "annotate", lambda _, keys: [analysis] * len(keys))

    parse_as()
    return parse_as


def untrained(architecture, vectors, **more):
    torch.manual_seed(0)
    encoder = word_encoder(vectors) if architecture == "redsandt" else vectors
    chosen = CommonSettings.model_validate(
        {"architecture": architecture, "encoder": encoder, **more}
    )
    kind = model_class(chosen)
    vocabulary = Vocabulary.of_encoder(kind.encoder_source(chosen))
    return kind.untrained(vocabulary, LABELS, chosen, choose_runtime("cpu"))


def read(model, row=ROW, hide_names=False):
    return model.example(model.gather([row]), np.array([0]), hide_names).sentences()[0]


def spelt(model, ids):
    words = " ".join(map(model.vocabulary._tokenizer.id_to_token, ids))
    return words.replace("unused2", "H").replace("unused4", "T")


@pytest.mark.parametrize(
    ("governors", "path"),
    [
        (GOVERNORS, "said mira osk born tellby"),
        ([-1, 0, 3, 6, 3, 6, 1, 9, 9, 6, 6], "said mira osk born tellby"),  # and no higher
        ([1, -1, 3, 1, 3, 6, 4, 9, 9, 6, 6], "said mira osk born tellby"),  # one under the other
        ([1, -1, 3, 1, 3, 6, -1, 6, 9, 7, 6], "said mira osk born near tellby"),  # two trees
        ([1, -1, 3, 4, 5, -1, 1, 5, 9, 7, 6], "mira osk was near tellby"),  # joined at the root
    ],
)
def test_redsandt_reads_types_names_and_the_path_alone(vectors, parse_as, governors, path):
    parse_as(governors, [(14, 22, "PERSON")])
    model = untrained("redsandt", vectors)
    found = read(model)
    assert spelt(model, found.ids) == f"[CLS] person mira osk [H] unknown tellby [T] {path} [SEP]"
    assert spelt(model, found.ids[found.signs < 0]) == "mira osk"
    assert spelt(model, found.ids[found.signs > 0]) == "tellby"
    assert not found.signs[:8].any()


def test_redsandt_hides_names_and_keeps_both_in_a_short_input(vectors, parse_as):
    model = untrained("redsandt", vectors, max_length=16)
    hidden = "[CLS] unknown [MASK] [H] unknown [MASK] [T] said [MASK] born [MASK] [SEP]"
    assert spelt(model, read(model, hide_names=True).ids) == hidden
    parse_as([*range(1, 11), -1])
    found = read(model, ROW._replace(head_start=0))
    assert (len(found), {*found.signs}) == (16, {-1, 0, 1})


def test_redsandts_relation_runs_from_head_to_tail_and_is_the_query(vectors, parse_as):
    model = untrained("redsandt", vectors)
    found, pooling = read(model), model.network.head.pooling.eval()
    hidden = torch.randn(len(found), model.network.encoder.width)
    relation = pooling.relation(hidden[12] - hidden[9] - hidden[10]).tanh()
    expected = pooling.linear(torch.cat([relation, (hidden @ relation).softmax(0) @ hidden]))
    torch.testing.assert_close(pooling(hidden[None], [found])[0], expected)


def test_a_type_is_the_rows_or_else_the_taggers_or_else_unknown():
    tagged = Analysis([], [(10, 16, "NORP"), (16, 22, "PERSON"), (48, 54, "DATE")])
    assert [*parsing.entity_types(ROW, tagged)] == ["person", "unknown"]
    typed = ROW._replace(head_type="Drug", tail_type="GPE")
    assert [*parsing.entity_types(typed, tagged)] == ["drug", "location"]


def test_the_loss_is_a_softmaxs_with_the_gold_query_and_redsandt_favours_rare_labels(
    vectors, parse_as
):
    head, sentences = Selective(6, 3), torch.randn(2, 6)
    summary = (sentences @ head.classifier.weight[1]).softmax(0) @ sentences
    plain = functional.cross_entropy(head.classifier(summary), torch.tensor(1))
    outputs = head(sentences[None], torch.zeros(1, 2))
    rows = [ROW, *(ROW._replace(head=n, relations=("NA",)) for n in range(9))]
    for architecture, ratio in (("reside", 1), ("redsandt", 9**0.05)):
        model = untrained(architecture, vectors)
        loss = model.plan(bags := model.gather(rows), bags).loss
        rare, common = (loss(torch.zeros(1, 3), torch.eye(3)[[n]]) for n in (1, 0))
        assert rare / common == pytest.approx(ratio)
        weighted = plain * rare / np.log(2)
        torch.testing.assert_close(loss(outputs, torch.eye(3)[[1]]), weighted)


def test_resides_graph_is_the_parse_and_its_scores_follow_it(vectors, parse_as):
    model = untrained("reside", vectors, max_length=16)
    found = read(model)
    edges = {spelt(model, found.ids[pair]) for pair in np.argwhere(found.edges)}
    words = TEXT.lower().split()
    assert edges == {f"{words[n]} {words[up]}" for n, up in enumerate(GOVERNORS) if n and up >= 0}
    before = model.score([ROW]).values
    parse_as([*GOVERNORS[:-1], 9])  # off the path
    assert np.abs(model.score([ROW]).values - before).max() > 1e-6


def test_a_word_hears_its_governor_its_dependents_and_itself_by_their_own_gates():
    torch.manual_seed(0)
    layer, states = GatedConvolution(5), torch.randn(4, 5)
    edges = torch.zeros(4, 4)
    edges[[1, 2, 3], [0, 1, 2]] = 1  # a chain down from 0
    sent = layer.messages(states).view(4, 3, -1) * layer.gates(states).sigmoid()[..., None]
    expected = (sent[0, 0] + sent[2, 1] + sent[1, 2]).relu()
    torch.testing.assert_close(layer(states[None], edges[None])[0, 1], expected)


def test_reside_weighs_sentences_by_one_query_and_their_types_alike():
    head, vectors = SharedQuery(106, 3), torch.randn(1, 3, 106) * torch.tensor([[1], [1], [0]])
    text, types = vectors[0, :2, :6], vectors[0, :2, 6:]
    summary = torch.cat([head.query(text.tanh())[:, 0].softmax(0) @ text, types.mean(0)])
    scores = head(vectors, torch.tensor([[0, 0, ABSENT]])).sigmoid()
    torch.testing.assert_close(scores[0], head.classifier(summary).softmax(0))


@pytest.mark.parametrize(
    ("sheet", "matched"),
    [
        (None, ["born", "said"]),  # the path is "said born"
        ("born,Was born\nsaid,town", ["born"]),
        ("born,tellby\nborn,said born", ["born"]),  # nearer than the other's name
        ("born,tellby\nsaid,said near cold old today", []),
    ],
)
def test_the_path_matches_its_nearest_alias_by_the_first_vectors(
    vectors, parse_as, sheet, matched, tmp_path
):
    (tmp_path / "aliases.csv").write_text(f"relation,alias\n{sheet}")
    model = untrained("reside", vectors, aliases=sheet and str(tmp_path / "aliases.csv"))
    model.network.encoder.transformer.get_input_embeddings().weight.data.normal_()
    assert np.array(LABELS)[read(model).matched].tolist() == matched


def test_a_relations_name_is_put_in_words():
    names = "/people/person/place_of_birth", "http://dbpedia.org/ontology/birthPlace", "per:age"
    assert [*map(in_words, names)] == ["place of birth", "birth place", "age"]


def test_faults_of_an_alias_sheet_are_named(vectors, tmp_path, capsys):
    (sheet := tmp_path / "aliases.csv").write_text("Relation;Alias\nbron;born\nsaid;uttered\n")
    untrained("reside", vectors, aliases=str(sheet))
    warned = capsys.readouterr().err
    assert "the relation 'bron'. Did you mean 'born'?" in warned
    assert "known word for said." in warned
    sheet.write_text("relation,alias\nborn,\n")
    with pytest.raises(factloom.InputError, match="line 2: a cell is empty"):
        read_aliases(str(sheet))


def test_a_sentence_too_long_to_parse_is_counted(vectors, parse_as, capsys):
    assert not read(untrained("reside", vectors), ROW._replace(text=TEXT + " x" * 1500)).edges.any()
    assert "read with no parse: 1." in capsys.readouterr().err


def test_training_parses_nothing_and_an_export_needs_no_other_file(
    vectors, taggers, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(taggers, "own")
    (tmp_path / "aliases.csv").write_text("relation,alias\nborn_in,was born\n")
    write_json_lines(
        tmp_path / "rows.jsonl", [row | {"language": "es"} for row in relation_rows(8)]
    )
    options = settings(architecture="reside", encoder=vectors, taggers="own", aliases="aliases.csv")
    real = Annotator.annotate
    with mock.patch.object(Annotator, "annotate", autospec=True, side_effect=real) as parse:
        cli("relations", "train", "rows.jsonl", "--val", "rows.jsonl", "-o", "m", *options)
    assert parse.call_count == 2  # one for each split
    cli("models", "export", "m", "-o", "whole")
    cli("relations", "predict", "m", "rows.jsonl", "-o", "pred.jsonl", "--evidence")
    expected = read_lines(tmp_path / "pred.jsonl")
    shutil.rmtree("own")
    (tmp_path / "aliases.csv").unlink()
    # Rows that name no language are taken to have the model's.
    assert factloom.load("whole").predict(relation_rows(8), evidence=True) == expected
    assert {path.name for path in (tmp_path / "whole/taggers").iterdir()} == {
        "es",
        "resources.json",
    }
    with pytest.raises(factloom.InputError, match=r"(?s)reads parses.*stanza\.download\('es'"):
        factloom.load("m").predict(relation_rows(8))


def test_the_pipeline_studies_and_registers_it(encoder, vectors, taggers, tmp_path, monkeypatch):
    root = projects.make(tmp_path / "p", encoder)
    monkeypatch.chdir(root)
    shutil.copytree(taggers, "own")
    model = {"dataset": "facts", "encoder": vectors, "architecture": "reside", "taggers": "own"}
    models = {"reside": model | {"train": {"epochs": 1}}}
    studies = {"cross_validate": "all", "robustness": "all", "folds": 2, "sample": 4}
    changes = {"events": {}, "relations.models": models, "relations.studies": studies}
    projects.set_params(root, changes)
    projects.repro(root)
    found = {path.stem: read_json(path) for path in root.glob("outputs/**/reside/*.json")}
    assert len(found["cv"]["folds"]) == 2
    assert found["robustness"]["sentence_orders"]["count"] > 0
    assert found["analysis"]["mistakes"][0]["evidence"][0]["weight"] == 1
    assert len(factloom.load("models:/reside/1").predict(relation_rows(2))) == 2
    assert "stanza==" in next(root.rglob("requirements.txt")).read_text()
