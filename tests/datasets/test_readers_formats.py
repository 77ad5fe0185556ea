import json
import unicodedata

import pytest

from factloom.datasets.readers.opennre import read_label_map
from factloom.datasets.readers.relations import read_examples
from factloom.errors import InputError

TABS = "m1\tm2\tZoë_Ruiz\tAcme\tworks_for\tZoë_Ruiz left Acme_Labs for Acme. ###END### \n"
SEMEVAL = (
    '12\t"Bei <e1> Acme </e1> arbeitet (<e2> Zoë </e2>)."\nper:employee_of(e2,e1)\nComment: x\n\n'
    '13\t"<e1>Ada</e1> traf <e2>Bo</e2>."\nno_relation\n'
)
DISTANT = {
    "sentence": "Zoë Ruiz führt Acme.",
    "entity1": "Q1",
    "entity2": "Q2",
    "entity1_indices": [15, 19],
    "entity2_indices": [0, 8],
    "relation": "P169",
}
DOCUMENT = {
    "title": "Ada",
    "sents": [["Ada", "said", "that", "Ada", "runs", "Acme"], ["Acme", "hired", "her"], ["Oslo"]],
    "vertexSet": [
        [
            {"sent_id": 0, "pos": [0, 1], "type": "PER"},
            {"sent_id": 0, "pos": [3, 4], "type": "PER"},
            {"sent_id": 1, "pos": [2, 3], "type": "PER"},
        ],
        [{"sent_id": 0, "pos": [5, 6], "type": "ORG"}, {"sent_id": 1, "pos": [0, 1]}],
        [{"sent_id": 2, "pos": [0, 1]}],
    ],
    "labels": [
        {"h": 0, "t": 1, "r": "P2"},
        {"h": 0, "t": 1, "r": "P1"},
        {"h": 1, "t": 2, "r": "P3"},
    ],
}
FILES = {
    "tabs": TABS,
    "semeval": SEMEVAL,
    "relx_distant": json.dumps([DISTANT], indent=2, ensure_ascii=False),
    "docred": json.dumps([DOCUMENT]),
}


@pytest.fixture
def save(tmp_path):
    def write(content, name="data.txt"):
        (tmp_path / name).write_bytes(content.encode())
        return tmp_path / name

    return write


def marked(mention):
    """The text with the head in [ ] and the tail in { }."""
    text = mention.text
    for at, mark in sorted(zip(mention[3:7], "[]{}", strict=True), reverse=True):
        text = text[:at] + mark + text[at:]
    return text


@pytest.mark.parametrize("format", FILES)
def test_a_file_as_people_save_it_is_recognised_and_reads_the_same(save, format):
    clean = [mention._replace(line=0) for mention in read_examples(save(FILES[format]), format)]
    form = "NFC" if format == "relx_distant" else "NFD"  # its offsets count characters
    saved = "\ufeff\r\n" + unicodedata.normalize(form, FILES[format]).replace("\n", " \r\n\r\n")
    assert [mention._replace(line=0) for mention in read_examples(save(saved))] == clean


def test_tabs(save):
    (mention,) = read_examples(save(TABS))
    assert (mention.head, mention.tail, mention.relations) == ("m1", "m2", ("works_for",))
    assert marked(mention) == "[Zoë Ruiz] left Acme_Labs for {Acme}."


@pytest.mark.parametrize(
    ("head", "tail", "text", "expected"),
    [
        ("Acme", "Acme Labs", "Acme Labs belongs to Acme", "{Acme Labs} belongs to [Acme]"),
        ("Ada", "Rome", "Ada loves Romeo and Rome", "[Ada] loves Romeo and {Rome}"),
        ("Ada", "Rome", "Ada loves Romeo", "[Ada] loves {Rome}o"),
        ("Jo_of_Ely", "Ely", "Jo_of_Ely sang", "[Jo of {Ely]} sang"),
        ("Ada", "Bo", "Ada said Ada met Bo", "Ada said [Ada] met {Bo}"),
        ("O'Neil", "Bo", "O’Neil met Bo", "[O’Neil] met {Bo}"),
        ("Bo", "Bo", "Bo met Bo", "[Bo] met {Bo}"),
        ("ada_li", "bo", "Ada\xa0Li met Bo", "[Ada\xa0Li] met {Bo}"),
        ("Ada", "Bo", '"Ada said ""hi"" to Bo"', '[Ada] said "hi" to {Bo}'),
        ("Ada", "Bo", "Ada met Bo\textra column", "[Ada] met {Bo}"),
        ("Ada", "Bo", "Ada met\tBo\t###END###", "[Ada] met {Bo}"),
    ],
)
def test_tabs_find_the_names(save, head, tail, text, expected):
    (mention,) = read_examples(save(f"1\t2\t{head}\t{tail}\tNA\t{text}"))
    assert marked(mention) == expected


def test_semeval(save):
    first, second = read_examples(save(SEMEVAL, "RELX_de.txt"))
    assert marked(first) == "Bei {Acme} arbeitet ([Zoë])."
    assert (first.head, first.tail, first.group, first.language) == (
        "12#head",
        "12#tail",
        "12",
        "de",
    )
    assert first.relations == ("per:employee_of",)
    assert (marked(second), second.relations, second.line) == ("[Ada] traf {Bo}.", ("NA",), 5)


def test_semeval_reports_a_sentence_with_no_name(save, capsys):
    path = save(SEMEVAL.replace("Ada", " "))
    assert [mention.group for mention in read_examples(path)] == ["12"]
    assert "no name between their tags: 1" in capsys.readouterr().err


def test_relx_distant(save):
    (mention,) = read_examples(save(FILES["relx_distant"], "RELX_distant_de.json"))
    assert marked(mention) == "{Zoë Ruiz} führt [Acme]."
    assert (mention.head, mention.relations, mention.language) == ("Q1", ("P169",), "de")


def test_docred(save, capsys):
    mentions = list(read_examples(save(FILES["docred"])))
    assert [(m.head, m.tail, marked(m), m.relations) for m in mentions] == [
        ("Ada#0", "Ada#1", "Ada said that [Ada] runs {Acme}", ("P1", "P2")),
        ("Ada#1", "Ada#0", "Ada said that {Ada} runs [Acme]", ("NA",)),
        ("Ada#0", "Ada#1", "{Acme} hired [her]", ("P1", "P2")),
        ("Ada#1", "Ada#0", "[Acme] hired {her}", ("NA",)),
    ]
    assert (mentions[0].group, mentions[0].head_type, mentions[0].tail_type) == (
        "Ada",
        "PER",
        "ORG",
    )
    assert "learns from them): 1" in capsys.readouterr().err


@pytest.mark.parametrize(
    "content",
    [
        TABS.replace("works_for", ""),
        TABS.replace("works_for\t", ""),
        '1\t"<e1>a</e1> <e2>b</e2>"\n2\t"<e1>a</e1> <e2>b</e2>"',
        json.dumps(DISTANT | {"relation": None}),
        json.dumps(DOCUMENT | {"labels": None}),
    ],
)
def test_labels_may_be_missing_only_when_none_are_needed(save, content):
    assert {m.relations for m in read_examples(save(content), labelled=False)} == {()}
    with pytest.raises(InputError, match="line 1"):
        list(read_examples(save(content)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TABS.replace("\t", ";"), "line 1: .* not commas or semicolons"),
        ("My export\n" + TABS, "line 1: .* no title or header row"),
        (TABS.replace("\tAcme", "\tOslo"), "line 1: the tail name 'Oslo' does not occur"),
        (SEMEVAL.replace("</e2>.", "."), "line 5: the sentence has <e1> </e1> <e2>\\."),
        (SEMEVAL.replace("13", "12"), "line 5: .* already used on line 1"),
        (SEMEVAL.replace('</e2>."', "</e2>."), "line 5: .* closing quote"),
        (json.dumps([DISTANT | {"entity1_indices": [15, 99]}]), "runs past the end"),
        (json.dumps([DOCUMENT, DOCUMENT]), "line 1, record 2: the title 'Ada' was already used"),
        (json.dumps(DOCUMENT | {"labels": [{"h": 3, "t": 0, "r": "P1"}]}), '"h" of a label is 3'),
        (json.dumps(DOCUMENT | {"vertexSet": [], "labels": []}), "mentions two entities"),
    ],
)
def test_a_refusal_names_the_cause(save, content, message):
    with pytest.raises(InputError, match=message):
        list(read_examples(save(content)))


@pytest.mark.parametrize("content", [TABS, SEMEVAL, json.dumps(DISTANT)])
def test_a_broken_first_line_does_not_hide_the_format(save, content):
    faults = []
    assert list(read_examples(save("My export\n" + content), on_fault=faults.append))
    assert [fault.line for fault in faults] == [1]


@pytest.mark.parametrize(
    "content",
    [
        '{"born in": 0, "007": 2, "Other": 1}',
        '\ufeff{\r\n "007": 10,\r\n "NA": 9,\r\n "born in": 1\r\n}',
        "007 2\n\n born in\t0 \nno_relation 1\n",
    ],
)
def test_label_map(save, content):
    assert read_label_map(save(content)) == ["born in", "NA", "007"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 0\nb 0", "line 2: 'a' and 'b' both have the id 0"),
        ("NA 0\nOther 1", "line 2: 'Other' repeats the label 'NA'"),
        ("a 0\nb", "line 2: 'b' is not a name and an id"),
        ('{"a": "x"}', "whole number"),
        ('["a"]', "not a label map"),
        ('{"a": 0', "cut short"),
        ("{}", "empty"),
    ],
)
def test_bad_label_map(save, content, message):
    with pytest.raises(InputError, match=message):
        read_label_map(save(content))
