"""Any `FABRIC` argument to a `Fabric`: a saved file, a spec, a dump or a plan, told by content.

The sheets that go with a fabric, of flows and of names, are loaded here too.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from railwright.base.collector import paused_collector
from railwright.base.errors import RailwrightError, at
from railwright.base.files import (
    PathLike,
    Text,
    decode_document,
    decode_output,
    is_archive,
    is_folder,
    read_bytes,
)
from railwright.base.limits import LARGEST_DOCUMENT_CHARACTERS
from railwright.base.yaml_text import too_long_for_yaml
from railwright.catalog.prices import Prices
from railwright.catalog.sections import Catalog
from railwright.catalog.user import catalog_of, laid_over, load_catalog
from railwright.fabric.model import Fabric
from railwright.fabric.store import is_fabric_file, parse_fabric

if TYPE_CHECKING:
    from railwright.records.collected import Collected
    from railwright.records.flows import FlowRow
    from railwright.records.plans import Aliases
    from railwright.snapshot.model import Snapshot

_SURE_SPEC = re.compile(r"""(?:^|[{,])[ \t]*["']?(?:reference["']? *:|node["']? *: *["'{\w\n])""", re.M)
_LARGEST_SPEC_BYTES = 4 * LARGEST_DOCUMENT_CHARACTERS  # of up to four bytes each


def load_fabric(
    path: PathLike,
    *,
    node: str | None = None,
    node_hosts: str | Iterable[str] | None = None,
    catalog: PathLike | None = None,
) -> Fabric:
    """Read a `.fabric` file, a design spec, a cabling plan, or tools' output in a file, folder or archive.

    A dump does not say what is inside a host: `node` names a catalogue entry that does. It applies to
    `node_hosts`, by default the hosts that are cabled like GPU nodes.
    `catalog` is a file of the user's own parts and prices.
    """
    return load_observed(path, node, node_hosts, catalog)[0]


def load_with_evidence(
    given: Fabric | PathLike, evidence: Sequence[PathLike], node: str | None, catalog_file: PathLike | None
) -> tuple[Fabric, "Snapshot"]:
    """A fabric, and a snapshot of the tools' output in its path and in `evidence`. Each file is read once."""
    from railwright.readers.evidence import read_paths
    from railwright.records.reading import Readings
    from railwright.snapshot.model import Snapshot

    if not isinstance(given, Fabric):
        fabric, snapshot = load_observed(given, node, None, catalog_file)
        own = snapshot.readings if snapshot else Readings()
    elif node or catalog_file:
        raise RailwrightError("`node` and `catalog` apply to a path. Give them to `load_fabric` instead.")
    else:
        fabric, own = given, Readings()
    more = read_paths(evidence)
    readings = Readings(own.found + more.found, own.skipped + more.skipped, own.unread + more.unread)
    return fabric, Snapshot(readings, catalog_of(fabric))


def load_observed(
    path: PathLike,
    node: str | None = None,
    node_hosts: str | Iterable[str] | None = None,
    catalog_file: PathLike | None = None,
    is_host: Mapping[str, bool] | None = None,
) -> "tuple[Fabric, Snapshot | None]":
    """The fabric, and the snapshot that it came from if the path holds tools' output.

    `is_host` helps to read a plan that does not say which of its names are hosts.
    """
    catalog = load_catalog(catalog_file)
    content = None if is_folder(path) else read_bytes(path)
    spec = content if content and not is_archive(content) and len(content) <= _LARGEST_SPEC_BYTES else b""
    fabric = None
    if content and is_fabric_file(content):
        fabric = parse_fabric(content, str(path))
    elif spec and _SURE_SPEC.search(decode_output(spec, str(path)).content):
        fabric = _designed(spec, path, catalog_file)
    if fabric is None:
        from railwright.readers.evidence import UnknownFormat

        try:
            return _imported([path], content, node, node_hosts, catalog, is_host)
        except UnknownFormat as error:
            if content and _is_overlong_spec(content):
                raise too_long_for_yaml(str(path)) from None
            if not spec or not (fabric := _designed(spec, path, catalog_file)):
                raise RailwrightError(
                    f"{path}: this is not a .fabric file, a design spec, a cabling plan or a dump of the "
                    f"wiring. `railwright inspect --formats` lists what is read. {error.columns}".rstrip()
                ) from None
    if node is not None:
        from railwright.snapshot.wiring.equip import equip

        fabric = equip(fabric, catalog.nodes[node], catalog, node_hosts)
    return with_own_parts(fabric, catalog), None


def _is_overlong_spec(content: bytes) -> bool:
    start = content[:1000].decode(errors="replace")
    return len(content) > _LARGEST_SPEC_BYTES and bool(_SURE_SPEC.search(start))


def import_fabric(
    *paths: PathLike,
    node: str | None = None,
    node_hosts: str | Iterable[str] | None = None,
    catalog: PathLike | None = None,
) -> Fabric:
    """Merge files, folders and archives of saved output into one fabric. The options are `load_fabric`'s."""
    if not paths:
        raise RailwrightError("there is no file to import.")
    return _imported(paths, None, node, node_hosts, load_catalog(catalog))[0]


def load_flows(path: PathLike) -> "tuple[list[FlowRow], list[str]]":
    """The flows in a sheet, and notes on what was not used."""
    from railwright.readers.flow_sheet import read_flows

    return read_flows(path)


def load_name_map(path: PathLike) -> "tuple[Aliases, list[str]]":
    """A name map, and notes on what was not used."""
    from railwright.readers.name_sheet import read_aliases

    return read_aliases(path)


# The designer and the parsers are each imported only for their own input, which halves the start-up.
def _designed(content: bytes, path: PathLike, catalog_file: PathLike | None) -> Fabric | None:
    from railwright.base.document import Document
    from railwright.design.build import build
    from railwright.design.spec import looks_like_spec

    if not looks_like_spec(decode_output(content, str(path))):
        return None
    return build(Document.parse(decode_document(content, str(path))), catalog_file)


def _imported(
    paths: Sequence[PathLike],
    content: bytes | None,
    node: str | None,
    node_hosts: str | Iterable[str] | None,
    catalog: Catalog,
    is_host: Mapping[str, bool] | None = None,
) -> "tuple[Fabric, Snapshot]":
    name = Path(Path(paths[0]).resolve().name.removesuffix(".gz").removesuffix(".tar")).stem or "fabric"
    base = None if node is None else catalog.nodes[node]
    with paused_collector():
        from railwright.readers.evidence import read_paths
        from railwright.snapshot.model import Snapshot

        snapshot = Snapshot(read_paths(paths, content), catalog, base)
        fabric = snapshot.fabric(name, node_hosts, is_host)
    return with_own_parts(fabric, catalog), snapshot


def with_own_parts(fabric: Fabric, catalog: Catalog) -> Fabric:
    """The fabric with the constants and prices of the user's own catalogue."""
    own = catalog.parts(*catalog.own_constants)
    own = {key: laid_over(part, fabric.parts.get(key, {})) for key, part in own.items()}
    if catalog.prices.by_part:
        with at("--catalog"):
            own |= Prices.from_parts(fabric.parts).under(catalog.prices).as_parts()
    return replace(fabric, parts={**fabric.parts, **own}) if own else fabric


def load_manifest(text: str) -> "Collected | None":
    """The manifest that the collector printed, if it printed one."""
    from railwright.readers.hosts import collected
    from railwright.readers.reading import read
    from railwright.records.collected import Collected

    found = read(Text("manifest", text), formats=[collected.FORMAT]).of(Collected)
    return found[0].data if found else None
