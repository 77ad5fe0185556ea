import pyarrow.parquet as pq
import pytest

from factloom.datasets import tables
from factloom.datasets.records import Article, RelationExample
from factloom.datasets.tables import ArticleWriter, ExampleWriter, load_articles, load_examples
from factloom.errors import InputError

MENTIONS = [
    RelationExample(
        "007", "NA", "Zoë met Bo", 0, 3, 8, 10, ("a", "b"), "en", "g", "PER", "ORG", "f", 4
    ),
    RelationExample("null", "a#1", "a b", 0, 1, 2, 3),
]
ARTICLES = [
    Article(7, (2, 5), ("a", "é"), ((2,), (5,)), "pt", "g", "f", 3),
    Article("8", (1,), ("a",)),
    Article(10**30, (1,), ("a",), ((1,),)),
]


def write(writer, path, records):
    with writer(path) as table:
        for record in records:
            table.write(record)
    return path


@pytest.mark.parametrize("copies", [0, 1, 5])
@pytest.mark.parametrize(
    ("writer", "load", "records"),
    [(ExampleWriter, load_examples, MENTIONS), (ArticleWriter, load_articles, ARTICLES)],
)
def test_round_trip_in_row_groups(tmp_path, monkeypatch, writer, load, records, copies):
    monkeypatch.setattr(tables, "_GROUP_ROWS", len(records))
    path = write(writer, tmp_path / "a.parquet", records * copies)
    assert list(load(path)) == records * copies
    assert pq.read_metadata(path).num_row_groups == copies
    assert set(records[0]._fields) <= set(pq.read_schema(path).names)
    assert path.read_bytes() == write(writer, tmp_path / "b.parquet", records * copies).read_bytes()


def test_entity_ids_are_stored_as_text(tmp_path):
    path = write(ExampleWriter, tmp_path / "a.parquet", [MENTIONS[0]._replace(head=1, tail=2)])
    assert next(load_examples(path))[:2] == ("1", "2")


def test_a_failed_write_keeps_the_earlier_table(tmp_path):
    def broken():
        yield MENTIONS[0]
        raise InputError("a bad row")

    path = write(ExampleWriter, tmp_path / "a.parquet", MENTIONS)
    with pytest.raises(InputError):
        write(ExampleWriter, path, broken())
    assert list(load_examples(path)) == MENTIONS
    assert list(tmp_path.iterdir()) == [path]


def test_only_a_table_of_the_right_kind_and_version_is_loaded(tmp_path):
    path = tmp_path / "a.parquet"
    with pytest.raises(InputError, match="does not exist"):
        list(load_examples(path))

    path.write_text("not Parquet")
    with pytest.raises(InputError, match="not a table of mentions"):
        list(load_examples(path))

    with pytest.raises(InputError, match="not a table of articles"):
        list(load_articles(write(ExampleWriter, path, MENTIONS)))

    table = pq.read_table(path)
    added = ["article", "reviewed", "whole", "statuses"]
    for version, lacking in (b"1", added), (b"2", added[2:]), (b"3", added[3:]):
        metadata = table.schema.metadata | {b"factloom.format_version": version}
        pq.write_table(table.drop(lacking).replace_schema_metadata(metadata), path)
        assert [mention.text for mention in load_examples(path)] == [m.text for m in MENTIONS]
    later = metadata | {b"factloom.format_version": b"5"}
    pq.write_table(table.replace_schema_metadata(later), path)
    with pytest.raises(InputError, match="format version 4"):
        list(load_examples(path))
