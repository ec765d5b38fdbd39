"""Choosing hosts, checked against the wiring and against `predict` and `train`."""

import json
import random
from collections import Counter
from itertools import combinations

import pytest
from ruamel.yaml import YAML
from support import outputs
from support.clusters import pod
from support.dumps import Dump, rail_tree
from support.exported import hosts, text_of
from support.slurm import controller

import railwright as rw

A100 = {"node": "dgx-a100"}


@pytest.fixture(scope="module")
def four_groups():
    """gpu001-032 share their leaves, and so on."""
    return pod(128)


def names(text):
    return tuple(sorted(hosts(text)))


def time_s(fabric, chosen, **options):
    return rw.predict(fabric, "all_reduce", sizes="8G", hosts=list(chosen), **options).rows[0].time_us / 1e6


def test_the_smallest_group_that_fits_is_taken(four_groups):
    placed = rw.place_job(four_groups, 8, free="gpu[001-032,033-039,065-074,097-116]")
    assert placed.hosts == names("gpu[065-072]")
    assert (placed.leaf_groups, placed.gain, placed.healthy) == (1, 1, 69)


def test_what_is_left_over_stays_in_one_group(four_groups):
    assert rw.place_job(four_groups, 40, free="gpu[001-032,033-035,065-084]").hosts == names(
        "gpu[001-020,065-084]"
    )


def test_the_gain_is_that_of_predict():
    racks = pod(72, "gb200-nvl72")
    placed = rw.place_job(racks, 16, free="gpu[010-027,038-054]")
    assert (placed.hosts, placed.nvlink_domains) == (names("gpu[038-053]"), 1)
    assert placed.gain == pytest.approx(time_s(racks, names("gpu[010-025]")) / time_s(racks, placed.hosts))
    assert placed.gain > 1.05


def test_expert_groups_stay_in_their_racks():
    racks, free = pod(72, "gb200-nvl72"), "gpu[001-011,019-036,037-054]"
    job = {"model": "deepseek-v3", "seq_len": 4096, "global_batch": 1024, "parallel": {"ep": 64, "pp": 2}}
    placed = rw.place_job(racks, 32, free=free, job=job)
    assert placed.hosts == names("gpu[019-034,037-052]")
    assert placed.time_s == pytest.approx(rw.train(racks, job, hosts=placed.hosts).step_time_s)
    assert placed.gain > 1.2


def test_pipeline_stages_line_up_with_leaves(four_groups):
    job = {"model": "llama3-70b", "seq_len": 8192, "global_batch": 256, "parallel": {"tp": 8, "pp": 2}}
    placed = rw.place_job(four_groups, 32, free="gpu[001-020,033-052]", job=job)
    assert placed.hosts == names("gpu[001-016,033-048]")


def test_a_job_that_does_not_fit_is_refused(four_groups):
    job = {"model": "llama3-70b", "seq_len": 8192, "global_batch": 256, "parallel": {"tp": 8, "pp": 2}}
    with pytest.raises(rw.RailwrightError, match="does not divide 24 GPUs"):
        rw.place_job(four_groups, 3, job=job)


def test_node_types_mix_only_if_they_must():
    fleet = rw.design_fabric(
        {"groups": [{"node": "dgx-h100", "nodes": 32}, {"node": "dgx-b200", "nodes": 32}]}
    )
    job = {"model": "llama3-70b", "seq_len": 8192, "global_batch": 240, "parallel": {"tp": 8, "pp": 2}}
    assert rw.place_job(fleet, 10, free="gpu[025-044]", job=job).node_types == ("dgx-b200",)
    assert rw.place_job(fleet, 10, free="gpu[033-036,001-012]").node_types == ("dgx-h100",)
    mixed = rw.place_job(fleet, 14, free="gpu[025-044]")
    assert len(mixed.node_types) == 2
    assert "mixes node types" in mixed.warnings[0]


def test_a_quicker_mix_of_node_types_does_not_win():
    """The first free hosts are at one site. The four of one type are not."""
    groups = [{"node": "dgx-b200", "nodes": 4}, {"node": "dgx-h100", "nodes": 60}]
    fleet = rw.design_fabric({"groups": groups, "sites": {"count": 2, "distance": "40km"}})
    placed = rw.place_job(fleet, 4, free="gpu[001-002,005-007,060]")
    assert placed.node_types == ("dgx-h100",)
    assert placed.gain < 1


def errors_at(write, switch, port):
    """Only the switch's counters, with no dump that says where its cable goes."""
    guid = "0x2c5eab0300b87b40"
    return write(f'Errors for {guid} "{switch}"\n   GUID {guid} port {port}: [SymbolErrorCounter == 60000]\n')


def test_errors_at_the_switchs_end_of_a_hosts_link_leave_it_out(four_groups, write):
    placed = rw.place_job(four_groups, 4, free="gpu[033-040]", evidence=errors_at(write, "leaf010", 2))
    assert [(one.host, one.rule) for one in placed.excluded] == [("gpu034", "link-errors")]
    assert not placed.warnings


def test_an_uplink_with_errors_is_avoided_though_they_cannot_be_timed(four_groups, write):
    evidence = errors_at(write, "leaf003", 35)
    placed = rw.place_job(four_groups, 64, evidence=evidence)
    assert (placed.hosts, placed.excluded, placed.warnings) == (names("gpu[033-096]"), (), ())
    assert "above gpu[001-032]" in rw.place_job(four_groups, 128, evidence=evidence).warnings[0]


@pytest.mark.parametrize("saved", [False, True])
def test_the_fabrics_own_slow_link_and_lost_nic_leave_their_hosts_out(write, tmp_path, saved):
    dump = rail_tree(hosts=6).set_rate("n2 mlx5_3", "1xHDR").cut("n4 mlx5_1", "l0-1")
    fabric = write(dump.text())
    if saved:
        rw.save_fabric(rw.load_fabric(fabric, **A100), fabric := tmp_path / "site.fabric")
    placed = rw.place_job(fabric, 4, **({} if saved else A100))
    assert placed.hosts == ("n1", "n3", "n5", "n6")
    assert [(one.host, one.rule) for one in placed.excluded] == [("n2", "link-degraded"), ("n4", "port-down")]
    assert "mlx5_3" in placed.excluded[0].reason
    assert placed.gain > 1.5


def test_leaves_with_healthy_uplinks_come_first(write):
    dump = rail_tree(groups=3, hosts=4, spines=4)
    dump.cables = [(a, b, "1xHDR" if (a[0], b[0]) == ("l0-2", "s1") else rate) for a, b, rate in dump.cables]
    path = write(dump.text())
    placed = rw.place_job(path, 8, **A100)
    assert (set(placed.hosts), placed.excluded, placed.warnings) == (hosts("n[5-12]"), (), ())
    assert "above n[1-4], or its uplink, has a fault" in rw.place_job(path, 12, **A100).warnings[0]


def test_a_leaf_that_lacks_an_uplink_is_avoided(write):
    path = write(rail_tree(groups=3, hosts=4, spines=4).cut("l0-2", "s1").text())
    assert set(rw.place_job(path, 8, **A100).hosts) == hosts("n[5-12]")
    assert "above n[1-4]" in rw.place_job(path, 12, **A100).warnings[0]


def evidence(tmp_path, count, acs):
    texts = {
        f"gpu{i:03}/lspci": outputs.lspci(acs=["22:01.0"] if i in acs else ()) for i in range(1, count + 1)
    }
    return outputs.saved(texts, tmp_path)


def test_a_hosts_own_fault_leaves_it_out_unless_ignored(four_groups, tmp_path):
    given = {"free": "gpu[001-004]", "evidence": evidence(tmp_path, 4, acs=[2])}
    placed = rw.place_job(four_groups, 3, **given)
    assert (placed.hosts, placed.excluded[0].rule) == (names("gpu[001,003,004]"), "acs-redirect")
    with pytest.raises(rw.RailwrightError, match=r"needs 4 hosts, and 3 of the 4 free(.|\n)*gpu002 \(acs-"):
        rw.place_job(four_groups, 4, **given)
    assert not rw.place_job(four_groups, 4, ignore="acs-redirect", **given).excluded


def test_a_setting_of_every_free_host_is_a_warning(four_groups, tmp_path):
    placed = rw.place_job(four_groups, 2, free="gpu[001-003]", evidence=evidence(tmp_path, 3, acs=[1, 2, 3]))
    assert "gpu[001-002] (acs-redirect)" in placed.warnings[0]


def test_a_slow_run_of_many_hosts_makes_none_of_them_sick(four_groups, write):
    log = write(outputs.all_reduce(names("gpu[001-008]"), 90))
    placed = rw.place_job(four_groups, 4, free="gpu[001-009]", evidence=log)
    assert not placed.excluded
    assert "low-bandwidth" in placed.warnings[0]


def test_evidence_of_hosts_that_the_fabric_lacks_is_no_pass(write, tmp_path):
    placed = rw.place_job(write(rail_tree().text()), 2, evidence=evidence(tmp_path / "e", 2, acs=[1]), **A100)
    assert "gpu001, which the fabric lacks" in placed.warnings[0]


def test_hosts_that_a_new_dump_lacks_are_left_out(write):
    dump = Dump()
    for host in range(12):
        for rail in range(2):
            dump.cable(f"l{host // 4}", f"n{host + 1} mlx5_{rail}").cable(f"l{host // 4}", f"s{rail}")
    before = rw.load_fabric(write(dump.text()), node_hosts="n*", **A100)
    dump.cables = [one for one in dump.cables if one[0][0] != "l0" and not one[1][0].startswith("n5 ")]
    del dump.last_port["l0"]
    dump.last_port = {"gone x": 0, **dump.last_port}  # which keeps the others' GUIDs
    placed = rw.place_job(before, 3, evidence=write(dump.text(), "now.txt"))
    assert {one.host for one in placed.excluded} == hosts("n[1-5]")
    assert placed.hosts == ("n6", "n7", "n8")


SHAPES = {
    "dragonfly": {"topology": "dragonfly", "hosts_per_switch": 8, "switches_per_group": 4, "global_links": 2},
    "torus": {"topology": "torus", "dimensions": [4, 4]},
    "rail-only": {"topology": "rail-only"},
    "thin": {"topology": "fat-tree", "oversubscription": "3:1"},
    "ecmp": {"topology": "fat-tree", "transport": "roce", "switch": "sn5600"},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_no_choice_is_slower_than_the_first_free_hosts(shape):
    fabric, rng = pod(16, **SHAPES[shape]), random.Random(shape)
    for count in (2, 5, 8):
        free = rng.sample(sorted(fabric.hosts.name), 11)
        placed = rw.place_job(fabric, count, free=free)
        assert len(set(placed.hosts) & set(free)) == count
        assert time_s(fabric, placed.hosts) <= 1.001 * time_s(fabric, free[:count])


@pytest.mark.parametrize("seed", range(4))
def test_no_other_hosts_of_a_small_fabric_are_much_quicker(seed):
    rng = random.Random(seed)
    fabric = pod(54, "gb200-nvl72") if seed % 2 else pod(24, **SHAPES["thin"])
    free, count = sorted(rng.sample(sorted(fabric.hosts.name), 7)), rng.randint(3, 5)
    best_s = min(time_s(fabric, chosen) for chosen in combinations(free, count))
    assert rw.place_job(fabric, count, free=free).time_s <= 1.02 * best_s


def test_a_job_stays_at_one_site():
    sites = rw.design_fabric({"node": "dgx-h100", "nodes": 64, "sites": {"count": 2, "distance": "40km"}})
    placed = rw.place_job(sites, 12, free="gpu[025-046]")
    assert (placed.hosts, placed.warnings) == (names("gpu[033-044]"), ())
    assert placed.gain > 1.1
    assert "spans 2 sites" in rw.place_job(sites, 16, free="gpu[025-046]").warnings[0]


def test_unconnected_networks_are_never_joined(write):
    path = write(rail_tree(hosts=4, spines=0).text())
    placed = rw.place_job(path, 3, free="n[3-7]", **A100)
    assert (placed.hosts, placed.gain) == (("n5", "n6", "n7"), None)
    with pytest.raises(rw.RailwrightError, match="One network has at most 4 healthy"):
        rw.place_job(path, 5, **A100)


def test_selene(shared):
    fabric = rw.load_fabric(shared / "captures/ibnetdiscover/selene-compute-hdr.txt.gz", **A100)
    placed = rw.place_job(fabric, 18)
    ports = fabric.adapter_ports()
    adapters, leaves = fabric.ports.device[ports], fabric.ports.device[ports ^ 1]
    own = [fabric.hosts.name[host] in placed.hosts for host in fabric.devices.host[adapters]]
    assert list(Counter(leaves[own].tolist()).values()) == [18] * 8


SINFO = """PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST
batch*       up   infinite      2  alloc gpu[001-002]
batch*       up   infinite      1  drain gpu003
batch*       up   infinite      3   idle gpu[004-006]
"""


@pytest.mark.parametrize(
    "text",
    [
        SINFO,
        "gpu[004-006]\n",
        "\ufeff# free\r\ngpu004\r\n\r\ngpu005 slots=8\r\ngpu006  # new\r\n",
        "gpu004 gpu005, gpu006",
        "node/gpu004\nnode/gpu005\nnode/gpu006\n",
    ],
)
def test_files_of_free_hosts(four_groups, write, text):
    placed = rw.place_job(four_groups, 3, free=str(write(text)))
    assert (placed.hosts, placed.healthy) == (names("gpu[004-006]"), 3)


def test_a_list_of_jobs_does_not_show_drained_hosts(four_groups, write):
    jobs = "JOBID|STATE|NODELIST\n7|RUNNING|gpu[001-002]\n"
    assert "drained or down" in rw.place_job(four_groups, 3, free=write(jobs)).warnings[0]
    assert not rw.place_job(four_groups, 3, free=write(jobs + SINFO)).warnings


@pytest.mark.parametrize("text", ["gpu001 drain\ngpu002 idle\n", "gpu001,drain\ngpu002,idle\n"])
def test_a_state_is_never_taken_for_a_name(four_groups, write, text):
    with pytest.raises(rw.RailwrightError, match="not the output of"):
        rw.place_job(four_groups, 2, free=write(text))


@pytest.mark.parametrize("free", ["", " \n", [], "file"])
def test_an_empty_list_is_not_all_hosts(four_groups, write, free):
    with pytest.raises(rw.RailwrightError, match="is empty"):
        rw.place_job(four_groups, 2, free=write("") if free == "file" else free)


def test_names_keep_the_schedulers_spelling(four_groups):
    placed = rw.place_job(four_groups, 2, free="gpu[001-002].example.com,cpu1")
    assert placed.hosts == ("gpu001.example.com", "gpu002.example.com")
    assert [(one.host, one.rule) for one in placed.excluded] == [("cpu1", "not-in-fabric")]
    assert rw.place_job(four_groups, 2, free="gpu12*").healthy == 9
    with pytest.raises(rw.RailwrightError, match="no free host is in the fabric"):
        rw.place_job(four_groups, 2, free="free.txt")


@pytest.fixture
def place(cli, write):
    spec = write(json.dumps({"node": "dgx-h100", "nodes": 64}), "pod.yaml")
    return lambda *more: cli("place", spec, "--nodes", 3, "--free", "gpu[001-002,040,042-043],cpu1", *more)


def test_json_and_text_name_the_hosts(place):
    answer = json.loads(place("--json").stdout)
    assert (answer["hosts"], answer["excluded"][0]["host"]) == (["gpu040", "gpu042", "gpu043"], "cpu1")
    assert "gpu[040,042-043]" in place().stdout


def test_a_format_is_alone_on_standard_output(place):
    done = place("--format", "hostfile")
    assert done.stdout.split() == ["gpu040"] * 8 + ["gpu042"] * 8 + ["gpu043"] * 8
    assert "cpu1" in done.stderr
    assert place("--format", "slurm", "--json").exit_code == 2


def test_names_stay_text(cli, write):
    text = rail_tree(groups=1, hosts=3).text().replace('"n1 ', '"no ').replace('"n2 ', '"1e3 ')
    arguments = "place", write(text.replace('"n3 ', '"a;b ')), "--node", "dgx-a100", "--nodes"
    affinity = YAML(typ="safe").load(cli(*arguments, 2, "--free", "no,1e3", "--format", "kubernetes").stdout)
    terms = affinity["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    assert sorted(term["matchFields"][0]["values"] for term in terms["nodeSelectorTerms"]) == [
        ["1e3"],
        ["no"],
    ]
    for form in ("slurm", "hostfile", "kubernetes"):
        refused = cli(*arguments, 3, "--format", form)
        assert (refused.exit_code, refused.stdout) == (2, "")


def test_slurm_takes_the_host_list_and_the_hostfile(place, write, tmp_path):
    nodelist = place("--format", "slurm").stdout
    hostfile = write(place("--format", "hostfile").stdout, "hostfile")
    with controller(text_of(pod(64), "slurm")[0], hosts("gpu[001-064]"), tmp_path / "slurm") as run:
        for options in (
            [f"--nodelist={nodelist.strip()}"],
            [f"--nodelist={write(nodelist, 'nodes.txt')}"],
            [f"--nodelist={hostfile}", "--distribution=arbitrary", "--overcommit"],
        ):
            job = run("sbatch", "--hold", "--parsable", *options, "--wrap=true")
            assert job.returncode == 0, job.stderr
            asked = run("squeue", "--noheader", "--format=%n", f"--jobs={job.stdout.strip()}").stdout.strip()
            assert set(run("scontrol", "show", "hostnames", asked).stdout.split()) == hosts(
                "gpu[040,042,043]"
            )
        assert run("sbatch", "--hold", "--nodelist=gpu065", "--wrap=true").returncode
