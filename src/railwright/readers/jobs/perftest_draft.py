"""A perftest run while it is being read, shared by the text and the JSON parsers."""

import re
from dataclasses import dataclass, field

from railwright.readers.jobs.cells import whole
from railwright.readers.jobs.perftest_command import End, ends_in
from railwright.records.perftest import Bandwidth, Latency, Run

# perftest's MB/sec and MiB/sec are both 2^20 bytes a second. Its Gb/sec is decimal.
GBPS_PER_MIB_S = 2**20 * 8 / 1e9

_VERB = re.compile(r"(?:^|rdma[ _]|ib_)(write|read|send|atomic)")
_GPU_OPTION = re.compile(r"--use_(?:cuda|rocm)")


@dataclass
class Draft:
    """A run while it is being read."""

    line: int
    title: str = ""
    program: str = ""
    gpu_memory: bool | None = None
    ends: list[End] = field(default_factory=list)  # in the lines before its title
    interleaved: bool = False  # the server's and the client's lines are mixed, so rows may be there twice
    gid: int | None = None
    parameters: dict[str, str] = field(default_factory=dict)
    bandwidths: list[Bandwidth] = field(default_factory=list)
    latencies: list[Latency] = field(default_factory=list)
    failures: list[tuple[int, str]] = field(default_factory=list)

    def set(self, name: str, value: str) -> bool:
        """Store a parameter under one name for text and JSON. Return False if it has another value."""
        key = " ".join(re.findall("[a-z0-9]+", name.lower()))
        return self.parameters.setdefault(key, value) == value

    def finished(self, command: str) -> Run:
        title, program = self.title.lower(), self.program or command
        verb = _VERB.search(title or program)
        gpu_memory = self.gpu_memory
        if _GPU_OPTION.search(program):
            gpu_memory = True
        elif gpu_memory is None and re.search(r"ib_\w+_(?:bw|lat) ", command):
            gpu_memory = False
        ends = [*ends_in(command), *self.ends][::-1]
        client = next((end for end in ends if end.server is not None), None)
        server = next((end for end in ends if end.server is None), None)
        own, far = client or server, server if client else None
        return Run(
            self.line,
            verb[1] if verb else None,
            "bidirectional" in title if title else None,
            self.parameters.get("device") or (own.device if own else None),
            own.port if own else None,
            (client.server or None) if client else None,
            far.device if far else None,
            far.port if far else None,
            self.parameters.get("link type"),
            whole(self.parameters.get("number of qps")),
            whole(self.parameters.get("mtu", "").removesuffix("[B]")),
            gpu_memory,
            self.parameters,
            tuple(self.bandwidths),
            tuple(self.latencies),
            tuple(text for _, text in self.failures),
            tuple(line for line, _ in self.failures),
            self.gid,
            bool(own and own.is_reversed),
        )
