"""Names that a format cannot hold: refused, or changed and reported."""

import re
from collections.abc import Iterable, Sequence

from railwright.base.errors import RailwrightError, counted, quoted
from railwright.base.sheets import as_text
from railwright.exports.request import Request


def substituted(request: Request, names: Sequence[str], forbidden: str, reason: str) -> list[str]:
    """The names with `_` for each match of the pattern `forbidden`. Names that differed still do."""
    pattern = re.compile(forbidden)
    changed: dict[str, str] = {}
    taken = set(names)
    for name in filter(pattern.search, dict.fromkeys(names)):
        new = pattern.sub("_", name)
        while new in taken:
            new += "_"
        taken.add(new)
        changed[name] = new
    if changed:
        old, new = next(iter(changed.items()))
        count = counted(len(changed), "name is", "names are")
        request.warn(f"{reason}, so {count} changed, such as {quoted(old)} to {quoted(new)}.")
    return [changed.get(name, name) for name in names]


def require_host_names(names: Iterable[str], allowed: str, rule: str) -> None:
    """Refuse host names that do not match `allowed`. A scheduler would not know a substitute."""
    pattern = re.compile(allowed)
    if bad := [name for name in names if not pattern.fullmatch(name)]:
        others = f" and {counted(len(bad) - 1, 'other')}" if len(bad) > 1 else ""
        raise RailwrightError(
            f"the host name {quoted(bad[0])}{others} cannot be written: {rule}. "
            "Rename such hosts, or choose the rest with --hosts (in place, --free)."
        )


def report_apostrophes(request: Request, names: Iterable[str], reader: str) -> None:
    """Warn of names that get an apostrophe against formulas, which `reader` takes as part of the name."""
    if guarded := [name for name in dict.fromkeys(names) if as_text(name) != name]:
        request.warn(
            f"{counted(len(guarded), 'name starts', 'names start')} like a formula, such as "
            f"{quoted(guarded[0])}. An apostrophe is put in front, which {reader} takes as part of the name."
        )


def comment(text: str) -> str:
    """One `#` line. In Slurm's files a last backslash would swallow the next line."""
    return "# " + "".join(c if c.isprintable() and c != "\\" else " " for c in text)
