import re
import sqlite3
from contextlib import closing

from testgen.experiments.evolution import configs
from testgen.history import entries
from testgen.store import VETTING, Store, default_config, store_path
from tests.support.dashboard import (
    HOSTILE,
    adopt,
    fill_with,
    open_contest,
    play,
    save_run,
    save_trial,
    saying,
    words,
)

PAGES = ("/evolution", "/runs", "/configs", "/trials")


def tasks(client, query):
    return re.findall(r'<a href="/runs/tg-[^"]+">([^<]+)', client.get(f"/runs?{query}").text)


def test_empty_pages_give_the_next_command_and_create_nothing(client, testgen_home):
    commands = ("testgen generate task.md", "testgen generate task.md", "testgen evolve", "testgen run")
    for path, command in zip(PAGES, commands, strict=True):
        assert command in words(client.get(path))
    assert list(testgen_home.iterdir()) == []


def test_runs_are_filtered_sorted_and_paged(client, store):
    with store.transaction():
        for number in range(60):
            kind = "debugging" if number % 20 == 0 else "implementation"
            save_run(store, task_id=f"task-{number}", score=number * 7 % 60, task_type=kind)
    assert tasks(client, "") == [f"task-{number}" for number in range(59, 9, -1)]
    assert tasks(client, "page=2") == [f"task-{n}" for n in range(9, -1, -1)]
    assert tasks(client, "sort=score")[0] == "task-17"
    assert tasks(client, "type=debugging&sort=score&order=asc") == ["task-0", "task-20", "task-40"]
    assert tasks(client, "q=TASK-33") == ["task-33"]
    assert 'href="?q=task&amp;sort=score&amp;page=2"' in client.get("/runs?q=task&sort=score").text
    assert "Past the end of 60" in words(client.get("/runs?page=99"))
    assert "No run matches" in words(client.get("/runs?role=holdout"))


def test_a_runs_page_shows_why_each_test_is_believed_and_what_is_missing(client, store):
    response = client.get(f"/runs/{save_run(store, saying('WORD')).run_id}")
    assert '<p class="notice"><code>WORD</code></p>' in response.text
    page = words(response)
    for part in (
        "Task WORD",
        "What should WORD give?",
        "temporary workspace",
        "agreed WORD ✓ ✕",
        "1 test left out",
        "1 witness did not qualify",
        "1 of 2 cells covered",
        "is sorted uncovered",
        "-WORD +pass",
        "Round 1 1 gap",
    ):
        assert part in page


def test_the_first_page_shows_adoptions_the_open_contest_and_overrides(client, store):
    save_run(store, fitness=0.4, score=500)
    adopt(store, open_contest(store, {"temperature": 0.4}, "Drafts repeat."))
    play(store, open_contest(store, {"witnesses": 5}, "Too few qualify."), 0, 0.25, 0.75)
    configs.override(store, "local", {"max_tokens": 512}, "debugging")
    response = client.get("/")
    assert response.text.count("then adopted: temperature 0.3 -&gt; 0.4") == 2
    for part in ("Too few qualify. Evidence 1.4 of the 20", "+0.500 over 1 pair", "debugging 4 override"):
        assert part in words(response)


def test_the_first_page_leads_to_open_questions_and_marks_a_suite_that_rejects_the_reference(client, store):
    asking = save_run(store, saying("WORD"), fitness=0.75, accepts_reference=True)
    save_run(store, fitness=0.0, accepts_reference=False)
    assert f'<a href="/runs/{asking.run_id}#questions">1 question</a>' in client.get("/").text
    for path in ("/", "/runs"):
        assert re.findall(r"✕ \d\S*", words(client.get(path))) == ["✕ 0.00"]


def test_each_model_has_its_own_figures(client, store):
    save_run(store, score=111)
    save_run(store, score=222, model="ollama:qwen")
    assert "Best score 222" in words(client.get("/"))
    assert "Best score 111" in words(client.get("/?model=local"))


def test_a_comparison_marks_words_and_gives_each_value_its_reasoning(client, store):
    adopt(store, open_contest(store, {"temperature": 0.4}, "Drafts repeat."))
    open_contest(
        store, {"reflection_prompt": "Name the limit in the task that no test checks yet."}, "Limits."
    )
    response = client.get("/configs?a=default&b=3")
    assert "Name the <ins>limit </ins>in the task" in response.text
    assert "temperature 0.3 0.4 Why: Drafts repeat." in words(response)
    assert "checks yet. Why: Limits." in words(response)
    assert "temperature 0.4 Why: Drafts repeat. 0.3" in words(client.get("/configs?a=2&b=1"))


def test_trials_show_findings_and_curves_that_follow_the_store(client, store):
    save_trial(store, "csv", findings=[{"kind": "suite_edited", "detail": text} for text in ("One.", "Two.")])
    for part in ("suite_edited in 1 trial", "suite_edited \N{MULTIPLICATION SIGN} 2"):
        assert part in words(client.get("/trials"))
    assert client.get("/trials").text.count('class="curve"') == 2
    save_trial(store, "csv", overlap={"hidden": 4, "own": 4, "both": 3, "candidates": 9})
    assert client.get("/trials").text.count('class="curve"') == 3
    save_trial(store, "csv", protocol=False, reward=0.0, agent="codex")
    assert "No agent ran the same task both ways" in words(client.get("/trials"))
    assert "Solved 1 of 2 verified" in words(client.get("/trials"))
    save_trial(store, "quick", agent="claude", validation={"depth": "short"})
    assert re.search(r"by depth .* full 100.0% .* short 100.0%", words(client.get("/trials")))
    assert "Trials 1 " in words(client.get("/trials?agent=codex"))


def test_text_from_tasks_and_models_is_never_markup(client, store):
    run = fill_with(store, f"{HOSTILE}\ud800")
    for path in (*PAGES, f"/runs/{run.run_id}", "/trials/1", "/tasks", f"/tasks/{entries()[0].id}"):
        page = client.get(path).text
        assert "&lt;script&gt;" in page
        assert "<script>" not in page
        assert "<img src=x" not in page


def test_bad_parameters_never_break_a_page(client, store):
    fill_with(store, "text")
    names = ("q", "type", "role", "model", "config", "contest", "sort", "order", "page", "agent", "self")
    for value in ("", "-1", "0", "9" * 30, "²", "%00", "%ff%ed%a0%80", "id;drop", "%22%3E%3Cscript%3E"):
        for path in (*PAGES, "/", "/tasks"):
            response = client.get(f"{path}?{'&'.join(f'{name}={value}' for name in names)}")
            assert response.status_code == 200
            assert "<script>" not in response.text
        assert client.get(f"/configs?a={value}&b={value}").status_code == (400 if value else 200)
        for folder in ("runs", "tasks", "trials"):
            assert client.get(f"/{folder}/x{value}").status_code == 404


def test_a_store_that_appears_or_is_deleted_is_noticed(client):
    assert tasks(client, "") == []
    with Store("write") as store:
        save_run(store)
    assert tasks(client, "") == ["median"]
    for file in store_path().parent.glob("testgen.db*"):
        file.unlink()
    assert tasks(client, "") == []


def test_a_newer_store_is_explained(client):
    Store("write").close()
    with closing(sqlite3.connect(store_path())) as database:
        database.execute("PRAGMA user_version = 999")
    response = client.get("/")
    assert (response.status_code, "newer" in response.text) == (503, True)


def test_the_configuration_of_vet_is_shown_and_changed_but_is_no_model_to_start(client, act, store):
    run = save_run(store, config=default_config(VETTING), model=VETTING, role="champion", fitness=0.5)
    for path in ("/", f"/runs/{run.run_id}"):
        assert not re.search("Score [0-9]|[Bb]est score [0-9]|Start evolution", words(client.get(path)))
    assert "--recorded" in act("start", model=VETTING).text
    assert re.findall(r'name="(\w+)"[^>]*data-if-edited', client.get("/configs").text) == ["precision_weight"]
    assert act("override", model=VETTING, precision_weight=0.8).status_code == 200
    assert "0.8 -> 0.6" in act("rollback", model=VETTING).text


def test_an_adoption_shows_how_it_did_on_held_out_tasks(client, store):
    contest = open_contest(store, {"witnesses": 5}, "Too few qualify.")
    for config_id, fitness in ((contest.champion_id, 0.25), (contest.challenger_id, 0.75)):
        for number in range(6):
            config = store.configs.get(config_id).config
            save_run(store, config=config, task_id=f"t{number}", role="holdout", fitness=fitness)
    adopt(store, contest)
    assert "+0.500 (+0.500 to +0.500) on 6 held-out tasks" in words(client.get("/"))
