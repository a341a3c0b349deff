"""Find the witnesses whose code does not import. They would fail every test, and agree in that."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from testgen.frameworks.python.drafts.cases import Case
from testgen.frameworks.python.drafts.target import Target
from testgen.vetting.evidence.qualifying import Witness, qualified
from testgen.vetting.evidence.runs import run_checks
from testgen.vetting.executions import Executions
from testgen.workspace import Change

_SIGNS = ("NameError", "ImportError", "ModuleNotFoundError")
"""A draft's imports are optional, so one that fails may show as a name that is not defined."""


def after_imports(
    witnesses: Sequence[Witness],
    cases: Sequence[Case],
    suspects: Collection[str],
    target: Target,
    executions: Executions,
    baseline: Change,
) -> list[Witness]:
    """Import the modules that a witness changes, if it is one of the `suspects` or the draft casts doubt on it."""
    signs = {name for case in cases for name, o in case.outcomes.items() if o.exception in _SIGNS}
    doubted = [change for change in qualified(witnesses) if change.name in {*suspects, *signs}]
    modules = {change.name: _changed_modules(change, baseline, executions) for change in doubted}
    names = sorted({module for some in modules.values() for module in some})
    imports = [Case(name, "derived", code=f"__import__({name!r})") for name in names]
    drafted = {module for case in cases if case.draft for module, _ in case.draft.origins.values()}
    working = {name for case in cases for name, passed in case.ballots.items() if passed}
    reasons: dict[str, str] = {}
    for check in run_checks(imports, target, executions, [baseline, *doubted]):
        # Any other module may be a script, or need something that this machine lacks.
        for name, outcome in check.outcomes.items() if check.regression or check.id in drafted else ():
            # An error comes from the tests' set-up, which a draft may have brought up to date.
            if check.id in modules[name] and outcome.status == "failed":
                reasons[name] = f"{check.id} does not import ({outcome.exception}: {outcome.message})"
            elif outcome.status == "error" and check.regression and name not in working:
                reasons.setdefault(name, f"no test loads ({outcome.message})")
    return [
        replace(w, disqualified=" ".join(reasons[w.name].split()), runs=False, does_nothing=True)
        if w.name in reasons
        else w
        for w in witnesses
    ]


def _changed_modules(change: Change, baseline: Change, executions: Executions) -> list[str]:
    own = {path: data for path, data in change.files.items() if data != baseline.files.get(path)}
    return executions.runner.requests.modules_in(own)
