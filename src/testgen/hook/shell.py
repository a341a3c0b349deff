"""Split a shell line into simple commands, well enough to tell a path from text that mentions one."""

_MAX_CHARS = 200_000
_MAX_COMMANDS = 300
_MAX_DEPTH = 20
_UNKNOWN = "$?"
"""Stands in a word for the output of a substitution."""


class ShellCommand:
    def __init__(self) -> None:
        self.words: list[str] = []
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        self.document = ""
        """Its here-documents and here-strings."""


def split(line: str) -> list[ShellCommand]:
    """Every simple command, those in substitutions included. What lies past the limits is left out."""
    reader = _Reader(line[:_MAX_CHARS])
    reader.read_commands(closer="", depth=0)
    commands = [command for command in reader.commands if command.words or command.inputs or command.outputs]
    return commands[:_MAX_COMMANDS]


class _Reader:
    def __init__(self, line: str) -> None:
        self.line, self.at = line, 0
        self.commands: list[ShellCommand] = []
        self.awaited: list[tuple[str, ShellCommand]] = []

    def read_commands(self, closer: str, depth: int) -> None:
        command = self._begin()
        while (char := self._peek()) and depth < _MAX_DEPTH:
            if char == closer:
                self.at += 1
                return
            if char in " \t\r":
                self.at += 1
            elif char == "#":
                self.at = self._find("\n")
            elif char in "<>":
                self._redirect(command, closer, depth)
            elif char in ";&|()\n":
                self.at += 1
                self._after_separator(char, depth)
                command = self._begin()
            else:
                word = self._word(closer, depth)
                if word and not (word.isdigit() and self._peek() in ("<", ">")):
                    command.words.append(word)

    def _begin(self) -> ShellCommand:
        self.commands.append(command := ShellCommand())
        return command

    def _after_separator(self, char: str, depth: int) -> None:
        if char == "(":
            self.read_commands(")", depth + 1)
        while char == "\n" and self.awaited:
            mark, command = self.awaited.pop(0)
            start = end = self.at
            while self._peek() and self._take_until("\n").strip() != mark:
                end = self.at
            command.document += self.line[start:end]

    def _redirect(self, command: ShellCommand, closer: str, depth: int) -> None:
        operators = ("<<<", "<<-", "<<", ">>", ">|", ">&", "<&", "<", ">")
        operator = next(sign for sign in operators if self.line.startswith(sign, self.at))
        self.at += len(operator)
        while self._peek() in (" ", "\t"):
            self.at += 1
        target = self._word(closer, depth)
        if operator == "<<<":
            command.document += target
        elif operator.startswith("<<"):
            self.awaited.append((target, command))
        elif target and not operator.endswith("&"):
            (command.inputs if operator == "<" else command.outputs).append(target)

    def _word(self, closer: str, depth: int) -> str:
        parts, quoted = [], False
        while (char := self._peek()) and (quoted or (char not in " \t\r\n;&|()<>" and char != closer)):
            self.at += 1
            if char == '"':
                quoted = not quoted
            elif char == "'" and not quoted:
                parts.append(self._take_until("'"))
            elif char == "\\":
                parts.append(self._peek().strip("\n"))
                self.at += 1
            elif char == "`" or (char == "$" and self._peek() == "("):
                self.at += char == "$"
                self.read_commands("`" if char == "`" else ")", depth + 1)
                parts.append(_UNKNOWN)
            else:
                parts.append(char)
        return "".join(parts)

    def _peek(self) -> str:
        return self.line[self.at : self.at + 1]

    def _find(self, char: str) -> int:
        found = self.line.find(char, self.at)
        return len(self.line) if found < 0 else found

    def _take_until(self, char: str) -> str:
        start, end = self.at, self._find(char)
        self.at = end + 1
        return self.line[start:end]
