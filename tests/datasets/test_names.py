import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factloom.text.names import full_names


@pytest.mark.parametrize(
    ("kind", "full", "others"),
    [
        ("ORG", "Norvik Bank A.S.", ["NORVIK BANK", "the Norvik Bank's", "Norvik"]),
        ("ORG", "Lund and Berg Co.", ["Lund & Berg"]),
        ("ORGANIZATION", "British Airways", ["BA", "B.A."]),
        ("ORG", "North Atlantic Treaty Organization", ["NATO", "Nato"]),
        ("LOC", "United States", ["US", "the U.S.", "the United States"]),
        ("LOC", "São Paulo", ["Sao Paulo"]),
        ("PER", "Bernard Sanders", ["Bernie Sanders", "Sen. Sanders", "Bernie", "B. Sanders"]),
        ("PERSON", "Ada Marie de Vries", ["Ada de Vries", "de Vries", "Dr Ada Vries", "ADA"]),
        ("PER", "Angela Merkel", ["Chancellor Angela Merkel", "Mrs Merkel", "Merkel’s"]),
        ("PER", "Maria Osk", ["Mr Maria Osk"]),
        ("PER", "Tavi Osk", ["Mrs Osk"]),
    ],
)
def test_names_of_one_thing_join_its_fullest(kind, full, others):
    names = [*others, full]
    assert full_names(dict.fromkeys(names, kind)) == {name: [full] for name in names}


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("PER", ["Al Ek", "Bo Ek"]),
        ("PER", ["Daniel Ek", "Daniela Ek"]),
        ("PER", ["Per Lund", "Mr Lund", "Mrs Lund"]),
        ("PER", ["Bill Clinton", "Mrs Clinton"]),
        ("PER", ["Chancellor Angela Merkel", "Mr Merkel"]),
        ("PER", ["Mr Tavi Osk", "Ms Osk"]),
        ("PER", ["Tom Osk", "Tom Osk Jr."]),
        ("PER", ["George W. Bush", "George H. W. Bush"]),
        ("ORG", ["Sony", "Sony Pictures"]),
        ("ORG", ["Bank", "Bank of England", "England"]),
        ("LOC", ["Mexico", "New Mexico", "Mexico City"]),
        ("MISC", ["C", "C++", "C#", "?", "!"]),
        ("NUM", ["1.5", "15", "1,5", "-15"]),
    ],
)
def test_names_of_different_things_stay_apart(kind, names):
    assert full_names(dict.fromkeys(names, kind)) == {name: [name] for name in names}


def test_a_name_that_fits_several_lists_them_and_types_keep_names_apart():
    types = dict.fromkeys(["Al Ek", "Bo Ek", "Ek"], "PER") | {"Bo": "ORG"}
    types |= dict.fromkeys(["British Airways", "Bank of America", "BA"], "ORG")
    assert {name: full for name, full in full_names(types).items() if full != [name]} == {
        "Ek": ["Al Ek", "Bo Ek"],
        "BA": ["British Airways", "Bank of America"],
    }


def test_a_title_settles_a_shared_surname():
    names = ["Bill Clinton", "Clinton", "Mrs Clinton", "Mrs. Clinton"]
    joined = full_names(dict.fromkeys(names, "PER"))
    assert [*joined.values()] == [["Bill Clinton"]] * 2 + [["Mrs. Clinton"]] * 2
    joined = full_names(dict.fromkeys([*names, "Hillary Clinton"], "PER"))
    assert joined["Mrs Clinton"] == ["Hillary Clinton"]


words = st.sampled_from(
    ["Mr", "Mrs", "the", "A", "B.", "AB", "Bank", "Inc", "Jr", "Bob", "'s", "-"]
)
names = st.lists(words, max_size=4).map(" ".join)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.dictionaries(names, st.sampled_from(["PER", "ORG", "LOC", ""]), max_size=6))
def test_a_full_name_is_its_own_full_name(types):
    joined = full_names(types)
    assert all(joined[full] == [full] for fulls in joined.values() for full in fulls)


def test_an_acronym_stands_only_for_a_name_of_its_own_type():
    types = {"UK": "LOC", "University of Kent": "ORG", "AI": "MISC", "Air India": "ORG"}
    assert full_names(types) == {name: [name] for name in types}
