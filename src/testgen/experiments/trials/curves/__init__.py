"""Relate an agent's own tests to the hidden ones, over many trials."""

from testgen.experiments.trials.curves.compute import compute_curves
from testgen.experiments.trials.curves.overlap import with_overlap
from testgen.experiments.trials.curves.plots import plots_of, write_plots
from testgen.experiments.trials.curves.records import Curves, Overlap
from testgen.experiments.trials.curves.sources import read_trials

__all__ = ["Curves", "Overlap", "compute_curves", "plots_of", "read_trials", "with_overlap", "write_plots"]
