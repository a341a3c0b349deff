"""The models of a search: opened once, charged to one budget, and watched for faults."""

import random
from dataclasses import dataclass, field

from testgen.models import Budget, Metered, Model, Profile, Reply, Request, open_model
from testgen.support.config import Settings
from testgen.support.errors import ModelError
from testgen.support.events import Listener, ignore


class ModelPool:
    def __init__(self, settings: Settings, listener: Listener = ignore) -> None:
        self.budget = Budget(settings.token_budget, settings.time_budget)
        self._base_url, self._listener = settings.base_url, listener
        self._models: dict[str, Model] = {}

    def get(self, name: str) -> Model:
        if name not in self._models:
            opened = open_model(name, base_url=self._base_url, listener=self._listener)
            self._models[name] = Metered(opened, self.budget)
        return self._models[name]

    def probe(self, name: str) -> None:
        """Raises if the model cannot answer even a trivial request. The seed keeps the cache out of it."""
        self.get(name).complete(Request("Say yes.", max_tokens=16, seed=random.randrange(2**31)))

    def close(self) -> None:
        for model in self._models.values():
            model.close()


@dataclass
class Watched:
    """The generator carries on past a failed call, but the suite it then makes is no fair measurement."""

    model: Model
    faults: list[ModelError] = field(default_factory=list)

    @property
    def profile(self) -> Profile:
        return self.model.profile

    def complete(self, request: Request) -> Reply:
        if self.faults:
            raise self.faults[0]
        try:
            return self.model.complete(request)
        except ModelError as error:
            self.faults.append(error)
            raise

    def close(self) -> None:
        """The pool closes the model."""
