"""Names and hosts, from the descriptions that devices report."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from railwright.fabric.model import Kind
from railwright.records.wiring import NO_HOST_NAME, NodeRecord
from railwright.snapshot.places import PortId

_AGGREGATION_NODE_ID = 0xCF09
# Managed switches report `MF0;leaf01:MQM8700/U1`, and a director's chips `MF0;core1:MCS8500/L16/U2`.
_MANAGED_SWITCH = re.compile(r"MF\d+;(.+):[^:/]+((?:/[^/]+)*)")
_FACTORY = re.compile(r"Mellanox Technologies|^MT\d{4,5}\b|ConnectX|InfiniHost|BlueField|^QLogic|^Intel\b")
_HOST_AND_LABEL = re.compile(r"([^\s,\[\]*?]+)(?:\s+(.+))?")
UNNAMED = "unnamed"  # opens the name that we give to a host or an adapter that has none
_LETTERS = {Kind.SWITCH: "S", Kind.ROUTER: "R"}


class Identity(NamedTuple):
    """A node's kind, unique name and host."""

    kind: Kind
    name: str
    host: str = ""  # empty where an adapter's host cannot be told


def identify(nodes: Sequence[NodeRecord]) -> list[Identity]:
    """A unique name for each node. Where its description gives none, it is named by its GUID."""
    guesses = [_guess(node) for node in nodes]
    uses = Counter(guess.name for guess in guesses)
    # Two adapters described alike are in two machines of one name, and nothing says which is which.
    shared_hosts = {guess.host for guess in guesses if guess.host and uses[guess.name] > 1}
    by_guid = [f"{_LETTERS.get(one.kind, 'H')}-{one.guid:016x}".replace("--", "-unknown-") for one in nodes]
    taken = {"", *by_guid, *(name for name, count in uses.items() if count > 1)}
    return [
        Identity(guess.kind, fallback) if guess.name in taken or guess.host in shared_hosts else guess
        for guess, fallback in zip(guesses, by_guid, strict=True)
    ]


def described_port(node: NodeRecord, number: int | None, guid: int | None, lid: int | None = None) -> PortId:
    """A port of a node that is known only by its description."""
    named = identify([node])[0]
    return PortId(named.host, named.name.removeprefix(named.host).strip() or "adapter", number, guid, lid)


def _guess(node: NodeRecord) -> Identity:
    description = node.description
    if node.kind != Kind.ADAPTER:
        if managed := _MANAGED_SWITCH.fullmatch(description):
            return Identity(node.kind, managed[1] + ("" if managed[2] == "/U1" else managed[2]))
        is_factory_name = _FACTORY.search(description) and "GUID=" not in description
        return Identity(node.kind, "" if is_factory_name else description)
    if node.device_id == _AGGREGATION_NODE_ID or "Aggregation Node" in description:
        return Identity(Kind.AGGREGATION_NODE, "")
    named = _HOST_AND_LABEL.fullmatch(description)
    if not named or named[1].lower() in NO_HOST_NAME or _FACTORY.search(description):
        return Identity(Kind.ADAPTER, "")
    return Identity(Kind.ADAPTER, f"{named[1]} {named[2]}" if named[2] else named[1], named[1])
