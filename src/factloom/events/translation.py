"""Articles in English: from the translation memory if it has them, or else from a back end."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from factloom.console import note, progress
from factloom.datasets.records import Article
from factloom.datasets.services import MemoryFile
from factloom.errors import InputError
from factloom.files import sha256
from factloom.learning.digests import digest
from factloom.project import user_cache
from factloom.settings.datasets import TranslationSettings
from factloom.text.languages import language_of_article


class Memory(MemoryFile):
    """The translations made so far."""

    kind, format_version = "translation memory", 1

    def __init__(self, path: Path | None) -> None:
        self._known: dict[tuple[str, str, str], str] = {}
        super().__init__(path)

    def _remember(self, entry: dict) -> None:
        if not _may_lack_letters(entry):
            self._known[entry["engine"], entry["language"], entry["text"]] = entry["english"]

    def get(self, engine: str, language: str, text: str) -> str | None:
        return self._known.get((engine, language, text))

    def add(self, engine: str, language: str, texts: Sequence[str], english: Sequence[str]) -> None:
        entries = [
            {"engine": engine, "language": language, "text": text, "english": translated}
            | {"keeps_letters": True}
            for text, translated in zip(texts, english, strict=True)
        ]
        self._append(entries)


def _may_lack_letters(entry: dict) -> bool:
    """Whether a local model may have dropped the letters it did not know, as it once did."""
    is_unchecked = entry["engine"].startswith("local:") and not entry.get("keeps_letters")
    return is_unchecked and any(each.isalpha() and not each.isascii() for each in entry["text"])


def shared_memory() -> Path:
    """The memory of the commands that run outside a project."""
    return user_cache() / "translations.jsonl"


def in_english(
    articles: Iterable[Article],
    settings: TranslationSettings,
    memory_path: Path | None,
    *,
    may_send: bool,
    device: str = "auto",
) -> list[Article]:
    """Each keeps its `language`. Without `may_send`, no text leaves this machine."""
    memory, engine = Memory(memory_path), _engine(settings) if memory_path else settings.engine
    listed = [(article, language_of_article(article)) for article in articles]
    new: dict[str, dict[str, None]] = defaultdict(dict)
    for article, language in listed:
        for text in _texts(article) if language != "en" else ():
            if memory.get(engine, language, text) is None:
                new[language][text] = None
    if new:
        wanted = {code: list(texts) for code, texts in new.items()}
        _translate(wanted, settings, memory, engine, may_send, device)

    def translated(article: Article, language: str) -> Article:
        english = [(memory.get(engine, language, t) or "").strip() or t for t in _texts(article)]
        size, others = len(article.sentences), article.others
        if others:
            others = tuple(zip((number for number, _ in others), english[size:], strict=True))
        return article._replace(sentences=tuple(english[:size]), others=others)

    return [article if code == "en" else translated(article, code) for article, code in listed]


def _engine(settings: TranslationSettings) -> str:
    """A translator's name in the memory. One in a folder may be retrained, so its files name it."""
    if settings.backend != "local" or not (folder := Path(settings.model)).is_dir():
        return settings.engine
    files = sorted(filter(Path.is_file, folder.resolve().glob("[!.]*")))
    return f"local:{digest([_sha256(file, file.stat().st_ctime_ns) for file in files])[:16]}"


@cache
def _sha256(file: Path, changed_at: int) -> str:
    return sha256(file)


def _texts(article: Article) -> list[str]:
    return [*article.sentences, *(text for _, text in article.others or ())]


def _translate(
    new: dict[str, list[str]],
    settings: TranslationSettings,
    memory: Memory,
    engine: str,
    may_send: bool,
    device: str,
) -> None:
    from factloom.events.translators import Local

    sentences = sum(map(len, new.values()))
    characters = sum(len(text) for texts in new.values() for text in texts)
    amount = f"{sentences:,} sentences ({characters:,} characters) in {', '.join(sorted(new))}"
    if settings.backend == "local":
        note(f"Translating {amount} with {settings.model}.")
        backend = Local(settings, device)
    elif not may_send:
        raise InputError(
            f"this model reads English translations from Google, and there are {amount}. "
            "Predicting never sends text away. Translate the file first, with "
            "`factloom events translate`, or use a multilingual model."
        )
    elif characters > settings.budget:
        raise InputError(
            f"{amount} would go to Google, and the budget is {settings.budget:,}. "
            "Nothing was sent. Raise `budget` to go on."
        )
    else:
        from factloom.events.translators import Google

        note(f"Sending {amount} to Google.")
        backend = Google(settings)  # type: ignore[assignment]
    work = [(code, batch) for code, texts in new.items() for batch in backend.batches(texts)]
    for language, batch in progress(work, "translating", "batches"):
        memory.add(engine, language, batch, backend.translate(language, batch))
