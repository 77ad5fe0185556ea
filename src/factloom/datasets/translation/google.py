"""Google Cloud Translation (Basic, v2), through its official client."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import requests
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from factloom.errors import InputError, PassingError, RunError, with_causes
from factloom.settings.datasets import TranslationSettings

KEY_VARIABLE = "GOOGLE_API_KEY"
ATTEMPTS = 6
FIRST_WAIT_SECONDS = 2.0

_SEGMENTS, _CHARACTERS = 128, 5_000  # Google's limit for a request, and its advice
_LONGEST = 8_000  # characters that stay under its 100 KB even if JSON spells each in 12 bytes


class Google:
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
        if too_long := [text for text in texts if len(text) > _LONGEST]:
            raise InputError(
                f"a sentence of {len(too_long[0]):,} characters is too long for Google: "
                f"{too_long[0][:40]!r}. Split it; the limit is {_LONGEST:,}."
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
        retrying = Retrying(
            retry=retry_if_exception_type(PassingError),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait_exponential(multiplier=FIRST_WAIT_SECONDS),
            reraise=True,
        )
        return [answer["translatedText"] for answer in retrying(self._request, language, texts)]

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
            raise PassingError(f"cannot reach Google ({type(error).__name__}). {kept}") from None
        except GoogleAPICallError as error:
            status = int(error.code or 500)
            reason = error.message.replace(self._key, "[key]") if self._key else error.message
            may_pass = status == 429 or status >= 500 or "User Rate Limit Exceeded" in reason
            kind = PassingError if may_pass else RunError
            raise kind(f"Google answered {status}: {reason.rstrip('.')}. {kept}") from None
