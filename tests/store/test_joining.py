import csv

from factloom.datasets.reviews import reviewed_mentions
from tests.projects import answer


def joined(desk):
    """The other names of each entity."""
    return {entity["id"]: entity["aliases"] for entity in desk.export("entities")}


def test_one_bank_under_several_names(desk):
    desk.add(a="[Bernie Holt/PER] founded [NORVIK BANK/ORG].")
    desk.add(b="Today [Dr Bernard Holt/PER] leads [Norvik Bank Ltd/ORG].")
    desk.add(c="Once [Bernard Holt/PER] owns [Norvik/ORG].", d="[Holt/PER] left [Norvik Bank/ORG].")
    assert joined(desk) == {
        "Bernie Holt": ["Bernard Holt", "Dr Bernard Holt", "Holt"],
        "NORVIK BANK": ["NORVIK BANK", "Norvik", "Norvik Bank"],
    }
    assert {fact["tail_name"] for fact in desk.export("facts")} == {"Norvik Bank Ltd"}


def test_context_settles_an_acronym_in_either_order(desk):
    desk.add(a="[Ida Lun/PER] leads [BA/ORG].", b="[Bank of America/ORG] hired [Tom Osk/PER].")
    desk.add(c="Planes of [British Airways/ORG] please [Ida Lun/PER].")
    desk.add(d="[Tom Osk/PER] owns [BA/ORG].")
    names = {entity["id"]: entity["name"] for entity in desk.export("entities")}
    assert (len(names), names["BA"]) == (4, "British Airways")
    assert desk.facts() == {"Ida Lun leads BA": 1, "Tom Osk owns Bank of America": 1}


def test_a_description_has_no_acronym(desk):
    desk.add(a="[AP/ORG] quoted [Ida Lun/PER].", b="[Ida Lun/PER] left the [Alta parliament/ORG].")
    assert joined(desk) == {"Ida Lun": [], "AP": [], "Alta parliament": []}


def test_an_alias_that_an_article_gave_needs_no_context(desk):
    desk.add(a="[British Airways/ORG] ([BA/ORG]) grew.", b="[Ida Lun/PER] leads [BA/ORG].")
    assert desk.facts() == {"Ida Lun leads British Airways": 1}


def test_in_doubt_there_are_two_entities(desk):
    desk.add(
        a="[Anna Berg/PER] founded [Tellby/ORG].",
        b="Skiing champion [Berg/PER] won gold in [Jordan/LOC].",
        c="Since Monday [Erik Berg/PER] leads [Tellby/ORG].",
        d="Perhaps [Berg/PER] owns [Tellby/ORG].",
        e="[Per Lund/PER] sang, and [Mr Lund/PER] thanked [Orvex/ORG] and [Jordan/PER].",
        f="[Mrs Lund/PER] leads [Orvex/ORG].",
    )
    entities = desk.export("entities")
    assert sorted(e["name"] for e in entities if e["articles"] == 1) == [
        *("Anna Berg", "Berg", "Berg", "Erik Berg", "Jordan", "Jordan", "Mrs Lund", "Per Lund")
    ]


def test_a_wife_is_not_her_husband_in_either_order(desk):
    desk.add(a="[Bill Holt/PER] founded [Tellby/ORG].", b="Now [Mrs Holt/PER] leads [Tellby/ORG].")
    desk.add(c="[Mrs Osk/PER] founded [Orvex/ORG].", d="Today [Tom Osk/PER] owns [Orvex/ORG].")
    assert {*joined(desk)} == {"Bill Holt", "Mrs Holt", "Tellby", "Mrs Osk", "Tom Osk", "Orvex"}


def test_the_sheet_merges_splits_and_outlasts_a_rereading(desk):
    desk.add(
        a="[Ada Lund/PER] founded [Norvik Bank/ORG].",
        b="Long ago [Ada Lund/PER] founded [Harbour Savings/ORG]. [Harbour Savings/ORG] burned!",
        c="[Acme Inc/ORG] is in [Oslo/LOC].",
        d="Rival [Acme Ltd/ORG] is in [Leeds/LOC].",
    )
    assert "Acme Inc is in Leeds" in desk.facts()
    sheet = "id,name,aliases\nnb,Norvik Bank,Harbour Savings\n,Acme Inc,\n,Acme Ltd,\n"
    assert desk.correct(sheet)["moved_mentions"] == 3
    wanted = {"Ada Lund founded nb": 2, "Acme Inc is in Oslo": 1, "Acme Ltd is in Leeds": 1}
    assert desk.facts() == wanted
    assert desk.export("events")[0]["participants"] == ["Norvik Bank"]
    before = desk.everything()
    assert (desk.correct(sheet)["moved_mentions"], desk.everything()) == (0, before)
    desk.add("--reread", "--relations", "2", e="[HARBOUR SAVINGS/ORG] is in [Oslo/LOC].")
    assert desk.facts() == wanted | {"nb is in Oslo": 1}
    desk.correct("name\nHarbour Savings\n")
    assert desk.facts()["Ada Lund founded nb"] == desk.facts()["Harbour Savings is in Oslo"] == 1


def test_the_exported_entities_are_a_sheet_that_changes_nothing(desk):
    desk.add(a="[Anna Berg/PER] founded [Tellby/ORG].", b="Skier [Berg/PER] owns [=Orvex/ORG].")
    before = desk.everything()
    desk.correct(desk.export("entities", ".csv").read_text(encoding="utf-8-sig"))
    assert desk.everything() == before


def test_answers_outlast_models_and_merges_and_go_into_training(desk, tmp_path):
    desk.add(
        a="[Ada Lund/PER] founded [Tellby/ORG]. [Ada Lund/PER] owns [Orvex/ORG].",
        b="[Orvex/ORG] is in [Oslo/LOC].",
    )
    sheet = tmp_path / "review.csv"
    assert desk.run("review", "-o", sheet, "--about", "lund").status == 0
    assert desk.run("review", "-o", sheet).status == 2
    with sheet.open(encoding="utf-8-sig") as stream:
        assert [row["relation"] for row in csv.DictReader(stream)] == ["owns", "founded"]
    answer(sheet, "correct", lambda row: "yes" if row["relation"] == "owns" else "no")
    report = desk.run("correct", "--reviewed", sheet, "--json").json
    assert (report["confirmed"], report["rejected"]) == (1, 1)
    again = desk.add("--reread", "--relations", "2", c="Yes, [Ada Lund/PER] founded [Tellby/ORG].")
    desk.correct("id,name\nada,Ada Lund\n")
    assert desk.run("correct", "--reviewed", sheet).status == 0
    assert (again["new_facts"], desk.facts()) == (0, {"ada owns Orvex": 1, "Orvex is in Oslo": 1})
    assert [fact["confirmed"] for fact in desk.export("facts")] == [False, True]
    taught = {(row.tail, row.relations) for row in reviewed_mentions([], [], [sheet])}
    assert taught == {("Orvex", ("owns",)), ("Tellby", ("NA",))}


def test_an_answer_stays_with_its_entity_when_the_name_comes_to_mean_another(desk, tmp_path):
    desk.add(first="[Jordan/ORG] grew.", a="[JORDAN/ORG] owns [Orvex/ORG].")
    sheet = tmp_path / "review.csv"
    assert desk.run("review", "-o", sheet).status == 0
    answer(sheet, "correct", lambda _: "yes")
    assert desk.run("correct", "--reviewed", sheet).status == 0
    desk.add(a="[Jordan/PER] left [Orvex/ORG].")
    assert desk.run("correct", "--reviewed", sheet).status == 0
    assert list(desk.facts()) == ["Jordan owns Orvex"]


def test_one_event_in_several_articles(desk):
    fire = "A fire destroyed the [Tellby/ORG] warehouse in [Varnholt/LOC] on [Monday/TIME]!"
    desk.add(a={"text": fire, "date": "2024-05-07"}, other="Teachers began a strike over pay!")
    first = {event["title"]: event["id"] for event in desk.export("events")}
    report = desk.add(
        b={
            "text": "The [Tellby/ORG] warehouse burned in a fire in [Varnholt/LOC]! "
            "Insurers promised quick payment!",
            "date": "2024-05-06",
        },
    )
    events = {event["title"]: event for event in desk.export("events")}
    event = events[fire]
    assert (event["id"], [each["article"] for each in event["sentences"]]) == (
        first[fire],
        ["a", "b"],
    )
    assert (event["date"], event["participants"]) == ("2024-05-06", ["Tellby", "Varnholt"])
    assert events["Insurers promised quick payment!"]["story"] == event["story"]
    assert events["Teachers began a strike over pay!"]["story"] != event["story"]
    assert report["top_events"] == ["2024-05-06 Insurers promised quick payment!"]
    desk.add(a="Withdrawn.")
    event = next(each for each in desk.export("events") if each["id"] == first[fire])
    assert event["title"].startswith("The [Tellby/ORG] warehouse burned")


def test_like_news_of_another_year_is_another_story(desk):
    desk.add(
        a={"text": "Floods closed the Varnholt bridge and a school!", "date": "2024-05-06"},
        b={"text": "Floods closed the Varnholt airport to all planes!", "date": "2024-05-07"},
        c={"text": "Floods closed the Varnholt museum and its cellars!", "date": "2025-05-06"},
    )
    assert [len(event["sentences"]) for event in desk.export("events")] == [1, 2]
