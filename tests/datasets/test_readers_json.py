import copy
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factloom.datasets.readers.events import read_articles
from factloom.datasets.readers.relations import read_examples
from factloom.datasets.tables import ArticleWriter, ExampleWriter
from factloom.errors import InputError
from factloom.io.json_records import json_records
from factloom.io.rows import BadRow, parse_rows

RECORDS = [{"id": n, "text": "}{\u2028]", "at": [n] * 9} for n in range(9)]


def scanned(text):
    return list(json_records(Path("data.json"), enumerate(text.split("\n"), start=1)))


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        "".join(json.dumps(record, indent=2) for record in RECORDS),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=1),
    ],
    ids=["lines", "pretty", "pretty unseparated", "array", "pretty array"],
)
def test_every_layout_gives_the_records_and_their_lines(tmp_path, text):
    path = tmp_path / "data.json"
    path.write_text(text, encoding="utf-8")
    numbers, records = zip(*json_records(path), strict=True)
    assert list(records) == RECORDS
    lines = text.split("\n")
    assert all("{" in lines[number - 1] for number in numbers)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{}\n{"a": 1,\n{}', "line 2: .* cut short"),
        ("{}\n{'a': 1}", "line 2: .* single quotes"),
        ('{\n"a" 1\n}', "line 2: the file is not valid JSON .* column 5"),
        ('{}\n{"a": [1', "line 2: .* cut short"),
        ("[\n{},\n{}", "line 3: .* cut short"),
        ("[\n{}\n{}]", "line 3: .*Expecting ',' delimiter"),
        ('{}\n{"a": ' + "[" * 100_000, "line 2: .* nested too deeply"),
        ('{}\n{"a": ' + "9" * 5000 + "}", "line 2: .* too long"),
        ("{}\n{[]: 1}", "line 2: .* not valid JSON"),
        ("{}\n\0", "line 2: .* not valid JSON"),
    ],
    ids=range(10),
)
def test_a_broken_record(tmp_path, text, message):
    (path := tmp_path / "data.json").write_text(text)
    with pytest.raises(InputError, match=message):
        list(parse_rows(json_records(path), lambda record, _: [record], path))


@pytest.mark.parametrize("first", ['{"a": ', '{"a": "cut', "oops"])
def test_json_lines_go_on_after_a_broken_first_line(first):
    (_, broken), *after = scanned(first + '\n{"a": 1}\n{"a": 2}')
    assert isinstance(broken, BadRow)
    assert after == [(2, {"a": 1}), (3, {"a": 2})]


def test_json_lines_are_streamed():
    lines = enumerate(['{"a": 1}'] * 100, start=1)
    assert next(json_records(Path("data.json"), lines)) == (1, {"a": 1})
    assert next(lines)[0] < 10


ENTITY = {"id": 1, "name": "a", "pos": [0, 1], "type": "X", "sent_id": 0}
GOOD = [
    {"text": "a b", "h": ENTITY, "t": {"pos": [2, 3]}, "relation": "r", "language": "en"},
    {"token": ["a", "b"], "h": ENTITY, "t": {"pos": [1, 2]}, "anno_relation_list": ["r"]},
    {
        "title": "t",
        "sents": [["a", "b"]],
        "vertexSet": [[ENTITY], [{"sent_id": 0, "pos": [1, 2]}]],
        "labels": [{"h": 0, "t": 1, "r": "r"}],
    },
    {
        "sentence": "a b",
        "entity1": "Q1",
        "entity2": "Q2",
        "entity1_indices": [0, 1],
        "entity2_indices": [2, 3],
        "relation": "r",
    },
    {"id": 1, "sentence_no": [1], "sentences": ["a"], "event_clusters": [[1]], "group": "g"},
]
ODD = [None, True, -1, 2, 10**30, 0.5, float("nan"), "", " ", "\ud800", "\u0301", [], [[]], {}]


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


@pytest.mark.parametrize("good", GOOD, ids=["text", "token", "docred", "distant", "case"])
def test_any_value_in_any_place_is_stored_or_refused(tmp_path, good):
    lines = []
    for *parents, key in list(places(good))[1:]:
        for odd in ODD:
            holder = record = copy.deepcopy(good)
            for unique in {"title", "id"} & record.keys():
                record[unique] = len(lines) + 100
            for parent in parents:
                holder = holder[parent]
            holder[key] = odd
            lines.append(json.dumps(record))
    (tmp_path / "odd.json").write_text("\n".join(lines))

    events = "sentences" in good
    read, writer = (read_articles, ArticleWriter) if events else (read_examples, ExampleWriter)
    faults = []
    with writer(tmp_path / "odd.parquet") as table:
        records = list(read(tmp_path / "odd.json", on_fault=faults.append))
        for record in records:
            table.write(record)
    assert records
    assert all(fault.message.encode() for fault in faults)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("{}[]\"':,1a \n\\", max_size=30))
def test_scanning_any_text_ends_and_counts_lines(text):
    numbers = []
    with suppress(InputError):
        numbers = [number for number, _ in scanned(text)]
    assert numbers == sorted(numbers)
    assert all(1 <= number <= text.count("\n") + 1 for number in numbers)
