"""Files travel in and out of an environment as archives, so the host never follows a link made inside."""

import base64
import binascii
import io
import os
import posixpath
import shutil
import tarfile
import time
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from testgen.support.errors import InputError, SandboxError
from testgen.tasks.layout import inside
from testgen.tasks.state import FOLDER
from testgen.workspace.listing import SKIPPED_NAMES

MAX_BYTES = 1_000_000_000
MAX_FILES = 100_000
LEFT_BEHIND = sorted(SKIPPED_NAMES - {FOLDER} | {".venv"})
"""Never copied out. A repository's settings can make the host's git run a program, and the rest are caches."""

Files = Mapping[str, Path | bytes]
"""By relative POSIX path. A path stands for that one file, link or empty folder."""


def tree(folder: Path, prefix: str = "") -> dict[str, Path]:
    """All that is in a folder, with links kept as links."""
    return {posixpath.join(prefix, path.relative_to(folder).as_posix()): path for path in _walk(folder)}


def pack(files: Files) -> str:
    """A gzipped tar archive in Base64. Bytes become executable files if they start as a script does."""
    buffer, size = io.BytesIO(), 0
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        for name, source in files.items():
            size += len(source) if isinstance(source, bytes) else source.lstat().st_size
            if size > MAX_BYTES:
                raise InputError(f"{name}: over {MAX_BYTES:,} bytes to copy in. Put large data in the image.")
            if isinstance(source, bytes):
                archive.addfile(_header(name, source), io.BytesIO(source))
            else:
                archive.add(source, name, recursive=False, filter=_anonymous)
    return base64.encodebytes(buffer.getvalue()).decode()


def unpack(text: str, folder: Path, origin: str) -> None:
    """Write an untrusted archive of the folder `origin` into a new folder: files, and links that stay inside."""
    folder.mkdir(parents=True)
    try:
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(text)), mode="r:gz") as archive:
            links = [
                link for member in _members(archive, origin) if (link := _write(archive, *member, folder))
            ]
    except (tarfile.TarError, binascii.Error, zlib.error, EOFError, KeyError, OSError, ValueError) as error:
        raise SandboxError(f"{origin} could not be copied out ({error}). Run the trial again.") from None
    _make_links(links, folder, origin)


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        yield from (Path(parent, name) for name in sorted([*folders, *files]))


def _header(name: str, content: bytes) -> tarfile.TarInfo:
    header = tarfile.TarInfo(name)
    header.size, header.mtime = len(content), int(time.time())
    header.mode = 0o755 if content.startswith(b"#!") else 0o644
    return header


def _anonymous(header: tarfile.TarInfo) -> tarfile.TarInfo | None:
    header.uid = header.gid = 0
    header.uname = header.gname = ""
    header.mode = header.mode & 0o777 | (0o700 if header.isdir() else 0o600)
    return None if header.isdev() else header


def _members(archive: tarfile.TarFile, origin: str) -> Iterator[tuple[tarfile.TarInfo, PurePosixPath]]:
    size = 0
    for number, member in enumerate(archive):
        size += archive.getmember(member.linkname).size if member.islnk() else member.size
        if size > MAX_BYTES or number > MAX_FILES:
            raise SandboxError(
                f"{origin} holds over {MAX_BYTES:,} bytes or {MAX_FILES:,} files. Keep large data elsewhere."
            )
        path = PurePosixPath(member.name)
        if path.parts and not path.is_absolute() and not {"..", *LEFT_BEHIND} & set(path.parts):
            yield member, path


def _write(
    archive: tarfile.TarFile, member: tarfile.TarInfo, path: PurePosixPath, folder: Path
) -> tuple[PurePosixPath, str] | None:
    """Links are only noted, so that nothing is written through one."""
    target = folder / path
    (target if member.isdir() else target.parent).mkdir(parents=True, exist_ok=True)
    if (member.isreg() or member.islnk()) and (content := archive.extractfile(member)):
        with target.open("wb") as file:
            shutil.copyfileobj(content, file)
        target.chmod(0o755 if member.mode & 0o100 else 0o644)
    return (path, member.linkname) if member.issym() else None


def _make_links(links: list[tuple[PurePosixPath, str]], folder: Path, origin: str) -> None:
    """Each is spelled anew as a plain way up and down, so no chain of them can climb out."""
    for path, destination in links:
        reached = posixpath.normpath(posixpath.join(origin, path.parent, destination))
        relative = posixpath.relpath(reached, origin)
        if inside(folder, relative) and not os.path.lexists(folder / path):
            (folder / path).symlink_to(posixpath.relpath(relative, path.parent))
