"""Where a task's private files are: in `TESTGEN_HOME` or, if a command could not write there, in the project.

An agent's sandbox lets its commands write only to the project and a temporary folder, while its hooks run outside.
So the choice cannot depend on who asks: once `.testgen/private/<key>/` exists, everybody uses it.
"""

import re
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path

from testgen.hook.task import IN_PROJECT, private_folder
from testgen.support.config.data_folder import is_closed, user_home
from testgen.support.errors import InputError
from testgen.support.files import write_atomic
from testgen.support.scratch import Scratch
from testgen.workspace.git import Git


def private_files(workspace: Path, key: str) -> Path:
    """The folder may not exist yet."""
    found, local = Path(private_folder(str(workspace), key)), workspace / IN_PROJECT / key
    if found == local:
        _refuse_planted(workspace)
    elif is_closed(user_home()) and not is_closed(local):
        _refuse_planted(workspace)
        _bring(found, local)
        return local
    return found


def _bring(earlier: Path, local: Path) -> None:
    """A task that the user began outside the sandbox keeps what it has."""
    if not (ignore := local.with_name(".gitignore")).exists():
        write_atomic(ignore, "*\n")
        local.parent.chmod(0o700)
    if earlier.is_dir():
        with Scratch(local.parent) as scratch:
            shutil.copytree(earlier, scratch / local.name, symlinks=True)
            with suppress(OSError):  # Another command was quicker.
                (scratch / local.name).rename(local)


@cache
def _refuse_planted(workspace: Path) -> None:
    """A clone or a pull request must not bring its own base, held-back cases or grants."""
    is_link = (workspace / IN_PROJECT).resolve() != workspace.resolve() / IN_PROJECT
    tracked = Git(workspace).ask("ls-files", "-z").lower()  # Some file systems ignore case.
    if is_link or re.search(rf"(^|\0)({re.escape(IN_PROJECT)}[/\0]|\.testgen\0)", tracked):
        raise InputError(
            f"{IN_PROJECT}: it is {'a link' if is_link else 'tracked by git'}, but only this checkout's own "
            f"commands may write a task's private files. Remove it, with `git rm -r {IN_PROJECT}`."
        )
