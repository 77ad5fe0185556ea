"""Linking names across articles."""

import pytest

from factloom.datasets.reviewed import reviewed_mentions
from tests.store.fakes import edit, rows_of


def test_one_bank_under_several_names(desk):
    desk.add(a="[Bernie Holt/PER] founded [NORVIK BANK/ORG].")
    desk.add(b="Today [Dr Bernard Holt/PER] leads [Norvik Bank Ltd/ORG].")
    desk.add(c="Once [Bernard Holt/PER] owns [Norvik/ORG].", d="[Holt/PER] left [Norvik Bank/ORG].")
    assert desk.aliases() == {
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
    assert desk.aliases() == {"Ida Lun": [], "AP": [], "Alta parliament": []}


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
    assert {*desk.aliases()} == {"Bill Holt", "Mrs Holt", "Tellby", "Mrs Osk", "Tom Osk", "Orvex"}


def test_a_short_name_means_what_its_own_article_says(desk):
    desk.add(a="[Kestrel Motors/ORG] is in [Oslo/LOC]. [Kestrel/ORG] builds cars.")
    desk.add(b="[Kestrel Bank/ORG] is in [Oslo/LOC]. [Bo Ek/PER] leads [Kestrel/ORG].")
    desk.add(c="[Kestrel Northern Trust/ORG] is in [Oslo/LOC]. [Ida Lun/PER] owns [Kestrel/ORG].")
    assert "Bo Ek leads Kestrel Bank" in desk.facts()
    assert list(desk.facts("--about", "Kestrel Motors")) == ["Kestrel Motors is in Oslo"]


def test_an_acronym_is_spelt_out_by_a_later_article(desk):
    desk.add(a="[Ida Lun/PER] leads [NRA/ORG].")
    desk.add(b="The [Norse Rail Authority/ORG] ([NRA/ORG]) hired [Tom Osk/PER].")
    assert desk.facts(key="tail_name") == {"Ida Lun leads NRA": "Norse Rail Authority"}


def test_namesakes_that_the_text_tells_apart_stay_apart(desk):
    desk.add(
        a="[Brask/ORG] is in [Harnby/LOC/maine].",
        b="[Kelso/ORG] is in [Harnby/LOC/oregon].",
        c="[Ulmar/ORG] is in [Harnby/LOC/oregon].",
        d="[Bo Ek/PER] leads [Brask/ORG], of [Harnby/LOC].",
    )
    towns = {e["id"]: e["articles"] for e in desk.export("entities") if e["name"] == "Harnby"}
    assert towns == {"Harnby": 2, "Harnby (oregon)": 2}
    assert "same as" not in desk.review().read_text()


def test_numbers_and_dates_are_values(desk):
    desk.add(a="On [Monday/TIME], [Acme/ORG] dates from [1998/TIME]!")
    desk.add(b="They say [Acme/ORG] dates from [1998/TIME].")
    assert (desk.facts(), list(desk.aliases())) == ({"Acme dates from 1998": 2}, ["Acme"])
    assert desk.run("show", "1998").status == 2


def test_a_pronoun_is_evidence_and_never_a_name(desk):
    desk.add(a="[Ada Lund/PER] spoke. [She/Ada Lund] founded [Tellby/ORG]!")
    assert desk.aliases() == {"Ada Lund": [], "Tellby": []}
    assert desk.export("events")[0]["participants"] == ["Ada Lund", "Tellby"]
    sheet = desk.review()
    assert [row["head"] for row in rows_of(sheet)] == ["Ada Lund"]
    taught = reviewed_mentions([], [], [edit(sheet, {}, correct="yes")])
    assert [(row.relations, row.article) for row in taught] == [(("founded",), "")]


@pytest.mark.parametrize("word", ["yes", "no"])
def test_a_doubtful_merge_goes_to_review_and_can_be_withdrawn(desk, word):
    desk.add(a="[Anna Berg/PER] founded [Tellby/ORG].", b="Skier [Berg/PER] owns [Orvex/ORG].")
    before, asked = (
        desk.everything()[1],
        {"head": "Berg", "relation": "same as", "tail": "Anna Berg"},
    )
    sheet = edit(desk.review(), asked, correct=word)
    desk.json("correct", "--reviewed", sheet)
    assert ("Anna Berg owns Orvex" in desk.facts()) == (word == "yes")
    assert "same as" not in desk.review(name="later.csv").read_text()
    desk.json("correct", "--reviewed", edit(sheet, asked, correct=""))
    assert (desk.everything()[1], "Berg owns Orvex" in desk.facts()) == (before, True)


def test_a_country_is_one_entity_in_every_language(desk):
    desk.add(
        a="[Acme/ORG] is in [UK/LOC]. [Jordan/PER] spoke.",
        b="They say [Acme/ORG] is in [Britain/LOC].",
        c={"text": "Dicen que [Acme/ORG] is in [Reino Unido/LOC].", "language": "es"},
        d={"text": "[Orvex/ORG] is in [Jordânia/LOC].", "language": "pt"},
    )
    assert desk.facts("--about", "Britain") == {"Acme is in United Kingdom": 3}
    places = [e["name"] for e in desk.export("entities") if e["type"] == "LOC"]
    assert (places, desk.json("show", "Jordan")["articles"]) == (["United Kingdom", "Jordânia"], 1)


SEC = {
    "a": "[SEC/ORG] fined a broker in [US/LOC].",
    "b": "Auditors across [America/LOC] fear the [Securities and Exchange Commission/ORG].",
    "c": "New rules came from the [U.S. Securities and Exchange Commission/ORG] in [US/LOC].",
    "d": "The [United States Securities and Exchange Commission/ORG] ([SEC/ORG]) met in [USA/LOC].",
}


@pytest.mark.parametrize("order", ["abcd", "dcba", "cabd", "bdac"])
def test_an_agency_is_one_with_or_without_its_country(desk, order):
    desk.add(**{name: SEC[name] for name in order})
    assert [e["articles"] for e in desk.export("entities") if e["type"] == "ORG"] == [4]


def test_a_party_is_known_by_its_nicknames(desk):
    desk.add(
        a="[Bo Ek/PER] thanked the [Tories/ORG].",
        b="Members of the [Conservative Party/ORG] chose [Bo Ek/PER].",
        c="No [Tory/ORG] doubts [Bo Ek/PER].",
    )
    assert desk.aliases() == {"Bo Ek": [], "Tories": ["Tories", "Tory"]}


def test_a_shared_town_does_not_make_a_bank_of_a_carmaker(desk):
    desk.add(a="[Kestrel/ORG] builds small cars and heavy lorries for export near [Oslo/LOC].")
    desk.add(b="Savers queued all morning outside [Kestrel Bank/ORG] branches in [Oslo/LOC].")
    assert {*desk.aliases()} == {"Kestrel", "Kestrel Bank", "Oslo"}
    assert [row["tail"] for row in rows_of(desk.review())] == ["Kestrel Bank"]


APART = {
    "a": "[Ida Lun/PER] leads [Pomme Inc/ORG].",
    "b": "Sales of music players lifted shares in [Pomme Computer/ORG] last winter.",
}
LINK = "Years ago [Ida Lun/PER] founded [Pomme Computer/ORG]."


def test_a_later_article_joins_what_came_without_context(desk):
    desk.add(**APART)
    done = desk.run("add", desk.write({"c": LINK}), "--json")
    assert (done.json["new_facts"], done.json["removed_facts"]) == (1, 0)
    assert "'Pomme Inc = Pomme Computer'" in done.err
    assert desk.aliases() == {"Pomme Computer": ["Pomme Inc"], "Ida Lun": []}
    desk.json("remove", "a")
    assert desk.aliases() == {"Pomme Computer": [], "Ida Lun": []}


def test_the_rules_never_undo_a_persons_split(desk):
    desk.add(**APART, c=LINK)
    sheet = edit(desk.export("entities", ".csv"), {"name": "Pomme Computer"}, aliases="")
    desk.json("correct", "--entities", sheet)
    desk.add(d=f"Yes. {LINK}")
    assert {*desk.facts()} == {"Ida Lun leads Pomme Inc", "Ida Lun founded Pomme Computer"}


def test_a_short_name_that_two_firms_could_have_joins_neither(desk):
    desk.add(**APART, rival="Pensioners trust [Pomme Insurance/ORG] with their savings.", c=LINK)
    assert "Ida Lun leads Pomme Inc" in desk.facts()


def test_each_country_has_its_own_senate(desk):
    desk.add(
        a="[Bo Ek/PER] leads [Senate/ORG] talks in the [US/LOC].",
        b="[Mexico/LOC] criticised the [US/LOC] [Senate/ORG], said [Mexico/LOC]'s envoy.",
        c="In the [Philippines/LOC], [Ida Lun/PER] leads [Senate/ORG] hearings.",
        d="Lately [Ida Lun/PER] has missed votes of the [Senate/ORG].",
    )
    senates = {e["qualifier"]: e["articles"] for e in desk.export("entities") if e["type"] == "ORG"}
    assert senates == {"united states": 2, "philippines": 2}
    assert "same as" not in desk.review().read_text()


def test_a_thing_is_not_short_for_the_party_that_is_named_after_it(desk):
    desk.add(a="[Bo Ek/PER] wants [Norxit/MISC].", b="[Bo Ek/PER] leads [Norxit Party/ORG].")
    assert {*desk.aliases()} == {"Bo Ek", "Norxit", "Norxit Party"}
