"""A declared refactor: the old code is the reference, from `start` to `check`."""

import select
import socket

import pytest

from testgen.frameworks.pytest.framework import Pytest
from testgen.guard.appeals.appealing import decide
from testgen.guard.check.branch import CheckPolicy, check_branch
from testgen.guard.lock.locking import lock_task
from testgen.guard.tasks.lifecycle import task_to_lock
from testgen.guard.tasks.status import task_status
from testgen.support.errors import InputError
from tests.support.cli import cli
from tests.support.guarded import SETTINGS, kinds, prepared, said

FEES = "def fee(n):\n    if n >= 100:\n        return 0\n    if n >= 50:\n        return 3\n    return 5\n"
TABLE = "T = [(100, 0), (50, 3)]\ndef fee(n): return next((f for low, f in T if n >= low), 5)\n"
WRONG = TABLE.replace(">=", ">")
SHOWN = "fee in fees.py: fee(50) was 3, and is now 5."
READS = "def is_big(path):\n    return int(path.read_text()) > 5\n"
TEST_READS = """
from files import is_big
def test_big(tmp_path):
    (tmp_path / "n").write_text("9")
    assert is_big(tmp_path / "n") is True
"""


@prepared
def site(site):
    site.git("init", "-b", "main")
    site.write({"fees.py": FEES, "files.py": READS}).commit()
    site.git("switch", "-c", "work")


def check(site, flags=None, **policy):
    policy = CheckPolicy(**{"mutation_seconds": 0, "is_refactor": True, **policy})
    return check_branch(site.root, None, policy, **(flags or {})).verdict


def lock(site, task_type="refactoring", tests=None, **options):
    return lock_task(task_to_lock(site.root, SETTINGS, tests, task_type), SETTINGS, **options)


def test_a_function_with_no_test_is_held_to_what_it_did(site):
    assert cli("lock", "--task-type", "refactoring", cwd=site.root).code == 0
    failed = site.write({"fees.py": WRONG}).verify()
    assert [(each.kind, each.detail, each.file, each.line) for each in failed.findings] == [
        ("behaviour_changed", SHOWN, "fees.py", 2)
    ]
    assert "put the old behaviour back" in failed.next
    passed = site.write({"fees.py": TABLE}).verify()
    assert (passed.findings, passed.warnings) == ((), ())
    assert "probes, which reached 1 of 1 changed functions" in passed.proved[-1]


def test_vet_takes_the_old_code_for_the_reference_and_the_type_holds_for_the_task(site):
    started = cli(
        "start", "-", "--task-type", "refactoring", cwd=site.root, stdin="# Table\n\nUse a table.\n"
    )
    assert (started.code, task_status(site.root).next.partition(".")[0]) == (0, "`testgen lock`")
    draft = "from fees import fee\ndef test_a(): assert fee(10) == 5\ndef test_b(): assert fee(70) == 4\n"
    report = site.vet("# Table\n\nUse a table.\n", [WRONG], draft)
    assert [(test.evidence, test.blocking) for test in report.tests] == [("agreed", True), ("refuted", False)]
    assert (report.ok, report.reproduces, report.questions) == (True, False, ())
    assert site.lock().is_refactor
    verdict = site.write({"fees.py": TABLE}).verify()
    assert (verdict.findings, verdict.warnings) == ((), ())


@pytest.mark.slow
def test_undeclared_the_difference_is_a_warning_unless_a_test_fails_first(site):
    site.write({"fees.py": WRONG})
    verdict = check(site, is_refactor=False)
    assert verdict.passed
    assert said(verdict.warnings, "behaviour_changed").startswith(SHOWN)
    assert kinds(check(site, is_refactor=False, fail_on=["behaviour_changed"]).findings) == {
        "behaviour_changed"
    }
    site.write({"test_fees.py": "from fees import fee\ndef test_fifty(): assert fee(50) == 5\n"})
    assert check(site, is_refactor=False).warnings == ()


def test_a_declared_branch_needs_no_failing_test(site):
    site.write({"fees.py": TABLE, "test_fees.py": "from fees import fee\ndef test_a(): assert fee(1) == 5\n"})
    done = cli("check", "--task-type", "refactoring", "--strict", "--json", cwd=site.root)
    assert (done.code, done.json["warnings"]) == (0, [])


@pytest.mark.slow
def test_check_takes_the_type_from_the_lock_and_honours_the_users_decision(site):
    lock(site)
    site.write({"fees.py": WRONG}).edit(site.state.folder / "task.json", "refactoring", "debugging")
    assert kinds(check(site, is_refactor=False).findings) == {"behaviour_changed"}
    [subject] = site.verify().findings[0].subjects
    assert site.appeal(subject, "the boundary was a bug").outcome == "question"
    decide(site.state, subject, "test_wrong", by_user=True)
    verdict = check(site, is_refactor=False)
    assert (verdict.passed, kinds(verdict.warnings)) == (True, {"appeal"})


def test_the_type_cannot_be_dropped_in_silence_once_code_is_written(site):
    lock(site)
    site.write({"fees.py": WRONG})
    with pytest.raises(InputError, match="the task is no longer a refactor"):
        lock(site, "debugging")
    assert lock(site, "debugging", force=True).earlier[-1].changes == ["the task is no longer a refactor"]


def test_with_no_suite_the_projects_tests_stay_the_projects(site):
    locked = lock(site.write({"test_files.py": TEST_READS}))
    assert (locked.tests, locked.project_passed) == ({}, 1)


def test_a_mistyped_type_or_suite_is_refused(site):
    with pytest.raises(InputError, match="--task-type refactor: not a task type"):
        lock(site, "refactor")
    with pytest.raises(InputError, match=r"test_typo\.py: there is no such suite"):
        lock(site, tests="test_typo.py")


def test_what_only_a_test_can_set_up_is_probed_through_it_or_named(site):
    site.edit("files.py", "> 5", ">= 5")
    assert "No probe reached the change to is_big in files.py" in said(
        check(site).warnings, "untested_change"
    )
    shown = said(check(site.write({"test_files.py": TEST_READS})).findings, "behaviour_changed")
    assert "write_text('5')" in shown
    assert shown.endswith("was False, and is now True (varied from test_files.py::test_big).")


@pytest.mark.slow
def test_a_draft_that_was_never_vetted_lends_its_inputs(site):
    lock(site)
    site.write({site.state.folder / "draft.py": TEST_READS}).edit("files.py", "> 5", ">= 5")
    assert kinds(site.verify().findings) == {"behaviour_changed"}


@pytest.mark.parametrize("how", ["no time", "no sandbox", "no probes"])
def test_a_refactor_that_was_not_compared_says_so(site, monkeypatch, how):
    if how == "no probes":
        monkeypatch.setattr(Pytest, "comparer", None)
    flags = {"sandbox": "none"} if how == "no sandbox" else {}
    verdict = check(site.write({"fees.py": WRONG}), flags, probe_seconds=0 if how == "no time" else 30)
    assert verdict.passed
    assert how.replace("no sandbox", "--sandbox none") in said(verdict.warnings, "untested_change")


@pytest.mark.slow
def test_probes_reach_a_granted_service_only_if_that_is_allowed_too(site):
    with socket.create_server(("127.0.0.1", 0), backlog=64) as server:
        port = server.getsockname()[1]
        ping = f"import socket\ndef ping():\n    socket.create_connection(('127.0.0.1', {port})).send(b'!')\n"
        site.git("switch", "main")
        site.write({"net.py": ping + "    return 1\n"}).commit()
        site.git("switch", "-C", "work")
        site.write({"net.py": ping + "    return 2\n"})
        verdict = check(site, {"service": [port]})
        assert "No probe reached the change to ping" in said(verdict.warnings, "untested_change")
        assert received(server) == b""
        assert not check(site, {"service": [port], "probe_services": True}).passed
        assert b"!" in received(server)


def received(server):
    """TestGen itself connects, and sends nothing, to learn whether the service is up."""
    data = b""
    while select.select([server], [], [], 0)[0]:
        with server.accept()[0] as connection:
            data += connection.recv(1)
    return data


SHOP = {
    "manage.py": """
        import os, sys
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
        from django.core.management import execute_from_command_line
        execute_from_command_line(sys.argv)
    """,
    "settings.py": """
        SECRET_KEY, ROOT_URLCONF, INSTALLED_APPS = "x", "shop.views", ["shop"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
    """,
    "shop/__init__.py": "",
    "shop/models.py": """
        from django.db import models
        class Item(models.Model):
            price = models.IntegerField()
        def postage(grams):
            return 2 if grams < 750 else 4
    """,
    "shop/views.py": """
        from django.http import JsonResponse
        from django.urls import path
        from shop.models import Item
        def shipping(request):
            total = sum(item.price for item in Item.objects.all())
            return JsonResponse({"shipping": 0 if total >= 80 else 5})
        urlpatterns = [path("shipping/", shipping)]
    """,
    "shop/tests.py": """
        from django.test import TestCase
        from shop.models import Item
        class ShippingTests(TestCase):
            def test_small_order(self):
                Item.objects.create(price=20)
                self.assertEqual(self.client.get("/shipping/").json()["shipping"], 5)
    """,
}


@pytest.mark.slow
def test_a_django_view_is_probed_through_its_test_and_a_helper_directly(site):
    site.git("switch", "main")
    site.write(SHOP).commit()
    site.git("switch", "-C", "work")
    site.edit("shop/views.py", ">= 80", "> 80").edit("shop/models.py", "< 750", "<= 750")
    shown = said(check(site).findings, "behaviour_changed")
    assert "postage(750) was 4, and is now 2" in shown
    assert "Item.objects.create(price=80)" in shown
    site.edit("shop/views.py", "> 80", "> 79").edit("shop/models.py", "<= 750", "<= 749")
    verdict = check(site)
    assert (verdict.findings, verdict.warnings) == ((), ())
