"""A document model that is taught which sentence states a fact, its status, and pronouns."""

import json
import shutil
from random import Random

import pytest
import torch
from safetensors.torch import load_file

import factloom
from factloom.files import read_json, write_json, write_json_lines
from factloom.relations.models.document import loss
from tests.projects import cli

PEOPLE, FIRMS, TOWNS = "BCDFG", "HJKLM", "NPQRS"
TYPES = dict.fromkeys(PEOPLE, "PER") | dict.fromkeys(FIRMS, "ORG") | dict.fromkeys(TOWNS, "LOC")
WORDINGS = {"works for": "current", "left": "former", "will join": "planned", "is not in": None}


def document(number):
    rng = Random(number)
    (person, other), firm, town = rng.sample(PEOPLE, 2), rng.choice(FIRMS), rng.choice(TOWNS)
    wording, status = rng.choice(list(WORDINGS.items()))
    sentences = [f"{person} {wording} {firm} .", f"she was born in {town} ."]
    facts = [(person, "employer", firm, 0, status)] * bool(status)
    facts += [(person, "place of birth", town, 1, "current")]
    if number % 2:
        sentences.append(f"{other} and {person} married .")
        facts += [(other, "spouse", person, 2, "current"), (person, "spouse", other, 2, "current")]
    names = [name for name in (person, firm, town, other) if name in "".join(sentences)]
    entities = [
        [
            {"sent_id": n, "pos": [at, at + 1], "type": TYPES[name]}
            for n, sentence in enumerate(sentences)
            if (at := sentence.find(name)) >= 0
        ]
        for name in names
    ]
    entities[0].append({"sent_id": 1, "pos": [0, 3], "type": "PER", "reference": True})
    labels = [
        {"h": names.index(h), "r": r, "t": names.index(t), "sent_id": n, "status": status}
        for h, r, t, n, status in facts
    ]
    return {"title": str(number), "sents": sentences, "vertexSet": entities, "labels": labels}


def train(data, out, **values):
    values = {"architecture": "document", "max_length": 32, "train.batch_size": 4} | values
    assignments = [part for key, value in values.items() for part in ("--set", f"{key}={value}")]
    done = cli("relations", "train", data, "--val", data, "-o", out, *assignments)
    assert done.status == 0, done.err
    return factloom.load(out)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("statements")


@pytest.fixture(scope="module")
def model(folder, encoder):
    write_json_lines(folder / "train.jsonl", map(document, range(80)))
    rates = {"train.learning_rate": 3e-3, "train.head_learning_rate": 3e-3, "train.epochs": 12}
    return train(folder / "train.jsonl", folder / "model", encoder=encoder, **rates)


def facts(model, *sentences):
    found = model.extract({"text": "\n\n".join(sentences), "language": "en"})
    return {(fact["head"], fact["relation"], fact["tail"]): fact for fact in found}


@pytest.mark.parametrize(("wording", "status"), WORDINGS.items())
def test_a_fact_has_the_status_of_its_wording_and_a_denial_gives_none(model, wording, status):
    found = facts(model, f"C {wording} K .", "she was born in P .")
    fact = found.get(("C", "employer", "K"))
    assert (fact and fact["status"]) == status
    assert (fact and fact["evidence"][0]["status"]) == status


def test_a_pronoun_stands_for_its_name_and_its_sentence_is_the_evidence(model):
    found = facts(model, "D left L .", "she was born in Q .")
    (evidence,) = found["D", "place of birth", "Q"]["evidence"]
    assert evidence["text"] == "she was born in Q ."
    assert evidence["head_pos"] == [0, 3]


def test_a_symmetric_link_is_one_fact(model):
    found = facts(model, "D left L .", "she was born in Q .", "B and D married .")
    assert [triple for triple in found if triple[1] == "spouse"] == [("B", "spouse", "D")]


def test_a_model_that_starts_from_it_keeps_statuses_and_pronouns(model, folder, tmp_path):
    rows = [
        {
            "text": (text := f"{person} {wording} {firm} ."),
            "h": {"id": person, "pos": [0, 1]},
            "t": {"id": f"{firm} {wording}", "pos": [len(text) - 3, len(text) - 2]},
            "relation": "staff" if status else "NA",
        }
        for person, firm in zip(PEOPLE, FIRMS, strict=True)
        for wording, status in WORDINGS.items()
    ]
    rows += [
        {
            "text": f"{person} was born in {town} .",
            "h": {"id": person, "pos": [0, 1]},
            "t": {"id": town, "pos": [14, 15]},
            "relation": "place of birth",
        }
        for person, town in zip(PEOPLE, TOWNS, strict=True)
    ]
    write_json_lines(tmp_path / "rows.jsonl", rows)
    own = train(tmp_path / "rows.jsonl", tmp_path / "own", start_from=folder / "model")
    found = facts(own, "G left H .", "she was born in S .")
    assert found["G", "staff", "H"]["status"] == "former"
    assert found["G", "place of birth", "S"]["evidence"][0]["text"] == "she was born in S ."


@pytest.fixture(scope="module")
def pupil(model, folder):
    """Only its head learns a relation that the parent lacks, from rows that have no status."""
    rows = [
        {
            "text": f"{person} {wording} {firm} .",
            "h": {"id": person, "pos": [0, 1]},
            "t": {"id": f"{firm} {wording}", "pos": [len(wording) + 3, len(wording) + 4]},
            "relation": "NA" if status == "current" else "absent",
        }
        for person in PEOPLE
        for firm in FIRMS
        for wording, status in WORDINGS.items()
    ]
    write_json_lines(folder / "rows.jsonl", rows)
    card = folder / "parent/model.json"
    shutil.copytree(folder / "model", card.parent)
    write_json(card, read_json(card) | {"int8": True})
    values = {"start_from": card.parent, "train.top_layers": 0, "train.epochs": 6}
    return train(folder / "rows.jsonl", folder / "pupil", **values)


@pytest.mark.parametrize("wording", ["left", "will join"])
def test_a_relation_that_the_parent_lacks_has_no_status(pupil, wording):
    fact = facts(pupil, f"G {wording} H .", "she was born in S .")["G", "absent", "H"]
    assert (fact.get("status"), fact["evidence"][0].get("status")) == (None, None)


def test_with_no_layer_trained_names_pronouns_and_int8_stay_the_parents(pupil, folder):
    own, parents = (load_file(folder / name / "head.safetensors") for name in ("pupil", "model"))
    same = {name.split(".")[0] for name in own if own[name].equal(parents[name])}
    assert same >= {"shapes", "norm", "tagger", "spelling", "projection", "coreference"}
    assert "pair" not in same
    assert read_json(folder / "pupil/model.json")["int8"] is True


def test_a_frozen_encoder_reads_a_window_once_unless_the_cache_is_full(model, monkeypatch):
    (encoded,) = model.encode([["C left K ."] * 20])
    windows, read = encoded.windows[-2:], []
    exact, _ = model.network.encode(windows)
    for room, passes in ((2**20, 2), (0, 4)):
        monkeypatch.setattr(loss, "_CACHE_BYTES", room)
        cache = loss.OutputCache(exact.device)
        read.clear()
        for _ in range(2):
            hidden = cache.read(windows, lambda own: read.extend(own) or exact)
            torch.testing.assert_close(hidden, exact, atol=0.01, rtol=0)
        assert len(read) == passes


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"status": "past"}, "Choose among current, former, planned, cancelled"),
        ({"sent_id": 7}, 'the "sent_id" of a label is 7'),
        ({"doubtful": "maybe"}, "Write true or false"),
    ],
)
def test_a_bad_label_is_named(change, message, tmp_path):
    bad = document(0)
    bad["labels"][0] |= change
    (tmp_path / "bad.jsonl").write_text(json.dumps(bad))
    done = cli("relations", "check", tmp_path / "bad.jsonl")
    assert (done.status, message in done.err) == (2, True)
