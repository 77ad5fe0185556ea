"""Articles in English: from the translation memory if it has them, or else from a back end."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from factloom.console import note, progress
from factloom.datasets.records import Article
from factloom.errors import InputError
from factloom.project import user_cache
from factloom.settings.datasets import TranslationSettings
from factloom.text.languages import language_of_article

FORMAT_VERSION = 1


class Memory:
    """The translations made so far, in a JSON Lines file that only ever grows."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._known: dict[tuple[str, str, str], str] = {}
        content = path.read_bytes() if path and path.exists() else b""
        self._whole = content.rfind(b"\n") + 1  # a crash may have cut the last line short
        self._size = len(content)
        if content and not content.startswith(b'{"format_version"'[: len(content)]):
            raise InputError(f"{path} is not a translation memory. Name another file.")
        for number, line in enumerate(content[: self._whole].splitlines(), start=1):
            try:
                self._read(json.loads(line))
            except (json.JSONDecodeError, UnicodeDecodeError, AttributeError, KeyError, TypeError):
                raise InputError(f"{path} line {number} is damaged. Mend or delete it.") from None

    def _read(self, entry: dict) -> None:
        if "format_version" not in entry:
            if _may_lack_letters(entry):
                return
            self._known[entry["engine"], entry["language"], entry["text"]] = entry["english"]
        elif entry["format_version"] > FORMAT_VERSION:
            raise InputError(f"{self._path} is from a newer factloom. Upgrade factloom.")

    def get(self, engine: str, language: str, text: str) -> str | None:
        return self._known.get((engine, language, text))

    def add(self, engine: str, language: str, texts: Sequence[str], english: Sequence[str]) -> None:
        """These are on the disk when this returns."""
        entries: list[dict] = [
            {"engine": engine, "language": language, "text": text, "english": translated}
            | {"keeps_letters": True}
            for text, translated in zip(texts, english, strict=True)
        ]
        for entry in entries:
            self._read(entry)
        if self._path is None:
            return
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a", encoding="utf-8") as stream:
            if self._size > self._whole:
                stream.truncate(self._whole)
                self._size = self._whole
            if not os.fstat(stream.fileno()).st_size:
                entries.insert(0, {"format_version": FORMAT_VERSION})
            stream.write("".join(json.dumps(e, ensure_ascii=False) + "\n" for e in entries))
            stream.flush()
            os.fsync(stream.fileno())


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
    memory, engine = Memory(memory_path), settings.engine
    listed = [(article, language_of_article(article)) for article in articles]
    new: dict[str, dict[str, None]] = defaultdict(dict)
    for article, language in listed:
        for text in _texts(article) if language != "en" else ():
            if memory.get(engine, language, text) is None:
                new[language][text] = None
    if new:
        wanted = {code: list(texts) for code, texts in new.items()}
        _translate(wanted, settings, memory, may_send, device)

    def translated(article: Article, language: str) -> Article:
        english = [(memory.get(engine, language, t) or "").strip() or t for t in _texts(article)]
        size, others = len(article.sentences), article.others
        if others:
            others = tuple(zip((number for number, _ in others), english[size:], strict=True))
        return article._replace(sentences=tuple(english[:size]), others=others)

    return [article if code == "en" else translated(article, code) for article, code in listed]


def _texts(article: Article) -> list[str]:
    return [*article.sentences, *(text for _, text in article.others or ())]


def _translate(
    new: dict[str, list[str]],
    settings: TranslationSettings,
    memory: Memory,
    may_send: bool,
    device: str,
) -> None:
    from factloom.datasets.translators import Local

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
        from factloom.datasets.translators import Google

        note(f"Sending {amount} to Google.")
        backend = Google(settings)  # type: ignore[assignment]
    work = [(code, batch) for code, texts in new.items() for batch in backend.batches(texts)]
    for language, batch in progress(work, "translating", "batches"):
        memory.add(settings.engine, language, batch, backend.translate(language, batch))
