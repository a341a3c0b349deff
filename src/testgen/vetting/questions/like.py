"""Answer a question as some solution behaves. It sees only that question, and nothing else is kept of its runs."""

from dataclasses import replace

from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.drafts.cases import got_to_run
from testgen.frameworks.python.probes.results import LONG
from testgen.frameworks.records import FAILURES
from testgen.vetting.evidence.runs import UnloadableDraftError, run_checks, run_draft, runnable_source
from testgen.vetting.executions import Executions
from testgen.vetting.probes.answering import locate
from testgen.vetting.probes.observing import ProbedFile, observe
from testgen.vetting.probes.of_tests import Seeds
from testgen.vetting.probes.prober import Prober
from testgen.vetting.questions.answers import NO, YES
from testgen.vetting.questions.question import Question
from testgen.vetting.vet import Vetting
from testgen.vetting.witnesses import lay_over
from testgen.workspace import Change


def answer_like(solution: Change, question: Question, vetting: Vetting, framework: Framework) -> str | None:
    """None if the solution shows nothing here: it hangs, does not load, or gives what no test could check."""
    assert vetting.seeds
    seeds = replace(vetting.seeds, executions=Executions(framework))
    [laid] = lay_over(seeds.baseline, [solution], framework, seeds.target.task.solution)
    if question.is_probe:
        return _on_probe(laid, question.key, seeds)
    if question.call:
        probes = Prober(seeds.executions, seeds.target, [laid], []).probe([question.call])
        return probes[question.call].results.get(laid.name)
    case = next(test.case for test in vetting.tests if test.case.id == question.test)
    try:
        cases = (
            run_draft(case.draft, seeds.target, seeds.executions, seeds.baseline, [laid])
            if case.draft
            else run_checks([case], seeds.target, seeds.executions, [laid])
        )
    except UnloadableDraftError:
        return None
    outcome = next((each.outcomes[laid.name] for each in cases if each.id == case.id), None)
    if outcome is None or outcome.status == "passed":
        return YES if outcome else None
    is_broken_anyway = outcome in case.outcomes.values() and outcome.status in FAILURES
    return NO if got_to_run(outcome) or is_broken_anyway else None


def _on_probe(solution: Change, key: str, seeds: Seeds) -> str | None:
    place = locate(key, seeds)
    assert place
    draft = place.draft
    source = runnable_source(draft, seeds.target)
    file = ProbedFile(draft.name, draft.path or seeds.target.suite, source, [place.piece], draft.support)
    seen = observe(seeds.executions.framework, [file], [solution])[0].get(key)
    return seen.result if seen and not seen.result.startswith(LONG) else None
