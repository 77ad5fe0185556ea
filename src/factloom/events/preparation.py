"""A dataset's translations and annotations, made once for all of its models."""

from collections.abc import Sequence
from pathlib import Path

from factloom.datasets.annotation import Annotator
from factloom.datasets.tables import ArticleWriter, load_articles
from factloom.events.tools import Tools, annotation_file, sentence_keys
from factloom.events.translation import in_english
from factloom.learning.digests import digest
from factloom.project import Prepared
from factloom.settings.datasets import TranslationSettings
from factloom.settings.events import EventSettings


def engine_folder(translated: Path, settings: TranslationSettings) -> Path:
    return translated / f"{settings.backend}-{digest(settings.engine)[:8]}"


def _device(models: Sequence[EventSettings]) -> str:
    from factloom.learning.runtime import choose_runtime

    wants_cpu = all(model.train.device == "cpu" for model in models)
    return choose_runtime("cpu" if wants_cpu else "auto").device.type


def translate(corpus: Path, models: Sequence[EventSettings], memory: Path, out: Path) -> None:
    """Write the splits in English for each back end. All are counted against one budget."""
    splits = {table.name: list(load_articles(table)) for table in sorted(corpus.glob("*.parquet"))}
    wanted = sorted((m.translate for m in models if m.translate), key=lambda each: -each.budget)
    for settings in {each.engine: each for each in wanted}.values():  # the lowest budget holds
        articles = (article for split in splits.values() for article in split)
        english = iter(
            in_english(articles, settings, memory, may_send=True, device=_device(models))
        )
        for name, split in splits.items():
            with ArticleWriter(engine_folder(out, settings) / name) as table:
                for _ in split:
                    table.write(next(english))


def annotate(corpus: Path, models: Sequence[EventSettings], memory: Path, out: Path) -> None:
    tagged = [model for model in models if model.needs_tagger]
    for taggers in dict.fromkeys(model.taggers for model in tagged):
        annotator = Annotator(taggers, device=_device(tagged))
        for model in (model for model in tagged if model.taggers == taggers):
            articles = (
                a for table in sorted(corpus.glob("*.parquet")) for a in load_articles(table)
            )
            readable = Tools.for_training(model, Prepared(memory=memory)).readable(articles)
            annotator.annotate(sentence_keys(readable, model))
        annotator.save(out / annotation_file(taggers))
