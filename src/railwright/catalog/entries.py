"""The kinds of catalogue entry. The files in `data/` say what the less obvious figures mean."""

import re
from dataclasses import dataclass, field, fields
from math import prod
from typing import Annotated, Any, ClassVar

from pydantic import ConfigDict, Field

from railwright.base.document import Amount, Count, CountOrZero, LargeAmount, RateGbps, one_of, parsed_by
from railwright.base.limits import MOST_NODE_GPUS, MOST_SWITCH_PORTS
from railwright.base.units import parse_share, parse_size
from railwright.catalog.prices import Usd
from railwright.fabric.model import TRANSPORTS
from railwright.fabric.physical import MEDIA

Share = Annotated[float, Field(gt=0, le=1), parsed_by(parse_share)]
TransportName = Annotated[str, one_of("transport", *TRANSPORTS, ib="infiniband", ethernet="roce")]
SwitchUse = Annotated[
    str, one_of("transport", *TRANSPORTS, "nvlink", "ualink", "management", ib="infiniband", ethernet="roce")
]
Cooling = Annotated[str, one_of("cooling", "air", "liquid")]
Positive = Annotated[Amount, Field(gt=0)]
Few = Annotated[Count, Field(le=MOST_NODE_GPUS)]
Width = Annotated[CountOrZero, Field(le=2**24)]
Grade = Annotated[
    str, one_of("grade", "vendor", "third-party", "derived", "fitted", "estimate", "unverified", "user")
]


@dataclass(frozen=True)
class Source:
    """Where a figure comes from, and how far it can be trusted."""

    grade: Grade
    where: str


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A named set of figures, each with its source."""

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(extra="forbid")

    name: str
    title: str
    sources: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)  # each source's figures

    def figures(self) -> dict[str, Any]:
        """What the entry states."""
        stated = ((spec.name, getattr(self, spec.name), spec.default) for spec in fields(self))
        skipped = ("name", "title", "sources")
        return {name: value for name, value, default in stated if name not in skipped and value != default}


@dataclass(frozen=True, kw_only=True)
class Node(Entry):
    """A GPU server."""

    gpu: str
    gpus: Few
    scale_up: str
    nvlink_domain: Count | None = None  # in GPUs, where it is not what `scale_up` gives
    nic: str
    nics: Few  # on the backend network
    switch: str  # of its usual backend
    cpu: str
    cpus: Few
    pcie: str
    gpus_per_pcie_switch: CountOrZero
    c2c: str | None = None
    adapter_names: tuple[str, ...] = ()  # of the backend NICs, in order of GPU
    cage: str
    nics_per_cage: Few = 1
    nic_places: tuple[Few, ...] = ()
    frontend_nic: str
    frontend_nics: Few
    management_ports: Few = 1
    cooling: Cooling = "air"
    rack_units: Annotated[Count, Field(le=100)]
    power_w: LargeAmount
    weight_kg: LargeAmount

    def __post_init__(self) -> None:
        if len(set(self.adapter_names)) < len(self.adapter_names):
            raise ValueError("adapter_names gives a name twice.")


@dataclass(frozen=True, kw_only=True)
class ScaleUp(Entry):
    """A network that joins GPUs directly, such as NVLink."""

    kind: Annotated[str, one_of("kind", "none", "switched", "mesh", "rack")]
    pair_links: Few = 1
    chips: CountOrZero = 0
    racks: Annotated[CountOrZero, Field(le=64)] = 0
    switch: str | None = None
    node_units: tuple[Few, ...] = ()
    tray_units: tuple[Few, ...] = ()
    frame_kg: LargeAmount = 0
    rack_kw: Amount = 0
    rack_kg: LargeAmount = 0

    def __post_init__(self) -> None:
        if self.kind == "rack" and not (self.racks and self.switch and self.node_units and self.tray_units):
            raise ValueError("a rack needs racks, switch, node_units and tray_units.")


@dataclass(frozen=True, kw_only=True)
class Gpu(Entry):
    """A model of GPU."""

    nvlink: str = ""  # the bus of its links to other GPUs, if it has any
    nvlinks: CountOrZero = 0
    bf16_tflops: LargeAmount
    fp8_tflops: LargeAmount = 0
    memory_gb: Amount
    memory_share: Share = 1  # the share of that, in GiB, that the driver shows
    memory_gbs: LargeAmount
    exponentials_tops: Amount = 0  # 0 if the kernels' attention_efficiency covers them
    power_w: LargeAmount
    architecture: str

    def __post_init__(self) -> None:
        if bool(self.nvlink) != bool(self.nvlinks):
            raise ValueError("give both nvlink and nvlinks, or neither.")


@dataclass(frozen=True, kw_only=True)
class Cpu(Entry):
    """A CPU vendor's effect on NCCL."""

    ll_ceiling_gbs: tuple[Amount, Amount]
    staging_gbs: Positive = 1e6
    p2p_efficiency: Share = 1
    tuner_post_us: Amount = 1
    tuner_socket_gbs: tuple[Positive, Positive] = (10, 22)


@dataclass(frozen=True, kw_only=True)
class Nic(Entry):
    """A network adapter."""

    rate_gbps: RateGbps
    lane_gbps: RateGbps
    ethernet_port_gbps: RateGbps | None = None
    ethernet_only: bool = False
    cage: str

    def __post_init__(self) -> None:
        if (self.ethernet_port_gbps or 0) > self.rate_gbps:
            raise ValueError("ethernet_port_gbps is one port's share of rate_gbps, and cannot be more.")

    @property
    def port_gbps(self) -> float:
        """The rate of one port, on either transport."""
        return self.ethernet_port_gbps or self.rate_gbps


@dataclass(frozen=True, kw_only=True)
class Switch(Entry):
    """A switch chassis."""

    transport: SwitchUse
    switches: Few = 1
    ports: Annotated[Count, Field(ge=2, le=MOST_SWITCH_PORTS)]
    rate_gbps: RateGbps
    lane_gbps: RateGbps
    splits: tuple[Few, ...] = ()
    cage: str
    ports_per_cage: Few = 1
    labels: Annotated[tuple[str, ...], Field(min_length=1)]
    uplink_cage: str | None = None
    manager_port: str | None = None
    adaptive_gbps: RateGbps | None = None
    router_subnets: Annotated[Count, Field(ge=2)] = 2
    rack_units: Annotated[Count, Field(le=100)]
    power_w: LargeAmount
    max_power_w: LargeAmount
    weight_kg: LargeAmount
    price_usd: Usd | None = None


@dataclass(frozen=True, kw_only=True)
class Gateway(Entry):
    """A gateway between InfiniBand and Ethernet."""

    ports: Few
    rate_gbps: RateGbps
    cage: str
    rack_units: Annotated[Count, Field(le=100)]
    power_w: LargeAmount
    weight_kg: LargeAmount
    price_usd: Usd | None = None


@dataclass(frozen=True, kw_only=True)
class Medium(Entry):
    """A kind of cable or optical module."""

    medium: Annotated[str, one_of("medium", *MEDIA)]
    lane_gbps: RateGbps | None = None  # a transponder takes any
    reach_m: Positive
    single_reach_m: Positive | None = None
    lengths_m: Annotated[tuple[Positive, ...], Field(min_length=1)]
    fibre: str | None = None  # of a module; a cable with fixed ends has none
    end_w: Amount
    twin_w: Amount
    end_usd: Usd
    twin_usd: Usd
    metre_usd: Usd


@dataclass(frozen=True, kw_only=True)
class Product(Entry):
    """Something that a vendor sells, and the part on the bill of materials that it is."""

    part: str
    numbers: tuple[str, ...] = ()
    c2p_numbers: tuple[str, ...] = ()
    lengths: dict[str, tuple[str, ...]] | None = None
    patterns: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    cage: str | None = None  # of an adapter
    legs: Few = 1
    reach_m: Positive | None = None  # where it is less than its medium's
    ethernet_only: bool = False
    differs: str = ""

    def __post_init__(self) -> None:
        if not all(re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?m", length) for length in self.lengths or ()):
            raise ValueError("write each of the lengths like 1.5m.")

    @property
    def numbers_by_length_m(self) -> dict[float, tuple[str, ...]]:
        return {float(length[:-1]): numbers for length, numbers in (self.lengths or {}).items()}


@dataclass(frozen=True, kw_only=True)
class Reference(Entry):
    """A published design that a spec can start from."""

    spec: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Rate(Entry):
    """An InfiniBand link speed."""

    lane_gbps: RateGbps


@dataclass(frozen=True, kw_only=True)
class Bus(Entry):
    """A kind of link inside a host."""

    lane_gbps: RateGbps
    efficiency: Share = 1


@dataclass(frozen=True, kw_only=True)
class Transport(Entry):
    """The overheads of InfiniBand or RoCE."""

    header_bytes: CountOrZero
    efficiency: Share
    first_hop_us: Amount
    switch_us: Amount
    resend_us: Amount
    message_us: Positive
    entropy_values: Count = 64
    port_buffer_bytes: Annotated[int, parsed_by(parse_size)] = 2**20


@dataclass(frozen=True, kw_only=True)
class CongestionControl(Entry):
    """How senders and switches respond to a full link."""

    pauses: bool
    contended_efficiency: Share
    steering: Share | None = None


@dataclass(frozen=True, kw_only=True)
class Protocol(Entry):
    """One of NCCL's protocols: LL, LL128 or Simple."""

    efficiency: Share
    base_us: Amount
    hop_factor: Amount
    post_us: Amount
    network_us: Amount
    tree_network_us: Amount


@dataclass(frozen=True, kw_only=True)
class Architecture(Entry):
    """How NCCL runs on one generation of GPU."""

    tuner: str = "hopper"
    launch_us: Amount
    hop_us: Amount
    nvlink_efficiency: Share
    fill_us: Amount
    ll_ceiling_gbs: Positive
    nvls_efficiency: Annotated[Amount, Field(le=1)] = 0  # 0 without NVLS
    nvls_ceiling_gbs: Positive = 1e6
    nvls_layered_gbs: Positive = 1e6
    nvls_fill_us: Amount = 0


@dataclass(frozen=True, kw_only=True)
class Tuner(Entry):
    """The figures from which NCCL chooses, on one generation of GPU."""

    nvlink_share: Share
    pcie_gbs: dict[str, Positive]
    intra_gbs: Annotated[tuple[Positive, ...], Field(min_length=1)]
    inter_gbs: Annotated[tuple[Positive, ...], Field(min_length=1)]
    split_gbs: tuple[Positive, Positive]
    balanced_trees: bool
    nvls_efficiency: Annotated[Amount, Field(le=1)]
    sharp_efficiency: Share
    ring_ll128_channel_gbs: tuple[Positive, Positive, Positive]
    tree_ll128_channel_gbs: tuple[Positive, Positive, Positive]
    tree_channel_gbs: tuple[Positive, Positive, Positive]
    nvls_tree_channel_gbs: tuple[Amount, Amount, Amount]
    discounts_nvls_tree: bool = False
    base_us: dict[str, tuple[Amount, Amount, Amount]]
    nvlink_hop_us: dict[str, tuple[Amount, Amount, Amount]]
    pcie_hop_us: dict[str, tuple[Amount, Amount, Amount]]
    network_hop_us: dict[str, tuple[Amount, Amount, Amount]]
    tree_shares: tuple[tuple[Share, ...], tuple[Share, ...], tuple[Share, ...]]


@dataclass(frozen=True, kw_only=True)
class Tuning(Entry):
    """NCCL's constants that hold on any GPU."""

    pair_efficiency: Share
    copy_efficiency: Share
    layered_efficiency: Share
    direct_efficiency: Share
    sharp_efficiency: Share
    channel_gbs: Positive
    nvls_us: Amount
    direct_us: Amount
    peer_us: Amount
    network_efficiency: Share
    network_hop_factor: Positive


@dataclass(frozen=True, kw_only=True)
class DataPath(Entry):
    """The cost of one path between a GPU and its NIC."""

    extra_us: Amount = 0
    nic_gbs: Positive = 1e6
    nic_efficiency: Share = 1
    send_gbs: Positive = 1e6
    receive_gbs: Positive = 1e6
    copies: CountOrZero = 0
    idle_cores: Amount = 0
    cores_per_gbs: Amount = 0


@dataclass(frozen=True, kw_only=True)
class Exchange(Entry):
    """The overhead of a library that exchanges tokens between experts."""

    kernel_us: Amount
    memory_efficiency: Share


@dataclass(frozen=True, kw_only=True)
class Kernels(Entry):
    """How near its peak a generation of GPU runs training kernels."""

    matmul_efficiency: Share
    fp8_efficiency: Annotated[Amount, Field(le=1)] = 0  # 0 without that precision
    mxfp8_efficiency: Annotated[Amount, Field(le=1)] = 0
    attention_efficiency: Share
    pytorch_attention_efficiency: Annotated[Amount, Field(le=1)] = 0  # 0 if it is the same
    watts_per_tflops: Amount = 0  # with less power for each of its peak TFLOPS, a GPU slows in proportion


@dataclass(frozen=True, kw_only=True)
class Framework(Entry):
    """The overheads of a training framework."""

    kernel_speed: Annotated[Amount, Field(ge=0.05, le=4)] = 1
    tail_outputs: Amount
    ramp_depth: Amount
    kernel_us: Amount
    memory_efficiency: Share
    routing_us: Amount
    expert_us: Amount = 0
    unfused_traffic: Amount = 1
    overlap_passes: Amount = 0
    jitter: Amount
    overlap_cost: Share
    reserved_gib: Amount


@dataclass(frozen=True, kw_only=True)
class Model(Entry):
    """A transformer's shape. A figure of 0 follows from the others, or the model has no such part."""

    layers: Annotated[Count, Field(le=4096)]
    hidden: Annotated[Width, Field(ge=1)]
    ffn_hidden: Width = 0
    heads: Annotated[Width, Field(ge=1)]
    kv_heads: Width = 0
    head_dim: Width = 0
    vocab: Annotated[Width, Field(ge=1)] = 50257
    gated_mlp: bool = False
    tied_embeddings: bool = False
    experts: Annotated[CountOrZero, Field(le=65536)] = 0
    top_k: Width = 0
    shared_ffn_hidden: Width = 0
    dense_layers: Width = 0
    dense_ffn_hidden: Width = 0
    q_rank: Width = 0
    kv_rank: Width = 0
    rope_dim: Width = 0
    value_dim: Width = 0
    window: Width = 0
    window_layers: Width = 0  # that have the sliding window; by default all

    def __post_init__(self) -> None:
        if not self.head_dim and self.hidden % self.heads:
            raise ValueError("heads must divide hidden, unless head_dim is given.")
        if self.heads % self.key_heads:
            raise ValueError("kv_heads must divide heads.")
        if self.top_k > max(self.experts, 1) or (self.experts and not self.top_k):
            raise ValueError("top_k must be from 1 to experts.")
        if self.dense_layers > self.layers:
            raise ValueError("dense_layers is more than layers.")
        if self.experts and self.dense_layers and not self.dense_ffn_hidden:
            raise ValueError("dense_layers need a dense_ffn_hidden.")
        if self.rope_dim > self.key_dim:
            raise ValueError("rope_dim is a part of head_dim, and cannot be more.")

    @property
    def mlp_width(self) -> int:
        return self.ffn_hidden or 4 * self.hidden

    @property
    def key_heads(self) -> int:
        return self.kv_heads or self.heads

    @property
    def key_dim(self) -> int:
        return self.head_dim or self.hidden // self.heads

    @property
    def value_width(self) -> int:
        return self.value_dim or self.key_dim

    @property
    def expert_layers(self) -> int:
        return self.layers - self.dense_layers if self.experts else 0

    def chance_of_visit(self, share: float) -> float:
        """That a token picks at least one expert among this share of them."""
        others = self.experts * (1 - share)
        return 1 - prod(max(0, others - picked) / (self.experts - picked) for picked in range(self.top_k))


@dataclass(frozen=True, kw_only=True)
class MeasuredErrors(Entry):
    """How far one kind of prediction was from published measurements."""

    runs: Count
    publishers: Count
    low: Positive
    high: Positive
    median_error: Amount
    most_gpus: Count
    architectures: tuple[str, ...]
