"""What a server's failure means, whichever provider reports it."""

import re
from enum import Enum
from typing import Any

_BILLING = re.compile(
    r"insufficient[_ ](quota|credits|funds|balance)|billing_|credit balance|exceeded your current quota"
    r"|spend(ing)?[_ ]limit|usage[_ ]limits?\b",
    re.IGNORECASE,
)
# Google words its per-minute limit like OpenAI's empty account.
_PASSING = re.compile(r"retry in \d|RetryInfo")
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|prompt is too long", re.IGNORECASE)
_STATUS_OF_TYPE = {
    "authentication_error": 401,
    "invalid_api_key": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "invalid_request_error": 400,
}


class Kind(Enum):
    """Each value says what happened, after the model's name."""

    TRANSIENT = "failed"
    UNREACHABLE = "cannot be reached"
    SILENT = "stopped answering"
    GARBLED = "sent something unreadable"
    OFF_SCHEMA = "did not keep to the reply's schema"
    AUTH = "did not accept the key"
    BILLING = "is out of credit"
    NOT_FOUND = "was not found"
    TOO_LONG = "cannot take a prompt this long"
    REFUSED = "refused to answer"
    REJECTED = "rejected the request"


class Fault(Exception):
    """One failed attempt. The retry policy decides whether it becomes a `ModelError`."""

    def __init__(self, kind: Kind, detail: str, retry_after: str | None = None) -> None:
        super().__init__(detail)
        self.kind = kind
        self.detail = detail
        self.retry_after = retry_after


def fault_from_body(body: Any, status: int | None = None, retry_after: str | None = None) -> Fault:
    """The fault in an error body. Inside a stream or under HTTP 200, the body says what the status is."""
    error = body.get("error", body) if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {"message": error}
    message = str(fields.get("message") or fields.get("detail") or "no reason given")
    if fields.get("param"):
        message += f" [{fields['param']}]"
    if isinstance(fields.get("metadata"), dict):  # OpenRouter keeps the provider's own words here
        message += f" {fields['metadata'].get('raw', '')}"
    labels = [str(fields.get(name)) for name in ("code", "type", "details")]
    if status is None or status < 400:
        status = _status_in(labels)
    detail = f"{message}; HTTP {status}" if status else message
    return Fault(_kind(status or 500, " ".join([message, *labels])), detail, retry_after)


def _status_in(labels: list[str]) -> int | None:
    for label in labels:
        if re.fullmatch(r"[45]\d\d", label):
            return int(label)
        if label in _STATUS_OF_TYPE:
            return _STATUS_OF_TYPE[label]
    return None


def _kind(status: int, text: str) -> Kind:
    if status == 402 or (_BILLING.search(text) and not _PASSING.search(text)):
        return Kind.BILLING
    if status in (401, 403):
        return Kind.AUTH
    if status == 404:
        return Kind.NOT_FOUND
    if status == 413 or (status != 429 and _TOO_LONG.search(text)):
        return Kind.TOO_LONG
    return Kind.TRANSIENT if status in (408, 409, 429) or status >= 500 else Kind.REJECTED
