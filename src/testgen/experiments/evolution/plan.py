"""What one start of `evolve` is asked to do, and what it reports as it goes."""

from dataclasses import dataclass, field

from testgen.experiments.evolution.configs import describe
from testgen.store import GLOBAL, VETTING, Contest, StoredRun
from testgen.support.config import Settings
from testgen.support.events import Event, Notice


@dataclass(frozen=True, kw_only=True)
class SearchPlan:
    """Each field is a flag of `testgen evolve`."""

    settings: Settings = field(default_factory=Settings)
    meta_model: str | None = None
    suite: str | None = None
    """The path of a task set. None means the built-in tasks."""
    recorded: str | None = None
    """The path of recorded drafts and witnesses, on which `vet` is tuned in place of a model's generator."""
    control: bool = False
    task: str | None = None
    task_type: str | None = None
    tune: tuple[str, ...] = ()
    max_runs: int = 100
    max_contests: int | None = None
    sleep_ms: int = 10_000
    scheduler: str | None = None
    dry_run: bool = False
    outlast_outages: bool = False
    """Wait for a model that is down, instead of stopping. The daemon does."""

    @property
    def model(self) -> str:
        return VETTING if self.recorded else self.settings.model or "local"

    @property
    def reasoner(self) -> str:
        return self.meta_model or self.model

    @property
    def models(self) -> list[str]:
        """Those that are called."""
        return [] if self.recorded else list(dict.fromkeys([self.model, self.reasoner]))


@dataclass(frozen=True)
class EvolutionProgress(Event):
    """A run has been saved."""

    run_number: int
    total_runs: int
    best_score: int
    last_change: str | None
    """The latest proposal, in a line."""
    run: StoredRun

    def to_json(self) -> dict[str, object]:
        """The payload of `testgen_evolution_progress`."""
        return {
            "runNumber": self.run_number,
            "totalRuns": self.total_runs,
            "currentScore": self.run.score,
            "bestScore": self.best_score,
            "lastChange": self.last_change,
            "currentFitness": self.run.fitness,
            "runId": self.run.run_id,
            "taskId": self.run.task_id,
            "role": self.run.role,
        }

    def __str__(self) -> str:
        run = self.run
        fitness = "unknown" if run.fitness is None else f"{run.fitness:.2f}"
        fault = " (rejects the reference)" if run.accepts_reference is False else ""
        cost = "" if run.model == VETTING else f"score {run.score}, {run.spent_tokens:,} tokens spent, "
        return (
            f"Run {self.run_number}/{self.total_runs}, {run.role}, {run.task_id}: "
            f"fitness {fitness}{fault if run.total_tests else ' (no tests)'}, {cost}{run.duration_ms / 1000:.0f} s"
        )


@dataclass(frozen=True)
class Outage(Notice):
    """The model has failed, and will be tried again."""

    cause: str


def title(contest: Contest) -> str:
    scope = "" if contest.task_type == GLOBAL else f" on {contest.task_type} tasks"
    return f"Contest {contest.id}{scope}, {subject(contest)}"


def subject(contest: Contest) -> str:
    return "a control with no change" if is_control(contest) else describe(contest.changes)


def is_control(contest: Contest) -> bool:
    """The configuration in force meets itself on a second draw, so that only chance can make it win."""
    return contest.champion_id == contest.challenger_id
