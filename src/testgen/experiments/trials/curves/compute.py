"""Work out the curves from trials. Nothing here reads, runs or prints."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from testgen.experiments.bench.intervals import Share
from testgen.experiments.trials.curves.records import (
    ALL,
    Arm,
    Curves,
    Effort,
    Overlap,
    OverlapRow,
    Pairs,
    Prediction,
    ProtocolEffect,
    mean,
    rate_difference,
    share_by_task,
    sign_test,
)
from testgen.store import Trial
from testgen.support.config.settings import FULL

_DIFFICULTIES = ("easy", "medium", "hard", "expert")
_UNRATED = "unrated"
CHECK_A_TASK = ("oracle", "nop")
"""These never follow the protocol, and say nothing of an agent without it."""
_BINS = ((0, "0"), (1, "1"), (2, "2"), (3, "3"), (4, "4-5"), (6, "6-10"), (11, "11+"))
"""The least number of iterations in each."""


def compute_curves(trials: Sequence[Trial]) -> Curves:
    sound = [trial for trial in trials if not trial.error]
    verified = [trial for trial in sound if trial.reward is not None]
    tested = [trial for trial in verified if trial.protocol and trial.tests_passed is not None]
    overlaps = [(trial, Overlap.from_json(trial.overlap)) for trial in sound if trial.protocol]
    return Curves(
        trials=len(trials),
        verified=len(verified),
        unverified=len(sound) - len(verified),
        errors=_tally(trial.error for trial in trials if trial.error),
        agents=sorted({f"{t.agent} ({t.model})" if t.model else t.agent for t in trials}),
        prediction=[_prediction(name, group) for name, group in _by_difficulty(tested)],
        iterations=list(_efforts(tested)),
        overlap=[_overlap(*group) for group in _by_difficulty([t for t, o in overlaps if not o.unmeasured])],
        overlap_unmeasured=_tally(overlap.unmeasured for _, overlap in overlaps if overlap.unmeasured),
        comparison=_comparison(trials),
        depths={
            depth: _arm([trial for trial in trials if depth_of(trial) == depth])
            for depth in sorted(set(filter(None, map(depth_of, trials))))
        },
    )


def depth_of(trial: Trial) -> str | None:
    """None without the protocol. Before there were two depths, every trial took the full one."""
    return str(trial.validation.get("depth") or FULL) if trial.protocol else None


def _is_solved(trial: Trial) -> bool:
    """A trial that its own tests held back from the verifier delivered nothing."""
    return trial.reward is not None and trial.reward >= 1


def _share(trials: Sequence[Trial], of: Callable[[Trial], float] = _is_solved) -> Share:
    return share_by_task((trial.task_id, of(trial)) for trial in trials)


def _by_difficulty(trials: Sequence[Trial]) -> list[tuple[str, Sequence[Trial]]]:
    groups: dict[str, list[Trial]] = {}
    for trial in trials:
        groups.setdefault((trial.difficulty or _UNRATED).strip().lower(), []).append(trial)
    others = sorted(groups.keys() - {*_DIFFICULTIES, _UNRATED})
    rows = [(name, groups[name]) for name in (*_DIFFICULTIES, *others, _UNRATED) if name in groups]
    if len(rows) == 1 and _UNRATED not in groups:
        return [*rows]
    return [*(rows if rows[1:] else []), (ALL, trials)] if trials else []


def _prediction(difficulty: str, trials: Sequence[Trial]) -> Prediction:
    return Prediction(
        difficulty,
        len(trials),
        when_passed=_share([trial for trial in trials if trial.tests_passed]),
        when_failed=_share([trial for trial in trials if not trial.tests_passed]),
        agreement=_share(trials, lambda trial: trial.tests_passed == _is_solved(trial)),
    )


def _efforts(trials: Sequence[Trial]) -> Iterator[Effort]:
    for own in _BINS:
        if group := [t for t in trials if own == max(b for b in _BINS if b[0] <= max(0, t.iterations))]:
            yield Effort(own[1], _share(group))


def _overlap(difficulty: str, trials: Sequence[Trial]) -> OverlapRow:
    return OverlapRow(
        difficulty,
        jaccard=_share(trials, lambda trial: Overlap.from_json(trial.overlap).jaccard),
        shared=_share(trials, lambda trial: Overlap.from_json(trial.overlap).shared),
        accepts_reference=_share(trials, lambda trial: Overlap.from_json(trial.overlap).accepts_reference),
    )


def _comparison(trials: Sequence[Trial]) -> ProtocolEffect | None:
    trials = [trial for trial in trials if trial.agent not in CHECK_A_TASK]
    held, free = [t for t in trials if t.protocol], [t for t in trials if not t.protocol]
    return ProtocolEffect(_arm(held), _arm(free), _pairs(held, free)) if held and free else None


def _arm(trials: Sequence[Trial]) -> Arm:
    sound = [trial for trial in trials if not trial.error]
    return Arm(
        solved=_share(sound),
        errors=len(trials) - len(sound),
        tokens=mean((trial.tokens for trial in sound), least=0),
        cost=mean((trial.cost for trial in sound), least=0),
        seconds=mean((trial.seconds or None for trial in sound), least=0),
    )


def _pairs(held: Sequence[Trial], free: Sequence[Trial]) -> Pairs | None:
    left, right = _by_task(held), _by_task(free)
    pairs = [(left[key], right[key]) for key in left if key in right]

    def differences(of: Callable[[Trial], float | None]) -> list[float]:
        sides = [[[value for t in side if (value := of(t)) is not None] for side in pair] for pair in pairs]
        return [fmean(one) - fmean(other) for one, other in sides if one and other]

    if not (gains := differences(_is_solved)):
        return None
    better, worse = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    return Pairs(
        tasks=len(pairs),
        better=better,
        worse=worse,
        p_value=sign_test(better, worse),
        solved=rate_difference(gains),
        tokens=mean(differences(lambda trial: trial.tokens)),
        cost=mean(differences(lambda trial: trial.cost)),
        seconds=mean(differences(lambda trial: trial.seconds or None)),
    )


def _by_task(trials: Sequence[Trial]) -> dict[tuple[str, str, str | None], list[Trial]]:
    groups: dict[tuple[str, str, str | None], list[Trial]] = {}
    for trial in trials:
        if not trial.error:
            groups.setdefault((trial.task_id, trial.agent, trial.model), []).append(trial)
    return groups


def _tally(reasons: Iterator[str]) -> dict[str, int]:
    return dict(Counter(reason.strip().partition("\n")[0][:200] for reason in reasons).most_common())
