"""The translation back ends: a sequence-to-sequence model on this machine, and Google's API."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import requests

from factloom.console import warn
from factloom.datasets.services import retrying
from factloom.errors import InputError, RunError, TransientError, with_causes
from factloom.learning import hub
from factloom.settings.datasets import TranslationSettings
from factloom.text.tally import Tally

_BATCH = 32
_MAX_TOKENS = 256  # tokens of a sentence that are read
_WORD = re.compile(r"\w+")
_NAMES = {"es": "Spanish", "pt": "Portuguese", "fr": "French", "de": "German", "it": "Italian"}

KEY_VARIABLE = "GOOGLE_API_KEY"

_SEGMENTS, _CHARACTERS = 128, 5_000  # Google's limit for a request, and its advice
_MAX_SENTENCE = 8_000  # characters that stay under its 100 KB even if JSON spells each in 12 bytes


class Local:
    """A Hugging Face sequence-to-sequence model."""

    def __init__(self, settings: TranslationSettings, device: str = "auto") -> None:
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        from factloom.learning.runtime import choose_runtime

        with hub.pretrained(settings.model, role="translator") as source:
            self._tokenizer = AutoTokenizer.from_pretrained(source)
            model = AutoModelForSeq2SeqLM.from_pretrained(source)
        self._model = model.to(choose_runtime(device).device)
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
            texts, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt"
        ).to(self._model.device)
        if cut := int((inputs.attention_mask.sum(dim=1) == _MAX_TOKENS).sum()):
            warn(f"sentences translated only up to their token {_MAX_TOKENS}: {cut}.")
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


class Google:
    """Google Cloud Translation (Basic, v2), through its official client."""

    def __init__(self, settings: TranslationSettings) -> None:
        try:
            from google.auth import api_key, exceptions
            from google.cloud.translate_v2 import Client
        except ImportError:
            raise InputError(
                "the Google back end needs its client: pip install google-cloud-translate"
            ) from None
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if settings.endpoint and not self._key:
            raise InputError(f"translate.endpoint needs an API key. Set {KEY_VARIABLE}.")
        try:
            self._client = Client(
                credentials=api_key.Credentials(self._key) if self._key else None,
                client_options={"api_endpoint": settings.endpoint},
            )
        except exceptions.DefaultCredentialsError:
            raise InputError(
                f"Google needs credentials. Set {KEY_VARIABLE}, or run "
                "`gcloud auth application-default login`."
            ) from None

    def batches(self, texts: Sequence[str]) -> Iterator[list[str]]:
        if too_long := [text for text in texts if len(text) > _MAX_SENTENCE]:
            raise InputError(
                f"a sentence of {len(too_long[0]):,} characters is too long for Google: "
                f"{too_long[0][:40]!r}. Split it; the limit is {_MAX_SENTENCE:,}."
            )
        batch: list[str] = []
        for text in texts:
            if len(batch) == _SEGMENTS or (
                batch and sum(map(len, batch)) + len(text) > _CHARACTERS
            ):
                yield batch
                batch = []
            batch.append(text)
        yield batch

    def translate(self, language: str, texts: list[str]) -> list[str]:
        return [answer["translatedText"] for answer in retrying()(self._request, language, texts)]

    def _request(self, language: str, texts: list[str]) -> Any:
        from google.api_core.exceptions import GoogleAPICallError
        from google.auth.exceptions import GoogleAuthError, RefreshError

        kept = "The sentences translated so far are kept."
        try:
            # The default format is HTML, which would turn an apostrophe into &#39;.
            return self._client.translate(texts, "en", "text", language)
        except (requests.RequestException, GoogleAuthError) as error:
            is_outage = any(isinstance(e, requests.RequestException) for e in with_causes(error))
            if isinstance(error, RefreshError) and not (error.retryable or is_outage):
                raise RunError(
                    "Google no longer accepts your credentials. Log in again with "
                    f"`gcloud auth application-default login`, or set {KEY_VARIABLE}. {kept}"
                ) from None
            raise TransientError(f"cannot reach Google ({type(error).__name__}). {kept}") from None
        except GoogleAPICallError as error:
            status = int(error.code or 500)
            reason = error.message.replace(self._key, "[key]") if self._key else error.message
            is_transient = status == 429 or status >= 500 or "User Rate Limit Exceeded" in reason
            kind = TransientError if is_transient else RunError
            raise kind(f"Google answered {status}: {reason.rstrip('.')}. {kept}") from None
