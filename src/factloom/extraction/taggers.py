"""Taggers, which mark the names in sentences: a factloom model's, Hugging Face's or Stanza's."""

import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factloom.errors import InputError
from factloom.extraction.models import Model
from factloom.learning import saved
from factloom.learning.hub import pretrained, quietly
from factloom.starters import STARTER, is_starter
from factloom.text.document import Tag

if TYPE_CHECKING:
    from factloom.learning.runtime import Runtime
    from factloom.relations.models.document.reader import EncodedText

Tagger = Callable[[Sequence[str], str], list[Tag]]  # takes an article's sentences and language

DEFAULT_MODEL = STARTER

_FIX = "--ner takes the name of a Hugging Face NER model, or a folder that holds one."
_AMOUNTS = frozenset({"DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL"})


@lru_cache(maxsize=1)  # a server is asked again and again
def named_tagger(ner: str, runtime: "Runtime") -> Tagger:
    """The tagger that `--ner` names."""
    if ner == "stanza" or ner.startswith("stanza:"):
        return StanzaTagger(ner.partition(":")[2] or None, runtime.device.type)
    if not is_starter(ner) and not (Path(ner) / saved.CARD).is_file():
        return TransformersTagger(ner, runtime.device.type)
    model = relation_model(ner, runtime)
    own = None if is_starter(ner) else model.variants[0].predictor
    if own and (own.is_described or not own.entity_types):
        raise InputError(f"--ner: the model {ner} finds no entities by itself. Try `starter`.")
    return partial(tag_with_model, model)


def relation_model(name: str, runtime: "Runtime") -> Model:
    """The starter, or the model in a folder."""
    from factloom.relations.predictor import RelationPredictor

    load = partial(RelationPredictor.load, runtime=runtime)
    if is_starter(name):
        return Model.starter("relations", load)
    return Model.of("relations", load(Path(name)))


def tag_with_model(model: Model, sentences: Sequence[str], language: str) -> list[Tag]:
    (encoded,) = model.variant_for(language).predictor.encode([sentences])
    return tags_of(encoded)


def tags_of(encoded: "EncodedText") -> list[Tag]:
    return [Tag(name.sentence, name.start, name.end, name.type) for name in encoded.names()]


class StanzaTagger:
    def __init__(self, taggers: str | None, device: str) -> None:
        from factloom.datasets.annotation import Annotator

        self._annotator = Annotator(taggers, device=device)

    def __call__(self, sentences: Sequence[str], language: str) -> list[Tag]:
        analyses = self._annotator.annotate((language or "en", text) for text in sentences)
        self._annotator.forget()
        return [
            Tag(n, start, end, kind)
            for n, analysis in enumerate(analyses)
            for start, end, kind in analysis.entities
            if kind not in _AMOUNTS
        ]


class TransformersTagger:
    """A Hugging Face token-classification model."""

    def __init__(self, model: str, device: str) -> None:
        self._pipeline = _load(model, device)
        self._batch_size = 1 if device == "cpu" else 32  # on a CPU padding costs more than it saves

    def __call__(self, sentences: Sequence[str], language: str) -> list[Tag]:
        with quietly(), warnings.catch_warnings(action="ignore", category=UserWarning):
            results = self._pipeline(list(sentences), batch_size=self._batch_size)
        return [tag for n, text in enumerate(sentences) for tag in _tags(n, text, results[n])]


def _tags(sentence: int, text: str, groups: list[dict[str, Any]]) -> list[Tag]:
    tags: list[Tag] = []
    for group in sorted(groups, key=itemgetter("start")):
        covered, kind = text[group["start"] : group["end"]], group["entity_group"]
        if not any(map(str.isalnum, name := covered.strip())):
            continue
        start = int(group["start"]) + covered.index(name)
        end = start + len(name)
        # Taggers tend to begin a new entity at the apostrophe of a name such as O'Neill.
        if tags and tags[-1].type == kind and _is_one_word(text, tags[-1].end, start):
            start = tags.pop().start
        tags.append(Tag(sentence, start, end, kind))
    return tags


def _is_one_word(text: str, end: int, next_start: int) -> bool:
    return text[end:next_start] in ("", "'") and "'" in text[end - 1 : next_start + 1]


def _load(name: str, device: str) -> Any:
    from transformers import AutoModelForTokenClassification, AutoTokenizer, pipeline

    with pretrained(name, role="NER model") as source:
        model, report = AutoModelForTokenClassification.from_pretrained(
            source, output_loading_info=True
        )
        tokenizer = AutoTokenizer.from_pretrained(source)
    if report["missing_keys"] or "O" not in model.config.id2label.values():
        raise InputError(f"{name!r} was not trained to tag entities. {_FIX}")
    # A longer sentence is read in overlapping windows. RoBERTa reserves two positions.
    positions = getattr(model.config, "max_position_embeddings", 512) - 2
    tokenizer.model_max_length = min(tokenizer.model_max_length, positions)
    with quietly():
        return pipeline(
            "token-classification",
            model=model,
            tokenizer=tokenizer,
            device=device,
            aggregation_strategy="first",
            stride=tokenizer.model_max_length // 4,
        )
