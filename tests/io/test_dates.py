import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factloom.errors import InputError
from factloom.io.articles import documents_from
from factloom.io.dates import given_day


def days(*written):
    articles = documents_from(({"text": "A.", "date": each} for each in written), "en")
    return [article.date for article in articles]


@pytest.mark.parametrize(
    "written",
    [
        *("2024-03-14T23:29:00-05:00", "2024/3/14", "20240314T082900Z", 20240314, "2024031417"),
        *(1710404940, "1710404940000", 45365, "45365,75", datetime.datetime(2024, 3, 14, 8)),
        *("14.03.2024", "3/14/24 10:00 PM", "Thu 14/03/2024 10h30", "14-Mar-24", "March 14,2024"),
        *("Thu, 14 Mar 2024 23:29:00 -0800 (PST)", "Thu Mar 14 08:29:00 +0000 2024"),
        *("Published March 14th, 2024 10:00 a.m. ET", "jueves, 14 de marzo de 2024 a las 10:30 h"),
        *("quinta-feira, 14 de março de 2024 às 10h30", "14/mar/2024"),
    ],
)
def test_a_day_as_people_and_programs_write_it(written):
    assert days(written) == ["2024-03-14"]


def test_what_is_no_certain_day_is_reported_once_and_costs_no_article(capsys):
    impossible = ["NA", "0001-01-01T00:00:00Z", "1970-01-01", "9999-12-31", "2024-02-30", "0"]
    incomplete = ["March 2024", "March 4", "2024", "2 hours ago", "yesterday"]
    assert days(*impossible, *incomplete, "3/4/2024", "", None) == [""] * 14
    first, second = capsys.readouterr().err.splitlines()
    assert "no possible day: 11 ('NA', " in first
    assert "is the day: 1 ('3/4/2024')" in second


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["3/4/2024", "May 10,2021", "3/25/2024"], ["2024-03-04", "2021-05-10", "2024-03-25"]),
        (["25/3/2024", "3/4/2024"], ["2024-03-25", "2024-04-03"]),
        (["25/3/2024", "3/4/2024", "3/25/2024"], ["2024-03-25", "", "2024-03-25"]),
        (["24/02/01", "99/01/31"], ["2024-02-01", "1999-01-31"]),
        (["4/4/2024", "3/4/2024"], ["2024-04-04", ""]),
    ],
)
def test_other_rows_settle_the_order_of_day_and_month(written, expected):
    assert days(*written) == expected


def test_an_option_must_be_one_certain_day():
    assert given_day("4 March 2024", "--since") == "2024-03-04"
    with pytest.raises(InputError, match="--since: '3/4/2024' is not one certain day"):
        given_day("3/4/2024", "--since")


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"0139/-.:, T²٣", "2024", "12", "mar", "de", "PM"]), max_size=9))
def test_any_text_gives_an_iso_day_or_none(pieces):
    [day] = days("".join(pieces))
    assert not day or datetime.date.fromisoformat(day).year > 1600
