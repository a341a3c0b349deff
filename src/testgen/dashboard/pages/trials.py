"""Trials, what their audits found, and the curves."""

from collections import Counter
from functools import lru_cache
from types import SimpleNamespace

from testgen.dashboard.fields import PAGE_SIZE, Pager, Query
from testgen.experiments.trials.curves.compute import compute_curves
from testgen.experiments.trials.curves.plots import plots_of
from testgen.store import Store


def trials_page(store: Store, query: Query) -> SimpleNamespace:
    agent, newest = query.text("agent"), store.trials.page(limit=1).items
    summary = _summary(store, newest[0].id if newest else 0, agent)
    page = store.trials.page(agent=agent, limit=PAGE_SIZE, offset=query.offset())
    return SimpleNamespace(
        agent=agent, trials=page.items, pager=Pager(page.total, query.offset()), summary=summary
    )


@lru_cache(maxsize=8)
def _summary(store: Store, newest_id: int, agent: str | None) -> SimpleNamespace:
    """The intervals are bootstrapped, which is slow. Saving any trial, even again, gives a new `newest_id`."""
    everything = store.trials.all()
    trials = [trial for trial in everything if agent in (None, trial.agent)]
    kinds = Counter(kind for trial in trials for kind in sorted({found["kind"] for found in trial.findings}))
    curves = compute_curves(trials)
    return SimpleNamespace(
        agents=sorted({trial.agent for trial in everything}),
        solved=sum(not trial.error and (trial.reward or 0) >= 1 for trial in trials),
        curves=curves,
        plots=plots_of(curves),  # SVG whose labels are already escaped
        findings=kinds.most_common(),
    )
