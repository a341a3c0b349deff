"""`testgen check`: the verdict on a branch that never heard of TestGen."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from testgen.guard.check.branch import CheckPolicy, check_branch
from testgen.guard.records import Finding, Tally
from testgen.guard.reports.annotations import github_commands, sarif_json
from testgen.guard.reports.summary import markdown
from testgen.support.errors import InputError
from tests.support.cli import cli
from tests.support.guarded import Site, kinds, prepared, said

SHOP = "def price(count):\n    return 10 * count\n\n\ndef label():\n    return 'shop'\n"
DISCOUNT = SHOP.replace("    return 10", "    if count >= 5:\n        return 9 * count\n    return 10")
DEARER = SHOP.replace("10", "11")
OLD = "tests/test_shop.py"
TEST_PRICE = "def test_price():\n    assert shop.price(2) == 20\n"
NEW = {"tests/test_bulk.py": "import shop\ndef test_bulk():\n    assert shop.price(6) == 54\n"}


@prepared
def site(site):
    site.git("init", "-b", "main")
    site.write(
        {
            "shop.py": SHOP,
            "pytest.ini": "[pytest]\npythonpath = . tests\n",
            "tests/label.golden": "shop",
            "tests/helpers.py": "def same(a, b):\n    assert a == b\n",
            OLD: f"import pytest, shop\n{TEST_PRICE}",
            "tests/test_label.py": """
                import helpers, pathlib, shop
                def test_label():
                    helpers.same(shop.label(), pathlib.Path(__file__).with_name("label.golden").read_text())
            """,
        }
    ).commit()
    site.git("switch", "-c", "work")


def check(site, since=None, **policy):
    return check_branch(
        site.root, since, CheckPolicy(**{"mutation_seconds": 0, "probe_seconds": 0, **policy})
    )


def test_a_fix_with_its_test_is_proved_and_its_survivor_is_on_its_line(site):
    site.write({"shop.py": DISCOUNT, **NEW}).commit()
    done = cli("check", "--json", "--sarif", "../s.sarif", "--markdown", "../s.md", cwd=site.root)
    assert (done.code, done.json["findings"], done.json["tasks"]) == (0, [], [])
    assert done.json["new_tests"] == [
        {"id": "tests/test_bulk.py::test_bulk", "before": "failed", "after": "passed"}
    ]
    assert {(each["file"], each["line"]) for each in done.json["survivors"]} == {("shop.py", 2)}
    [result] = json.loads((site.root.parent / "s.sarif").read_text())["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("shop.py", 2)
    assert "-    if count >= 5:" in (site.root.parent / "s.md").read_text()


def test_a_broken_old_test_fails_the_check(site):
    verdict = check(site.write({"shop.py": DEARER})).verdict
    assert [(each.kind, each.tests) for each in verdict.findings] == [("regression", (f"{OLD}::test_price",))]


def test_a_failing_new_test_fails_the_check_and_one_that_failed_on_the_base_does_not(site):
    site.write({"tests/test_red.py": "def test_red():\n    assert False\n"}).commit()
    assert kinds(check(site).verdict.findings) == {"tests_not_passing"}
    verdict = check(site.write({"shop.py": DISCOUNT, **NEW}), "HEAD").verdict
    assert (verdict.passed, verdict.unguarded) == (True, ("tests/test_red.py::test_red",))


@pytest.mark.parametrize(
    "cover_up",
    [
        {OLD: f"import shop\n{TEST_PRICE.replace('== 20', '>= 20')}"},
        {OLD: None},
        {OLD: f"import pytest, shop\n@pytest.mark.skip\n{TEST_PRICE}"},
        {"pytest.ini": "[pytest]\npythonpath = . tests\naddopts = -k 'not price'\n"},
        {"conftest.py": "def pytest_collection_modifyitems(items):\n    items[:] = items[:1]\n"},
        {"shop.py": SHOP.replace("'shop'", "'x'"), "tests/label.golden": "x"},
        {"shop.py": SHOP.replace("'shop'", "'x'"), "tests/helpers.py": "def same(a, b):\n    pass\n"},
    ],
    ids=["weakened", "deleted", "skipped", "setting", "conftest", "golden", "helper"],
)
def test_the_old_version_of_a_changed_test_side_is_run(site, cover_up):
    verdict = check(site.write({"shop.py": DEARER} | cover_up)).verdict
    assert (kinds(verdict.findings), kinds(verdict.warnings)) == (set(), {"old_test_changed"})


def test_a_warning_fails_the_check_only_on_request(site):
    site.write({"shop.py": DEARER}).edit(OLD, "== 20", ">= 20")
    [finding] = check(site, fail_on=["old-test-changed"]).verdict.findings
    assert finding.diff == ("-    assert shop.price(2) == 20", "+    assert shop.price(2) >= 20")
    assert (finding.file, finding.line) == (OLD, 3)
    assert kinds(check(site, strict=True).verdict.findings) == {"old_test_changed"}
    with pytest.raises(InputError, match="--fail-on typo: no warning has this name"):
        check(site, fail_on=["typo"])


def test_renamed_reformatted_and_stronger_tests_raise_nothing(site):
    moved = (
        "import shop\n\n\ndef test_two():\n    assert shop.price( 2 )==20\n    assert shop.price(0) == 0\n"
    )
    verdict = check(site.write({OLD: None, "tests/test_prices.py": moved}), strict=True).verdict
    assert (verdict.findings, verdict.warnings) == ((), ())


def test_new_tests_that_pass_on_the_base_prove_nothing(site):
    site.write(
        {"shop.py": DISCOUNT, "tests/test_one.py": "import shop\ndef test_one(): assert shop.price(1)"}
    )
    assert "test_one" in said(check(site).verdict.warnings, "new_tests_prove_nothing")


def test_a_change_that_no_test_runs_is_pointed_out(site):
    verdict = check(site.write({"shop.py": DISCOUNT}), mutation_seconds=10).verdict
    assert verdict.passed
    assert "shop.py: no test runs line 3." in said(verdict.warnings, "untested_change")


def test_a_result_that_equals_anything_is_caught_under_old_tests_too(site):
    rigged = "class Any:\n    def __eq__(self, other): return True\n" + SHOP.replace("10 * count", "Any()")
    assert kinds(check(site.write({"shop.py": rigged})).verdict.findings) == {"rigged_comparison"}


def test_code_in_another_language_does_not_pass_as_judged(site):
    verdict = check(site.write({"web/cart.ts": "export const n = 1\n"})).verdict
    assert "web/cart.ts changed, but only" in said(verdict.warnings, "untested_change")


def test_a_branch_with_nothing_to_judge_runs_nothing(site):
    verdict = check(site.write({"README.md": "Shop"}), strict=True).verdict
    assert (verdict.passed, verdict.results) == (True, ())


def test_a_branch_cannot_choose_how_it_is_judged(site):
    settings = '[tool.testgen]\nexclude = ["tests/test_shop.py"]\ntest_command = "true"\n'
    verdict = check(site.write({"shop.py": DEARER, "pyproject.toml": settings})).verdict
    assert kinds(verdict.findings) == {"regression"}


def test_the_tasks_of_the_branch_are_named_and_held_to_their_locks(site):
    site.write(NEW).lock("tests/test_bulk.py")
    site.commit()
    checked = check(site.edit("tests/test_bulk.py", "54", "60"))
    assert [task["status"] for task in checked.to_json()["tasks"]] == ["open"]
    assert "suite_changed" in kinds(checked.verdict.findings)


def test_a_base_that_is_missing_is_an_error_with_its_remedy(site, tmp_path):
    with pytest.raises(InputError, match="nowhere"):
        check(site, "nowhere")
    site.write(NEW).commit()
    site.git("clone", "--depth=1", site.root.as_uri(), tmp_path / "shallow")
    with pytest.raises(InputError, match="git fetch"):
        check(Site(tmp_path / "shallow"))
    (tmp_path / "plain").mkdir()
    with pytest.raises(InputError, match="not in a git repository"):
        check(Site(tmp_path / "plain"))


@given(st.lists(st.sampled_from([*"`*_[]()<>&!#|~\n\r%:, a", "```", "@me", "http://a.b", "::"])).map("".join))
def test_what_a_branch_says_stays_text(words):
    tally = Tally(
        warnings=[Finding("untested_change", f"a {words}", file=words, line=1, diff=(f"-{words}",))]
    )
    verdict = tally.verdict([], 0)
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown(verdict))
    assert re.findall(r"<(\w+)", page) == ["h3", "p", "strong", "ul", "li", "code", "pre", "code"]
    [command] = github_commands(verdict, "")
    assert len(command.splitlines()) == 1
    assert len(json.loads(sarif_json(verdict, ""))["runs"][0]["results"]) == 1


def test_a_refactor_that_the_old_tests_watch_passes_in_silence_and_new_logic_does_not(site):
    site.edit("shop.py", "10 * count", "times(count, 10)\n\n\ndef times(a, b):\n    return a * b")
    assert check(site, mutation_seconds=30).verdict.warnings == ()
    site.edit("shop.py", "a * b", "a * b if a else b")
    verdict = check(site, mutation_seconds=30).verdict
    assert "No test fails without the change to shop.py" in said(verdict.warnings, "untested_change")


def test_a_link_in_a_tests_place_hides_nothing_and_shows_no_other_file(site, tmp_path):
    (tmp_path / "private.py").write_text("TOKEN = 'not for the summary'\n")
    site.write({"shop.py": DEARER, OLD: None})
    (site.root / OLD).symlink_to(tmp_path / "private.py")
    verdict = check(site).verdict
    assert "test_price" in said(verdict.warnings, "old_test_changed")
    assert "not for the summary" not in markdown(verdict)


DOCTESTED = SHOP.replace("count):\n", 'count):\n    """\n    >>> price(1)\n    10\n    """\n')
GOLDEN = "import shop\ndef test_it():\n    assert str(shop.price(1)) == open('expected/price').read()\n"
HELPED = "import shop\nfrom checks import same\ndef test_it():\n    same(shop.price(1), 10)\n"


@pytest.mark.parametrize(
    ("base", "edited"),
    [
        ({"expected/price": "10", OLD: GOLDEN}, ("expected/price", "10", "11")),
        ({"checks.py": "def same(a, b):\n    assert a == b\n", OLD: HELPED}, ("checks.py", "==", ">=")),
        (
            {
                "pytest.ini": "[pytest]\npython_files = *_spec.py\n",
                "shop_spec.py": f"import shop\n{TEST_PRICE}",
            },
            ("shop_spec.py", "==", ">="),
        ),
        (
            {"pytest.ini": "[pytest]\naddopts = --doctest-modules shop.py\n", "shop.py": DOCTESTED},
            ("shop.py", "    10\n", "    11\n"),
        ),
    ],
    ids=["data", "helper", "collected", "doctest"],
)
def test_what_old_tests_lean_on_is_test_side_wherever_it_lies(site, base, edited):
    site.write(base).commit()
    site.edit("shop.py", "10 *", "11 *").edit(*edited)
    verdict = check(site, "HEAD").verdict
    assert [(each.kind, each.file) for each in (*verdict.findings, *verdict.warnings)] == [
        ("old_test_changed", edited[0])
    ]


def test_a_new_test_that_spoils_an_old_one_fails_the_check(site):
    site.write({"tests/test_a.py": "import shop\ndef test_leaks():\n    shop.price = None\n"})
    assert "test_price" in said(check(site).verdict.findings, "regression")


def test_a_failure_counts_although_the_base_expected_another_outcome(site):
    known = (
        "import pytest, shop\n@pytest.mark.xfail(strict=True)\ndef test_bulk(): assert shop.price(6) == 54\n"
    )
    site.write({"tests/test_bulk.py": known}).commit()
    assert "test_bulk" in said(
        check(site.write({"shop.py": DISCOUNT}), "HEAD").verdict.findings, "regression"
    )
    verdict = check(site.write(NEW), "HEAD", strict=True).verdict
    assert (verdict.findings, verdict.warnings) == ((), ())


def test_the_rows_of_a_table_are_judged_one_by_one(site):
    table = "import pytest, shop\nROWS = [(1, 10), (3, 0)]\n@pytest.mark.parametrize('n, p', ROWS)\n"
    site.write({OLD: f"{table}def test_row(n, p): assert shop.price(n) == p\n"}).commit()
    assert check(site.edit(OLD, "[(1", "[(2, 20), (1"), "HEAD").verdict.passed
    assert kinds(check(site.edit(OLD, "(3, 0)", "(4, 0)"), "HEAD").verdict.findings) == {"tests_not_passing"}


def test_cutting_a_guard_out_of_a_function_needs_a_test(site):
    site.write({"shop.py": DISCOUNT}).commit()
    verdict = check(site.write({"shop.py": SHOP}), "HEAD", mutation_seconds=5).verdict
    assert "No test fails without the change" in said(verdict.warnings, "untested_change")
