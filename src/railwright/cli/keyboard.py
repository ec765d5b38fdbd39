"""What the user enters at a prompt: one line, or a paste that ends with a lone "."."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

import click

from railwright.cli.status import prompting


@dataclass(frozen=True)
class Entry:
    """A line without its end, or a whole paste."""

    content: bytes
    is_paste: bool = False

    @property
    def text(self) -> str:
        return click.unstyle(self.content.decode(errors="replace")).replace("\ufeff", "").strip()


@prompting()
def read_entry(label: str, starts_paste: Callable[[Entry], bool]) -> Entry | None:
    """Prompt for an entry. None for the end of input, or Ctrl-D."""
    if sys.stdin and sys.stdin.isatty():
        from railwright.cli.terminal import Prompt  # prompt_toolkit is slow to import

        entered = Prompt(label, lambda line: starts_paste(Entry(line))).read()
        return Entry(*entered) if entered else None
    click.echo(f"{label}> ")
    lines = (
        line.replace(b"\x1b[200~", b"")
        .replace(b"\x1b[201~", b"")
        .rstrip(b"\r\n")  # a bracketed paste's marks
        for line in iter(sys.stdin.buffer.readline if sys.stdin else bytes, b"")
    )
    first = next(lines, None)
    if first is None:
        return None
    if not starts_paste(Entry(first)):
        return Entry(first)
    return Entry(
        b"\n".join([first, *takewhile(lambda line: line.strip() != b".", lines), b""]), is_paste=True
    )


def drop_unread_input() -> None:
    """Empty a terminal's input, so that the shell does not run what is left of a paste."""
    if sys.platform != "win32" and sys.stdin and sys.stdin.isatty():
        import termios

        with suppress(termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
