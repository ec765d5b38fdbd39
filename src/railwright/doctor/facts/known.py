"""A fault that a site already has a ticket for."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class KnownIssue:
    """One entry of a file of known issues."""

    where: str  # hosts, a switch, an adapter, a port or a link, as the user wrote it
    rule: str | None  # None for every rule
    ticket: str
    expires: datetime  # with its zone
    place: str  # `file:line`

    @property
    def has_expired(self) -> bool:
        return self.expires <= datetime.now().astimezone()
