"""Send imports of the project, however it is installed, to the copy. Every Python in the sandbox runs this first."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing typing would slow down every subprocess of every test
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec


class CopyFinder:
    """Outranks installed copies, and the import hooks of editable installs, which name the real checkout."""

    def __init__(self, places: dict[str, str]) -> None:
        self._places = places

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        place = self._places.get(name)
        if place is None:
            return None
        from importlib.machinery import ModuleSpec, all_suffixes
        from importlib.util import spec_from_file_location

        stems = (os.path.join(place, "__init__"), place)
        for file in (stem + suffix for stem in stems for suffix in all_suffixes()):
            if os.path.isfile(file):
                return spec_from_file_location(name, file)
        if not os.path.isdir(place):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        namespace = ModuleSpec(name, None, is_package=True)
        namespace.submodule_search_locations = [place]
        return namespace


def _lines(variable: str) -> list[str]:
    return [line for line in os.environ.get(variable, "").split("\n") if line]


def _redirect() -> None:
    stale = _lines("TESTGEN_STALE_PATHS")
    kept = [entry for entry in sys.path if entry not in stale]
    # Like an install, the copy comes after the standard library; it outranks any installed release.
    first = next((i for i, entry in enumerate(kept) if entry.endswith("-packages")), len(kept))
    sys.path[:] = [*kept[:first], *_lines("TESTGEN_COPY_PATHS"), *kept[first:], *_lines("TESTGEN_BORROWED")]
    places = dict(line.split("=", 1) for line in _lines("TESTGEN_COPY_MODULES"))
    if places:
        sys.meta_path.insert(0, CopyFinder(places))


def _run_shadowed() -> None:
    """Some interpreters finish setting themselves up in a sitecustomize of their own."""
    for entry in sys.path:
        file = os.path.join(entry, "sitecustomize.py")
        if file != __file__ and os.access(file, os.R_OK):
            with open(file, "rb") as source:
                exec(compile(source.read(), file, "exec"), {"__name__": __name__, "__file__": file})
            return


def _keep_the_moment() -> None:
    """A Python that a test starts lives at the same date as the test."""
    if moment := os.environ.get("TESTGEN_MOMENT"):
        from runpy import run_path

        run_path(os.path.join(os.path.dirname(os.path.dirname(__file__)), "moments.py"))["move"](int(moment))


_redirect()
_run_shadowed()
_keep_the_moment()
