import sys

import pytest

from tests.support.sandboxes import OLDEST_LANDLOCK, back_end, python_command

BACK_ENDS = [
    *(["seatbelt"] if sys.platform == "darwin" else ["bubblewrap", "landlock", OLDEST_LANDLOCK]),
    "none",
    pytest.param("podman", marks=pytest.mark.slow),
    pytest.param("docker", marks=[pytest.mark.slow, pytest.mark.docker]),
]


@pytest.fixture(scope="session", params=BACK_ENDS)
def back_end_name(request):
    return request.param


@pytest.fixture(scope="session")
def sandbox(back_end_name, tmp_path_factory):
    with back_end(back_end_name, tmp_path_factory.mktemp("image")) as opened:
        yield opened


@pytest.fixture
def confining(sandbox):
    if sandbox.name == "none":
        pytest.skip("`none` confines nothing")


@pytest.fixture
def scratch(tmp_path):
    folder = tmp_path / "scratch"
    folder.mkdir()
    return folder


@pytest.fixture
def python(sandbox, scratch):
    """Run Python source in the sandbox."""

    def run(source, *arguments, **options):
        return sandbox.run(python_command(source, scratch, *arguments, **options))

    return run
