"""Ask a model for assumptions, witnesses, a draft and reviews, and vet all that it says.

`pipeline.py` is the story for one file to write, and `repository/pipeline.py` for a change to a project.
Prompts are the template files in `prompts/`.
"""

from testgen.generation.authors.calling import Models, open_models
from testgen.generation.metrics import Metrics
from testgen.generation.pipeline import generate_for, generate_suite
from testgen.generation.result import GenerateReport, Generation, Reflection, to_records
from testgen.generation.starting_files import lay_out

__all__ = [
    "GenerateReport",
    "Generation",
    "Metrics",
    "Models",
    "Reflection",
    "generate_for",
    "generate_suite",
    "lay_out",
    "open_models",
    "to_records",
]
