"""Load a package's Jinja templates. A variable that a template names and is not given is an error."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def templates(package: str, folder: str, **filters: Callable[..., object]) -> "Environment":
    """Values are escaped as HTML in all but `.j2` files."""
    from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

    environment = Environment(
        loader=PackageLoader(package, folder),
        autoescape=select_autoescape(disabled_extensions=["j2"], default=True),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(filters)
    return environment
