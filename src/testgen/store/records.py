"""What the store holds. A record gets its `id` and `created_at` when it is saved."""

from dataclasses import dataclass, field
from typing import Any, Literal

GLOBAL = "_global_"
"""The task type of the configuration that serves every type without an override."""
VETTING = "vet"
"""In place of a model's name: the configuration of `vet` itself, of which only `precision_weight` counts."""

Role = Literal["generate", "study", "champion", "challenger", "holdout"]
ChangeKind = Literal["adopted", "set", "reset", "rollback", "withdrawn"]
ContestStatus = Literal["open", "adopted", "dropped", "undecided", "cancelled"]


@dataclass(frozen=True, kw_only=True)
class StoredRun:
    """One generation on one task."""

    run_id: str = ""
    """Made on saving, unless given: see `new_run_id`."""
    task_id: str
    task_type: str = "implementation"
    model: str = "local"
    """As the user names it, such as `local` or `ollama:NAME`."""
    role: Role = "generate"
    """Why it was made. The meta-reasoner sees `study` runs and no others."""
    score: int = 0
    total_tests: int = 0
    blocking_tests: int = 0
    comprehensiveness_score: float | None = None
    category_balance: float = 0.0
    anti_cheat_coverage: float = 0.0
    parameter_discovery: float = 0.0
    reflection_effectiveness: float = 0.0
    token_efficiency: float = 0.0
    duration_ms: int = 0
    total_tokens: int = 0
    """Cached calls included."""
    spent_tokens: int = 0
    seed: int | None = None
    workspace: str | None = None
    """Absolute. None when the workspace was temporary, so that its questions cannot be answered."""
    task_folder: str | None = None

    # Known only in `evolve`, on a task with a reference.
    fitness: float | None = None
    accepts_reference: bool | None = None
    wrong_total: int | None = None
    wrong_rejected: int | None = None
    mutants_total: int | None = None
    mutants_rejected: int | None = None
    contest_id: int | None = None
    meta_model: str | None = None
    proposed_change: dict[str, Any] | None = None
    change_accepted: bool | None = None

    # Set by the store.
    id: int = 0
    session_id: str = ""
    config_id: int = 0
    is_best: bool = False
    """Its score was the highest so far for its model."""
    created_at: str = ""


@dataclass(frozen=True, kw_only=True)
class Trajectory:
    """How a run went. Lists and objects are stored as JSON, and dataclasses in them come back as dicts."""

    task_description: str = ""
    total_rounds: int = 0
    category_rounds: dict[str, int] = field(default_factory=dict)
    tests: list[Any] = field(default_factory=list)
    reflections: list[Any] = field(default_factory=list)
    environment: dict[str, Any] = field(default_factory=dict)
    uncertainties: list[Any] = field(default_factory=list)
    report: dict[str, Any] = field(default_factory=dict)
    """The vet report's JSON: evidence, tests against witnesses, and questions."""
    matrix: list[Any] = field(default_factory=list)
    """One `{entity, constraint, covered}` for each ticked cell."""
    survivors: list[Any] = field(default_factory=list)
    reviews: list[Any] = field(default_factory=list)
    """One entry for each review round."""
    suite_text: str = ""
    false_alarms: list[str] = field(default_factory=list)
    """Tests of the suite that the reference fails."""


@dataclass(frozen=True, kw_only=True)
class Best:
    """The configuration in force for a model and a task type, and how it has done there."""

    model: str
    task_type: str
    config_id: int
    is_override: bool
    run_id: str | None
    """Its run with the highest score."""
    score: int | None
    fitness: float | None
    """The mean over its runs."""
    pass_count: int
    """Its runs whose suite accepted the reference."""
    reference_runs: int
    """Its runs on a task that has one."""
    total_runs: int
    updated_at: str


@dataclass(frozen=True, kw_only=True)
class ConfigChange:
    """One move from a configuration to another."""

    kind: ChangeKind
    model: str
    task_type: str = GLOBAL
    from_config_id: int | None
    """None when the task type had no override."""
    to_config_id: int | None
    """None when an override was removed."""
    changes: dict[str, Any] = field(default_factory=dict)
    """`{setting: {"from": old, "to": new}}`."""
    reasoning: str = ""
    expected_improvement: float | None = None
    actual_improvement: float | None = None
    """The mean gain in fitness."""
    quality_delta: float | None = None
    """The mean gain in comprehensiveness."""
    contest_id: int | None = None
    whole_reset: int | None = None
    """In a reset of every task type, the id of its first change."""
    id: int = 0
    created_at: str = ""


@dataclass(frozen=True, kw_only=True)
class Contest:
    """A challenger against the configuration in force."""

    model: str
    task_type: str
    task_set: str
    """Identifies the tasks, so that a contest resumes only on its own."""
    champion_id: int
    challenger_id: int
    proposal_type: str
    changes: dict[str, Any]
    reasoning: str
    expected_improvement: float | None = None
    meta_model: str | None = None
    tasks: list[str]
    """Task ids in the order of play, fixed before the first pair."""
    status: ContestStatus = "open"
    outcome: str = ""
    actual_improvement: float | None = None
    id: int = 0
    created_at: str = ""
    decided_at: str | None = None


@dataclass(frozen=True, kw_only=True)
class Pair:
    """Both sides of a contest on one task, with one seed."""

    contest_id: int
    position: int
    task_id: str
    champion_run_id: str
    challenger_run_id: str
    champion_fitness: float
    challenger_fitness: float

    @property
    def difference(self) -> float:
        return self.challenger_fitness - self.champion_fitness


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One agent on one task."""

    task_id: str
    difficulty: str | None = None
    agent: str
    model: str | None = None
    protocol: bool
    reward: float | None = None
    """None when the verifier did not run, or broke."""
    error: str | None = None
    tests_passed: bool | None = None
    """Whether the agent's own tests passed in TestGen's run."""
    iterations: int = 0
    validation: dict[str, Any] = field(default_factory=dict)
    findings: list[Any] = field(default_factory=list)
    tokens: int | None = None
    cost: float | None = None
    seconds: float = 0.0
    overlap: dict[str, Any] | None = None
    folder: str
    """Absolute. It identifies the trial: saving to the same folder replaces the row."""
    id: int = 0
    created_at: str = ""
