"""A report of 16,384 GPUs: the time to write it, its size, and how soon it answers in Chromium.

The page counts as loaded when its first chart is drawn and its map has answered a search. The text and
tables can be read sooner. Starting plotly holds up the page once, which is the longest pause.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from measure import report, run
from playwright.sync_api import sync_playwright

JOB = {"model": "llama3-405b", "seq_len": 8192, "global_batch": 2048, "parallel": {"tp": 8, "pp": 16}}
FLAGS = "gpu quic background-networking component-update sync"
ACTIONS = {
    "open a pod": "part('.pod').click()",
    "open a switch": "part('.named').click()",
    "go back to the whole": "part('.crumbs a').click()",
    "change the colours": "part('[data-mode=health]').click()",
    "search": "part('input').value = 'gpu1'; part('input').dispatchEvent(new Event('input'))",
}
UNTIL_PAINTED = """async () => {
  const part = (selector) => document.querySelector(`#map ${selector}`);
  const start = performance.now();
  ACTION;
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""
WATCH_PAUSES = """window.pauses = [0];
new PerformanceObserver((tasks) => pauses.push(...tasks.getEntries().map((task) => task.duration)))
  .observe({ type: "longtask" });"""


def in_chromium(path):
    chromium = shutil.which("chromium") or sys.exit("chromium is not installed")
    flags = ["--no-first-run", *(f"--disable-{flag}" for flag in FLAGS.split())]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=flags, chromium_sandbox=os.geteuid() != 0
        )
        page = browser.new_page(viewport={"width": 1300, "height": 900})
        page.add_init_script(WATCH_PAUSES)
        start = time.perf_counter()
        page.goto(path.as_uri())
        yield "show the text and tables, seconds", time.perf_counter() - start, 3
        page.evaluate("document.querySelector('.chart').scrollIntoView({ block: 'nearest' })")
        page.wait_for_function("() => document.querySelector('.chart svg')")
        yield "draw the first chart, seconds from the start", time.perf_counter() - start, 3
        page.evaluate(UNTIL_PAINTED.replace("ACTION", ACTIONS["search"]))
        yield "load the page, seconds", time.perf_counter() - start, 3
        yield "the longest pause, ms", page.evaluate("Math.max(...pauses)"), 2000
        page.locator("#map input").fill("")
        page.locator("#map .stage").scroll_into_view_if_needed()
        for name, action in ACTIONS.items():
            yield f"{name}, ms", page.evaluate(UNTIL_PAINTED.replace("ACTION", action)), 500


with tempfile.TemporaryDirectory() as folder:
    spec, job, output = (Path(folder, name) for name in ("spec.yaml", "job.yaml", "report.html"))
    spec.write_text(json.dumps({"node": "dgx-h100", "gpus": 16384}))
    job.write_text(json.dumps(JOB))
    cost = run("report", spec, "--job", job, "--slow", "leaf204:7=0.5", "-o", output)
    written = [
        ("write the page, seconds", cost.seconds, 20),
        ("its size, MB", output.stat().st_size / 1e6, 15),
    ]
    report([*written, *in_chromium(output)])
