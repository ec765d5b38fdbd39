"""Which lines of a long log matter: those that hold one of these markers. Digits are ignored.

A marker may be in lines that do not matter too, since the sieve asks the parsers before it keeps a line.
"""

import re
from collections.abc import Iterator

from railwright.base.errors import RailwrightError
from railwright.base.files import ZIP_MAGIC, Text, decode_output
from railwright.readers.errors import lines as errors
from railwright.readers.errors.signature import all_signatures
from railwright.readers.hosts import kernel_log
from railwright.readers.jobs import launchers, nccl_log, step_times, watchdog
from railwright.readers.jobs.nccl_phrases import RECORD_MARKERS
from railwright.readers.reading import FORMATS, read
from railwright.readers.sources import BOUNDARY_MARKERS, split
from railwright.records.settings import FAMILIES

# What a line may be, as bits. They are plain numbers because a flag is slow to test millions of times.
FILLED = 1 << 0  # not blank
NCCL = 1 << 1  # of NCCL's log
NCCL_RECORD = 1 << 2  # if it is NCCL's, it may give a record
ERROR = 1 << 3
OPENER = 1 << 4  # it changes the meaning of the next few lines of its rank
FOLLOWER = 1 << 5  # an error whose meaning depends on an opener
STEP = 1 << 6
PAUSE = 1 << 7
WATCHDOG = 1 << 8
LAUNCHER = 1 << 9
BOUNDARY = 1 << 10  # a prompt or a banner
TABLE = 1 << 11  # of another tool's output, which is kept with the lines around it
COLUMNS = 1 << 12  # if it is NCCL's, it may interrupt a row of nccl-tests
KERNEL = 1 << 13  # an event in the kernel's log

_HEAD_BYTES = 2**16  # of a file, which tell whether it is a log

# One is in the `after` pattern of every signature that has one.
OPENERS = (
    *(errors.LAST_ERROR, "Exception ignored in", "Got completion", "Root Cause ", "host  ", "host :"),
    *("synd ", "ERR ", "nvidia-fabricmanager", "nvidia-imex"),
)
_TABLES = (
    # Benchmarks, settings and hangs
    "busbw", "Using devices", " bandwidth  ", " bandwidth :", " minBytes ", " sum  ", " none  ", "# error: ",
    "Test failure ", "Test NCCL failure ", "Test CUDA failure ", " requested but", '"nccl_version"',
    "BW Test", "Latency Test", "#bytes", "local address: LID", "allocate MR", "test_info", "directional PP=",
    *(f"{family}_" for family in (*FAMILIES, "CUDA", "OMPI")), '"entries"', '"pg_status"',
    "joining collective", "xpected ranks:", "dumps from ranks", "Culprit rank", "ommunicators...",
    "ommunicator ranks have", "ommunicator data from", 'ommunicators_count"', "via the RAS", '"traceEvents"',
    # Hosts
    "GPU\t", "NUMA Affinity", "CPU Affinity", "\t X ", " X  ", "Attached GPUs", "Product Name", "(UUID: GPU-",
    "<nvidia_smi_log>", "SMI has failed", "initialize NVML", "device handle for GPU", "NVIDIA UNIX ",
    ": Completed", ": In Progress", ": Not Started", ": Not Active", "Link Width", "BAR Memory",
    " controller: ", " controller [", " bridge: ", " bridge [", ", Width x", "SrcValid", "(ecap ", "-[:]-",
    "available:  nodes", "physcpubind:", "Used by", "peermem ", "peer_mem ", "ib_core ", "BOOT_IMAGE=",
    "iommu=", "locked memory", "locked-in-memory", "<system version=", "GNU/Linux", "Virtualization: ",
    "> mtu ", " ==> ", "railwright bundle of host ",
    # Ports
    "CA '", "CA: '", "device '", "IB device ", "hca_id:", "GID[ ", "counters: ", "iberror", "Errors for ",
    "Counters for ", "nodes checked, ", " Port Name=", "/ports//", "Operational Info", "Module Info",
    "Status Opcode", "Physical BER", "FEC BER", "FEC Ber", " [dBm] ", '"output"', "Cable name",
    "NIC statistics:", "PFC configuration", "trust state:", "/ecn/roce_", "INDEX\tGID", "INDEX  ", "sm guid ",
    "Physical state", "State: Down", "PORT_", "link mlx", '"ifname"', "Identifier  ", "LLDP", "lldp.",
    '"lldp"', "<lldp",
    # The wiring and the subnet manager
    '"S-', '"H-', "==(", ' ports  "', " ports  devid ", " SystemGUID:", "START_NODES", ", LID ",
    "Unicast lids [", "dump_ucast_routes: ", "routing_engine", "] x -> ", "tables configured", "DR - ",
    "DR '", "x ??? ",
    # Switches
    "Ethernet/", "Eth/", "Et/", "Et  ", "Ethernet  ", '"Ethernet"', "et-//", '"swp', "swp  ", "#show ",
    "# show ", "> show ", "LocalPort", " Oper ", "RX_OK", "TxQ", "PFC ", "STORM DETECTED", "Flap Count",
    "Per Codeword", "PG dropped", "Lossless priorities", "SFP EEPROM ", "Remote Host", "Neighbor Device",
    "Local Int", "Physical interface:", "Last update:", "TABLE_", "-transitions", "-pause-frames",
    "-buffer-discards", "-pfc-stats", "vendor-pn",
    # Metrics and schedulers
    "node_infiniband_", "infiniband_switch_", "DCGM_FI_", "_guid", "_GUID", "JOBID", "NODELIST", "HOSTNAMES",
    "JobId=", "NodeName=", '"apiVersion"', "READY  ", " ROLES ", " R  ", " R -::", '"slurm"', '"Slurm"',
)  # fmt: skip
# These are in so many lines that a signature's next longest text marks it better.
_COMMON = ("NCCL ", "WARNING", " socket ", " failed", " failed: ", " error ")
_SIEVED = (
    *(nccl_log.FORMAT, step_times.FORMAT, watchdog.FORMAT, launchers.FORMAT),
    *(kernel_log.FORMAT, errors.FORMAT),
)
_OTHER_FORMATS = tuple(format for format in FORMATS if format not in _SIEVED)
_OTHER_SIGNATURES = {format.signature for format in _OTHER_FORMATS if format.signature.pattern}
# JSON over several lines, XML, or the comments that open metrics and dumps.
_DOCUMENT = re.compile(
    r"\s*(?:\[?\s*\{\s*\n|\[\s*\{|\{[^\n]*+(?<!\})\n|<[?a-z]|# (?:HELP|TYPE) |# This database)"
)
_MOST_OTHER_OUTPUT = 0.5  # of the first lines of a log


def all_markers() -> Iterator[tuple[str, int]]:
    """Each marker, with what a line that holds it may be."""
    pauses = [
        case(one) for one in step_times.PAUSE_MARKERS for case in (str, str.capitalize, str.title, str.upper)
    ]
    for markers, kind in (
        (nccl_log.MARKERS, NCCL),
        (RECORD_MARKERS, NCCL_RECORD),
        (OPENERS, OPENER),
        (step_times.STEP_MARKERS, STEP),
        (pauses, PAUSE),
        (watchdog.MARKERS, WATCHDOG),
        (launchers.MARKERS, LAUNCHER),
        (BOUNDARY_MARKERS, BOUNDARY),
        (("   ",), COLUMNS),
        (_TABLES, TABLE),
    ):
        yield from ((marker, kind) for marker in markers)
    for signature in all_signatures():
        marker = next(text for text in signature.fixed_texts if text not in _COMMON)
        kind = ERROR | FOLLOWER if signature.after else ERROR
        yield marker, kind | KERNEL if signature.tool == kernel_log.TOOL else kind


def has_other_signature(text: str) -> bool:
    """Whether some lines hold the signature of any other tool's output."""
    return any(signature.search(text) for signature in _OTHER_SIGNATURES)


def other_output(text: Text) -> set[int]:
    """The numbers of the lines that are another tool's output, and not a log's."""
    try:
        readings = read(text, formats=_OTHER_FORMATS)
    except RailwrightError:  # it is ambiguous, which a parser will report
        return set(range(1, text.content.count("\n") + 2))
    spanned = {number for one in readings.found for number in range(one.first_line, one.last_line + 1)}
    return spanned - {number for _, number, _ in readings.skipped}


def is_log(start: bytes, name: str) -> bool:
    """Whether a file that starts so is a log: lines of text, and not mostly a table or a document."""
    if start.startswith(ZIP_MAGIC):
        return False
    try:
        head = decode_output(start[:_HEAD_BYTES], name).content
    except RailwrightError:
        return False
    is_in_lines = "\n" in head or (b"\n" in start and not head.lstrip().startswith("{"))
    if not is_in_lines or _DOCUMENT.match(head):
        return False
    if any("show" in source.command.split()[:2] for source in split(Text(name, head))):
        return False  # a switch's session, most of which no parser reads
    whole_lines = head.rpartition("\n")[0] or head
    return len(other_output(Text(name, whole_lines))) < _MOST_OTHER_OUTPUT * (whole_lines.count("\n") + 1)
