"""Put the hidden tests in the environment, once the agent is done, and run them."""

from pathlib import Path

from testgen.agent_cli import Finished
from testgen.agents import ProgramCall
from testgen.experiments.bench.hidden import passes_inputs, passes_script
from testgen.experiments.bench.lab import open_lab
from testgen.experiments.trials.environments.archives import tree
from testgen.experiments.trials.environments.base import TaskEnvironment
from testgen.experiments.trials.environments.replay import note_installs
from testgen.experiments.trials.tasks import DEFAULT_SECONDS, TrialTask
from testgen.experiments.trials.verifier.direct import (
    PytestCall,
    direct_argv,
    only_pytest,
    write_ctrf,
    write_reward,
)
from testgen.experiments.trials.verifier.rewards import (
    OUTPUT,
    Rewards,
    VerifierError,
    pytest_passed,
    read_rewards,
    why_no_tests_ran,
    why_tests_broke,
)
from testgen.frameworks.python.runner.inside.tree import remove
from testgen.support.files import read_text, write_atomic
from testgen.tasks.sets.harbor import HarborTask
from testgen.tasks.sets.records import AnswerKey, TaskEntry

# Whatever the agent left in these places would count as the verifier's own.
_MAKE_WAY = "rm -rf /tests /solution /logs/verifier && mkdir -p /logs/verifier && chmod 777 /logs/verifier"
_JOINED = 'exec "$@" 2>&1'


def verify(task: TrialTask, environment: TaskEnvironment, folder: Path) -> Rewards:
    """The verifier's logs go to the trial's folder."""
    logs, entry = folder / "logs" / "verifier", task.entry
    if task.folder:
        environment.user = task.setup.verifier.user
        return _Verifier(task, task.folder, environment, logs).run()
    if entry.key:
        verify_with_key(entry, entry.key, environment.read(entry.solution), logs)
    return read_rewards(logs)


class _Verifier:
    def __init__(self, task: TrialTask, folder: HarborTask, environment: TaskEnvironment, logs: Path) -> None:
        self._task, self._folder, self._environment, self._logs = task, folder, environment, logs
        self._script = read_text(folder.test_script) if folder.test_script else None

    def run(self) -> Rewards:
        call = only_pytest(self._script or "")
        if self._script is None:
            output = self._call_pytest(PytestCall(), "The task has no test script")
        elif call and call.installs and self._environment.offline:
            output = self._call_pytest(
                call, "The verifier only installs pytest and calls it, and it is offline"
            )
        else:
            output = self._run_script(self._script, call)
        write_ctrf(self._logs)
        rewards = read_rewards(self._logs)
        environment = self._environment
        if rewards.main <= 0 and (
            cause := why_tests_broke(output, self._folder.instruction, environment.missing_packages)
        ):
            raise VerifierError(cause)
        return rewards

    def _run_script(self, script: str, call: PytestCall | None) -> str:
        """Its exit code means nothing."""
        name = "test.sh" if self._folder.format == "harbor" else "run-tests.sh"
        interpreter = [] if script.startswith("#!") else ["bash"]
        output = self._execute([*interpreter, f"/tests/{name}"], {name: script.encode()}).stdout
        note_installs(self._environment, "The verifier")
        if cause := why_no_tests_ran(output):
            if not call:
                raise VerifierError(cause)
            return self._call_pytest(call, f"In the verifier's script {cause}")
        if self._folder.format == "terminal-bench-1":
            self._reward_the_summary(output)
        return output

    def _call_pytest(self, call: PytestCall, reason: str) -> str:
        self._environment.note(f"{reason}, so pytest was called directly.")
        done = self._execute(direct_argv(call, self._environment), {})
        write_reward(self._logs, done.exit_code)
        return done.stdout

    def _execute(self, argv: list[str], extra: dict[str, bytes]) -> Finished:
        environment, seconds = self._environment, self._folder.verifier_timeout_seconds or DEFAULT_SECONDS
        environment.run_script(_MAKE_WAY, as_root=True)
        environment.put({**tree(self._folder.tests), **extra}, "/tests", as_root=True)
        variables = {"TEST_DIR": "/tests", **self._task.setup.verifier_variables}
        done = environment.run(ProgramCall(["sh", "-c", _JOINED, "sh", *argv], seconds, env=variables))
        remove(str(self._logs))
        environment.fetch("/logs/verifier", self._logs)
        remove(str(self._logs / OUTPUT))
        write_atomic(self._logs / OUTPUT, done.stdout + done.stderr)
        if done.stopped:
            raise VerifierError(
                f"it {done.stopped}" + (f" after {seconds:g} s" if "time" in done.stopped else "")
            )
        return done

    def _reward_the_summary(self, output: str) -> None:
        """Terminal-Bench 1 has no reward file."""
        if (passed := pytest_passed(output)) is None:
            raise VerifierError("it printed no pytest summary")
        remove(str(self._logs / "reward.json"))
        write_atomic(self._logs / "reward.txt", f"{int(passed)}\n")


def verify_with_key(entry: TaskEntry, key: AnswerKey, solution: str | None, logs: Path) -> None:
    """Judge as `bench` does, in TestGen's own sandbox, so the key never enters the agent's environment."""
    checks = {"the solution exists": solution is not None}
    if solution is not None:
        with open_lab(entry, workers=1) as lab:
            if key.hidden_tests.strip():
                if (passed := passes_script(lab, key.hidden_tests, key.reference, [solution])) is None:
                    raise VerifierError("the task's own reference fails its hidden tests")
                checks["hidden tests"] = passed[0]
            # Where the key's own tests leave the order free, the reference's order must not count.
            is_exact = f"set({entry.entry_point}(" not in key.hidden_tests
            if key.inputs and entry.entry_point and is_exact and all(checks.values()):
                checks["the reference's results on further inputs"] = all(
                    passes_inputs(lab, entry.entry_point, key, [solution])
                )
    write_atomic(
        logs / OUTPUT, "".join(f"{'PASSED' if ok else 'FAILED'} {name}\n" for name, ok in checks.items())
    )
    write_atomic(logs / "reward.txt", f"{int(all(checks.values()))}\n")
