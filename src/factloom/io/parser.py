"""What the parsers of all formats have in common."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, Generic

from factloom.files import printable
from factloom.io.fields import shown
from factloom.io.rows import BadRow, Record
from factloom.text.matching import is_whole
from factloom.text.tally import Lines


class Parser(ABC, Generic[Record]):
    """Turns the rows of one file into records. `source` is empty for rows in memory."""

    def __init__(self, source: str, language: str, labelled: bool) -> None:
        self.source = printable(source)
        self.language = language
        self.labelled = labelled
        self.left_out: Counter[str] = Counter()  # what is no fault, yet gives no record
        self.doubts: dict[str, Lines] = defaultdict(Lines)  # what is kept, yet looks wrong
        self._claimed: dict[str, int] = {}

    @abstractmethod
    def parse(self, row: Any, line: int) -> Iterable[Record]:
        """The records of a row. A bad row raises BadRow before it gives any."""

    def doubt_span(self, text: str, span: tuple[int, int], name: str, line: int) -> None:
        """Note a span that cuts a word, unless its name shows that this is meant."""
        if not is_whole(text, *span) and text[span[0] : span[1]].casefold() != name.casefold():
            self.doubts["spans that start or end inside a word, as if miscounted"].add(line)

    def claim(self, key: str, what: str, line: int) -> None:
        """Refuse the second row that has a key which must be unique."""
        if key in self._claimed:
            first = f"{'on line' if self.source else 'in row'} {self._claimed[key]}"
            raise BadRow(f"the {what} {shown(key)} was already used {first}. Give each its own.")
        self._claimed[key] = line
