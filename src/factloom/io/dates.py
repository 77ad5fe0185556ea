"""The day on which an article appeared, from a date as people and programs write it.

A day is the one that was written, whatever its time zone. Nothing is guessed: a date that could
be two days, or that no article could have, stays unknown.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import Any

from factloom.errors import InputError, shown

_LONGEST = 80  # characters
_EARLIEST = date(1605, 1, 1)  # the year of the first newspaper
_AHEAD = timedelta(days=366)  # a magazine's cover date may be months away
_UNIX_ZERO, _EXCEL_ZERO = date(1970, 1, 1), date(1899, 12, 30)
# What databases, spreadsheets and Unix clocks write when they have no date.
_PLACEHOLDERS = {date(1753, 1, 1), _EXCEL_ZERO, date(1899, 12, 31), date(1900, 1, 1)}
_PLACEHOLDERS |= {date(1969, 12, 31), _UNIX_ZERO}

_NUMBER = re.compile(r"(\d+)(?:[.,]\d+)?")
_THREE_NUMBERS = re.compile(  # perhaps after a weekday, and before a time zone
    r"(?:[^\d\s]+ )?(\d{1,4})(?:([-/. ])|\. )(\d{1,2})(?:\2|\. )(\d{1,4})(?:Z|\.|[ ,]+\S+)?"
)
_TIME = re.compile(
    r"(?:\b(?:at|a las?|às|as) +|(?<=\d)T|(?<![\d/.:-]))\d{1,2}"
    r"(?:(?::\d\d){1,2}(?:[.,]\d+)?|h\d\d(?:min)?|(?:\.\d\d)?(?= ?[AaPp]\.? ?[Mm]\b))"
    r"(?: ?[AaPp]\.? ?[Mm]\b\.?| ?(?:horas|hrs|hs?)\b\.?)?"
    r"(?: ?(?:Z|[A-Z]{1,3}T|UTC)\b)?(?: ?[-+]\d\d(?::?\d\d)?\b)?(?: \([A-Z]+\))?"
)
_LABEL = re.compile(
    r"^(?:first )?(?:published|posted|date|publicad[oa]|fecha|data)\b(?: on| el| em)?:? *", re.I
)
_WEEKDAY = re.compile(r"^[^\W\d]+(?:-feira)?\.?, *(?=\d{1,2}\D+[^\W\d])")
_EDGES = " ,|-–·•"

Readings = dict[str, date]  # the day that a date is under each order of its parts; "" for any


def readings(written: str) -> Readings:
    """The days that a date can be. There is none if it is incomplete, impossible or no date."""
    if not written or len(written) > _LONGEST:
        return {}
    latest = date.today() + _AHEAD
    return {
        order: day
        for order, day in _candidates(" ".join(written.split()))
        if day and _EARLIEST <= day <= latest and day not in _PLACEHOLDERS
    }


def certain_day(options: Readings) -> str:
    """The ISO day on which all the readings agree, or else the empty string."""
    days = set(options.values())
    return days.pop().isoformat() if len(days) == 1 else ""


def given_day(written: str, option: str) -> str:
    """The ISO day that a user gave for an option such as `--since`."""
    with suppress(ValueError):
        return date.fromisoformat(written.strip()).isoformat()
    if day := certain_day(readings(written)):
        return day
    raise InputError(f"{option}: {shown(written)} is not one certain day. Write it as 2024-01-31.")


class DateColumn:
    """The dates of one file, in which 3/25/2024 shows that 3/4/2024 is in March."""

    def __init__(self) -> None:
        self._orders: set[str] | None = None  # those that fit every date so far

    def add(self, options: Readings) -> None:
        if options and "" not in options:
            self._orders = set(options) if self._orders is None else self._orders & set(options)

    def day(self, options: Readings) -> str:
        """The ISO day of one of its dates. A file that mixes two orders settles nothing."""
        fitting = {order: day for order, day in options.items() if order in (self._orders or ())}
        return certain_day(fitting or options)


def _candidates(written: str) -> Iterator[tuple[str, date | None]]:
    if number := _NUMBER.fullmatch(written):
        yield "", _from_number(number[1])
        return
    written = _LABEL.sub("", written)
    if compact := re.match(r"\d{8}(?=T\d{4})", written):
        yield "", _from_number(compact[0])
        return
    written = " ".join(_TIME.sub(" ", written).split()).strip(_EDGES)
    if not (parts := _THREE_NUMBERS.fullmatch(written)):
        yield "", _from_words(_WEEKDAY.sub("", written))
        return
    first, middle, last = parts[1], parts[3], parts[4]
    if len(first) == 4:
        yield "", _day(first, middle, last)
    else:
        yield "day first", _day(last, middle, first)
        yield "month first", _day(last, first, middle)
        yield "year first", _day(first, middle, last)


def _day(year: str, month: str, day: str) -> date | None:
    century = {2: 1900 if int(year) >= 69 else 2000, 4: 0}.get(len(year))  # as in POSIX
    try:
        return None if century is None else date(century + int(year), int(month), int(day))
    except ValueError:
        return None


def _from_number(digits: str) -> date | None:
    """Excel's count of days, 20240304 with or without a time, or Unix time in any unit."""
    if len(digits) == 5:
        return _EXCEL_ZERO + timedelta(days=int(digits))
    if len(digits) == 8 or (len(digits) in (10, 12, 14) and "1990" <= digits[:4] < "2100"):
        return _day(digits[:4], digits[4:6], digits[6:8])
    if len(digits) in (9, 10, 12, 13, 16, 19):
        seconds = int(digits) // 1000 ** ((len(digits) - 9) // 3)
        return _UNIX_ZERO + timedelta(seconds=seconds)
    return None


@lru_cache(maxsize=4096)
def _from_words(written: str) -> date | None:
    """A date whose month is a word, and which therefore has exactly two numbers."""
    if len(re.findall(r"\d+", written)) != 2 or not re.search(r"[^\W\d]{3}", written):
        return None
    try:
        found = _word_parser().get_date_data(re.sub(r"(?<=\d)\.?[º°]", "", written)).date_obj
    except (ValueError, OverflowError):
        return None
    # The library also reads `March 35 12` by taking any number for the year.
    day = re.search(r"(?<!\d)\d{1,2}(?!\d)", written)
    return found.date() if found and day and found.day == int(day[0]) else None


@cache
def _word_parser() -> Any:
    from dateparser.date import DateDataParser

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    return DateDataParser(languages=["en", "es", "pt"], settings=settings)
