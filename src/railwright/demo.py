"""The demo: a job is slow on a generated cluster, the doctor finds the cable, and a repair wins it back."""

import hashlib
import io
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

import numpy as np

from railwright.base.errors import RailwrightError
from railwright.base.files import PathLike, is_folder
from railwright.base.outputs import reserve, write_files, writing
from railwright.collectives.predict import predict
from railwright.collectives.result import Prediction
from railwright.design.bill import Bill, bill_of_materials
from railwright.design.build import design_fabric
from railwright.doctor.diagnose import diagnose
from railwright.doctor.result import Diagnosis
from railwright.exports.export import export
from railwright.fabric.lookup import links_named
from railwright.fabric.model import Fabric
from railwright.fabric.summary import Summary, summarize
from railwright.load import load_fabric
from railwright.report.report import write_report
from railwright.training.result import Training
from railwright.training.train import train
from railwright.verify.verify import Verification, verify_cabling

_CHECKSUMS = ".railwright-demo.sha256"  # of the files that the last demo in a folder wrote
_NODE = "dgx-h100"
_SPEC = {"name": "demo-pod", "node": _NODE, "nodes": 128}
_JOB = """# FSDP across hosts gathers the weights over the network in every step.
model: llama3-70b
seq_len: 8192
global_batch: 512
parallel: {tp: 4}
zero_stage: fsdp
"""
_CROSSED, _UNPLUGGED, _HALF_WIDTH = ("gpu012 mlx5_3", "gpu012 mlx5_4"), "leaf007:41", "gpu071 mlx5_5"


@dataclass(frozen=True)
class Story:
    """The result of each step of the demo."""

    summary: Summary
    bill: Bill
    prediction: Prediction  # of the cluster as designed
    training: Training  # on the cluster as designed
    training_before_repair: Training  # with the faults in the evidence, as the report has it
    verification: Verification
    diagnosis: Diagnosis
    diagnosis_after_repair: Diagnosis  # of the cluster with its half-width link repaired, and nothing else
    training_after_repair: Training
    report: str
    fabric: Fabric  # as designed


def run_demo(folder: PathLike) -> Story:
    """Run the demo. Its files stay in `folder` with the examples, to try the other commands on."""
    spec, job, evidence, repaired, report = (
        Path(folder, name) for name in ("pod.yaml", "job.yaml", "evidence", "repaired", "report.html")
    )
    plan = design_fabric(_SPEC)
    miscabled = _miscabled(plan)
    contents = {
        spec: "".join(f"{key}: {value}\n" for key, value in _SPEC.items()).encode(),
        job: _JOB.encode(),
        **_evidence(_with_half_width_link(miscabled), evidence),
        **_evidence(miscabled, repaired),
        **{Path(folder, one.name): one.read_bytes() for one in (files("railwright") / "examples").iterdir()},
    }
    _refuse_foreign_files(Path(folder), contents, report)
    for bundle in (evidence, repaired):
        bundle.mkdir(parents=True, exist_ok=True)
    reserve(report)
    write_files({str(path): content for path, content in contents.items()})

    verification = verify_cabling(plan, evidence / "ibnetdiscover.txt")
    diagnosis = diagnose(evidence, fabric=plan, job=job)
    assert diagnosis.workings.with_harmful
    faulty = diagnosis.workings.with_harmful.faulty
    write_report(plan, report, job=job, evidence=evidence, diagnosis=diagnosis)
    with writing(Path(folder, _CHECKSUMS)) as file:
        file.write(b"\n".join(_checksum(path) for path in (*contents, report)))
    return Story(
        summary=summarize(plan),
        bill=bill_of_materials(plan),
        prediction=predict(plan, "all_reduce", sizes="8G"),
        training=train(plan, job),
        training_before_repair=train(faulty.fabric, job, **{**faulty.options, "conditions": faulty.health}),
        verification=verification,
        diagnosis=diagnosis,
        diagnosis_after_repair=diagnose(repaired, fabric=plan, job=job),
        training_after_repair=train(load_fabric(repaired / "ibnetdiscover.txt", node=_NODE), job),
        report=str(report),
        fabric=plan,
    )


def _refuse_foreign_files(folder: Path, contents: dict[Path, bytes], report: Path) -> None:
    """The folder is empty or an earlier demo's, and each file to be replaced is as a demo wrote it."""
    existing = [path for path in (*contents, report) if path.exists()]
    record = folder / _CHECKSUMS
    if is_folder(folder) and any(folder.iterdir()) and not (existing or record.exists()):
        raise RailwrightError(
            f"{folder}: it holds files that are not the demo's. Give another folder with -o."
        )
    recorded = record.read_bytes().splitlines() if record.is_file() else []
    for path in existing:
        if not (path.is_file() and (_checksum(path) in recorded or path.read_bytes() == contents.get(path))):
            raise RailwrightError(
                f"{path}: this is not the demo's file, or it was edited. Move it, or give another folder "
                "with -o."
            )


def _checksum(path: Path) -> bytes:
    return f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}".encode()


def _miscabled(plan: Fabric) -> Fabric:
    """The plan with two cables of a host crossed, and one uplink of a leaf not plugged in."""
    devices = plan.ports.device.copy()
    adapters = [plan.devices.name.tolist().index(name) for name in _CROSSED]
    for adapter, other in (adapters, adapters[::-1]):
        devices[plan.ports.device == adapter] = other
    is_plugged = np.ones(len(plan.links), dtype=bool)
    is_plugged[links_named(plan, _UNPLUGGED)] = False
    ports = replace(plan.ports, device=devices).take(np.repeat(is_plugged, 2))
    return replace(plan, ports=ports, links=plan.links.take(is_plugged))


def _with_half_width_link(fabric: Fabric) -> Fabric:
    """The fabric with one host's link up on two lanes of four, as a bad lane leaves it."""
    lanes, rates = fabric.links.lanes.copy(), fabric.links.rate_gbps.copy()
    link = links_named(fabric, _HALF_WIDTH)
    lanes[link], rates[link] = lanes[link] // 2, rates[link] / 2
    return replace(fabric, links=replace(fabric.links, lanes=lanes, rate_gbps=rates))


def _evidence(fabric: Fabric, bundle: Path) -> dict[Path, bytes]:
    """What ibnetdiscover would print on a fabric, and a line of the job's NCCL log from each host."""
    dump = io.BytesIO()
    export(fabric, "ibnetdiscover", dump)
    line = "4121:4188 [0] NCCL INFO Channel 00/0 : 8[0] -> 0[0] [receive] via NET/IB/0/GDRDMA"
    log = "".join(f"{host}:{line}\n" for host in fabric.hosts.name.tolist())
    return {bundle / "ibnetdiscover.txt": dump.getvalue(), bundle / "nccl.log": log.encode()}
