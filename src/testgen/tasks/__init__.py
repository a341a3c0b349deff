"""Read tasks: descriptions, their examples, workspaces and task sets. Nothing here runs a task's code.

The readers that the manual names load on first use, because most commands need none and start-up time counts.
"""

from importlib import import_module

_MODULES = {
    "find_examples": "examples",
    "find_functions": "functions",
    "find_outputs": "paths",
    "find_prohibitions": "prohibitions",
    "guess_solution": "paths",
    "task_type": "kinds",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
