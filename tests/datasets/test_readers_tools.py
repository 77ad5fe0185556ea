import json
import unicodedata

import pytest
from openpyxl import Workbook

from factloom.datasets.readers.relations import read_examples
from factloom.errors import InputError
from tests.datasets.test_readers_formats import marked

TEXT = "🎉🎉 Zoë runs Acme. It is in Oslo."
PLACES = {"Zoë": (3, 6), "Acme": (12, 16), "Oslo": (27, 31)}
ARROWS = [("Zoë", "Acme", "runs"), ("Acme", "Oslo", "based_in")]
READ = [
    ("🎉🎉 [Zoë] runs {Acme}.", ("runs",)),
    ("🎉🎉 Zoë runs [Acme]. It is in {Oslo}.", ("based_in",)),
    ("🎉🎉 {Zoë} runs [Acme].", ("NA",)),
]
FEWREL = {"tokens": ["Zoë", "said", "Zoë", "runs", "Acme", "Labs"]}
FEWREL |= {"h": ["zoë", "Q1", [[0], [2]]], "t": ["acme labs", "Q2", [[4, 5]]]}
DEEPKE = (
    "sentence,relation,head,head_offset,tail,tail_offset\nZoë said Zoë runs Acme,runs,Zoë,0,Acme,18"
)


def doccano(shift=0, arrows=ARROWS):
    entities = [
        {"id": name, "label": "X", "start_offset": start + shift, "end_offset": end + shift}
        for name, (start, end) in PLACES.items()
    ]
    relations = [dict(zip(("from_id", "to_id", "type"), each, strict=True)) for each in arrows]
    return {"text": TEXT, "entities": entities, "relations": relations}


def studio(shift=0, **changes):
    values = {n: {"start": s + shift, "end": e + shift, "text": n} for n, (s, e) in PLACES.items()}
    result = [
        {"id": n, "type": "labels", "value": v | {"labels": ["X"]}} for n, v in values.items()
    ]
    result += [
        {"type": "relation", "from_id": head, "to_id": tail, "labels": [label]} | changes
        for head, tail, label in ARROWS
    ]
    annotations = [{"result": []}, {"result": result}, {"result": [], "was_cancelled": True}]
    return {"data": {"source": "A long note. " * 9, "story": TEXT}, "annotations": annotations}


@pytest.fixture
def read(tmp_path):
    def mentions(content, name="export.json", **options):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_bytes(text.encode())
        return [(marked(m), m.relations) for m in read_examples(tmp_path / name, **options)]

    return mentions


@pytest.mark.parametrize("export", [doccano, studio])
def test_annotated_texts(read, export):
    assert read(export()) == read([export(shift=2)]) == READ  # a browser counts an emoji twice
    pretty = json.dumps([export()], indent=2, ensure_ascii=False).replace("\n", "\r\n")
    assert read("\ufeff" + pretty) == READ


def test_one_unit_holds_for_a_whole_export(read):
    text = "🇺🇸 Ada Lee joined Acme Inc. in May."
    places = {"Ada": (5, 12), "Acme": (20, 29)}
    entities = [{"id": n, "start_offset": s, "end_offset": e} for n, (s, e) in places.items()]
    export = doccano(arrows=[("Ada", "Acme", "joined")]) | {"text": text, "entities": entities}
    assert read(export)[0] == ("🇺🇸 [Ada Lee] joined {Acme Inc.} in May.", ("joined",))
    # In characters, these spans would cover whole words too: `Bo` and `Cy`.
    entities = [{"id": n, "start_offset": at, "end_offset": at + 2} for n, at in enumerate((7, 10))]
    export = doccano(arrows=[(0, 1, "met")]) | {"text": "🎉🎉🎉 Al Bo Cy", "entities": entities}
    assert read(export)[0] == ("🎉🎉🎉 [Al] {Bo} Cy", ("met",))


def test_label_studio_directions_and_unfinished_tasks(read, capsys):
    assert read(studio(direction="left"))[0] == (READ[2][0], ("runs",))
    both = read([studio(direction="bi"), {"data": {"text": "A."}, "annotations": []}])
    assert [labels for _, labels in both] == [("runs",)] * 2 + [("based_in",)] * 2
    assert "tasks with no annotation: 1" in capsys.readouterr().err


@pytest.mark.parametrize("content", [{"runs": [FEWREL]}, [FEWREL | {"relation": "runs"}]])
def test_fewrel(read, content):
    assert read(content) == [("Zoë said [Zoë] runs {Acme Labs}", ("runs",))]


def test_deepke_as_people_save_it(read, tmp_path):
    expected = [("[Zoë] said Zoë runs {Acme}", ("runs",))]
    for text in (
        DEEPKE,
        "\ufeffMy data\r\n\r\n" + DEEPKE.replace(",", "; ").replace("head", "Head"),
        unicodedata.normalize("NFD", DEEPKE).replace(",0,", ",1.0,"),
    ):
        assert read(text, "train.csv") == expected
    header, row = (line.split(",") for line in DEEPKE.splitlines())
    assert read([dict(zip(header, row, strict=True))]) == expected
    book = Workbook()
    book.active.append(header), book.active.append(row), book.save(tmp_path / "train.xlsx")
    assert [marked(mention) for mention in read_examples(tmp_path / "train.xlsx")] == [
        expected[0][0]
    ]
    no_offset = DEEPKE.replace(",0,", ",,").replace(",runs,", ",None,")
    assert read(no_offset, "train.csv") == [("Zoë said [Zoë] runs {Acme}", ("NA",))]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (doccano(arrows=[("Zoë", 9, "runs")]), "joins 9, which is no entity's id"),
        (doccano(shift=40), "runs past the end"),
        ({"text": TEXT, "label": [[3, 6, "X"]]}, "with relation labelling on"),
        ([studio() | {"data": {"text": "/data/upload/3/a1-news.txt"}}], "address of a file"),
        ([studio(labels=[])], "a relation has no label"),
        ([{"text": TEXT, "label": [], "annotation_id": 1}], "JSON-MIN"),
        ({"runs": [FEWREL, FEWREL | {"t": ["acme", "Q2", []]}]}, "record 2: .* A FewRel entity"),
        (DEEPKE.replace(",Acme,", ",Oslo,"), "line 2: the tail name 'Oslo' does not occur"),
        (DEEPKE.replace(",0,", ",-1,"), "line 2: head_offset is '-1'"),
    ],
)
def test_a_refusal_names_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, "train.csv" if isinstance(content, str) else "export.json")
