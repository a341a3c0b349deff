import pytest

from testgen.models import Request, complete_all, open_model
from testgen.models.recording import Recorded
from testgen.support.errors import InputError, ModelError
from tests.support.scripted_model import ScriptedModel

ASK = Request("ask", temperature=0, stop=("x",), schema={"type": "object"})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "calls.jsonl"


def replayed(path, times=1):
    model = open_model(f"replay:{path}")
    return [model.complete(ASK).texts[0].content for _ in range(times)]


def test_replay_gives_the_profile_and_replies_in_any_order(path):
    live = ScriptedModel(lambda request: request.prompt.upper(), small=True, context_tokens=512)
    requests = [Request(f"task {number}\u2028é", n=2) for number in range(20)]
    replies = complete_all(Recorded(live, path), requests)
    replay = open_model(f"replay:{path}")
    assert replay.profile == live.profile
    assert complete_all(replay, requests[::-1]) == replies[::-1]


def test_an_unseen_request_fails(path):
    Recorded(ScriptedModel("a"), path).complete(ASK)
    with pytest.raises(ModelError, match=r"no reply to the request that begins 'other'.*record it again"):
        open_model(f"replay:{path}").complete(Request("other"))


def test_a_repeated_request_gets_its_replies_in_order(path):
    model = Recorded(ScriptedModel("a", "b"), path)
    model.complete(ASK)
    model.complete(ASK)
    assert replayed(path, 3) == ["a", "b", "b"]


def test_a_failed_call_fails_again(path):
    complete_all(Recorded(ScriptedModel(ModelError("refused")), path), [ASK])
    with pytest.raises(ModelError, match=r"^refused$"):
        replayed(path)


def test_a_later_run_in_the_file_wins(path):
    for name in ("old", "new"):
        Recorded(ScriptedModel(name, name=name), path).complete(ASK)
    assert replayed(path) == ["new"]
    assert open_model(f"replay:{path}").profile.name == "new"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recording_survives_an_editor(path, encoding):
    Recorded(ScriptedModel("a"), path).complete(ASK)
    path.write_bytes(path.read_text().replace("\n", "\r\n\r\n").encode(encoding))
    assert replayed(path) == ["a"]
    Recorded(ScriptedModel("b"), path).complete(ASK)
    assert replayed(path) == ["b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("my notes\n", "line 1 is not part of a TestGen recording"),
        ('\n{"version": 1, "request": 3, "error": ""}', "line 2 is not part"),
        ('{"version": 3}', "newer TestGen"),
        ("\n", "empty"),
    ],
)
def test_another_file_is_refused_and_left_alone(path, content, message):
    path.write_text(content)
    with pytest.raises(InputError, match=message):
        replayed(path)
    with pytest.raises(InputError, match=message):
        Recorded(ScriptedModel("a"), path)
    assert path.read_text() == content
