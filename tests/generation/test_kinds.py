"""One task of each kind, from the description to a suite that plain pytest runs."""

import pytest

from testgen.tasks.records import Task
from tests.support import write_files
from tests.support.cli import plain_pytest
from tests.support.generation import (
    BATCHES,
    Script,
    code,
    example_solution,
    example_task,
    generate_with,
    plan,
    prompts,
)

RATE_LIMITER = Script(
    describe=[
        plan("allow", "RateLimiter(limit, window).allow(now)", refused="correctness", expiry="boundary")
    ],
    witness=[
        code(example_solution("rate_limiter", "correct")),
        code("import time\n" + example_solution("rate_limiter", "correct")),
        code(example_solution("rate_limiter", "correct").replace("times", "seen")),
    ],
    drafts={
        "correctness": [
            code('''
                import pytest
                from solution import RateLimiter

                @pytest.fixture
                def limiter():
                    return RateLimiter(1, 10)

                def test_allow_refused_does_not_count(limiter):
                    """A refusal does not delay the next request.

                    Quote: "A refused request does not count towards the limit."
                    """
                    assert [limiter.allow(now) for now in (0, 9, 11)] == [True, False, True]
            ''')
        ],
        "boundary": [
            code('''
                @pytest.fixture
                def limiter():
                    return RateLimiter(1, 5)

                def test_allow_expiry(limiter):
                    """A request expires on the dot."""
                    assert [limiter.allow(now) for now in (0, 5)] == [True, True]
            ''')
        ],
    },
)
TALLY = Script(
    describe=[plan("output", ties="correctness", bad_top="boundary")],
    witness=[code(example_solution("tally", "correct"))],
    drafts={
        "correctness": [
            code(r'''
                def test_output_ties():
                    """Ties are sorted.

                    Quote: "Lines with equal counts are in alphabetical order."
                    """
                    assert run_program(stdin="b\na\n").stdout == "1 a\n1 b\n"
            ''')
        ],
        "boundary": [
            code('''
                def test_output_bad_top():
                    """A top of zero is refused."""
                    assert run_program("--top", 0).returncode == 2
            ''')
        ],
    },
)
SALES_REPORT = Script(
    describe=[plan("units", counted_once="integration")],
    witness=[
        code(example_solution("sales_report", "correct"), "text"),
        code("""
            products = {row["sku"]: row for row in csv.DictReader(open("products.csv"))}
            totals = {}
            for order in {row["order_id"]: row for row in csv.DictReader(open("orders.csv"))}.values():
                if order["status"].lower() == "shipped":
                    product, units = products[order["sku"]], int(order["quantity"])
                    total = totals.setdefault(product["category"], [0, 0])
                    total[0] += units
                    total[1] += units * float(product["unit_price"])
            with open("revenue.csv", "w") as out:
                print("category,units,revenue", file=out)
                for category, (units, revenue) in sorted(totals.items()):
                    print(f"{category},{units},{revenue:.2f}", file=out)
        """),
    ],
    drafts={
        "integration": [
            code('''
                def rows(name):
                    return list(csv.DictReader((TASK_ROOT / name).read_text().splitlines()))

                def test_units_counted_once():
                    """Units add up to those of the distinct shipped orders."""
                    orders = {row["order_id"]: row for row in rows("orders.csv")}.values()
                    shipped = sum(int(o["quantity"]) for o in orders if o["status"].lower() == "shipped")
                    assert sum(int(row["units"]) for row in rows("revenue.csv")) == shipped
            ''')
        ]
    },
)
SCRIPTS = {"batches": BATCHES, "rate_limiter": RATE_LIMITER, "tally": TALLY, "sales_report": SALES_REPORT}


@pytest.mark.parametrize("name", SCRIPTS)
@pytest.mark.slow
def test_the_suite_accepts_the_correct_solution_and_rejects_the_buggy_one(name, workspace):
    task = example_task(name, workspace)
    before = sorted(workspace.iterdir())

    made = generate_with(SCRIPTS[name].model(), task, witnesses=3)

    assert sorted(workspace.iterdir()) == before
    assert made.uncovered == ()
    assert made.metrics.anti_cheat_coverage == 1
    (workspace / "testgen_tests.py").write_text(made.vetting.suite)
    for which, exit_code in (("correct", 0), ("buggy", 1)):
        (workspace / task.solution).write_text(example_solution(name, which))
        assert plain_pytest("testgen_tests.py").code == exit_code


def test_a_change_to_a_package_is_merged_into_its_module_and_held_to_its_tests(workspace):
    write_files(
        workspace,
        {
            "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src"]\n',
            "src/shop/__init__.py": "",
            "src/shop/prices.py": "def cents(price):\n    return round(price * 100)\n",
            "tests/test_prices.py": "from shop.prices import cents\ndef test_cents():\n    assert cents(2) == 200\n",
        },
    )
    half = "def half(price):\n    return cents(price) // 2\n"
    script = Script(
        describe=[plan("half", rounds_down="correctness")],
        witness=[code(half + "def cents(price):\n    return 0\n"), code(half)],
        drafts={"correctness": [code("def test_half_rounds_down():\n    assert half(0.05) == 2")]},
    )
    model = script.model()
    text = "Add a function `half(price)` to `src/shop/prices.py`: half the price in cents, rounded down."

    made = generate_with(model, Task("half", text, workspace, "src/shop/prices.py"), witnesses=3)

    assert [bool(witness.disqualified) for witness in made.vetting.witnesses] == [True, False, False]
    assert "from shop.prices import half" in made.vetting.suite
    assert made.vetting.ok
    assert "return round(price * 100)" in prompts(model, "witness")[0]


def test_a_task_that_names_no_function_gets_its_name_from_the_interface(workspace):
    script = Script(
        describe=[plan("sum", "total(numbers) -> int", adds="correctness")],
        witness=[code("def total(numbers):\n    return sum(numbers)")],
        drafts={"correctness": [code("def test_sum_adds():\n    assert total([1, 2]) == 3")]},
    )

    made = generate_with(script.model(), Task("add", "Add up a list of numbers.", workspace), witnesses=2)

    assert "from solution import total" in made.vetting.suite
    assert made.vetting.ok
