import gzip
import json
import re
import shlex
import subprocess
import sys

import pytest
from support.dumps import rail_tree
from support.paths import ROOT

import railwright

SPEC = "node: dgx-h100\nnodes: 12\n"


def test_design_save_and_predict(cli, write, tmp_path):
    saved = tmp_path / "pod.fabric"
    designed = json.loads(cli("design", write(SPEC), "-o", saved, "--json").stdout)
    assert designed == json.loads(cli("show", saved, "--json").stdout)
    assert (designed["gpus"], designed["backend"]["leaves"]) == (96, 8)
    answer = json.loads(cli("predict", saved, "all_reduce", "--sizes", "1M,8G", "--json").stdout)
    assert (answer["ranks"], [row["size_bytes"] for row in answer["rows"]]) == (96, [2**20, 2**33])
    table = cli("predict", saved, "all_reduce", "--slow", "leaf002:3=50%").stdout
    assert re.search(r"Limiting link: .*gpu003 mlx5_3:1.*200 Gb/s", table)


def test_an_imported_node_type_is_saved(cli, write, tmp_path):
    dump = write(gzip.compress(rail_tree().text().encode()))
    cli("import", dump, "--node", "dgx-a100", "--hosts", "n[1-3]", "-o", tmp_path / "a")
    assert json.loads(cli("predict", tmp_path / "a", "all_reduce", "--json").stdout)["ranks"] == 24
    assert "--node" in cli("predict", dump, "all_reduce").stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        (bytes(range(256)) * 4, "binary"),
        (SPEC.encode("utf-16-le"), "UTF-16 without a byte order mark"),
        (gzip.compress(SPEC.encode())[:-9], "cut short"),
        (b"PK\x03\x04" + bytes(40), "damaged"),
        ("Dear all,\nthe dump is attached.\n", "not a .fabric file, a design spec"),
    ],
)
def test_a_bad_file_gets_one_line_and_exit_2(cli, write, content, message):
    done = cli("show", write(content, "thing.bin"))
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "thing.bin" in done.stderr
    assert message in done.stderr


def test_output_that_cannot_or_must_not_be_written(cli, write, tmp_path):
    spec = write(SPEC)
    for output in (spec, tmp_path / "missing" / "a", tmp_path):
        done = cli("design", spec, "-o", output, "--json")
        assert (done.exit_code, done.stdout) == (2, "")
    assert [path.read_text() for path in tmp_path.iterdir()] == [SPEC]


def test_the_catalogue_marks_what_is_unverified(cli):
    assert "efficiency 0.8?" in cli("catalog", "buses").stdout
    assert re.search(r"ports +64 +\[vendor: docs.nvidia.com", cli("catalog", "qm9700").stdout)
    assert 'Did you mean "switches"' in cli("catalog", "switchs").stderr


def test_the_demo_finds_the_slow_cable_and_its_commands_run(cli, tmp_path):
    story = json.loads(cli("demo", "-o", tmp_path / "a b", "--json").stdout)
    assert [repair["kind"] for repair in story["verification"]["repairs"]] == ["missing", "swap", "degraded"]
    cause, *others = story["diagnosis"]["findings"]
    left = story["diagnosis_after_repair"]["findings"]
    assert (cause["rule"], cause["subject"]) == ("link-degraded", "gpu071 mlx5_5:1 to leaf020:7")
    assert [one["rule"] for one in others] == [one["rule"] for one in left]
    assert {one["rule"] for one in left} == {"wrong-rail", "missing-uplinks"}
    planned, before, after = (
        story[key]["step_time_s"] for key in ("training", "training_before_repair", "training_after_repair")
    )
    assert story["training"]["fits_in_memory"]
    assert before / planned == pytest.approx(cause["slowdown"], rel=0.005)
    assert before > 1.2 * planned
    assert after == pytest.approx(planned, rel=0.002)

    text = cli("demo", "-o", tmp_path / "a b").stdout
    assert "r02-02 U17 (gpu071 mlx5_5:1); r02-09 U45 (leaf020:7)" in text
    assert f">{before:.3f} s<" in (tmp_path / "a b" / "report.html").read_text()
    assert len(text.splitlines()) <= 40
    *checks, sweep = map(shlex.split, re.findall(r"\$ railwright (.*)", text))
    assert [cli(*words).exit_code for words in checks] == [1, 1, 1, 0]
    assert (tmp_path / sweep[1]).read_text() == (ROOT / "examples/buy-4096.yaml").read_text()
    assert cli("report", "--evidence", tmp_path / "a b/evidence", "-o", tmp_path / "page").exit_code == 0
    assert "link-degraded" in (tmp_path / "page").read_text()
    assert cli("demo", "-o", tmp_path / "a b").exit_code == 0
    (tmp_path / "a b/job.yaml").write_text("edited")
    assert cli("demo", "-o", tmp_path / "a b").exit_code == 2


def test_the_demo_writes_over_no_other_file(cli, write, tmp_path):
    mine = write(SPEC, "pod.yaml")
    assert (cli("demo", "-o", tmp_path).exit_code, mine.read_text()) == (2, SPEC)


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "numba", "pydantic"}),
        (["show", "examples/superpod-h100.yaml"], {"numba"}),
        (["doctor", "tests/fixtures/hosts/lsmod.txt"], {"numba"}),
    ],
)
def test_commands_import_no_more_than_they_need(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "railwright", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "click" in imported
    assert not unwanted & imported


def test_every_public_name_loads_and_is_documented():
    page = (ROOT / "docs/api.md").read_text()
    for name in railwright.__all__:
        assert getattr(railwright, name).__name__ == name
        assert f"`{name}`" in page or f"`{name}(" in page


@pytest.mark.parametrize(
    ("command", "pointer"), [("sweep", "--report"), ("plan", "--report"), ("bom", "railwright report")]
)
def test_a_sheet_or_folder_is_not_named_as_a_page(cli, tmp_path, command, pointer):
    result = cli(command, "any.yaml", "-o", tmp_path / "x.html")
    assert result.exit_code == 2
    assert pointer in result.output
    assert not (tmp_path / "x.html").exists()
