import json
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factloom.datasets.readers.relations import examples_from, read_examples
from factloom.datasets.records import RelationExample
from factloom.errors import InputError

TEXT = "Zoë Ruiz joined Acme Labs in May ."
TOKENS = TEXT.split()


def row(head=(0, 8), tail=(16, 25), **changes):
    return {
        "text": TEXT,
        "h": {"id": 7, "name": "zoë ruiz", "pos": list(head), "type": "PER"},
        "t": {"id": "org#007", "name": "Acme Labs", "pos": list(tail)},
        "relation": "works for",
    } | changes


def token_row(head=(0, 2), tail=(3, 5)):
    return row(head, tail, text=None, token=TOKENS)


def save(folder, *rows, name="train.txt"):
    lines = [item if isinstance(item, str) else json.dumps(item) for item in rows]
    (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder / name


def names(mention):
    text = mention.text
    return text[mention.head_start : mention.head_end], text[mention.tail_start : mention.tail_end]


def decomposed(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize(
    "line",
    [
        row(extra={"any": "thing"}),
        token_row(),
        row((0, 9), (17, 26), text=decomposed(TEXT)),
        token_row() | {"token": decomposed(TEXT).split()},
        row((0.0, 8.0), (15, 26), relation=" works for "),
    ],
)
def test_every_form_gives_the_same_mention(tmp_path, line):
    expected = RelationExample(
        7, "org#007", TEXT, 0, 8, 16, 25, ("works for",), "", "", "PER", "", "train.txt", 2
    )
    assert list(read_examples(save(tmp_path, "", line))) == [expected]


@pytest.mark.parametrize(
    ("changes", "labels"),
    [
        ({"relation": "no_relation"}, ("NA",)),
        ({"relation": "OTHER"}, ("NA",)),
        ({"relation": "None"}, ("None",)),
        ({"anno_relation_list": ["b", "a", "b"]}, ("b", "a")),
        ({"anno_relation_list": []}, ("NA",)),
        ({"relation": None}, ()),
    ],
)
def test_labels(changes, labels):
    assert next(examples_from([row(**changes)])).relations == labels


@pytest.mark.parametrize(
    ("name", "key", "language"),
    [("english.txt", None, "en"), ("english.txt", "German", "de"), ("train.txt", "it", "it")],
)
def test_language(tmp_path, name, key, language):
    assert next(read_examples(save(tmp_path, row(language=key), name=name))).language == language


def test_a_missing_id_falls_back_to_the_name_and_then_to_the_span():
    entities = {"h": {"id": None, "name": "Ms Ruiz", "pos": [0, 8]}, "t": {"pos": [16, 25]}}
    (mention,) = examples_from([row(**entities)])
    assert (mention.head, mention.tail) == ("Ms Ruiz", "Acme Labs")


@pytest.mark.parametrize("alias", ["Acme Laboratories", "Acme", "AL", "Acme Labs."])
def test_a_name_may_be_an_alias_of_its_span(alias):
    rows = [row(), token_row()]
    for item in rows:
        item["t"]["name"] = alias
    assert [names(mention)[1] for mention in examples_from(rows)] == ["Acme Labs"] * 2


@pytest.mark.parametrize(
    ("line", "kind", "message"),
    [
        (row(tail=(41, 58)), "span", "[41, 58) runs past the end of the sentence (34 characters)"),
        (token_row(tail=(7, 9)), "span", "runs past the end of the sentence (8 tokens)"),
        (row((0, 7), (16, 24)), "span", "inclusive"),
        (token_row((0, 1), (3, 4)), "span", "inclusive"),
        (row((0, 2), (3, 5)), "span", "in token offsets, not characters"),
        (token_row((0, 8), (16, 25)), "span", "in character offsets, not tokens"),
        (row(tail=(18, 27)), "span", "'Acme Labs' starts at 16"),
        (row(text=decomposed(TEXT)), "span", "before the text's accents were decomposed"),
        (row((0, 9), (17, 26)), "span", "accents apart from their letters"),
        (row(head=(-3, 2)), "span", "starts before the sentence"),
        (row(head=(5, 5)), "span", "is empty"),
        (row(head=(3, 4)), "span", "covers only ' '"),
        (row(head=("0", 8)), "schema", "whole number"),
        (row(head=(False, 8)), "schema", "whole number"),
        (row(head=(0,)), "schema", "two offsets"),
        (row(relation=None, Relation="x"), "schema", 'no "relation"'),
        (row(text=None, Text=TEXT), "schema", "no \"text\" (it has 'Text')"),
        (row(text=TEXT + "\ud83d"), "schema", "lone surrogate"),
        (row(text=None, token=["a", 1]), "schema", '"token" holds 1'),
        (row(h="Zoë"), "schema", "must be an object"),
        ("[1, 2]", "schema", "must be an object"),
        ('{"text": "cut', "schema", "not valid JSON"),
        ('{"text": ', "schema", "not valid JSON"),
        ("{'text': len('code')}", "schema", "not valid JSON"),
    ],
)
def test_a_bad_row_is_refused_or_skipped(tmp_path, line, kind, message):
    path = save(tmp_path, row(), line, row())
    with pytest.raises(InputError, match=r"train\.txt line 2: ") as refusal:
        list(read_examples(path))
    assert message in str(refusal.value)

    faults = []
    assert [mention.line for mention in read_examples(path, on_fault=faults.append)] == [1, 3]
    assert faults == [(kind, "train.txt", 2, str(refusal.value))]


@pytest.mark.parametrize("content", ["", " \n", "[]"])
def test_an_empty_file(tmp_path, content):
    path, faults = save(tmp_path, content), []
    with pytest.raises(InputError, match="no rows"):
        list(read_examples(path))
    assert list(read_examples(path, on_fault=faults.append)) == faults == []


def test_rows_in_memory_are_numbered():
    with pytest.raises(InputError, match=r'^row 3: the row has no "h"'):
        list(examples_from([row(), row(), row(h=None)]))
    with pytest.raises(InputError, match="list of rows"):
        list(examples_from(row()))


def test_rows_from_a_data_frame():
    framed = row(language=np.nan, h={"id": np.int64(7), "pos": np.array([0, 8]), "type": "PER"})
    assert list(examples_from([framed])) == list(examples_from([row()]))


WORDS = st.lists(st.text("aeñéÅ한😀#.", min_size=1, max_size=4), min_size=1, max_size=4)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(WORDS, WORDS, WORDS, st.sampled_from(["NFC", "NFD"]))
def test_spans_still_cover_their_names(head, between, tail, form):
    tokens = [unicodedata.normalize(form, word) for word in head + between + tail]
    text, tail_at = " ".join(tokens), len(head) + len(between)
    first, second = " ".join(tokens[: len(head)]), " ".join(tokens[tail_at:])
    by_token = {"token": tokens, "h": {"pos": [0, len(head)]}, "t": {"pos": [tail_at, len(tokens)]}}
    by_character = {
        "text": text,
        "h": {"name": first, "pos": [0, len(first)]},
        "t": {"name": second, "pos": [len(text) - len(second), len(text)]},
    }
    for mention in examples_from([by_token, by_character]):
        assert mention.text == " ".join(head + between + tail)
        assert names(mention) == (" ".join(head), " ".join(tail))
