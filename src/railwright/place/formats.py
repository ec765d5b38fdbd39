"""An allocation as a scheduler or a launcher reads it."""

import json
from collections.abc import Callable

from railwright.base import hostlist
from railwright.exports.kubernetes import node_names
from railwright.exports.slurm import require_slurm_names
from railwright.place.result import Allocation


def _slurm(allocation: Allocation) -> list[str]:
    """For `sbatch --nodelist`. Slurm orders the nodes itself, so the list is sorted and short."""
    require_slurm_names(allocation.hosts)
    return [hostlist.compress(allocation.hosts)]


def _hostfile(allocation: Allocation) -> list[str]:
    """A line for each rank, which is the one form that Open MPI, MPICH and SLURM_HOSTFILE all read."""
    require_slurm_names(allocation.hosts)
    return [host for host, gpus in zip(allocation.hosts, allocation.gpus, strict=True) for _ in range(gpus)]


def _kubernetes(allocation: Allocation) -> list[str]:
    """A pod's affinity. A hostname label may differ from the node's name, and names take a term each."""
    term = "      - matchFields: [{{key: metadata.name, operator: In, values: [{}]}}]"
    return [
        "affinity:",
        "  nodeAffinity:",
        "    requiredDuringSchedulingIgnoredDuringExecution:",
        "      nodeSelectorTerms:",
        *(term.format(json.dumps(name)) for name in node_names(allocation.hosts)),
    ]


FORMATS: dict[str, Callable[[Allocation], list[str]]] = {
    "slurm": _slurm,
    "hostfile": _hostfile,
    "kubernetes": _kubernetes,
}
