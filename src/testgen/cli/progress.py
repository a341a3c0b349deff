"""Show a job's events on standard error: live in a terminal, one line for each stage elsewhere."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

from testgen.cli.output import say
from testgen.support.events import Event, Notice, Progress, Stage
from testgen.support.text import printable

if TYPE_CHECKING:
    import rich.progress


class Display:
    """A listener, and a context manager that clears its line at the end."""

    def __init__(self, *, log_stages: bool = True) -> None:
        """Quick commands pass `log_stages=False`, so that an agent's context is not spent on them."""
        self._log_stages = log_stages
        self._live: rich.progress.Progress | None = None
        self._stage = ""

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            self._live = _live_line()
            self._live.add_task("Starting", total=None, amount="")
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def __call__(self, event: Event) -> None:
        match event:
            case Notice(text=text):
                with self.paused():
                    say(text, "note", stream=sys.stderr)
            case Stage(title=title):
                self._stage = title
                self._update(title, 0, None, "")
                if not self._live and self._log_stages:
                    say(title, stream=sys.stderr)
            case Progress(label=label, done=done, total=total, unit=unit):
                self._update(
                    f"{self._stage}: {label}" if self._stage else label,
                    done,
                    total,
                    _amount(done, total, unit),
                )

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Make way for a prompt or a line of text."""
        if self._live:
            self._live.stop()
        try:
            yield
        finally:
            if self._live:
                self._live.start()

    def _update(self, text: str, done: int, total: int | None, amount: str) -> None:
        if self._live:
            task = self._live.tasks[0]
            task.total, task.finished_time = total, None  # `update` cannot go back to an unknown total
            self._live.update(task.id, description=printable(text, "\n\t"), completed=done, amount=amount)


def _amount(done: int, total: int | None, unit: str) -> str:
    scale, unit = (1_000_000, "MB") if unit in ("B", "bytes") else (1, unit)
    return f"{done // scale:,}{f'/{total // scale:,}' if total else ''} {unit}".rstrip()


def _live_line() -> "rich.progress.Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TextColumn("{task.fields[amount]}", markup=False),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
