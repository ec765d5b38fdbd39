"""The algorithms by name, and which of them a job can run."""

from collections.abc import Callable
from dataclasses import dataclass

from railwright.base.errors import RailwrightError, unknown
from railwright.catalog.entries import Architecture
from railwright.collectives.algorithms import all_to_all, nvls, pat, ring, send_receive, sharp, tree
from railwright.collectives.algorithms.pattern import COLLECTIVES, Pattern
from railwright.collectives.demand import Demand, Setting
from railwright.collectives.groups import Groups
from railwright.collectives.nccl.search import MOST_HEADS

_GATHERING = ("all_reduce", "all_gather", "reduce_scatter")


@dataclass(frozen=True)
class Algorithm:
    """One of NCCL's algorithms, and what it supports."""

    name: str
    pattern: Callable[[Demand, Groups, str], Pattern]
    collectives: tuple[str, ...]
    uses_nvls: bool = False
    uses_sharp: bool = False


_ALGORITHMS = (
    Algorithm("ring", ring.pattern, COLLECTIVES[:5]),
    Algorithm("tree", tree.pattern, ("all_reduce",)),
    Algorithm("pat", pat.pattern, ("all_gather", "reduce_scatter")),
    Algorithm("nvls", nvls.pattern, _GATHERING, uses_nvls=True),
    Algorithm("nvls-tree", nvls.pattern, ("all_reduce",), uses_nvls=True),
    Algorithm("sharp", sharp.direct, ("all_reduce",), uses_sharp=True),
    Algorithm("nvls-sharp", sharp.with_nvls, ("all_reduce",), uses_nvls=True, uses_sharp=True),
    Algorithm("direct", all_to_all.pattern, ("alltoall",)),
    Algorithm("direct", send_receive.pattern, ("sendrecv",)),
)
_NCCL_NAMES = {"nvlstree": "nvls-tree", "pxn": "direct"}
_NCCL_NAMES |= dict.fromkeys(("collnet", "collnetdirect", "collnetchain"), "sharp")


def candidates(
    setting: Setting,
    groups: Groups,
    collective: str,
    architecture: Architecture,
    forced: str | None,
    with_sharp: bool,
) -> list[Algorithm]:
    """The algorithms that NCCL would choose among, or the one `forced`."""
    if collective not in COLLECTIVES:
        raise unknown("collective", collective, COLLECTIVES)
    suited = [one for one in _ALGORITHMS if collective in one.collectives]
    if with_sharp and (why := _why_no_sharp(setting)):
        raise RailwrightError(why)
    if forced is None:
        return [
            one
            for one in suited
            if not _constraint(one, collective, setting, groups, architecture)
            and (with_sharp or not one.uses_sharp)
        ]

    name = forced.lower().replace("_", "-")
    name = _NCCL_NAMES.get(name.replace("-", ""), name)
    if name == "nvls" and groups.most_domains > 1 and collective == "all_reduce":
        name = "nvls-sharp" if with_sharp else "nvls-tree"
    if name not in (names := [one.name for one in _ALGORITHMS]):
        raise unknown("algorithm", forced, dict.fromkeys(names))
    chosen = [one for one in suited if one.name == name]
    if not chosen:
        raise RailwrightError(
            f"NCCL has no {name} algorithm for {collective}. It has {', '.join(one.name for one in suited)}."
        )
    if why := _constraint(chosen[0], collective, setting, groups, architecture):
        raise RailwrightError(why)
    return chosen


def _why_no_sharp(setting: Setting) -> str:
    if setting.job.fabric.transport != "infiniband":
        return "SHARP runs in InfiniBand switches, and this fabric is RoCE."
    if "sockets" in setting.directed_links.data_paths:
        return "SHARP needs RDMA, and some hosts are on TCP sockets."
    return ""


def _constraint(
    algorithm: Algorithm, collective: str, setting: Setting, groups: Groups, architecture: Architecture
) -> str:
    spans = groups.most_domains > 1
    if algorithm.uses_nvls:
        if not (architecture.nvls_efficiency and setting.nccl.tuner.nvls_efficiency):
            return f"NVLS needs the NVSwitch of Hopper or later, and these GPUs are {architecture.title}."
        if not setting.switched or groups.largest_domain < 3:
            return "NVLS needs three or more of the job's GPUs on the same NVSwitch."
        if collective != "all_reduce" and groups.largest_domain > MOST_HEADS:
            return f"NVLS runs {collective} among at most {MOST_HEADS} GPUs."
        if spans and groups.nic_count[groups.nic_count > 0].min() < 2:
            return "NVLS needs two or more NICs in each NVLink domain."
    if algorithm.name == "pat" and groups.largest_domain > 1:
        return "PAT needs a job with one GPU in each NVLink domain."
    if algorithm.name == "nvls" and spans:
        return "NVLS alone works within one NVLink domain, and this job spans several."
    if algorithm.name not in ("nvls", "ring", "tree", "direct") and not spans:
        return f"{algorithm.name} works between NVLink domains, and this job is in one."
    if algorithm.uses_sharp and sharp.spans_subnets(setting, groups):
        return "SHARP works within one subnet, and this job spans several."
    return _why_no_sharp(setting) if algorithm.uses_sharp else ""
