"""What the HTTP providers share: their shape, their client, and how its failures become faults."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import httpx2

from testgen.models.base import Reply, Request
from testgen.models.faults import Fault, Kind, fault_from_body
from testgen.models.hosted.endpoint import Endpoint

TIMEOUT = httpx2.Timeout(300, connect=4)
"""The read limit is on silence, not on the whole reply."""

Body = dict[str, Any]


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
