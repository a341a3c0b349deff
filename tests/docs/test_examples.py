"""The examples that need a download are at least well formed."""

from tests.docs.pages import ROOT


def test_the_django_diffs_hold_only_text():
    diffs = list(ROOT.glob("examples/django_bug/*/*.diff"))
    assert diffs
    assert [path.name for path in diffs if "Binary files" in path.read_text()] == []
