"""Translation by a Hugging Face sequence-to-sequence model on this machine."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache

from factloom.console import warn
from factloom.errors import InputError
from factloom.settings.datasets import TranslationSettings
from factloom.text.tally import Tally

_BATCH = 32
_LONGEST = 256  # tokens of a sentence that are read
_WORD = re.compile(r"\w+")
_NAMES = {"es": "Spanish", "pt": "Portuguese", "fr": "French", "de": "German", "it": "Italian"}


class Local:
    def __init__(self, settings: TranslationSettings, device: str = "auto") -> None:
        import torch
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        try:
            self._tokenizer = AutoTokenizer.from_pretrained(settings.model)
            model = AutoModelForSeq2SeqLM.from_pretrained(settings.model)
        except (OSError, ValueError, ImportError) as error:
            reason = str(error).strip().splitlines()[0]
            raise InputError(f"cannot load translate.model {settings.model!r}: {reason}") from error
        self._model = model.to("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")
        self._can_read = cache(self._is_in_vocabulary)

    def _is_in_vocabulary(self, character: str) -> bool:
        return self._tokenizer.unk_token_id not in self._tokenizer.encode(
            character, add_special_tokens=False
        )

    def _readable(self, text: str) -> str:
        """The text without the accents that the tokenizer lacks: it would drop the whole letter."""
        return "".join(each if self._can_read(each) else _bare(each) for each in text)

    def _with_names(self, source: str, translation: str) -> str:
        """A translation whose names have their accents back."""
        words = set(_WORD.findall(source))
        names = {self._readable(word): word for word in sorted(words) if word[0].isupper()}
        return _WORD.sub(
            lambda word: word[0] if word[0] in words else names.get(word[0], word[0]), translation
        )

    def batches(self, texts: Sequence[str]) -> Iterator[list[str]]:
        letters = self._readable("".join(sorted(filter(str.isalnum, set("".join(texts))))))
        if lost := Tally(letter for letter in letters if not self._can_read(letter)):
            warn(f"letters that the translator cannot read, and leaves out: {lost}.")
        by_length = sorted(texts, key=lambda text: (len(text), text))
        return (by_length[start : start + _BATCH] for start in range(0, len(texts), _BATCH))

    def translate(self, language: str, texts: list[str]) -> list[str]:
        sources, texts = texts, list(map(self._readable, texts))
        if "t5" in self._model.config.model_type:
            source = f" {_NAMES[language]}" if language in _NAMES else ""
            texts = [f"Translate{source} to English: {text}" for text in texts]
        inputs = self._tokenizer(
            texts, padding=True, truncation=True, max_length=_LONGEST, return_tensors="pt"
        ).to(self._model.device)
        if cut := int((inputs.attention_mask.sum(dim=1) == _LONGEST).sum()):
            warn(f"sentences translated only up to their token {_LONGEST}: {cut}.")
        outputs = self._model.generate(
            inputs.input_ids,
            attention_mask=inputs.attention_mask,
            max_new_tokens=inputs.input_ids.shape[1] + 8,
            do_sample=False,
            num_beams=1,
        )
        translations = self._tokenizer.batch_decode(outputs, skip_special_tokens=True)
        return list(map(self._with_names, sources, translations))


def _bare(character: str) -> str:
    """A letter without its accent or stroke, which Unicode names as in `N WITH TILDE`."""
    try:
        return unicodedata.lookup(unicodedata.name(character).partition(" WITH ")[0])
    except (KeyError, ValueError):
        return character
