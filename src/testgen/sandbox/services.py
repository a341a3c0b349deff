"""Services are TCP ports of this machine that the user has opened to the tests, such as a database's."""

import socket
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from testgen.sandbox.base import Command
from testgen.support.config import home
from testgen.support.config.data_folder import is_closed
from testgen.support.errors import SandboxError
from testgen.support.files import try_to_lock

_SECONDS = 1
_POLL_SECONDS = 0.05


def require_up(ports: Sequence[int]) -> None:
    """Only a refusal counts. A service that is slow to answer is up."""
    for port in ports:
        try:
            with suppress(TimeoutError):
                socket.create_connection(("127.0.0.1", port), _SECONDS).close()
        except PermissionError:
            raise SandboxError(
                f"--service {port}: this command may not connect to anything, as inside Codex's sandbox, so there "
                "is no result. Allow the agent the network, or let it run this command outside its sandbox."
            ) from None
        except OSError as error:
            raise SandboxError(
                f"--service {port}: the service at 127.0.0.1:{port} is down ({error.strerror}), so there is no "
                "result. Start it, or take the grant back with --service ''."
            ) from None


def cannot_limit(sandbox: str) -> SandboxError:
    return SandboxError(
        f"The {sandbox} sandbox cannot limit --service to one port of this machine, so nothing was run. "
        "Use --sandbox bubblewrap, or open the whole network with --network."
    )


@contextmanager
def take_turn(command: Command, while_waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Use the command's services while no other worker or TestGen does, and check that they lasted.

    Two runs against one database would each drop the other's tables.
    """
    with ExitStack() as held:
        for name in [*map(str, sorted(command.services)), *["network"] * command.network]:
            while not (lock := try_to_lock(_locks() / f"{name}.lock")):
                while_waiting()
                time.sleep(_POLL_SECONDS)
            held.enter_context(lock)
        yield
        require_up(command.services)


def _locks() -> Path:
    return Path(tempfile.gettempdir(), "testgen-services") if is_closed(home()) else home() / "services"
