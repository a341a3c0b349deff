import pytest

from testgen.support.errors import InputError
from testgen.support.files import decode, read_json, read_text, write_atomic


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "a").write_bytes("café\r\nbar\r\n".encode(encoding))
    assert read_text(tmp_path / "a") == "café\nbar\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("", "utf-8"),
        ("|✓|✗|✓|\n", "utf-8"),
        ("20°C ± 2 \ufffd\n", "utf-8"),
        ("naïve résumé – “quoted” €5\n", "cp1252"),
        ("x = 'ñ'\n", "cp1252"),
        ("リストの中央値を返す関数 median を書いてください。\n", "shift_jis"),
        ("编写一个函数，返回列表的中位数。\n", "gbk"),
        ("Напишите функцию, которая возвращает медиану.\n", "cp1251"),
    ],
)
def test_a_short_text_is_read_in_its_own_encoding(text, encoding):
    assert decode(text.encode(encoding), "task.md") == text


def test_one_bad_byte_spoils_only_itself():
    assert decode("café ".encode() + b"\xff\n", "task.md") == "café \ufffd\n"


@pytest.mark.parametrize(
    ("header", "encoding", "word"),
    [
        ("# -*- coding: latin-1 -*-\n", "latin-1", "Ã©"),
        ("#!python\n# coding=koi8-r\n", "koi8-r", "да"),
        ("", "utf-16", "é"),
        ("", "cp1252", "café"),
    ],
)
def test_python_keeps_its_strings_when_saved_again_as_utf_8(header, encoding, word):
    names = {}
    exec(decode(f"{header}word = '{word}'\n".encode(encoding), "witness.py").encode(), names)
    assert names["word"] == word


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
