import pytest

from tests.support import write_files
from tests.support.running import open_runner


@pytest.fixture(scope="session")
def runner(tmp_path_factory):
    """One warm worker, which every test that needs no project of its own shares."""
    root = write_files(tmp_path_factory.mktemp("shared"), {"data/input.txt": "original"})
    with open_runner(root) as shared:
        yield shared
