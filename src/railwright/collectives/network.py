"""A job placed and routed, ready to time any collective among any groups of its ranks."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from railwright.base import hostlist
from railwright.base.errors import RailwrightError, counted, listed, quoted
from railwright.base.notes import Note, NoteCode, warning
from railwright.catalog.sections import Catalog
from railwright.catalog.user import catalog_of, own_constants
from railwright.collectives.algorithms.choice import Algorithm, candidates
from railwright.collectives.assumed_rates import with_assumed_rates
from railwright.collectives.demand import Demand, Setting
from railwright.collectives.directed_links import DirectedLinks, long_link_notes
from railwright.collectives.groups import Groups
from railwright.collectives.job import Job, place
from railwright.collectives.limit import Limits, limits_of, per_nic_byte, usual_nic_gbs
from railwright.collectives.nccl.tuner import Costs
from railwright.collectives.nccl.view import View
from railwright.collectives.neighbours import Neighbour, parse_other_job
from railwright.collectives.options import (
    HASH_SEEDS,
    Options,
    control_note,
    control_of,
    paths_of,
    routing_note,
    routing_of,
)
from railwright.collectives.sockets import with_tcp_limit
from railwright.collectives.timing import Constants, Curve, Shape
from railwright.fabric.conditions import describe, health_under
from railwright.fabric.health import Health
from railwright.fabric.model import Fabric
from railwright.fabric.model import Network as Cabling
from railwright.fabric.table import NONE, Floats, Ints
from railwright.records.flows import DEFAULT_PRIORITY

_MOST_LOAD = 0.95  # for a queue's estimate, which grows without bound


class Network:
    """A job on its routed fabric, with any faults and other jobs."""

    def __init__(
        self, fabric: Fabric, options: Options, hash_seeds: int = HASH_SEEDS, catalog: Catalog | None = None
    ) -> None:
        fabric = with_assumed_rates(fabric)
        self.fabric, self.options, self.routing = fabric, options, routing_of(fabric, options)
        self.catalog, self.health = catalog or catalog_of(fabric), health_under(options.conditions, fabric)
        self.transport = self.catalog.transports[fabric.transport]
        self.control = control_of(fabric, options.congestion_control)
        others = [self._other_job(text) for text in options.other_jobs]
        busy = np.concatenate([job.hosts for job, _, _ in others] or [np.zeros(0, int)])
        hosts = options.hosts
        if hosts is None and others:
            hosts = fabric.hosts.name[np.setdiff1d(place(fabric, self.health).hosts, busy)].tolist()
        self._free_names, self._hash_seeds = hosts, hash_seeds
        self.job = place(
            fabric, self.health, hosts, options.gpus_per_node, options.placement, options.seed, options.nodes
        )
        if len(both := np.intersect1d(self.job.hosts, busy)):
            shared = hostlist.brief(fabric.hosts.name[both].tolist())
            raise RailwrightError(f"two jobs cannot both have {shared}.")

        routing = self.routing if len(self.job.hosts) > 1 else "adaptive"  # one host needs no tables
        self.paths = paths_of(fabric, self.health, routing, options.seed, hash_seeds, self.control.name)
        gpus = (self.catalog.gpus[topology.gpu] for topology in self.job.node_topologies)
        self.gpu = min(gpus, key=lambda gpu: gpu.bf16_tflops)
        self.architecture = self.catalog.architectures[self.gpu.architecture]
        self.setting = self._setting(self.job)
        self.neighbours = [self._neighbour(*other) for other in others]

    def free_hosts(self) -> Job:
        """A job on every host that this one could have had."""
        options = self.options
        return place(self.fabric, self.health, self._free_names, options.gpus_per_node)

    def on_hosts(self, hosts: Ints, health: Health | None = None) -> "Network":
        """The same job on these hosts, in this order, and perhaps with other faults."""
        names = self.fabric.hosts.name[hosts].tolist()
        options = replace(self.options, hosts=names, nodes=None, placement="packed")
        if health:
            options = replace(options, conditions=health)
        return Network(self.fabric, options, self._hash_seeds, self.catalog)

    def _setting(self, job: Job) -> Setting:
        tuner = self.catalog.tuners[self.architecture.tuner]
        nccl = View(job, self.health, self.catalog, tuner, self._cross_nic(job))
        links = DirectedLinks(job, nccl.health, self.catalog, self.options.mtu)
        return Setting(job, links, self.paths, self.options.queue_pairs, nccl)

    def _cross_nic(self, job: Job) -> int:
        """NCCL_CROSS_NIC: as asked for, or else NCCL's default, or 0 where no switch joins the rails."""
        if self.options.cross_nic is not None:
            return self.options.cross_nic
        ports = job.nic_ports[0].max(axis=1)
        ports = ports[ports != NONE]
        return 2 if self.paths.joined(ports[1:], ports[:-1]).all() else 0

    def _other_job(self, text: str) -> tuple[Job, str, str]:
        hosts, collective, priority = parse_other_job(text)
        job = place(self.fabric, self.health, hosts, None, self.options.placement, self.options.seed)
        if job.ranks < 2:
            raise RailwrightError(f"the other job {quoted(text)} has only one GPU.")
        return job, collective, priority

    def _neighbour(self, job: Job, collective: str, priority: str) -> Neighbour:
        """Another job is taken to send without a pause, by the ring where it has a choice."""
        setting = self._setting(job)
        groups = setting.nccl.groups()
        algorithm = candidates(setting, groups, collective, self.architecture, None, with_sharp=False)[0]
        demand, links = algorithm.pattern(Demand(setting), groups, collective).demand, setting.directed_links
        load = per_nic_byte(links, demand.loads()[1])
        by_leaf = collective == "alltoall" and not self.paths.routes
        shares_priority = priority == DEFAULT_PRIORITY
        return Neighbour(load, usual_nic_gbs(links), shares_priority, self.paths, demand.connections, by_leaf)

    def curve(self, collective: str, ranks: Ints | None = None, algorithm: str | None = None) -> Curve:
        """The groups in `ranks`, one a row, all run the collective at once. By default the job does."""
        groups = self.setting.nccl.groups(ranks)
        if groups.size < 2:
            raise RailwrightError("a collective needs at least two GPUs, and the job has one.")
        usable = candidates(
            self.setting, groups, collective, self.architecture, algorithm, self.options.sharp
        )
        is_tuned = collective not in ("alltoall", "sendrecv")  # which have no choice, and use no channels
        tuner = Costs(self.setting.nccl, groups, collective, self.architecture) if is_tuned else None
        costs = {one: tuner.of(one.name) if tuner else () for one in usable}
        shape_of = cache(partial(self._shape, groups, collective))
        foreign_share = shape_of(usable[0]).limits.foreign_share
        notes = []
        if any(one.uses_sharp for one in usable):
            notes.append("SHARP is taken to have trees to spare.")
        elif self.options.sharp and collective != "all_reduce":
            notes.append(warning("SHARP is modelled for all_reduce alone, so it plays no part."))
        elif self.options.sharp and not algorithm and groups.most_domains > 1:
            notes.append(
                warning("SHARP plays no part, as it works within one subnet and the job spans several.")
            )
        if groups.most_domains > 1 and is_tuned:
            notes = groups.notes() + notes
        return Curve(costs, shape_of, self.constants(groups.most_domains, foreign_share), (*notes,))

    def _shape(self, groups: Groups, collective: str, algorithm: Algorithm) -> Shape:
        pattern = algorithm.pattern(Demand(self.setting), groups, collective)
        inside, fabric = pattern.demand.loads()
        limits = self.limits(inside, fabric)
        name = collective if algorithm.name == "direct" else algorithm.name
        limits = with_tcp_limit(
            limits, self.setting, groups, name, fabric[0], self.catalog.data_paths["sockets"]
        )
        host_bytes = float(np.append(fabric[0], 0)[self.job.nic_ports].sum(axis=(1, 2)).max())
        window_us = pattern.demand.window_us
        return Shape(algorithm, collective, groups.size, host_bytes, limits, pattern.steps, window_us)

    def limits(self, inside: Floats, fabric: Floats) -> Limits:
        """The links that limit the loads of a `Demand`, beside any other jobs."""
        return limits_of(self.setting.directed_links, inside, fabric, self.neighbours, self.control)

    def constants(self, domains: int, foreign_share: float) -> Constants:
        catalog = self.catalog
        cpus = (catalog.cpus[topology.cpu_vendor] for topology in self.job.node_topologies)
        between = min(cpu.ll_ceiling_gbs[domains > 2] for cpu in cpus)
        # The fitted latencies hold InfiniBand's first hop already.
        extra_us = self.transport.first_hop_us - catalog.transports["infiniband"].first_hop_us
        extra_us += self._retimers_us() + self.queue_us(foreign_share)
        ceilings = self.architecture.ll_ceiling_gbs, between
        tuning, protocols = catalog.tuning["nccl"], tuple(catalog.protocols)
        return Constants(self.architecture, tuning, protocols, self.gpu.memory_gbs, ceilings, extra_us)

    def host_extra_us(self, hosts: int | None = None) -> float:
        """Beyond GPUDirect RDMA, for both ends of the slowest hop among the first `hosts` hosts."""
        return float(np.sort(self.setting.directed_links.extra_us[:hosts])[-2:].sum()) + self._retimers_us()

    def _retimers_us(self) -> float:
        """For both ends of a hop."""
        return 2 * self.options.retimers * self.catalog.data_paths["retimer"].extra_us

    def queue_us(self, share: float) -> float:
        """The mean wait of an M/D/1 queue behind other jobs' packets, at the busiest switch on the way."""
        if not share:
            return 0.0
        links, load = self.setting.directed_links, min(share, _MOST_LOAD)
        packet_us = self.options.mtu / float(np.nanmedian(links.capacity_gbs[links.adapter_ports])) / 1e3
        return load / (2 * (1 - load)) * packet_us

    def assumptions(self, *, any_seed: bool = False) -> list[str]:
        """What the predictions rest on. With `any_seed`, they hold for runs under other seeds too."""
        options, job = self.options, self.job
        sentences = describe(options.conditions, self.fabric)
        if len(np.unique(job.nvlink_domain)) > 1:
            sentences += self._network_assumptions(any_seed)
        sentences += self.setting.nccl.assumptions()
        if self.health.loss[self.fabric.links.network == Cabling.SCALE_UP].any():
            sentences.append(warning("Loss on NVLink is not modelled, and costs nothing here."))
        if own := own_constants(self.fabric):
            sentences.append(f"Your catalogue sets {listed(own)}.")
        if self.architecture.sources.get("estimate"):
            title = self.architecture.title
            sentences.append(warning(f"The constants of {title} are estimates: no run on it was fitted."))
        if len({topology.gpu for topology in job.node_topologies}) > 1:
            sentences.append(warning(f"The GPUs differ, and all are timed as the slowest, {self.gpu.name}."))
        return [*sentences, *self.fabric.notes]

    def _network_assumptions(self, any_seed: bool) -> Iterator[str]:
        options = self.options
        order = "the order given"
        if options.placement == "random":
            order = "random order" if any_seed else f"random order (seed {options.seed})"
        yield Note(f"Ranks run through the hosts in {order}.", NoteCode.RANK_ORDER)
        yield routing_note(self.paths, options.queue_pairs, any_seed=any_seed)
        yield from long_link_notes(self.fabric, self.catalog, self.job.hosts)
        if options.cross_nic is None and self.setting.nccl.cross_nic == 0:
            yield "No switch joins the rails, so NCCL_CROSS_NIC=0 is taken to be set."
        if self.setting.directed_links.data_paths == {"gdr"}:
            yield Note("GPUDirect RDMA is on.", NoteCode.GPUDIRECT)
        if "sockets" in self.setting.directed_links.data_paths:
            yield "TCP uses one interface on each host, and NCCL_SOCKET_NTHREADS is not set."
        if "acs" in self.setting.directed_links.data_paths:
            yield "The cost of ACS follows from the PCIe links."
        if options.other_jobs:
            others = counted(len(options.other_jobs), "other job sends", "other jobs send")
            yield f"{others} without a pause, and links are shared fairly."
        else:
            yield "No other job shares the fabric."
        if self.fabric.transport == "roce" or options.other_jobs or options.congestion_control:
            yield control_note(self.fabric, self.control)
        if self.control.pauses and (apart := sum(not other.shares_priority for other in self.neighbours)):
            yield f"This job's priority counts as 0, so it is not paused by {counted(apart, 'other job')}."
