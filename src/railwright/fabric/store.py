"""The `.fabric` file: a zip of a JSON manifest and one `.npy` array per column. No pickle.

A text column is a JSON list of its distinct values beside an array of positions in that list.
A column that a file lacks reads as unknown, so adding one needs no migration.
`stored_names` declares what each table, column and field is called in the file.
"""

import io
import json
import zipfile
import zlib
from dataclasses import fields
from typing import Any, Literal

import numpy as np
from pydantic import TypeAdapter

from railwright.base.errors import RailwrightError, at
from railwright.base.files import ZIP_MAGIC, PathLike
from railwright.base.limits import LARGEST_FABRIC_BYTES
from railwright.base.notes import Note, NoteCode, code_of
from railwright.base.outputs import writing
from railwright.fabric.model import Fabric, writable
from railwright.fabric.routes import Lanes, Routes
from railwright.fabric.stored_names import ATTRIBUTES, NODE_LINK, NODE_TOPOLOGY, PANEL, TABLES, Attributes

FORMAT = "railwright-fabric"
FORMAT_VERSION = 1

_MANIFEST = "manifest.json"
# How the notes begin in a file that was saved without their codes.
_UNCODED_NOTES = {"Node type: ": NoteCode.NODE_TYPE, "Inside ": NoteCode.NODE_TOPOLOGY}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_CONTENT_ERRORS = (LookupError, ValueError, TypeError)
_ROUTE_ROWS = ("switches", "switch_lids", "port_lids", "known", "failed", "tops")  # stored names of `Routes`


def save_fabric(fabric: Fabric, path: PathLike) -> None:
    """Write a `.fabric` file, whole or not at all. The same fabric always gives the same bytes."""
    tables = {name: getattr(fabric, name) for name in TABLES}
    routes = fabric.routes
    manifest = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "rows": {name: len(table) for name, table in tables.items()},
        "routes": routes and {"engine": routes.engine, "lanes": routes.lanes and routes.lanes.rule},
        **_stored_attributes(fabric),
    }
    with writing(path) as file, zipfile.ZipFile(file, "w") as archive:

        def add(name: str, content: bytes | str) -> None:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)

        add(_MANIFEST, json.dumps(manifest, indent=1))
        for table, stored in TABLES.items():
            for name, values in stored.to_stored(tables[table].columns()).items():
                if values.dtype == object:
                    distinct: dict[str, int] = {}
                    values = np.array([distinct.setdefault(v, len(distinct)) for v in values], np.uint32)
                    add(f"{table}/{name}.json", json.dumps(list(distinct)))
                add(f"{table}/{name}.npy", _array_bytes(values))
        if routes:
            for name, values in _route_arrays(routes).items():
                add(f"routes/{name}.npy", _array_bytes(values))


def _stored_attributes(fabric: Fabric) -> dict[str, Any]:
    attributes = Attributes(**{f.name: writable(getattr(fabric, f.name)) for f in fields(Attributes)})
    stored = ATTRIBUTES.to_stored(TypeAdapter(Attributes).dump_python(attributes, mode="json"))
    stored["panels"] = list(map(PANEL.to_stored, stored["panels"]))
    stored["insides"] = list(map(NODE_TOPOLOGY.to_stored, stored["insides"]))
    for topology in stored["insides"]:
        topology["links"] = list(map(NODE_LINK.to_stored, topology["links"]))
    return stored | {"note_codes": list(map(code_of, fabric.notes))}


def _route_arrays(routes: Routes) -> dict[str, np.ndarray]:
    arrays = {name: getattr(routes, name).astype(np.int32) for name in _ROUTE_ROWS}
    arrays["tables"] = routes.tables.astype(np.uint8, copy=False).ravel()
    if routes.lanes:
        arrays |= {"lane_group": routes.lanes.group, "lane_mark": routes.lanes.mark}
    return arrays


def _array_bytes(values: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.save(file, values, allow_pickle=False)
    return file.getvalue()


def is_fabric_file(content: bytes) -> bool:
    """Whether content is a `.fabric` file, even one that is cut short: its manifest comes first."""
    return content.startswith(ZIP_MAGIC) and content[30:].startswith(_MANIFEST.encode())


def parse_fabric(content: bytes, name: str) -> Fabric:
    """The fabric in a `.fabric` file's content."""
    with at(name):
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                manifest = _read_manifest(archive)
                attributes = _read_attributes(manifest)
                tables = {name: _read_table(archive, name, manifest["rows"][name]) for name in TABLES}
                routes = manifest["routes"] and _read_routes(archive, manifest["routes"])
        except (*_ZIP_ERRORS, *_CONTENT_ERRORS):
            raise RailwrightError(
                "the .fabric file is damaged or cut short. Copy or build it again."
            ) from None
        return Fabric(**attributes, **tables, routes=routes)


def _read_manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    if sum(member.file_size for member in archive.infolist()) > LARGEST_FABRIC_BYTES:
        raise RailwrightError(f"it unpacks to more than the limit of {LARGEST_FABRIC_BYTES >> 30} GiB.")
    manifest = json.loads(archive.read(_MANIFEST)) if _MANIFEST in archive.namelist() else None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise RailwrightError("this is a zip archive, but not a .fabric file.")
    if manifest["version"] > FORMAT_VERSION:
        raise RailwrightError(
            f"a newer railwright saved this file, in format version {manifest['version']}, "
            f"and this one reads up to version {FORMAT_VERSION}. Upgrade railwright."
        )
    for member in archive.infolist():
        archive.open(member).close()  # a garbled name would otherwise pass for a column left out
    return manifest


def _read_attributes(manifest: dict[str, Any]) -> dict[str, Any]:
    topologies = [
        NODE_TOPOLOGY.from_stored(one | {"links": list(map(NODE_LINK.from_stored, one["links"]))})
        for one in manifest["insides"]
    ]
    nested = {"insides": topologies, "panels": list(map(PANEL.from_stored, manifest["panels"]))}
    attributes = TypeAdapter(Attributes).validate_python(ATTRIBUTES.from_stored(manifest | nested))
    codes = manifest.get("note_codes") or list(map(_code_by_opening, attributes.notes))
    known = {code.value: code for code in NoteCode}  # a newer version may have more
    notes = (Note(text, known.get(code or "")) for text, code in zip(attributes.notes, codes, strict=True))
    return vars(attributes) | {"notes": tuple(notes)}


def _code_by_opening(note: str) -> NoteCode | None:
    return next((code for opening, code in _UNCODED_NOTES.items() if note.startswith(opening)), None)


def _read_table(archive: zipfile.ZipFile, table: str, rows: int) -> Any:
    stored, columns = TABLES[table], {}
    dtypes = {spec.name: spec.metadata["dtype"] for spec in fields(stored.kind)}
    for name, column in stored.field_names().items():
        stem = f"{table}/{name}"
        if f"{stem}.npy" not in archive.namelist():
            continue
        values = _read_array(archive.read(f"{stem}.npy"), rows)
        if dtypes[column].hasobject:
            texts = TypeAdapter(list[str]).validate_python(json.loads(archive.read(f"{stem}.json")))
            values = np.array(texts, object)[values]
        columns[column] = values.astype(dtypes[column], casting="safe")
    if not columns:
        raise KeyError(table)
    return stored.kind.of(rows, **columns)


def _read_routes(archive: zipfile.ZipFile, about: dict[str, Any]) -> Routes:
    def array(name: str, dtype: type = np.int32, casting: Literal["safe", "unsafe"] = "safe") -> np.ndarray:
        return _read_array(archive.read(f"routes/{name}.npy")).astype(dtype, casting=casting, copy=False)

    switches, tables, lanes = array("switches"), np.zeros((0, 1), np.uint8), None
    if len(switches):
        tables = array("tables", np.uint8).reshape(len(switches), -1)
    if about["lanes"]:
        group, mark = array("lane_group", np.int8, "unsafe"), array("lane_mark", np.int8, "unsafe")
        lanes = Lanes(about["lanes"], group, mark)
    rows = {name: array(name) for name in _ROUTE_ROWS}
    return Routes(engine=str(about["engine"]), tables=tables, lanes=lanes, **rows)


def _read_array(content: bytes, rows: int | None = None) -> np.ndarray:
    """Unlike `numpy.load`, this never allocates what a damaged header claims."""
    file = io.BytesIO(content)
    np.lib.format.read_magic(file)
    _, _, dtype = np.lib.format.read_array_header_1_0(file)
    values = np.frombuffer(content, dtype, offset=file.tell())
    if rows not in (None, len(values)):
        raise ValueError("wrong length")
    return values
