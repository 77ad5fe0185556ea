"""What a relation model makes of one article."""

from typing import NamedTuple

from factloom.corpus.text.documents import Document
from factloom.corpus.text.sentences import Sentence
from factloom.relations.text.extraction import Fact
from factloom.relations.text.finding import Found


class Reading(NamedTuple):
    document: Document
    sentences: list[Sentence]
    found: list[list[Found]]  # the entities of each sentence
    facts: list[Fact]
