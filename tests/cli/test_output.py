"""The answer comes first, then the warnings, and routine notes last."""

import pytest
from support.dumps import rail_tree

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
