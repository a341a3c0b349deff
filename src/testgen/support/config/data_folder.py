"""The data folder, and what stands in for it inside an agent's sandbox, which lets only the project be written."""

import errno
import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from testgen.hook import task as hook

_REFUSALS = (errno.EROFS, errno.EACCES, errno.EPERM)


def user_home() -> Path:
    """`TESTGEN_HOME`, or the platform's folder. It is the one that hooks and the user's own terminal use."""
    return Path(hook.home())


def home() -> Path:
    """The folder of the database and the caches. A temporary one where the default cannot be written."""
    folder = user_home()
    if not os.environ.get("TESTGEN_HOME") and is_closed(folder):
        with suppress(OSError):
            spare = Path(tempfile.gettempdir(), f"testgen-home-{os.getuid()}")
            spare.mkdir(0o700, exist_ok=True)
            if not spare.is_symlink() and spare.stat().st_uid == os.getuid():
                return spare
    return folder


@cache
def is_closed(folder: Path) -> bool:
    """Whether writing there is refused. Only trying tells, since not every sandbox shows in the permissions."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        return error.errno in _REFUSALS
    return False
