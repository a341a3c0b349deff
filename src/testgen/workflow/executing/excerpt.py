"""Let the builtin agent fix a long module by rewriting only its suspect functions."""

from collections.abc import Sequence
from dataclasses import dataclass

from testgen.agents import Workspace
from testgen.generation.modules import Import
from testgen.workflow.definitions import Function, Module, parse_module
from testgen.workflow.paths import Target

LONG_LINES = 150


@dataclass(frozen=True)
class Excerpts(Workspace):
    """A workspace in which a long Python file seems to hold just its imports and its targets."""

    targets: Sequence[Target] = ()

    def read(self, path: str) -> str | None:
        text = super().read(path)
        module, shown = self._shown(path, text)
        if not module or not shown:
            return text
        lines, blocks, owner = module.source.split("\n"), [], None
        for function in shown:
            header = (
                [f"class {function.owner.name}:"]
                if function.owner not in (None, owner) and function.owner
                else []
            )
            blocks.append("\n".join(header + _lines(function, lines)))
            owner = function.owner
        imports = [
            line
            for n in module.tree.body
            if isinstance(n, Import)
            for line in lines[n.lineno - 1 : n.end_lineno]
        ]
        return "\n\n".join(filter(None, ["\n".join(imports), *blocks])) + "\n"

    def write(self, path: str, text: str) -> None:
        module, shown = self._shown(path, super().read(path))
        new = parse_module(text)
        super().write(path, _spliced(module, shown, new) if module and shown and new else text)

    def _shown(self, path: str, text: str | None) -> tuple[Module | None, list[Function]]:
        module = (
            parse_module(text) if text and path.endswith(".py") and text.count("\n") > LONG_LINES else None
        )
        names = {target.function for target in self.targets if target.file == path}
        named = [f for f in module.functions if f.name in names] if module else []
        # One that is nested in another class or in an `if` could not be shown as it stands.
        plain = all((f.owner or f.node).col_offset == 0 for f in named) and len(named) == len(names)
        return module, named if plain else []


def _spliced(module: Module, shown: Sequence[Function], new: Module) -> str:
    """The rest of the file keeps every byte. New functions and imports go above the first change."""
    lines, written = module.source.split("\n"), new.source.split("\n")
    versions = {function.name: function for function in new.functions}
    for old in reversed(shown):
        if version := versions.get(old.name):
            indent = lines[old.node.lineno - 1][: old.node.col_offset]
            body = [
                indent + line[version.node.col_offset :] if line.strip() else ""
                for line in _lines(version, written)
            ]
            lines[old.lines.start - 1 : old.lines[-1]] = body
    known = {function.name for function in module.functions}
    helpers = [f for f in new.functions if f.name not in known and not f.owner]
    first = shown[0].owner or shown[0].node
    top = min(part.lineno for part in (first, *first.decorator_list)) - 1
    lines[top:top] = [line for helper in helpers for line in (*_lines(helper, written), "", "")]
    imports = [written[n.lineno - 1 : n.end_lineno] for n in new.tree.body if isinstance(n, Import)]
    after = max(
        (n.end_lineno or 0 for n in module.tree.body if isinstance(n, Import) and n.lineno <= top),
        default=top,
    )
    lines[after:after] = [line for block in imports if block[0] not in lines for line in block]
    return "\n".join(lines)


def _lines(function: Function, lines: Sequence[str]) -> list[str]:
    return list(lines[function.lines.start - 1 : function.lines[-1]])
