"""A report with evidence: the cluster as observed, one order of work, and the doctor's own figures."""

import re

import pytest
from support import lldp, outputs
from support.clusters import pod
from support.dumps import built_from
from support.pages import curves, embedded, marked, plain, rows_of, section_of, text_of

import railwright as rw
from railwright.report.report import write_report

PLAN = pod(64)
JOB = {"model": "llama3-8b", "seq_len": 8192, "global_batch": 512, "zero_stage": "fsdp"}
SLOW = "gpu035 mlx5_5"


@pytest.fixture
def page(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def evidence(tmp_path):
    return lambda files: outputs.saved(files, tmp_path / "evidence")


def slow_dump():
    return built_from(PLAN).set_rate(SLOW, "2xNDR")


def far_end(name):
    return next(b[0] if a[0] == name else a[0] for a, b, _ in built_from(PLAN).cables if name in (a[0], b[0]))


def punch_list(page):
    return rows_of(section_of(page, "Punch list"))[0]


def summary(page):
    return plain(section_of(page, "Summary"))


def rates(page):
    """The rate of each link that the map has at a host, by the host and its port."""
    [data] = embedded(page, "marks")
    links, names = data["links"], data["items"]["name"]
    ports, cables = (
        [one["values"][code] for code in one["codes"]] for one in (links["port"], links["cable"])
    )
    return {f"{names[item]} {ports[end]}": cables[end // 2]["rate"] for end, item in enumerate(links["item"])}


def largest(page):
    return {name: points[2**33] for name, points in curves(page).items() if 2**33 in points}


def test_the_summary_says_what_where_the_impact_and_what_to_do(evidence, page):
    report = write_report(PLAN, page, evidence=evidence({"dump.txt": slow_dump().text()}))
    box = PLAN.boxes.name.tolist().index("gpu035")
    rack = f"{PLAN.racks.name[PLAN.boxes.rack[box]]} U{PLAN.boxes.unit[box]}"
    text = summary(page)
    assert text.startswith("Summary A link runs at 200 Gb/s, and should run at 400 Gb/s.")
    assert f"Where {SLOW}:1 ({rack}), {far_end(SLOW)}:" in text
    assert re.search(r"Impact \d+% more time", text)
    assert "Do first " in text
    assert report.sections[:4] == ("Summary", "Punch list", "Findings", "Fabric map")
    assert not report.failed


def test_a_design_opens_with_what_is_bought(page):
    report, total = write_report(PLAN, page), rw.bill_of_materials(PLAN).total
    assert re.match(
        rf"Summary 512 GPUs .* 24 InfiniBand switches .* Network power {total.power_w / 1000:.1f} kW",
        summary(page),
    )
    assert report.sections[:3] == ("Summary", "Parts and cost", "Bandwidth")


def test_too_little_evidence_is_no_pass(evidence, page):
    write_report(PLAN, page, evidence=evidence({"dump.txt": built_from(PLAN).text()}))
    assert summary(page).startswith("Summary Cannot tell")
    assert re.search("Next test .*all_reduce", summary(page))


def test_each_fault_is_listed_once_in_the_doctors_order(evidence, page):
    dump = slow_dump().cross("gpu012 mlx5_3", "gpu012 mlx5_4").cut("gpu040 mlx5_0", far_end("gpu040 mlx5_0"))
    dump.cross("gpu001 mlx5_9", "gpu002 mlx5_9").cables.remove(
        next(c for c in dump.cables if c[1][0] == "spine003")
    )
    folder = evidence({"dump.txt": dump.text()})
    write_report(PLAN, page, evidence=folder)
    findings, rows = rw.diagnose(folder, fabric=PLAN).findings, punch_list(page)
    assert {one.rule for one in findings} == {"link-degraded", "wrong-rail", "port-down", "missing-uplinks"}
    assert [row["Finding"] for row in rows] == [*(one.rule for one in findings), "cabling: swap"]
    repairs = rw.verify_cabling(PLAN, folder).repairs
    assert len(repairs) == len(rows)
    assert all(sum(one.instruction in row["What to do"] for row in rows) == 1 for one in repairs)
    assert all(re.search(r"\(r\d+-\d+ U\d+\)", row["Where"]) for row in rows)
    [data] = embedded(page, "marks")
    planned = {end for mark in data["marks"] for cable in mark["planned"] for end in cable}
    assert {"gpu040 mlx5_0:1", "gpu012 mlx5_3:1", "gpu012 mlx5_4:1"} <= planned
    assert "gpu040 mlx5_0:1" not in rates(page)


@pytest.mark.parametrize("options", [{}, {"nodes": 48}, {"routing": "static", "gpus_per_node": 6}])
def test_bandwidth_has_the_faults_and_agrees_with_the_finding(evidence, page, options):
    write_report(PLAN, page, evidence=evidence({"dump.txt": slow_dump().text()}), **options)
    faulty, healthy = (
        rw.predict(PLAN, "all_reduce", sizes="8G", conditions=conditions, **options).rows[0].busbw_gbs
        for conditions in (rw.Conditions(slowed={SLOW: 0.5}), None)
    )
    assert largest(page) == pytest.approx({"With the faults": faulty, "Once repaired": healthy})
    assert punch_list(page)[0]["Impact"] == f"{healthy / faulty - 1:.0%} more time"
    assert re.search(f"With the faults [^.]*\\.\\d GB/s at 8G, limited by [^.]*{SLOW}", text_of(page))
    assert marked(page)["Bottleneck"] == [{"gpu035", far_end(SLOW)}]


def test_training_has_the_faults_of_hosts_and_agrees_with_the_doctor(evidence, page):
    folder = evidence(
        {"dump.txt": slow_dump().text(), "gpu007/lspci.txt": outputs.lspci(acs=["12:00.0", "12:01.0"])}
    )
    write_report(PLAN, page, evidence=folder, job=JOB)
    diagnosis = rw.diagnose(folder, fabric=PLAN, job=JOB)
    assert {"acs-redirect", "link-degraded"} <= {one.rule for one in diagnosis.findings}
    steps = [float(row["Step (s)"]) for row in rows_of(section_of(page, "Training"))[0]]
    assert steps == pytest.approx([diagnosis.mending[0].time_s, rw.train(PLAN, JOB).step_time_s], abs=1e-3)


def test_a_setting_that_rules_out_an_algorithm_counts_as_it_does_for_the_doctor(evidence, page):
    log = outputs.log("gpu035", "NCCL_ALGO set by environment to Ring")
    folder = evidence({"dump.txt": slow_dump().text(), "nccl.log": log})
    write_report(PLAN, page, evidence=folder)
    steps = rw.diagnose(folder, fabric=PLAN).mending
    assert list(largest(page).values()) == pytest.approx([steps[-1].busbw_gbs, steps[0].busbw_gbs])


def test_what_ifs_come_on_top_of_the_faults(evidence, page):
    folder, other = evidence({"dump.txt": slow_dump().text()}), "gpu002 mlx5_9"
    write_report(PLAN, page, evidence=folder, conditions=rw.Conditions(slowed={other: 0.25}))
    both = rw.predict(
        PLAN, "all_reduce", sizes="8G", conditions=rw.Conditions(slowed={other: 0.25, SLOW: 0.5})
    )
    assert list(largest(page)) == ["Once repaired", "With the faults", "With the faults and the what-ifs"]
    assert largest(page)["With the faults and the what-ifs"] == pytest.approx(both.rows[0].busbw_gbs)
    assert marked(page)["What-if: slowed to 25%"] == [{"gpu002", far_end(other)}]
    assert (rates(page)[f"{other}:1"], rates(page)[f"{SLOW}:1"]) == ("100 Gb/s", "200 Gb/s")


@pytest.mark.parametrize("with_dump", [False, True])
def test_a_hosts_own_tools_give_a_links_rate(evidence, page, with_dump):
    names = {f"mlx5_{n}": {} for n in (0, 3, 4, 5, 6, 9, 10, 11)}
    files = {f"gpu00{n}/ibstat.txt": outputs.ibstat(0, host=n, **names) for n in (1, 2, 3)}
    faults = {"mlx5_3": {"rate": 200}, "mlx5_6": outputs.POLLING}
    files["gpu004/ibstat.txt"] = outputs.ibstat(0, host=4, **names | faults)
    if with_dump:
        files["dump.txt"] = built_from(PLAN).set_rate("gpu004 mlx5_3", "2xNDR").text()
    write_report(PLAN, page, evidence=evidence(files))
    odd = {port: rate for port, rate in rates(page).items() if rate != "400 Gb/s" and "gpu" in port}
    assert odd == {"gpu004 mlx5_3:1": "200 Gb/s", "gpu004 mlx5_6:1": "failed"}
    assert ("the cables are as designed" in text_of(page)) != with_dump
    assert len(punch_list(page)) == 2


def test_an_adapter_is_found_in_a_design_by_its_slot(evidence, page):
    files = {f"gpu00{n}/ibstat.txt": outputs.ibstat(host=n) for n in (1, 2, 3)}
    files["gpu004/ibstat.txt"] = outputs.ibstat(host=4, mlx5_3={"rate": 200})
    write_report(PLAN, page, evidence=evidence(files))
    assert punch_list(page)[0]["Where"].startswith("gpu004 mlx5_3:1, the design's mlx5_5 (")
    assert rates(page)["gpu004 mlx5_5:1"] == "200 Gb/s"


def test_a_missing_host_stops_the_job_and_has_a_rack(evidence, page):
    dump = built_from(PLAN)
    dump.cables = [cable for cable in dump.cables if "gpu009" not in cable[0][0] + cable[1][0]]
    write_report(PLAN, page, evidence=evidence({"dump.txt": dump.text()}))
    [row] = punch_list(page)
    assert (row["Finding"], row["Impact"]) == ("host-missing", "stops jobs")
    assert re.fullmatch(r"gpu009 \(r\S+ U\d+\)", row["Where"])
    assert "The job cannot run until no. 1" in summary(page)


@pytest.mark.parametrize(("switch", "rule"), [("leaf003", "port-down"), ("spine002", "missing-uplinks")])
def test_a_missing_switch_is_one_piece_of_work(evidence, page, switch, rule):
    dump = built_from(PLAN)
    dump.cables = [cable for cable in dump.cables if switch not in (cable[0][0], cable[1][0])]
    del dump.last_port[switch]
    write_report(PLAN, page, evidence=evidence({"dump.txt": dump.text()}))
    [row] = punch_list(page)
    assert row["Finding"] == rule
    assert re.fullmatch(rf"{switch} \(r\S+ U\d+\)", row["Where"])


def test_a_fault_that_cannot_be_timed_is_said_to_be_left_out(evidence, page):
    dump = slow_dump().text().replace("gpu0", "dgx-")
    write_report(PLAN, page, evidence=evidence({"dump.txt": dump}), hosts="gpu[001-064]")
    assert "The predictions leave out no. 1 of the punch list." in summary(page)
    assert list(largest(page)) == ["As designed"]


def test_hosts_with_other_names_than_the_designs_are_timed(evidence, page, tmp_path):
    (same := tmp_path / "same.txt").write_text(slow_dump().text())
    [expected] = rw.diagnose(same, fabric=PLAN).findings
    folder = evidence({"dump.txt": slow_dump().text().replace("gpu0", "dgx-")})
    diagnosis = rw.diagnose(folder, fabric=PLAN)
    assert [one.slowdown for one in diagnosis.findings] == [expected.slowdown]
    assert any("dgx-01 is taken to be the design's gpu001" in one for one in diagnosis.assumptions)
    write_report(PLAN, page, evidence=folder, hosts="dgx-[01-64]")
    faulty, healthy = (largest(page)[name] for name in ("With the faults", "Once repaired"))
    assert healthy / faulty == pytest.approx(expected.slowdown, rel=0.01)
    assert "gpu0" not in summary(page)
    assert re.search(r"dgx-35 mlx5_5:1 \(r\S+ U\d+\)", summary(page))


def test_every_cable_of_a_fault_in_many_places_is_listed(evidence, page):
    dump, slow = built_from(PLAN), [f"gpu0{number} mlx5_5" for number in range(10, 22)]
    for name in slow:
        dump.set_rate(name, "2xNDR")
    write_report(PLAN, page, evidence=evidence({"dump.txt": dump.text()}))
    [task], cables = rows_of(section_of(page, "Punch list"))
    assert task["Where"].endswith("12 places in all, on gpu[010-021]")
    assert [row["Where"].partition(":")[0] for row in cables] == slow
    assert "It was found in 12 places." in summary(page)
    assert "1,024 of 1,024 planned links match. 12 links are slow." in summary(page)


def test_the_missing_cables_of_one_host_are_one_piece_of_work(page):
    dump, lost = built_from(PLAN), [f"gpu009 mlx5_{number}" for number in (0, 3, 4, 5)]
    for name in lost:
        dump.cut(name, far_end(name))
    write_report(dump.fabric(), page, plan=PLAN)
    [_], cables = rows_of(section_of(page, "Punch list"))
    assert [row["Where"].partition(":")[0] for row in cables] == lost
    assert "needs 4 repairs" in summary(page)


@pytest.mark.parametrize(
    ("device", "with_dump", "slow"),
    [("mlx5_3", True, ["gpu004 mlx5_3:1"]), ("mlx5_3", False, []), ("0000:40:00.0", True, [])],
)
def test_a_slow_link_that_only_mlxlink_shows_is_on_the_map_or_said_not_to_be(
    evidence, page, device, with_dump, slow
):
    files = {"gpu004/mlxlink.txt": outputs.mlxlink(device, speed="HDR")}
    if with_dump:
        files["dump.txt"] = built_from(PLAN).text()
    write_report(PLAN, page, evidence=evidence(files))
    assert [port for port, rate in rates(page).items() if rate == "200 Gb/s" and "gpu" in port] == slow
    assert (f"which of the map's links is at gpu004 {device}" in summary(page)) == (not slow)


def test_the_summary_opens_with_the_fault_that_cannot_wait(evidence, page):
    dump = built_from(PLAN).cross("gpu012 mlx5_3", "gpu012 mlx5_4").cross("gpu001 mlx5_9", "gpu040 mlx5_9")
    write_report(PLAN, page, evidence=evidence({"dump.txt": dump.text()}))
    where, do = re.search(r"Where (.*) Impact .* Do first (.*?)(?: Also|$)", summary(page)).groups()
    assert do.startswith(f"Swap the cables in {where.split()[0]} ")
    assert do.endswith("(No. 2 of the punch list.)")


def test_unnamed_switches_take_the_plans_names(evidence, page):
    text = re.sub(r'"(leaf|spine)\d+"', '"Quantum-2 Mellanox Technologies"', slow_dump().text())
    write_report(PLAN, page, evidence=evidence({"dump.txt": text}))
    assert marked(page)["Bottleneck"] == [{"gpu035", far_end(SLOW)}]
    assert far_end(SLOW) in punch_list(page)[0]["Where"]


def test_a_truncated_dump_is_no_pass(evidence, page):
    text = built_from(PLAN).text()
    report = write_report(PLAN, page, evidence=evidence({"dump.txt": text[: len(text) // 5]}))
    assert "Fabric map" in report.sections
    assert "truncated" in summary(page)
    assert "Punch list" not in report.sections


def test_a_plan_gives_an_imported_fabric_its_racks(page):
    report = write_report(slow_dump().fabric(), page, plan=PLAN)
    [row] = punch_list(page)
    assert re.match(rf"{SLOW}:1 \(r\S+ U\d+\)", row["Where"])
    assert "Floor plan" in report.sections


def test_lldp_shows_crossed_and_missing_cables(evidence, page):
    design = rw.design_fabric(lldp.SPEC)
    cables = lldp.cables_of(design)
    uplinks = [cable for cable in cables if cable[0] == "leaf002"]
    a, b, lost = uplinks[0], uplinks[-1], uplinks[1]
    built = [one for one in cables if one not in (a, b)] + [(*a[:2], *b[2:]), (*b[:2], *a[2:])]
    write_report(design, page, evidence=evidence(lldp.as_built(built, "eos", absent=[lost])))
    rows = punch_list(page)
    assert sorted(
        row["What to do"].count("Swap") + 2 * row["What to do"].count("Connect") for row in rows
    ) == [1, 2]
    assert len(rates(page)) == 2 * (len(cables) - 1)
    limit = re.search(r"Bandwidth limit (.*?) \(", summary(page))[1]
    assert all(
        end.replace(":", " ", end.startswith(("leaf", "spine"))) in rates(page) for end in limit.split(" -> ")
    )


def test_the_doctors_page_is_the_reports(cli, evidence, page, tmp_path):
    rw.save_fabric(PLAN, fabric := tmp_path / "plan.fabric")
    folder = evidence({"dump.txt": slow_dump().text()})
    assert cli("doctor", folder, "--fabric", fabric, "--report", page).exit_code == 1
    write_report(PLAN, other := tmp_path / "other.html", evidence=folder)
    assert text_of(page) == text_of(other)


def test_a_known_fault_is_named_in_the_summary(cli, evidence, page, tmp_path):
    rw.save_fabric(PLAN, design := tmp_path / "pod.fabric")
    (known := tmp_path / "known.yaml").write_text(
        "issues: [{where: gpu035, ticket: OPS-1, expires: 2999-01-01}]"
    )
    cli(
        "doctor",
        evidence({"dump.txt": slow_dump().text()}),
        "--fabric",
        design,
        "--known",
        known,
        "--report",
        page,
    )
    assert summary(page).startswith("Summary No new fault was found.")
    assert re.search(rf"Known No. 1 ?\(\d+% more time; known issue OPS-1 .*{SLOW}", summary(page))


def test_the_dump_of_another_cluster_is_doubted_and_lends_no_names(evidence, page):
    other = built_from(pod(64, topology="fat-tree")).text().replace("gpu0", "dgx-")
    folder = evidence({"dump.txt": other})
    write_report(PLAN, page, evidence=folder)
    assert "Check first Many planned links do not match." in summary(page)
    assert not any("matched by cabling" in one for one in rw.diagnose(folder, fabric=PLAN).assumptions)


def test_a_missing_cable_is_no_guess(evidence, page):
    dump = built_from(PLAN).cut("gpu040 mlx5_0", far_end("gpu040 mlx5_0"))
    write_report(PLAN, page, evidence=evidence({"dump.txt": dump.text()}))
    assert "does not say which" not in text_of(page)


def test_matching_hosts_by_cabling_is_a_warning(cli, write, tmp_path):
    """Each rack, unit and impact then rests on that match."""
    spec, dump = write("{node: dgx-h100, nodes: 64}", "pod.yaml"), tmp_path / "dump.txt"
    cli("export", spec, "-f", "ibnetdiscover", "-o", dump)
    dump.write_text(dump.read_text().replace('"gpu', '"node'))
    output = cli("doctor", dump, "--fabric", spec).stdout
    assert "matched by cabling" in output.partition("\nWarnings\n")[2].partition("\n\n")[0]
