"""Run one probe, and describe all that a caller could see of it. `results.py` reads the description."""

from __future__ import annotations

import collections.abc
import contextlib
import dis
import enum
import functools
import hashlib
import importlib
import inspect
import io
import itertools
import json
import os
import re
import signal
import sys
import time
import types
import warnings
from typing import Any

_RAISE = dis.opmap["RAISE_VARARGS"]
_ABOUT_THE_VALUE = (ArithmeticError, LookupError, ValueError, StopIteration)
_ABOUT_THE_MACHINE = (OSError, RecursionError, MemoryError, OverflowError)
_PLAIN = (type(None), bool, int, float, str, bytes)
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_MAX_PARTS, _MAX_ITEMS, _MAX_DEPTH, _MAX_OBJECT_DEPTH, _MAX_TEXT, _MAX_REPLY = 150, 40, 6, 2, 120, 9000
_MAX_LINES = 30_000
"""A probe that runs more is taken to hang. Unlike a clock, this gives the same answer on a busy machine."""
_SECONDS_ALONE, _MAX_LINES_ALONE = 1, 50 * _MAX_LINES
_now = time.monotonic


class _MissingError(Exception):
    """This version has no such function."""


class _TooLong(BaseException):
    """Not an Exception, so that `except Exception` in the project lets it through."""


class Prober:
    def __init__(self, brief: dict[str, Any]) -> None:
        self._brief, self._root = brief, os.getcwd() + os.sep
        self._slept: list[Any] = []
        self._found: dict[str, Any] = {}
        self._lines: set[int] = set()
        self._room = self._lines_left = 0
        self._tracers = {self._root + path: self._tracer(first) for path, first in brief["files"].items()}
        self._wanted = set(brief["lines"])
        sys.path += [self._root + folder for folder in brief["folders"]]
        warnings.simplefilter("ignore")
        time.sleep = self._slept.append
        if brief["django"]:
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", brief["django"])
            with contextlib.suppress(Exception):
                importlib.import_module("django").setup()
        for module in brief["modules"]:  # now, since a probe has little time
            with contextlib.suppress(Exception, SystemExit):
                self.find(f"{module}:")

    def find(self, target: str) -> Any:
        """What `module:Qualified.name` stands for."""
        if target not in self._found:
            module, _, name = self._brief["moved"].get(target, target).partition(":")
            if module in self._brief["gone"]:
                raise _MissingError
            found = self._import(module)
            try:
                self._found[target] = functools.reduce(getattr, filter(None, name.split(".")), found)
            except AttributeError:
                raise _MissingError from None
        return self._found[target]

    def _import(self, module: str) -> Any:
        if module not in self._found:
            try:
                self._found[module] = importlib.import_module(module)
            except (Exception, SystemExit) as error:
                self._found[module] = error
        if isinstance(self._found[module], BaseException):
            raise self._found[module].with_traceback(None)
        return self._found[module]

    def constants(self, target: str) -> list[Any]:
        """The numbers and texts within a value, however it was worked out."""
        waiting, found = [self.find(target)], []
        for value in itertools.islice(waiting, 2000):
            if type(value) in (int, float, str):
                found += [value] * (len(repr(value)) <= 60)
            elif type(value).__name__ == "Decimal":
                found.append(float(value))
            elif isinstance(value, re.Pattern):
                tokens = re.findall(r"[0-9]+|\w+|\W", str(value.pattern))
                waiting += [*tokens, *(int(token) for token in tokens if token.isascii() and token.isdigit())]
            elif isinstance(value, dict):
                waiting += [*value, *value.values()]
            elif isinstance(value, (list, tuple)):
                waiting += value
            elif isinstance(value, (set, frozenset)):
                waiting += sorted(value, key=repr)
        found = list(dict.fromkeys(found))
        while len(repr(found)) > _MAX_REPLY:
            del found[-20:]
        return found

    def alone(self, steps: list[Any]) -> str:
        """In a process of its own, so that no earlier probe has left anything behind."""
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(_SECONDS_ALONE)
                os.write(writing, self.run(steps, _MAX_LINES_ALONE).encode())
            finally:
                os._exit(0)
        os.close(writing)
        with open(reading, encoding="ascii") as pipe:
            reply = pipe.read()
        os.waitpid(child, 0)
        return reply

    def run(self, steps: list[Any], most_lines: int = _MAX_LINES) -> str:
        """Each step is a target, and a function that makes its arguments."""
        if _now() > self._brief["deadline"]:
            return json.dumps(["late", {}, [], 0])
        seen: dict[str, Any] = {}
        self._lines.clear()
        self._lines_left = most_lines
        streams = sys.stdout, sys.stderr
        sys.settrace(lambda frame, *_: self._tracers.get(frame.f_code.co_filename))
        try:
            ending = self._steps(steps, seen)
        except _TooLong:
            ending = "hung"
        finally:
            sys.settrace(None)
            sys.stdout, sys.stderr = streams
        ending = "hung" if self._lines_left < 0 else ending
        lines, route = sorted(self._lines & self._wanted), hash(frozenset(self._lines))
        while len(repr(reply := json.dumps([ending, seen, lines, route]))) > _MAX_REPLY and any(
            seen.values()
        ):
            seen[max(seen, key=lambda label: len(repr(seen[label] or "")))] = None
        return reply

    def _steps(self, steps: list[Any], seen: dict[str, Any]) -> str:
        first = None
        for number, (target, make_arguments) in enumerate(steps):
            sys.stdout, sys.stderr = printed, _ = io.StringIO(), io.StringIO()
            self._slept.clear()
            try:
                result, given = self._call(first, target, make_arguments)
                first = first if number else result
                is_receiver = not number and any(later.startswith(".") for later, _ in steps)
                seen[f"{number} result"] = None if is_receiver else self._whole(result, consume=True)
            except _MissingError:
                return "missing"
            except (Exception, SystemExit) as error:
                seen[f"{number} result"] = ["raises", type(error).__name__]
                is_loading = any(error is found for found in self._found.values())
                return "unloaded" if is_loading else self._ending(error)
            seen[f"{number} printed"] = self._text(repr(printed.getvalue()))
            seen[f"{number} slept"] = self._whole(self._slept)
            seen.update({f"{number} {name}": self._whole(v) for name, v in given if type(v) not in _PLAIN})
        if steps[-1][0].startswith("."):
            seen[f"{len(steps) - 1} state"] = self._whole(first)
        return "returned"

    def _call(self, receiver: Any, target: str, make_arguments: Any) -> tuple[Any, list[tuple[Any, Any]]]:
        if not target.startswith("."):
            function = self.find(target)
        elif hasattr(type(receiver), target[1:]) or hasattr(receiver, target[1:]):
            function = getattr(receiver, target[1:])
        else:
            raise _MissingError
        if make_arguments is None:
            return function, []
        positional, named = make_arguments()
        result = function(*positional, **named)
        if inspect.iscoroutine(result):
            result = importlib.import_module("asyncio").run(result)
        return result, [*enumerate(positional, 1), *named.items()]

    def _ending(self, error: BaseException) -> str:
        """Whether the project meant to raise this and, if it did not, what the error is about."""
        last: Any = error.__traceback__
        while last.tb_next:
            last = last.tb_next
        code = last.tb_frame.f_code
        if self._is_own(code.co_filename) and code.co_code[last.tb_lasti] == _RAISE:
            return "raised"
        if isinstance(error, SystemExit):
            return "raised"
        if isinstance(error, _ABOUT_THE_MACHINE):
            return "surroundings"
        if isinstance(error, _ABOUT_THE_VALUE):
            return "stumbled"
        return "misfit" if type(error).__module__ == "builtins" else "surroundings"

    def _tracer(self, first: int) -> Any:
        add = self._lines.add

        def on_line(frame: types.FrameType, event: str, argument: object) -> Any:
            add(first + (frame.f_lineno or 0))
            self._lines_left -= 1
            if self._lines_left < 0:
                raise _TooLong
            return on_line

        return on_line

    def _is_own(self, file: object) -> bool:
        return isinstance(file, str) and file.startswith(self._root) and "-packages/" not in file

    def _whole(self, value: Any, *, consume: bool = False) -> Any:
        self._room = _MAX_PARTS
        if consume and isinstance(value, collections.abc.Iterator):
            return ["iter", self._describe(list(itertools.islice(value, _MAX_ITEMS)), 0, 0)]
        try:
            return self._describe(value, 0, 0)
        except Exception:
            return None

    def _describe(self, value: Any, depth: int, objects: int) -> Any:
        """A text, a list that begins with its kind, or None for what is not looked at."""
        self._room -= 1
        if self._room < 0 or depth > _MAX_DEPTH:
            return None
        if isinstance(value, enum.Enum):
            return f"{type(value).__name__}.{value.name}"
        if isinstance(value, types.ModuleType):
            return "fine"
        if isinstance(value, float):
            return ["float", float.__repr__(value)]
        for kind in _PLAIN:
            if isinstance(value, kind):
                return self._text(vars(kind)["__repr__"](value))
        if isinstance(value, (dict, list, tuple, set, frozenset)):
            return self._collection(value, depth + 1, objects)
        if callable(value) and isinstance(
            value, (type, types.FunctionType, types.MethodType, functools.partial)
        ):
            return f"<class {value.__name__}>" if isinstance(value, type) else "<function>"
        if isinstance(value, collections.abc.Iterator):
            return "<iterator>"
        if isinstance(value, types.SimpleNamespace) or self._own_classes(type(value)):
            return self._object(value, depth + 1, objects + 1) if objects < _MAX_OBJECT_DEPTH else None
        return self._text(repr(value))

    def _collection(self, value: Any, depth: int, objects: int) -> Any:
        if isinstance(value, dict):
            pairs = sorted(((self._text(repr(k)), v) for k, v in value.items()), key=lambda pair: pair[0])
            entries = {key: self._describe(item, depth, objects) for key, item in pairs[:_MAX_ITEMS]}
            return ["dict", entries, len(pairs)]
        kind = "list" if isinstance(value, list) else "tuple" if isinstance(value, tuple) else "set"
        items = sorted(value, key=repr) if kind == "set" else list(value)
        shown = items if len(items) <= _MAX_ITEMS else items[: _MAX_ITEMS // 2] + items[-_MAX_ITEMS // 2 :]
        return [kind, [self._describe(item, depth, objects) for item in shown], len(items)]

    def _object(self, value: Any, depth: int, objects: int) -> Any:
        """What is public of it. The rest is the refactor's to change."""
        members = {
            name: member for kind in self._own_classes(type(value)) for name, member in vars(kind).items()
        }
        readable = (property, functools.cached_property, types.MemberDescriptorType)
        names = {*getattr(value, "__dict__", ()), *(n for n, m in members.items() if isinstance(m, readable))}
        readers: dict[str, Any] = {
            f".{name}": functools.partial(getattr, value, name) for name in sorted(names) if name[0] != "_"
        }
        for name, reader in (
            ("__str__", str),
            ("__repr__", repr),
            ("__len__", len),
            ("__iter__", _first_items),
        ):
            if self._is_own(getattr(getattr(members.get(name), "__code__", None), "co_filename", None)):
                readers[f".{name}()"] = functools.partial(reader, value)
        parts = {}
        for name, reader in readers.items():
            try:
                parts[name] = self._describe(reader(), depth, objects)
            except Exception as error:
                parts[name] = (
                    ["raises", type(error).__name__] if self._ending(error) != "surroundings" else None
                )
        name = type(value).__name__
        return ["object", parts, "" if name[0] == "_" or name in self._brief["renamed"] else name]

    def _own_classes(self, kind: type) -> list[type]:
        files = ((each, getattr(sys.modules.get(each.__module__), "__file__", None)) for each in kind.__mro__)
        return [each for each, file in files if self._is_own(file)][::-1]

    def _text(self, text: str) -> str:
        text = _ADDRESS.sub("", text).replace(self._root[:-1], ".")
        if len(text) <= _MAX_TEXT:
            return text
        digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:6]
        return f"{text[:60]}...{text[-20:]} ({len(text)} characters, {digest})"


def _first_items(value: Any) -> list[Any]:
    return list(itertools.islice(value, _MAX_ITEMS))
