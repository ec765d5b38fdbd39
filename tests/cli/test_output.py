"""The answer comes first, then the warnings, and routine notes last."""

import pytest
from support.dumps import rail_tree
from support.paths import FIXTURES

from railwright.base.notes import warning
from railwright.cli import output

SPEC = "node: dgx-h100\nnodes: 4\n"


def in_order(text, *pieces):
    places = [text.index(piece) for piece in pieces]
    return places == sorted(places)


def test_a_note_is_printed_once_by_its_code_and_not_its_words(capsys):
    notes = ["A warning, in words alone.", warning("Decisive."), warning("Decisive."), "Routine.", "Routine."]
    output.print_warnings(notes)
    output.print_routine("Notes", notes)
    expected = "\nWarnings\n  - Decisive.\n\nNotes\n  - A warning, in words alone.\n  - Routine.\n"
    assert capsys.readouterr().out == expected


@pytest.mark.parametrize(("width", "header"), [(None, "abc"), (30, "abc"), (20, "ac")])
def test_a_narrow_table_loses_an_optional_column_and_says_so(capsys, monkeypatch, width, header):
    monkeypatch.setattr(output, "_width", lambda: width)
    output.print_columns("abc", [["x" * 8, "y" * 8, "1234"]], text=2, optional=["b"])
    text = capsys.readouterr().out
    assert text.splitlines()[0].split() == list(header)
    assert ("shows: b." in " ".join(text.split())) == (header == "ac")


def test_the_bill_opens_with_its_cost(cli, write):
    text = cli("bom", write(SPEC, "pod.yaml")).stdout
    assert text.splitlines()[1].split()[0] == "Cost"
    assert in_order(text, "Warnings", "prices are estimates", "qm9700", "Notes", "Spares are 2%")


def test_a_prediction_opens_with_its_largest_size(cli, write):
    text = cli("predict", write(SPEC, "pod.yaml"), "all_reduce", "--slow", "leaf001:1=0.5").stdout
    assert text.splitlines()[1].startswith("At 8G: ")
    assert in_order(text, "Warnings", "No measurement covers", "algbw", "Assumptions", "GPUDirect RDMA is on")


def test_a_warning_about_a_dump_survives_saving_and_reaches_other_commands(cli, write, tmp_path):
    dump = write(rail_tree(groups=2, hosts=2).text().replace("4xHDR", "2xHDR", 1))
    saved = tmp_path / "a.fabric"
    assert cli("import", dump, "--node", "dgx-a100", "-o", saved).exit_code == 0
    for command in ("show", "route"):
        assert in_order(cli(command, saved).stdout, "Warnings", "with two rates", "Notes", "Node type")
    assert in_order(cli("verify", dump, saved).stdout, "Warnings", "with two rates", "Notes")


def test_the_doctor_gives_like_advice_once(cli, write):
    wiring = rail_tree(groups=2, hosts=8).text().splitlines(keepends=True)
    first, second = [number for number, line in enumerate(wiring) if "4xHDR" in line][:2]
    wiring[first], wiring[second] = wiring[first].replace("4x", "2x"), wiring[second].replace("4x", "1x")
    dump = write("".join(wiring))
    brief, full = (cli("doctor", dump, *option).stdout for option in ((), ("--all",)))
    assert brief.count("link-degraded (") == 2
    assert (brief.count("If it stays low"), full.count("If it stays low")) == (1, 2)
    assert "As for finding 1." in brief


def test_the_doctor_gives_racks_only_if_they_are_few(cli, write):
    line = "4121:4188 [0] NCCL INFO Channel 00/0 : 8[0] -> 0[0] [receive] via NET/IB/0"
    plan = write("node: dgx-h100\nnodes: 8\n", "pod.yaml")

    def answer(staged):
        log = "".join(f"gpu{n:03}:{line}{'' if n <= staged else '/GDRDMA'}\n" for n in range(1, 9))
        return cli("doctor", write(log), "--fabric", plan).stdout

    assert "\nRack:  r01-01 U1 (gpu001" in answer(1)
    assert "Rack:" not in answer(7)


def slow_host():
    dump = rail_tree(groups=2, hosts=4)
    for rail in (1, 2, 3):
        dump.set_rate(f"n1 mlx5_{rail}", "2xHDR")
    return dump.text()


def test_a_host_with_several_faults_is_drained_once(cli, write):
    text = cli("doctor", write(slow_host()), "--node", "dgx-a100").stdout
    assert (text.count("link-degraded ("), text.count("State=DRAIN"), text.count("No spare host")) == (
        3,
        1,
        1,
    )


def test_like_issues_share_a_line_and_a_ticket_keeps_its_zeros(cli, write, tmp_path):
    (day := tmp_path / "sweeps/2026-03-01").mkdir(parents=True)
    (day / "dump.txt").write_text(slow_host())
    known = write("issues: [{where: n1, ticket: 0471, expires: 2999-01-01}]", "known.yaml")
    for command in (("history", day.parent), ("doctor", day)):
        (line,) = (line for line in cli(*command, "--known", known).stdout.splitlines() if "471" in line)
        assert all(piece in line for piece in ("0471", "mlx5_1:1", "mlx5_2:1", "mlx5_3:1"))


def test_verify_gives_like_advice_once(cli, write):
    plan = write(rail_tree(groups=2, hosts=4).text(), "plan.txt")
    text = cli("verify", plan, write(slow_host(), "built.txt")).stdout
    assert (text.count("Reseat"), text.count("runs at 100 Gb/s")) == (1, 3)


def test_the_answer_says_when_its_impact_rests_on_unknown_routing(cli, write):
    dump = write(rail_tree(groups=2, hosts=4, spines=4).set_rate("s0", "1xHDR").text())
    assert "at worst" in cli("doctor", dump, "--node", "dgx-a100").stdout.splitlines()[0]
    assert "at worst" not in cli("doctor", dump, "--node", "dgx-a100", "--routing", "static").stdout


def test_each_part_of_a_wide_table_starts_with_its_first_column(capsys, monkeypatch):
    monkeypatch.setattr(output, "_width", lambda: 30)
    output.print_columns("abcd", [["1", "best", "x" * 15, "1234567"]], text=3)
    assert capsys.readouterr().out.split() == [*"abc", "1", "best", "x" * 15, *"ad", "1", "1234567"]


def test_a_cliff_is_a_warning(cli, write):
    text = cli("design", write("node: dgx-h100\nnodes: 257\n", "pod.yaml")).stdout
    assert in_order(text, "Warnings", "a third tier", "How the counts are derived")


def test_a_cost_says_that_parts_are_unpriced_and_is_never_zero(cli, write):
    def cost(prices):
        return cli("bom", write(SPEC, "pod.yaml"), "--catalog", write(prices, "p.csv")).stdout.splitlines()[1]

    assert "unknown" in cost("part,price EUR\nq3400,100\n")
    assert "100 EUR, or 3 per GPU, without " in cost("part,price EUR\nMQM9700-NS2F,100\n")


def test_a_topology_that_contradicts_the_node_type_is_a_warning(cli):
    text = cli("show", FIXTURES / "hosts/nvidia-smi-topo.txt", "--node", "dgx-h100").stdout
    assert in_order(text, "Warnings", "has 8 GPUs", "Notes", "CPUs are taken to be")
    assert text.count("Inside ") == 2
