"""Lay out `--help`. Agents read it as often as people do, so it is plain text with no boxes."""

import shutil
import textwrap
from collections.abc import Iterable
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from testgen.cli.output import say

_WIDEST_PAGE, _WIDEST_LABEL = 100, 24
_EXAMPLE = "Example: "


class PlainCommand(TyperCommand):
    def format_help(self, ctx: Any, formatter: object) -> None:
        _print_help(self, ctx)


class PlainGroup(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """A group's name alone asks what is in it."""
        return super().parse_args(ctx, args if args or ctx.resilient_parsing else ["--help"])

    def format_help(self, ctx: Any, formatter: object) -> None:
        _print_help(self, ctx)


def use_plain_help(app: typer.Typer) -> None:
    """Apply the layout to an application and to everything under it."""
    app.info.cls = PlainGroup
    for command in app.registered_commands:
        command.cls = PlainCommand
    for group in app.registered_groups:
        if group.typer_instance:
            use_plain_help(group.typer_instance)


def _print_help(command: PlainCommand | PlainGroup, context: typer.Context) -> None:
    parameters: list[Any] = command.get_params(context)
    flags = [each for each in parameters if isinstance(each, TyperOption)]
    arguments = [each for each in parameters if not isinstance(each, TyperOption)]
    needed = [_argument(each) for each in arguments] + [_flag(each) for each in flags if each.required]
    last = "COMMAND ..." if isinstance(command, PlainGroup) else "[OPTIONS]"
    say(" ".join(["Usage:", context.command_path, *needed, last]), "bold")
    _print_paragraphs(command.help)
    if isinstance(command, PlainGroup):
        _print_commands(command)
    _print_rows(
        "Arguments", ((_argument(each).replace("[", "").replace("]", ""), each.help) for each in arguments)
    )
    _print_rows("Options", ((_flag(each), _explanation(each)) for each in flags))
    _print_paragraphs(command.epilog)


def _print_commands(group: PlainGroup) -> None:
    sections: dict[str, list[tuple[str, str]]] = {}
    for name, command in group.commands.items():
        title = getattr(command, "rich_help_panel", None)
        summary = (command.help or "").partition("\n\n")[0]
        rows = sections.setdefault(title if isinstance(title, str) else "Commands", [])
        rows.insert(0 if isinstance(command, PlainGroup) else len(rows), (name, summary))
    for title, rows in sections.items():
        _print_rows(title, rows, max(map(len, group.commands)))


def _argument(argument: Any) -> str:
    name: str = (argument.metavar or argument.name.upper()).strip("[].")
    return (name if argument.required else f"[{name}]") + ("" if argument.nargs == 1 else "...")


def _flag(option: TyperOption) -> str:
    names = ", ".join(sorted([*option.opts, *option.secondary_opts], key=len))
    return names if option.is_flag else f"{names} {option.metavar}"


def _explanation(option: TyperOption) -> str:
    has_default = not option.is_flag and option.default not in (None, "")
    return (option.help or "") + f" Default: {option.default}." * has_default


def _print_paragraphs(text: str | None) -> None:
    for paragraph in text.split("\n\n") if text else ():
        say()
        if paragraph.startswith(_EXAMPLE):  # on one line, so that it can be pasted
            say(_EXAMPLE + paragraph.removeprefix(_EXAMPLE).strip("`"))
        else:
            say(_wrap(paragraph))


def _print_rows(title: str, rows: Iterable[tuple[str, str]], width: int = 0) -> None:
    rows = list(rows)
    if not rows:
        return
    width = min(width or max(len(label) for label, _ in rows), _WIDEST_LABEL)
    say()
    say(f"{title}:", "bold")
    for label, text in rows:
        if len(label) > width:
            say(f"  {label}")
            label = ""
        say(_wrap(text, f"  {label:{width}}  "))


def _wrap(text: str, lead: str = "") -> str:
    return textwrap.fill(
        text,
        max(min(shutil.get_terminal_size().columns, _WIDEST_PAGE), len(lead) + 20),
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )
