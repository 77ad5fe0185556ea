"""How `extract` finds entities and knows facts, from its options and what the model remembers."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from factloom.console import note
from factloom.corpus.text.documents import Document
from factloom.corpus.text.knowledge import Entity, Knowledge
from factloom.relations.text.finding import BothFinders, Finder, SheetFinder
from factloom.relations.text.ner import DEFAULT_MODEL, NerFinder, check_default_reads
from factloom.relations.text.tagged import StanzaFinder


def remembered(stored: dict[str, Any] | None) -> Knowledge | None:
    """The entities and facts of a model that was trained on what `label` wrote."""
    if stored is None:
        return None
    facts: dict[tuple[str, str], tuple[str, ...]] = defaultdict(tuple)
    for head, relation, tail in stored["facts"]:
        facts[head, tail] += (relation,)
    entities = {}
    for each in stored["entities"]:
        name, *aliases = sorted(each["names"], key=len, reverse=True)
        entities[each["id"]] = Entity(each["id"], name, each["type"], tuple(aliases))
    return Knowledge(entities, dict(facts))


def named_tagger(ner: str, device: str) -> Finder:
    if ner == "stanza" or ner.startswith("stanza:"):
        return StanzaFinder(ner.partition(":")[2] or None)
    return NerFinder(ner, device)


def default_finder(documents: Sequence[Document], known: Knowledge | None, device: str) -> Finder:
    if known is None:
        check_default_reads(documents)
        note(f"No --entities or --ner: finding entities with {DEFAULT_MODEL}, an English model.")
        return NerFinder(DEFAULT_MODEL, device)
    names = SheetFinder(known.entities.values())
    lead = (
        f"No --entities or --ner: finding the {len(known.entities):,} entities that the model knows"
    )
    if all(document.language not in ("en", "") for document in documents):
        note(f"{lead}. To find new names in this language, give --ner.")
        return names
    note(f"{lead}, and new names in English articles with {DEFAULT_MODEL}.")
    return BothFinders(names, NerFinder(DEFAULT_MODEL, device))
