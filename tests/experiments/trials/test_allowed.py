import shlex

import pytest

from testgen.experiments.trials.host.server import Paths, permitted
from testgen.support.errors import InputError


@pytest.fixture
def allow(tmp_path):
    (tmp_path / "out").symlink_to(tmp_path.parent)
    return lambda line, cwd="/app": permitted(shlex.split(line), Paths(cwd, "/app", tmp_path))


def test_paths_become_the_mirrors_own(allow):
    words = allow("vet /app/task.md --tests=../d.py --json --witnesses w", cwd="/app/sub")
    assert words == ["vet", "--tests=d.py", "--json", "--witnesses=sub/w", "--", "task.md"]


def test_a_value_is_never_taken_for_a_flag(allow):
    assert allow("appeal t --reason --sandbox=none") == ["appeal", "--reason=--sandbox=none", "--", "t"]
    assert allow("parse ./-") == ["parse", "--", "./-"]


@pytest.mark.parametrize(
    "line",
    [
        "generate task.md",
        "answer q1 3",
        "install",
        "--json verify",
        "verify --sandbox none",
        "verify --python=sh",
        "verify --junit report.xml",
        "lock --force",
        "lock --tests",
        "appeal t --decide test-wrong",
        "status extra",
        "start /etc/passwd",
        "start ../logs/a.md",
        "start /application/a.md",
        "vet task.md --tests out/draft.py",
    ],
)
def test_the_rest_is_refused(line, allow):
    with pytest.raises(InputError):
        allow(line)
