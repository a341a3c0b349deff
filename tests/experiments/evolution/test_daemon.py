"""The daemon and the cluster as a user runs them, against a scripted model on loopback."""

import os
import signal
import threading

import pytest

from testgen.experiments.evolution.daemon import daemon_log, daemon_status, stop_daemon
from testgen.store import Store
from tests.support.cli import cli
from tests.support.evolving import toy_response, toy_set, wait_for
from tests.support.model_server import ModelServer, error_response


@pytest.fixture
def evolve(workspace):
    suite = toy_set(workspace / "toys.json")

    def run(server, *flags):
        model = ("--model", "openai:toy", "--base-url", f"{server.url}/v1")
        return cli("evolve", "--suite", suite, *model, "--sleep", 0, "--json", *flags)

    yield run
    stop_daemon()


def saved_runs():
    with Store() as store:
        return list(store.runs.each())


@pytest.mark.slow
def test_the_daemon_outlasts_an_outage_and_a_kill_loses_only_the_run_in_progress(evolve):
    back, held, over = threading.Event(), threading.Event(), threading.Event()

    def respond(received):
        if not back.is_set():
            return error_response(404, "being replaced")
        if len(saved_runs()) == 3 and not over.is_set():  # one study run and one pair
            held.set()
            over.wait(180)
        return toy_response(received)

    with ModelServer(respond) as server:
        pid = evolve(server, "--daemon", "--max-runs", 9).json["pid"]
        assert os.getsid(pid) == pid  # so it has no terminal to lose
        wait_for(lambda: any("Waiting" in line for line in daemon_log()))
        os.kill(pid, signal.SIGHUP)
        back.set()
        second = evolve(server, "--daemon")
        assert second.code == 2
        assert "already running" in second.err

        wait_for(held.is_set)
        status = cli("evolve", "--status", "--json").json
        assert (status["running"], status["pid"], status["progress"]["runNumber"]) == (True, pid, 3)
        before = saved_runs()
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not daemon_status().running)
        over.set()
        assert saved_runs() == before

        resumed = evolve(server, "--max-runs", 2).json
    assert [run["role"] for run in resumed["runs"]] == ["champion", "challenger"]
    assert resumed["open_contest"]["id"] == status["open_contests"][0]["id"]
    assert "pairs 2" in resumed["unfinished"]


@pytest.mark.slow
def test_the_daemon_stops_cleanly_in_the_middle_of_a_call(evolve):
    over = threading.Event()
    with ModelServer(lambda received: over.wait(180) and toy_response(received)) as server:
        evolve(server, "--daemon")
        wait_for(lambda: server.requests)
        assert cli("evolve", "--stop", "--json").json["stopped"]
        over.set()
    assert not daemon_status().running
    assert "Stopped." in daemon_log()[-1]
    assert not saved_runs()


def test_asking_about_a_daemon_that_never_ran_creates_nothing(testgen_home):
    assert (daemon_status().running, daemon_log(), stop_daemon()) == (False, [], False)
    assert not list(testgen_home.iterdir())


@pytest.mark.slow
def test_runs_are_spread_over_a_cluster(evolve):
    from distributed import LocalCluster

    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, ModelServer(toy_response) as server:
        done = evolve(server, "--scheduler", cluster.scheduler_address, "--max-runs", 6).json
    assert [run["accepts_reference"] for run in done["runs"]] == [True] * 6
    assert [run["spent_tokens"] for run in done["runs"] if run["role"] == "challenger"] == [0, 0]
    assert "pairs 2" in done["unfinished"]
