"""Wiring written as ibnetdiscover text without the product's help."""

from railwright.base.files import Text
from railwright.catalog.sections import built_in_catalog
from railwright.readers.reading import read
from railwright.snapshot.model import Snapshot


class Dump:
    """A name with a space in it is a host adapter. Any other is a switch."""

    def __init__(self):
        self.cables = []  # ((name, port), (name, port), rate)
        self.last_port = {}
        self.lids = {}

    def cable(self, a, b, rate="4xHDR"):
        for name in (a, b):
            self.last_port[name] = self.last_port.get(name, 0) + 1
        self.cables.append(((a, self.last_port[a] - (a == b)), (b, self.last_port[b]), rate))
        return self

    def cut(self, a, b):
        self.cables = [cable for cable in self.cables if {cable[0][0], cable[1][0]} != {a, b}]
        return self

    def set_rate(self, name, rate):
        self.cables = [(a, b, rate if name in (a[0], b[0]) else old) for a, b, old in self.cables]
        return self

    def cross(self, a, b):
        """Two adapters trade their cables."""
        other = {a: b, b: a}
        self.cables = [(*((other.get(n, n), p) for n, p in ends), rate) for *ends, rate in self.cables]
        return self

    def text(self):
        guid = {name: 0x1000 + 16 * i for i, name in enumerate(self.last_port)}
        lid = {name: self.lids.get(name, i + 1) for i, name in enumerate(self.last_port)}
        ident = {name: f"{'H' if ' ' in name else 'S'}-{guid[name]:016x}" for name in guid}
        ports = {name: [] for name in guid}
        for a, b, rate in self.cables:
            ports[a[0]].append((a[1], *b, rate))
            ports[b[0]].append((b[1], *a, rate))
        lines = ["#", "# Topology file: generated for a test", "#"]
        for name, cabled in ports.items():
            adapter = " " in name
            if adapter and not cabled:
                continue
            lines += ["", "vendid=0x2c9", "devid=0x101b", f"sysimgguid={guid[name]:#x}"]
            header = f'\t{self.last_port[name]} "{ident[name]}"\t\t# "{name}"'
            lines.append(f"Ca{header}" if adapter else f"Switch{header} base port 0 lid {lid[name]} lmc 0")
            for port, peer, peer_port, rate in sorted(cabled):
                own_guid, own_lid = (
                    (f"({guid[name] + port:x}) ", f"lid {lid[name]} lmc 0 ") if adapter else ("", "")
                )
                peer_guid = f"({guid[peer] + peer_port:x}) " if " " in peer else ""
                far = f'"{ident[peer]}"[{peer_port}]{peer_guid}'
                lines.append(f'[{port}]{own_guid}\t{far}\t\t# {own_lid}"{peer}" lid {lid[peer]} {rate}')
        return "\n".join(lines) + "\n"

    def fabric(self):
        return Snapshot(read(Text("dump.txt", self.text())), built_in_catalog()).fabric("dump")


def built_from(design, rate="4xNDR"):
    """A design's cables, all in place."""
    dump = Dump()
    ends = list(zip(design.devices.name[design.ports.device], design.ports.number.tolist(), strict=True))
    dump.cables = [(a, b, rate) for a, b in zip(ends[::2], ends[1::2], strict=True)]
    dump.last_port = dict(sorted(ends))
    return dump


def rail_tree(groups=2, hosts=2, rails=8, spines=2):
    """Two tiers. Leaf `l{group}-{rail}` serves `mlx5_{rail}` of hosts `n1`, `n2` and so on."""
    dump = Dump()
    for group in range(groups):
        for rail in range(rails):
            for host in range(hosts):
                dump.cable(f"l{group}-{rail}", f"n{group * hosts + host + 1} mlx5_{rail}")
            for spine in range(spines):
                dump.cable(f"l{group}-{rail}", f"s{spine}")
    return dump


def three_tiers(pods=3, half=2, empty_pods=0):
    """A k-ary tree with one adapter a host."""
    dump = Dump()
    for pod in range(pods):
        for i in range(half):
            for j in range(half if pod >= empty_pods else 0):
                dump.cable(f"l{pod}-{i}", f"n{pod}-{i}-{j} mlx5_0")
            for j in range(half):
                dump.cable(f"l{pod}-{i}", f"s{pod}-{j}")
                dump.cable(f"s{pod}-{i}", f"c{i}-{j}")
    return dump
