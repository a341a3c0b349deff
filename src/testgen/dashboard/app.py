"""The routes. They are public: docs/dashboard.md lists them."""

import asyncio
import re
import secrets
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from testgen.dashboard import actions, live
from testgen.dashboard.answering import answer
from testgen.dashboard.fields import Query, read_form
from testgen.dashboard.live import Reader
from testgen.dashboard.pages.configs import configs_page
from testgen.dashboard.pages.evolution import evolution_page
from testgen.dashboard.pages.runs import run_page, runs_page
from testgen.dashboard.pages.tasks import task_page, tasks_page
from testgen.dashboard.pages.trials import trial_page, trials_page
from testgen.dashboard.rendering import compile_templates, render
from testgen.dashboard.tasks import all_work
from testgen.experiments.evolution.daemon import daemon_status
from testgen.store import Store, StoreError
from testgen.support.errors import InputError, TestGenError
from testgen.support.text import encoded

Submit = Callable[[Callable[[], str]], Future[str]]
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


def create_app(reader: Reader, token: str, submit: Submit, closing: threading.Event) -> ASGIApp:
    compile_templates()
    tasks, evolution = _page(reader, "tasks", tasks_page), _page(reader, "evolution", evolution_page)
    routes = [
        Route("/", lambda request: (evolution if _opens_on_evolution(reader, request) else tasks)(request)),
        Route("/tasks", tasks),
        Route("/tasks/{task_id}", _page(reader, "task", task_page)),
        Route("/evolution", evolution),
        Route("/runs", _page(reader, "runs", runs_page)),
        Route("/runs/{run_id}", _page(reader, "run", run_page)),
        Route("/configs", _page(reader, "configs", configs_page)),
        Route("/trials", _page(reader, "trials", trials_page)),
        Route("/trials/{trial_id}", _page(reader, "trial", trial_page)),
        Route("/events", _events(reader, closing)),
        Route("/actions/{name}", _actions(reader, submit), methods=["POST"]),
        Mount("/static", StaticFiles(packages=[("testgen.dashboard", "static")])),
    ]
    app = Starlette(routes=routes, exception_handlers={TestGenError: _explain, HTTPException: _explain})
    return RequestCheck(app, token)


def _opens_on_evolution(reader: Reader, request: Request) -> bool:
    """For whoever has evolved anything, and for one who has runs to look at and no task."""
    runs = reader.store().runs
    has_evolved = "model" in request.query_params or runs.any_by_evolution() or daemon_status().running
    return has_evolved or bool(runs.page(limit=1).items and not all_work())


def _page(
    reader: Reader, template: str, gather: Callable[[Store, Query], object]
) -> Callable[[Request], Response]:
    def endpoint(request: Request) -> Response:
        store, query = reader.store(), Query(dict(request.query_params) | request.path_params)
        return render(template, page=gather(store, query), query=query)

    return endpoint


def _events(reader: Reader, closing: threading.Event) -> Callable[[Request], Response]:
    def endpoint(request: Request) -> Response:
        after = request.headers.get("last-event-id") or request.query_params.get("after", "")
        feed = live.Feed(reader, Query({"after": after}).number("after"))
        return StreamingResponse(live.stream(feed, closing), media_type="text/event-stream")

    return endpoint


def _actions(reader: Reader, submit: Submit) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        name, form = request.path_params["name"], await read_form(request)
        if name == "answer":
            message = await asyncio.wrap_future(submit(partial(answer, reader.store(), form)))
        elif name in actions.CONTROLS:
            message = await run_in_threadpool(actions.CONTROLS[name], form)
        else:
            raise HTTPException(404, "There is no such action.")
        return PlainTextResponse(encoded(message))

    return endpoint


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    else:
        mistaken = isinstance(error, InputError) and not isinstance(error, StoreError)
        status, message = 400 if mistaken else 503, str(error)
    if request.method == "GET":
        return render("error", status, message=message, code=status)
    return PlainTextResponse(encoded(message), status)


class RequestCheck:
    """Keeps other web sites out. Every request passes here first, so no route can forget a check."""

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
