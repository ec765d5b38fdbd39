"""The alert rules and the dashboard, judged by promtool and by a real Prometheus."""

import json
import re
import runpy
import shutil
import subprocess
import time
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from support.prometheus import prometheus
from support.tools import require_tools

ROOT = Path(__file__).parents[2]


@pytest.fixture
def shipped(cli, tmp_path):
    assert cli("monitoring", "-o", tmp_path / "monitoring").exit_code == 0
    return tmp_path / "monitoring"


@pytest.fixture
def metrics(cli, tmp_path):
    """What history and the doctor write about the example's week, in which one fault is known."""
    runpy.run_path(str(ROOT / "examples/week_of_sweeps.py"))["write"](tmp_path)
    sweeps, known = tmp_path / "sweeps", ("--known", tmp_path / "known.yaml")
    cli("history", sweeps, *known, "--metrics", tmp_path / "history.prom")
    days = sweeps / "2026-03-08", "--baseline", sweeps / "2026-03-07"
    cli("doctor", *days, *known, "--node", "dgx-h100", "--prometheus", tmp_path / "doctor.prom")
    return (tmp_path / "history.prom").read_text() + (tmp_path / "doctor.prom").read_text()


def test_promtool_accepts_the_rules_and_their_unit_tests_pass(shipped):
    [promtool] = require_tools("promtool")
    tests = Path(shutil.copy(Path(__file__).with_name("alerts_test.yml"), shipped))
    for arguments in (("check", "rules", "railwright-alerts.yml"), ("test", "rules", tests.name)):
        done = subprocess.run([promtool, *arguments], cwd=shipped, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    alerts = re.findall(r"alert: (\w+)", (shipped / "railwright-alerts.yml").read_text())
    assert set(alerts) == set(re.findall(r"alertname: (\w+)", tests.read_text()))


def test_the_files_read_only_metrics_that_are_written(shipped, metrics):
    [promtool] = require_tools("promtool")
    subprocess.run([promtool, "check", "metrics"], input=metrics, text=True, check=True)
    read = {name for file in shipped.iterdir() for name in re.findall(r"railwright_\w+", file.read_text())}
    assert read <= {family.name for family in text_string_to_metric_families(metrics)}


def test_the_dashboard_shows_the_week(shipped, metrics, tmp_path):
    samples = [line.rpartition(" ") for line in metrics.splitlines() if not line.startswith("#")]
    series = {name: [(int(time.time()) - 5, value)] for name, _, value in samples}
    shown = {}
    with prometheus(tmp_path, series) as url:
        for panel in json.loads((shipped / "railwright-dashboard.json").read_text())["panels"]:
            for target in panel["targets"]:
                query = {"query": target["expr"].replace("$instance", ".*")}
                reply = httpx.get(f"{url}/api/v1/query", params=query, trust_env=False).raise_for_status()
                rows = reply.json()["data"]["result"]
                shown[panel["title"]] = [(row["metric"], float(row["value"][1])) for row in rows]
    assert [title for title, rows in shown.items() if not rows] == ["Issues that are getting worse"]
    assert (shown["New issues"], shown["Ongoing issues"]) == ([({}, 1)], [({}, 0)])
    assert [labels["subject"] for labels, _ in shown["Open issues"]] == ["gpu007 mlx5_4:1 to leaf003:7"]
    assert [labels["ticket"] for labels, _ in shown["Known issues"]] == ["OPS-1412"]
    assert [labels["rule"] for labels, _ in shown["The doctor's faults"]] == ["link-degraded"]
    assert shown["Predicted slowdown"][0][1] == pytest.approx(1, abs=0.05)  # half the rate, twice the time
