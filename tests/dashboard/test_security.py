import re

from testgen.dashboard.actions import CONTROLS
from testgen.store import store_path


def test_only_loopback_names_are_answered(client):
    for host, status in [
        ("localhost:9", 200),
        ("[::1]", 200),
        ("site.test", 403),
        ("127.0.0.1.site.test", 403),
    ]:
        assert client.get("/static/icon.svg", headers={"Host": host}).status_code == status


def test_another_origin_is_refused_even_with_the_token(client, dashboard):
    token = {"Authorization": f"Bearer {dashboard.token}"}
    for origin in ("http://site.test", "null", f"http://127.0.0.1:{dashboard.port + 1}"):
        assert client.post("/actions/stop", headers=token | {"Origin": origin}).status_code == 403
        assert client.get("/events", headers={"Origin": origin}).status_code == 403
    own = {"Origin": f"http://127.0.0.1:{dashboard.port}"}
    assert client.post("/actions/stop", headers=token | own).status_code == 200


def test_every_change_needs_the_token(client, dashboard):
    for name in (*CONTROLS, "answer"):
        for given in (b"Bearer", b"Bearer \xe9", f"Bearer {dashboard.token[:-1]}".encode()):
            response = client.post(
                f"/actions/{name}", json={"witnesses": 5}, headers={"Authorization": given}
            )
            assert response.status_code == 403
        assert client.post(f"/actions/{name}?token={dashboard.token}").status_code == 403
        assert client.get(f"/actions/{name}").status_code == 405
    assert not store_path().exists()


def test_pages_hold_no_token_and_may_load_nothing_from_elsewhere(client, dashboard):
    for path in ("/", "/configs", "/missing"):
        response = client.get(path)
        policy = response.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'")
        assert set(re.findall(r" ([^ ;]+)(?:;|$)", policy)) == {"'none'", "'self'"}
        assert "unsafe" not in policy
        assert dashboard.token not in response.text
