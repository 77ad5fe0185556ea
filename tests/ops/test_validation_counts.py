import subprocess
import sys

import pytest

from factloom.datasets.validation.counts import count_events, count_relations
from factloom.errors import InputError
from factloom.files import write_json_lines


def row(head, tail, **extra):
    spans = {"h": {"id": head, "pos": [0, 3]}, "t": {"id": tail, "pos": [8, 11]}}
    return {"text": "Ada met Ben", **spans, **extra}


def test_relations(tmp_path):
    triples = [(1, 2, "met"), ("1", 2, "met"), (1, 2, "saw"), (2, 1, "met"), (3, 4, "NA")]
    rows = [row(head, tail, relation=label) for head, tail, label in triples]
    write_json_lines(tmp_path / "a.jsonl", [*rows, row(5, 6)])
    assert count_relations(tmp_path / "a.jsonl") == {
        "rows": 6,
        "bags": 4,
        "facts": 3,
        "relations": 2,
    }


def test_events(tmp_path):
    rows = [{"id": size, "sentences": list("abcd")[:size]} for size in (1, 2, 4)]
    write_json_lines(tmp_path / "a.json", rows)
    assert count_events(tmp_path / "a.json") == {"articles": 3, "sentences": 7, "pairs": 7}


def test_the_first_bad_rows_are_named_and_the_rest_counted(tmp_path):
    write_json_lines(tmp_path / "a.jsonl", [row(1, 2), *[row(1, 2, text="Ada")] * 8])
    with pytest.raises(InputError, match=r"(?s)a.jsonl line 2: .* line 6: .*and 3 more"):
        count_relations(tmp_path / "a.jsonl")


@pytest.mark.parametrize("count", [count_relations, count_events])
def test_an_empty_file(tmp_path, count):
    (tmp_path / "a.jsonl").write_text("\n")
    with pytest.raises(InputError, match="is empty"):
        count(tmp_path / "a.jsonl")


def test_counting_starts_quickly():
    code = "import sys, factloom.datasets.validation.counts; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"great_expectations", "pandas", "torch"} & set(modules)
