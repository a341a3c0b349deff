"""Move a process to another date and time zone, so that a result which depends on them shows it.

Chance needs no help: `random` takes a new seed in every fork. This file imports nothing of its package, because
`startup/sitecustomize.py` also runs it in each Python that a test starts.
"""

from __future__ import annotations

import importlib.util
import os
import sys
import time
from collections.abc import Callable
from typing import Any

VARIABLE = "TESTGEN_MOMENT"
_HOUR, _DAY = 3600, 24 * 3600
_MOMENTS = (
    (4201 * _DAY + 12.3 * _HOUR, "Asia/Kathmandu", "<+0545>-5:45"),
    (458 * _DAY + 23.2 * _HOUR, "Pacific/Pago_Pago", "<-11>11"),
    (1754 * _DAY + 16.1 * _HOUR, "Pacific/Kiritimati", "<+14>-14"),
)
"""Seconds ahead, and a zone by name and by rule. Ahead, since that is when a suite will run. With the present,
they spread evenly over the seasons, the week and the local day."""


def move(moment: int) -> None:
    """0 is here and now. Call it before the code under test is imported."""
    if not moment or hasattr(time, "testgen_moment"):
        return
    vars(time)["testgen_moment"] = moment
    os.environ[VARIABLE] = str(moment)
    ahead, zone, rule = _MOMENTS[(moment - 1) % len(_MOMENTS)]
    # A zone that the user gave is part of the project's set-up.
    os.environ.setdefault("TZ", zone if os.path.exists(f"/usr/share/zoneinfo/{zone}") else rule)
    time.tzset()
    if importlib.util.find_spec("time_machine"):
        # It rewrites the built-in clocks in memory, and would crash on finding others in their place.
        importlib.import_module("time_machine").travel(time.time() + ahead).start()
    else:
        _replace_clocks(ahead)


class _Unbound:
    """Like a built-in function, it does not become a method when a class keeps it."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.__name__ = self.__qualname__ = name
        self.__module__, self._function = "time", function

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    def __reduce__(self) -> str:
        return self.__name__


def _replace_clocks(ahead: float) -> None:
    import datetime
    import gc

    real = dict(vars(time))

    def seconds(given: float | None = None) -> float:
        return real["time"]() + ahead if given is None else given

    clocks: dict[str, Callable[..., Any]] = {
        "time": seconds,
        "time_ns": lambda: real["time_ns"]() + int(ahead * 1e9),
        "gmtime": lambda at=None: real["gmtime"](seconds(at)),
        "localtime": lambda at=None: real["localtime"](seconds(at)),
        "ctime": lambda at=None: real["ctime"](seconds(at)),
        "asctime": lambda at=None: real["asctime"](at or real["localtime"](seconds())),
        "strftime": lambda form, at=None: real["strftime"](form, at or real["localtime"](seconds())),
    }
    vars(time).update({name: _Unbound(name, clock) for name, clock in clocks.items()})

    def now(cls: Any, tz: Any = None) -> Any:
        return cls.fromtimestamp(seconds(), tz)

    def utcnow(cls: Any) -> Any:
        return cls.fromtimestamp(seconds(), datetime.timezone.utc).replace(tzinfo=None)

    def today(cls: Any) -> Any:
        return cls.fromtimestamp(time.time())

    # The classes are changed in place. A subclass would show in types, reprs, pickles and database adapters.
    for kind, method in ((datetime.datetime, now), (datetime.datetime, utcnow), (datetime.date, today)):
        gc.get_referents(vars(kind))[0][method.__name__] = classmethod(method)
    vars(sys).get("_clear_internal_caches", vars(sys).get("_clear_type_cache", bool))()
