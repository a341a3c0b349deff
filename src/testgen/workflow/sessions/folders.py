"""Find sessions in any of the layouts, and make new ones in the layout that the project uses."""

import difflib
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from testgen.support.errors import InputError
from testgen.support.files import write_atomic
from testgen.support.text import timestamp
from testgen.workflow.sessions.session import ARCHIVES, RECORD, Document, Session, unlinked

PREFIX = "WFS-"
_MARKER = ".active-"
_LIVE = ("active", "sessions", "")
_MAX_ID_BYTES = 230  # a file name holds 255, and the marker's adds to the id


class Sessions:
    """The `.workflow/` folder of a project."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.folder = unlinked(self.root / ".workflow", self.root)

    @classmethod
    def around(cls, start: Path) -> "Sessions":
        """Those of the nearest folder that has any, within the same repository."""
        start = start.resolve()
        repository = next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), start)
        candidates = (folder for folder in (start, *start.parents) if folder.is_relative_to(repository))
        return cls(next((folder for folder in candidates if os.path.lexists(folder / ".workflow")), start))

    def ids(self) -> list[str]:
        return sorted({name for place in (*_LIVE, *ARCHIVES) for name in self._names(place)})

    def all(self) -> list[Session]:
        """Those that can be opened."""
        found = []
        for name in self.ids():
            try:
                found.append(self.open(name))
            except InputError:
                continue
        return found

    def open(self, name: str) -> Session:
        id = session_id(name)
        paths = (self.folder / place / id for place in (*_LIVE, *ARCHIVES))
        if folders := tuple(unlinked(path, self.root) for path in paths if path.is_dir()):
            return Session(id, self.root, folders)
        close = difflib.get_close_matches(id, self.ids(), 1, 0.7)
        remedy = "`testgen workflow status` lists them." if self.ids() else "Start from git with --since REF."
        raise InputError(
            f"{id}: session not found in {self.folder}. {f'Did you mean {close[0]}?' if close else remedy}"
        )

    def marked(self) -> list[str]:
        names = (path.name for path in self.folder.glob(f"{_MARKER}*"))
        return sorted(name.removeprefix(_MARKER) for name in names)

    def is_active(self, session: Session) -> bool:
        """An archived session never is, whatever it says."""
        in_active = session.folders[0].parent == self.folder / "active"
        return not session.archived and (in_active or session.id in self.marked())

    def active(self) -> Session:
        candidates = [session for session in self.all() if self.is_active(session)]
        unfinished = [s for s in candidates if s.record.get("status") != "completed"] or candidates
        chosen = [session for session in unfinished if session.id in self.marked()] or unfinished
        if not chosen:
            raise InputError(
                "No session is active here. Name one with --session, or make one with "
                "`testgen workflow test-gen` or `testgen workflow plan`."
            )
        if chosen[1:]:
            names = ", ".join(session.id for session in chosen)
            raise InputError(f"Several sessions are active: {names}. Name one with --session.")
        return chosen[0]

    def choose(self, name: str | None) -> Session:
        """A session to write in: the one named, or else the active one."""
        session = self.active() if name is None else self.open(name)
        if session.archived:
            raise InputError(f"{session.id}: it is archived. Move its folder out of the archives to go on.")
        return session

    def create(self, name: str, fields: Document, beside: Session | None = None) -> Session:
        """A new, active session. If the id is taken, a number is added."""
        taken = set(self.ids())
        id = session_id(
            next(n for n in (name if k == 1 else f"{name}-{k}" for k in count(1)) if n not in taken)
        )
        place = beside.folders[0].parent if beside and not beside.archived else self._place()
        session = Session(id, self.root, (place / id,))
        try:
            session.update(
                RECORD, {"session_id": id, **fields, "status": "planning", "created_at": timestamp()}
            )
            self.activate(session)
        except InputError as error:
            raise InputError(f"{id}: the session cannot be created. {error}") from None
        return session

    def activate(self, session: Session) -> None:
        write_atomic(unlinked(self.folder / f"{_MARKER}{session.id}", self.root), "")
        for other in set(self.marked()) - {session.id}:
            (self.folder / f"{_MARKER}{other}").unlink(missing_ok=True)

    def _place(self) -> Path:
        in_use = [place for place in _LIVE if any(self._names(place))]
        empty = [place for place in _LIVE if (self.folder / place).is_dir()]
        return self.folder / next(iter(in_use + empty), "")

    def _names(self, place: str) -> Iterator[str]:
        folder = self.folder / place
        if not folder.is_symlink():
            yield from (path.name for path in folder.glob(f"{PREFIX}*") if path.is_dir())


def session_id(text: str) -> str:
    """An id is one file name, so that it cannot lead anywhere else."""
    name = text.strip()
    is_plain = (
        name.isprintable() and not any(mark in name for mark in ("/", "\\")) and name[:1] not in ("", ".")
    )
    if not is_plain or len(name.encode()) > _MAX_ID_BYTES:
        raise InputError(
            f"{text[:300]!r} is not a session id. Give a name such as WFS-user-auth, "
            f"with no path in it and at most {_MAX_ID_BYTES} bytes."
        )
    return PREFIX + (name[len(PREFIX) :] if name.upper().startswith(PREFIX) else name)
