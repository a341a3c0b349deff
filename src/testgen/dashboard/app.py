"""The routes. They are public: docs/dashboard.md lists them."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from testgen.dashboard import actions, live
from testgen.dashboard.fields import Query, read_form
from testgen.dashboard.live import Reader
from testgen.dashboard.pages.configs import configs_page
from testgen.dashboard.pages.evolution import evolution_page
from testgen.dashboard.pages.runs import run_page, runs_page
from testgen.dashboard.pages.trials import trials_page
from testgen.dashboard.rendering import compile_templates, encoded, render
from testgen.dashboard.security import RequestCheck
from testgen.store import Store, StoreError
from testgen.support.errors import InputError, TestGenError

Submit = Callable[[Callable[[], str]], Future[str]]


def create_app(reader: Reader, token: str, submit: Submit, closing: threading.Event) -> ASGIApp:
    compile_templates()
    routes = [
        Route("/", _page(reader, "evolution", evolution_page)),
        Route("/runs", _page(reader, "runs", runs_page)),
        Route("/runs/{run_id}", _page(reader, "run", run_page)),
        Route("/configs", _page(reader, "configs", configs_page)),
        Route("/trials", _page(reader, "trials", trials_page)),
        Route("/events", _events(reader, closing)),
        Route("/actions/{name}", _actions(reader, submit), methods=["POST"]),
        Mount("/static", StaticFiles(packages=[("testgen.dashboard", "static")])),
    ]
    app = Starlette(routes=routes, exception_handlers={TestGenError: _explain, HTTPException: _explain})
    return RequestCheck(app, token)


def _page(
    reader: Reader, template: str, gather: Callable[[Store, Query], object]
) -> Callable[[Request], Response]:
    def endpoint(request: Request) -> Response:
        store, query = reader.store(), Query(dict(request.query_params) | request.path_params)
        seen = live.latest_id(store)  # taken first, so that the stream repeats whatever the page missed
        return render(template, page=gather(store, query), query=query, seen=seen)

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
            message = await asyncio.wrap_future(submit(partial(actions.answer, reader.store(), form)))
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
        return render("error", status, message=message, code=status, seen=None)
    return PlainTextResponse(encoded(message), status)
