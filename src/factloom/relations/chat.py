"""A client that asks an OpenAI-compatible API for a text's facts, with a budget and a memory."""

import hashlib
import json
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from pydantic import BaseModel

from factloom.console import note
from factloom.datasets.labelled import STATUSES
from factloom.datasets.services import MemoryFile, retrying
from factloom.errors import RunError, TransientError
from factloom.project import user_cache
from factloom.settings.relations import LlmSettings
from factloom.text.document import Status

# Not OPENAI_API_KEY: a key that is set for other programs must not go to a model folder's address.
KEY_VARIABLE = "FACTLOOM_LLM_KEY"
TIMEOUT_SECONDS = 10, 600  # to connect, and for the answer

_ANSWER_TOKENS = 4_096  # a model's reasoning counts too
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_TOO_LONG = ("context_length_exceeded", "exceed_context_size_error", "maximum context length")
_KEPT = "The answers so far are kept."


class Statement(BaseModel):
    """A fact as the language model gives it."""

    quotation: str
    head: str
    relation: str
    tail: str
    status: Status


class _Answer(BaseModel):
    facts: list[Statement]


class AnswerMemory(MemoryFile):
    """By the digest of each request, its answer, or None where the model could give none."""

    kind, format_version = "memory of a language model's answers", 1

    def __init__(self, path: Path) -> None:
        self.answers: dict[str, list[Statement] | None] = {}
        super().__init__(path)

    def _remember(self, entry: dict[str, Any]) -> None:
        facts = entry["facts"]
        self.answers[entry["request"]] = facts and _Answer(facts=facts).facts

    def add(self, request: str, facts: list[Statement] | None) -> None:
        self._append([{"request": request, "facts": facts and [f.model_dump() for f in facts]}])


class ChatClient:
    def __init__(self, settings: LlmSettings, instructions: str, relations: Sequence[str]) -> None:
        self.memory_path = user_cache() / "llm_answers.jsonl"  # a project has one of its own
        self._settings, self._instructions, self._relations = settings, instructions, relations
        self._url = settings.llm_url.rstrip("/").removesuffix("/chat/completions")
        self._sampling = {"temperature": 0}
        self._sent = 0

    @cached_property
    def _memory(self) -> AnswerMemory:
        return AnswerMemory(self.memory_path)

    def ask(self, text: str) -> list[Statement] | None:
        """None if the model refuses, or if the text or the answer is too long for it."""
        messages = [("system", self._instructions), ("user", text)]
        schema = {"name": "facts", "strict": True, "schema": _schema(self._relations)}
        request = {
            "model": self._settings.llm,
            "messages": [{"role": role, "content": content} for role, content in messages],
            "response_format": {"type": "json_schema", "json_schema": schema},
            "max_completion_tokens": _ANSWER_TOKENS,
        }
        digest = hashlib.sha256(json.dumps([self._url, request]).encode()).hexdigest()
        if digest not in self._memory.answers:
            self._spend(len(self._instructions) + len(text))
            self._memory.add(digest, retrying()(self._answer, request))
        return self._memory.answers[digest]

    def _spend(self, characters: int) -> None:
        if self._sent + characters > self._settings.llm_budget:
            raise RunError(
                f"the next request would pass the budget of {self._settings.llm_budget:,} "
                f"characters for {self._settings.llm}. {_KEPT} Run again to spend as much once "
                "more, or describe the model again with a higher --llm-budget."
            )
        if not self._sent:
            note(f"Sending text to {self._settings.llm} at {self._url}.")
        self._sent += characters

    def _answer(self, request: dict[str, Any]) -> list[Statement] | None:
        response = self._post(request | self._sampling)
        if response.status_code == 400 and self._sampling and "temperature" in response.text:
            self._sampling = {}  # OpenAI's reasoning models take none
            response = self._post(request)
        if response.status_code == 400 and any(sign in response.text for sign in _TOO_LONG):
            return None
        if response.status_code != 200:
            raise self._failure(response)
        try:
            choice = response.json()["choices"][0]
            is_cut = choice.get("finish_reason") in ("length", "content_filter")
            if is_cut or choice["message"].get("refusal"):
                return None
            facts = _Answer.model_validate_json(choice["message"]["content"]).facts
            if all(each.relation in self._relations for each in facts):
                return facts
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        raise TransientError(
            f"the answer from {self._url} does not follow the JSON schema that was sent. The "
            f"server must support structured output (`response_format`). {_KEPT}"
        )

    def _post(self, body: dict[str, Any]) -> requests.Response:
        address, key = urlsplit(self._url), _key()
        is_local = address.hostname in _LOOPBACK
        if key and address.scheme != "https" and not is_local:
            raise RunError(
                f"the key would travel unencrypted to {self._url}. Use https, or unset "
                f"{KEY_VARIABLE}. Nothing was sent."
            )
        if not (key.isascii() and key.isprintable()):
            raise RunError(f"{KEY_VARIABLE} has a character that no key has. Set it again.")

        def signed(request: requests.PreparedRequest) -> requests.PreparedRequest:
            """As `auth`, this also keeps requests from sending what ~/.netrc holds."""
            request.headers.update({"Authorization": f"Bearer {key}"} if key else {})
            return request

        try:
            with requests.Session() as session:
                session.trust_env = not is_local  # text for this machine never goes to a proxy
                return session.post(
                    f"{self._url}/chat/completions",
                    json=body,
                    auth=signed,
                    timeout=TIMEOUT_SECONDS,
                    allow_redirects=False,
                )
        except requests.RequestException as error:
            kind = RunError if isinstance(error, requests.exceptions.SSLError) else TransientError
            raise kind(f"cannot reach {self._url} ({type(error).__name__}). {_KEPT}") from None

    def _failure(self, response: requests.Response) -> RunError:
        status = response.status_code
        if status in (401, 403):  # such an answer may quote a part of the key
            reason = f"it refuses the key in {KEY_VARIABLE}" if _key() else f"set {KEY_VARIABLE}"
        elif response.is_redirect:
            reason = "a redirect is not followed, so give the final address as --llm-url"
        else:
            reason = _server_message(response)
        if status == 404:
            reason += ". Check the model's name, and the address, which often ends in /v1"
        is_busy = status in (408, 429) and "insufficient_quota" not in response.text
        kind = TransientError if is_busy or status >= 500 else RunError
        return kind(f"{self._url} answered {status}: {reason}. {_KEPT}")


def _key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def _server_message(response: requests.Response) -> str:
    try:
        message = str(response.json()["error"]["message"])
    except (ValueError, LookupError, TypeError):
        message = response.text or response.reason
    message = message.replace(_key(), "[key]") if _key() else message
    return "".join(filter(str.isprintable, " ".join(message.split())))[:300].rstrip(".")


def _schema(relations: Sequence[str]) -> dict[str, Any]:
    """Written out in the subset of JSON Schema that OpenAI's strict mode takes."""

    def record(properties: dict[str, Any]) -> dict[str, Any]:
        closed = {"required": list(properties), "additionalProperties": False}
        return {"type": "object", "properties": properties} | closed

    fact: dict[str, Any] = {name: {"type": "string"} for name in Statement.model_fields}
    fact["relation"]["enum"], fact["status"]["enum"] = list(relations), list(STATUSES)
    return record({"facts": {"type": "array", "items": record(fact)}})
