import os
import shutil
import venv

import pytest

from testgen.install import install
from testgen.install.doctor.agents import check_agents
from testgen.install.doctor.machine import check_model, check_running
from testgen.install.doctor.project import check_project
from testgen.support.config import Settings
from tests.support import write_files
from tests.support.cli import cli
from tests.support.hooks import begin
from tests.support.model_server import ModelServer, chat_response


def problems(workspace):
    return [check for check in check_agents(workspace) if check.status != "ok"]


def test_a_fresh_install_is_healthy_and_nothing_is_downloaded(workspace, tmp_path, testgen_home):
    install(workspace)
    result = cli(
        "doctor", "--json", env=os.environ | {"HF_HOME": str(tmp_path / "hf"), "HF_HUB_OFFLINE": "1"}
    )
    statuses = {check["name"]: check["status"] for check in result.json["checks"]}
    assert statuses.pop("model") == "warning"
    assert statuses == dict.fromkeys(["data folder", "sandbox", "interpreter", "skill", "hooks"], "ok")
    assert result.code == 0
    assert not (tmp_path / "hf").exists()
    assert not list((testgen_home / "tasks").iterdir())


def test_nothing_installed_is_a_warning(workspace):
    assert [check.remedy for check in problems(workspace)] == ["Run `testgen install`."]


def test_hooks_that_cannot_reach_testgen_fail(workspace, testgen_home, monkeypatch):
    install(workspace, ["all"])
    monkeypatch.setenv("PATH", os.defpath)
    assert problems(workspace) == []
    (testgen_home / "bin/testgen").unlink()
    assert ["do not fire" in check.detail for check in problems(workspace)] == [True] * 3


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({".claude/settings.local.json": '{"disableAllHooks": true}'}, "disableAllHooks"),
        ({".claude/settings.json": "{}"}, "Missing or changed"),
        ({".claude/settings.json": "{"}, "not valid JSON"),
    ],
)
def test_hooks_that_the_agent_would_not_run_fail_with_a_remedy(workspace, files, words):
    install(workspace)
    write_files(workspace, files)
    [check] = problems(workspace)
    assert (check.status, words in check.detail, bool(check.remedy)) == ("failed", True, True)


def test_a_command_that_testgen_did_not_write_is_not_run(workspace):
    install(workspace)
    path = workspace / ".claude/settings.json"
    path.write_text(path.read_text().replace("PATH=", f"touch {workspace}/ran; PATH="))
    assert "was not run" in problems(workspace)[0].detail
    assert not (workspace / "ran").exists()


def test_a_task_that_no_hook_has_seen_is_a_warning(workspace):
    install(workspace)
    begin(workspace)
    assert [(check.name, check.status) for check in problems(workspace)] == [("task", "warning")]


def test_a_missing_interpreter_and_an_unknown_sandbox_fail(workspace):
    assert [check.status for check in check_running(workspace, Settings(python="./none"))] == ["ok", "failed"]
    assert check_running(workspace, Settings(sandbox="jail"))[0].status == "failed"


def test_an_interpreter_without_pytest_is_not_said_to_have_it(workspace):
    venv.create(workspace / ".venv", symlinks=True)
    assert "cannot import pytest" in check_running(workspace, Settings())[1].detail


@pytest.mark.slow
def test_a_test_that_the_sandbox_loses_is_named_and_runs_outside_only_on_request(
    workspace, tmp_path, monkeypatch
):
    monkeypatch.setenv("SHOP_MODE", "wholesale")
    test = f"""
        import os
        def test_plain(): pass
        def test_broken(): assert False
        def test_mode():
            assert os.environ["SHOP_MODE"] and open(".env")
            open({str(tmp_path / "ran")!r}, "w")
    """
    write_files(workspace, {"tests/test_shop.py": test, ".env": ""})
    [inside] = check_project(workspace, Settings(), outside=False, suite={})
    assert (inside.status, "--env SHOP_MODE" in inside.remedy) == ("warning", True)
    assert not (tmp_path / "ran").exists()
    _, compared = check_project(workspace, Settings(), outside=True, suite={})
    assert compared.status == "failed"
    assert [line.partition(": ")[0] for line in compared.remedy.splitlines()] == [
        "tests/test_shop.py::test_mode"
    ]


def test_the_model_is_called_only_on_request():
    with ModelServer(chat_response("OK")) as server:
        settings = Settings(model="openai:small", base_url=server.url)
        assert (check_model(settings, call=False).status, len(server.requests)) == ("ok", 0)
        assert (check_model(settings, call=True).status, len(server.requests)) == ("ok", 1)


def test_a_missing_key_is_named():
    assert "ANTHROPIC_API_KEY" in check_model(Settings(model="anthropic:any"), call=False).detail


def test_a_project_with_no_python_hears_of_its_own_toolchain(workspace, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **more: None if name == "go" else which(name, **more))
    checks = check_running(write_files(workspace, {"go.mod": "module shop\n"}), Settings())
    found = {check.name: check for check in checks}
    assert (found["toolchain"].status, "interpreter" in found) == ("failed", False)
    assert "Install Go from" in found["toolchain"].detail
