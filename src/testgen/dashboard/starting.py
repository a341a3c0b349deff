"""What a search that is started from the dashboard can be given, and what it would cost before its first run."""

from functools import cache

from testgen.experiments.evolution.measuring.tasks import TaskPool
from testgen.experiments.evolution.plan import SearchPlan
from testgen.models.names import split_name
from testgen.support.errors import TestGenError


@cache
def builtin_types() -> list[str]:
    return sorted(set(TaskPool(SearchPlan()).types.values()))


def download_warning(model: str) -> str | None:
    """None too for a model that cannot be used at all, which starting it will explain."""
    try:
        provider, source = split_name(model)
        if provider != "local":
            return None
        from testgen.models.local.weights import needs_download

        size = "which may be several GB" if source else "up to 6.2 GB"
        return f"Starting with {model} first downloads it, {size}." if needs_download(source) else None
    except (TestGenError, ImportError, OSError):
        return None
