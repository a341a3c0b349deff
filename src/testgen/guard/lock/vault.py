"""What the machine that made a lock remembers about it, outside the workspace."""

from dataclasses import asdict, dataclass, field

from testgen.frameworks.python.drafts.claims import Claim
from testgen.guard.lock.lockfile import Lock, load_lock
from testgen.tasks.state import TaskState
from testgen.tasks.stored import damaged, read_record, write_record

_DROPPED_IN_2 = ("fingerprint", "code")


@dataclass(frozen=True)
class Vault:
    """It is filled at the lock, so that nothing which is vetted or answered later changes it."""

    seals: list[str] = field(default_factory=list)
    """Of each lock and appeal that was made here, oldest first."""
    python: str = ""
    witnesses: list[str] = field(default_factory=list)
    """Digests of those that qualified."""
    held_back: list[Claim] = field(default_factory=list)
    checks_path: str = ""
    checks_source: str = ""
    """A pytest file whose `test_N` checks the Nth held-back case."""
    preamble: str = ""
    visible_calls: list[str] = field(default_factory=list)


def load_vault(state: TaskState) -> Vault | None:
    """None on any machine but the one that made the lock."""
    path = state.private / "vault.json"
    if not path.exists():
        return None
    record = read_record(path)
    record = {name: value for name, value in record.items() if name not in ("format", *_DROPPED_IN_2)}
    try:
        record["held_back"] = [Claim(**claim) for claim in record["held_back"]]
        return Vault(**record)
    except (KeyError, TypeError):
        raise damaged(path) from None


def save_vault(state: TaskState, vault: Vault) -> None:
    write_record(state.private / "vault.json", **asdict(vault))


def last_lock(state: TaskState) -> Lock | None:
    """The lock as this machine last wrote it."""
    path = state.private / "lock.json"
    return load_lock(state, path)[0] if path.exists() else None
