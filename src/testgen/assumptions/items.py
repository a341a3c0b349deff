"""Read the list items of a section, and the name, description and `applies_to` in one."""

import re

_BULLET = re.compile(r"( *)(?:[-*+•–]|\(?\d{1,4}[.)、]|AC-?\d+[.:]) +(?:\[[ xX]\] +)?|( *)\d{1,4}、")
_NAMED = re.compile(r"(?:\*\*|`)?[^\s:：|]+(?: [^\s:：|]+){0,3}(?:\*\*|`)? ?[:：]")
_REMARK = re.compile(r"\W*(?:notes?|summary|explanation|legend)\b|here (?:is|are)", re.I)
_MARKED_NAME = re.compile(r"(\*\*|__(?=\S+__:)|`)(.{1,200}?)\1\s*(?=[:：(–—-]|$)|(\*\*)(.{1,200}?[:：])\*\*")
_SEPARATOR = re.compile(r"[:：]| [-–—]{1,2} |—")
_APPLIES_TO = re.compile(
    r"[*_`(]{0,3}\bapplies(?:[_-]?to[*_`]{0,2} ?[:=：]?| to[*_`]{0,2} ?(?:[:=：]|(?=\[)))[*_` ]{0,4}"
    r"(?:\[(?P<listed>(?:[^\[\]]|\[[^\[\]]{0,40}\]){0,20000})\]|(?P<bare>[^;)]*))[`)]{0,2}\.?",
    re.I,
)


def list_items(lines: list[str]) -> list[str]:
    """Each item on one line, with its nested items and wrapped lines. Prose after the list ends it."""
    has_bullets = any(_BULLET.match(line) and not line.startswith("  ") for line in lines) or all(
        _BULLET.match(line) for line in [line for line in lines if line][:1]
    )
    items: list[list[str]] = []
    margin, after_blank = 0, False
    for line in lines:
        text, indent, bullet = line.strip(), len(line) - len(line.lstrip()), _BULLET.match(line)
        if not text.strip("-=*_") or text.startswith(("#", "|")):
            after_blank = True
            continue
        if items and indent > margin + 1:
            items[-1].append(f"; {line[bullet.end() :]}" if bullet else f" {text}")
        elif bullet or (not has_bullets and _NAMED.match(text) and not _REMARK.match(text)):
            items.append([line[bullet.end() :] if bullet else text])
            margin = indent
        elif items and not after_blank and (text[0].islower() or _APPLIES_TO.match(text)):
            items[-1].append(f" {text}")
        elif items and not _is_group_label(text):
            break
        after_blank = False
    return [" ".join("".join(parts).replace(":; ", ": ").split()) for parts in items]


def _is_group_label(text: str) -> bool:
    """As in "**Outputs:**" between two halves of a list."""
    return bool(re.fullmatch(r"\*\*[\w ]{1,30}:?\*\*:?|\w+:", text)) and not _REMARK.match(text)


def name_and_description(item: str) -> tuple[str, str]:
    """The two halves of `name: description`."""
    if marked := _MARKED_NAME.match(item):
        name, rest = marked[2] or marked[4], item[marked.end() :]
    else:
        # A remark in brackets, such as a type, belongs to the description.
        end = re.search(rf"{_SEPARATOR.pattern}| \(|; |$", item)
        position = end.start() if end else len(item)
        name, rest = item[:position], item[position:]
    return plain_name(name), re.sub(r"^(?:[:：;]|[-–—]{1,2} |—)", "", rest.strip()).strip()


def split_applies_to(item: str) -> tuple[str, tuple[str, ...]]:
    """The item without its `applies_to`, and the names in that."""
    if not (found := _APPLIES_TO.search(item)):
        return item, ()
    before, after = item[: found.start()].rstrip(" ,;，|–—-"), item[found.end() :].strip(" ,;")
    names = split_names(found["listed"] if found["listed"] is not None else found["bare"].rstrip(". "))
    return f"{before} {after}".strip(), names


def split_names(text: str) -> tuple[str, ...]:
    """The names in a comma-separated list."""
    parts = re.findall(r"`[^`]+`|[^,，、;` ][^,，、;]*", text)
    return tuple(filter(None, (plain_name(part.removeprefix("and ")) for part in parts)))


def plain_name(text: str) -> str:
    """A name without bold, code or quotation marks. Underscores are part of a name."""
    return text if text == "*" else " ".join(text.replace("\\_", "_").strip("*`\"'“” :：").split())
