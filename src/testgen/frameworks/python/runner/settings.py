"""Read a project's pytest settings, and drop the options that would distort or slow a run."""

import argparse
import configparser
import functools
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from testgen.workspace.set_up import CONFIG_FILES, read_section

BLOCKED_PLUGINS = ("randomly", "sugar", "pretty", "pytest-testmon", "pytest_retry", "testgen")
"""Plugins that reorder, skip or repeat tests, or redraw the terminal, merely by being installed."""

_DROPPED = re.compile(
    r"--(no-)?cov(-[\w-]+)?|-n\w*|--(numprocesses|maxprocesses|dist|tx|max-worker-restart|looponfail|forked)"
    r"|--(exitfirst|maxfail|lf|last-failed|lfnf|last-failed-no-failures|ff|failed-first|nf|new-first)"
    r"|--(sw|stepwise)(-\w+)?|--random(ly|-order)[\w-]*|--(reverse|count|reruns[\w-]*|only-rerun|retries)"
    r"|--(testmon[\w-]*|pdb|trace|co|collect-only|strict-config|cache-clear|basetemp|rootdir|timeout[\w-]*)"
    r"|--(junit-?xml|html|self-contained-html|json-report[\w-]*|ctrf|report-log|force-sugar|instafail)"
    r"|--(tb|color|capture|durations(-min)?|verbose|quiet|showlocals|no-header|disable-(pytest-)?warnings)"
    r"|-[xvqsl]+|-[xvqsl]*r\w*"
)
_TAKES_VALUE = re.compile(
    r"--cov(-(report|config|fail-under|context|precision))?|-n|-r|--(numprocesses|maxprocesses|dist|tx|maxfail)"
    r"|--(max-worker-restart|lfnf|last-failed-no-failures|random\S*-(seed|bucket)|count|reruns(-delay)?|retries)"
    r"|--(only-rerun|basetemp|rootdir|timeout(-method)?|junit-?xml|html|json-report-file|ctrf|report-log)"
    r"|--(tb|color|capture|durations(-min)?)"
)
_DECIDES_OUTCOMES = re.compile(r"--(reruns[\w-]*|only-rerun|retries|timeout[\w-]*)")
"""These are dropped only to save time, so an exact run keeps them."""
_SEARCH_KEYS = ("testpaths", "python_files", "norecursedirs")
_HARMLESS_KEYS = frozenset(
    {"addopts", "doctest_optionflags", "markers", "minversion", "norecursedirs", "pythonpath", "testpaths"}
)


@dataclass(frozen=True)
class PytestSettings:
    file: str = ""
    options: tuple[str, ...] = ()
    """What is left of `addopts`."""
    simple: bool = True
    """Whether the direct path can honour all of it."""
    pythonpath: tuple[str, ...] = ()
    default_search: bool = True
    """Whether pytest looks for tests in a folder by its default rules."""
    testpaths: tuple[str, ...] = ()
    python_files: tuple[str, ...] = ("test_*.py", "*_test.py")
    norecursedirs: tuple[str, ...] | None = None


def find_settings(
    paths: Sequence[str],
    read: Callable[[str], bytes | None],
    flags: Sequence[str] = (),
    *,
    exact: bool = False,
) -> PytestSettings:
    """The settings that pytest would find for these paths, given these flags. `read` gives a workspace file."""
    named, flags = _take_config_flag(flags) if flags else ("", ())
    start = PurePosixPath(posixpath.commonpath(paths) if paths else ".")
    usual = (str(folder / name) for folder in (start, *start.parents) for name in CONFIG_FILES)
    found = (_parse(name, text) for name in ([named] if named else usual) if (text := read(name)) is not None)
    settings = next(filter(None, found), PytestSettings(named))
    options = (*_kept(settings.options, exact), *_kept(flags, exact))
    simple = settings.simple and set(options) <= {"--strict-markers", "--doctest-modules"}
    default_search = settings.norecursedirs is None and "--doctest-modules" not in options
    return replace(settings, options=options, simple=simple, default_search=default_search)


def _take_config_flag(flags: Sequence[str]) -> tuple[str, list[str]]:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-c", "--config-file", nargs="?", default="")
    known, rest = parser.parse_known_args(flags)
    return known.config_file or "", rest


@functools.lru_cache(maxsize=32)
def _parse(name: str, content: bytes) -> PytestSettings | None:
    try:
        values = read_section(posixpath.basename(name), content.decode("utf-8-sig"))
        if values is None:
            return None
        options = tuple(_words(values.get("addopts", "")))
        folder = posixpath.dirname(name)
        pythonpath = tuple(posixpath.join(folder, entry) for entry in _words(values.get("pythonpath", "")))
        lists = {key: tuple(_words(values[key])) for key in _SEARCH_KEYS if key in values}
    except (ValueError, TypeError, AttributeError, configparser.Error):
        return PytestSettings(name, simple=False)  # pytest says what is wrong with it
    return PytestSettings(name, options, values.keys() <= _HARMLESS_KEYS, pythonpath, True, **lists)


def _words(value: str | list[str]) -> list[str]:
    return shlex.split(value) if isinstance(value, str) else [str(word) for word in value]


def _kept(words: Sequence[str], exact: bool) -> Iterator[str]:
    awaits_value = False
    for word in words:
        if awaits_value and not word.startswith("-"):
            awaits_value = False
            continue
        name = word.partition("=")[0]
        dropped = _DROPPED.fullmatch(name) and not (exact and _DECIDES_OUTCOMES.fullmatch(name))
        awaits_value = bool(dropped and _TAKES_VALUE.fullmatch(word))
        if not dropped:
            yield word
