import csv
import datetime
import json
import unicodedata

import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from factloom.errors import InputError
from factloom.io.articles import Document, documents_from, read_documents
from factloom.io.knowledge import Entity, read_knowledge
from factloom.io.sheets import Columns, read_sheet, write_csv
from factloom.text.cleaning import tidy
from factloom.text.sentences import split_sentences

quick = settings(max_examples=50, derandomize=True, deadline=None, database=None)

CLEAN = 'head,relation,tail\nJosé,knows,"Acme, Inc."\nNA,owns,007\nnull,owns,None\n'
FACTS = {("José", "Acme, Inc."): ("knows",), ("NA", "007"): ("owns",), ("null", "None"): ("owns",)}


def saved(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        unicodedata.normalize("NFD", CLEAN),
        'Our "facts", 2020\n\n' + CLEAN.replace("\nNA", "\n,,\n\nNA") + CLEAN,
        " Tail ;Note;HEAD;Relation\nAcme, Inc.;x; José ;knows\n007;;NA;owns\nNone;;null;owns",
        "head\trelation\ttail\nJosé\tknows\tAcme,\u00a0Inc.\nNA\towns\t007\nnull\towns\tNone\n",
    ],
)
def test_facts_as_people_save_them(tmp_path, text):
    assert read_knowledge(saved(tmp_path / "f.csv", text), None).facts == FACTS


def test_a_workbook_gives_its_cells_as_shown(tmp_path, capsys):
    book = Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Facts")
    for row in (["Title"], [], ["Head", "Relation", "Tail"], ["NA", "owns", 7, "a note"]):
        sheet.append(row)
    sheet.append([1999.0, "on", datetime.date(1999, 2, 1)])
    sheet["C4"].number_format = "000"
    book.create_sheet("Old").append(["head", "relation", "tail"])
    book.save(path := tmp_path / "f.xlsx")
    facts = read_knowledge(path, None).facts
    assert facts == {("NA", "007"): ("owns",), ("1999", "1999-02-01"): ("on",)}
    assert "reading the worksheet 'Facts', and not 'Old'" in capsys.readouterr().err
    sheet.append(["Ada", "owns", "#REF!"])
    book.save(path)
    with pytest.raises(InputError, match="line 6: the tail is empty"):
        read_knowledge(path, None)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("f.csv", "subject,relation,object\na,r,b", "no header with 'head'.*'subject,relation"),
        ("f.csv", "head,relation,tail\n", "has no rows"),
        ("f.csv", "head,relation,tail,Tail\na,r,b,c", "two columns are named 'tail'"),
        ("f.csv", CLEAN + "Ada,owns,Acme, Inc.", "line 5: the row has 4 cells and the header 3"),
        ("f.csv", CLEAN + 'Ada,owns,"Acme\nBo,owns,Zed\n', "line 5: a cell opens with a quote"),
        ("f.csv", CLEAN + "Ada,owns", "line 5: the tail is empty"),
        ("f.csv", CLEAN.encode("cp1252"), "not UTF-8"),
        ("f.xlsx", CLEAN, "not a whole XLSX workbook"),
        ("f.ods", CLEAN, "Save it as .csv"),
    ],
)
def test_a_bad_sheet_is_refused_with_its_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read_knowledge(saved(tmp_path / name, text), None)


def test_facts_name_entities_by_id_name_or_alias(tmp_path, capsys):
    rows = "id,name,type,aliases\np1,Ada Byrd,PER,Ada | Byrd\np2,Tom Byrd,,Byrd\np1,A. Byrd,,\n"
    entities = saved(tmp_path / "e.csv", rows)
    rows = "head,relation,tail\np1,r,Tom Byrd\nAda,s,p2\np1,NA,p2\np2,r,Zed\nAda,r,A. Byrd\n"
    knowledge = read_knowledge(saved(tmp_path / "f.csv", rows), entities)
    assert knowledge.facts == {("p1", "p2"): ("r", "s"), ("p2", "Zed"): ("r",)}
    assert knowledge.entities["p1"] == Entity("p1", "Ada Byrd", "PER", ("Ada", "Byrd", "A. Byrd"))
    warnings = capsys.readouterr().err
    assert "lacks: 1 ('Zed')" in warnings
    assert "head is their tail: 1" in warnings
    with pytest.raises(InputError, match="line 7: 'Byrd' names several entities"):
        read_knowledge(saved(tmp_path / "f.csv", rows + "Byrd,r,Zed"), entities)


def test_a_misnamed_optional_column_is_pointed_out(tmp_path, capsys):
    read_knowledge(None, saved(tmp_path / "e.csv", "name,Alias,notes\nAda Byrd,Ada,\n"))
    [warning] = capsys.readouterr().err.splitlines()
    assert warning.endswith("the column 'alias' is not read. Did you mean 'aliases'?")


@quick
@given(st.lists(st.text("=+-@'\",;\t\n aé0", max_size=6), min_size=1, max_size=5))
def test_written_cells_are_no_formulas_and_read_back_the_same(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    write_csv(path, ("n", "cell"), enumerate(cells))
    assert [row["cell"] for _, row in read_sheet(path, Columns(("n", "cell")))] == cells
    with path.open(encoding="utf-8-sig", newline="") as stream:
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for _, cell in csv.reader(stream))


@quick
@given(st.lists(st.text('ab é,;"\n马', max_size=12).map("x{}x".format), min_size=1, max_size=3))
def test_every_form_of_articles_reads_alike(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("articles")
    rows = [{"ID": f"{n}.txt", "Text": text, "more": 1} for n, text in enumerate(texts)]
    for row in rows:
        saved(folder / "txt" / row["ID"], "\ufeff" + row["Text"] + "\r\n")
    saved(folder / "a.jsonl", "\n".join(map(json.dumps, rows)))
    write_csv(folder / "a.csv", list(rows[0]), [row.values() for row in rows])
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), folder / "a.parquet")
    for name in ("txt", "a.jsonl", "a.csv", "a.parquet"):
        found = list(read_documents(folder / name, "en"))
        assert found == [Document(row["ID"], row["Text"], "en") for row in rows], name


def test_the_language_is_stated_or_given_or_detected(tmp_path):
    rows = [
        {"text": "Anything.", "language": "pt-BR"},
        {"text": "La empresa abrió ayer una nueva oficina en el centro de la ciudad."},
        {"text": "The company opened a new office in the middle of town yesterday."},
        {"text": "12 34"},
    ]
    path = saved(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows)))
    assert [item.language for item in read_documents(path)] == ["pt", "es", "en", ""]
    assert [item.language for item in read_documents(path, "French")] == ["pt", "fr", "fr", "fr"]
    with pytest.raises(InputError, match="--language: 'Martian' is no language code"):
        list(read_documents(path, "Martian"))


def test_what_a_folder_leaves_out_is_reported(tmp_path, capsys):
    for name, text in {"a.TXT": "A.", "sub/b.txt": "B.", "c.txt": " ", "d.png": "D."}.items():
        saved(tmp_path / name, text)
    saved(tmp_path / "._a.txt", b"\xff")
    assert [item.id for item in read_documents(tmp_path, "en")] == ["a.TXT", "sub/b.txt"]
    warnings = capsys.readouterr().err
    assert "no text: 1 ('c.txt')" in warnings
    assert "hold no articles: 1 ('d.png')" in warnings


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", '{"words": "x"}', 'line 1: the row has no "text"'),
        ("a.jsonl", '{"id": 1, "text": "x"}\n{"id": "1", "text": "y"}', "line 2.*already used"),
        ("a.jsonl", '{"text": null}', "no article with any text"),
        ("a.txt", "Ada".encode("utf-16-le"), "not UTF-8"),
        ("a.parquet", "text", "not a whole Parquet file"),
        ("a.odt", "text", "cannot tell the format"),
    ],
)
def test_bad_articles_are_refused_with_their_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        list(read_documents(saved(tmp_path / name, text), "en"))


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["Dr. Byrd joined Acme Inc. last year.", "She\r\nleft."]),
        ("es", ["El Sr. Núñez llegó.", "¿Vino solo?"]),
        ("pt", ["A Dra. Conceição saiu.", "É tarde."]),
        ("zh", ["他创立了公司。", "他住在杭州。"]),
    ],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_sentences_keep_their_place(language, sentences, form):
    written = [unicodedata.normalize(form, item) for item in ["𝔄 Title", *sentences * 400]]
    text = f" {written[0]}\r\n \r\n{' '.join(written[1:])}\n"
    found = split_sentences(Document("a", text, language))
    assert [text[item.start : item.end] for item in found] == written
    assert [item.text for item in found] == list(map(tidy, written))


@quick
@given(
    st.lists(
        st.sampled_from([*'.?!"“”( \n\r。𝔄马', "Ab", "e\u0301", "\u0301", "\u0958", "Dr.", ". A"]),
        max_size=40,
    ).map("".join),
    st.sampled_from(["en", "es", "pt", "zh", "ja", ""]),
)
def test_splitting_loses_and_repeats_nothing(text, language):
    pieces = [
        text[item.start : item.end] for item in split_sentences(Document("a", text, language))
    ]
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(piece and piece == piece.strip() for piece in pieces)


def test_a_date_and_a_title_are_plain_text(tmp_path):
    row = {"text": "A.", "Date": datetime.datetime(2020, 2, 1), "title": 1984}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), tmp_path / "a.parquet")
    saved(tmp_path / "a.csv", "Title,text,date\n1984,A.,2020-02-01")
    for name in ("a.parquet", "a.csv"):
        [found] = read_documents(tmp_path / name, "en")
        assert (found.date, found.title) == ("2020-02-01", "1984")


def test_articles_in_memory():
    def read(texts):
        return [(item.id, item.text) for item in documents_from(texts, "en")]

    assert read("A.") == read({"Text": "A."}) == [("1", "A.")]
    assert read(iter(["A.", " ", {"id": "x", "text": "B."}, "C."]))[1:] == [
        ("x", "B."),
        ("4", "C."),
    ]
    assert read(pyarrow.table({"text": ["A."]}).to_pandas()) == [("1", "A.")]
    assert read([]) == []
    for texts, message in (
        (["A.", {"id": 1, "text": "B."}], "row 2: the article id '1' was already used in row 1"),
        ("x" * 1_000_001, "row 1: the article has over 1,000,000 characters"),
        (b"A.", "expected strings or records"),
    ):
        with pytest.raises(InputError, match=message):
            read(texts)


def test_bad_articles_can_be_reported_and_passed_over(tmp_path):
    for name, text in {"a.txt": b"\xff", "b.txt": "B.", "c.txt": "x" * 1_000_001}.items():
        saved(tmp_path / "arts" / name, text)
    rows = saved(tmp_path / "a.jsonl", '{"text": 1}\n{"text": "B."}')
    faults = []
    read = (read_documents(path, "en", faults.append) for path in (tmp_path / "arts", rows))
    assert [item.id for items in read for item in items] == ["b.txt", "a.jsonl#2"]
    assert [fault.source for fault in faults] == ["a.txt", "c.txt", "a.jsonl"]
    assert "c.txt: the article has over 1,000,000 characters" in faults[1].message


def test_joiners_stay_where_they_shape_a_script():
    assert all(tidy(text) == text for text in ("می\u200cرود", "👩\u200d🔬"))


def test_the_text_may_go_by_a_common_other_name(tmp_path):
    saved(tmp_path / "a.csv", "Body,id\nA.,1")
    saved(tmp_path / "a.jsonl", '{"id": 1, "content": "A."}')
    saved(tmp_path / "b.csv", "id,content,text\n1,news,A.")
    for name in ("a.csv", "a.jsonl", "b.csv"):
        assert list(read_documents(tmp_path / name, "en")) == [Document("1", "A.", "en")]


@pytest.mark.parametrize(
    ("lines", "cells"),
    [
        ('"Go," he said.\tx\n"a ""b"""\ty', ['"Go," he said.', 'a "b"']),
        ('"Go.\tx\n\nStay."\tx\n"Now.\tx', ['"Go.', 'Stay."', '"Now.']),
        ('"Two\n\tlines"\tx\nz\ty', ["Two\n\tlines", "z"]),
    ],
)
def test_a_quote_in_a_tsv_may_be_the_sentences_own(tmp_path, lines, cells):
    rows = read_sheet(saved(tmp_path / "s.tsv", "a\tb\n" + lines), Columns(("a", "b")))
    assert [row["a"] for _, row in rows] == cells


def test_a_trailing_separator_is_harmless_unless_a_comma_may_have_shifted_the_cells(tmp_path):
    rows = "name;type;aliases\nAcme, Inc.;ORG;;\n"
    assert list(read_knowledge(None, saved(tmp_path / "e.csv", rows)).entities) == ["Acme, Inc."]
    with pytest.raises(InputError, match=r"line 2: the row has 4 cells.*in quotes"):
        read_knowledge(None, saved(tmp_path / "e.csv", "name,type,aliases\nZed, Ltd.,ORG,"))


def test_a_frames_row_is_one_article_and_its_column_may_have_gaps():
    frame = pd.DataFrame({"id": ["a", "b"], "text": ["Ada left.", None], "title": "News"})
    assert [(d.id, d.text) for d in documents_from(frame.iloc[0])] == [("a", "Ada left.")]
    assert [d.text for d in documents_from(frame["text"])] == ["Ada left."]


def test_a_title_cut_inside_an_emoji_does_not_cost_its_article(tmp_path):
    (path := tmp_path / "news.jsonl").write_text('{"title": "Gone \\ud83d", "text": "Ada left."}')
    assert [(d.title, d.text) for d in read_documents(path)] == [("Gone", "Ada left.")]


def test_of_two_titles_or_dates_the_first_is_read(tmp_path, capsys):
    rows = "title,date,text,Title,date\nFire,2024-05-06,It burned.,Feuer,2025-01-02\n"
    (document,) = read_documents(saved(tmp_path / "a.csv", rows), "en")
    assert (document.title, document.date, document.text) == ("Fire", "2024-05-06", "It burned.")
    assert "two columns are named 'title'. Reading the first." in capsys.readouterr().err
