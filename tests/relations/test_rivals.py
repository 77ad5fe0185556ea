import re

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import factloom
from factloom.datasets.annotation import Analysis, Annotator, Word
from factloom.datasets.readers.relations import examples_from
from factloom.files import write_json_lines
from factloom.learning.runtime import choose_runtime
from factloom.learning.vocabulary import Vocabulary
from factloom.relations import training
from factloom.relations.bags import gather
from factloom.relations.models.aggregation import Attention, Average, Best, CrossLingual
from factloom.relations.models.cil import Noise
from factloom.relations.models.distre import names_first
from factloom.relations.models.rival import ABSENT, EntityPooling
from factloom.relations.passages import inside_names
from factloom.relations.predictor import model_class
from factloom.settings.relations import RelationSettings
from tests import encoders
from tests.encoders import sample_rows
from tests.projects import CUES, cli, directed_rows, read_lines, relation_rows, settings

PARSING = ["reside", "redsandt"]
RIVALS = ["att", "avg", "one", "mnre", "cil", "distre", "pcnn", *PARSING]
ROWS = sample_rows("sample_multi", "train")[:20]


@pytest.fixture(scope="module")
def sources(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rivals")
    words = sorted({word for cue in CUES.values() for word in cue.split()})
    vectors = np.random.default_rng(0).normal(size=(len(words), 8)).round(3)
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(words, vectors, strict=True))
    (folder / "vectors.txt").write_text("\n".join(lines))
    special = {"pcnn": str(folder / "vectors.txt"), "distre": encoders.make(folder / "g", "gpt2")}
    special["reside"] = special["pcnn"]
    return dict.fromkeys(["pare", *RIVALS], encoder) | special


@pytest.fixture
def tools(architecture, request):
    return {"taggers": request.getfixturevalue("taggers")} if architecture in PARSING else {}


@pytest.fixture
def chains(monkeypatch):
    """Each word governs the one before it. The miniature parser's paths would miss the cues."""

    def chain(text):
        found = list(re.finditer(r"\S+", text))
        places = zip(found, [*range(1, len(found)), -1], strict=True)
        return Analysis([Word(*word.span(), *[""] * 5, above) for word, above in places], [])

    monkeypatch.setattr(Annotator, "annotate", lambda _, keys: [chain(text) for _, text in keys])


def rows_for(architecture):
    """The miniature taggers lack some of the sample's languages."""
    return [row | {"language": "en"} for row in ROWS] if architecture in PARSING else ROWS


def predictor(sources, architecture, batch_tokens=None, **tools):
    torch.manual_seed(0)
    chosen = {"encoder": sources[architecture], "architecture": architecture, **tools}
    chosen = RelationSettings.model_validate(chosen)
    vocabulary = Vocabulary.of_encoder(model_class(chosen).encoder_source(chosen))
    labels = ["NA", *sorted({row["relation"] for row in ROWS} - {"NA"})]
    runtime = choose_runtime("cpu", batch_tokens=batch_tokens)
    return model_class(chosen).untrained(vocabulary, labels, chosen, runtime, ["de", "en"])


@pytest.mark.parametrize(
    ("architecture", "setting"),
    [
        *((name, "bag_size=2") for name in RIVALS),
        *(("pare", s) for s in ("summary=attention", "summary=cls", "markers=false")),
        *(("pare", s) for s in ("summary=full", "separators=false")),
        *(("pare", s) for s in ("mask_names=1", "calibrate=true", "summary=attention_and_names")),
    ],
)
def test_each_model_learns_a_small_task_and_reloads(
    sources, chains, architecture, setting, tmp_path
):
    train, val = tmp_path / "train.jsonl", tmp_path / "val.jsonl"
    write_json_lines(train, directed_rows(24))
    write_json_lines(val, directed_rows(24, 1000))
    epochs = 40 if architecture == "distre" else 14  # which has no markers, only the names' order
    options = settings(
        encoder=sources[architecture], architecture=architecture, train__epochs=epochs
    )
    options += settings(train__learning_rate=3e-3, train__head_learning_rate=1e-2)
    options += ["--set", "train.batch_size=8", "--set", setting]
    options += ["--set", "summary=attention"] * (setting == "markers=false")
    trained = cli(
        "relations", "train", train, "--val", val, "-o", tmp_path / "m", *options, "--json"
    )
    if setting == "markers=false":  # it finds the relation, and cannot tell which way it runs
        assert 0.4 < trained.json["val_auc"] < 0.7
    else:
        assert trained.json["val_auc"] > 0.85
    model = factloom.load(tmp_path / "m")
    tells_threshold = f"threshold is {model.settings.threshold:.4g}" in trained.err
    assert tells_threshold == (setting == "calibrate=true")
    cli("relations", "predict", tmp_path / "m", val, "-o", pred := tmp_path / "pred.jsonl")
    assert read_lines(pred)[0].get("threshold", 0.5) == model.settings.threshold
    scored = cli("relations", "score", val, pred, "--json")
    assert scored.json["auc"] == pytest.approx(trained.json["val_auc"])
    assert trained.json["baseline_auc"] < 0.2


def test_pcnn_says_that_its_encoder_is_word_vectors():
    with pytest.raises(factloom.InputError, match="`encoder`, which for pcnn names word vectors"):
        model_class(chosen := RelationSettings(architecture="pcnn")).encoder_source(chosen)


@pytest.mark.parametrize(
    ("chosen", "bias"),
    [
        ({"architecture": "pcnn"}, "aggregation.classifier.bias"),
        ({"summary": "cls"}, "bias"),
    ],
)
@pytest.mark.parametrize("primed", [True, False])
def test_priming_starts_each_label_at_its_share(sources, chosen, bias, primed, tmp_path):
    rows = list(examples_from(relation_rows(39, relations=("NA", "NA", "founded")), labelled=True))
    still = {"epochs": 1, "head_learning_rate": 1e-9}
    encoder = sources[chosen.get("architecture", "pare")]
    wanted = RelationSettings(encoder=encoder, prime_classifier=primed, train=still, **chosen)
    training.train_on(rows, rows, wanted, tmp_path / "m")
    shares = load_file(tmp_path / "m/head.safetensors")[bias].sigmoid().tolist()
    assert shares == pytest.approx([2 / 3, 1 / 3] if primed else [0.5, 0.5], abs=0.05)


def test_with_no_padding_the_shared_classifier_starts_at_the_mean_share(encoder, tmp_path):
    vocabulary = Vocabulary.of_encoder(encoder)
    bags = gather(examples_from(relation_rows(40), labelled=True), vocabulary)
    still = {"epochs": 1, "head_learning_rate": 1e-9}
    wanted = RelationSettings(encoder=encoder, summary="attention", pad_slots=0, train=still)
    model_class(wanted).fit(bags, bags, vocabulary, wanted, tmp_path / "m")
    bias = load_file(tmp_path / "m/head.safetensors")["classifier.bias"]
    assert bias.sigmoid().item() == pytest.approx(1 / len(CUES), abs=0.02)


@pytest.mark.parametrize("architecture", RIVALS)
def test_every_weight_gets_a_gradient(sources, tools, architecture):
    model = predictor(sources, architecture, **tools)
    if architecture == "reside":  # so that a path is near to one
        model.aliases = {name: ["was born in", "works for"] for name in model.labels[1:]}
    bags = model.gather(examples_from(rows_for(architecture), labelled=True))
    plan, rng = model.plan(bags, bags), np.random.default_rng(0)
    batch = [plan.example(bag, rng) for bag in range(len(bags))]
    targets = torch.from_numpy(np.array([example.target for example in batch]))
    outputs = model.network.train()(batch)
    assert (outputs.shape[1] > targets.shape[1]) == (architecture in ("cil", "distre"))
    plan.loss(outputs, targets).backward()
    for name, weight in model.network.named_parameters():
        assert weight.grad.isfinite().all(), name
        assert weight.grad.any() or "key.bias" in name, name


@pytest.mark.parametrize("architecture", RIVALS)
def test_scores_depend_on_neither_batch_mates_nor_row_order(sources, tools, architecture):
    def scores(rows, batch_tokens):
        records = predictor(sources, architecture, batch_tokens, **tools).predict(rows)
        return {(r["head"], r["tail"], name): p for r in records for name, p in r["scores"].items()}

    rows = rows_for(architecture)
    assert scores(rows[::-1], 1) == pytest.approx(scores(rows, 4096), abs=1e-5)


@pytest.fixture
def bag():
    """Three sentences and a filler; the first two share a language."""
    torch.manual_seed(0)
    return torch.randn(1, 4, 6), torch.tensor([[0, 0, 1, ABSENT]])


def test_avg_classifies_the_mean_and_one_takes_the_best_sentence(bag):
    average, one, sentences = Average(6, 5), Best(6, 5), bag[0][0, :3]
    torch.testing.assert_close(average(*bag)[0], average.classifier(sentences.mean(dim=0)))
    torch.testing.assert_close(one(*bag)[0], one.classifier(sentences).amax(dim=0))


def attended(classifier, label, query, sentences):
    return classifier((sentences @ query).softmax(dim=0) @ sentences)[label]


def test_att_classifies_each_relations_own_summary(bag):
    head = Attention(6, 5)
    head.diagonal.data.normal_()
    for label, query in enumerate(head.classifier.weight * head.diagonal):
        expected = attended(head.classifier, label, query, bag[0][0, :3])
        torch.testing.assert_close(head(*bag)[0, label], expected)


def test_mnre_averages_every_query_over_every_language(bag):
    head = CrossLingual(6, 5, languages=3)
    head.queries.data.normal_()
    each = [
        attended(head.classifier, 2, queries[2], sentences)
        for queries in head.queries
        for sentences in (bag[0][0, :2], bag[0][0, 2:3])
    ]
    torch.testing.assert_close(head(*bag)[0, 2], torch.stack(each).mean())


def test_the_heads_have_the_papers_sizes():
    def size(kind):
        parts = EntityPooling(768, []), kind(1536, 25)
        return sum(weight.numel() for part in parts for weight in part.parameters())

    assert size(Attention) == 2_400_793
    assert size(Best) == size(Average) == 2_399_257


def test_distre_meets_the_pair_before_the_text(encoder):
    special = Vocabulary.of_encoder(encoder).special
    h, h_end, t, t_end = special.markers
    made = names_first(np.array([t, 50, t_end, 51, h, 52, 53, h_end]), special, 512).tolist()
    start, end = special.start, special.separator
    assert made == [start, 52, 53, end, 50, end, 50, 51, 52, 53, end]


def test_cils_second_view_changes_words_and_spares_the_pair(sources):
    model = predictor(sources, "cil")
    bags, special = gather(examples_from(ROWS), model.vocabulary), model.vocabulary.special
    example = model.example(bags, bags.members[0][:1], False)
    view = Noise(bags.sentences.values, special).added_to(example, np.random.default_rng(0)).noised
    pair = inside_names(example.ids, special.markers) | np.isin(example.ids, special.markers)
    assert (view[pair] == example.ids[pair]).all()
    assert special.blank in view


@pytest.mark.parametrize("kind", ["electra", "albert"])
def test_embeddings_of_another_width_suit_cil_and_are_refused_by_distre(kind, tmp_path):
    write_json_lines(rows := tmp_path / "rows.jsonl", ROWS)
    options = settings(encoder=encoders.make(tmp_path / kind, kind), train__epochs=1)
    command = "relations", "train", rows, "--val", rows, "-o", tmp_path / "m", *options, "--set"
    assert cli(*command, "architecture=cil").status == 0
    refused = cli(*command, "architecture=distre")
    assert (refused.status, f"cannot guess words with {kind}" in refused.err) == (2, True)


def test_a_rival_refuses_a_setting_of_pare(tmp_path):
    options = ("--set", "architecture=att", "--set", "markers=false")
    refused = cli("relations", "train", "x", "-o", tmp_path / "m", *options)
    assert (refused.status, "markers is a setting of PARE" in refused.err) == (2, True)


@pytest.mark.parametrize("architecture", ["pare", *RIVALS])
def test_a_last_batch_of_one_a_far_entity_and_a_label_that_training_never_saw(
    sources, tools, architecture, tmp_path
):
    far = {"text": "a " + "saw " * 600 + "b", "h": {"pos": [0, 1]}, "t": {"pos": [2402, 2403]}}
    train, val = tmp_path / "train.jsonl", tmp_path / "val.jsonl"
    write_json_lines(train, [*relation_rows(8), far | {"relation": "founded"}])
    write_json_lines(val, [*relation_rows(3, 100), far | {"relation": "unheard_of"}])
    chosen = {"architecture": architecture, "train__batch_size": 8, "train__epochs": 1}
    options = settings(encoder=sources[architecture], max_length=64, **chosen, **tools)
    done = cli("relations", "train", train, "--val", val, "-o", tmp_path / "m", *options, "--json")
    assert 0 < done.json["val_auc"] <= 3 / 4  # one fact in four is out of reach
    assert "too few steps: 2," in done.err
