"""Finding entities with a Hugging Face token-classification model."""

import warnings
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from factloom.errors import InputError, PassingError
from factloom.extraction.tagged import Span, TaggedFinder
from factloom.io.articles import Document
from factloom.learning.hub import quietly
from factloom.text.tally import Tally

DEFAULT_MODEL = "dslim/bert-base-NER"

_FIX = "--ner takes the name of a Hugging Face NER model, or a folder that holds one."


def check_default_reads(documents: Iterable[Document], model: str) -> None:
    """Refuse articles that are known not to be English."""
    foreign = [document for document in documents if document.language not in ("en", "")]
    if foreign:
        languages = ", ".join(sorted({document.language for document in foreign}))
        raise InputError(
            f"the default NER model, {model}, reads only English, and there are articles "
            f"in {languages}: {Tally(document.id for document in foreign)}.\n"
            "Give --entities SHEET, --ner stanza, or --ner with a model for them. If they are in "
            "English and state no language, give --language en."
        )


class NerFinder(TaggedFinder):
    def __init__(self, model: str, device: str) -> None:
        super().__init__()
        self._pipeline = _load(model, device)
        self._batch_size = 1 if device == "cpu" else 32  # on a CPU padding costs more than it saves

    def tag(self, texts: list[str], language: str) -> list[list[Span]]:
        with quietly(), warnings.catch_warnings(action="ignore", category=UserWarning):
            results = self._pipeline(texts, batch_size=self._batch_size)
        return list(map(_spans, texts, results))


def _spans(text: str, groups: list[dict[str, Any]]) -> list[Span]:
    spans: list[Span] = []
    for group in sorted(groups, key=itemgetter("start")):
        covered, kind = text[group["start"] : group["end"]], group["entity_group"]
        if not any(map(str.isalnum, name := covered.strip())):
            continue
        start = int(group["start"]) + covered.index(name)
        end = start + len(name)
        # Taggers tend to begin a new entity at the apostrophe of a name such as O'Neill.
        if spans and spans[-1][3] == kind and _is_one_word(text, spans[-1][1], start):
            start = spans.pop()[0]
        spans.append((start, end, text[start:end], kind))
    return spans


def _is_one_word(text: str, end: int, next_start: int) -> bool:
    return text[end:next_start] in ("", "'") and "'" in text[end - 1 : next_start + 1]


def _load(name: str, device: str) -> Any:
    from safetensors import SafetensorError
    from transformers import AutoModelForTokenClassification, AutoTokenizer, pipeline

    try:
        with quietly():
            model, report = AutoModelForTokenClassification.from_pretrained(
                name, output_loading_info=True
            )
            tokenizer = AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError, SafetensorError) as error:
        reason = str(error).strip().splitlines()[0]
        if "couldn't connect" in reason:
            raise PassingError(
                f"cannot download the NER model {name!r}: the hub does not answer or has no such "
                "model. Check the name and the connection, or give --ner FOLDER or --entities."
            ) from error
        raise InputError(f"cannot load the NER model {name!r}: {reason}\n{_FIX}") from error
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
