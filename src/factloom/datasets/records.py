"""The canonical record of each task. Every reader yields one of these."""

from typing import NamedTuple

from factloom.io.fields import NA, Id

__all__ = ["NA", "Article", "Id", "RelationExample"]


class RelationExample(NamedTuple):
    """One sentence that mentions an ordered pair of entities. Spans are [start, end) characters."""

    head: Id
    tail: Id
    text: str
    head_start: int
    head_end: int
    tail_start: int
    tail_end: int
    relations: tuple[str, ...] = ()  # empty when unlabelled
    language: str = ""
    group: str = ""  # rows of one group, such as a document, stay on one side of a split
    head_type: str = ""
    tail_type: str = ""
    source: str = ""
    line: int = 0
    article: str = ""  # of a row that `label` made
    reviewed: bool = False  # a person gave its labels, and it must only ever be trained on
    whole: str = ""  # on the first row of a DocRED document: its LabelledText, as JSON
    statuses: tuple[str, ...] = ()  # from a review: one for each relation, empty where unknown

    @property
    def pair(self) -> tuple[str, str]:
        return str(self.head), str(self.tail)


class Article(NamedTuple):
    """The event sentences of one article."""

    id: Id
    sentence_no: tuple[int, ...]  # ascending
    sentences: tuple[str, ...]
    clusters: tuple[tuple[int, ...], ...] | None = None  # of sentence numbers; None if unlabelled
    language: str = ""
    group: str = ""
    source: str = ""
    line: int = 0
    # The numbers and texts of its other sentences; None if the data does not list them.
    others: tuple[tuple[int, str], ...] | None = None
    # What a reviewer said of single pairs: two sentence numbers, and 1 for one event or else 0.
    answers: tuple[tuple[int, int, int], ...] = ()
