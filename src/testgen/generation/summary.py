"""Sum up a finished run."""

from collections.abc import Iterator

from testgen.generation import metrics
from testgen.generation.records import Generation
from testgen.generation.steps import Steps


def sum_up(run: Steps, seconds: float) -> Generation:
    work = run.work
    return Generation(
        vetting=work.vetting,
        inputs=work.inputs,
        assumptions=work.plan.assumptions,
        uncovered=tuple(work.uncovered),
        categories={test.case.id: work.category_of(test) for test in work.vetting.tests},
        rounds={category: work.rounds[category] for category in work.categories},
        reflections=tuple(run.reflections),
        reviews=tuple(run.reviews),
        environment=work.reading.survey,
        metrics=_metrics(run),
        config=run.config,
        model=run.model,
        total_tokens=run.caller.total_tokens,
        spent_tokens=run.caller.spent_tokens,
        seconds=seconds,
        warnings=tuple(_warnings(run)),
    )


def _metrics(run: Steps) -> metrics.Metrics:
    work = run.work
    return metrics.Metrics(
        work.comprehensiveness,
        metrics.category_balance(work.counts()),
        metrics.anti_cheat_coverage(work.reading.prohibitions, work.vetting.blocking),
        metrics.parameter_discovery(work.reading.survey.names, work.vetting.suite),
        metrics.share([reflection.productive for reflection in run.reflections], if_none=0),
        metrics.token_efficiency(work.comprehensiveness, run.caller.total_tokens),
    )


def _warnings(run: Steps) -> Iterator[str]:
    work, least = run.work, run.config.min_comprehensiveness_score
    yield from run.caller.warnings
    if work.dropped:
        yield "Some drafted tests stopped pytest from loading the file, and were left out."
    if work.vetting.ok and work.comprehensiveness < least:
        yield (
            f"Comprehensiveness is {work.comprehensiveness:.1f} of 10, under the minimum of {least:g}. "
            "Answer the questions, add examples, or choose a stronger --model."
        )
