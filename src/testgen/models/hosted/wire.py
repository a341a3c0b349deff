"""What the HTTP providers share: their shape, their client, how its failures become faults, and when to try again.

The SDKs' own retries are off: they repeat billing errors and miss broken streams.
"""

import json
import random
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from typing import Any, Protocol, TypeVar

import httpx2

from testgen.models.base import Reply, Request
from testgen.models.concurrency import pause
from testgen.models.faults import Fault, Kind, fault_from_body
from testgen.models.hosted.endpoint import Endpoint
from testgen.support.errors import ModelError
from testgen.support.events import Listener, Notice
from testgen.support.text import plain_line

TIMEOUT = httpx2.Timeout(300, connect=4)
"""The read limit is on silence, not on the whole reply."""

Body = dict[str, Any]
T = TypeVar("T")

ATTEMPTS = {Kind.TRANSIENT: 5, Kind.UNREACHABLE: 2, Kind.SILENT: 2, Kind.GARBLED: 2, Kind.OFF_SCHEMA: 3}
FIRST_WAIT_SECONDS = 0.5
MAX_WAIT_SECONDS = 60
NOTICEABLE_SECONDS = 5
MAX_DETAIL_CHARS = 400


class Api(Protocol):
    """One wire format. `send` makes one attempt, and may raise whatever `as_faults` translates."""

    def body(self, request: Request) -> Body: ...

    def send(self, body: Body, request: Request) -> Reply: ...


def http_client(endpoint: Endpoint) -> httpx2.Client:
    # A redirect would carry the key to another host, and no proxy can reach this machine's loopback.
    return httpx2.Client(timeout=TIMEOUT, follow_redirects=False, trust_env=not endpoint.is_loopback)


def events(response: httpx2.Response, stream: Iterable[Any]) -> Iterable[Any]:
    """The stream's events, or else the whole body, where an SDK would find no events and say nothing."""
    if "event-stream" in response.headers.get("content-type", ""):
        return stream
    return [json.loads(response.read())]


def fault_from_response(response: httpx2.Response) -> Fault:
    response.read()
    try:
        body = response.json()
    except ValueError:
        body = response.text
    if response.is_redirect:
        return Fault(Kind.REJECTED, f"it redirects to {response.headers.get('location')}")
    return fault_from_body(body, response.status_code, response.headers.get("retry-after"))


def fault_from_sdk(error: Any) -> Fault:
    """The two SDKs' `APIError` families have the same shape."""
    if isinstance(error.__cause__, httpx2.HTTPError):
        return _fault_from_network(error.__cause__)
    response = getattr(error, "response", None)
    if response is not None and not response.is_success:
        return fault_from_response(response)
    return fault_from_body(error.body or error.message)


@contextmanager
def as_faults() -> Iterator[None]:
    try:
        yield
    except httpx2.HTTPError as error:
        raise _fault_from_network(error) from None
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError, OverflowError):
        raise Fault(Kind.GARBLED, "not a reply of this API") from None


def _fault_from_network(error: httpx2.HTTPError) -> Fault:
    detail = str(error) or type(error).__name__
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return Fault(Kind.UNREACHABLE, detail)
    return Fault(Kind.SILENT if isinstance(error, httpx2.TimeoutException) else Kind.TRANSIENT, detail)


def with_retries(attempt: Callable[[], T], endpoint: Endpoint, listener: Listener) -> T:
    attempts = 0
    while True:
        attempts += 1
        try:
            return attempt()
        except Fault as fault:
            if attempts >= ATTEMPTS.get(fault.kind, 1):
                raise ModelError(_explain(fault, attempts, endpoint)) from None
            wait = _wait(fault, attempts)
        if wait >= NOTICEABLE_SECONDS:
            listener(Notice(f"{endpoint.name} is busy. Trying again in {wait:.0f} seconds."))
        pause(wait)


def _wait(fault: Fault, attempts: int) -> float:
    asked = _seconds(fault.retry_after) if fault.retry_after else None
    if asked is not None and asked >= 0:
        return min(asked, MAX_WAIT_SECONDS)
    # The jitter keeps calls that failed together from coming back together.
    return FIRST_WAIT_SECONDS * 2.0 ** (attempts - 1) * random.uniform(0.75, 1.2)


def _seconds(retry_after: str) -> float | None:
    try:
        return float(retry_after)
    except ValueError:
        pass
    try:
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None


def _explain(fault: Fault, attempts: int, endpoint: Endpoint) -> str:
    detail = plain_line(endpoint.redact(fault.detail, shortest=4))[:MAX_DETAIL_CHARS]
    tries = f", {attempts} attempts" if attempts > 1 else ""
    return (
        f"{endpoint.name} at {endpoint.address} {fault.kind.value} ({detail}{tries}). "
        f"{_remedy(fault.kind, endpoint)}"
    )


def _remedy(kind: Kind, endpoint: Endpoint) -> str:
    remedies = {
        Kind.TRANSIENT: "Try again later.",
        Kind.UNREACHABLE: "Check that the server is running, the network and --base-url.",
        Kind.SILENT: "Check the server, or try again later.",
        Kind.GARBLED: "Check that --base-url is the address of the API, which often ends in /v1.",
        Kind.OFF_SCHEMA: "Try again, or choose another model.",
        Kind.AUTH: f"Check {endpoint.key_variable}.",
        Kind.BILLING: "Add credit or raise the account's limit, or use --model local.",
        Kind.NOT_FOUND: "Check the model's name and --base-url.",
        Kind.TOO_LONG: "Shorten the task, or choose a model with a larger context.",
        Kind.REFUSED: "Reword the task, or choose another model.",
        Kind.REJECTED: "Check the model's name and --base-url, or choose another model.",
    }
    if endpoint.provider == "ollama":
        remedies[Kind.UNREACHABLE] = "Start it with `ollama serve`, or check OLLAMA_HOST and --base-url."
        remedies[Kind.NOT_FOUND] = f"Fetch it with `ollama pull {endpoint.model}`."
    return remedies[kind]
