"""A sweep file, or a spec with keys to vary, as a list of points. Every mistake is refused here."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

from railwright.base.document import Document
from railwright.base.errors import RailwrightError
from railwright.base.files import PathLike, read_text
from railwright.design.spec import Spec
from railwright.sweep.failures import FAILING, conditions_of
from railwright.sweep.grid import (
    Axis,
    Change,
    Choice,
    Written,
    axes_in,
    changes_in,
    check_no_overlap,
    check_size,
)
from railwright.sweep.inputs import Job, Overlay, Reader, Site
from railwright.sweep.spec import CostSpec, RunSpec, Seeds, SweepSpec
from railwright.sweep.task import Task

Source: TypeAlias = PathLike | Mapping[str, Any]

_SWEEP_KEY = re.compile(r"""(?:^|[{,])[ \t]*["']?(?:vary|spec|fabric)["']? *:""", re.M)
_CIRCUMSTANCES = {  # keys of a run that are not choices of a buyer
    *FAILING,
    *("fail", "slow", "loss", "slow_gpu", "acs", "far_nics", "no_gdr", "sockets"),
    *("placement", "other_jobs", "hosts", "nodes", "gpus_per_node"),
}


@dataclass(frozen=True)
class Point:
    """One combination of the axes' values, ready to run."""

    labels: dict[str, str | int | float]  # by axis
    task: Task
    job: Job
    run: RunSpec
    cost: CostSpec
    design_name: str = ""
    scenario_name: str = ""


@dataclass(frozen=True)
class Plan:
    """All the points and seeds of a sweep."""

    name: str
    axes: tuple[str, ...]
    scenario_axes: tuple[str, ...]  # points that differ in these do not compete
    seeds: tuple[int, ...]
    points: tuple[Point, ...]


def plan_sweep(
    sweep: Source,
    job: Source | None = None,
    *,
    vary: Mapping[str, Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
    seeds: int | Sequence[int] | None = None,
    node: str | None = None,
    catalog: PathLike | None = None,
) -> Plan:
    """Read and check a sweep, and expand its axes into points. The arguments are those of `run_sweep`."""
    top, fabric = _read(sweep)
    if not {"spec", "fabric"} & set(top.value):
        for key in top.value:
            if key in Spec.model_fields and key not in SweepSpec.model_fields:
                raise top[key].refuse(f"{key} is a key of a spec. In a sweep file, those go under `spec:`.")
    spec = top.document.read(SweepSpec, top.value)
    axes = {axis.name: axis for axis in (axes_in(top["vary"]) if spec.vary else ())}
    axes |= {axis.name: axis for axis in axes_in(_given("--vary", vary or {}))}
    chosen = spec.seeds or () if seeds is None else Document("--seeds", {}).read(Seeds, seeds)
    check_size(list(axes.values()), len(chosen) or 1)
    constant = list(changes_in(_given("--set", fixed or {})))
    varied = [(a.name, [change for one in a.choices for change in one.changes]) for a in axes.values()]
    check_no_overlap([("--set", constant), *varied])

    if spec.spec is not None and spec.fabric is not None:
        raise top["fabric"].refuse("give a spec or a fabric, not both.")
    bases = {key: top[key] for key in ("spec", "job") if getattr(spec, key) is not None}
    bases |= {"spec": fabric or top["fabric"]} if fabric or spec.fabric else {}
    bases |= {"job": _given("job", job)} if job is not None else {}
    own = [c for key in ("run", "cost") if getattr(spec, key) for c in changes_in(top[key], (key,))]
    reader = Reader(node or spec.node, spec.node_hosts, catalog)
    maker = _PointMaker(top, reader, bases, [*own, *constant])
    grid = list(product(*(axis.choices for axis in axes.values())))
    points = tuple(maker.point(dict(zip(axes, choices, strict=True))) for choices in grid)
    _check_whole(top, points, bool(node or spec.node))
    has_job = bool(points[0].job.keys)
    scenarios = tuple(axis.name for axis in axes.values() if _is_scenario(axis, has_job))
    name = spec.name or ("sweep" if isinstance(sweep, Mapping) else Path(sweep).stem)
    named = (
        _named(point, list(zip(axes.values(), choices, strict=True)), scenarios)
        for point, choices in zip(points, grid, strict=True)
    )
    return Plan(name, tuple(axes), scenarios, tuple(chosen), tuple(named))


def _named(point: Point, choices: Sequence[tuple[Axis, Choice]], scenario_axes: Sequence[str]) -> Point:
    """The point, named by the settings in which it differs from the others."""
    varied = [(axis, choice) for axis, choice in choices if len(axis.choices) > 1]
    return replace(
        point,
        design_name=" / ".join(axis.words(one) for axis, one in varied if axis.name not in scenario_axes),
        scenario_name=", ".join(
            f"{axis.name}: {one.label}" for axis, one in varied if axis.name in scenario_axes
        ),
    )


def _given(name: str, value: Any) -> Written:
    return Written(value, Document(name, value if isinstance(value, Mapping) else {}))


def _read(sweep: Source) -> tuple[Written, Written | None]:
    """The sweep's keys. If a spec or a fabric was given instead, no keys and that spec or fabric."""
    if isinstance(sweep, Mapping):
        if {"vary", "spec", "fabric"} & set(sweep):
            return _given("sweep", dict(sweep)), None
        return _given("sweep", {}), _given("spec", sweep)
    try:
        text = read_text(sweep)
    except RailwrightError:
        text = None  # a saved fabric, an archive or a folder, or else `load_fabric` will say what is wrong
    if not (text and _SWEEP_KEY.search(text.content)):
        return _given(str(sweep), {}), _given(str(sweep), Path(sweep))
    document = Document.parse(text)
    return Written(document.data, document, (), Path(sweep).parent), None


class _PointMaker:
    """Makes points, and checks what several have in common only once."""

    def __init__(self, top: Written, reader: Reader, bases: dict[str, Written], common: list[Change]) -> None:
        self._top, self._bases, self._common = top, bases, common
        self._site, self._job = cache(reader.site), cache(reader.job)
        self._options = cache(self._checked)
        self._empty = Written({}, top.document, (), top.folder)

    def point(self, choices: Mapping[str, Choice]) -> Point:
        changes = [*self._common, *(change for choice in choices.values() for change in choice.changes)]
        bases = self._bases | {change.path[0]: change.to for change in changes if len(change.path) == 1}
        spec, job, run, cost = (
            tuple(change for change in changes if change.path[0] == section and len(change.path) > 1)
            for section in ("spec", "job", "run", "cost")
        )
        if "spec" not in bases and not spec:
            raise self._top.refuse("give a `spec`, as a file or as its keys, or a `fabric`.")
        if "job" not in bases and job and not any(change.path[1] == "model" for change in job):
            raise job[0].to.refuse(f"{'.'.join(job[0].path[1:])} is a key of a job, and there is no job.")
        site: Site = self._site(bases.get("spec") or self._empty, spec)
        work = (
            self._job(bases.get("job") or self._empty, job, site.catalog) if job or "job" in bases else Job()
        )
        options: RunSpec = self._options(RunSpec, run)
        if options.search and not work.keys:
            raise next(c for c in run if c.path[1] == "search").to.refuse("a search needs a job.")
        task = Task(site.hardware, work.keys, json.dumps({c.path[1]: c.to.plain() for c in run}))
        labels = {name: choice.label for name, choice in choices.items()}
        return Point(labels, task, work, options, self._options(CostSpec, cost))

    def _checked(self, kind: Any, changes: tuple[Change, ...]) -> Any:
        document = Overlay.of(self._empty, changes)
        checked = document.read(kind, document.data)
        for key in {"slow", "loss", "slow_gpu"} & set(document.data):
            with document.at(key):
                conditions_of(RunSpec(**{key: document.data[key]}))
        return checked


def _check_whole(top: Written, points: Sequence[Point], has_node: bool) -> None:
    if len({bool(point.job.keys) for point in points}) > 1:
        raise top.refuse("some points have a job and some have none. Give every point one.")
    if has_node and not any(point.task.hardware.saved for point in points):
        raise RailwrightError(
            f"{top.place('node')}: `node` says what is inside the hosts of a dump. A spec has its own."
        )


def _is_scenario(axis: Axis, has_job: bool) -> bool:
    """Whether an axis is not a design choice: it changes the workload, or only the circumstances."""
    measured: set[tuple[str, ...]] = {("job",), ("job", "model"), ("job", "seq_len")}
    if not has_job:
        measured = {("run", "collective"), ("run", "message_size"), ("spec", "nodes"), ("spec", "gpus")}
    return any(path[:2] in measured for path in axis.paths) or all(map(_is_circumstance, axis.paths))


def _is_circumstance(path: tuple[str, ...]) -> bool:
    if path[0] == "job":
        return path[-1] == "gpu_hour_price" or path[-1].endswith("_mtbf")
    return path[0] == "cost" or (path[0] == "run" and path[1] in _CIRCUMSTANCES)
