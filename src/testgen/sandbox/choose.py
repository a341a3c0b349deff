"""Open a sandbox by name."""

from testgen.sandbox.base import Sandbox
from testgen.sandbox.bubblewrap import Bubblewrap

SANDBOX_NAMES = ("auto", "bubblewrap", "landlock", "seatbelt", "docker", "podman", "none")


def open_sandbox(name: str = "auto") -> Sandbox:
    return Bubblewrap()
