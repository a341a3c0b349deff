"""The names that users import are loaded on first use, so a wrong module would go unseen until then."""

import pytest

import testgen
import testgen.tasks


@pytest.mark.parametrize("name", testgen.__all__)
def test_each_public_name_loads(name):
    assert getattr(testgen, name).__name__ == name


@pytest.mark.parametrize("name", testgen.tasks.__all__)
def test_each_name_of_the_task_readers_loads(name):
    assert getattr(testgen.tasks, name)
