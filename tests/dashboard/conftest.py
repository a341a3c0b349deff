import pytest

from testgen.store import Store
from tests.support.dashboard import client_of, serving


@pytest.fixture
def dashboard(workspace):
    with serving() as dashboard:
        yield dashboard


@pytest.fixture
def client(dashboard):
    with client_of(dashboard.port) as client:
        yield client


@pytest.fixture
def act(client, dashboard):
    """Post an action with the token."""
    headers = {"Authorization": f"Bearer {dashboard.token}"}
    return lambda name, **form: client.post(f"/actions/{name}", json=form, headers=headers)


@pytest.fixture
def store():
    with Store("write") as store:
        yield store
