"""The advice that rests on predictions: queue pairs, crossing rails, SHARP and the order of hosts.

Queue pairs are tried with the hosts in order and in one random order, and the advice must hold for both.
"""

from contextlib import suppress
from dataclasses import replace

from railwright.base.errors import RailwrightError
from railwright.collectives.groups import UNCONFIRMED
from railwright.collectives.network import Network
from railwright.collectives.options import Options
from railwright.collectives.predict import predict
from railwright.fabric.health import Health
from railwright.fabric.model import Kind
from railwright.fabric.table import NONE
from railwright.tune.cluster import Cluster
from railwright.tune.result import Advice, Trial

QUEUE_PAIRS = (1, 2, 4, 8, 16)
MOST_HOSTS = 1024  # in a trial, which keeps the largest fabrics to seconds

_MOST_RING_HOSTS = 128  # enough to fill the leaves of a rail
_WORTHWHILE = 1.05  # a smaller gain is within the model's error
_MUCH = 1.25
_MOST_OF_GAIN = 0.75
_ORDERS = {"packed": "in order", "random": "in random order"}
_SHARP_SWITCHES = ("switches/qm8700", "switches/qm9700", "switches/q3200", "switches/q3400")


class Model:
    """An 8 GiB all-reduce over the cluster's hosts. Each method may raise `RailwrightError`."""

    def __init__(self, cluster: Cluster) -> None:
        self._fabric, self._hosts = cluster.fabric, cluster.fabric.hosts.name[cluster.hosts[:MOST_HOSTS]]
        self._found: dict[tuple[str, int, bool], float] = {}

    def busbw_gbs(self, placement: str = "packed", queue_pairs: int = 1, sharp: bool = False) -> float:
        if (key := (placement, queue_pairs, sharp)) not in self._found:
            prediction = predict(
                self._fabric,
                "all_reduce",
                sizes="8G",
                hosts=self._hosts.tolist(),
                placement=placement,
                queue_pairs=queue_pairs,
                sharp=sharp,
            )
            self._found[key] = prediction.rows[0].busbw_gbs
        return self._found[key]

    def ring_gbs(self, cross_nic: int) -> tuple[float, float]:
        """An 8 GiB all-gather's busbw: as cabled, and after the last host loses its first NIC."""
        options = Options(hosts=self._hosts[:_MOST_RING_HOSTS].tolist(), cross_nic=cross_nic)
        whole, health = Network(self._fabric, options), Health.of(self._fabric)
        ports = whole.job.nic_ports[-1, 0]
        health.links[ports[ports != NONE] // 2] = 0
        lacking = Network(self._fabric, replace(options, conditions=health))
        return whole.curve("all_gather").busbw_gbs(2**33), lacking.curve("all_gather").busbw_gbs(2**33)

    @property
    def trials(self) -> tuple[Trial, ...]:
        return tuple(Trial(*key, busbw_gbs) for key, busbw_gbs in sorted(self._found.items()))


def enough_queue_pairs(busbw_gbs: dict[int, float]) -> int:
    """The fewest queue pairs that get most of the best gain over one."""
    one, best = busbw_gbs[1], max(busbw_gbs.values())
    if best < _WORTHWHILE * one:
        return 1
    return min(count for count, got in busbw_gbs.items() if got - one >= _MOST_OF_GAIN * (best - one))


def queue_pair_advice(cluster: Cluster, transport: str | None, model: Model) -> list[Advice]:
    """How many queue pairs a connection needs, by the predicted gain."""
    name = "NCCL_IB_QPS_PER_CONNECTION"
    if cluster.before(2, 10):
        return []
    if transport == "infiniband":
        reason = (
            "More queue pairs give ECMP more flows to hash. InfiniBand routes by destination, or adaptively, "
            "so they would take the same paths as one."
        )
        return [Advice(name, "leave", None, reason, ("1",))]
    unknown = "More than one helps on RoCE where switches hash flows over several paths."
    if not cluster.wiring.known:
        return [
            Advice(name, "ask", None, f"{unknown} Give a spec or a cabling plan as FABRIC to learn how many.")
        ]
    if cluster.domains < 2:
        return [Advice(name, "leave", None, "These hosts do not use the network among themselves.", ("1",))]
    try:
        curves = {order: {count: model.busbw_gbs(order, count) for count in QUEUE_PAIRS} for order in _ORDERS}
    except RailwrightError as error:
        return [Advice(name, "ask", None, f"{unknown} The gain cannot be predicted: {error}")]
    count = max(map(enough_queue_pairs, curves.values()))
    if count == 1:
        reason = (
            f"The model gains under 5% from as many as {QUEUE_PAIRS[-1]}, with the hosts in order or not: "
            "an all-reduce's flows do not collide here."
        )
        return [Advice(name, "leave", None, reason, ("1",))]
    gains = ", and ".join(
        f"{_change(curve[1], curve[count])} with the hosts {_ORDERS[order]}"
        for order, curve in curves.items()
    )
    reason = (
        f"ECMP hashes each queue pair to one path, so few flows collide on some links and leave others idle. "
        f"With {count} the model's all-reduce {gains}. That is the fewest to get three quarters of the best "
        f"gain up to {QUEUE_PAIRS[-1]}. Switches that route adaptively or spray packets do not need it."
    )
    advice = [Advice(name, "set", str(count), reason)]
    if cluster.version in ((2, 18), (2, 19)):
        reason = (
            "This NCCL splits each message over the queue pairs, which adds latency. With 0 they take turns."
        )
        advice.append(Advice("NCCL_IB_SPLIT_DATA_ON_QPS", "set", "0", reason))
    return advice


def rail_optimized_advice(cluster: Cluster, model: Model) -> Advice:
    """NCCL_CROSS_NIC where spines join the rails. 0 may cost a little now, and save much once a NIC fails."""
    name, wiring, gain, saves_much = "NCCL_CROSS_NIC", cluster.wiring, "", False
    if cluster.domains > 1:
        with suppress(RailwrightError):
            (whole, lacking), (pinned_whole, pinned_lacking) = model.ring_gbs(2), model.ring_gbs(0)
            saves_much = pinned_lacking >= _MUCH * lacking
            gain = (
                f" With 0 the model's all-gather {_change(whole, pinned_whole)}. After one host loses a NIC, "
                f"it {_change(lacking, pinned_lacking)}. {UNCONFIRMED}"
            )
    if wiring.blocking:
        reason = (
            f"The way between rails is oversubscribed by up to {wiring.oversubscription:.3g}:1, so each ring "
            "and tree should keep to one rail."
        )
        return Advice(name, "set", "0", reason + gain)
    if saves_much:
        reason = "Set it if jobs may run on a host that has lost a NIC, as rings then collide on the spines."
        return Advice(name, "ask", "0", reason + gain)
    reason = (
        "The default, 2, keeps a ring on one rail unless crossing is quicker, and the spines have the "
        "bandwidth for that."
    )
    return Advice(name, "leave", None, reason + gain, ("0", "2"))


def _change(before_gbs: float, after_gbs: float) -> str:
    if round(before_gbs) == round(after_gbs):
        return f"stays at {before_gbs:.0f} GB/s"
    return f"goes from {before_gbs:.0f} to {after_gbs:.0f} GB/s ({after_gbs / before_gbs - 1:+.0%})"


def sharp_advice(cluster: Cluster, transport: str | None, model: Model) -> Advice:
    """Whether to turn SHARP on."""
    name, fabric = "NCCL_COLLNET_ENABLE", cluster.fabric
    if transport == "roce":
        return Advice(name, "leave", None, "SHARP runs in InfiniBand switches, and this is RoCE.", ("0",))
    logs = [log for host in cluster.evidence for _, log in host.logs]
    in_use = any(log.sharp for log in logs)
    engines = bool(fabric.has_kind(Kind.AGGREGATION_NODE).any())
    capable = engines or any(
        part in _SHARP_SWITCHES for part in fabric.devices.part[fabric.has_kind(Kind.SWITCH)]
    )
    gain = ""
    if cluster.wiring.known and cluster.domains < 2:
        return Advice(name, "leave", None, "SHARP works between NVLink domains, and this is one.", ("0", "1"))
    if cluster.wiring.known and (capable or in_use):
        try:
            plain, reduced = model.busbw_gbs(), model.busbw_gbs(sharp=True)
        except RailwrightError as error:
            gain = f" The gain cannot be predicted: {error}"
        else:
            gain = f" The model's all-reduce {_change(plain, reduced)}, which no measurement here confirms."
            if reduced < _WORTHWHILE * plain:
                return Advice(name, "leave", None, f"SHARP gains little on these hosts.{gain}", ("0", "1"))
    if in_use:
        return Advice(name, "set", "1", f"NCCL's log shows that SHARP works here.{gain}")
    if engines and any(device.sharp for log in logs for device in log.devices):
        reason = "The fabric has aggregation nodes, and NCCL's log shows the SHARP plugin."
        return Advice(name, "set", "1", f"{reason}{gain} Look for `via COLLNET` in the next log.")
    able = "These switches can reduce in the network" if capable else "Some InfiniBand switches can reduce"
    reason = (
        f"{able} (SHARP). That needs sharp_am to run on the fabric, and the SHARP plugin in the job.{gain} "
        "Where it works, NCCL's log says `via COLLNET`."
    )
    return Advice(name, "ask", "1" if capable else None, reason)


def order_advice(cluster: Cluster, queue_pairs: int, model: Model) -> list[str]:
    """A sentence on the order of the ranks, if it changes the predicted bandwidth."""
    if not cluster.wiring.known or cluster.domains < 2:
        return []
    try:
        packed, shuffled = (model.busbw_gbs(order, queue_pairs) for order in _ORDERS)
    except RailwrightError:
        return []
    if packed < _WORTHWHILE * shuffled:
        return []
    wiring = cluster.wiring
    verb = f"At up to {wiring.oversubscription:.3g}:1, number" if wiring.blocking else "Number"
    return [
        f"{verb} the ranks so that hosts on the same leaves are neighbours. The model's all-reduce "
        f"gets {packed:.0f} GB/s with the hosts in order and {shuffled:.0f} in random order. "
        "`railwright export --format slurm` gives Slurm the topology."
    ]
