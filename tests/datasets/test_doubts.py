"""What commands say of data that they can read but should not trust, and of data past a limit."""

import json
import tracemalloc
from pathlib import Path

import pytest

from factloom.datasets.readers.events import articles_from
from factloom.datasets.readers.relations import examples_from, read_examples
from factloom.datasets.splits import train_and_val
from factloom.errors import InputError
from factloom.files import write_json_lines
from tests.datasets.test_readers_opennre import row
from tests.projects import cli


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(rows, *more):
    write_json_lines(Path("rows.jsonl"), rows)
    return cli("relations", "check", "rows.jsonl", "--json", *more)


def check_events(*lines):
    Path("s.csv").write_text("\n".join(["article,sentence,event", *lines]), encoding="utf-8")
    return cli("events", "check", "s.csv", "--json")


@pytest.mark.parametrize(
    ("encoding", "unit", "cause"), [("utf-16-le", 2, "UTF-16"), ("utf-8", 1, "bytes")]
)
def test_offsets_in_other_units_are_refused_with_their_unit(encoding, unit, cause):
    at = len(("😀" * 6 + " ").encode(encoding)) // unit
    head, tail = {"name": "Al", "pos": [at, at + 2]}, {"name": "Bo", "pos": [at + 7, at + 9]}
    with pytest.raises(InputError, match=f"the head span .* counts {cause}"):
        list(examples_from([row(text="😀" * 6 + " Al met Bo at the old mill.", h=head, t=tail)]))


def test_swapped_names_and_cut_words_are_named():
    swapped = row(h={"name": "Acme Labs", "pos": [0, 8]}, t={"name": "Zoë Ruiz", "pos": [16, 25]})
    done = check([row(), swapped, row(h={"pos": [0, 7]}), row(t={"pos": [17, 26]})])
    assert "look swapped: each span has the other's name: 1 (line 2)" in done.err
    assert "inside a word, as if miscounted: 2 (lines 3, 4)" in done.err
    ends = {"h": {"pos": [0, 2]}, "t": {"pos": [4, 6]}}
    fine = [row(text=text, **ends) for text in ("한솔은 서울에 산다", "马云住在杭州市")]
    assert check([*fine, row(h={"name": "Zo", "pos": [0, 2]})]).err == ""


def test_doubtful_labels_are_named():
    labels = ["-", "N/A", "No Relation", "null", "born-in", "BornIn", "notes", "NA"]
    first, second = check(row(relation=label) for label in labels).err.splitlines()
    assert "relations: '-', 'N/A', 'No Relation', 'null'. Write NA" in first
    assert "different relations: 'BornIn' and 'born-in'. " in second


def test_words_for_no_event_are_empty_cells():
    done = check_events(*(f"a,It was so.,{event}" for event in ("0", "0", "NONE", "N/A", "—")))
    assert (done.json["sentences"], done.json["pairs"]) == (2, 1)
    assert "read as no event: 'n/a', 'none', '—'" in done.err
    done = check_events("a,It was so.,none", "a,It was not.,")
    assert (done.json["sentences"], "as the names of events: 'none'" in done.err) == (1, True)


def test_a_sentence_cut_at_its_comma_is_named():
    done = check_events("a,We left.,exit", "a,It rained, as ever.", "a,It was late, and dark.,")
    assert done.status == 2
    assert "rest of their sentence: 1 (line 3)" in done.err
    assert "line 4: the row has 4 cells and the header 3" in done.err


def test_bad_rows_are_skipped_only_when_asked():
    rows = [row(), row(h=None), row(), row(tail=(90, 99))]
    refused = check(rows)
    assert (refused.status, "add --skip-bad-rows" in refused.err) == (2, True)
    done = check(rows, "--skip-bad-rows")
    assert (done.json["rows"], "skipped bad rows: 2 (lines 2, 4)" in done.err) == (2, True)
    write_json_lines(Path("p"), [{"head": 7, "tail": "org#007", "scores": {"works for": 1}}])
    assert cli("relations", "score", "rows.jsonl", "p", "--json", "--skip-bad-rows").json[
        "micro_f1"
    ]
    assert check(rows[1:2], "--skip-bad-rows").status == 2
    Path("rows.jsonl").write_text(f"[{json.dumps(row())}, oops, {json.dumps(row())}]")
    assert cli("relations", "check", "rows.jsonl", "--skip-bad-rows").status == 2


@pytest.mark.parametrize(
    ("scored", "warning"),
    [
        (["a", "b"], ""),
        (["a"], "never scores these gold relations, so all are missed: 'b' (1 fact)"),
        (["L0"], "share no relation. The gold has 2 ('a', 'b') and the predictions have 1 ('L0')"),
    ],
)
def test_score_names_gold_relations_that_are_never_scored(scored, warning):
    check([row(relation="a"), row(relation="b")])
    write_json_lines(
        Path("p"), [{"head": 7, "tail": "org#007", "scores": dict.fromkeys(scored, 1)}]
    )
    done = cli("relations", "score", "rows.jsonl", "p")
    assert (done.status, warning in done.err, bool(done.err)) == (0, True, bool(warning))


def test_holding_out_warns_once(capsys):
    check(row(relation="none", h={"id": n, "pos": [0, 8]}) for n in range(50))
    train, val = map(list, train_and_val(read_examples, Path("rows.jsonl"), None))
    assert capsys.readouterr().err.count("count as relations") == 1
    assert val
    assert sorted(mention.head for mention in train + val) == list(range(50))


def test_values_past_the_limit_are_refused():
    text = row()["text"].ljust(100_000)
    assert len(list(examples_from([row(text=text)]))) == 1
    for read, item in (
        (examples_from, row(text=text + ".")),
        (examples_from, row(text=None, token=["a"] * 50_001)),
        (articles_from, {"id": 1, "sentences": [text + "."]}),
    ):
        with pytest.raises(InputError, match=r"row 1: .* has over 100,000 characters"):
            list(read([item]))
    with pytest.raises(InputError, match="the article has over 1,000,000 characters"):
        list(articles_from([{"id": 1, "sentences": ["a" * 100_000] * 11}]))


def test_a_long_line_that_is_cut_off_is_refused_in_little_memory():
    size = Path("cut").write_text(json.dumps(row(token=["word"] * 100_000))[:-9])
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="not valid JSON"):
            list(read_examples(Path("cut")))
        assert tracemalloc.get_traced_memory()[1] < 30 * size
    finally:
        tracemalloc.stop()
