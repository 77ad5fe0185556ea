"""Lemmas, parts of speech, dependencies and entities, from Stanza."""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from factloom.console import progress
from factloom.errors import InputError
from factloom.files import read_json, text_lines, write_json_lines

ROOT = -1  # what governs a word that nothing governs

_BATCH = 256  # sentences
_PROCESSORS = ("tokenize", "pos", "lemma", "depparse")
# English models give OntoNotes types, and Spanish ones CoNLL-02's, whose places are mostly towns.
_FROM_CONLL = {"PER": "PERSON", "LOC": "GPE", "MISC": "EVENT"}

Key = tuple[str, str]  # a language and a sentence


class Word(NamedTuple):
    start: int  # [start, end) of its token: the words of "del" share one, and are not in the text
    end: int
    text: str
    lemma: str
    tag: str  # UPOS
    label: str  # its dependency on `head`
    head: str  # that word's text; empty for the root
    governor: int = ROOT  # that word's place among the analysis's words


class Analysis(NamedTuple):
    words: Sequence[Word]
    entities: Sequence[tuple[int, int, str]]  # start, end, and an OntoNotes type or else ""


def tagger_folder(taggers: str | None) -> Path:
    if taggers is not None:
        return Path(taggers)
    from stanza.resources.common import DEFAULT_MODEL_DIR

    return Path(DEFAULT_MODEL_DIR)


def tagger_language(folder: Path, language: str) -> str:
    """Stanza's own code for a language, which names its subfolder: `zh-hans` for `zh`."""
    index = folder / "resources.json"
    known = read_json(index).get(language, {}) if index.is_file() else {}
    return str(known.get("alias", language))


def copy_taggers(taggers: str | None, languages: Iterable[str], target: Path) -> None:
    source = tagger_folder(taggers)
    for language in sorted({tagger_language(source, code) for code in languages}):
        if not (source / language).is_dir():
            raise InputError(f"the model's tagger is not at {source / language}. Put it there.")
        # Stanza's folder also holds its archives, and the models of other processors.
        for file in set(_files_in(_load(language, taggers, "cpu").config, source / language)):
            (copy := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    shutil.copyfile(source / "resources.json", target / "resources.json")


def _files_in(setting: Any, folder: Path) -> Iterator[Path]:
    """The files of a folder that a Stanza pipeline's settings name, however deep they lie."""
    if isinstance(setting, dict | list | tuple):
        for part in setting.values() if isinstance(setting, dict) else setting:
            yield from _files_in(part, folder)
    elif isinstance(setting, str) and folder in Path(setting).parents and Path(setting).is_file():
        yield Path(setting)


class Annotator:
    """Annotates each distinct sentence once. `kept` is a file that `save` wrote.

    `device` is `cpu`, or `cuda` where the caller knows that torch can run on the card.
    """

    def __init__(self, taggers: str | None, kept: Path | None = None, device: str = "cpu") -> None:
        self._taggers, self._device = taggers, device
        self._pipelines: dict[str, Any] = {}
        self._kept: dict[Key, Analysis] = {}
        for _, line in text_lines(kept) if kept and kept.exists() else ():
            language, text, words, entities = json.loads(line)
            self._kept[language, text] = Analysis([Word(*word) for word in words], entities)
        self._known = dict(self._kept)

    def annotate(self, keys: Iterable[Key]) -> list[Analysis]:
        wanted, new = list(keys), defaultdict(list)
        for language, text in dict.fromkeys(wanted):
            if (language, text) not in self._known:
                new[language].append(text)
        pipelines = {language: self._pipeline(language) for language in new}  # refuse before work
        for language, texts in new.items():
            texts.sort(key=len)
            for start in progress(range(0, len(texts), _BATCH), f"tagging {language}", "batches"):
                batch = texts[start : start + _BATCH]
                documents = pipelines[language].bulk_process(batch)
                has_ner = "ner" in pipelines[language].processors
                for text, document in zip(batch, documents, strict=True):
                    self._known[language, text] = _analysis(document, language, has_ner)
        return [self._known[key] for key in wanted]

    def forget(self, beyond: int = 0) -> None:
        """Drop the analyses made here, if there are more than `beyond`."""
        if len(self._known) - len(self._kept) > beyond:
            self._known = dict(self._kept)

    def save(self, path: Path) -> None:
        write_json_lines(path, ([*key, *self._known[key]] for key in sorted(self._known)))

    def _pipeline(self, language: str) -> Any:
        if language not in self._pipelines:
            self._pipelines[language] = _load(language, self._taggers, self._device)
        return self._pipelines[language]


def _load(language: str, taggers: str | None, device: str) -> Any:
    import stanza

    folder = tagger_folder(taggers)
    try:
        offered = read_json(folder / "resources.json")[tagger_language(folder, language)][
            "packages"
        ]["default"]
        return stanza.Pipeline(
            language,
            str(folder),
            processors=",".join(_PROCESSORS + ("ner",) * ("ner" in offered)),
            tokenize_no_ssplit=True,
            download_method=None,
            use_gpu=device == "cuda",
            logging_level="FATAL",
        )
    except (FileNotFoundError, NotADirectoryError, KeyError):
        where = "" if taggers is None else f", model_dir={taggers!r}"
        raise InputError(
            f"there is no Stanza tagger for the language {language!r} in {folder}. Fetch it with:\n"
            f'  python -c "import stanza; stanza.download({language!r}{where})"'
        ) from None


def _analysis(document: Any, language: str, has_ner: bool) -> Analysis:
    words: list[Word] = []
    for sentence in document.sentences:  # a blank line starts another
        words += _words(sentence, len(words))
    if not has_ner:
        runs = (list(run) for is_name, run in groupby(words, _is_name) if is_name)
        return Analysis(words, [(run[0].start, run[-1].end, "") for run in runs])
    types = {"PER": "PERSON"} if language == "en" else _FROM_CONLL
    found = ((e.start_char, e.end_char, types.get(e.type, e.type)) for e in document.entities)
    return Analysis(words, list(found))


def _is_name(word: Word) -> bool:
    return word.tag == "PROPN"


def _words(sentence: Any, first: int) -> Iterator[Word]:
    for token in sentence.tokens:
        for word in token.words:
            head = sentence.words[word.head - 1].text if word.head else ""
            lemma = word.lemma if word.lemma and word.lemma != "_" else word.text
            place = token.start_char, token.end_char
            tags = word.upos or "X", word.deprel or "dep"
            governor = first + word.head - 1 if word.head else ROOT
            yield Word(*place, word.text, lemma, *tags, head, governor)
