import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factloom.extraction.entities import EntityFinder, NameSheet
from factloom.io.knowledge import Entity
from factloom.text.matching import Matcher
from tests.own_text.mentions import found_in


@pytest.mark.parametrize(
    ("names", "text", "marked"),
    [
        (["Acme", "Acme Labs"], "Acme Labs sued Acme.", "[Acme Labs] sued [Acme]."),
        (["Acme", "Acme Lab"], "Acme Labs", "[Acme] Labs"),
        (["New York", "York Times Co"], "New York Times Co", "New [York Times Co]"),
        (["Ana", "Jos"], "Banana, Anaïs, José, ana, Ana's", "Banana, Anaïs, José, ana, [Ana]'s"),
        (["O'Neil", "C++"], "😀 O’Neil likes C++.", "😀 [O’Neil] likes [C++]."),
        (["马云", "阿里", "阿里巴巴"], "马云创立了阿里巴巴。", "[马云]创立了[阿里巴巴]。"),
        (["ソニー", "IBM"], "ソニーとIBMはIBMXと", "[ソニー]と[IBM]はIBMXと"),
        (
            ["한솔", "IBM"],
            "한솔은 IBM에서는 한솔제지 김한솔이",
            "[한솔]은 [IBM]에서는 한솔제지 김한솔이",
        ),
        (["สมชาย", "ดาว", "ก"], "สมชายก่อตั้งดาวเรือง", "[สมชาย]ก่อตั้ง[ดาว]เรือง"),
        (["Ac\u00adme"], "\n\0 Acme", "\n\0 [Acme]"),
        (["राम"], "रामायण राम", "रामायण [राम]"),
    ],
)
def test_names_match_whole_and_longest_first(names, text, marked):
    for start, end, _ in reversed(Matcher(names).find(text)):
        text = f"{text[:start]}[{text[start:end]}]{text[end:]}"
    assert text == marked


words = st.sampled_from(["a", "é", "aé", "aa"])


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.lists(words, min_size=1, max_size=3).map(" ".join), min_size=1, unique=True),
    st.lists(words, max_size=12).map(" ".join),
)
def test_the_matcher_agrees_with_a_plain_search(names, text):
    candidates = [
        (match.start(), match.start() + len(name), number)
        for number, name in enumerate(names)
        for match in re.finditer(rf"\b(?={name}\b)", text)
    ]
    kept = []
    for start, end, number in sorted(candidates, key=lambda item: (-len(names[item[2]]), item[0])):
        if all(end <= other[0] or other[1] <= start for other in kept):
            kept.append((start, end, number))
    assert Matcher(names).find(text) == sorted(kept)


def test_a_shared_name_is_settled_by_its_article():
    finder = EntityFinder(
        NameSheet(Entity(name, f"{name} Byrd", "", ("Byrd",)) for name in ("Ada", "Tom"))
    )

    def ids(*sentences):
        return [[item.entity.id for item in found] for found in found_in(finder, *sentences)]

    assert ids("Byrd spoke.", "Tom Byrd left.") == [["Tom"], ["Tom"]]
    assert ids("Byrd spoke.") == [[]]
    assert ids("Ada Byrd met Tom Byrd.", "Byrd left.") == [["Ada", "Tom"], []]
    assert finder.ambiguous == {"Byrd": 2}
