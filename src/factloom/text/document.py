"""An article, and what the steps of extraction add to it: sentences, entities, facts and events.

Every `start` and `end` is an offset into the article's own `text`, with the end excluded. A `Span`
counts characters of a cleaned sentence instead, since that is what models read and pages show.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, NamedTuple

from factloom.text.names import kind_of

Status = Literal["current", "former", "planned", "cancelled"]


class Span(NamedTuple):
    start: int
    end: int


class Sentence(NamedTuple):
    """A title that `text` does not repeat is a sentence too, which starts and ends at 0."""

    start: int
    end: int
    text: str  # cleaned: with single spaces, and without escapes, marks or tickers
    # The characters of the article behind each of `text`. Empty where they match one to one.
    origins: Sequence[tuple[int, int]] = ()

    @property
    def is_title(self) -> bool:
        return self.start == self.end

    def in_article(self, span: Span) -> tuple[int, int]:
        """The start and end, in the article's text, of some characters of the sentence."""
        if self.is_title:
            return self.start, self.end
        if self.origins:
            return self.origins[span.start][0], self.origins[span.end - 1][1]
        return self.start + span.start, self.start + span.end


class Entity(NamedTuple):
    """A person, an organisation, a place or the like; or a value, which is a number or a date."""

    id: str
    name: str
    type: str = ""
    aliases: tuple[str, ...] = ()
    # What the article gives to tell it from a namesake: a place's region ("maine"), a company's
    # legal form ("gmbh") or a person's generation ("jr"). Two that differ are two entities.
    qualifier: str = ""

    @property
    def is_value(self) -> bool:
        return kind_of(self.type) == "VALUE"


class Tag(NamedTuple):
    """What a tagger marks in a sentence, before the article's names are joined into entities."""

    sentence: int
    start: int  # characters of that sentence's text
    end: int
    type: str


class Mention(NamedTuple):
    entity: Entity
    sentence: int  # its index in the document's sentences
    span: Span  # in that sentence's text
    start: int
    end: int
    is_reference: bool = False  # a pronoun or a phrase such as "the firm", and not a name


class Evidence(NamedTuple):
    """The sentence that states a fact, or the sentences from its head to its tail."""

    article: str
    start: int
    end: int
    text: str  # cleaned, as a sentence's is
    head: Span  # in `text`
    tail: Span
    status: Status | None = None  # None when the model knows no status
    language: str = ""
    date: str = ""  # of the article
    url: str = ""
    references: tuple[bool, bool] = (False, False)  # whether the head, and the tail, is no name

    def reversed(self) -> "Evidence":
        return self._replace(head=self.tail, tail=self.head, references=self.references[::-1])


class Fact(NamedTuple):
    head: Entity
    relation: str
    tail: Entity
    score: float
    evidence: list[Evidence]  # the most telling first
    status: Status | None = None  # that of its latest evidence; None when the model knows none
    model: str = ""  # the version of the model that found it
    known: bool | None = None  # whether the user's facts sheet has it; None without a sheet

    @property
    def triple(self) -> tuple[str, str, str]:
        return self.head.id, self.relation, self.tail.id


class Event(NamedTuple):
    sentences: tuple[int, ...]  # indices of the document's sentences, in order
    vector: tuple[float, ...] = ()  # of what happened; it compares only with the same model's


@dataclass
class Document:
    id: str
    text: str  # as written, so that offsets into it hold
    language: str = ""  # empty when unknown
    _: KW_ONLY
    title: str = ""
    date: str = ""
    url: str = ""

    sentences: list[Sentence] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)  # of entities and values, in order
    facts: list[Fact] = field(default_factory=list)  # the best first
    events: list[Event] = field(default_factory=list)
    relation_models: list[str] = field(default_factory=list)  # the versions that read it
    event_model: str = ""

    @property
    def entities(self) -> dict[str, Entity]:
        """By id, in order of first mention. Values are not among them."""
        ends = (end for fact in self.facts for end in (fact.head, fact.tail))
        named = (*(mention.entity for mention in self.mentions), *ends)
        return {entity.id: entity for entity in named if not entity.is_value}

    def mentions_of(self, entity: Entity) -> list[Mention]:
        return [mention for mention in self.mentions if mention.entity.id == entity.id]

    def mentions_by_sentence(self) -> list[list[Mention]]:
        grouped: list[list[Mention]] = [[] for _ in self.sentences]
        for mention in self.mentions:
            grouped[mention.sentence].append(mention)
        return grouped

    def mention(
        self, entity: Entity, sentence: int, span: Span, *, is_reference: bool = False
    ) -> Mention:
        """A mention with its offsets in the article. It is not added to `mentions`."""
        start, end = self.sentences[sentence].in_article(span)
        return Mention(entity, sentence, span, start, end, is_reference)

    def evidence(self, head: Mention, tail: Mention, status: Status | None = None) -> Evidence:
        """The sentences from one mention to the other, as one piece of evidence."""
        first, last = sorted((head.sentence, tail.sentence))
        sentences = self.sentences[first : last + 1]
        text = " ".join(sentence.text for sentence in sentences)
        shift = {first: 0, last: len(text) - len(sentences[-1].text)}
        spans = (
            Span(each.span.start + shift[each.sentence], each.span.end + shift[each.sentence])
            for each in (head, tail)
        )
        place = self.id, sentences[0].start, sentences[-1].end
        source = self.language, self.date, self.url
        references = head.is_reference, tail.is_reference
        return Evidence(*place, text, next(spans), next(spans), status, *source, references)
