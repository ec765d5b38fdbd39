"""What the parsers of forwarding tables return."""

from dataclasses import dataclass, field

from railwright.fabric.routes import NO_PORT


@dataclass
class TableRecord:
    """The unicast forwarding table of one switch."""

    line: int
    guid: int
    description: str = ""
    ports: bytearray = field(default_factory=bytearray)  # by LID; 255 is no path
    entries: int = 0
    whole: bool = False  # if not, nothing is known of the LIDs past `ports`

    def put(self, lid: int, port: int) -> None:
        """Add the entry of a LID above all those so far."""
        if lid > len(self.ports):
            self.ports.extend(bytes([NO_PORT]) * (lid - len(self.ports)))
        if port < NO_PORT:
            self.ports.append(port)
            self.entries += 1
        else:
            self.ports.append(NO_PORT)


@dataclass(frozen=True)
class Tables:
    """The forwarding tables in one text."""

    tables: list[TableRecord] = field(default_factory=list)
    port_lids: dict[int, int] = field(default_factory=dict)  # by port GUID, where the rows name destinations
