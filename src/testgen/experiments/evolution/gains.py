"""How much better one configuration is than another, on the held-out tasks that both have run."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from testgen.experiments.bench.intervals import pooled
from testgen.store import GLOBAL, Contest, RunFilter, Store, StoredRun

_FEWEST_TASKS = 5
"""A bootstrap over fewer claims a certainty that they cannot give."""


@dataclass(frozen=True)
class Gain:
    """The mean paired difference in fitness, with a 95% bootstrap interval."""

    mean: float
    low: float
    high: float
    tasks: int
    differing: int

    def __str__(self) -> str:
        return f"{self.mean:+.3f} ({self.low:+.3f} to {self.high:+.3f})"

    @property
    def sentence(self) -> str:
        verdict = "it holds" if self.low > 0 else "it is worse there" if self.high < 0 else "not confirmed"
        return f"{self} on {self.tasks} held-out tasks, of which {self.differing} differ: {verdict}"


def gain_of(first: Sequence[StoredRun], other: Sequence[StoredRun]) -> Gain:
    differences = [(a.fitness or 0) - (b.fitness or 0) for a, b in zip(first, other, strict=True)]
    # `pooled` works on shares, so differences go from [-1, 1] to [0, 1] and back.
    share = pooled(((difference + 1) / 2, 1) for difference in differences)
    low, high = (2 * share.low - 1, 2 * share.high - 1) if len(differences) >= _FEWEST_TASKS else (-1, 1)
    return Gain(fmean(differences), low, high, len(differences), sum(map(bool, differences)))


def held_out_gain(store: Store, contest: Contest) -> Gain | None:
    """That of the contest's challenger, if the two sides have been compared there."""
    kind, since = None if contest.task_type == GLOBAL else contest.task_type, store.runs.first_comparable()

    def latest(config_id: int) -> dict[str, StoredRun]:
        only = RunFilter(model=contest.model, role="holdout", config_id=config_id, task_type=kind)
        return {run.task_id: run for run in store.runs.each(only) if run.id >= since}

    new, old = latest(contest.challenger_id), latest(contest.champion_id)
    tasks = [task for task in new if task in old and new[task].seed == old[task].seed]
    return gain_of([new[task] for task in tasks], [old[task] for task in tasks]) if tasks else None
