"""The names that users import are loaded on first use, so a wrong module would go unseen until then."""

import pytest

import testgen


@pytest.mark.parametrize("name", testgen.__all__)
def test_each_public_name_loads(name):
    assert getattr(testgen, name).__name__ == name
