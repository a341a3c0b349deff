"""One function for each page. It reads the store and returns the record that the page's template shows."""

from testgen.dashboard.pages.configs import configs_page
from testgen.dashboard.pages.evolution import evolution_page
from testgen.dashboard.pages.runs import run_page, runs_page
from testgen.dashboard.pages.trials import trials_page

__all__ = ["configs_page", "evolution_page", "run_page", "runs_page", "trials_page"]
