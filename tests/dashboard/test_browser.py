"""The pages in real Chromium. Each test also fails on a script error, a policy violation or an outside request."""

import re
import threading

import pytest

from testgen.experiments.evolution.daemon import stop_daemon
from testgen.experiments.evolution.measuring.tasks import TaskPool
from testgen.experiments.evolution.plan import SearchPlan
from testgen.history import entries
from testgen.store import EVOLUTION_PROGRESS, Store
from tests.support import median, require_program, unavailable
from tests.support.cli import cli
from tests.support.dashboard import (
    HOSTILE,
    adopt,
    fill_with,
    in_another_process,
    open_contest,
    run_with_question,
    save_run,
    save_trial,
    serving,
)
from tests.support.evolving import toy_response, toy_set
from tests.support.model_server import ModelServer, error_response

pytestmark = pytest.mark.slow
PATIENCE_MS = 90_000
PHONE = {"width": 360, "height": 700}


@pytest.fixture(scope="module")
def playwright():
    try:
        from playwright import sync_api
    except ImportError:
        unavailable("playwright is not installed")
    sync_api.expect.set_options(timeout=PATIENCE_MS)
    return sync_api


@pytest.fixture(scope="module")
def expect(playwright):
    return playwright.expect


@pytest.fixture(scope="module")
def browser(playwright):
    chromium = require_program("chromium")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on(
        "request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url)
    )
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def visit(page, dashboard, expect):
    def visit(path, token=dashboard.token):
        page.goto(f"http://127.0.0.1:{dashboard.port}{path}#token={token}")
        expect(page.locator("#connection")).to_have_text("Live")

    return visit


def test_progress_from_another_process_appears_and_typing_is_undisturbed(page, visit, expect):
    visit("/evolution")
    runs = page.get_by_role("spinbutton", name="Runs")
    runs.fill("42")
    in_another_process(
        "from testgen.support.events import Stage; store.events.listener('csv')(Stage('Drafting'))"
    )
    expect(page.locator("#activity")).to_have_text("csv: Drafting")
    in_another_process(
        "store.runs.save(StoredRun(task_id='csv', score=640, fitness=0.5), Trajectory(), "
        "default_config('local'))\n"
        "store.events.add(EVOLUTION_PROGRESS, dict(runNumber=3, totalRuns=9, currentScore=640, bestScore=640, "
        "lastChange='witnesses 4 -> 5'))"
    )
    expect(page.locator("#progress")).to_contain_text("Run 3 of 9")
    expect(page.locator("#totals")).to_contain_text("640")
    expect(page.locator(".timeline")).to_have_count(2)
    expect(page.locator("#activity")).to_be_hidden()
    expect(runs).to_have_value("42")
    expect(runs).to_be_focused()


def test_a_real_daemon_is_followed_and_then_stopped_by_keyboard(page, visit, expect, workspace):
    seen = threading.Event()
    visit("/evolution?model=openai:toy")
    with ModelServer(lambda received: seen.wait(PATIENCE_MS / 1000) and toy_response(received)) as server:
        try:
            model = ("--model", "openai:toy", "--base-url", f"{server.url}/v1")
            cli("evolve", "--daemon", "--suite", toy_set(workspace / "toys.json"), *model, "--sleep", 600_000)
            expect(page.locator("#search")).to_contain_text("daemon running")
            expect(page.locator("#activity")).to_contain_text("toy-")
            seen.set()
            expect(page.locator("#progress")).to_contain_text("Run 1 of")
            expect(page.locator("#latest")).to_contain_text("toy-")
            page.get_by_role("button", name="Stop evolution").press("Enter")
            expect(page.locator("#search")).to_contain_text("no daemon")
            expect(page.locator("#search :focus")).to_have_count(1)
        finally:
            seen.set()
            stop_daemon()


def test_a_page_reconnects_and_catches_up(page, expect, store, workspace):
    with serving() as first:
        page.goto(f"http://127.0.0.1:{first.port}/runs")
        expect(page.locator("#connection")).to_have_text("Live")
    expect(page.locator("#connection")).to_have_text("Reconnecting")
    save_run(store, task_id="while-away")
    with serving(first.port):
        expect(page.get_by_role("link", name="while-away")).to_be_visible()
        save_run(store, task_id="afterwards")
        expect(page.locator("tbody a")).to_have_text(["afterwards", "while-away"])


def test_two_configurations_are_compared(page, visit, expect, store):
    adopt(store, open_contest(store, {"temperature": 0.4}, "Drafts repeat."))
    open_contest(
        store, {"reflection_prompt": "Name the limit in the task that no test checks yet."}, "Limits."
    )
    visit("/configs")
    expect(page.locator("#differences")).to_contain_text("Why: Drafts repeat.")
    page.locator("[name=a]").select_option("2")
    page.locator("[name=b]").select_option("3")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("del")).to_have_text(["behaviour"])
    expect(page.locator("ins")).to_have_text(["limit"])
    expect(page.locator("#differences")).to_contain_text("Why: Limits.")


def test_an_override_sets_only_what_was_edited_and_is_rolled_back(page, visit, expect, act):
    visit("/configs")
    assert "token" not in page.url
    temperature = page.locator("[name=temperature]")
    temperature.fill("9")
    temperature.press("Enter")
    expect(page.locator("#override .message")).to_contain_text("less than or equal to 2")
    temperature.fill("0.9")
    act("override", witnesses=6)
    expect(page.locator("[name=witnesses]")).to_have_value("6")
    temperature.press("Enter")
    expect(page.locator("#history li").first).to_contain_text("temperature 0.3 -> 0.9")
    with Store() as store:
        config = store.configs.in_force("local")
    assert (config.temperature, config.witnesses) == (0.9, 6)
    page.get_by_role("button", name="Roll back").click()
    expect(temperature).to_have_value("0.3")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Reset").click()
    expect(page.locator("[name=witnesses]")).to_have_value("4")


def test_without_the_token_a_page_is_read_only(page, visit, expect):
    visit("/configs", token="")
    expect(page.locator("#read-only")).to_be_visible()
    page.locator("[name=witnesses]").fill("5")
    page.get_by_role("button", name="Override").click()
    expect(page.locator("#override .message")).to_contain_text("needs the token")


def test_an_answer_moves_the_counts_and_the_matrix_and_can_be_changed(page, visit, expect, workspace, store):
    run = run_with_question(workspace)
    visit(f"/runs/{run.run_id}")
    expect(page.locator("#writes-to")).to_contain_text("/workspace")
    expect(page.locator("#matrix")).to_contain_text("0 of 1 cell")
    page.get_by_label("Another answer").first.fill("second thoughts")
    page.get_by_role("radio", name="None").first.check()
    page.get_by_role("button", name="Answer").first.press("Enter")
    expect(page.locator("#matrix")).to_contain_text("1 of 1 cell")
    expect(page.locator("#questions :focus")).to_have_count(1)
    blocking = int(page.locator("#totals dd").first.inner_text())
    assert blocking > run.blocking_tests
    assert store.runs.get(run.run_id).blocking_tests == blocking  # which the lists show

    page.locator(".answered summary", has_text="None").click()
    page.get_by_label("New answer").fill("raises ValueError")
    page.get_by_role("button", name="Change").click()
    expect(page.locator(".answered summary")).to_contain_text("raises ValueError")
    expect(page.locator("#matrix")).to_contain_text("0 of 1 cell")
    assert "ValueError" in (workspace / "testgen_tests.py").read_text()


def test_a_script_in_a_task_is_shown_as_text_and_pages_fit_a_narrow_window(page, visit, expect, store):
    run = fill_with(store, HOSTILE)
    page.set_viewport_size(PHONE)
    for path in (
        "/",
        "/runs",
        "/configs",
        "/trials",
        "/trials/1",
        "/tasks",
        f"/tasks/{entries()[0].id}",
        f"/runs/{run.run_id}",
    ):
        visit(path)
        expect(page.locator("main")).to_contain_text(HOSTILE)
        assert page.locator("main script, main img").count() == 0
        assert page.evaluate("[window.hacked, document.documentElement.scrollWidth]") == [None, 360]
    expect(page.locator("#task pre")).to_have_text(HOSTILE)
    store.events.add("testgen_generation_progress", {"task_id": "csv", "title": HOSTILE})
    expect(page.locator("#activity")).to_have_text(f"csv: {HOSTILE}")


def test_a_chart_is_read_with_the_keyboard_or_the_pointer(page, visit, expect, store):
    for score in (100, 200, 300):
        save_run(store, score=score)
    visit("/")
    chart, readout = page.locator("#score .timeline"), page.locator("#score .readout")
    chart.focus()
    expect(readout).to_have_text(re.compile("· 300$"))
    chart.press("ArrowLeft")
    expect(readout).to_have_text(re.compile("· 200$"))
    chart.hover(position={"x": 70, "y": 90})
    expect(readout).to_have_text(re.compile("· 100$"))


def test_sorting_by_keyboard_keeps_the_focus_on_the_column(page, visit, expect, store):
    for task_id, tokens in [("middling", 20), ("costly", 30), ("cheap", 10)]:
        save_run(store, task_id=task_id, total_tokens=tokens)
    page.set_viewport_size(PHONE)
    visit("/runs")
    heading = page.get_by_role("link", name="Tokens")
    for order in (["costly", "middling", "cheap"], ["cheap", "middling", "costly"]):
        heading.press("Enter")
        expect(page.locator("tbody a")).to_have_text(order)
        expect(heading).to_be_focused()
        expect(heading).to_be_in_viewport()


def test_the_theme_follows_the_system_until_it_is_switched(page, visit, expect):
    page.emulate_media(color_scheme="dark")
    visit("/trials")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_a_user_of_the_skill_finds_the_task_answers_it_and_reads_its_verdict(page, visit, expect, tmp_path):
    project = tmp_path / "elsewhere"
    project.mkdir()
    draft = "def test_empty():\n    assert median([]) is None\n"
    median.lay_out(project, draft, [median.GOOD, f"{median.GOOD}n = 1\n", median.median(empty="return None")])
    visit("/")
    expect(page.locator("main")).to_contain_text("No tasks yet")
    cli("start", "-", stdin=median.TASK, cwd=project)
    expect(page.locator("#active")).to_contain_text("started")
    cli("vet", "task.md", "--tests", "draft.py", "--witnesses", "witnesses", cwd=project)
    page.get_by_role("link", name="for you").click()

    page.get_by_role("radio", name="raises ValueError").first.check()
    page.get_by_role("button", name="Answer").first.click()
    expect(page.locator("#tests tr", has_text="answered")).to_contain_text("ValueError")
    cli("lock", cwd=project)
    expect(page.locator("#unanswerable")).to_contain_text("locked")
    expect(page.locator("#questions button")).to_have_count(0)

    (project / "solution.py").write_text(median.median(empty="return None"))
    cli("verify", cwd=project)
    expect(page.locator("#verdict")).to_contain_text(re.compile(r"tests_not_passing[^$]*DID NOT RAISE"))
    assert "sorted(values)" not in page.content()
    (project / "solution.py").write_text(median.GOOD)
    assert cli("finish", cwd=project).code == 0
    expect(page.locator("h1")).to_have_text("median finished")
    expect(page.locator("#verdict h2")).to_contain_text("passed")
    expect(page.locator("#earlier")).to_contain_text("failed")
    expect(page.locator("#witnesses")).to_contain_text("sorted(values)")


def test_a_search_whose_key_is_refused_says_so_on_its_own_models_page(
    page, visit, expect, store, monkeypatch
):
    earlier = {"runNumber": 7, "totalRuns": 9, "currentScore": 1, "bestScore": 1, "lastChange": None}
    store.events.add(EVOLUTION_PROGRESS, earlier | {"runId": save_run(store, model="openai:toy").run_id})
    with ModelServer(error_response(401, "Incorrect API key")) as server:
        monkeypatch.setenv("TESTGEN_BASE_URL", f"{server.url}/v1")
        try:
            visit("/evolution?model=local")
            expect(page.locator("#progress")).to_have_count(0)
            page.get_by_role("combobox", name="Model").fill("openai:toy")
            page.get_by_role("button", name="Start evolution").press("Enter")
            expect(page.locator("#failure")).to_contain_text("did not accept the key")
            expect(page.locator("#search .badge")).to_have_text("waiting for the model")
            expect(page.locator("#progress")).to_contain_text("0 of 100 runs")
            expect(page.get_by_role("button", name="Stop evolution")).to_be_focused()
            visit("/evolution?model=local")
            expect(page.locator("#search .badge")).to_have_text("busy with another model")
            expect(page.locator("#progress, #failure, #log")).to_have_count(0)
            page.get_by_role("button", name="Stop evolution").press("Enter")
            expect(page.get_by_role("button", name="Start evolution")).to_be_focused()
        finally:
            stop_daemon()


def test_starting_offers_the_types_that_exist_and_asks_before_a_download(page, visit, expect, monkeypatch):
    monkeypatch.setattr("testgen.models.local.weights.needs_download", lambda source: True)
    monkeypatch.setattr("testgen.dashboard.actions.start_daemon", (started := []).append)
    visit("/evolution")
    expect(page.locator("#download")).to_contain_text("6.2 GB")
    offered = page.locator("[name=task_type] option").all_inner_texts()[1:]
    assert offered
    assert all(TaskPool(SearchPlan(task_type=name)).tasks for name in offered)
    asked, start = [], page.get_by_role("button", name="Start evolution")
    page.on("dialog", lambda box: asked.append(box.message) or (box.accept() if asked[1:] else box.dismiss()))
    with page.expect_event("dialog"):
        start.click()
    expect(page.locator("#start[aria-busy]")).to_have_count(0)
    assert ("6.2 GB" in asked[0], started) == (True, [])
    start.click()
    expect(page.locator("#toast")).to_contain_text("started with local")
    assert len(started) == 1


def test_an_override_goes_to_the_model_that_was_shown(page, visit, expect, store):
    visit("/configs")
    page.locator("[name=witnesses]").fill("7")
    save_run(store, model="ollama:other")
    expect(page.get_by_role("link", name="ollama:other")).to_be_visible()
    page.get_by_role("button", name="Override").click()
    expect(page.locator("#history")).to_contain_text("witnesses 4 -> 7")
    assert [store.configs.in_force(model).witnesses for model in ("local", "ollama:other")] == [7, 4]


def test_rolling_back_a_reset_brings_back_every_override(page, visit, expect, act, store):
    act("override", witnesses=6)
    act("override", witnesses=9, task_type="debugging")
    visit("/configs")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Reset").click()
    page.get_by_role("button", name="Roll back changes 3, 4").click()
    expect(page.locator("#toast")).to_contain_text("Rolled back")
    assert [store.configs.in_force("local", kind).witnesses for kind in ("conversion", "debugging")] == [6, 9]


def test_a_rollback_of_a_change_that_is_no_longer_the_latest_is_refused(page, expect, act, store, dashboard):
    act("override", witnesses=6)
    page.route("**/events", lambda route: route.abort())  # or the button would catch up first
    page.goto(f"http://127.0.0.1:{dashboard.port}/configs#token={dashboard.token}")
    act("override", witnesses=7)
    page.get_by_role("button", name="Roll back change 1").click()
    expect(page.locator("#rollback .message")).to_contain_text("Change 1 is no longer the latest")
    assert store.configs.in_force("local").witnesses == 7


def test_only_runs_with_a_reference_count_towards_accepting_it(page, visit, expect, store):
    for fields in [{}] * 3 + [{"role": "study", "fitness": 0.9, "accepts_reference": True}] * 4:
        save_run(store, **fields)
    visit("/")
    expect(page.locator("#bests [data-label='Accept the reference']")).to_have_text("4 of 4")


@pytest.fixture
def trials(store):
    """The oracle solves all three tasks, and the agent two with the protocol and one without."""
    for task, (held, free) in {"a": (1, 1), "b": (1, 0), "c": (0, 0)}.items():
        save_trial(store, task, agent="oracle", protocol=False, tests_passed=None)
        save_trial(store, task, reward=held, overlap={"hidden": 4, "own": 4, "both": 3, "candidates": 9})
        save_trial(store, task, reward=free, protocol=False, tests_passed=None)


def test_the_protocols_effect_is_the_paired_one_that_curves_prints(page, visit, expect, trials):
    visit("/trials")
    printed = " ".join(cli("curves", "--no-overlap").out.split())
    shown = [" ".join(row.split()) for row in page.locator("#comparison tbody tr").all_inner_texts()]
    assert [row.split()[:2] for row in shown] == [["With", "66.7%"], ["Without", "33.3%"], ["Paired", "+33%"]]
    assert " ".join(shown) in printed
    expect(page.locator("#comparison")).to_contain_text("Of 3 tasks run both ways, 1 went better and 0 worse")


def test_a_trial_without_the_protocol_is_not_audited_and_its_row_opens(page, visit, expect, trials):
    visit("/trials?agent=builtin")
    expect(page.locator("td.audit")).to_have_text(["Not audited", "No finding"] * 3)
    page.locator("#results tbody a").first.click()
    expect(page.locator("#why")).to_contain_text("Why it failed")
    expect(page.locator("#audit")).to_contain_text("Not audited")


def test_charts_and_their_figures_fit_a_phone(page, visit, expect, store, trials):
    save_run(store, role="study", fitness=0.5)
    page.set_viewport_size(PHONE)
    sticking_out = """() => {
      for (const each of document.querySelectorAll("details")) each.open = true;
      return [...document.querySelectorAll("main :is(figure, svg, table, td)")]
        .filter((each) => each.getBoundingClientRect().right > innerWidth).map((each) => each.outerHTML.slice(0, 80));
    }"""
    for path, charts in (("/trials", 3), ("/evolution", 2)):
        visit(path)
        expect(page.locator("figure")).to_have_count(charts)
        assert page.evaluate(sticking_out) == []
