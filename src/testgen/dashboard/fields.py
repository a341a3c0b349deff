"""What a request says: its query, or the JSON object that it posts."""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlencode

from starlette.requests import Request

from testgen.experiments.evolution.daemon import daemon_status
from testgen.experiments.evolution.plan import SearchPlan
from testgen.models.names import split_name
from testgen.store import VETTING, Store
from testgen.support.config import load_settings
from testgen.support.errors import InputError

PAGE_SIZE = 50
_MAX_FORM_BYTES = 200_000
Choice = TypeVar("Choice", bound=str)


@dataclass(frozen=True)
class Query:
    """A value that is missing or malformed reads as None, so a mistyped address still shows a page."""

    values: Mapping[str, str]

    def text(self, name: str) -> str | None:
        return self.values.get(name, "").strip() or None

    def number(self, name: str) -> int | None:
        text = self.text(name) or ""
        return int(text) if re.fullmatch(r"[0-9]{1,12}", text) else None

    def choice(self, name: str, choices: Collection[Choice]) -> Choice | None:
        return next((choice for choice in choices if choice == self.text(name)), None)

    def offset(self) -> int:
        """How many rows come before the page that is asked for."""
        return ((self.number("page") or 1) - 1) * PAGE_SIZE

    def link(self, **changes: object) -> str:
        """This query with some values changed. None removes one."""
        return "?" + urlencode({name: value for name, value in {**self.values, **changes}.items() if value})


@dataclass(frozen=True)
class Pager:
    total: int
    offset: int

    @property
    def number(self) -> int:
        return self.offset // PAGE_SIZE + 1

    @property
    def pages(self) -> int:
        return max(1, -(-self.total // PAGE_SIZE))

    @property
    def end(self) -> int:
        return min(self.offset + PAGE_SIZE, self.total)


async def read_form(request: Request) -> Query:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_FORM_BYTES:
            raise InputError(f"The request is over {_MAX_FORM_BYTES:,} bytes. Send less.")
    try:
        form = json.loads(body or b"{}")
    except (ValueError, RecursionError):
        form = None
    if not isinstance(form, dict) or not all(isinstance(value, str | int | float) for value in form.values()):
        raise InputError(
            'The request is not a JSON object of text and numbers. Write it like {"model": "local"}.'
        )
    return Query({name: str(value) for name, value in form.items()})


def known_models(store: Store) -> list[str]:
    """Configurations are kept for each model. The first is that of the search in progress, or of the latest run."""
    daemon, latest = daemon_status(), [run.model for run in store.runs.page(limit=1).items]
    usual = SearchPlan(settings=load_settings(Path.cwd())).model
    configured = [best.model for best in store.configs.bests()]
    models = [daemon.model if daemon.running else None, *latest, usual, *configured, daemon.model]
    return list(dict.fromkeys(filter(None, models)))


def shown_model(store: Store, query: Query) -> tuple[str, list[str]]:
    """The one that is asked for, even if it has no record, and all that there are to choose from."""
    models, asked = known_models(store), query.text("model")
    if asked and asked not in models:
        with suppress(InputError):
            if asked != VETTING:
                split_name(asked)
            models.append(asked)
    return query.choice("model", models) or models[0], models
