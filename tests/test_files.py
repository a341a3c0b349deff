import pytest

from testgen.support.errors import InputError
from testgen.support.files import read_json, read_text, write_atomic


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "a").write_bytes("café\r\nbar\r\n".encode(encoding))
    assert read_text(tmp_path / "a") == "café\nbar\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (bytes(range(256)), "not a text file"),
        (b"x" * 2_000_001, "limit"),
        (b"{", "not valid JSON"),
        (b"[" * 10**5, "deep"),
    ],
    ids=["binary", "huge", "broken", "deep"],
)
def test_an_unusable_file_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "a.json").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.json: .*{cause}"):
        read_json(tmp_path / "a.json")


def test_writing_keeps_the_mode_follows_a_link_and_leaves_nothing_behind(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "real").chmod(0o750)
    (tmp_path / "link").symlink_to("real")
    write_atomic(tmp_path / "link", "new")
    assert ((tmp_path / "real").read_text(), (tmp_path / "real").stat().st_mode & 0o777) == ("new", 0o750)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "real"]
