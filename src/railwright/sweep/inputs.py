"""A point's spec, job and options, checked and with every file that they name read in."""

import json
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os.path import exists
from pathlib import Path
from typing import Any

from railwright.base.document import Document, Key, message_of
from railwright.base.errors import RailwrightError, at
from railwright.base.files import PathLike, Text, read_text
from railwright.base.termination import cleanup_on_termination
from railwright.catalog.sections import Catalog
from railwright.catalog.user import apply_overlay, catalog_of, read_catalog
from railwright.design.plan import groups_of
from railwright.design.spec import Spec, looks_like_spec
from railwright.fabric.store import save_fabric
from railwright.load import load_fabric
from railwright.sweep.grid import Change, Written
from railwright.sweep.spec import NAMED_BY_BASE
from railwright.sweep.task import Hardware, Plain
from railwright.training.spec import JobSpec, read_job

_OTHER_SIZE = {("nodes",): "gpus", ("gpus",): "nodes"}


@dataclass(frozen=True)
class Overlay(Document):
    """A spec or a job with changes applied. An error names the line that the value came from."""

    origins: Mapping[tuple[Key, ...], Written] = field(default_factory=dict)

    @classmethod
    def of(cls, base: Written, changes: Sequence[Change]) -> "Overlay":
        data: Plain = base.plain() or {}
        origins: dict[tuple[Key, ...], Written] = {(): base}
        for change in changes:
            data.pop(_OTHER_SIZE.get(change.path[1:], ""), None)  # type: ignore[arg-type]
        for change in sorted(changes, key=lambda change: len(change.path)):
            _put(data, change)
            origins[change.path[1:]] = change.to
        return cls(base.document.name, data, origins)

    def origin(self, *keys: Key) -> tuple[Written, tuple[Key, ...]]:
        """The source that supplied the value at `keys`, and the remaining keys within it."""
        depth = max(n for n in range(len(keys) + 1) if keys[:n] in self.origins)
        return self.origins[keys[:depth]], keys[depth:]

    def place(self, *keys: Key) -> str:
        written, rest = self.origin(*keys)
        return written.place(*rest)


def _put(data: Plain, change: Change) -> None:
    for key in change.path[1:-1]:
        inner = data.get(key)
        if not (inner is None or isinstance(inner, dict)):
            if key not in NAMED_BY_BASE:
                raise change.to.refuse(f"{key} is one word, so no key of it can be changed. Write its keys.")
            inner = {"base": inner}
        data[key] = inner or {}
        data = data[key]
    if (value := change.to.plain()) is None:
        data.pop(change.path[-1], None)
    else:
        data[change.path[-1]] = value


@dataclass(frozen=True, eq=False)
class Site:
    """The hardware of one point, and its catalogue."""

    hardware: Hardware
    catalog: Catalog  # in which a job's model is looked up


@dataclass(frozen=True)
class Job:
    """The training job of one point. Its `keys` are empty if the sweep has no job."""

    keys: str = ""  # as JSON
    gpu_hour_price: float | None = None
    notes: tuple[str, ...] = ()


class Reader:
    """Reads the files that a sweep names, each only once, so that every point sees the same content."""

    def __init__(self, node: str | None, node_hosts: str | None, catalog: PathLike | None) -> None:
        self._node, self._node_hosts, self._catalog_file = node, node_hosts, catalog
        self._user_catalog = read_catalog(catalog) if catalog is not None else None
        self._documents: dict[Path, Written] = {}
        self._bases: dict[Written, Written | Site] = {}
        self._catalogs: dict[str, Catalog] = {}

    def _path(self, named: Written) -> Path:
        if not isinstance(named.value, str | Path):
            raise named.refuse("expected the name of a file, or `key: value` lines.")
        path = named.folder / named.value
        if not exists(path) and named.keys:  # noqa: PTH110  (pathlib raises for a long name)
            raise named.refuse(f"there is no file {path}.")
        return path

    def keys(self, given: Written, read: Callable[[Path], Text] = read_text) -> Written:
        """Keys that are written in place, or those of the file named."""
        if isinstance(given.value, Mapping):
            return given
        if (path := self._path(given)) not in self._documents:
            document = Document.parse(read(path))
            self._documents[path] = Written(document.data, document, (), path.parent)
        return self._documents[path]

    def base(self, given: Written) -> Written | Site:
        """The keys of a spec, which can be changed, or a loaded fabric, which cannot."""
        if given not in self._bases:
            if isinstance(given.value, Mapping) or _is_spec(path := self._path(given)):
                self._bases[given] = self.keys(given)
            else:
                self._bases[given] = self._loaded(path)
        return self._bases[given]

    def _loaded(self, path: Path) -> Site:
        fabric = load_fabric(path, node=self._node, node_hosts=self._node_hosts, catalog=self._catalog_file)
        if not fabric.host_gpus.any():
            raise RailwrightError(
                f"{path} does not say what is inside its hosts. Name their type, as in --node dgx-h100 or "
                "`node: dgx-h100`."
            )
        with cleanup_on_termination(), tempfile.TemporaryDirectory() as folder:
            save_fabric(fabric, saved := Path(folder, "saved.fabric"))
            return Site(Hardware(saved=saved.read_bytes()), catalog_of(fabric))

    def site(self, given: Written, changes: Sequence[Change]) -> Site:
        if isinstance(base := self.base(given), Site):
            if changes:
                change = changes[0]
                advice = "run.nodes sizes the job" if change.path[1:] in _OTHER_SIZE else "Give a spec"
                raise change.to.refuse(
                    f"{given.value} is built already, so its {'.'.join(change.path[1:])} cannot change. "
                    f"{advice}."
                )
            return base
        spec = Overlay.of(base, changes)
        data = dict(spec.data)
        catalog = self._catalog(spec, data)
        _check_names(spec, catalog)
        return Site(
            Hardware(json.dumps(data), self._user_catalog.content if self._user_catalog else ""), catalog
        )

    def _catalog(self, spec: Overlay, data: Plain) -> Catalog:
        """Puts the content of the spec's catalogue into `data`, in place of its name."""
        own = None
        if data.get("catalog") is not None:
            holder, rest = spec.origin("catalog")
            own = self.keys(holder["catalog"] if rest else holder, read_catalog)
            data["catalog"] = own.plain()
        if (key := json.dumps(data.get("catalog"))) not in self._catalogs:
            self._catalogs[key] = catalog = Catalog()
            if own:
                apply_overlay(catalog, own.document, own.value, *own.keys)
            if self._user_catalog:
                apply_overlay(catalog, document := Document.parse(self._user_catalog), document.data)
        return self._catalogs[key]

    def job(self, given: Written, changes: Sequence[Change], catalog: Catalog) -> Job:
        """Check a job with its changes. Its model is stored as figures, as it may come from a config.json."""
        job = Overlay.of(self.keys(given), changes)
        spec = job.read(JobSpec, job.data)
        model = dict(spec.model) if isinstance(spec.model, Mapping) else {"base": spec.model}
        if (name := model.get("base")) and not catalog.models.get(str(name)):
            path = job.origin("model", "base")[0].folder / str(name)
            model["base"] = str(path) if exists(path) else name  # noqa: PTH110
        try:
            workload = read_job({**job.data, "model": model}, catalog)
        except RailwrightError as error:
            with at(job.place("model")):
                raise RailwrightError(message_of(error)) from None
        figures = {key: value for key, value in vars(workload.model).items() if key != "sources"}
        return Job(json.dumps({**job.data, "model": figures}), spec.gpu_hour_price, workload.notes)


def _is_spec(path: Path) -> bool:
    """Whether the file is a spec. `load_fabric` reads any other file, or says what is wrong with it."""
    try:
        text = read_text(path)
        keys = set(Document.parse(text).data) if looks_like_spec(text) else set()
    except RailwrightError:
        return False
    return bool(keys & {"node", "reference"} or (keys and keys <= set(Spec.model_fields)))


def _check_names(document: Overlay, catalog: Catalog) -> None:
    """Refuse an unknown key, type or name. Parts that do not go together only make an impossible row."""
    data: dict[str, Any] = dict(document.data)
    if data.get("reference") is not None:
        with document.at("reference"):
            start = catalog.references[str(data["reference"])].spec
        data = {"node": None if data.get("groups") else start["node"]} | {
            key: value for key, value in data.items() if value is not None
        }
    spec = document.read(Spec, data)
    for place, group in groups_of(document, spec):
        with document.at(*place, "node", "base"):
            catalog.nodes[group.node.base]
    for keys, name in (
        (("backend", "switch", "base"), spec.backend.switch and spec.backend.switch.base),
        (("frontend", "switch", "base"), spec.frontend.switch.base),
        (("out_of_band", "switch"), spec.out_of_band.switch),
        (("out_of_band", "spine"), spec.out_of_band.spine),
    ):
        if name:
            with document.at(*keys):
                catalog.switches[name]
