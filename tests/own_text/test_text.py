"""How an article's text is cleaned and split, and which entities its names become."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factloom.text.document import Document, Span, Tag
from factloom.text.languages import detected
from factloom.text.mentions import mentions_from
from factloom.text.names import are_told_apart, key_of
from factloom.text.places import country_meant
from factloom.text.sentences import split_sentences


def sentences(text, title=""):
    return [each.text for each in split_sentences(Document("a", text, "en", title=title))]


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("Al O&#39;Dea runs Ek &amp; Lund in Malm&ouml;.", "Al O'Dea runs Ek & Lund in Malmö."),
        ("Al&nbsp;Ek &amp;amp; Bo left AT&T and R&D;.", "Al Ek & Bo left AT&T and R&D;."),
        ("**Tellby** hired _Al Ek_ from E*Trade.", "Tellby hired Al Ek from E*Trade."),
        ("> [Tellby®](https://example.org/a) has 2 * 3 mills.", "Tellby has 2 * 3 mills."),
        ('<b>Ek</b> hired<br/><a href="/a">Al</a> as a < b.', "Ek hired Al as a < b."),
        ("\x1b[32mTellby\x1b[0m grew.", "Tellby grew."),
        ("🚨 Tellby 🇸🇪 grew.", "Tellby grew."),
        ("Tellby (NYSE: TLB; LSE:TLB) bought Ek (EK.ST).", "Tellby bought Ek."),
        (
            "Ek (Photo: AFP) left the UN (U.N) for (Nasdaq GS: EK).",
            "Ek (Photo: AFP) left the UN (U.N) for.",
        ),
        ("Tellby Engin-\r\neering is in Aber\u00ad\ndeen.", "Tellby Engineering is in Aberdeen."),
        (
            "The Leeds-\nbased co-\nowner of Ek-\nLund left.",
            "The Leeds-based co-owner of Ek-Lund left.",
        ),
        ("A wind-\nfarm is a wind-farm.", "A wind-farm is a wind-farm."),
    ],
)
def test_models_read_a_cleaned_sentence(text, cleaned):
    (sentence,) = split_sentences(Document("a", text, "en"))
    assert (sentence.text, sentence.start, sentence.end) == (cleaned, 0, len(text))


@pytest.mark.parametrize("space", "\u00a0\u2009\u202f\u3000")
def test_any_space_may_stand_before_a_full_stop(space):
    assert sentences(f"She said so on Y{space}. Al left.") == ["She said so on Y .", "Al left."]


def test_the_platform_x_is_no_initial():
    said = ["She wrote it on X.", "Al X. Ek left."]
    assert sentences(" ".join(said)) == said


@pytest.mark.parametrize(
    ("language", "said"),
    [
        ("es", ["Ek Inc. subió en EE.UU. y Sur S.A. bajó.", "Lo dijo el Sr. Ruiz.", "Es de Ek."]),
        ("es", ["Dña. Ana Gil dejó Ek Inc. (EK) en St. Louis.", "Se fue."]),
        ("pt", ["A Sul Ltda. comprou a Ek Corp. ontem.", "A Dra. Souza saiu."]),
    ],
)
def test_an_abbreviation_ends_no_spanish_or_portuguese_sentence(language, said):
    assert [each.text for each in split_sentences(Document("a", " ".join(said), language))] == said


def test_a_mention_has_its_place_in_the_article():
    text = "First.\r\n\r\n**Ek &amp; Lund** (NYSE: EKL) is in Aber-\r\ndeen. Last."
    document = Document("a", text, "en")
    document.sentences = split_sentences(document)
    assert document.sentences[1].text == "Ek & Lund is in Aberdeen."
    places = (document.sentences[1].in_article(span) for span in (Span(0, 9), Span(16, 24)))
    assert [text[start:end] for start, end in places] == ["Ek &amp; Lund", "Aber-\r\ndeen"]


pieces = ["Ab", "cd", " ", ". ", "\n", "\r\n", "-", "*", "&amp;", "&#0;", "😀", "\u0301", "\u200b"]
pieces += [" (NYSE: A)", "\u00a0", "“", "# ", "\0", "\u2029", "é", "…"]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(pieces), max_size=30).map("".join))
def test_every_word_of_a_cleaned_sentence_leads_back_to_itself(text):
    done = 0
    for sentence in split_sentences(Document("a", text, "en")):
        assert done <= sentence.start < sentence.end <= len(text)
        done = sentence.end
        for word in re.finditer("Ab", sentence.text):
            start, end = sentence.in_article(Span(*word.span()))
            assert text[start:end].startswith("Ab")
            assert sentence.start <= start < end <= sentence.end


def test_a_line_that_stops_short_is_a_sentence_and_wrapped_prose_is_not():
    lines = [
        "Profits jump at Tellby Marine",
        "Mira Osk, chief executive of Tellby Marine, said profits had doubled.",
        "By Hanna Lund",
        "Varnholt Mills was founded by Al Ek.",
    ]
    assert sentences("\n".join(lines)) == lines
    wrapped = "The firm said that Mira\nOsk would leave it for\nTellby Marine in May."
    assert sentences(wrapped) == [wrapped.replace("\n", " ")]


@pytest.mark.parametrize(
    ("title", "text", "expected"),
    [
        ("Tellby buys Ek | Port News", "It paid cash.", ["Tellby buys Ek", "It paid cash."]),
        (
            "Tellby buys Ek",
            "Tellby buys Ek Al Lund said so.",
            ["Tellby buys Ek", "Al Lund said so."],
        ),
        ("Tellby buys Ek", "TELLBY BUYS EK\n\nIt paid.", ["TELLBY BUYS EK", "It paid."]),
        ("Tellby buys Ek", "Tellby buys Ek for cash.", ["Tellby buys Ek for cash."]),
    ],
)
def test_a_title_is_one_sentence(title, text, expected):
    assert sentences(text, title) == expected


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "Lucia Moretti founded Forno della Valle in Torino."),
        ("en", "Henri Lacombe joins Caisse de Bretagne"),
        ("en", "Telefónica Names José María Álvarez Chairman"),
        ("es", "Ana Ruiz fundó Lácteos Sur en Sevilla."),
        ("pt", "Ana Souza fundou a Laticínios Sul em Recife."),
        ("fr", "Henri Lacombe a fondé la Caisse de Bretagne à Brest."),
        ("zh", "他创立了这家公司。"),
    ],
)
def test_names_do_not_decide_the_language(language, text):
    assert detected(text) == language


def mentions(marked, language="en"):
    """Those of a text whose names are written `[Al Ek/PER]`."""
    name = re.compile(r"\[(.+?)/([A-Z]+)\]")
    document, tags = Document("a", name.sub(r"\1", marked), language), []
    document.sentences = split_sentences(document)
    for match in name.finditer(marked):
        start = len(name.sub(r"\1", marked[: match.start()]))
        n, own = next((n, s) for n, s in enumerate(document.sentences) if start < s.end)
        tags.append(Tag(n, start - own.start, start - own.start + len(match[1]), match[2]))
    return mentions_from(document, tags, Counter())


def ids(marked, language="en"):
    return [mention.entity.id for mention in mentions(marked, language)]


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("[Al Ek/PER], Jr. is the son of [Al Ek/PER].", ["Al Ek, Jr.", "Al Ek"]),
        ("[Al Ek Junior/PER] is the son of [Al Ek/PER].", ["Al Ek Junior", "Al Ek"]),
        ("[Al Ek Junior/PER] is [Al Ek/PER] [Jr./PER] too", ["Al Ek Junior"] * 2),
        ("[Al Lady/PER] left, and [Lady/PER] is back.", ["Al Lady"] * 2),
        ("[Ek/ORG] grows\n\n[Ek Pictures/ORG] grew.", ["Ek Pictures"] * 2),
        ("[Ek/ORG] sells\n\n[Ek/ORG] sold [Ek Pictures/ORG].", ["Ek", "Ek", "Ek Pictures"]),
        ("[Ek Inc/ORG] sued [Ek/ORG] GmbH, and [Ek/ORG] won.", ["Ek Inc", "Ek GmbH"]),
        ("[Ek Inc/ORG] is [Ek Corporation/ORG] or [Ek/ORG].", ["Ek Corporation"] * 3),
        (
            "[Ulm Bank/ORG] ([ULMB/ORG]) and [Opel/ORG] ([GM/ORG]).",
            ["Ulm Bank", "Ulm Bank", "Opel", "GM"],
        ),
        (
            "[Tellby*/ORG] left [the UK/LOC] for [British/LOC] ports.",
            ["Tellby", *["United Kingdom"] * 2],
        ),
        (
            "[Elby/LOC], [Maine/LOC] and [Elby, Oregon/LOC].",
            ["Elby (maine)", "Maine", "Elby (oregon)", "Oregon"],
        ),
    ],
)
def test_which_names_are_one_entity(marked, expected):
    assert ids(marked) == expected


@pytest.mark.parametrize(
    ("marked", "qualifier"),
    [
        ("In [Elby/LOC], [Maine/LOC], [US/LOC].", "maine"),
        ("In [Utah/LOC], [Ohio/LOC], [Maine/LOC], [Iowa/LOC] and [Texas/LOC].", ""),
        ("In [Elby/LOC], [Scotland/LOC], it rained.", "united kingdom"),
        ("In [Elby/LOC], [Ohio/LOC] and [Utah/LOC].", ""),
        ("In [Elby/LOC], [Madrid/LOC] said so.", ""),
        ("In [France/LOC], [Spain/LOC] won.", ""),
        ("[Ek/ORG] is [Ek, S.A. de C.V./ORG] now.", "sa"),
    ],
)
def test_an_entity_has_what_tells_it_from_a_namesake(marked, qualifier):
    assert mentions(marked)[0].entity.qualifier == qualifier


def test_a_state_and_its_country_do_not_tell_towns_apart():
    assert are_told_apart("maine", "oregon")
    assert are_told_apart("texas", "france")
    assert not are_told_apart("texas", "united states")


def test_spanish_and_portuguese_names():
    marked = "[Ana Ruiz Soler/PER], la [Sra. Ruiz/PER], lleva el [Banco Olmo/ORG], [Olmo/ORG]."
    assert ids(marked, "es") == ["Ana Ruiz Soler"] * 2 + ["Banco Olmo"] * 2
    (country,) = mentions("Las firmas [alemanas/LOC] y la [bolsa/LOC].", "es")
    assert country.entity[:2] == ("Germany", "Alemania")
    assert len({key_of(name, "ORG") for name in ("Sul Ltda.", "Sul S/A", "Sul, S.L.", "Sul")}) == 1


@pytest.mark.parametrize(
    ("country", "names"),
    [
        ("United Kingdom", "UK|the U.K.|Britain|Reino Unido|British|Britons|británicas|britânico"),
        ("United States", "US|EE.UU.|EUA|Americans|estadounidense|norte-americanas"),
        ("Germany", "Alemanha|Germans|alemán|alemanes|alemã|alemães"),
        ("Spain", "España|Espanha|española|espanhóis"),
        (None, "Indiana|Granada|Island|Europe|European|esterlina|romano"),
    ],
)
def test_a_country_has_many_names(country, names):
    assert {getattr(country_meant(name), "name", None) for name in names.split("|")} == {country}
