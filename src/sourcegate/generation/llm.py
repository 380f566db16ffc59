"""Calling a language model at an OpenAI-compatible endpoint."""

import re
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import httpx2
from pydantic import BaseModel, ValidationError

from sourcegate.api.errors import Invalid, Unavailable
from sourcegate.prompt.tokens import count
from sourcegate.settings import Settings

Messages = Sequence[Mapping[str, Any]]

CONNECT_SECONDS = 5
LONGEST_ANSWER = 100_000
"""In characters, thoughts included. A model that goes on past this is looping."""
_THINK, _THOUGHT = "<think>", "</think>"
_NO_CHAT_API = "Have an administrator check SOURCEGATE_LLM_URL and SOURCEGATE_LLM_MODEL."
_STEPS = {
    **dict.fromkeys((400, 413, 422), "Have an administrator check SOURCEGATE_LLM_WINDOW and SOURCEGATE_LLM_MODEL."),
    **dict.fromkeys((401, 403), "Have an administrator check SOURCEGATE_LLM_API_KEY."),
}


class Piece(NamedTuple):
    text: str
    finish: str | None = None
    """Why it stopped, in the last."""


class _Said(BaseModel):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Choice(BaseModel):
    delta: _Said | None = None
    message: _Said | None = None
    finish_reason: str | None = None


class _Event(BaseModel):
    choices: list[_Choice] | None = None
    error: Any = None


class _Patience(httpx2.SyncByteStream):
    """A busy server sends comments to keep the connection open, so the socket's own timeout would never come."""

    def __init__(self, stream: httpx2.SyncByteStream, seconds: float) -> None:
        self._stream, self._seconds = stream, seconds
        self.renew()

    def renew(self) -> None:
        self._until = time.monotonic() + self._seconds

    def __iter__(self) -> Iterator[bytes]:
        for data in self._stream:
            if time.monotonic() > self._until:
                raise httpx2.ReadTimeout("")
            yield data

    def close(self) -> None:
        self._stream.close()


class Endpoint:
    """Its messages never quote the server's, which may quote a document or the key."""

    def __init__(self, url: str, model: str, settings: Settings) -> None:
        self.url, self.model, self.ceiling, self.window = url, model, settings.llm_ceiling, settings.llm_window
        self._seconds, key = settings.llm_seconds, settings.llm_api_key
        self._turns = threading.Semaphore(settings.llm_concurrent)
        self._http = httpx2.Client(
            headers={"Authorization": f"Bearer {key.get_secret_value()}"} if key else {},
            timeout=httpx2.Timeout(self._seconds, connect=min(CONNECT_SECONDS, self._seconds)),
            limits=httpx2.Limits(max_connections=None),
            trust_env=url.startswith("https:"),  # A proxy from the environment could read plain HTTP.
        )

    def stream(
        self, messages: Messages, options: Mapping[str, object], before: Callable[[], object]
    ) -> Generator[Piece]:
        """Nothing is sent unless `before` has returned."""
        # A request that waited here would keep one of the server's turns from the searches.
        if not self._turns.acquire(blocking=False):
            raise Unavailable("The language model has as many requests as it may. Try again in a moment.")
        try:
            before()
            body = {**options, "model": self.model, "messages": messages, "stream": True}
            with self._http.sse(f"{self.url}/chat/completions", method="POST", json=body) as source:
                yield from _without_thoughts(self._pieces(source, options))
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.InvalidURL):
            raise Unavailable(f"The language model can't be reached. {_NO_CHAT_API}") from None
        except httpx2.TimeoutException:
            raise Unavailable(
                f"The language model said nothing for {self._seconds:g} seconds. "
                "Try again, or have an administrator raise SOURCEGATE_LLM_SECONDS."
            ) from None
        except (httpx2.SSEError, httpx2.DecodingError, ValidationError):
            raise Unavailable(f"The language model's reply is not a chat completion. {_NO_CHAT_API}") from None
        except httpx2.HTTPError:
            raise _cut_off() from None
        finally:
            self._turns.release()

    def _pieces(self, source: httpx2.EventSource, options: Mapping[str, object]) -> Iterator[Piece]:
        response, size = source.response, 0
        if (status := response.status_code) != 200:
            reason = next(response.iter_text(), "") if status in (400, 422) else ""
            for name in (name for name in options if re.search(rf"\b{name}\b", reason)):
                raise Invalid(f"The language model refuses this {name}. Change it, or leave it out.")
            step = "Try again in a moment." if status == 429 or status >= 500 else _STEPS.get(status, _NO_CHAT_API)
            raise Unavailable(f"The language model answered with the status {status}. {step}")
        assert isinstance(response.stream, httpx2.SyncByteStream)
        response.stream = patience = _Patience(response.stream, self._seconds)
        is_whole = response.headers.get("content-type", "").startswith("application/json")
        for data in [response.read()] if is_whole else (event.data for event in source if event.data):
            if data == "[DONE]":
                yield Piece("", "stop")
                return
            if (event := _Event.model_validate_json(data)).error:
                break
            for choice in (event.choices or [])[:1]:
                said = choice.delta or choice.message or _Said()
                size += (more := len(said.content or said.reasoning or said.reasoning_content or ""))
                finish = "length" if size > LONGEST_ANSWER else choice.finish_reason or ("stop" if is_whole else None)
                if finish not in (None, "stop", "length", "content_filter", "eos", "end_turn"):
                    raise _cut_off()
                yield Piece(said.content or "", "stop" if finish in ("eos", "end_turn") else finish)
                if finish:
                    return
                if more:
                    patience.renew()
        raise _cut_off()

    def close(self) -> None:
        self._http.close()


def _without_thoughts(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Some servers leave them at the start of the text."""
    opening = ""
    for text, finish in pieces:
        opening = (opening + text).lstrip()
        if opening.startswith(_THINK) and _THOUGHT in opening:
            opening = opening.partition(_THOUGHT)[2].lstrip()
        if finish or not _THINK.startswith(opening[: len(_THINK)]):
            yield Piece("" if opening.startswith(_THINK) else opening, finish)
            break
    yield from pieces


def _cut_off() -> Unavailable:
    return Unavailable("The language model broke off before it had finished. Try again.")


@dataclass(frozen=True)
class Llm:
    """The endpoint, as one caller uses it. Each call is a disclosure, which is logged before any text leaves."""

    endpoint: Endpoint
    record: Callable[[Mapping[str, object]], object]

    def stream(
        self, purpose: str, cited: Mapping[str, str], messages: Messages, options: Mapping[str, object]
    ) -> Generator[Piece]:
        """`cited` has the citation of each passage in the messages, with its document."""
        named = {"url": self.endpoint.url, "llm": self.endpoint.model, "ceiling": self.endpoint.ceiling}
        detail = {**named, "purpose": purpose, "citations": list(cited), "documents": sorted(set(cited.values()))}
        return self.endpoint.stream(messages, options, lambda: self.record(detail))

    def ask(self, purpose: str, cited: Mapping[str, str], instructions: str, task: str, tokens: int) -> Piece:
        """Servers name their limit on length differently, so reading stops at `tokens`."""
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": task}]
        text, finish = "", None
        with closing(self.stream(purpose, cited, messages, {})) as pieces:
            for piece in pieces:
                text, finish = text + piece.text, piece.finish
                if not finish and len(text) > tokens and count(text) > tokens:
                    finish = "length"
                    break
        return Piece(text.strip(), finish)
