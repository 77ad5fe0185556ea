import json
from pathlib import Path

import pytest

from factloom.files import write_json_lines
from tests.projects import cli


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def label(texts, facts, *more):
    write_json_lines(Path("a.jsonl"), ({"id": n, "text": text} for n, text in enumerate(texts)))
    Path("f.csv").write_text("\n".join(["head,relation,tail", *facts]), encoding="utf-8")
    fixed = ("-o", "rows.jsonl", "--language", "en", "--sheets-only", "--json")
    return cli("relations", "label", "a.jsonl", "f.csv", *fixed, *more)


def rows():
    return list(map(json.loads, Path("rows.jsonl").read_text(encoding="utf-8").splitlines()))


def test_rows_and_their_coverage():
    texts = ["Acme grew when, at long last, Ada\nByrd joined Acme. Bo slept.", "Ada Byrd ran Acme."]
    facts = ["Ada Byrd,works_for,Acme", "Ada Byrd,founded,Acme", "Bo,born_in,Oslo"]
    done = label(texts, facts, "--coverage", "c.csv")
    assert done.json == {
        "articles": 2,
        "ambiguous_names": 0,
        "sentences_left_out": 0,
        "rows": 6,
        "bags": 2,
        "na_bags": 1,
        "facts": 2,
        "facts_without_sentence": 1,
        "bags_by_relation": {"born_in": 0, "founded": 1, "works_for": 1},
    }
    assert rows()[0] == {
        "text": "Acme grew when, at long last, Ada Byrd joined Acme.",
        "h": {"id": "Ada Byrd", "name": "Ada Byrd", "pos": [30, 38]},
        "t": {"id": "Acme", "name": "Acme", "pos": [46, 50]},
        "relation": "founded",
        "article": "0",
        "language": "en",
    }
    assert "no sentence mentions: 1 ('Bo born_in Oslo')" in done.err
    assert "too few to learn: founded (1), works_for (1), born_in (0)" in done.err
    assert Path("c.csv").read_text().splitlines()[2:] == [
        '"Ada Byrd","works_for","Acme","2"',
        '"Bo","born_in","Oslo","0"',
    ]
    checked = cli("relations", "check", "rows.jsonl", "--json").json
    assert (checked["bags"], checked["facts"]) == (2, 2)


@pytest.mark.usefixtures("_miniature_starters")
def test_by_default_the_starter_finds_other_entities_and_each_sentence_is_judged():
    known = [*zip("BCDFG", "HJKLM", strict=True), *zip("BCDFG", "JKLMH", strict=True)]
    strangers = [*zip("BCDFG", "KLMHJ", strict=True), *zip("BCDFG", "LMHJK", strict=True)]
    unlisted = list(zip("BCDFG", "MHJKL", strict=True))
    texts = [f"{person} works for {firm} ." for person, firm in known + unlisted]
    texts += [f"{person} is not in {firm} ." for person, firm in [*strangers * 3, known[0]]]
    texts += ["B was born in N .", "C works for J ."]
    articles = [
        {"id": n, "text": f"{text}\n\nshe was born in P .", "language": "en"}
        for n, text in enumerate(texts)
    ]
    articles[-1]["language"] = "de"
    write_json_lines(Path("a.jsonl"), articles)
    Path("f.csv").write_text("head,relation,tail\n" + "".join(f"{p},staff,{f}\n" for p, f in known))
    done = cli("relations", "label", "a.jsonl", "f.csv", "-o", "rows.jsonl", "--json")
    labels = {(row["text"], row["h"]["id"]): row["relation"] for row in rows()}
    assert all(labels[f"{person} works for {firm} .", person] == "staff" for person, firm in known)
    assert ("B is not in H .", "B") not in labels
    assert all(labels[f"{person} is not in {firm} .", person] == "NA" for person, firm in strangers)
    assert "NA" not in {labels.get((f"{p} works for {f} .", p)) for p, f in unlisted}
    assert labels["B was born in N .", "N"] == "NA"
    assert (done.json["rows_unstated"], done.json["rows_from_model"] > 0) == (1, True)
    assert f"by the sheets alone: 1 ('{len(texts) - 1} (de)')" in done.err


def test_na_pairs_are_sampled_whole_and_stay_as_articles_are_added():
    facts = [f"P{n},knows,Q{n}" for n in range(200)]
    texts = [f"P{n} met Q{n} there. Later Q{n} met P{n} again." for n in range(200)]

    def na_heads(texts):
        assert label(texts, facts, "--na-share", "0.25").json["facts"] == len(texts)
        return [row["h"]["id"] for row in rows() if row["relation"] == "NA"]

    early, late = na_heads(texts[100:]), na_heads(texts)
    assert 30 < len(set(late)) < 70
    assert len(late) == 2 * len(set(late))
    assert early == [head for head in late if int(head[1:]) >= 100]


def test_no_na_bag_is_a_warning_and_a_stated_one_is_always_kept():
    texts, facts = ["Ada met Bob."], ["Ada,knows,Bob"]
    assert "cannot learn to say no" in label(texts, facts, "--na-share", "0").err
    done = label(texts, [*facts, "Bob,no_relation,Ada"], "--na-share", "0")
    assert (done.json["na_bags"], done.json["facts_without_sentence"]) == (1, 0)
    assert "cannot learn to say no" not in done.err


def test_tables_and_endless_sentences_are_left_out_and_reported():
    names = [f"Team{n}" for n in range(300)]
    texts = [" ".join(names[:20]), " ".join(names), "Team0 " + "and " * 1300 + "Team1"]
    done = label(texts, [f"Team0,beat,{name}" for name in names[1:]])
    assert (done.json["rows"], done.json["sentences_left_out"]) == (20 * 19, 2)
    assert "over 20 entities or 5,000 characters: 2 ('1 at 0', '2 at 0')" in done.err


def test_a_failure_keeps_the_earlier_output():
    Path("rows.jsonl").write_text("earlier")
    done = label(["ada met bob."], ["Ada,knows,Bob"])
    assert (done.status, Path("rows.jsonl").read_text()) == (2, "earlier")
    assert "capitals included" in done.err


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (("-o", "a.jsonl"), "would replace the input"),
        (("--coverage", "f.csv"), "would replace the input"),
        (("-o", "c.csv", "--coverage", "c.csv"), "two outputs"),
        (("--coverage", "c.xlsx"), "End its name in .csv"),
    ],
)
def test_outputs_are_checked_first(more, message):
    done = label(["Ada met Bob."], ["Ada,knows,Bob"], *more)
    assert (done.status, message in done.err) == (2, True)
    assert sorted(path.name for path in Path().iterdir()) == ["a.jsonl", "f.csv"]


def test_an_article_in_a_folder_is_never_replaced():
    Path("a.txt").write_text("Ada met Bob.")
    done = cli("relations", "label", ".", "f.csv", "-o", "a.txt")
    assert (done.status, "one of the articles" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("in the '90s", "He runs the dockers' club."),
        ("in the ‘90s", "He runs the dockers’ club."),
        ("to give 'em work", "He is goin' home."),
        ("and asked 'why?' twice", "He runs the dockers' club."),
        ("in the '90s", "He said 'Go.'"),
        ('to sell a 27" screen', 'He owns one 12" record.'),
        ('and said "I am 27" once', 'He owns one 12" record.'),
    ],
)
def test_apostrophes_and_inches_join_no_sentences(first, last):
    sentences = [f"Ada ran Acme {first}.", "Bo left Oslo."]
    label([" ".join([*sentences, last])], ["Ada,ran,Acme", "Bo,left,Oslo"])
    assert [row["text"] for row in rows()[::2]] == sentences


@pytest.mark.parametrize("name", ["Wham! Bam! Toys", "Who? Press", "Gebr. Okt. Werke", "好！公司"])
def test_no_sentence_ends_inside_a_known_name(name):
    label([f"It  rained.\nAda ran {name} then. Bo left."], [f"Ada,ran,{name}", "Bo,met,Ada"])
    assert [row["text"] for row in rows()] == [f"Ada ran {name} then."] * 2


@pytest.mark.parametrize("mark", "\u00ad\u200b\u200c\u200d\u200e\u202a\u2060\ufeff")
def test_invisible_characters_hide_no_name(mark):
    label([f"So.{mark} Ada ran Ac{mark}me.{mark}"], [f"Ada{mark},ran,Acme"])
    assert (rows()[0]["text"], rows()[0]["t"]["pos"]) == ("Ada ran Acme.", [8, 12])


def test_duplicate_articles_and_doubtful_labels_are_named():
    facts = ["Ada,works_for,Acme", "Bo,Works For,Acme", "Bo,none,Ada"]
    done = label(["Ada ran Acme.", "Bo ran Acme.", "Ada  ran Acme.\n"], facts)
    assert "duplicate articles, whose sentences count again: 1 ('2 repeats 0')" in done.err
    assert "different relations: 'Works For' and 'works_for'" in done.err
    assert "count as relations: 'none'. Write NA" in done.err
