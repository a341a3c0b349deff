"""Configurations are kept for each model, so a page that shows them is about one."""

from pathlib import Path

from testgen.experiments.evolution.plan import SearchPlan
from testgen.store import Store
from testgen.support.config import load_settings


def known_models(store: Store) -> list[str]:
    """First that of the latest run, which a page shows unless asked for another."""
    latest = [run.model for run in store.runs.page(limit=1).items]
    usual = SearchPlan(settings=load_settings(Path.cwd())).model
    return list(dict.fromkeys([*latest, usual, *(best.model for best in store.configs.bests())]))
