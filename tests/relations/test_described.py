import json
import shutil

import numpy as np
import pytest
import torch
from scipy.special import expit, logit
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import factloom
from factloom.files import read_json, write_json_lines
from factloom.learning.runtime import choose_runtime
from factloom.registry import registration
from factloom.relations.descriptions import read_descriptions
from factloom.relations.models import entailment
from factloom.relations.models.entailment import Claim, EntailmentModel
from factloom.settings.relations import DescribedSettings
from tests import encoders
from tests.projects import CUES, aliases, cli, relation_rows, repro, set_params

pytestmark = pytest.mark.usefixtures("_miniature_starters")

HEADER = "relation,wording,head_type,tail_type\n"
SHEET = HEADER + (
    "founded,{head} founded {tail},PER,ORG\n"
    "founded,{head} set up {tail},PER,ORG\n"
    "based_in,{head} is in {tail},ORG,LOC\n"
)
ARTICLE = "D left L .\n\nshe was born in Q ."
FACTS = {("D", "staff", "L"): "former", ("D", "native", "Q"): "current"}
TYPES = "PER", "ORG"
OWN = HEADER + ("staff,{head} works for {tail},PER,ORG\nnative,{head} was born in {tail},PER,LOC\n")


def make_entailer(folder, model_type):
    """Random weights, large enough for the scores to depend on each token."""
    encoders.make(
        folder, model_type, initializer_range=0.5, type_vocab_size=2 - ("xlm" in model_type)
    )
    labels = dict(enumerate(["neutral", "contradiction", "ENTAILMENT"]))
    model = AutoModelForSequenceClassification.from_pretrained(folder, id2label=labels)
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def entailer(tmp_path_factory):
    return make_entailer(tmp_path_factory.mktemp("entailer"), "bert")


def describe(folder, text, *options):
    (folder / "sheet.csv").write_text(text, encoding="utf-8")
    return cli("relations", "describe", folder / "sheet.csv", "-o", folder / "m", *options)


@pytest.fixture(scope="module")
def model(tmp_path_factory, entailer):
    folder = tmp_path_factory.mktemp("described")
    report = describe(folder, SHEET, "--encoder", entailer, "--json").json
    assert (report["relations"], report["wordings"]) == (2, 3)
    return folder / "m"


@pytest.fixture
def own(tmp_path, entailer):
    """Relations between the names that the miniature starter knows."""
    assert describe(tmp_path, OWN, "--encoder", entailer).status == 0
    return tmp_path / "m"


@pytest.fixture
def _literal(monkeypatch):
    """A sentence implies just what it says word for word, and whoever left a firm worked for it."""

    def entailed(self, claims):
        said = [f"{c.premise} {c.premise.replace('left', 'works for')}" for c in claims]
        return logit(
            [0.99 if c.statement in s else 0.01 for c, s in zip(claims, said, strict=True)]
        )

    monkeypatch.setattr(EntailmentModel, "entailed", entailed)
    monkeypatch.setattr(entailment, "_SIMILARITY_WEIGHT", 0)
    monkeypatch.setattr(entailment, "_UNFAMILIAR_PRIOR", 0)
    monkeypatch.setattr(entailment, "_UNFAMILIAR_DISTANCE_WEIGHT", 1)
    monkeypatch.setattr(entailment, "_SAMPLE_NAMES", {"PER": "BC", "ORG": "HJ", "LOC": "NR"})


def near(score, words):
    return pytest.approx(expit((logit(score) - words / 8) / 2))


def row(text, head, tail, types=("", "")):
    ends = (
        {"id": name, "pos": [text.index(name), text.index(name) + len(name)], "type": kind}
        for name, kind in zip((head, tail), types, strict=True)
    )
    return {"text": text, **dict(zip("ht", ends, strict=True))}


@pytest.mark.parametrize("model_type", ["bert", "xlm-roberta"])
def test_batched_scores_are_those_of_plain_transformers(model_type, tmp_path):
    source = make_entailer(tmp_path / "source", model_type)
    assert describe(tmp_path, SHEET, "--encoder", source).status == 0
    tokenizer = AutoTokenizer.from_pretrained(source)
    plain = AutoModelForSequenceClassification.from_pretrained(source)
    claims = [Claim(r["text"], "she works") for r in encoders.sample_rows("sample_en", "val")[:9]]
    with torch.no_grad():
        logits = torch.cat([plain(**tokenizer(*c, return_tensors="pt")).logits for c in claims])
    expected = logits.softmax(dim=-1)[:, 2].numpy()
    assert np.ptp(expected) > 0.01
    shutil.rmtree(source)
    found = factloom.load(str(tmp_path / "m")).entailed(claims)
    np.testing.assert_allclose(expit(found), expected, atol=1e-4)


def test_text_never_becomes_a_special_token(model):
    vocabulary = factloom.load(str(model)).vocabulary
    ((ids, _),) = vocabulary.encode_pairs([("a [SEP] b", "[SEP]")])
    assert ids.count(vocabulary.special.separator) == 2


def test_a_claim_past_the_limit_scores_0_with_a_warning(model, tmp_path, monkeypatch):
    monkeypatch.setattr(entailment, "_SIMILARITY_WEIGHT", 0)
    far = row("Mira set up Tellby " + "and " * 600, "Mira", "Tellby")
    write_json_lines(tmp_path / "rows.jsonl", [far, row("Tom set up Orvex", "Tom", "Orvex")])
    done = cli("relations", "predict", model, tmp_path / "rows.jsonl", "-o", tmp_path / "out")
    assert "left out claims that need over 512 tokens" in done.err
    lines = map(json.loads, (tmp_path / "out").read_text().splitlines())
    assert [max(line["scores"].values()) > 0 for line in lines] == [False, True]


def test_a_pinned_model_is_only_named_and_the_wordings_make_the_version(
    entailer, tmp_path, monkeypatch
):
    monkeypatch.setitem(entailment._REVISIONS, entailer, "abc")
    versions = set()
    for sheet in (SHEET, SHEET.replace("set up", "began"), SHEET):
        assert describe(tmp_path, sheet, "--encoder", entailer).status == 0
        versions.add(factloom.load(str(tmp_path / "m")).version)
    assert len(versions) == 2
    assert read_json(tmp_path / "m/model.json")["stock"]["revision"] == "abc"
    assert not list((tmp_path / "m").rglob("*.safetensors"))


@pytest.mark.usefixtures("_literal")
@pytest.mark.parametrize(
    ("types", "score"),
    [
        (("PER", "ORG"), 0.99),
        (("person", "Company"), 0.99),
        (("", "BRAND"), 0.99),
        (("ORG", "ORG"), 0),
        (("PER", "DATE"), 0),
        (("MISC", "ORG"), 0),
    ],
)
def test_only_pairs_of_the_described_types_are_asked_about(model, types, score):
    rows = [row("Mira set up {tail}.", "Mira", "{tail}", types)]
    assert factloom.load(str(model)).predict(rows)[0]["scores"]["founded"] == near(score, 2)


@pytest.mark.usefixtures("_literal")
def test_a_pair_has_the_score_of_its_best_sentence_which_leads_the_evidence(model):
    rows = [row(f"Mira {verb} Tellby.", "Mira", "Tellby") for verb in ("saw", "founded", "left")]
    predictor = factloom.load(str(model))
    (record,) = predictor.predict(rows, evidence=True)
    assert record["scores"] == {"based_in": near(0.01, 1), "founded": near(0.99, 1)}
    assert record["evidence"]["founded"][0]["text"] == "Mira founded Tellby."
    assert predictor.predict([]) == []


@pytest.mark.usefixtures("_literal")
def test_facts_have_the_starters_entities_pronouns_and_statuses(own):
    facts = factloom.load(own).extract({"text": ARTICLE, "language": "en"})
    statuses = {(f["head"], f["relation"], f["tail"]): f["status"] for f in facts}
    assert statuses == FACTS


def test_the_starter_overrules_an_entailment_model_that_agrees_to_anything(own, monkeypatch):
    monkeypatch.setattr(EntailmentModel, "entailed", lambda _, claims: [4] * len(claims))
    monkeypatch.setattr(entailment, "_SAMPLE_NAMES", {"PER": "BC", "ORG": "HJ"})
    rows = [row("D works for L .", "D", "L", TYPES), row("F is not in M .", "F", "M", TYPES)]
    assert [each["scores"]["staff"] > 0.5 for each in factloom.load(own).predict(rows)] == [1, 0]


def test_a_relation_that_the_starter_lacks_is_not_overruled_and_never_former(
    entailer, tmp_path, monkeypatch
):
    monkeypatch.setattr(EntailmentModel, "entailed", lambda _, claims: [4] * len(claims))
    monkeypatch.setattr(entailment, "_SAMPLE_NAMES", {"PER": "BC", "ORG": "HJ"})
    sheet = HEADER + "absent,{head} is not in {tail} .,PER,ORG\n"
    assert describe(tmp_path, sheet, "--encoder", entailer).status == 0
    (fact,) = factloom.load(tmp_path / "m").extract({"text": ARTICLE, "language": "en"})
    assert (fact["head"], fact["tail"], fact.get("status")) == ("D", "L", None)
    assert fact["score"] == pytest.approx(expit((4 - 1.5 - 1 / 32) / 2))


@pytest.mark.usefixtures("_literal")
def test_teaching_and_an_article_in_spanish_is_refused_by_name(own, tmp_path):
    articles, out = tmp_path / "articles.jsonl", tmp_path / "rows.jsonl"
    spanish = {"id": "b", "text": "F works for M .", "language": "es"}
    write_json_lines(articles, [{"id": "a", "text": ARTICLE, "language": "en"}, spanish])
    done = cli("relations", "label", articles, "--model", own, "-o", out)
    rows = map(json.loads, out.read_text().splitlines())
    assert {(r["h"]["name"], r["relation"], r["t"]["name"]) for r in rows} == {
        ("D", "staff", "L"),
        ("L", "NA", "D"),
    }
    extracted = cli("relations", "extract", own, articles, "-o", out, "--json")
    assert extracted.json["facts"] == len(FACTS)
    assert all("1 ('b (es)')" in each.err for each in (done, extracted))


@pytest.mark.usefixtures("_literal")
def test_descriptions_in_a_project_reach_the_registry(project, entailer):
    wordings = [{"relation": r, "wording": f"{{head}} {CUES[r]} {{tail}}"} for r in list(CUES)[:3]]
    entry = {"dataset": "facts", "encoder": entailer, "architecture": "described"}
    set_params(project, {"relations.models.said": entry | {"descriptions": wordings}})
    repro(project)
    assert aliases("said") == {1: ["champion"]}
    (record,) = factloom.load("models:/said@champion").predict(relation_rows(1))
    assert list(record["scores"].values()) == [near(0.99, 3), near(0.01, 3), near(0.01, 3)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("owns,{head} owns it,,", "wording: '{head} owns it' lacks {tail}."),
        ("owns,,,", "wording: '' lacks {head} and {tail}."),
        ("owns,{head} owns {tail} {0.x},,", "has braces other than"),
        ("owns,{head} - {tail},,", "has no words"),
        (",{head} owns {tail},,", "relation: found ''."),
        ("NA,{head} owns {tail},,", "relation: found 'NA'."),
        ("owns,{head} owns {tail},PRE,", "head_type: found 'PRE'. Did you mean 'PER'?"),
        ("owns,{head} owns {tail},,fruit", "tail_type: found 'fruit'. Choose from: LOC, MISC"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(line, message, tmp_path):
    done = describe(tmp_path, f"{SHEET}{line}\n")
    assert (done.status, "sheet.csv line 5: " in done.err, message in done.err) == (2, True, True)
    assert not (tmp_path / "m").exists()


def test_what_is_no_entailment_model_is_refused(encoder, tmp_path):
    assert "no label `entailment`" in describe(tmp_path, SHEET, "--encoder", encoder).err


def test_a_sheet_as_a_spreadsheet_saves_it(tmp_path):
    (tmp_path / "clean.csv").write_text(SHEET)
    saved = SHEET.replace("head_type", "Head type").replace("PER", " person").replace(",", ";")
    (tmp_path / "saved.csv").write_bytes(f"{saved};;;\n".replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_descriptions(tmp_path / "saved.csv") == read_descriptions(tmp_path / "clean.csv")


def test_a_wording_given_both_ways_makes_a_relation_symmetric(entailer, tmp_path):
    (tmp_path / "s.csv").write_text(SHEET + "met,{head} met {tail},,\nmet,{tail} met {head},,\n")
    settings = DescribedSettings(
        architecture="described",
        encoder=entailer,
        descriptions=read_descriptions(tmp_path / "s.csv"),
    )
    assert EntailmentModel.of(settings, choose_runtime()).schema.symmetric == {"met"}


@pytest.mark.parametrize(
    ("card", "carried"),
    [
        ({"task": "relations"}, ["relations"]),
        ({"task": "relations", "entity_types": ["PER"]}, []),
        ({"task": "events"}, []),
    ],
)
def test_only_a_version_that_finds_entities_with_the_starter_carries_it(card, carried, tmp_path):
    code = registration.copy_code(card, tmp_path)
    assert [path.name for path in code.glob("starters/*/")] == carried
