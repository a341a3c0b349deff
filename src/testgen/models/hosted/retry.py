"""The one retry policy. The SDKs' own retries are off: they repeat billing errors and miss broken streams."""

import random
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from typing import TypeVar

from testgen.models.concurrency import pause
from testgen.models.faults import Fault, Kind
from testgen.models.hosted.endpoint import Endpoint
from testgen.support.errors import ModelError
from testgen.support.events import Listener, Notice

T = TypeVar("T")

ATTEMPTS = {Kind.TRANSIENT: 5, Kind.UNREACHABLE: 2, Kind.SILENT: 2, Kind.GARBLED: 2}
FIRST_WAIT_SECONDS = 0.5
MAX_WAIT_SECONDS = 60
NOTICEABLE_SECONDS = 5
MAX_DETAIL_CHARS = 400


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
    printable = "".join(c if c.isprintable() else " " for c in endpoint.redact(fault.detail, shortest=4))
    detail = " ".join(printable.split())[:MAX_DETAIL_CHARS]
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
