"""Open the agent and the models by their names."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from testgen.agents import Agent, open_agent
from testgen.generation import Models, open_models
from testgen.models.names import split_name
from testgen.store import Store
from testgen.support.config import Settings
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import InputError
from testgen.support.events import Listener


def open_fixer(name: str, settings: Settings, listener: Listener) -> Agent:
    """The settings' model is TestGen's, so an agent program keeps its own. What is missing shows now."""
    if name.strip().lower() == "oracle":
        raise InputError("The oracle agent works only in a trial. Choose another agent.")
    if settings.model:
        split_name(settings.model)
    if name.strip().lower() == "builtin":
        return open_agent(name, model=settings.model, base_url=settings.base_url, listener=listener)
    agent = open_agent(name, listener=listener)
    if agent.program:
        agent.program.locate()
    return agent


@contextmanager
def open_test_writers(
    agent: Agent, settings: Settings, listener: Listener
) -> Iterator[tuple[GeneratorConfig, Models]]:
    """The model named, or else the agent's own program in fresh contexts, or else the embedded model."""
    name = settings.model or (f"cli:{agent.name}" if agent.program else "local")
    with Store() as store:
        config = store.configs.in_force(name, "implementation")
    with open_models(config, replace(settings, model=None), listener=listener) as models:
        yield config, models
