import base64
import io
import tarfile

import pytest

from testgen.experiments.trials.environments import archives
from testgen.experiments.trials.environments.archives import pack, tree, unpack
from testgen.support.errors import SandboxError


def archive(*entries):
    """Each entry is a name and either bytes or a link's target."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, content in entries:
            header = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                header.size = len(content)
                tar.addfile(header, io.BytesIO(content))
            else:
                header.type, header.linkname = tarfile.SYMTYPE, content
                tar.addfile(header)
    return base64.b64encode(buffer.getvalue()).decode()


def test_files_come_back_as_they_went(tmp_path):
    unpack(pack({"a b/é.txt": b"\0\xff", "run": b"#!/bin/sh\n"}), tmp_path / "out", "/app")
    assert (tmp_path / "out/a b/é.txt").read_bytes() == b"\0\xff"
    assert (tmp_path / "out/run").stat().st_mode & 0o100


def test_nothing_lands_or_points_outside(tmp_path):
    entries = [("../up", b"x"), (f"{tmp_path}/absolute", b"x"), (".git/config", b"x"), ("kept", b"x")]
    entries += [("host", str(tmp_path)), ("host/through", b"x"), ("climbs", "../.."), ("top", "/app")]
    entries += [
        ("chain", "d/up/../.."),
        ("d/up", "../d"),
        ("d/near", "/app/kept"),
    ]
    with pytest.raises(SandboxError):
        unpack(archive(*entries, ("kept/file", b"x")), tmp_path / "broken", "/app")
    unpack(archive(*entries), out := tmp_path / "out", "/app")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken", "out"]
    assert all(path.resolve().is_relative_to(out) for path in tree(out).values())
    assert ((out / "d/near").read_bytes(), (out / ".git").exists()) == (b"x", False)


def test_a_huge_workspace_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 10)
    with pytest.raises(SandboxError, match="holds over 10 bytes"):
        unpack(archive(("big", b"x" * 11)), tmp_path / "out", "/app")


@pytest.mark.parametrize(
    "text",
    ["not base64!", "AAAA", pack({"a": b"x" * 5000})[:60]],
    ids=["not base64", "not an archive", "cut short"],
)
def test_a_damaged_archive_is_an_error(text, tmp_path):
    with pytest.raises(SandboxError, match="could not be copied out"):
        unpack(text, tmp_path / "out", "/app")
