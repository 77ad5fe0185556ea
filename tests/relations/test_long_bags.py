import numpy as np
import pytest

from factloom.files import write_json_lines
from factloom.relations.models.pare import warn_of_little_padding
from factloom.settings.relations import RelationSettings
from tests.projects import cli, relation_rows, settings

UNREAD, UNFIT = "1 of 2 bags have more sentences than", "1 of 2 bags are far longer"


def trained(folder, encoder, **chosen):
    write_json_lines(folder / "train.jsonl", relation_rows(12))
    data = folder / "train.jsonl", "--val", folder / "train.jsonl"
    options = settings(encoder=encoder, max_length=128, train__epochs=1, **chosen)
    return cli("relations", "train", *data, "-o", folder / "m", *options)


def messages_for_a_bag_of(sentences, folder):
    row, other = relation_rows(2)
    rows = [row | {"text": f"{row['text']} {n}"} for n in range(sentences)]
    write_json_lines(folder / "new.jsonl", [*rows, other])
    done = cli("relations", "predict", folder / "m", folder / "new.jsonl", "-o", folder / "p.jsonl")
    assert done.status == 0
    return [message for message in (UNREAD, UNFIT) if message in done.err]


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        ({"summary": "attention"}, {1: [], 70: [UNREAD, UNFIT]}),
        ({"max_passages": 70}, {70: []}),
        ({"architecture": "att"}, {64: [], 65: [UNREAD]}),
    ],
    ids=["pare", "several passages", "rival"],
)
def test_predict_tells_of_bags_that_are_cut_or_unlike_any_in_training(
    encoder, tmp_path, chosen, expected
):
    trained(tmp_path, encoder, **chosen)
    assert {count: messages_for_a_bag_of(count, tmp_path) for count in expected} == expected


@pytest.mark.parametrize(
    ("longest", "length", "chosen", "warns"),
    [
        (72, 292, {}, False),
        (72, 293, {}, True),
        (512, 9000, {}, False),
        (72, 9000, {"pad_slots": 0}, False),
        (72, 9000, {"summary": "cls"}, False),
        (72, 9000, {"summary": "full"}, False),
    ],
)
def test_a_bag_is_unfit_with_under_half_the_least_padding_of_training(
    capsys, longest, length, chosen, warns
):
    settings = RelationSettings(**{"summary": "attention"} | chosen)
    warn_of_little_padding(np.array([10, length]), longest, settings)
    assert (UNFIT in capsys.readouterr().err) == warns
