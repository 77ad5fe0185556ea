from datetime import date

import pytest

from factloom.events.wording import cues, day_named


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("Police on Tuesday held a man for Monday's fire.", 7),
        ("It closed on Wednesday.", 8),
        ("It closed on Thursday.", 2),
        ("La planta cerró ayer.", 7),
        ("A fábrica fechou na segunda-feira.", 6),
        ("Llegó hoy a Santo Domingo.", 8),
        ("Viajó a Santo Domingo.", None),
        ("Venceu na segunda volta.", None),
    ],
)
def test_the_day_that_a_sentence_names(text, day):
    assert day_named(text, date(2024, 5, 8)) == (day and date(2024, 5, day))


def test_a_cue_means_the_same_in_each_language():
    found = cues(["It will reopen.", "Reabrirá.", "Vai reabrir.", "It shut.", "Cerró.", "Fechou."])
    assert found["future"].tolist() == [True] * 3 + [False] * 3
