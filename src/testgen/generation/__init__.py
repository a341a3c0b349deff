"""Ask a model for assumptions, witnesses, a draft and reviews, and vet all that it says.

`pipeline.generate_suite` is the story. Prompts are the template files in `prompts/`.
"""

from testgen.generation.authors.calling import Models, open_models
from testgen.generation.metrics import Metrics
from testgen.generation.pipeline import generate_for, generate_suite, renew_witnesses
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
    "renew_witnesses",
    "to_records",
]
