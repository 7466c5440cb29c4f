"""HTTP with a judge server: its key, its passing troubles, and what of its words may be shown."""

import base64
import contextlib
import time
from collections.abc import Sequence
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from comfy_nodes.common.errors import JudgeError

from ..server.client import Address, check_certificate, secret_in
from ..server.waiting import Waiting, retry_delays
from ..terminal import printable
from .threads import side_by_side

Body = dict[str, Any] | None
"""To POST, or None to GET."""

KEY_VARIABLE = "CALIBRATOR_JUDGE_KEY"  # Not OPENAI_API_KEY, which would go to whatever server a space file names.
EXAMPLE_URL = "http://127.0.0.1:8080/v1"
TIMEOUT = httpx.Timeout(600, connect=4)  # The first answer may wait for the model to load.
LONGEST_RETRY_AFTER = 300  # Seconds. A server that asks for more is out of quota, not busy.
SHOWN_CHARACTERS = 300
SHORTEST_SECRET = 4  # To hide the `1` of `?v=1` would garble every message.
# llama.cpp and Ollama answer 500 where they take no pictures or no begun answer, which no waiting mends.
_LASTING = ("mmproj", "image input", "multimodal", "response prefill")


def judge_address(url: str) -> Address:
    return Address(url, "--judge-url", EXAMPLE_URL)


class Connection:
    """Raises `JudgeError`, which ends a run and keeps its renders. `ServerDown` would have ComfyUI waited for."""

    def __init__(self, url: str, waiting: Waiting) -> None:
        address, key = judge_address(url), secret_in(KEY_VARIABLE).removeprefix("Bearer ")
        self._waiting = waiting
        self.name = address.name.removesuffix("/chat/completions")
        if not address.url.path.strip("/"):
            self.name += "/v1"
        self._http = address.connect({"Authorization": f"Bearer {key}"} if key else {}, TIMEOUT)
        self._secrets = _secrets_of(address.url, key)
        self._has_answered = False

    def ask[Answer: BaseModel](
        self, route: str, shape: type[Answer], bodies: Sequence[Body], at_once: int = 1
    ) -> list[Answer]:
        def ask_one(body: Body) -> Answer:
            return self._parsed(self._persist(route, body), route, shape)

        return side_by_side(ask_one, bodies, at_once, self._waiting)

    def accepts(self, route: str, body: Body) -> bool:
        (response,) = side_by_side(partial(self._persist, route), [body], 1, self._waiting)
        return response.is_success

    def shown(self, text: str) -> str:
        """The server's words for a message. They may repeat the request, with its credentials."""
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return printable(" ".join(text.split()))[:SHOWN_CHARACTERS]

    def _parsed[Answer: BaseModel](self, response: httpx.Response, route: str, shape: type[Answer]) -> Answer:
        server, status = f"The judge server {self.name}", response.status_code
        if status in (401, 403, 407):
            raise JudgeError(f"{server} refuses access (HTTP {status}). Set the variable {KEY_VARIABLE} to its key.")
        if response.is_error and status not in (404, 405):
            raise JudgeError(
                f"{server} refuses a request: {self._complaint(response)}\n"
                "It must serve a model that sees pictures (in llama.cpp, with --mmproj), and return logprobs."
            )
        with contextlib.suppress(ValidationError):
            if response.is_success:
                return shape.model_validate_json(response.content)
        raise JudgeError(
            f"{server} does not answer {route} as the OpenAI API does: {self._complaint(response)}\n"
            f"Check judge.model, and judge.url, which usually ends in /v1, as in {EXAMPLE_URL}."
        )

    def _persist(self, route: str, body: Body) -> httpx.Response:
        """Try again while the server is busy or away, for as long as an outage may last."""
        deadline, delays = None, retry_delays()
        while True:
            delay = next(delays)
            try:
                response = self._http.request("POST" if body else "GET", self.name + route, json=body)
            except httpx.HTTPError as error:
                check_certificate(error, self.name)
                trouble = f"cannot be reached ({type(error).__name__}). Start it, or correct judge.url."
                if not self._has_answered:  # Likelier a wrong address than an outage.
                    raise JudgeError(f"The judge server {self.name} {trouble}") from None
            else:
                self._has_answered = True
                if not _is_passing(response):
                    return response
                delay = max(delay, _retry_after(response))
                trouble = f"is busy or failing: {self._complaint(response)}\nSee its log, then run the command again."
            deadline = deadline or time.monotonic() + self._waiting.outage
            if time.monotonic() >= deadline or delay > LONGEST_RETRY_AFTER:
                raise JudgeError(f"The judge server {self.name} {trouble}")
            self._waiting.pause(delay)

    def _complaint(self, response: httpx.Response) -> str:
        said = response.text
        with contextlib.suppress(ValueError, LookupError, TypeError):
            said = str(response.json()["error"]["message"])
        return f"HTTP {response.status_code}, {self.shown(said)}"


def _is_passing(response: httpx.Response) -> bool:
    if response.status_code == 500 and any(words in response.text.lower() for words in _LASTING):
        return False
    return response.status_code in (408, 429) or response.is_server_error


def _retry_after(response: httpx.Response) -> float:
    """The header holds seconds or a date."""
    text = response.headers.get("Retry-After", "0")
    with contextlib.suppress(ValueError):
        return float(text)
    with contextlib.suppress(ValueError):
        return parsedate_to_datetime(text).timestamp() - time.time()
    return 0


def _secrets_of(url: httpx.URL, key: str) -> list[str]:
    """In each form in which they are sent, the longest first."""
    login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode() if url.userinfo else ""
    plain = [key, login, url.password or url.username, *url.params.values()]
    forms = {form for secret in plain if len(secret) >= SHORTEST_SECRET for form in (secret, quote(secret, safe=""))}
    return sorted(forms, key=len, reverse=True)
