import pytest

from testgen.generation.authors.calling import Models
from testgen.generation.pipeline import generate_suite
from testgen.support.config import Settings
from testgen.support.config.generator import GeneratorConfig
from testgen.tasks.state import new_task
from testgen.vetting.job import open_job
from tests.support.generation import example_task


@pytest.fixture(scope="module")
def batches_job(tmp_path_factory):
    """One warm runner for a module's runs of the `batches` example."""
    task = example_task("batches", tmp_path_factory.mktemp("batches"))
    with open_job(new_task(task, "testgen_tests.py"), Settings()) as job:
        yield job


@pytest.fixture
def generate(batches_job):
    def run(model, critic=None, seed=0, **config):
        settings = GeneratorConfig(**{"witnesses": 2} | config)
        return generate_suite(batches_job, settings, Models(model, critic or model), seed=seed)

    return run
