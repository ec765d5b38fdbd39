"""Just enough of the shell to tell which variables a script gives its job. Nothing is run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from railwright.base.limits import LONGEST_LINE
from railwright.base.secret_filter import is_secret_name, without_secrets
from railwright.readers.jobs.settings import matters
from railwright.records.settings import How, Setting

Word = tuple[int, str]  # its line, and its text with the quotes still on

_WORD = re.compile(r"""(?:\$\([^()]*+\)|[^\s'"\\;|&]|\\.|"(?:[^"\\]|\\.)*+"|'[^']*+')++|[;|&]++|['"]""")
_PIECE = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*+)"|\\(.)|([^'"\\]+)""")
_EXPANSION = re.compile(r"""\\([$"`\\])|\$(\w+)|\$\{(\w+)\}|[$`]""")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w{0,99})=(.*)")
_SLURM_ITEM = re.compile(r"""(?:"[^"]*"|'[^']*'|[^,])+""")
_UNKNOWN = "\0"  # decoding removes it from every input, so it can stand for a value known only at run time
_LEADING = frozenset(("then", "do", "else", "{", "(", "time", "exec", "sudo", "nohup", "env"))
_IGNORED_PROGRAMS = frozenset(("echo", "printf", "grep", "sed", "awk", "[", "[[", "test"))
_OPTIONS: dict[str, How] = {"-x": "launcher", "-e": "container", "--env": "container"}
_NOT_EXPORTED = "it is never exported"
_MOST_NESTING = 3


def words(number: int, line: str) -> list[Word]:
    """Split a line into shell words, up to any comment. Quotes are kept."""
    found = []
    for word in _WORD.findall(line):
        if word.startswith("#"):
            break
        found.append((number, word))
    return found


def _commands(line: list[Word]) -> Iterator[list[Word]]:
    start = 0
    for index, (_, word) in enumerate([*line, (0, ";")]):
        if word[0] in ";|&":
            yield line[start:index]
            start = index + 1


@dataclass
class Shell:
    """Follows a script's commands, and records the variables that they set."""

    settings: list[Setting] = field(default_factory=list)
    warnings: list[tuple[int, str]] = field(default_factory=list)
    exports_all: bool = False
    _values: dict[str, str] = field(default_factory=dict)
    _exported: set[str] = field(default_factory=set)
    _unexported: dict[str, int] = field(default_factory=dict)  # assigned and not yet exported: its index

    def run(self, line: list[Word], depth: int = 0) -> None:
        for command in _commands(line):
            start = next((i for i, (_, word) in enumerate(command) if word not in _LEADING), len(command))
            self._command(command[start:], depth)

    def keep(self, number: int, name: str, value: str | None, how: How, ignored: str | None = None) -> None:
        if not matters(name):
            return
        if value is not None and _UNKNOWN in value:
            value = None
            self.warnings.append((number, f"The value of {name} is known only when the script runs."))
        self.settings.append(Setting(name, value and without_secrets(value), how, number, ignored))

    def _expanded(self, found: re.Match[str]) -> str:
        return str(found[1] or self._values.get(found[2] or found[3] or "", _UNKNOWN))

    def _text(self, word: str) -> str:
        text = ""
        for single, double, escaped, bare in _PIECE.findall(word):
            text += single + escaped + _EXPANSION.sub(self._expanded, double + bare)
            if len(text) > LONGEST_LINE:  # A=$A$A doubles with each line
                return f"{text[: text.find('=') + 1]}{_UNKNOWN}"
        return text

    def _command(self, command: list[Word], depth: int) -> None:
        count = next((i for i, (_, word) in enumerate(command) if not _ASSIGNMENT.match(word)), len(command))
        if count == len(command):
            for number, word in command:
                self._assign(number, word, export=self.exports_all)
            return
        for number, word in command[:count]:
            self._pass(number, self._text(word), "command")
        program, arguments = command[count][1], command[count + 1 :]
        flags = "".join(word for _, word in arguments if word.startswith("-"))
        if program in ("export", "ENV", "declare", "typeset"):
            for (number, word), (_, after) in zip(arguments, [*arguments[1:], (0, "")], strict=False):
                if after in ("'", '"'):
                    word += "$"  # the quote closes on another line, so the value is not all here
                self._assign(number, word, export=program in ("export", "ENV") or "x" in flags)
        elif program == "unset":
            for number, name in arguments:
                self._values.pop(name, None)
                self._unexported.pop(name, None)
                self._exported.discard(name)
                self.keep(number, name, None, "unset")
        elif program == "set":
            self.exports_all |= any(re.fullmatch(r"-[a-z]*a[a-z]*|allexport", w[:20]) for _, w in arguments)
        elif program not in _IGNORED_PROGRAMS:
            self._options(command[count:], depth)

    def _assign(self, number: int, word: str, export: bool) -> None:
        name, equals, value = self._text(word).partition("=")
        if export:
            self._exported.add(name)
        if not equals:
            self._mark_exported(name if export else "")
            return
        self._values[name] = _UNKNOWN if is_secret_name(name) else value
        if name in self._exported:
            self._unexported.pop(name, None)
            self.keep(number, name, value, "export")
        elif matters(name):
            self._unexported[name] = len(self.settings)
            self.keep(number, name, value, "assigned", _NOT_EXPORTED)

    def _mark_exported(self, name: str) -> None:
        if (index := self._unexported.pop(name, None)) is not None:
            self.settings[index] = replace(self.settings[index], ignored=None)

    def _pass(self, number: int, text: str, how: How) -> None:
        """Record NAME=value. A name without a value only passes on what is already set."""
        name, equals, value = text.partition("=")
        if equals:
            self.keep(number, name, value, how)

    def _options(self, command: list[Word], depth: int) -> None:
        after_env = False
        for index, (number, word) in enumerate(command):
            option, equals, joined = word.partition("=")
            following = command[index + 1 : index + 3]
            at, argument = (number, joined) if equals else following[0] if following else (number, "")
            if after_env and _ASSIGNMENT.match(word):
                self._pass(number, self._text(word), "command")
                continue
            after_env = word == "env"
            if option in _OPTIONS:
                self._pass(at, self._text(argument), _OPTIONS[option])
            elif option == "--export":
                self._slurm(at, self._text(argument))
            elif word in ("-genv", "-env") and "=" in argument:
                self._pass(at, self._text(argument), "launcher")
            elif word in ("-genv", "-env") and len(following) == 2:
                self.keep(at, argument, self._text(following[1][1]), "launcher")
            elif word in ("-c", "-lc") and argument[:1] in ("'", '"') and depth < _MOST_NESTING:
                self.run(words(at, argument[1:-1]), depth + 1)

    def _slurm(self, number: int, text: str) -> None:
        last = ""
        for item in _SLURM_ITEM.findall(text):
            name, equals, value = item.partition("=")
            if equals:
                self.keep(number, name, value.strip("\"'"), "launcher")
            elif matters(last) and not name.isupper():
                self.warnings.append((number, f"Slurm splits --export at commas, which cuts {last} short."))
            last = name if equals else ""


def settings_in_command(command: str, number: int) -> tuple[Setting, ...]:
    """The settings in a command typed at a prompt, cited at the line `number`."""
    shell = Shell()
    shell.run(words(number, command))
    return tuple(shell.settings)
