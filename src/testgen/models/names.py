"""From a model's name to a model. Providers are imported on use."""

from pathlib import Path

from testgen.events import Listener, ignore
from testgen.models.base import Model
from testgen.models.cache import Cached


def open_model(
    name: str,
    *,
    base_url: str | None = None,
    cache: bool = True,
    record: Path | None = None,
    listener: Listener = ignore,
) -> Model:
    """The model of a name."""
    from testgen.models.local import open_local

    model = open_local(name.partition(":")[2], listener)
    return Cached(model, model.origin) if cache else model
