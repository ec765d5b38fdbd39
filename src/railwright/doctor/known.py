"""The file of known issues."""

from datetime import date, datetime, time
from typing import Annotated

from pydantic import BeforeValidator

from railwright.base.document import Document, Keys, parsed_by
from railwright.base.errors import EmptyFileError, RailwrightError, quoted
from railwright.base.files import PathLike, read_text
from railwright.base.yaml_text import load_yaml
from railwright.doctor.facts.known import KnownIssue
from railwright.doctor.rule import rule_named
from railwright.doctor.silencing import names_of

_END_OF_DAY = time(23, 59, 59)


def _text(value: object) -> str:
    if not (text := str(value).strip()):
        raise RailwrightError("it is empty.")
    return text


def _expiry(value: object) -> datetime:
    """A date lasts to its end. A time with no zone is local."""
    text = str(value).strip()
    try:
        if len(text) <= len("2026-12-31"):
            return datetime.combine(date.fromisoformat(text), _END_OF_DAY).astimezone()
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise ValueError(f"{quoted(text)} is not a date like 2027-01-31, or 2027-01-31 18:00.") from None


_Text = Annotated[str, parsed_by(_text, str | int)]


class _Entry(Keys):
    where: _Text
    ticket: _Text
    expires: Annotated[datetime, BeforeValidator(_expiry, str)]
    rule: Annotated[str, parsed_by(lambda name: rule_named(str(name)).id, str)] | None = None
    note: _Text | None = None


class KnownIssuesSpec(Keys):
    """The faults that have a ticket, and should raise no alarm until it expires."""

    issues: tuple[_Entry, ...] | None = None


def read_known_issues(path: PathLike) -> tuple[KnownIssue, ...]:
    """Every entry of the file, expired or not. It may have none, as people delete the last one."""
    try:
        text = read_text(path)
    except EmptyFileError:
        return ()
    if load_yaml(text) is None:
        return ()
    document = Document.parse(text)
    issues = []
    for index, entry in enumerate(document.read(KnownIssuesSpec, document.data).issues or ()):
        with document.at("issues", index, "where"):
            names_of(entry.where)  # refuses a bad host list
        place = document.place("issues", index)
        issues.append(KnownIssue(entry.where, entry.rule, entry.ticket, entry.expires, place))
    return tuple(issues)
