"""One layer's exchange between experts, as DeepEP and its like run it, outside NCCL.

Dispatch sends each token to its experts, and combine brings their outputs back over the same paths.
The low-latency kernels, for decoding, send a copy for each expert, straight to its GPU. The high-throughput
kernels, for prefill, send one copy to each NVLink domain, on the sender's rail, and spread it from there.
"""

from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np

from railwright.base.errors import RailwrightError, counted, unknown
from railwright.base.notes import warning
from railwright.catalog.entries import Model
from railwright.collectives.algorithms.all_to_all import between_domains
from railwright.collectives.demand import Demand
from railwright.collectives.groups import Groups
from railwright.collectives.inference.request import VALUE_BYTES, Request, prediction_of
from railwright.collectives.limit import Limits
from railwright.collectives.network import Network
from railwright.collectives.result import Prediction, Row
from railwright.collectives.stragglers import expected_largest
from railwright.fabric.table import NONE

LOW_LATENCY, HIGH_THROUGHPUT = KERNELS = "low-latency", "high-throughput"

_MOST_DECODE_TOKENS = 512  # per GPU. The low-latency kernels' buffers grow with it.
_HEADER_BYTES = 16  # the token's index, aligned
_SCALE_BYTES, _VALUES_PER_SCALE = 4, 128  # of FP8
_TRIPS = 2  # the tokens, and then the count or flag that says they are all there


@dataclass(frozen=True)
class _Leg:
    """The part of an exchange that crosses the network, or that stays within NVLink domains."""

    limits: Limits  # of one copy of each token, spread evenly over the group
    copies: float  # so many times that load
    skew: float  # the busiest GPU's load, over the mean


def predict_exchange(
    network: Network, name: str, request: Request, ep: int | None, kernel: str | None
) -> Prediction:
    """`dispatch` or `combine`, in groups of `ep` consecutive ranks that all exchange at once."""
    model, ranks = request.model, network.job.ranks
    ep = _checked_ep(model, ranks, ep)
    if kernel not in (None, *KERNELS):
        raise unknown("algorithm", str(kernel), KERNELS)
    usual = LOW_LATENCY if request.tokens <= _MOST_DECODE_TOKENS else HIGH_THROUGHPUT
    exchange = _Exchange(
        network, Groups(network.job, np.arange(ranks).reshape(-1, ep)), request, kernel or usual
    )
    sent = request.precision or ("fp8" if network.gpu.fp8_tflops else "bf16")
    rows = {"dispatch": exchange.row(sent), "combine": exchange.row("fp16" if sent == "fp16" else "bf16")}

    notes = [
        f"{model.title}: each GPU sends {counted(request.tokens, 'token')} to {model.top_k} of "
        f"{counted(model.experts, 'expert')} each, in groups of {ep:,} GPUs. Dispatch is in "
        f"{rows['dispatch'].protocol}, and combine in {rows['combine'].protocol}.",
        *exchange.notes(),
        "The router picks experts at random, and all wait for the busiest GPU. Hot experts add to that.",
    ]
    if network.setting.directed_links.data_paths & {"no_gdr", "sockets"}:
        notes.append(
            warning("DeepEP needs GPUDirect RDMA between nodes. This is for a library that works without it.")
        )
    if model.experts % ep:
        notes.append(
            "The experts do not divide among the GPUs, so redundant ones are taken to even the load."
        )
    floor_us = model.expert_layers * sum(row.time_us for row in rows.values())
    return prediction_of(name, network, (rows[name],), [*notes, *request.notes], floor_us)


def _checked_ep(model: Model, ranks: int, asked: int | None) -> int:
    if not model.expert_layers:
        raise RailwrightError(
            f"{model.title} is dense: it has no experts to dispatch to. Name one that has, like deepseek-v3."
        )
    ep = ranks if asked is None else asked
    fitting = [size for size in range(2, min(ranks, model.experts) + 1) if ranks % size == 0]
    if ep in fitting:
        return ep
    fix = f"Try --ep {fitting[-1]}." if fitting else "Choose other hosts."
    if ep < 2:
        raise RailwrightError(f"an exchange needs groups of at least two GPUs, and not {ep}. {fix}")
    if ranks % ep:
        raise RailwrightError(f"--ep {ep} does not divide the job's {counted(ranks, 'GPU')}. {fix}")
    raise RailwrightError(
        f"{model.title} has {counted(model.experts, 'expert')}, too few for a group of {ep:,} GPUs. {fix}"
    )


class _Exchange:
    """The loads of one kernel, which dispatch and combine share."""

    def __init__(self, network: Network, groups: Groups, request: Request, kernel: str) -> None:
        self._network, self._groups, self._request, self._kernel = network, groups, request, kernel
        model, ep, size = request.model, groups.size, groups.domain_size[groups.domain]
        self._legs: list[_Leg] = []
        self._delay_us = network.architecture.hop_us
        self._is_rerouted = False
        # The copies of a token that reach GPUs, and the chance of each draw that adds one to a GPU.
        self._copies, chance = float(model.top_k), model.top_k / model.experts
        if kernel == HIGH_THROUGHPUT:
            chance = model.chance_of_visit(1 / ep)
            self._copies = ep * chance

        self._crossing, forwarded = 0.0, np.zeros(len(size))
        if groups.most_domains > 1:
            forwarded = self._cross_network(chance)
        near = (size - 1) / ep + forwarded
        if near.any():
            demand = Demand(network.setting)
            demand.to_whole_domain(groups, near)
            skew = _skew(request.tokens * self._copies * float(near.max()), chance, ep)
            self._legs.append(_Leg(network.limits(*demand.loads()), self._copies, skew))

    def _cross_network(self, chance: float) -> np.ndarray:
        """Adds the leg between NVLink domains. Returns what each GPU forwards to another rail."""
        network, groups, copies = self._network, self._groups, self._copies
        share = int(groups.domain_size.min()) / groups.size  # of the experts, in one domain
        if self._kernel == HIGH_THROUGHPUT:
            chance = self._request.model.chance_of_visit(share)
            copies = chance / share
        else:
            self._is_rerouted = not _rails_meet(network, groups)
        demand = Demand(network.setting)
        on_rails = self._kernel == HIGH_THROUGHPUT or self._is_rerouted
        forwarded, delay_us = between_domains(demand, groups, by_rail=on_rails)
        limits, self._crossing = network.limits(*demand.loads()), copies * (1 - share)
        self._legs.append(
            _Leg(limits, copies, _skew(self._request.tokens * self._crossing, chance, groups.size))
        )
        self._delay_us = network.transport.first_hop_us + delay_us + network.queue_us(limits.foreign_share)
        return forwarded

    def row(self, precision: str) -> Row:
        network, model, tokens = self._network, self._request.model, self._request.tokens
        token_bytes = _HEADER_BYTES + model.hidden * VALUE_BYTES[precision]
        if precision == "fp8":
            token_bytes += _SCALE_BYTES * ceil(model.hidden / _VALUES_PER_SCALE)
        batch_kb = tokens * token_bytes / 1e3  # so that ns a byte give us
        efficiency = network.architecture.nvlink_efficiency
        limits = [
            (batch_kb * leg.copies * leg.skew * ns_per_byte, text)
            for leg in self._legs
            for ns_per_byte, text in leg.limits.with_nvlink_at(efficiency)
        ]
        limits.sort(reverse=True)
        texts: list[str] = [text for _, text in limits]

        library = network.catalog.exchanges["deepep"]
        # Once all has arrived, the receiver packs it by expert, or sums it.
        unpack_us = batch_kb * self._copies / (library.memory_efficiency * network.gpu.memory_gbs)
        latency_us = library.kernel_us + _TRIPS * self._delay_us + unpack_us
        transfer_us = limits[0][0]
        if latency_us > transfer_us:
            texts.insert(0, "latency: the kernels that send and receive")
        time_us, size_bytes = latency_us + transfer_us, tokens * model.top_k * token_bytes
        busiest_copies = self._crossing or self._copies * (1 - 1 / self._groups.size)
        return Row(
            size_bytes=size_bytes,
            time_us=time_us,
            algbw_gbs=size_bytes / time_us / 1e3,
            busbw_gbs=batch_kb * busiest_copies / time_us,
            algorithm=self._kernel,
            protocol=precision.upper(),
            latency_us=latency_us,
            transfer_us=transfer_us,
            bottleneck=texts[0],
            next_bottleneck=next(iter(texts[1:]), None),
        )

    def notes(self) -> list[str]:
        if self._kernel == HIGH_THROUGHPUT:
            return [
                "A token crosses to each NVLink domain once, as in DeepEP's kernels for prefill. "
                "--algo low-latency gives those for decoding."
            ]
        notes = [
            "A token is sent once for each expert, as in DeepEP's kernels for decoding. "
            "--algo high-throughput gives those for prefill."
        ]
        if self._is_rerouted:
            notes.append(
                warning(
                    "No switch joins the rails, so DeepEP's own low-latency kernels cannot run here. This is "
                    "for a library that changes rail over NVLink."
                )
            )
        return notes


def _rails_meet(network: Network, groups: Groups) -> bool:
    """Whether switches join every NIC of a group to the group's first."""
    job, egress = groups.job, groups.egress_nics
    ports = job.nic_ports[job.node_index[egress.rank], egress.nic]
    whole_planes = np.flatnonzero((ports != NONE).all(axis=0))
    port = ports[:, whole_planes[0]] if len(whole_planes) else ports.max(axis=1)
    _, first, group = np.unique(groups.group[egress.domain], return_index=True, return_inverse=True)
    return bool(network.paths.joined(port, port[first[group]]).all())


def _skew(mean_copies: float, chance: float, gpus: int) -> float:
    """The expected largest of the GPUs' binomial counts, over their mean."""
    return 1 + expected_largest(gpus) * sqrt((1 - chance) / mean_copies)
