"""The status line and Ctrl-C, on a terminal, around work that never ends by itself."""

import os
import pty
import re
import select
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

PROGRAM = """
import fcntl, os, signal, sys, termios, time
signal.signal(signal.SIGHUP, signal.SIG_IGN)  # or the closing terminal would end any orphan
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
import click
from railwright.base.progress import tracked
from railwright.cli import main, schema, status
status._PATIENCE_S = 0.1

@click.command()
def work():
{work}

schema.command = work
sys.argv = ["railwright", "schema"]
main.run()
"""
KERNEL = """
    from numba import njit
    @njit("int64(int64)", nogil=True)
    def spin(x):
        while x:
            x = x * 3 % 7
        return x
    print("ready")
    spin(1)
"""
WRITING = """
    from railwright.base.outputs import writing
    with writing("out") as file:
        file.write(b"half")
        print("ready")
        time.sleep(600)
"""
WORKERS = """
    from railwright.base.pool import Pool
    pool = Pool(1)
    pool.submit(os.getpid).result()
    call = pool.submit(sum, range(2**62))  # which keeps the worker's own watch from running
    print("ready")
    call.result()
"""


class Terminal:
    def __init__(self, work, folder, stdout=None):
        self.near, far = pty.openpty()
        command = [sys.executable, "-c", PROGRAM.format(work=work)]
        streams = {"stdin": far, "stdout": stdout or far, "stderr": far}
        self.child = subprocess.Popen(command, cwd=folder, start_new_session=True, **streams)
        os.close(far)
        self.shown = ""

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        with suppress(ProcessLookupError):
            os.killpg(self.child.pid, 9)
        self.child.wait()
        os.close(self.near)

    def read(self, until=None):
        """Up to a pattern, or until every process has closed the terminal."""
        with suppress(OSError):
            while not (until and re.search(until, self.shown, re.DOTALL)):
                assert select.select([self.near], [], [], 60)[0], self.shown
                self.shown += os.read(self.near, 65536).decode()
        assert not until or re.search(until, self.shown, re.DOTALL)

    def screen(self):
        lines = []
        for written in self.shown.replace("^C", "").split("\n"):
            line = ""
            for piece in written.split("\r"):
                line = piece + line[len(piece) :]
            lines.append(line.rstrip())
        return list(filter(None, lines))


@pytest.mark.parametrize("work", [KERNEL, WRITING, WORKERS], ids=["kernel", "writing", "workers"])
def test_ctrl_c_stops_it_and_leaves_nothing(tmp_path, work):
    with Terminal(work, tmp_path) as terminal:
        terminal.read(r"ready.*0:\d\d  Working")
        workers = psutil.Process(terminal.child.pid).children()
        os.write(terminal.near, b"\x03")
        terminal.read()
        assert terminal.child.wait(60) == 130
        assert terminal.screen() == ["ready", "Interrupted."]
        assert list(tmp_path.iterdir()) == []
        assert bool(workers) == (work is WORKERS)


COUNTING = """
    for _ in tracked(range(3), "Counting"):
        time.sleep(0.5)
    click.echo("{}")
"""


def test_a_bar_shows_and_is_erased_before_the_result(tmp_path):
    with Terminal(COUNTING, tmp_path) as terminal:
        terminal.read()
        assert re.search(r"Counting  2/3  \[#{13}-{7}\]", terminal.shown)
        assert terminal.screen() == ["{}"]


def test_a_pipe_gets_only_the_result(tmp_path):
    with Terminal(COUNTING, tmp_path, subprocess.PIPE) as terminal:
        terminal.read()
        assert (terminal.child.communicate()[0], terminal.screen()) == (b"{}\n", [])
    program = PROGRAM.format(work=COUNTING).replace("fcntl.ioctl(0, termios.TIOCSCTTY, 0)", "")
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stderr == b""
