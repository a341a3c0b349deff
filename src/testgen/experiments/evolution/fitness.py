"""Executed fitness: what a suite does to a task's reference, wrong solutions and mutants, and at what cost."""

from dataclasses import replace

from testgen.experiments.bench import Score
from testgen.store import Run

COST_WEIGHT = 0.1
HALF_COST_TOKENS = 10_000


def fitness(score: Score, total_tokens: int) -> float:
    """From 0 to 1. Cached tokens count, so that a configuration does not win by having been run before."""
    if not score.accepts_reference:
        return 0.0
    shares = [sum(rejected) / len(rejected) for rejected in (score.wrong, score.mutants) if rejected]
    caught = sum(shares) / len(shares) if shares else float(score.rejects_stub)
    return caught * (1 - COST_WEIGHT * total_tokens / (total_tokens + HALF_COST_TOKENS))


def with_fitness(run: Run, score: Score) -> Run:
    return replace(
        run,
        fitness=fitness(score, run.total_tokens),
        accepts_reference=score.accepts_reference,
        wrong_total=len(score.wrong),
        wrong_rejected=sum(score.wrong),
        mutants_total=len(score.mutants),
        mutants_rejected=sum(score.mutants),
    )
