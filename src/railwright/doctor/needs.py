"""The kinds of evidence that rules can need: the words for each, how to capture it, and its test."""

from dataclasses import replace

from railwright.base.hostlist import short_name
from railwright.doctor.evidence import COLLECT_FROM_SWITCHES, EvidenceKind, Site, transport_of
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.hangs import hang_of
from railwright.doctor.facts.resends import transport_counts
from railwright.doctor.facts.roce import uses_roce
from railwright.doctor.facts.tables import tables_of
from railwright.doctor.grading.blame import blame_of
from railwright.doctor.grading.results import results_of
from railwright.doctor.result import Step
from railwright.records.collected import Collected
from railwright.records.ethernet import InterfaceStates, SwitchQosSettings, WatchdogQueues
from railwright.records.gpus import NvlinkStatus, PeerCopies, SmiFailures
from railwright.records.links import Modules
from railwright.records.metrics import Telemetry
from railwright.records.ports import Counters, GidTable
from railwright.records.progress import JobProgress
from railwright.records.qos import EcnSwitches, QosSettings
from railwright.records.system import KernelCommandLines, KernelModules, Limits, NumaBinding, NvidiaDriver

FEWEST_PEERS = 3  # hosts, among which one can be the odd one

_ALL_REDUCE = "all_reduce_perf -b 1G -e 8G -f 2"


def is_at(host: str, site: Site) -> bool:
    """Whether the host of that name belongs to the site."""
    return not site or short_name(host) in map(short_name, site)


def _has_run(case: Case, step: Step, site: Site = ()) -> bool:
    runs = (run for run in results_of(case) if run.step == step)
    return any(not site or any(is_at(host, site) for host in run.hosts) for run in runs)


def _has_counters(case: Case, site: Site) -> bool:
    """A sweep of the fabric covers every host."""
    return any(one.swept_ports is not None or is_at(one.host, site) for one in case.snapshot.counter_sources)


def _counters_command(case: Case) -> str:
    """A second reading must come from the same source as the first."""
    sources = case.snapshot.counter_sources
    if sources and sources[-1].swept_ports is not None:
        return "sudo ibqueryerrors"
    if sources and sources[-1].is_by_lid:
        return "sudo perfquery LID PORT"
    if sources and case.snapshot.listed_switch(sources[-1].host):
        return COLLECT_FROM_SWITCHES
    if transport_of(case) == "RoCE":
        return "ethtool -S INTERFACE"
    return "grep -r . /sys/class/infiniband/*/ports/*/counters"


def _from_switches(words: str, *kinds: type) -> EvidenceKind:
    """What Ethernet switches' own commands give. `SWITCH_BUNDLES` captures it."""

    def in_case(case: Case, _: Site) -> bool:
        return any(switch.of(kind) for switch in case.snapshot.listed_switches.values() for kind in kinds)

    return EvidenceKind(words, only_on="RoCE", in_case=in_case, is_from_switches=True)


# The job

NCCL_LOG = EvidenceKind(
    "a log with NCCL_DEBUG=INFO",
    command="grep -h NCCL JOB.log",
    where="on the logs of all ranks, from a run with NCCL_DEBUG=INFO",
    why="It shows the path that NCCL takes, and the first error on any rank.",
    effort=2.5,
    on_host=lambda host: host.logs,
)
RANK_PROGRESS = EvidenceKind(
    "PyTorch's watchdog lines, flight-recorder dumps or `ncclras`",
    command="ncclras -v; sleep 10; ncclras -v",
    where="on a host of the job while it hangs, or else give the standard error of all its ranks",
    why="It shows which ranks the others wait for.",
    effort=2,
    in_case=lambda case, _: case.snapshot.readings.of(JobProgress),
)
SECOND_QUERY = replace(  # one command gives both
    RANK_PROGRESS,
    words="two outputs of `ncclras`",
    in_case=lambda case, _: hang_of(case).query_count > 1,
)
JOB_OUTPUT = EvidenceKind(
    "a job's or a tool's error messages",
    command="grep -iE 'nccl|error|warn|fail|time.?out' JOB.log",
    where="on the output and standard error of all ranks",
    why="It shows the first error and its host, and which ranks only waited.",
    effort=3,
    includes=(NCCL_LOG, RANK_PROGRESS),
    in_case=lambda case, _: case.snapshot.errors.all or NCCL_LOG.is_in(case),
)
GPU_ERROR_KINDS = ("cuda-ecc",)
GPU_ERRORS = EvidenceKind(
    "a job's ECC errors", in_case=lambda case, _: case.snapshot.errors.of(*GPU_ERROR_KINDS)
)
PROFILES = EvidenceKind(
    "PyTorch profiler traces of the same steps from two or more ranks",
    in_case=lambda case, _: len({one.data.rank for one in case.snapshot.profiles} - {None}) > 1,
)
STEP_TIMES = EvidenceKind(
    "a training log with step times",
    command="grep -iE 'step|iter|it/s|s/it|checkpoint|eval|valid' JOB.log",
    where="on the training job's log",
    why="Its step times show how slow the job is, since when, and whether it stalls.",
    useful_if=lambda case: case.job is not None or case.baseline is not None,
    in_case=lambda case, _: _has_run(case, Step.TRAINING),
)
SETTINGS = EvidenceKind(
    "the job's NCCL variables",
    command="env | grep ^NCCL_; grep -hs ^NCCL_ ~/.nccl.conf /etc/nccl.conf",
    where="inside the job, as from its batch script",
    why="A setting that is misspelt, or was copied from elsewhere, changes NCCL without a warning.",
    effort=2,
    on_host=lambda host: host.settings,
    in_case=lambda case, _: case.snapshot.has_settings,
)
LOGGED_SETTINGS = EvidenceKind("the variables that NCCL logs", on_host=lambda host: host.variables)
LIMITS = EvidenceKind(
    "`ulimit -l` from inside a job",
    command="srun bash -c 'ulimit -a'",
    where="for {host}, as a login shell's limits need not be the job's",
    why="RDMA fails if the job cannot lock enough memory.",
    effort=2,
    on_host=lambda host: host.of(Limits),
)
NUMA_BINDING = EvidenceKind(
    "`numactl --show` from inside a job",
    command="numactl --show",
    where="inside the job, on {host}",
    why="A job that is bound to one socket reaches the other's GPUs slowly.",
    effort=2,
    on_host=lambda host: host.of(NumaBinding),
)

# A host

PORTS = EvidenceKind(
    "`ibstat`",
    command="ibstat",
    why="It shows each adapter's state and rate, and whether this is InfiniBand or RoCE.",
    on_host=lambda host: host.ports,
)
INFINIBAND = EvidenceKind(
    "evidence that the fabric is InfiniBand",
    only_on="InfiniBand",
    in_case=lambda case, _: any(uses_roce(case, host) is False for host in case.snapshot.hosts.values()),
)
PORT_MTU = EvidenceKind(
    "`ibv_devinfo` from two or more ports",
    command="pdsh -w HOSTS ibv_devinfo",
    where="for two or more of the job's hosts",
    why="Ports with different MTUs give errors or hangs.",
    effort=2,
    on_host=lambda host: any(port.values.mtu_bytes for port in host.ports),
)
GPU_TOPOLOGY = EvidenceKind(
    "`nvidia-smi topo -m`",
    command="nvidia-smi topo -m",
    why="It shows whether each GPU has a NIC near enough for GPUDirect RDMA.",
    on_host=lambda host: host.matrix,
)
GPU_STATE = EvidenceKind(
    "`nvidia-smi -q`",
    command="nvidia-smi -q",
    where="on {host}, under load if you can",
    why="A GPU that is hot, failing or on a narrow link holds back every rank.",
    on_host=lambda host: host.gpus or host.of(SmiFailures),
)
NVLINKS = EvidenceKind(
    "`nvidia-smi nvlink -s`",
    command="nvidia-smi nvlink -s",
    why="A host's collectives run at the pace of the GPU with the fewest NVLinks.",
    on_host=lambda host: host.of(NvlinkStatus),
)
PEER_COPIES = EvidenceKind("p2pBandwidthLatencyTest", on_host=lambda host: host.of(PeerCopies))
PCI_DEVICES = EvidenceKind("`lspci`", on_host=lambda host: host.listing or host.pci_excerpt)
PCI_LINKS = EvidenceKind(
    "`lspci -vvv` run as root",
    command="sudo lspci -vvv > lspci.txt",
    where="on {host}, and give the file's path, as it is long",
    why="It shows narrow PCIe links, and ACS between a GPU and its NIC.",
    effort=2,
    on_host=lambda host: host.listing and any(one.link_status for one in host.listing.devices.functions),
)
GPU_DRIVER = EvidenceKind(
    "/proc/driver/nvidia/version",
    command="cat /proc/driver/nvidia/version",
    why="Without nvidia_peermem, only the open driver gives GPUDirect RDMA.",
    on_host=lambda host: host.of(NvidiaDriver),
)
KERNEL_MODULES = EvidenceKind(
    "`lsmod`",
    command="lsmod; cat /proc/driver/nvidia/version",
    why="GPUDirect RDMA needs nvidia_peermem, or the open driver for DMA-BUF.",
    on_host=lambda host: host.of(KernelModules),
)
KERNEL_LOG = EvidenceKind(
    "`dmesg` with /proc/cmdline",
    command="cat /proc/cmdline; sudo dmesg -T | grep -iE 'xid|iommu|dmar|amd-vi|aer:|mlx5|out of memory'",
    why="It shows faults of GPUs, adapters and PCIe, killed processes, and whether the IOMMU is on.",
    effort=2,
    on_host=lambda host: host.kernel_logs or host.of(KernelCommandLines),
)
KERNEL_EVENTS = replace(
    KERNEL_LOG, words="`dmesg`", on_host=lambda host: host.kernel_logs, includes=(KERNEL_LOG,)
)
GIDS = EvidenceKind(
    "`show_gids` from where the job runs",
    command="show_gids",
    where="inside the job's container, on {host}",
    why="NCCL needs a RoCE v2 entry with an IP address.",
    only_on="RoCE",
    on_host=lambda host: host.of(GidTable),
)
ECN_SETTINGS = EvidenceKind(
    "the files under /sys/class/net/INTERFACE/ecn",
    command="sudo mlnx_qos -i INTERFACE; grep -r . /sys/class/net/INTERFACE/ecn/roce_?p/enable",
    where="on {host}, for an interface of the GPUs' fabric",
    why="RoCE loses packets unless its priority has PFC or ECN.",
    effort=2,
    only_on="RoCE",
    on_host=lambda host: host.of(EcnSwitches),
)
QOS = replace(  # one command gives both
    ECN_SETTINGS,
    words="`mlnx_qos -i INTERFACE`",
    on_host=lambda host: host.of(QosSettings),
    includes=(ECN_SETTINGS,),
)

# Links and switches

COUNTERS = EvidenceKind(
    "port counters (sysfs, `perfquery`, `ibqueryerrors` or `ethtool -S`)",
    command=_counters_command,
    why="A link that corrupts packets or flaps looks healthy, except in its counters.",
    effort=1.5,
    in_case=_has_counters,
    is_from_switches=True,
)
COUNTERS_TWICE = EvidenceKind(
    "two readings of the port counters",
    command=_counters_command,
    where="on {host} again, after ten minutes of traffic (or repeat the command that gave the first reading)",
    why="One reading gives totals of unknown age. A second shows what is rising now.",
    effort=3,
    useful_if=lambda case: case.counts,
    in_case=lambda case, _: case.counts and all(port.has_two for port in case.counts),
    repeats=COUNTERS,
)
RDMA_COUNTERS = EvidenceKind(
    "the adapters' RDMA counters (hw_counters or `rdma statistic`), read twice",
    command="for i in 1 2; do grep -r . /sys/class/infiniband/*/ports/*/*counters > rdma-$i; sleep 60; done",
    where="on each of the job's hosts while it runs, and give a folder for each host",
    why="They show packets that had to be sent again, wherever they were lost.",
    effort=3,
    in_case=lambda case, site: any(is_at(one.port.host, site) for one in transport_counts(case)),
)
LINK_DIAGNOSTICS = EvidenceKind(
    "`mlxlink -d DEVICE -m -c`",
    command='for d in $(ibstat -l); do echo "$ mlxlink -d $d"; sudo mlxlink -d $d -m -c; done',
    why="It shows each link's bit error rate, and the light on each lane.",
    effort=3,
    on_host=lambda host: host.of(Modules),
)
TELEMETRY_OPTICS = EvidenceKind(
    "UFM Telemetry's light levels",
    only_on="InfiniBand",
    in_case=lambda case, _: any(
        link.module and link.module.rx_power_dbm
        for reading in case.snapshot.readings.of(Telemetry)
        for link in reading.data.links.values()
    ),
)
WIRING = EvidenceKind(
    "a dump of the wiring",
    command="sudo ibnetdiscover > wiring.txt",
    where="on any host of the fabric, and give the file's path",
    why="It shows every cable's ends and rate, also between switches.",
    effort=3,
    only_on="InfiniBand",
    in_case=lambda case, _: case.snapshot.dumped_cabling,
    is_from_switches=True,
)
EXPORTED_CABLES = EvidenceKind(
    "an InfiniBand exporter's cables", only_on="InfiniBand", in_case=lambda case, _: case.snapshot.cabling
)
SWITCH_STATES = _from_switches("Ethernet switches' interface states", InterfaceStates)
SWITCH_COUNTERS = _from_switches("Ethernet switches' counters", Counters, WatchdogQueues)
SWITCH_QOS = _from_switches("Ethernet switches' PFC and ECN settings", SwitchQosSettings)
SWITCH_MODULES = _from_switches("Ethernet switches' optics and bit error rates", Modules)
FORWARDING_TABLES = EvidenceKind(
    "`dump_fts` from the same time",
    command="sudo dump_fts > routes.txt",
    where="on any host of the fabric, and give the file's path",
    why="It shows the switches' forwarding tables.",
    effort=5,
    only_on="InfiniBand",
    useful_if=lambda case: case.snapshot.dumped_cabling,
    in_case=lambda case, _: tables_of(case),
)
SM_INFO = EvidenceKind("`sudo sminfo`", in_case=lambda case, _: case.snapshot.subnet_manager.queries)
SM_CONFIG = EvidenceKind(
    "the opensm.conf or the log of the master subnet manager, which `sminfo` names",
    command="cat /etc/opensm/opensm.conf; grep 'tables configured' /var/log/opensm.log",
    where="on the master subnet manager, which `sudo sminfo` names",
    why="It shows whether the switches route adaptively, and on which service levels.",
    effort=3,
    only_on="InfiniBand",
    in_case=lambda case, _: case.snapshot.subnet_manager.conf or case.snapshot.subnet_manager.log,
)

# Benchmarks

BENCHMARKS = EvidenceKind(
    "the output of nccl-tests or perftest",
    in_case=lambda case, _: case.snapshot.runs.collectives or case.snapshot.runs.links,
)
RUN_ACROSS_HOSTS = EvidenceKind(
    "an all-reduce across hosts",
    command=f"NCCL_DEBUG=INFO srun -N 2 --ntasks-per-node 8 --gpus-per-node 8 {_ALL_REDUCE}",
    where="on the job's hosts, with its container and settings, and -N as large as you can",
    why="It measures the network without the job's code, and its log shows the path that NCCL takes.",
    effort=4,
    in_case=lambda case, _: _has_run(case, Step.ACROSS_HOSTS),
    includes=(NCCL_LOG,),
)
RUN_INSIDE_HOST = EvidenceKind(
    "an all-reduce inside a host",
    command=f"{_ALL_REDUCE} -g 8",
    where="on {host}, with -g as its number of GPUs",
    why="It tells a fault inside a host from one between hosts.",
    effort=3,
    in_case=lambda case, site: _has_run(case, Step.INSIDE_HOST, site),
)
PAIRWISE_RUNS = EvidenceKind(
    "similar runs on different hosts or adapters, as `railwright bench` plans them",
    command="railwright bench FABRIC -o bench",
    where="anywhere; then run the scripts that it writes, and give the folder of results",
    why="Runs between pairs of hosts single out a slow host or link.",
    effort=10,
    in_case=lambda case, _: blame_of(case).compared,
)

# Bundles

PEER_HOSTS = EvidenceKind(
    f"the same outputs from {FEWEST_PEERS} or more similar hosts",
    in_case=lambda case, _: len(case.snapshot.hosts) >= FEWEST_PEERS,
)
HOST_BUNDLES = EvidenceKind(
    "a bundle of each host",
    command="sudo railwright collect -o bundle",
    where="on each of the job's hosts, with `bundle` on shared storage, and give that folder's path",
    why="It gathers a dozen outputs at once, and shows a host that differs from its peers.",
    effort=8,
    on_host=lambda host: any(
        all(command.outcome != "needs-root" for command in manifest.data.commands)
        for manifest in host.of(Collected)
    ),
    includes=(
        *(PORTS, PORT_MTU, GIDS, QOS, ECN_SETTINGS, COUNTERS, LINK_DIAGNOSTICS),
        *(GPU_TOPOLOGY, GPU_STATE, NVLINKS, PCI_LINKS, KERNEL_MODULES, KERNEL_LOG, PEER_HOSTS),
        *(KERNEL_EVENTS, RDMA_COUNTERS),
    ),
)
SUBNET_BUNDLE = EvidenceKind(
    "a bundle of the subnet",
    command="sudo railwright collect --subnet --interval 10min",
    where="on one host, while the job runs",
    why="It gathers the wiring, and what rises in every switch's counters.",
    effort=8,
    only_on="InfiniBand",
    in_case=lambda case, site: WIRING.is_in(case) and COUNTERS_TWICE.is_in(case),
    includes=(WIRING, COUNTERS, COUNTERS_TWICE),
)
SWITCH_BUNDLES = EvidenceKind(
    "a folder of each Ethernet switch's outputs",
    command=COLLECT_FROM_SWITCHES,
    where="anywhere, for the commands to run on each switch while the job runs, and give their folder",
    why="They show the wiring, and each port's state, errors, pauses and optics.",
    effort=8,
    only_on="RoCE",
    useful_if=lambda case: transport_of(case) == "RoCE",
    in_case=lambda case, _: WIRING.is_in(case) and SWITCH_COUNTERS.is_in(case) and COUNTERS_TWICE.is_in(case),
    includes=(WIRING, COUNTERS, COUNTERS_TWICE, SWITCH_STATES, SWITCH_COUNTERS, SWITCH_QOS, SWITCH_MODULES),
)

# What to capture next when a slow run is unexplained, in order. Each gives the evidence for many rules.
ROUTINE = (NCCL_LOG, HOST_BUNDLES, SUBNET_BUNDLE, SWITCH_BUNDLES, PAIRWISE_RUNS)
