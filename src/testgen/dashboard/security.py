"""Keep other web sites out: of the pages, of the controls, and of what the browser loads."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# The name is what defeats DNS rebinding. Any port will do, because a tunnel may change it.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class RequestCheck:
    """Every request passes here first, so no route can forget a check."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._credential = app, f"Bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope["method"], Headers(scope=scope))
        app = PlainTextResponse(refusal, 403) if refusal else self._app
        await app(scope, receive, send_guarded)

    def _refusal(self, method: str, headers: Headers) -> str | None:
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return "The dashboard answers only as 127.0.0.1 or localhost. Open the URL that it printed."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "The dashboard does not answer pages of other sites."
        given = headers.get("authorization", "").encode()
        if method not in ("GET", "HEAD") and not secrets.compare_digest(given, self._credential):
            return "A change needs the token. Open the whole URL that `testgen dashboard` last printed."
        return None
