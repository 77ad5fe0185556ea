import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from factloom.datasets.readers.events import articles_from
from factloom.datasets.records import Article
from factloom.events.evaluation import pair_curve
from factloom.events.models.esci import Esci, EsciHead
from factloom.events.pairs import Pairs, gather
from factloom.events.tools import Tools
from factloom.learning.batching import Ragged
from factloom.learning.runtime import choose_runtime
from factloom.learning.vocabulary import SpecialIds, Vocabulary
from factloom.settings.events import EventSettings
from tests.encoders import sample_rows

SPECIAL = SpecialIds(start=101, separator=102, pad=0, unknown=100, markers=[])


def predictor(encoder, batch_tokens=None):
    torch.manual_seed(0)
    runtime = choose_runtime("cpu", batch_tokens=batch_tokens)
    vocabulary = Vocabulary.of_encoder(encoder)
    settings = EventSettings(encoder=encoder, architecture="esci")
    model = Esci(vocabulary, settings, runtime, Tools.for_training(settings))
    model.start(gather([], vocabulary))
    return model


def test_the_head_equals_a_packed_bilstm_flattened_at_full_length():
    torch.manual_seed(0)
    head, lengths = EsciHead(8, max_length=20).eval(), [7, 3, 5]
    hidden = torch.randn(3, 7, 8)
    bilstm = nn.LSTM(8, 32, batch_first=True, bidirectional=True)
    reverse = {f"{name}_reverse": weight for name, weight in head.backwards.state_dict().items()}
    bilstm.load_state_dict(head.forwards.state_dict() | reverse)
    packed, _ = bilstm(pack_padded_sequence(hidden, lengths, True, enforce_sorted=False))
    padded, _ = pad_packed_sequence(packed, batch_first=True, total_length=20)
    expected = head.classifier(head.summary(padded.flatten(1)))
    torch.testing.assert_close(head(hidden, [range(n) for n in lengths]), expected)


def test_saved_pairs_load_as_they_were(encoder, tmp_path):
    articles = [
        Article("7", (2, 5), ("a", "b"), ((2, 5),), others=((1, "c"),), answers=((2, 5, 1),)),
        Article(8, (1,), ("alone",)),
    ]
    gather(articles, Vocabulary.of_encoder(encoder)).save(tmp_path)
    assert Pairs.load(tmp_path).articles == articles


def test_pairs_are_in_order_and_labelled_by_cluster():
    articles = [
        Article(1, (2, 5, 9), ("same", "same", "c"), ((2, 9), (5,))),
        Article(2, (1,), ("alone",), ((1,),)),
        Article(3, (1, 2), ("a", "b"), ((1, 2),)),
    ]
    pairs = Pairs(articles, Ragged.of([[1], [2, 2], [3], [4], [5], [6]]))
    assert pairs.rows.tolist() == [[0, 1], [0, 2], [1, 2], [4, 5]]
    assert pairs.same_event.tolist() == [0, 1, 0, 1]
    example = pairs.example(0, SPECIAL, 16)
    assert example.ids.tolist() == [101, 1, 102, 2, 2, 102]
    assert example.segments.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("sizes", "kept"), [((50, 2), (11, 2)), ((2, 50), (2, 11)), ((9, 9), (6, 7))]
)
def test_the_longer_sentence_is_cut_first(sizes, kept):
    pairs = Pairs([Article(1, (1, 2), ("a", "b"))], Ragged.of([[1] * sizes[0], [2] * sizes[1]]))
    ids = pairs.example(0, SPECIAL, 16).ids.tolist()
    assert (ids.count(1), ids.count(2), len(ids)) == (*kept, 16)


def test_scores_do_not_depend_on_batch_mates(encoder):
    alone, together = predictor(encoder, 1), predictor(encoder, 4096)
    articles = list(articles_from(sample_rows("sample_events", "val")[:4]))
    np.testing.assert_allclose(alone.score(articles), together.score(articles), atol=1e-5)


def test_awkward_articles_are_partitioned(encoder):
    articles = [
        {"id": "one", "sentence_no": [4], "sentences": ["Alone."]},
        {"id": 2, "sentence_no": [1, 7, 9], "sentences": ["🔥", "🔥", "word " * 2000]},
        {"id": 3, "sentence_no": list(range(200)), "sentences": ["a"] * 200},
    ]
    for article, record in zip(articles, predictor(encoder).predict(articles), strict=True):
        assert record["id"] == article["id"]
        members = sorted(n for cluster in record["pred_clusters"] for n in cluster)
        assert members == article["sentence_no"]


def test_the_pair_curve():
    curve = pair_curve(np.array([0, 1, 1, 0]), np.array([0.8, 0.9, 0.3, 0.1]))
    assert curve == [{"recall": 0.5, "precision": 1}, {"recall": 1, "precision": 2 / 3}]
    assert pair_curve(np.array([0]), np.array([0.5])) == []
