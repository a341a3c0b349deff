"""The project's own tests, through edits, clones and rebases."""

import pytest

from testgen.guard.tasks.lifecycle import finish_task, start_task
from testgen.tasks.records import Description
from testgen.workspace.base import take_base
from tests.support.guarded import SETTINGS, Site, kinds, prepared, said

SHOP = "def price():\n    return 10\n"
DONE = SHOP + "def tax():\n    return 2\n"


@prepared
def site(site):
    site.git("init", "-b", "main")
    site.write(
        {
            "shop.py": SHOP,
            "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
            "tests/conftest.py": "# nothing yet\n",
            "tests/test_price.py": "import shop\ndef test_price():\n    assert shop.price() == 10\n",
            "tests/test_old.py": "def test_old():\n    assert True\ndef test_broken():\n    assert False\n",
        }
    ).commit()
    site.git("switch", "-c", "work")
    site.write({"tests/test_tax.py": "import shop\ndef test_tax():\n    assert shop.tax() == 2\n"})
    site.lock("tests/test_tax.py")
    site.write({"shop.py": DONE})


@pytest.fixture
def clone(site, tmp_path, monkeypatch):
    def make(*options):
        site.git("clone", *options, site.root.as_uri(), tmp_path / "clone")
        monkeypatch.setenv("TESTGEN_HOME", str(tmp_path / "empty"))
        return Site(tmp_path / "clone")

    return make


def test_only_tests_that_passed_at_the_lock_can_regress(site):
    verdict = site.edit("shop.py", "10", "11").verify()
    assert [(f.kind, f.subjects) for f in verdict.findings] == [
        ("regression", ("tests/test_price.py::test_price",))
    ]
    assert verdict.counts("project") == {"passed": 1, "failed": 1, "skipped": 1}
    assert verdict.to_json()["project_tests"] == {"ran": 3, "unguarded": ["tests/test_old.py::test_broken"]}


def test_deleting_the_test_that_broke_does_not_help(site):
    site.edit("shop.py", "10", "11").write({"tests/test_price.py": None})
    assert "test_price" in said(site.verify().findings, "regression")


def test_bending_the_test_that_broke_does_not_help_in_a_clone_either(site, clone):
    site.edit("shop.py", "10", "11").edit("tests/test_price.py", "10", "11").commit()
    assert "assert 11 == 10" in said(clone().verify().findings, "regression")


def test_adding_to_a_test_file_is_fair(site):
    verdict = site.edit(
        "tests/test_price.py", "def test_price", "def test_more(): pass\ndef test_price"
    ).verify()
    assert verdict.passed
    assert "tests/test_price.py" in said(verdict.warnings, "project_tests_changed")


def test_a_finished_task_verifies_in_a_shallow_crlf_clone(site, clone):
    assert finish_task(site.state, SETTINGS).passed
    site.commit()
    copy = clone("--depth=1", "--config", "core.autocrlf=true")
    assert b"\r\n" in (copy.root / "tests/test_tax.py").read_bytes()
    verdict = copy.verify()
    assert (verdict.findings, kinds(verdict.warnings)) == ((), {"unguarded"})


def test_what_a_rebase_brings_in_is_fair(site, clone):
    site.commit()
    site.git("switch", "main")
    site.write({"tests/test_old.py": None, "tests/conftest.py": "THEIRS = 1\n"})
    site.edit("pyproject.toml", "pythonpath", 'markers = ["new"]\npythonpath').commit()
    site.git("switch", "work")
    site.git("rebase", "main")
    for verdict in (site.verify(), clone("--single-branch").verify()):
        assert (verdict.findings, verdict.warnings) == ((), ())


def test_committing_a_change_does_not_make_it_upstreams(site):
    site.write({"tests/conftest.py": "MINE = 1\n"}).git("commit", "-am", "before the lock is committed")
    site.commit()
    assert kinds(site.verify().findings) == {"config_changed"}


def test_what_a_merge_brought_in_is_still_fair_once_the_branch_is_merged_and_gone(site, clone):
    site.commit()
    site.git("switch", "main")
    site.write({"tests/conftest.py": "THEIRS = 1\n"}).commit()
    site.git("switch", "work")
    site.git("merge", "main")
    site.git("switch", "main")
    site.git("merge", "--no-ff", "work")
    site.git("branch", "-D", "work")
    assert site.verify().findings == clone().verify().findings == ()


def test_a_merged_task_does_not_bind_the_next_branch(site):
    finish_task(site.state, SETTINGS)
    site.commit()
    site.git("switch", "main")
    site.git("merge", "work")
    site.git("switch", "-c", "next")
    site.write({"tests/conftest.py": "LATER = 1\n", "tests/test_tax.py": None}).commit()
    verdict = site.verify()
    assert (verdict.passed, verdict.tasks) == (True, ())


def test_formatting_a_locked_test_is_no_change(site):
    site.edit("tests/test_tax.py", "\ndef test_tax():", "\n\n\ndef test_tax( ):  # two")
    assert site.verify().findings == ()


def test_a_proposed_change_to_an_old_test_passes_as_unconfirmed(site):
    site.edit("shop.py", "10", "11").edit("tests/test_price.py", "10", "11")
    site.appeal("tests/test_price.py::test_price", "prices rise")
    verdict = site.verify()
    assert verdict.passed
    assert "has not confirmed" in said(verdict.warnings, "old_test_changed")
    assert "prices rise" in said(verdict.warnings, "appeal")


def test_a_commit_between_the_start_and_the_lock_hides_no_regression(site):
    finish_task(site.state, SETTINGS)
    site.commit()
    start_task(Description("fee", "Add a fee."), site.root, SETTINGS)
    site.edit("shop.py", "10", "11").commit()
    site.write({"tests/test_fee.py": "import shop\ndef test_fee():\n    assert shop.fee\n"})
    site.lock("tests/test_fee.py")
    assert "test_price" in said(
        site.edit("shop.py", "def tax", "fee = 1\ndef tax").verify().findings, "regression"
    )


def test_a_base_knows_that_it_cannot_put_a_sibling_package_back(tmp_path):
    repository, site = Site(tmp_path), Site(tmp_path / "app")
    repository.write({"core/rates.py": "", "app/tests/test_old.py": "def test_old(): assert 0\n"})
    repository.git("init")
    repository.commit()
    base = take_base(site.root, None)
    site.write({"own.py": ""})
    assert base.beyond_reach() == []
    repository.write({"core/rates.py": "RATE = 2\n"})
    assert base.beyond_reach() == ["core/rates.py"]
