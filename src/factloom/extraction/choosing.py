"""How entities are found and facts known, from the options and what the model remembers."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from factloom.console import note
from factloom.errors import InputError
from factloom.extraction.extractor import Extractor
from factloom.extraction.finding import BothFinders, Finder, SheetFinder
from factloom.extraction.ner import DEFAULT_MODEL, NerFinder, check_default_reads
from factloom.extraction.tagged import StanzaFinder
from factloom.io.articles import Document
from factloom.io.knowledge import Entity, Knowledge
from factloom.learning import saved
from factloom.learning.languages import check_languages
from factloom.learning.runtime import Runtime
from factloom.relations.predictor import RelationPredictor
from factloom.starters import folder_of
from factloom.text.names import kind_of


def extractor_for(
    model: RelationPredictor,
    documents: Sequence[Document],
    threshold: float | None = None,
    finder: Finder | None = None,
    known: Knowledge | None = None,
    questions: int = 0,
) -> Extractor:
    own = remembered(model.knowledge)
    finder = finder or default_finder(model, documents, own)
    check_languages((each.language for each in documents), model.languages, model.vocabulary)
    known = known or own
    return Extractor(model, finder, threshold, known.facts if known else None, questions)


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
        if kind_of(each["type"]) == "PER":  # in another article, a surname is someone else's
            aliases = [alias for alias in aliases if alias not in name.split()]
        entities[each["id"]] = Entity(each["id"], name, each["type"], tuple(aliases))
    return Knowledge(entities, dict(facts))


@lru_cache(maxsize=1)  # a server is asked again and again
def named_tagger(ner: str, runtime: Runtime) -> Finder:
    if ner == "stanza" or ner.startswith("stanza:"):
        return StanzaFinder(ner.partition(":")[2] or None)
    if not ((folder := folder_of(ner, "relations")) / saved.CARD).is_file():
        return NerFinder(ner, runtime.device.type)
    if (tagger := RelationPredictor.load(folder, runtime).tagger()) is None:
        raise InputError(f"--ner: the model {ner} finds no entities by itself. Try `starter`.")
    return tagger


def default_finder(
    model: RelationPredictor, documents: Sequence[Document], known: Knowledge | None
) -> Finder:
    names = SheetFinder(known.entities.values()) if known else None
    if tagger := model.tagger():
        return BothFinders(names, tagger, model.languages or ["en"]) if names else tagger
    source = model.finds_with or DEFAULT_MODEL
    if known is None or names is None:
        check_default_reads(documents, source)
        note(f"No --entities or --ner: finding entities with {source}, an English model.")
        return named_tagger(source, model.runtime)
    lead = (
        f"No --entities or --ner: finding the {len(known.entities):,} entities that the model knows"
    )
    if all(document.language not in ("en", "") for document in documents):
        note(f"{lead}. To find new names in this language, give --ner.")
        return names
    note(f"{lead}, and new names in English articles with {source}.")
    return BothFinders(names, named_tagger(source, model.runtime))
