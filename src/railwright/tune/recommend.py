"""From a fabric and its hosts' output to a `Recommendation`."""

import os
import re
from collections.abc import Iterable, Iterator
from copy import copy

from railwright.base import hostlist
from railwright.base.errors import RailwrightError, counted, quoted
from railwright.base.files import PathLike
from railwright.base.notes import NoteCode, warning, with_code
from railwright.catalog.user import catalog_of
from railwright.collectives.job import place
from railwright.fabric.conditions import health_under
from railwright.fabric.model import Fabric
from railwright.fabric.table import Ints
from railwright.load import load_with_evidence
from railwright.snapshot.host import Host
from railwright.snapshot.model import Snapshot
from railwright.snapshot.wiring.importing import unread_notes
from railwright.tune.adapters import LINK_LAYERS, adapters_of, hca_advice, transport_of
from railwright.tune.cluster import Cluster
from railwright.tune.current import compare
from railwright.tune.host import binding_advice, host_advice
from railwright.tune.marking import marking_advice
from railwright.tune.modelled import MOST_HOSTS, Model, order_advice, queue_pair_advice, sharp_advice
from railwright.tune.rails import rail_advice
from railwright.tune.result import Recommendation
from railwright.tune.topology import topology_advice, topology_of
from railwright.tune.wiring import wiring_of

_VERSION = re.compile(r"v?2\.([0-9]{1,3})(?:\.[0-9]{1,3})?(?:[-+][\w.+-]{1,40})?")
_OLDEST = 2, 6
_ACTIONS = ("set", "ask", "leave")


def recommend_settings(
    fabric: Fabric | PathLike,
    *,
    node: str | None = None,
    hosts: str | Iterable[str] | None = None,
    evidence: PathLike | Iterable[PathLike] = (),
    nccl_version: str | None = None,
    vm: bool = False,
    topology_file: PathLike | None = None,
    catalog: PathLike | None = None,
) -> Recommendation:
    """Say which NCCL variables to set, which to leave unset, and which only the site can tell.

    `evidence` is the hosts' saved output. So is `fabric`, if it is a path that holds any; `node` and
    `catalog` apply to a path as in `load_fabric`. `topology_file` is where the caller will put
    `topology.xml` of the result: NCCL_TOPO_FILE names it, and it is an error if there is no XML.
    Nothing is written.
    """
    version = None if nccl_version is None else _version(nccl_version)
    paths = [evidence] if isinstance(evidence, str | os.PathLike) else list(evidence)
    fabric, snapshot = load_with_evidence(fabric, paths, node, catalog)
    chosen = place(fabric, health_under(None, fabric), hosts).hosts
    own, notes = _evidence_of(fabric, chosen, snapshot, every_host=hosts is None)
    logged = sorted({one.number[:2] for host in own for _, log in host.logs for one in log.versions})
    if version is None and logged:
        version = logged[0][0], logged[0][1]
        if len(logged) > 1:
            notes.append(warning("The logs show several versions of NCCL, and the advice is for the oldest."))
    cluster = Cluster(fabric, catalog_of(fabric), chosen, wiring_of(fabric, chosen), own, version)

    adapters, model = adapters_of(cluster), Model(cluster)
    transport, topology = transport_of(cluster, adapters), topology_of(cluster, adapters, vm)
    topology_setting = topology_advice(topology, topology_file)
    queue_pairs = queue_pair_advice(cluster, transport, model)
    settings = [
        hca_advice(cluster, adapters),
        *rail_advice(cluster, model),
        *queue_pairs,
        sharp_advice(cluster, transport, model),
        *marking_advice(cluster, transport, adapters),
        topology_setting,
        *host_advice(cluster),
    ]
    settings.sort(key=lambda advice: _ACTIONS.index(advice.action))
    count = int(queue_pairs[0].value or 1) if queue_pairs else 1
    launch = binding_advice(cluster), *order_advice(cluster, count, model)
    return Recommendation(
        fabric=fabric.name,
        hosts=hostlist.compress(fabric.hosts.name[chosen]),
        node_types=tuple(sorted({node_topology.node for node_topology in cluster.node_topologies})),
        transport=transport,
        layout=cluster.wiring.layout,
        planes=cluster.wiring.planes,
        oversubscription=cluster.wiring.oversubscription,
        nccl_version=version and f"{version[0]}.{version[1]}",
        settings=tuple(settings),
        current=compare(own, settings, adapters),
        launch=launch,
        topology=topology,
        trials=model.trials,
        notes=(*_notes(cluster, transport, bool(model.trials)), *notes),
    )


def _version(text: str) -> tuple[int, int]:
    if not (found := _VERSION.fullmatch(text.strip())):
        raise RailwrightError(f"{quoted(text)} is not a version of NCCL 2. Write it as in 2.21 or 2.21.5.")
    return 2, int(found[1])


def _evidence_of(
    fabric: Fabric, chosen: Ints, snapshot: Snapshot, every_host: bool
) -> tuple[list[Host], list[str]]:
    """The chosen hosts' output, under the fabric's names for them, and notes on it.

    A host that the fabric lacks is a sample, unless `hosts` were named and have output of their own.
    """
    names, wanted = fabric.hosts.name.tolist(), set(chosen.tolist())
    rows = {host: fabric.names.hosts.get(host.name) for host in snapshot.hosts.values()}
    has_own = not wanted.isdisjoint(rows.values())
    kept, samples = [], []
    for host, row in rows.items():
        if row in wanted:
            renamed = copy(host)  # `replace` would drop the states that its ports have from their links
            renamed.name = names[row]
            kept.append(renamed)
        elif not host.name:
            kept.append(host)
        elif row is None and (every_host or not has_own):
            kept.append(host)
            samples.append(host.name)
    notes = unread_notes(snapshot.unread)
    if samples:
        notes.append(f"Not hosts of the fabric, and taken to be like them: {hostlist.brief(samples)}.")
    if has_own and (unseen := [names[row] for row in wanted.difference(rows.values())]):
        notes.append(f"Without evidence, and taken to be like the rest: {hostlist.brief(unseen)}.")
    if rows and not kept:
        notes.append(warning("None of the evidence is from the chosen hosts, so it is not used."))
        if shared := next(iter(rows)).shared_settings:
            kept.append(Host("", shared_settings=shared))
    return kept, notes


def _notes(cluster: Cluster, transport: str | None, predicted: bool) -> Iterator[str]:
    if cluster.version is None:
        yield "NCCL is taken to be 2.28 or later. For an older one, give --nccl-version or a job's log."
    elif cluster.version < _OLDEST:
        yield warning("This NCCL is older than 2.6, and lacks some of these variables.")
    if transport is None:
        yield warning("Nothing says whether the backend is InfiniBand or RoCE. A host's `ibstat` does.")
    layers = {nic.link_layer for host in cluster.evidence for nic in host.nics} - {None}
    if transport and layers and LINK_LAYERS[transport] not in layers:
        yield warning(
            f"The advice is for the fabric's {transport}, and no port in the evidence is of that kind."
        )
    kinds = {(topology.node, topology.gpus) for topology in cluster.node_topologies}
    if len(kinds) > 1:
        yield warning(
            f"There are {len(kinds)} kinds of host, and the advice is for the commonest. --hosts chooses."
        )
    if cluster.node_topology.gpu.startswith("mi"):
        yield "These GPUs run RCCL, which reads NCCL's variables. The defaults named here are NCCL's."
    if cluster.wiring.layout == "rail-only" and (
        cluster.before(2, 12) or len(cluster.node_topology.nvlink_peers(0)) < 2
    ):
        yield warning(
            "PXN needs NVLink and NCCL 2.12. Without it, all-to-all has no path between these rails."
        )
    if cluster.wiring.known and cluster.domains < 2:
        yield "These hosts are one NVLink domain, so the network's settings matter only to larger jobs."
    if predicted:
        among = counted(len(cluster.hosts), "host")
        if len(cluster.hosts) > MOST_HOSTS:
            among = f"the first {MOST_HOSTS:,} hosts"
        yield f"Predictions are the bus bandwidth of an 8 GiB all-reduce on {among}, alone on the fabric."
    yield from with_code(cluster.fabric.notes, NoteCode.NODE_TYPE, NoteCode.NODE_MISMATCH)
