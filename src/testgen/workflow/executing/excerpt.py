"""Let the builtin agent fix a module by rewriting only its suspect functions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from testgen.agents import Workspace
from testgen.generation.modules import Import
from testgen.workflow.definitions import FunctionDefinition, Module, parse_module, skeleton
from testgen.workflow.paths import CodeTarget

LONG_LINES = 150
_SHORT_BODY_LINES = 30


@dataclass(frozen=True)
class Excerpts(Workspace):
    """A workspace in which a long Python file seems to hold just its imports and its targets."""

    targets: Sequence[CodeTarget] = ()
    afresh: bool = False
    """In any file, show the targets without their bodies, and take only bodies back."""

    def can_start_afresh(self) -> bool:
        """Only a short function that its docstring describes can be written again without a look at it."""
        if len(self.targets) != 1:
            return False
        _, shown = replace(self, afresh=True)._shown(self.targets[0].file, super().read(self.targets[0].file))
        return len(shown) == 1 and bool(shown[0].docstring) and 0 < len(_body(shown[0])) <= _SHORT_BODY_LINES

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
        blocks = [skeleton(shown)] if self.afresh else blocks
        return "\n\n".join(filter(None, ["\n".join(imports), *blocks])) + "\n"

    def write(self, path: str, text: str) -> None:
        module, shown = self._shown(path, super().read(path))
        new = parse_module(text)
        super().write(path, _spliced(module, shown, new, self.afresh) if module and shown and new else text)

    def _shown(self, path: str, text: str | None) -> tuple[Module | None, list[FunctionDefinition]]:
        is_cut = text and path.endswith(".py") and (self.afresh or text.count("\n") > LONG_LINES)
        module = parse_module(text) if text and is_cut else None
        names = {target.function for target in self.targets if target.file == path}
        named = [f for f in module.functions if f.name in names] if module else []
        # One that is nested in another class or in an `if` could not be shown as it stands.
        plain = all((f.owner or f.node).col_offset == 0 for f in named) and len(named) == len(names)
        return module, named if plain else []


def _spliced(module: Module, shown: Sequence[FunctionDefinition], new: Module, bodies_only: bool) -> str:
    """The rest of the file keeps every byte. New functions and imports go above the first change."""
    lines, written = module.source.split("\n"), new.source.split("\n")
    versions = {function.name: function for function in new.functions}
    for old in reversed(shown):
        if version := versions.get(old.name):
            there, here = (_body(version), _body(old)) if bodies_only else (version.lines, old.lines)
            if there and here:
                lines[here.start - 1 : here[-1]] = _moved(
                    written[there.start - 1 : there[-1]], lines[here.start - 1]
                )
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


def _body(function: FunctionDefinition) -> range:
    """The lines after the signature and the docstring. Empty if the code shares a line with those."""
    head, code = function.node.body[0], function.node.body[bool(function.docstring) :]
    last_of_head = (head.end_lineno or 0) if function.docstring else function.node.lineno
    if not code or code[0].lineno <= last_of_head:
        return range(0)
    first = min(part.lineno for part in (code[0], *getattr(code[0], "decorator_list", ())))
    return range(first, function.lines.stop)


def _moved(block: Sequence[str], like: str) -> list[str]:
    """The block, with its first line indented as `like` is."""
    indent, depth = like.removesuffix(like.lstrip()), len(block[0]) - len(block[0].lstrip())
    return [indent + line[depth:] if line.strip() else "" for line in block]


def _lines(function: FunctionDefinition, lines: Sequence[str]) -> list[str]:
    return list(lines[function.lines.start - 1 : function.lines[-1]])
