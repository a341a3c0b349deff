"""The Seatbelt back end, for macOS."""

import sys
from collections.abc import Sequence
from pathlib import Path

from testgen.sandbox.base import Command
from testgen.sandbox.entry import entry_argv
from testgen.sandbox.paths import VisiblePaths, view_of
from testgen.sandbox.supervised import Supervised, complaint, plan_for
from testgen.sandbox.supervisor.plan import Plan
from testgen.support.errors import SandboxError

_PROGRAM = "/usr/bin/sandbox-exec"
# Not /System as a whole: /System/Volumes/Data leads to the home folders.
_SYSTEM = (
    *("/bin", "/sbin", "/usr", "/opt/homebrew", "/opt/local", "/nix/store"),
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes"),
    *("/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Applications/Xcode.app"),
    *("/etc/group", "/etc/hosts", "/etc/localtime", "/etc/passwd", "/etc/protocols", "/etc/services"),
    *("/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/apache2/mime.types"),
    *("/var/db/dyld", "/var/db/timezone", "/var/select"),
)
_POLICY = """\
(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem ipc-posix-shm)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow file-read* file-write* file-map-executable (subpath (param "SCRATCH")))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local unix-socket (subpath (param "SCRATCH"))))
(allow network-outbound (remote unix-socket (subpath (param "SCRATCH"))))
"""
_SERVICE = '(allow network-outbound (remote tcp "localhost:{:d}"))\n'
_NETWORK = """\
(allow system-socket)
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.trustd.agent"))
"""


class Seatbelt(Supervised):
    """Denies everything that its profile does not allow."""

    name = "seatbelt"

    def __init__(self) -> None:
        if sys.platform != "darwin":
            raise SandboxError("Seatbelt exists only on macOS. Choose another sandbox.")
        if problem := complaint([_PROGRAM, "-p", "(version 1) (allow default)", "/usr/bin/true"]):
            raise SandboxError(
                f"Seatbelt does not work here ({problem}). It cannot start inside another sandbox."
            )

    def plan(self, command: Command) -> Plan:
        view = view_of(command, filter(Path.exists, map(Path, _SYSTEM)))
        confined = seatbelt_argv(view, command.services, command.network)
        return plan_for([*confined, *entry_argv(command)], command.limits)


def seatbelt_argv(view: VisiblePaths, services: Sequence[int] = (), network: bool = False) -> list[str]:
    """Paths go in as parameters, so that no name can change the profile's meaning."""
    readable = {f"READABLE_{index}": path for index, path in enumerate(view.readable)}
    rules = (f'(allow file-read* file-map-executable (subpath (param "{name}")))\n' for name in readable)
    parameters = (f"-D{name}={path}" for name, path in {"SCRATCH": view.scratch, **readable}.items())
    granted = _NETWORK if network else "".join(map(_SERVICE.format, services))
    return [_PROGRAM, "-p", _POLICY + "".join(rules) + granted, *parameters, "--"]
