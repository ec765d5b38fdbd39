"""A long log is streamed through a sieve, and must give what it would if it were read whole."""

import gzip
import io
import os
import random
import string
import tarfile
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.paths import FIXTURES

import railwright as rw
from railwright.base import files, progress
from railwright.base.files import decode_output
from railwright.cli.main import main
from railwright.readers import gather, plans
from railwright.readers.errors.signature import all_signatures, without_digits
from railwright.readers.evidence import plain
from railwright.readers.logs import markers, selection, sieve, tables
from railwright.readers.logs.scan import kinds_of_lines
from railwright.readers.reading import read
from railwright.records.errors import ErrorLines
from railwright.records.kernel_log import KernelLog
from railwright.records.nccl_tests import NcclTests

FAILED_SEND = (
    "gpu007:4121:4188 [0] transport/net_ib.cc:2453 NCCL WARN NET/IB: Got completion from peer "
    "192.0.2.7<41234> with status=12 opcode=129 len=0 vendor err 129 (Recv) hca mlx5_4\n"
)
WORDS = ["loaded", "shard", "café", "error", "failed", "socket", "loss", "step", "GPU", "WARNING", "Using"]
PREFIXES = {
    "none": lambda rank, n: "",
    "srun": lambda rank, n: f"{rank:2}: ",
    "pytorch": lambda rank, n: f"[rank{rank}]: ",
    "mpirun": lambda rank, n: f"[1,{rank}]<stdout>:",
    "stamped pdsh": lambda rank, n: (
        f"2026-03-02T{n // 3600:02}:{n // 60 % 60:02}:{n % 60:02}Z gpu{rank:02}: "
    ),
}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    """A few hundred lines are then a long log, in many chunks."""
    monkeypatch.setattr(files, "_BLOCK_BYTES", 1500)
    monkeypatch.setattr(gather, "LONG_BYTES", 2**14)
    monkeypatch.setattr(sieve, "LINES_BEFORE", 40)
    monkeypatch.setattr(tables, "LINES_BEFORE", 40)


def chatter(rng, count):
    def word():
        return rng.choice(WORDS) if rng.random() < 0.3 else "".join(rng.choices("ghjklmqz", k=5))

    return "".join(f"Note {word()} {word()} {rng.randrange(999)}\n" for _ in range(count))


def sieved(content):
    return sieve.sieve(files.blocks_of(io.BytesIO(content)), "job.log")


def records(text):
    """A reading's own time is that of its rank's first lines, which may be chatter."""
    found = [plain(one) | {"time": None} for one in read(text).found]
    return sorted(found, key=lambda one: (one["first_line"], one["format"]))


def assert_same(content):
    excerpt = sieved(content)
    assert records(excerpt) == records(decode_output(content, "job.log"))
    assert not excerpt.unread
    return excerpt


def samples():
    shared = Path(os.environ.get("RAILWRIGHT_SHARED", "/nonexistent"))
    folders = [FIXTURES]
    folders += [shared / "captures" / name for name in ("nccl-log", "nccl-tests", "perftest")]
    folders += [
        shared / "cases" / name for name in ("pastes", "samples/kernel-log", "samples/fabricmanager-log")
    ]
    paths = sorted(path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [pytest.param(path, id=f"{path.parent.name}/{path.name}") for path in paths]


@pytest.mark.parametrize("path", samples())
def test_a_sample_buried_in_chatter_reads_as_it_does_whole(path):
    rng = random.Random(path.name)
    before, after = chatter(rng, rng.randint(450, 550)), chatter(rng, 100)
    assert_same(before.encode() + files.read_bytes(path) + f"\n{after}".encode())


# A line of each format that no fixture shows.
SIGNED_LINES = """
infiniband_switch_port_symbol_error_total{guid="0x1",port="1"} 0
symbol_error_counter{port_guid="0x1",port_num="1"} 0
[{"port_guid": "0x1"}]
Switch 8 "S-0000000000001000" # "leaf1" base port 0 lid 1 lmc 0
SW 1 1 0x0000000000001000 4x HDR - CA 2 1 0x0000000000001011 ( 'leaf1' - 'gpu01 mlx5_0' )
1 1[  ] ==( 4X 53.125 Gbps Active/ LinkUp)==> 2 1[  ] "gpu01 mlx5_0" ( )
Switch : 0x0000000000001000 ports 8 "leaf1" base port 0 lid 1 lmc 0
{ CA Ports:01 SystemGUID:0000000000001010
START_NODES
"leaf1", Mellanox, 0x0000000000001000, LID 1
Unicast lids [0x0-0x2] of switch Lid 1 guid 0x0000000000001000 (leaf1):
Unicast lids [0-2] of switch Lid 1 guid 0x0000000000001000 ('leaf1'):
dump_ucast_routes: Switch 0x0000000000001000
{"Ethernet0": {"UC0": {}}}
[{"ifname":"mlx5_0","port":1}]
{"version": "2.4", "entries": []}
Not all ranks joining collective, sequence number: 70
Communicators... (0.00s)
{"traceEvents": []}
HOSTNAMES STATE
{"apiVersion": "v1"}
NAME    READY   STATUS
NAME    STATUS   ROLES    AGE
"""
# Plans and name maps are not sought deep inside a log, and the others' whole output follows a prompt.
UNMARKED = {"node-name-map", *(format.name for format in plans.FORMATS)}
AFTER_A_PROMPT = {"ulimit -l", "systemd-detect-virt --vm", "sudo setpci -s ADDRESS ECAP_ACS+6.w"}


def test_every_format_has_a_marker_on_the_line_of_its_signature():
    text = SIGNED_LINES + "\n".join(path.read_text() for path in FIXTURES.rglob("*") if path.is_file())
    lines = text.split("\n")
    marked = [row for row, kind in enumerate(kinds_of_lines(text)) if kind & markers.TABLE]
    text = "\n".join(line for row in marked for line in lines[row : row + 2])
    assert not [
        format.command
        for format in markers._OTHER_FORMATS
        if format.name not in UNMARKED and format.command not in AFTER_A_PROMPT
        if not format.signature.search(text)
    ]


XID = "[5000.5] NVRM: Xid (PCI:0000:18:00): 79, pid=1, GPU has fallen off the bus.\n"
HEADINGS = {
    "clush -b": "---------------\ngpu0{}\n---------------\n",
    "root": "root@gpu0{}:/var/log# cat job.log\n",
    "zsh": "admin@gpu0{} logs % cat job.log\n",
    "ssh": "$ ssh gpu0{} cat job.log\n",
}


@pytest.mark.parametrize("stamp", ["", "2026-03-02T09:00:00Z "])
@pytest.mark.parametrize("heading", HEADINGS)
def test_each_host_under_a_prompt_or_a_banner_keeps_its_own_errors(heading, stamp):
    errors = [FAILED_SEND.partition("[0] ")[2] + XID * (host == 2) for host in range(4)]
    text = "".join(HEADINGS[heading].format(n) + buried(own, 500).decode() for n, own in enumerate(errors))
    excerpt = assert_same("".join(stamp + line for line in text.splitlines(keepends=True)).encode())
    assert [error.host for error in errors_in(excerpt)] == ["gpu00", "gpu01", "gpu02", "gpu03"]
    assert [one.host for one in read(excerpt).of(KernelLog)] == ["gpu02"]


def test_hosts_are_told_apart_past_the_limit_of_kept_lines(monkeypatch):
    monkeypatch.setattr(sieve, "LARGEST_LOG_TABLES_BYTES", 10)
    parts = (HEADINGS["clush -b"].format(n).encode() + buried(XID * (n == 2), 500) for n in range(4))
    excerpt = sieved(b"".join(parts))
    assert excerpt.unread
    assert [one.host for one in read(excerpt).of(KernelLog)] == ["gpu02"]


def test_output_that_only_its_command_identifies_is_read():
    assert [one.format for one in read(assert_same(buried("$ ulimit -l\n64\n$ job\n"))).found] == ["ulimit"]


@pytest.mark.parametrize("before", ["", chatter(random.Random(0), 500) + "$ pdsh -a dmesg\n"], ids=len)
def test_each_hosts_kernel_log_keeps_its_end(before):
    lines = [XID if n == 500 else f"[{4500 + n}.5] audit: type=1400\n" for n in range(1000)]
    excerpt = assert_same((before + "".join(f"gpu0{n}: {one}" for n in range(3) for one in lines)).encode())
    assert [one.data.end.seconds for one in read(excerpt).of(KernelLog)] == [5499.5] * 3


NCCL_TESTS = "#  size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong\n"
LONG_TABLES = {  # a heading, and a row that holds no marker
    "nccl-tests": (NCCL_TESTS, "  1024  256  float  avg  -1  {}.1  2.01  3.02  0  50.1  2.01  3.02  0\n"),
    "perftest": (
        "RDMA_Write BW Test\n #bytes  #iterations  BW peak[Gb/sec]  BW average[Gb/sec]  MsgRate[Mpps]\n",
        " 65536  {}  0.00  390.12  0.74\n",
    ),
    "ethtool": ("NIC statistics:\n", "     rx{}_packets: 7\n"),
    "ibroute": ("Unicast lids [0x0-0xfff] of switch Lid 2 guid 0x1000 (leaf1):\n", "0x{:04x} 007\n"),
}


@pytest.mark.parametrize("table", LONG_TABLES)
def test_a_long_table_is_read_to_its_end(table):
    heading, row = LONG_TABLES[table]
    excerpt = assert_same(buried(heading + "".join(map(row.format, range(1, 2501))), 4000))
    assert read(excerpt).found[0].last_line > 6500
    assert len(excerpt.numbers) < 6000


def test_a_table_is_read_each_time_that_it_comes():
    parts = (
        f"NIC statistics:\n     rx_discards_phy: {n}\n{chatter(random.Random(n), 1100)}" for n in range(7)
    )
    assert read(assert_same(buried("".join(parts)))).found[0].last_line > 1500 + 6 * 1100


def test_rows_that_nccl_interrupts_are_all_read():
    calls = "gpu01:71:80 [0] NCCL INFO AllReduce: opCount 1 count 256\n" * 9
    pieces = ("  1024   256   float   sum   -1", "   50.1   2.01   3.02   0", "   50.1   2.01   3.02   0\n")
    excerpt = assert_same(buried(NCCL_TESTS + calls.join(pieces) * 50))
    assert len(read(excerpt).of(NcclTests)[0].data.runs[0].rows) == 50


def messages(rng, rank, turn):
    """The lines of one thing that a rank may print."""
    nccl = f"gpu{rank // 2:02}:71:{80 + turn % 2} [{rank % 2}] NCCL"
    clock = f"2026-03-02 09:{turn // 60 % 60:02}:{turn % 60:02}"
    failed = FAILED_SEND.strip().replace("=12 ", f"={rng.choice([5, 12])} ")
    return rng.choice(
        [
            chatter(rng, 4).splitlines(),
            [f"{nccl} INFO AllReduce: opCount {turn:x} sendbuff {rng.getrandbits(40):#x} [nranks=8]"],
            [
                f"{nccl} INFO Channel {rng.randrange(9):02}/0 : {turn}[0] -> 3[1] "
                f"[send] via NET/IB/{turn % 2}/GDRDMA"
            ],
            [f"{nccl} INFO NCCL_IB_TIMEOUT set by environment to {turn % 2 + 20}."],
            [f"[{clock}] " + failed.replace("len=0", f"len={turn}")],
            [f"[{clock}] iteration {turn}/ 900 | elapsed time per iteration (ms): {900 + turn % 7}.5"],
            [f"saving checkpoint at iteration {turn}"],
            [
                "Traceback (most recent call last):",
                '  File "a.py", line 3',
                f"OddError: {rng.choice(WORDS)} {turn}",
            ],
            [
                "Exception ignored in: <function f>",
                "Traceback (most recent call last):",
                "  f()",
                "OddError: step 1",
            ],
            ["ncclSystemError: System call failed.", "Last error:", f"a new {rng.choice(WORDS)} of NCCL's"],
            [
                f"{nccl} WARN NET/IB : Got completion from peer 192.0.2.{turn % 3}<1>",
                "with error 12, opcode 0, len 0",
            ],
            [f"[{turn}.5] NVRM: Xid (PCI:0000:18:00): 79, pid=1, GPU has fallen off the bus."],
            [
                f"[E ProcessGroupNCCL.cpp:563] [Rank {rank}] Watchdog caught collective operation timeout: "
                f"WorkNCCL(SeqNum={turn}, OpType=ALLREDUCE) ran for 600{turn % 999:03} milliseconds"
            ],
        ]
    )


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("prefix", PREFIXES)
def test_ranks_that_interleave_and_repeat_themselves_read_as_they_do_whole(prefix, seed):
    rng, lines = random.Random(seed), []
    queues = {rank: [line for turn in range(300) for line in messages(rng, rank, turn)] for rank in range(4)}
    while queues:
        rank = rng.choice(list(queues))
        lines.append(PREFIXES[prefix](rank, len(lines)) + queues[rank].pop(0))
        if not queues[rank]:
            del queues[rank]
    excerpt = assert_same("\n".join(lines).encode())
    assert len(excerpt.numbers) < 0.8 * len(lines)


def test_the_scan_finds_what_a_search_for_each_marker_does():
    rng = random.Random(0)
    known = [(without_digits(marker)[:24], kind) for marker, kind in markers.all_markers()]
    assert all(marker for marker, _ in known)
    pieces = [marker[: rng.choice([3, 9, 99])] for marker, _ in known] + [*string.digits * 20, "é", " "]
    lines = ["".join(rng.choices(pieces, k=rng.randrange(4))) for _ in range(500)]
    for line, kind in zip(lines, kinds_of_lines("\n".join(lines)), strict=True):
        expected = markers.FILLED if line.strip() else 0
        for marker, own in known:
            expected |= own if marker in without_digits(line) else 0
        assert kind == expected, line


def test_every_signature_that_looks_above_itself_has_an_opener():
    for signature in all_signatures():
        assert not signature.after or any(one.strip(":") in signature.after for one in markers.OPENERS)


def buried(middle, lines=1500):
    return (chatter(random.Random(1), lines) + middle + chatter(random.Random(2), lines)).encode()


def errors_in(text):
    return [error for one in read(text).of(ErrorLines) for error in one.data.errors]


def test_a_repeated_error_is_counted_and_not_kept():
    traceback = (
        "RuntimeError: CUDA error: unspecified launch failure\nPass CUDA_LAUNCH_BLOCKING=1 to debug.\n"
    )
    excerpt = sieved(buried(traceback * 20_000))
    (error,) = errors_in(excerpt)
    assert (error.line, error.last_line, error.count) == (1501, 41_499, 20_000)
    assert len(excerpt.numbers) < 2000


def test_redraws_of_a_bar_and_a_very_long_line_leave_the_numbers_that_grep_gives(monkeypatch):
    monkeypatch.setattr(files, "_LONGEST_HELD_LINE", 50_000)
    bar = "".join(f"\r{n // 3}%|##| {n}/300 [00:01<00:02, 1.50s/it]" for n in range(300))
    content = buried(f"{bar}\r\n{'x' * 200_000}\n{FAILED_SEND}")
    assert errors_in(assert_same(content))[0].line == 1503


def test_an_error_at_the_end_of_a_very_long_line_is_read():
    (error,) = errors_in(assert_same(buried("." * 100_000 + "CUDA error: unspecified launch failure\n")))
    assert error.line == 1501


def test_chatter_that_holds_markers_keeps_no_lines():
    rng = random.Random(0)
    lines = "".join(f"{chatter(rng, 1).strip()} Used by {chatter(rng, 1)}" for _ in range(2000))
    assert len(sieved(buried(lines)).numbers) < 500


def tarred(content, mode):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        member = tarfile.TarInfo("gpu007/job.log")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("gpu007/job.log", content)
    return packed.getvalue()


PACKINGS = {
    "plain": bytes,
    "utf-16": lambda content: content.decode().replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress,
    "tar.gz": lambda content: tarred(content, "w:gz"),
    "tar.xz": lambda content: tarred(content, "w:xz"),
    "gzip in tar": lambda content: tarred(gzip.compress(content), "w"),
    "zip": zipped,
}


@pytest.mark.parametrize("in_folder", [False, True])
@pytest.mark.parametrize("packing", PACKINGS)
def test_a_log_past_the_limit_of_other_files_is_read_however_it_is_packed(
    tmp_path, monkeypatch, packing, in_folder
):
    monkeypatch.setattr(files, "LARGEST_FILE_BYTES", 30_000)
    monkeypatch.setattr(gather, "_LONG_ZIP_BYTES", 1000)
    (tmp_path / "job").write_bytes(PACKINGS[packing](buried(FAILED_SEND)))
    inspection = rw.inspect(tmp_path if in_folder else tmp_path / "job")
    assert [(one.format, one.first_line) for one in inspection.readings] == [
        ("nccl-log", 1501),
        ("errors", 1501),
    ]
    assert (inspection.skipped_lines, inspection.unread) == (3000, ())


def test_a_log_is_read_from_standard_input():
    result = CliRunner().invoke(main, ["doctor", "-"], input=gzip.compress(buried(FAILED_SEND)))
    assert result.exit_code == 1
    assert "retry-exceeded" in result.output


def test_a_torn_gzip_is_read_up_to_the_tear_and_says_so(write):
    inspection = rw.inspect(write(gzip.compress(buried(FAILED_SEND))[:-2000]))
    assert "errors" in inspection.formats
    assert "cut short, and nothing after line 2" in inspection.unread[0]


@pytest.mark.parametrize(
    ("module", "limit", "line", "words"),
    [
        (selection, "MOST_LOG_STEPS", "step_time_s=1.{}", "90 lines from line 1511 on are not read"),
        (selection, "MOST_LOG_MESSAGES", "[rank{}]: OddError: no", "90 lines from line 1511 on are not read"),
        (selection, "MOST_LOG_EVENTS", "srun: error: gpu01: task {}: Killed", "90 lines from line 1511 on"),
        (sieve, "LARGEST_LOG_TABLES_BYTES", "export NCCL_IB_TIMEOUT={}", "tables and settings are not read"),
    ],
)
def test_what_is_past_a_limit_is_reported_and_a_later_error_is_still_read(
    monkeypatch, module, limit, line, words
):
    monkeypatch.setattr(module, limit, 10)
    excerpt = sieved(buried("".join(line.format(n) + "\n" for n in range(100)) + FAILED_SEND))
    assert words in excerpt.unread[0]
    assert 1601 in [error.line for error in errors_in(excerpt)]


@pytest.mark.parametrize(
    "content", [bytes(10**6), b"x" * 10**6, b'{\n"traceEvents": [\n' + b"{},\n" * 10**5], ids=range(3)
)
def test_what_is_no_log_keeps_its_limit(write, monkeypatch, content):
    monkeypatch.setattr(files, "LARGEST_FILE_BYTES", 30_000)
    with pytest.raises(rw.RailwrightError, match="larger than the limit"):
        rw.inspect(write(gzip.compress(content)))


def test_progress_is_reported_in_megabytes(write):
    heard = []
    with progress.listening(lambda work, done, total: heard.append((work[-2:], done, total))):
        rw.inspect(write(FAILED_SEND + "loaded a shard of the data set of this job\n" * 50_000))
    assert {("MB", 0, 2), ("MB", 1, 2), ("MB", 2, 2)} <= set(heard)
