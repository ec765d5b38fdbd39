import gzip
import io
import json
import tarfile
import zipfile

import pytest
from support.dumps import Dump, rail_tree
from support.resaved import readings

import railwright as rw
from railwright.readers import gather


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(files, mode="w:gz"):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode=mode) as archive:
        for name, data in files.items():
            member, data = tarfile.TarInfo(name), data.encode() if isinstance(data, str) else data
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


def ibstat(guids):
    return "".join(
        f"CA 'mlx5_{i}'\n\tNumber of ports: 1\n\tNode GUID: {guid:#018x}\n\tPort 1:\n\t\tState: Active\n"
        f"\t\tPhysical state: LinkUp\n\t\tRate: 200\n\t\tPort GUID: {guid + 1:#018x}\n\t\tLink layer: "
        "InfiniBand\n"
        for i, guid in enumerate(guids)
    )


# The NICs are crossed: GPU0 shares a PCIe switch with mlx5_1.
TOPO = """\tGPU0\tGPU1\tNIC0\tNIC1\tCPU Affinity\tNUMA Affinity
GPU0\t X \tNV12\tSYS\tPIX\t0-31\t0
GPU1\tNV12\t X \tPIX\tSYS\t32-63\t1
NIC0\tSYS\tPIX\t X \tSYS
NIC1\tPIX\tSYS\tSYS\t X

NIC Legend:

  NIC0: mlx5_0
  NIC1: mlx5_1
"""


def bundle():
    """Host b's adapters have the factory's description, and only its own ibstat says whose they are."""
    dump = (
        Dump()
        .cable("leaf", "a mlx5_0")
        .cable("leaf", "a mlx5_1")
        .cable("leaf", "MT4123 x")
        .cable("leaf", "MT4123 y")
    )
    files = {
        "fabric.txt.gz": gzip.compress(dump.text().encode()),
        "b/ibstat": ibstat([0x1030, 0x1040]),
        "b/topo": TOPO,
    }
    return files | {"photo.png": bytes(range(256)), "a/infiniband/mlx5_0/ports/1/state": "4: ACTIVE\n"}


@pytest.mark.parametrize("kind", ["folder", "zip", "tar.gz", "tar.xz", "wrapped", "nested"])
def test_a_bundle_in_any_wrapping(tmp_path, write, kind):
    files, path = bundle(), tmp_path / "site"
    for name, data in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    packed = {"zip": zipped(files), "tar.gz": tarred(files), "tar.xz": tarred(files, "w:xz")}
    packed |= {
        "wrapped": tarred({f"out/{n}": d for n, d in files.items()}),
        "nested": zipped({"x.tgz": tarred(files)}),
    }
    path = write(packed[kind]) if kind in packed else path
    fabric = rw.load_fabric(path, node="dgx-a100")
    assert dict(zip(fabric.hosts.name, fabric.host_gpus, strict=True)) == {"a": 8, "b": 2}
    slot = dict(zip(fabric.devices.name, fabric.devices.slot, strict=True))
    assert fabric.node_topologies[fabric.hosts.node_topology[1]].gpu_of_nic[slot["b mlx5_1"]] == 0
    assert any("photo.png: this is binary" in note for note in fabric.notes)
    assert {(r.format, r.host) for r in rw.inspect(path).readings} >= {("sysfs", "a"), ("ibstat", "b")}


def test_an_archive_writes_nothing(tmp_path, write):
    (tmp_path / "in").mkdir()
    names = ("../escaped", str(tmp_path / "absolute"))
    path = write(tarred(dict.fromkeys(names, rail_tree().text())), "in/a.tar")
    assert len(rw.import_fabric(path).hosts) == 4
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "in", path]


@pytest.mark.parametrize(
    ("limit", "content", "message"),
    [
        ({"LARGEST_TOTAL_BYTES": 1000}, zipped({"a": "x" * 600, "b": "x" * 600}), "unpack to more than"),
        ({"LARGEST_TOTAL_BYTES": 1000}, tarred({"a.gz": gzip.compress(b"x" * 2000)}), "unpack to more than"),
        ({"MOST_FILES": 2}, tarred(dict.fromkeys("abc", "x")), "limit of 2 files"),
        ({}, zipped({"a": zipped({"b": zipped({"c": zipped({"d": "x"})})})}), "nested more than 3 deep"),
        ({}, zipped({"a": rail_tree().text()})[:-40], "damaged"),
        (
            {},
            zipped({"xl/workbook.xml": "", "xl/worksheets/s.xml": '<c r="XFD1048576"><v>1</v></c>'}),
            "spans 17,179,869,184 cells",
        ),
        ({}, zipped({"notes.txt": "hello"}), "nothing here"),
    ],
    ids=range(7),
)
def test_limits(monkeypatch, write, limit, content, message):
    for name, value in limit.items():
        monkeypatch.setattr(gather, name, value)
    with pytest.raises(rw.RailwrightError, match=f"input.txt.*{message}"):
        rw.import_fabric(write(content))


def test_two_moments_are_reported_as_a_conflict(write):
    before, after = rail_tree(), rail_tree()
    (a, b, rate), (c, d, _) = after.cables[:2]
    after.cables[:2] = (a, d, rate), (c, b, rate)
    fabric = rw.import_fabric(write(before.text(), "one"), write(after.text(), "other"))
    assert len(fabric.links) == len(before.cables)
    assert "conflict on 2 cables" in fabric.notes[0]


def test_a_hosts_xdr_planes_are_not_adapters(shared):
    fabric = rw.import_fabric(shared / "captures/ibstat/gb300-xdr-planes.txt")
    assert rw.summarize(fabric).backend.adapters == 4


def test_interleaved_hosts_are_parted():
    lines = zip(
        *(
            [f"{host}: {line}" for line in ibstat([guid]).splitlines()]
            for host, guid in (("n1", 16), ("n2", 32))
        ),
        strict=True,
    )
    found = readings("\n".join(line for pair in lines for line in pair)).found
    assert [(r.host, r.data.ports[0].node_guid, r.first_line) for r in found] == [
        ("n1", 16, 1),
        ("n2", 32, 2),
    ]


def test_inspect_gives_skipped_lines_and_hides_secrets(cli, write):
    path = write(f"root@n1:~# ibstat\n{ibstat([16])}remember the milk\nAPI_KEY=hunter2\n")
    answer = json.loads(cli("inspect", path, "--json").stdout)
    assert (answer["formats"], answer["skipped_lines"], answer["skipped"][0]["line"]) == (["ibstat"], 2, 11)
    assert answer["data"]["ibstat"][0]["data"]["ports"][0]["node_guid"] == "0x0000000000000010"
    shown = cli("inspect", path, "--all").stdout
    assert "ibstat, from n1" in shown
    assert "hunter2" not in shown


@pytest.mark.parametrize("lost", ["end", "second file", "half a header"])
def test_a_tar_file_cut_short_is_refused(write, lost):
    text = rail_tree().text().encode()
    first = 512 + -(-len(text) // 512) * 512
    length = {"end": 2 * first, "second file": first, "half a header": first + 200}[lost]
    whole = tarred({"a.txt": text, "b.txt": text}, "w")
    assert len(rw.inspect(write(whole, "whole.tar")).readings) == 2
    with pytest.raises(rw.RailwrightError, match=r"cut\.tar: the archive is damaged, cut short"):
        rw.inspect(write(whole[:length], "cut.tar"))
