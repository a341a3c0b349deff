"""Open a sandbox by name, or the best one that works here."""

import sys
from collections.abc import Callable

from testgen.sandbox import agents_own
from testgen.sandbox.base import Sandbox
from testgen.sandbox.bubblewrap import Bubblewrap
from testgen.sandbox.container import Container
from testgen.sandbox.landlock import Landlock, kernel_abi
from testgen.sandbox.seatbelt import Seatbelt
from testgen.sandbox.supervised import Unconfined
from testgen.support.errors import InputError, SandboxError

_BACK_ENDS: dict[str, Callable[[], Sandbox]] = {
    "bubblewrap": Bubblewrap,
    "landlock": lambda: Landlock(kernel_abi()),
    "seatbelt": Seatbelt,
    "docker": lambda: Container("docker"),
    "podman": lambda: Container("podman"),
    "none": Unconfined,
}
SANDBOX_NAMES = ("auto", *_BACK_ENDS)


def open_sandbox(name: str = "auto") -> Sandbox:
    """A sandbox that works on this machine. `auto` never settles for `none`."""
    if name == "auto":
        return _first_that_works(("seatbelt",) if sys.platform == "darwin" else ("bubblewrap", "landlock"))
    if "," in name:
        return _with_options(*name.split(","))
    if name not in _BACK_ENDS:
        raise InputError(f"There is no sandbox called {name!r}. Choose one of: {', '.join(SANDBOX_NAMES)}.")
    return _BACK_ENDS[name]()


def _with_options(name: str, *options: str) -> Sandbox:
    """Such as `podman,image=python:3.13,workspace=/app`."""
    given = {key.strip(): value.strip() for key, _, value in (option.partition("=") for option in options)}
    alias, image = given.pop("workspace", ""), given.pop("image", "")
    if not given and (not alias or alias.startswith("/")):
        if name in ("docker", "podman"):
            return Container(name, image, alias)
        if name == "bubblewrap" and not image:
            return Bubblewrap(alias)
    raise InputError(
        f"The sandbox {name!r} has no such options. "
        "bubblewrap takes workspace=/ABSOLUTE/PATH, and docker and podman take that and image=IMAGE."
    )


def _first_that_works(names: tuple[str, ...]) -> Sandbox:
    problems = ""
    for name in names:
        try:
            return _BACK_ENDS[name]()
        except SandboxError as error:
            problems += f"- {error}\n"
    remedy = "Or set TESTGEN_SANDBOX to `docker` or `podman`, or to `none` if this machine is disposable."
    if agents_own.surrounds_us():
        if agents_own.is_relied_on():
            return agents_own.AgentsOwn()
        remedy = agents_own.OFFER
    raise SandboxError(
        f"No sandbox works on this machine, so untrusted code was not run.\n{problems}{remedy}"
    )
