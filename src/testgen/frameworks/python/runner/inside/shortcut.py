"""Pick out the collected tests for which pytest's protocol would do nothing but call them."""

from __future__ import annotations

import inspect
from typing import Any

import pytest

from .cases import PlainCase
from .warming import direct_path_is_safe

_HOOKS = ("protocol", "setup", "call", "teardown", "makereport")


def plain_cases(items: list[pytest.Item], root: str, blocked_plugins: list[str]) -> dict[str, PlainCase]:
    if not items or not direct_path_is_safe(blocked_plugins) or _project_intervenes(items[0].config, root):
        return {}
    return {item.nodeid: _case(item) for item in items if _is_plain(item)}


def _project_intervenes(config: pytest.Config, root: str) -> bool:
    hooks = [
        config.hook.pytest_pyfunc_call,
        *(getattr(config.hook, f"pytest_runtest_{name}") for name in _HOOKS),
    ]
    files = (inspect.getfile(found.function) for hook in hooks for found in hook.get_hookimpls())
    filters = [*config.getini("filterwarnings"), *config.getoption("pythonwarnings")]
    return any(file.startswith(root) for file in files) or any(
        not entry.startswith("ignore") for entry in filters
    )


def _is_plain(item: Any) -> bool:
    """No fixture, which includes set-up methods, and no mark but a direct `parametrize`."""
    if type(item) is not pytest.Function or inspect.iscoroutinefunction(item.obj):
        return False
    marks = list(item.iter_markers())
    direct = all(
        mark.name == "parametrize" and len(mark.args) < 3 and not mark.kwargs.get("indirect")
        for mark in marks
    )
    return direct and set(item.fixturenames) == set(_arguments(item)) and not _has_fixture_parameters(item)


def _has_fixture_parameters(item: Any) -> bool:
    spelt = (mark.args[0] if mark.args else mark.kwargs["argnames"] for mark in item.iter_markers())
    names = {
        name.strip() for names in spelt for name in (names.split(",") if isinstance(names, str) else names)
    }
    return names != set(_arguments(item))


def _arguments(item: Any) -> dict[str, Any]:
    return dict(item.callspec.params) if hasattr(item, "callspec") else {}


def _case(item: Any) -> PlainCase:
    return PlainCase(item.obj, None, _arguments(item), None, None)
