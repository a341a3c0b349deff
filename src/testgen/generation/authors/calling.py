"""Open a configuration's models, and call them on behalf of one run."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from testgen.models import Budget, Metered, Model, Reply, Request, Text, complete_all, open_model
from testgen.support.config import Settings
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import BudgetError, ModelError
from testgen.support.events import Listener, ignore

_REQUESTS_PER_SEED = 1000


@dataclass(frozen=True)
class Models:
    primary: Model
    """Describes, drafts and writes witnesses."""
    reflection: Model
    """Reflects and reviews."""
    one_at_a_time: bool = False
    """Calls that start together all pass a token budget's check, so under one they take turns."""


@contextmanager
def open_models(
    config: GeneratorConfig,
    settings: Settings,
    *,
    cache: bool = True,
    record: Path | None = None,
    listener: Listener = ignore,
) -> Iterator[Models]:
    """The configuration's two models under one budget. `settings.model` takes the place of both."""
    names = [settings.model or name for name in (config.primary_model, config.reflection_model)]
    with ExitStack() as stack:
        opened = {
            name: stack.enter_context(
                closing(
                    open_model(
                        name, base_url=settings.base_url, cache=cache, record=record, listener=listener
                    )
                )
            )
            for name in dict.fromkeys(names)
        }
        budget = Budget(settings.token_budget, settings.time_budget)  # a download is not on the clock
        primary, reflection = (Metered(opened[name], budget) for name in names)
        yield Models(primary, reflection, one_at_a_time=settings.token_budget is not None)


class Caller:
    """Counts one run's tokens. Once the budget is spent every reply is empty, so the run ends with what it has."""

    def __init__(self, config: GeneratorConfig, seed: int, tell: Listener, *, one_at_a_time: bool) -> None:
        self.tell = tell
        self.total_tokens = self.spent_tokens = 0
        self.out_of_budget = False
        self.warnings: list[str] = []
        self._config, self._seed, self._one_at_a_time = config, seed, one_at_a_time

    def ask(self, model: Model, request: Request) -> Text | None:
        return next(iter(self.ask_all(model, [request])[0]), None)

    def ask_all(self, model: Model, requests: Sequence[Request]) -> list[tuple[Text, ...]]:
        """The texts for each request. If every call fails the model is broken, and that is an error."""
        if self.out_of_budget:
            return [() for _ in requests]
        prepared = [self._prepared(request) for request in requests]
        batches = [[request] for request in prepared] if self._one_at_a_time else [prepared]
        results = [result for batch in batches for result in complete_all(model, batch)]
        errors = [result for result in results if isinstance(result, ModelError)]
        if errors and len(errors) == len(results) and not any(isinstance(e, BudgetError) for e in errors):
            raise errors[0]
        return [self._texts(result) for result in results]

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def _prepared(self, request: Request) -> Request:
        return replace(
            request,
            max_tokens=min(request.max_tokens, self._config.max_tokens),
            seed=self._seed * _REQUESTS_PER_SEED + request.seed,
        )

    def _texts(self, result: Reply | ModelError) -> tuple[Text, ...]:
        if isinstance(result, BudgetError):
            self.out_of_budget = True
            self.warn(f"The suite is partial. {result}")
        elif isinstance(result, ModelError):
            self.warn(f"One call failed, and the run went on without it. {result}")
        else:
            tokens = result.prompt_tokens + result.completion_tokens
            self.total_tokens += tokens
            self.spent_tokens += 0 if result.cached else tokens
            return result.texts
        return ()
