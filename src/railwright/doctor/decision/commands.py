"""The shell commands of an action. They are only printed, and every name from the evidence is quoted."""

import shlex
from collections.abc import Sequence
from typing import Literal

from railwright.base import hostlist
from railwright.snapshot.places import PortId


def drain(hosts: Sequence[str], rule: str) -> tuple[str, ...]:
    """For Slurm, and for Kubernetes. Both let a running job finish."""
    slurm = ["scontrol", "update", _nodes(hosts), "State=DRAIN", f"Reason={rule}"]
    return shlex.join(slurm), shlex.join(["kubectl", "cordon", *hosts])


def resume(hosts: Sequence[str]) -> tuple[str, ...]:
    """The undo of `drain`."""
    slurm = ["scontrol", "update", _nodes(hosts), "State=RESUME"]
    return shlex.join(slurm), shlex.join(["kubectl", "uncordon", *hosts])


def _nodes(hosts: Sequence[str]) -> str:
    return f"NodeName={hostlist.compress(hosts)}"


def retest(ports: Sequence[PortId]) -> str:
    """The user puts a spec or a dump in the place of FABRIC."""
    links = (word for port in ports for word in ("--link", f"{port.host} {port.label}".strip()))
    return shlex.join(["railwright", "bench", "FABRIC", *links, "-o", "retest"])


def ibportstate(port: PortId, operation: Literal["disable", "enable", "reset"]) -> str:
    """For a switch's port, by GUID, as a LID can change."""
    return f"ibportstate -G {port.guid:#018x} {port.number} {operation}"


def mlxlink(port: PortId, state: Literal["DN", "UP"]) -> str:
    """For a host's adapter. The command is quoted twice, as ssh hands it to a second shell."""
    on_host = shlex.join(["sudo", "mlxlink", "-d", port.device, "--port_state", state])
    return shlex.join(["ssh", port.host, on_host])
