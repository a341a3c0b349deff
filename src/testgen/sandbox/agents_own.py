"""Rely on the agent's own sandbox where TestGen's cannot start inside it, as Seatbelt cannot."""

from pathlib import Path

from testgen.sandbox.supervised import Unconfined
from testgen.support.config.data_folder import is_closed, user_home
from testgen.support.errors import InputError
from testgen.support.files import write_atomic

GIVES_UP = (
    "Tests can then do what the agent's own commands can: read your files, held-back cases included, change the "
    "project, and use what network the agent has. On macOS their memory and processes are not limited."
)
OFFER = (
    "This command seems to run in an agent's sandbox. The user can choose to rely on that one, by running "
    f"`testgen doctor --rely-on-agent` once in their own terminal. {GIVES_UP}"
)


class AgentsOwn(Unconfined):
    """Its name stays `none`: whatever is not risked without confinement is not risked here."""


def surrounds_us() -> bool:
    """Whether something keeps this command from writing to the user's folders, as every agent's sandbox does."""
    return is_closed(user_home()) or is_closed(Path.home())


def is_relied_on() -> bool:
    return _choice().is_file()


def rely_on(wanted: bool) -> None:
    if wanted and surrounds_us():
        raise InputError(
            "--rely-on-agent is the user's choice. Run it in a terminal, outside the agent's sandbox."
        )
    if wanted:
        write_atomic(_choice(), f"{GIVES_UP}\n")
    else:
        _choice().unlink(missing_ok=True)


def _choice() -> Path:
    return user_home() / "rely-on-agent"
