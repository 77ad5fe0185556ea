"""Write the datasets of the `starter` preset into a project's data folder.

python -m starter_data PROJECT/data
"""

import argparse
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from factloom.files import write_json_lines
from starter_data import events, news
from starter_data.texts import MarkedText, as_docred, joined, variants, with_values

_ARTICLES = {
    "en": (["news_en", "general_en"], ["wikinews_en", "gum_en"]),
    "es": (["news_es"], []),
    "pt": (["news_pt"], []),
}
_SENTENCES = {
    "en": ["pud_en", "knowledgenet_en", "core_en"],
    "es": ["pud_es"],
    "pt": ["bosque_pt", "porttinari_pt"],
}
_VARIANTS = 2  # of each training text, beside itself
_REPLAYED = 0.15  # the share of ordinary texts in the second training, lest it forget them


def own_texts(language: str) -> tuple[list[MarkedText], list[MarkedText]]:
    """The training and the validation texts of one language."""
    written, labelled = _ARTICLES[language]
    texts = [text for name in written for text in news.written(name)]
    texts += [text for name in labelled for text in news.labelled(name)]
    for sentences in (list(news.labelled(name)) for name in _SENTENCES[language]):
        texts += [joined(sentences[n : n + 3]) for n in range(0, len(sentences), 3)]
    val = [text for text in texts if zlib.crc32(text.title.encode()) % 12 == 0]
    held_out = {text.title for text in val}
    # Minimal pairs differ by a word or two, so none of them may validate.
    train = [*(text for text in texts if text.title not in held_out)]
    train += news.written(f"pairs_{language}")
    return list(map(with_values, train)), list(map(with_values, val))


def with_variants(texts: Sequence[MarkedText]) -> list[MarkedText]:
    rng = Random(0)
    return [*texts, *(text for _ in range(_VARIANTS) for text in variants(texts, rng))]


def statuses(language: str) -> list[MarkedText]:
    """Sentences on plans and their ends, twice over: under 3% of the news's facts are such."""
    return 2 * list(map(with_values, news.written(f"statuses_{language}")))


def rich_in_statuses(texts: Sequence[MarkedText], language: str) -> list[MarkedText]:
    """For a second, short training: the texts with plans, and a sample of the others."""
    rng, extra = Random(1), statuses(language)
    renamed = list(variants([*texts, *extra, *extra], rng))
    return [
        text
        for text in renamed
        if text.title.startswith(("pairs", "statuses"))
        or any(fact.status in ("planned", "cancelled") for fact in text.facts)
        or rng.random() < _REPLAYED
    ]


def _write(path: Path, texts: Iterable[MarkedText]) -> None:
    numbered = (replace(text, title=f"{n} {text.title}") for n, text in enumerate(texts))
    write_json_lines(path, map(as_docred, numbered))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    (en, en_val), (es, es_val), (pt, pt_val) = map(own_texts, ("en", "es", "pt"))
    iberian = with_variants(es + statuses("es")) + with_variants(pt + statuses("pt"))
    pairs = [text for text in en + 2 * (es + pt) if text.title.startswith("pairs")]
    datasets = {
        "en": (with_variants(en), en_val),
        "en_statuses": (rich_in_statuses(en, "en"), en_val),
        "es_pt": (en + statuses("en") + iberian, es_val + pt_val),
        "es_pt_statuses": (
            rich_in_statuses(es, "es") + rich_in_statuses(pt, "pt") + pairs,
            es_val + pt_val,
        ),
    }
    for name, (train, val) in datasets.items():
        _write(folder / name / "train.jsonl", train)
        _write(folder / name / "val.jsonl", val)
    for name, splits in events.datasets().items():
        for split, rows in splits.items():
            write_json_lines(folder / name / f"{split}.jsonl", rows)


if __name__ == "__main__":
    main()
