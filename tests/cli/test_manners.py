"""Terminals, pipes, shells, editors and notebooks."""

import contextlib
import fcntl
import json
import os
import pty
import re
import signal
import struct
import subprocess
import sys
import termios
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML
from support import outputs
from support.clusters import pod
from support.paths import ROOT

import railwright as rw

COMMAND = [sys.executable, "-m", "railwright"]
POD, JOB = ROOT / "examples/superpod-h100.yaml", ROOT / "examples/llama3-70b.yaml"
ESCAPE = re.compile(r"\x1b\[[0-9;?]*\w")


def on_terminal(command, columns=100, **variables):
    near, far = pty.openpty()
    fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "NO_COLOR")} | {
        "TERM": "xterm"
    }
    child = subprocess.Popen(command, stdin=far, stdout=far, stderr=far, env=environment | variables)
    os.close(far)
    shown = b""
    with contextlib.suppress(OSError):  # the terminal closes
        while block := os.read(near, 65536):
            shown += block
    child.wait()
    os.close(near)
    return shown.decode()


def test_no_color():
    assert ESCAPE.search(on_terminal([*COMMAND, "explain", "optics"]))
    assert not ESCAPE.search(on_terminal([*COMMAND, "explain", "optics"], NO_COLOR="1"))


@pytest.mark.parametrize(
    "arguments",
    [("show", POD), ("bom", POD), ("train", POD, JOB, "--nodes", "64"), ("explain",), ("route", POD)],
    ids=lambda a: a[0],
)
def test_nothing_overflows_a_narrow_terminal(arguments):
    lines = on_terminal([*COMMAND, *arguments], columns=60, NO_COLOR="1").splitlines()
    assert len(lines) > 8
    assert [line for line in lines if len(line) > 60 and "Compiling" not in line] == []


@pytest.mark.parametrize(
    "arguments", [("export", POD, "--format", "cables"), ("catalog",), ("bom", POD, "--json")]
)
def test_a_closed_pipe_is_no_error(arguments):
    near, far = os.pipe()
    os.close(near)
    done = subprocess.run([*COMMAND, *arguments], stdout=far, stderr=subprocess.PIPE)
    os.close(far)
    assert (done.returncode, done.stderr) == (141, b"")


def test_ctrl_c_leaves_no_file_and_no_traceback(tmp_path):
    os.mkfifo(fifo := tmp_path / "spec")
    child = subprocess.Popen(
        [*COMMAND, "design", fifo, "-o", tmp_path / "out"], stderr=subprocess.PIPE, text=True
    )
    with fifo.open("w"):  # which returns once the command reads
        child.send_signal(signal.SIGINT)
        said = child.communicate()[1]
    assert (child.returncode, said.strip(), list(tmp_path.iterdir())) == (130, "Interrupted.", [fifo])


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("do", ["plain,doctor"]),
        ("predict pod all_r", ["plain,all_reduce"]),
        ("predict pod --node dgx-h", ["plain,dgx-h100", "plain,dgx-h200"]),
        ("route pod --engine dr", ["plain,dragonfly"]),
        ("export pod --format net", ["plain,netbox"]),
        ("explain acs", ["plain,acs-redirect"]),
        ("doctor --fabric po", ["file,po"]),
        ("verify plan ac", ["file,ac"]),
    ],
)
def test_completion(typed, offered):
    variables = {"COMP_WORDS": f"railwright {typed}", "COMP_CWORD": str(len(typed.split()))}
    environment = os.environ | variables | {"_RAILWRIGHT_COMPLETE": "bash_complete"}
    command = Path(sys.executable).with_name("railwright")
    assert (
        subprocess.run([command], env=environment, capture_output=True, text=True).stdout.split() == offered
    )


def test_the_completion_script_is_valid_bash(cli):
    assert subprocess.run(["bash", "-n"], input=cli("completion", "bash").stdout, text=True).returncode == 0


def validator(cli, kind):
    schema = json.loads(cli("schema", kind).stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_the_schemas_take_every_example_in_the_manual(cli):
    validators = {"node": validator(cli, "spec"), "model": validator(cli, "job")}
    validators["reference"] = validators["node"]
    texts = [path.read_text() for path in (ROOT / "examples").glob("*.yaml")]
    for page in (ROOT / "docs").glob("*.md"):
        texts += re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)
    checked = 0
    for data in map(YAML(typ="safe").load, texts):
        if isinstance(data, list):  # error signatures
            continue
        for key in validators.keys() & data.keys() if not {"vary", "spec", "fabric"} & data.keys() else ():
            if key != "model" or "seq_len" in data:
                validators[key].validate(data)
                checked += 1
    assert checked >= 6


@pytest.mark.parametrize(
    ("kind", "data", "is_valid"),
    [
        ("spec", {"node": {"base": "dgx-a100", "nic_rate": "200G"}, "nodes": 2, "frontend": "none"}, True),
        ("spec", {"node": "dgx-h100", "nodes": 0}, False),
        ("spec", {"node": "dgx-h100", "nodes": 2, "backend": {"topolgy": "fat-tree"}}, False),
        ("spec", {"node": "dgx-h100", "nodes": 2, "backend": {"topology": "star"}}, False),
        ("spec", {"nodes": 2}, False),
        (
            "job",
            {"model": {"base": "llama3-8b", "layers": 2}, "zero_stage": "fsdp", "recompute": "full"},
            True,
        ),
        ("job", {"model": {"base": "llama3-8b", "layer": 2}}, False),
        ("job", {"model": "llama3-8b", "zero_stage": 4}, False),
    ],
)
def test_a_schema_agrees_with_the_reader(cli, write, kind, data, is_valid):
    data = data | ({"seq_len": 128, "global_batch": 8} if kind == "job" else {})
    arguments = ("show",) if kind == "spec" else ("train", write("node: dgx-h100\nnodes: 1", "one.yaml"))
    assert validator(cli, kind).is_valid(data) == is_valid
    assert (cli(*arguments, write(json.dumps(data))).exit_code == 0) == is_valid


def test_results_become_frames(write):
    fabric = pod(2)
    assert rw.predict(fabric, "all_reduce", sizes="1M,8G").to_frame()["size_bytes"].tolist() == [2**20, 2**33]
    assert rw.summarize(fabric).to_frame()["backend.host_links"].tolist() == [16]
    assert fabric.links.to_frame()["rate_gbps"].max() == 400
    curve = rw.train(fabric, {"model": "llama3-8b", "seq_len": 512, "global_batch": 16}, scale="strong")
    assert curve.to_frame("scale")["gpus"].tolist()[-1] == 16
    with pytest.raises(rw.RailwrightError, match='Did you mean "scale"'):
        curve.to_frame("scales")


def test_every_table_of_every_result_shows_in_a_notebook_with_names_as_text(tmp_path):
    fabric = rw.design_fabric({"name": "<b>x", "node": "dgx-h100", "nodes": 2})
    bundle = outputs.saved({"<b>x/a": outputs.ibstat(mlx5_1=outputs.POLLING)}, tmp_path)
    results = [
        rw.summarize(fabric),
        rw.bill_of_materials(fabric),
        rw.route(fabric),
        rw.trace(fabric, "gpu001", "gpu002"),
        rw.flow_times(fabric, [("gpu001", "gpu002", 10**9, 0)]),
        rw.plan_growth(fabric, {"node": "dgx-h100", "nodes": 3}),
        rw.verify_cabling(pod(3), fabric),
        rw.plan_benchmarks(fabric),
        rw.recommend_settings(fabric),
        rw.diagnose(bundle),
        rw.inspect(bundle),
    ]
    pages = [result._repr_html_() for result in results]
    assert [page for page in pages if "<b>x" in page] == []
    assert "&lt;b&gt;x" in pages[0]
    assert "port-down" in pages[-2]
    for result in results:
        for table in result._TABLES:
            assert len(result.to_frame(table)) == len(getattr(result, table) or ())


@pytest.mark.parametrize("command", ["show", "doctor", "tune", "inspect", "import"])
def test_a_name_that_is_too_long_gets_one_line(cli, command):
    result = cli(command, "x" * 300)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)


@pytest.mark.parametrize("lines", [110_000, 510_000])
def test_a_spec_past_the_limit_is_called_that(cli, write, lines):
    result = cli("show", write("node: dgx-h100\nnodes: 4\n" + "# comment\n" * lines))
    assert result.exit_code == 2
    assert "larger than the limit of 1 MiB" in result.stderr
