"""The pages in real Chromium. Each test also fails on a script error, a policy violation or an outside request."""

import re
import threading

import pytest

from testgen.experiments.evolution.daemon import stop_daemon
from testgen.store import Store
from tests.support import require_program, unavailable
from tests.support.cli import cli
from tests.support.dashboard import (
    HOSTILE,
    adopt,
    fill_with,
    in_another_process,
    open_contest,
    run_with_question,
    save_run,
    serving,
)
from tests.support.evolving import toy_response, toy_set
from tests.support.model_server import ModelServer

pytestmark = pytest.mark.slow
PATIENCE_MS = 90_000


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
    visit("/")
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
    visit("/")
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
            page.keyboard.press("Tab")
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


def test_a_question_is_answered_on_its_runs_page(page, visit, expect, workspace):
    visit(f"/runs/{run_with_question(workspace).run_id}")
    question = page.locator(".question", has_text="median([])")
    question.get_by_label("Another answer").fill("second thoughts")
    question.get_by_label("raises ValueError").check()
    question.get_by_role("button", name="Answer").click()
    expect(page.locator("#tests tr", has_text="answered").first).to_contain_text("ValueError")
    expect(question).to_have_count(0)
    assert "ValueError" in (workspace / "testgen_tests.py").read_text()


def test_a_script_in_a_task_is_shown_as_text_and_pages_fit_a_narrow_window(page, visit, expect, store):
    run = fill_with(store, HOSTILE)
    page.set_viewport_size({"width": 360, "height": 700})
    for path in ("/", "/runs", "/configs", "/trials", f"/runs/{run.run_id}"):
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
    page.set_viewport_size({"width": 360, "height": 700})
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
