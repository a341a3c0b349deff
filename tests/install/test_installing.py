import json
import shutil
import sys

import pytest

from testgen.install import bundle, install, uninstall
from testgen.support.errors import InputError
from tests.support import write_files
from tests.support.cli import cli

SKILL = ".claude/skills/testgen-protocol/SKILL.md"
SETTINGS = {
    "env": {"NAME": "Zoë"},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "PreToolUse": []},
}


def tree(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def actions(changes):
    return {change.path.name: change.action for change in changes if change.action != "unchanged"}


def save_settings(workspace, data):
    path = workspace / ".claude" / "settings.json"
    path.parent.mkdir()
    path.write_bytes(data)
    return path


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """A copy of the shipped files that a test may turn into another version."""
    package = tmp_path / "package"
    shutil.copytree(bundle.PLUGIN, package / "install" / "plugin")
    shutil.copytree(bundle.PLUGIN.parents[1] / "assumptions", package / "assumptions")
    monkeypatch.setattr(bundle, "PLUGIN", package / "install" / "plugin")
    return bundle.PLUGIN


def test_the_commands_install_and_leave_nothing_behind(workspace):
    assert {"path": SKILL, "action": "created"} in cli("install", "--json").json["files"]
    assert [path.name for path in workspace.iterdir()] == [".claude"]
    assert (workspace / ".claude/agents/testgen-witness.md").exists()
    assert cli("uninstall").code == 0
    assert tree(workspace) == {}


def test_installing_twice_changes_nothing(workspace):
    install(workspace, ["all"])
    first = tree(workspace)
    assert actions(install(workspace, ["all"])) == {}
    assert tree(workspace) == first


def test_no_installed_file_holds_a_path_of_this_machine(workspace, tmp_path, testgen_home):
    install(workspace, ["all"])
    text = b"".join(filter(None, tree(workspace).values())).decode()
    assert not [path for path in (tmp_path, testgen_home, sys.executable, bundle.PLUGIN) if str(path) in text]


@pytest.mark.parametrize(
    "data",
    [
        json.dumps(SETTINGS).encode(),
        json.dumps(SETTINGS, indent="\t", ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(SETTINGS, indent=4, ensure_ascii=False).encode("utf-16"),
    ],
    ids=["one line", "BOM and CRLF", "UTF-16"],
)
def test_settings_are_merged_however_saved_and_come_back_byte_for_byte(workspace, data):
    path = save_settings(workspace, data)
    original = tree(workspace)
    install(workspace)
    merged = json.loads(path.read_text("utf-8"))
    assert merged["env"] == SETTINGS["env"]
    assert merged["hooks"]["Stop"] == SETTINGS["hooks"]["Stop"] + bundle.shipped_hooks("claude")["Stop"]
    uninstall(workspace)
    assert tree(workspace) == original


@pytest.mark.parametrize("data", [b"", b"{}", b'{"hooks": null}'])
def test_empty_settings_stay_as_they_were(workspace, data):
    path = save_settings(workspace, data)
    install(workspace)
    uninstall(workspace)
    assert path.read_bytes() == data


def test_settings_added_since_survive_uninstalling(workspace):
    install(workspace)
    path = workspace / ".claude/settings.json"
    settings = json.loads(path.read_text())
    settings["hooks"]["Stop"][0]["hooks"].append({"type": "command", "command": "say done"})
    path.write_text(json.dumps(settings | {"model": "x"}))
    uninstall(workspace)
    assert json.loads(path.read_text()) == {"hooks": {"Stop": SETTINGS["hooks"]["Stop"]}, "model": "x"}


@pytest.mark.parametrize("data", [b'{"a": 1,', b"[]", b'{"hooks": [1]}', b'{"hooks": {"Stop": "x"}}'])
def test_broken_settings_are_refused_before_anything_is_written(workspace, data):
    save_settings(workspace, data)
    original = tree(workspace)
    with pytest.raises(InputError, match=r"settings\.json"):
        install(workspace, ["all"])
    assert tree(workspace) == original


def test_the_users_file_is_kept_or_with_force_backed_up_and_restored(workspace):
    write_files(workspace, {SKILL: "mine"})
    original = tree(workspace)
    assert actions(install(workspace))["SKILL.md"] == "kept"
    uninstall(workspace, force=True)
    assert tree(workspace) == original
    assert actions(install(workspace, force=True))["SKILL.md"] == "replaced"
    assert "testgen verify" in (workspace / SKILL).read_text()
    uninstall(workspace)
    assert tree(workspace) == original


def test_an_upgrade_follows_the_shipped_files_but_spares_edits(workspace, plugin):
    write_files(plugin, {"commands/old.md": "old"})
    install(workspace)
    (workspace / SKILL).write_text("edited")
    (plugin / "commands/old.md").unlink()
    write_files(plugin, {"commands/deep/new.md": "new", "agents/testgen-witness.md": "2", SKILL[8:]: "2"})
    expected = {"old.md": "removed", "new.md": "created", "testgen-witness.md": "updated", "SKILL.md": "kept"}
    assert actions(install(workspace)) == expected
    assert (workspace / ".claude/commands/deep/new.md").read_text() == "new"
    assert actions(uninstall(workspace))["SKILL.md"] == "kept"
    uninstall(workspace, force=True)
    assert tree(workspace) == {}


def test_an_upgrade_replaces_its_older_hooks(workspace):
    install(workspace)
    path = workspace / ".claude/settings.json"
    current = path.read_text()
    path.write_text(current.replace("600", "60"))
    install(workspace)
    assert path.read_text() == current


def test_a_user_install_honours_the_agents_own_folders(workspace, user, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "elsewhere"))
    install(None, ["claude", "codex"])
    assert (tmp_path / "elsewhere" / SKILL[8:]).exists()
    assert sorted(path.name for path in user.iterdir()) == [".agents", ".codex"]
    uninstall(None)
    assert tree(user) == tree(workspace) == {}


def test_the_shared_skill_stays_while_an_agent_needs_it(workspace):
    install(workspace, ["codex,gemini"])
    uninstall(workspace, ["codex"])
    assert sorted(path.name for path in workspace.iterdir()) == [".agents", ".gemini"]
    uninstall(workspace, ["gemini"])
    assert tree(workspace) == {}


@pytest.mark.parametrize(
    "receipt", [{"format": 2}, {"format": 1, "files": {"skills/../../notes.txt": ""}, "existed": []}]
)
def test_a_receipt_that_cannot_be_trusted_is_refused(workspace, receipt):
    write_files(workspace, {".claude/testgen-install.json": json.dumps(receipt), "notes.txt": "mine"})
    with pytest.raises(InputError, match="testgen-install"):
        uninstall(workspace, force=True)
    assert (workspace / "notes.txt").exists()


def test_an_unknown_agent_is_refused(workspace):
    with pytest.raises(InputError, match="cursor"):
        install(workspace, ["cursor"])


def test_the_workflow_commands_can_be_left_out_and_stay_out(workspace):
    def wanted():
        return sorted(path.name for path in (workspace / ".claude").glob("[ac]*/*"))

    install(workspace)
    everything = wanted()
    install(workspace, workflow=False)
    assert {change.action for change in install(workspace)} == {"unchanged"}
    assert wanted() == ["testgen-reviewer.md", "testgen-witness.md"]
    install(workspace, workflow=True)
    assert wanted() == everything
