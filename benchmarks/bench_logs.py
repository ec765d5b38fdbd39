"""`doctor` on long logs of several kinds, plain and gzipped: speed, memory, and growth at ten times the size.

`--kinds` and `--mb` choose the logs, and `--huge` adds one of 10 GB, gzipped.
"""

import argparse
import gzip
import json
import os
import random
import string
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from pathlib import Path

from measure import COMMAND, report

RANKS = 2048
BLOCK_LINES = 20_000
FAILED_SEND = (
    "gpu007:4121:4188 [0] transport/net_ib.cc:2453 NCCL WARN NET/IB: Got completion from peer "
    "192.0.2.7<41234> with status=12 opcode=129 len=0 vendor err 129 (Recv) hca mlx5_4\n"
)
TRACEBACK = (
    "Traceback (most recent call last):",
    *(f'  File "/opt/train/megatron/training.py", line {line}, in train_step' for line in (114, 902, 1377)),
    "    torch.distributed.all_reduce(total_norm, group=group)",
    "torch.distributed.DistBackendError: NCCL error in: ProcessGroupNCCL.cpp:1970, remote process exited",
    "ncclRemoteError: A call failed possibly due to a network error or a remote process exiting prematurely.",
    "Last error:",
    "socketProgress: Connection closed by remote peer gpu003<52114>",
)

rng = random.Random(0)
WORDS = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(5000)]
WORDS += ["error", "failed", "socket", "loss", "step", "GPU", "CUDA", "WARNING", "rank", "the", "Using"] * 10


def stamp(n):
    return f"2026-03-02 {n // 3_600_000 % 24:02}:{n // 60_000 % 60:02}:{n // 1000 % 60:02},{n % 1000:03}"


def chatter(n):
    """No two lines alike, behind srun's label and a logger's stamp."""
    return f"{n % RANKS}: {stamp(n)} INFO {' '.join(rng.choices(WORDS, k=rng.randint(4, 14)))}\n"


def nccl(n, message):
    rank = n % RANKS
    return f"{rank}: gpu{rank // 8:03}:{4000 + rank % 8}:{4100 + rank % 8} [{rank % 8}] NCCL INFO {message}\n"


def collectives(n):
    return nccl(
        n,
        f"AllReduce: opCount {n // RANKS:x} sendbuff {rng.getrandbits(47):#x} "
        f"recvbuff {rng.getrandbits(47):#x} count {n} datatype 9 op 0 root 0 "
        f"comm 0x55d0c8a3e0 [nranks={RANKS}] stream 0x55d0c71f20",
    )


def channels(n):
    gpu = n % 8
    peers = f"{rng.randrange(RANKS)}[{gpu}] -> {n % RANKS}[{gpu}]"
    return nccl(n, f"Channel {n // RANKS % 32:02}/0 : {peers} [receive] via NET/IB/{gpu}/GDRDMA")


def step(number):
    return (
        f"{RANKS - 1}:  [{stamp(number * 1000)[:-4]}] iteration {number:8}/ 9000000 | consumed samples: "
        f"{number * 2048:12} | elapsed time per iteration (ms): {rng.gauss(1000, 5):.1f} | "
        "learning rate: 3.0E-04 | global batch size:  2048 | lm loss: 2.113E+00 | "
        "loss scale: 1.0 | grad norm: 0.412 |\n"
    )


def steps(n):
    return step(n // 5) if n % 5 == 0 else chatter(n)


def bars(n):
    """A download's bar, redrawn a thousand times on each line."""
    done = n % 1000
    bar = f"\rshard.bin: {done // 10:3}%|{'█' * (done // 50):20}| {done}M/1.00G [00:07<00:12, 98.1MB/s]"
    return f"{bar}\n" if n % 1000 == 999 else bar


def tracebacks(n):
    """Every rank prints the same traceback again and again, a line at a time."""
    return f"{n % RANKS}: [rank{n % RANKS}]: {TRACEBACK[n // RANKS % len(TRACEBACK)]}\n"


def errors(n):
    return f"{n % RANKS}: [{stamp(n)[:-4]}] {FAILED_SEND.replace('gpu007', f'gpu{n % RANKS // 8:03}')}"


def job(n):
    """A step every 100 lines, among NCCL's lines and chatter."""
    if n % 100 == 0:
        return step(n // 100)
    return collectives(n) if n % 3 == 0 else chatter(n)


KINDS = {
    kind.__name__: kind for kind in (job, chatter, collectives, channels, steps, bars, tracebacks, errors)
}


def write(path, kind, size):
    """Past 100 MB the log starts again, as a job that restarts does. That keeps the writing quick."""
    blocks, lines = [], count()
    while sum(map(len, blocks)) < min(size, 10**8):
        blocks.append("".join(KINDS[kind](next(lines)) for _ in range(BLOCK_LINES)).encode())
    run, end = b"".join(blocks), f"\n7: {FAILED_SEND}".encode()
    times = max(1, round(size / len(run)))
    with path.open("wb") as file:
        packed = gzip.compress(run, 1) if path.suffix == ".gz" else run
        file.writelines([packed] * times)
        file.write(gzip.compress(end) if path.suffix == ".gz" else end)
    return times * len(run)


def doctor(path):
    """The CPU seconds and peak MiB of a run, which must find the failed send on the last line."""
    child = subprocess.Popen([COMMAND, "doctor", path, "--json"], stdout=subprocess.PIPE)
    result = json.load(child.stdout)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if not any(finding["rule"] == "retry-exceeded" for finding in result["findings"]):
        sys.exit(f"{path.name}: the failed send was not found")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", default="job,chatter,tracebacks", help=f"of {', '.join(KINDS)}")
    parser.add_argument("--mb", default="100,1000")
    parser.add_argument("--huge", action="store_true")
    options = parser.parse_args()
    kinds, sizes = options.kinds.split(","), [int(mb) for mb in options.mb.split(",")]
    cases = [(kind, ".log", sizes) for kind in kinds]
    cases.append((kinds[0], ".log.gz", [*sizes, 10_000] if options.huge else sizes))
    figures = []
    # Another process writes the logs: a child's peak memory starts from its parent's.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        path = Path(folder, "warm.log")
        writer.submit(write, path, "chatter", 3 * 10**6).result()
        doctor(path)  # compiles the kernel
        for kind, suffix, own in cases:
            path, before = Path(folder, kind + suffix), None
            for mb in own:
                size = writer.submit(write, path, kind, mb * 10**6).result()
                seconds, peak_mib = doctor(path)
                path.unlink()
                growth = f", {seconds / before:.1f} times the last" if before else ""
                print(
                    f"{path.name}, {mb} MB: {seconds:.1f} s, {size / 1e6 / seconds:.0f} MB/s, "
                    f"{peak_mib:.0f} MiB{growth}",
                    flush=True,
                )
                before = seconds
            figures += [
                (f"{path.name}, seconds for 1 GB", seconds * 1e9 / size, 20),
                (f"{path.name}, MiB", peak_mib, 1024),
            ]
    report(figures)


if __name__ == "__main__":
    main()
