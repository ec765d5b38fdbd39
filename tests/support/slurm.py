"""The real slurmctld, on loopback, with its state in a folder of its own and no authentication service."""

import getpass
import ipaddress
import os
import socket
import subprocess
import time
from contextlib import contextmanager

from support.tools import require_tools, unavailable

_START_S = 30


@contextmanager
def controller(topology, nodes, folder):
    """Start slurmctld with these nodes, and give a function that runs one of Slurm's commands against it."""
    (daemon,) = require_tools("slurmctld")
    host = socket.gethostname()
    try:  # slurmctld listens on every address or on that of the machine's name
        local = ipaddress.ip_address(socket.gethostbyname(host)).is_loopback
    except OSError:
        local = False
    if not local:
        unavailable(f"{host} does not resolve to a loopback address, so slurmctld would listen on a network")
    folder.mkdir()
    environment = {"PATH": os.environ["PATH"], "SLURM_CONF": str(folder / "slurm.conf")}

    def run(command, *arguments):
        line = [*require_tools(command), *arguments]
        return subprocess.run(line, env=environment, cwd=folder, capture_output=True, text=True, timeout=30)

    with socket.socket() as no_slurmd:  # held, so that the nodes' address is nobody else's
        no_slurmd.bind(("127.0.0.1", 0))
        with socket.socket() as probe:
            probe.bind((socket.gethostbyname(host), 0))
            port = probe.getsockname()[1]
        settings = [
            "ClusterName=test",
            f"SlurmctldHost={host.partition('.')[0]}({socket.gethostbyname(host)})",
            f"SlurmctldPort={port}",
            f"SlurmdPort={no_slurmd.getsockname()[1]}",
            "CommunicationParameters=NoCtldInAddrAny,NoInAddrAny",
            f"SlurmUser={getpass.getuser()}",
            "AuthType=auth/none",
            "CredType=cred/none",
            "MailProg=/bin/true",
            f"StateSaveLocation={folder}",
            f"SlurmctldPidFile={folder}/pid",
            f"SlurmctldLogFile={folder}/log",
            "SelectType=select/cons_tres",
            "TopologyPlugin=topology/tree",
            *(f"NodeName={node} NodeAddr=127.0.0.1 State=DOWN" for node in nodes),
            "PartitionName=all Nodes=ALL Default=YES",
        ]
        (folder / "slurm.conf").write_text("\n".join(settings) + "\n")
        (folder / "topology.conf").write_text(topology)
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        process = subprocess.Popen([daemon, "-D", "-i"], env=environment, cwd=folder, **quiet)
        try:
            deadline = time.monotonic() + _START_S
            while not (folder / "log").exists() or "Running as primary" not in (folder / "log").read_text():
                assert process.poll() is None, (folder / "log").read_text()
                assert time.monotonic() < deadline, "slurmctld did not start"
                time.sleep(0.05)
            yield run
        finally:
            process.terminate()
            try:
                process.wait(_START_S)
            finally:
                process.kill()


def shown_topology(topology, nodes, folder):
    """What slurmctld makes of a topology.conf: each switch's level and nodes, and the daemon's log."""
    with controller(topology, nodes, folder) as run:
        shown = run("scontrol", "show", "topology")
        assert shown.returncode == 0, shown.stderr
        switches = {}
        for line in shown.stdout.splitlines():
            fields = dict(field.split("=") for field in line.split())
            names = run("scontrol", "show", "hostnames", fields["Nodes"]).stdout.split()
            switches[fields["SwitchName"]] = int(fields["Level"]), set(names)
    return switches, (folder / "log").read_text()
