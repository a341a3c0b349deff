"""Change one function or constant of a module that is already loaded."""

from __future__ import annotations
import __future__

import ast
import contextlib
import gc
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from .channel import Message
from .surroundings import modules_from


class Swapper:
    def __init__(self, root: str, path: str) -> None:
        self._file = f"{root}/{path}"
        self._functions: dict[tuple[int, str], list[FunctionType]] = {}
        for value in gc.get_objects():
            if type(value) is FunctionType and value.__code__.co_filename == self._file:
                self._functions.setdefault(_identity(value.__code__), []).append(value)
        modules = modules_from(root).values()
        self._namespaces = [vars(module) for module in modules if module.__file__ == self._file]
        self._elsewhere = b"\n".join(_read(m.__file__) for m in modules if m.__file__ != self._file)

    def apply(self, swap: Message) -> bool:
        """False if the result could differ from importing the changed file."""
        try:
            return self._constant(swap) if swap["kind"] == "constant" else self._function(swap)
        except Exception:
            return False

    def _constant(self, swap: Message) -> bool:
        if swap["name"].encode() in self._elsewhere:
            return False  # another module may have read it already
        for namespace in self._namespaces:
            exec(self._compile(swap), namespace)
        return True

    def _function(self, swap: Message) -> bool:
        identity = (swap["line"], swap["name"])
        for live in self._functions.get(identity, []):
            if swap["kind"] == "default":
                _set_defaults(live, swap["source"])
            else:
                module = self._compile(swap, live.__code__.co_flags & __future__.annotations.compiler_flag)
                live.__code__ = next(code for code in _nested(module) if _identity(code) == identity)
        return True

    def _compile(self, swap: Message, flags: int = 0) -> CodeType:
        code: CodeType = compile(swap["source"], self._file, "exec", flags, dont_inherit=True)
        return code


def _set_defaults(live: FunctionType, source: str) -> None:
    """Only plain constants change, so that a shared default stays the same object."""
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef)
    signature = next(node for node in ast.walk(ast.parse(source)) if isinstance(node, kinds)).args
    if live.__defaults__:
        live.__defaults__ = tuple(map(_constant_or, signature.defaults, live.__defaults__))
    for argument, node in zip(signature.kwonlyargs, signature.kw_defaults):
        if live.__kwdefaults__ and isinstance(node, ast.Constant):
            live.__kwdefaults__[argument.arg] = node.value


def _constant_or(node: ast.expr, old: Any) -> Any:
    signed = isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant)
    return ast.literal_eval(node) if signed or isinstance(node, ast.Constant) else old


def _identity(code: CodeType) -> tuple[int, str]:
    return code.co_firstlineno, code.co_name


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _read(path: Any) -> bytes:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""
