"""The catalogue: one section a file, each read when it is first needed."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

from railwright.base.document import plain_name
from railwright.base.errors import unknown
from railwright.catalog import entries
from railwright.catalog.built_in import section_document
from railwright.catalog.entries import Entry, Source
from railwright.catalog.prices import Prices

E = TypeVar("E", bound=Entry)


@cache
def _built_in_entries(section: str, kind: Any) -> dict[str, Any]:
    document = section_document(section)
    named = {name: {**data, "name": name} for name, data in document.data.items()}
    return document.read(dict[str, kind], named)


class Section(Generic[E]):
    """The entries of one kind, by name."""

    def __init__(self, name: str, singular: str, kind: type[E]) -> None:
        self.name, self.singular, self.kind = name, singular, kind

    @cached_property
    def _entries(self) -> dict[str, E]:
        return dict(_built_in_entries(self.name, self.kind))  # type: ignore[arg-type]

    def put(self, entry: E) -> None:
        self._entries[entry.name] = entry

    def __iter__(self) -> Iterator[E]:
        return iter(self._entries.values())

    def get(self, name: str) -> E | None:
        return self._entries.get(plain_name(name))

    def __getitem__(self, name: str) -> E:
        if entry := self.get(name):
            return entry
        raise unknown(self.singular, name, self._entries, f"`railwright catalog {self.name}` lists them all.")


class Catalog:
    """All sections, and a user's prices."""

    def __init__(self) -> None:
        self.nodes = Section("nodes", "node", entries.Node)
        self.gpus = Section("gpus", "GPU", entries.Gpu)
        self.cpus = Section("cpus", "CPU", entries.Cpu)
        self.nics = Section("nics", "NIC", entries.Nic)
        self.switches = Section("switches", "switch", entries.Switch)
        self.scale_up = Section("scale-up", "scale-up network", entries.ScaleUp)
        self.gateways = Section("gateways", "gateway", entries.Gateway)
        self.media = Section("media", "medium", entries.Medium)
        self.products = Section("products", "product", entries.Product)
        self.references = Section("references", "reference", entries.Reference)
        self.rates = Section("rates", "link speed", entries.Rate)
        self.buses = Section("buses", "bus", entries.Bus)
        self.transports = Section("transports", "transport", entries.Transport)
        self.congestion_controls = Section(
            "congestion-controls", "congestion control", entries.CongestionControl
        )
        self.protocols = Section("protocols", "protocol", entries.Protocol)
        self.architectures = Section("architectures", "architecture", entries.Architecture)
        self.tuners = Section("tuners", "tuner", entries.Tuner)
        self.tuning = Section("tuning", "tuning", entries.Tuning)
        self.data_paths = Section("data-paths", "data path", entries.DataPath)
        self.exchanges = Section("exchanges", "exchange library", entries.Exchange)
        self.kernels = Section("kernels", "architecture", entries.Kernels)
        self.frameworks = Section("frameworks", "framework", entries.Framework)
        self.models = Section("models", "model", entries.Model)
        self.accuracy = Section("accuracy", "kind of prediction", entries.MeasuredErrors)
        self.prices = Prices()
        self.own_constants: list[Entry] = []

    @property
    def sections(self) -> list[Section[Any]]:
        return [value for value in vars(self).values() if isinstance(value, Section)]

    @cached_property
    def sources(self) -> dict[str, Source]:
        document = section_document("sources")
        return document.read(dict[str, Source], document.data)

    def lane_rates_gbps(self) -> dict[str, float]:
        """By the name that tools print, such as NDR."""
        return {rate.name.upper(): rate.lane_gbps for rate in self.rates}

    def key(self, entry: Entry) -> str:
        """An entry's key in `Fabric.parts`, such as `switches/qm9700`."""
        section = next(section for section in self.sections if section.kind is type(entry))
        return f"{section.name}/{entry.name}"

    def cited(self, entry: Entry) -> dict[str, Any]:
        """An entry as plain data with the source of each figure, as `Fabric.parts` and `--json` give it."""
        figures = entry.figures()
        sources = {
            figure: vars(self.sources.get(key) or Source("user", key))
            for key, given in entry.sources.items()
            for figure in given
            if figure in figures
        }
        return {"name": entry.name, "title": entry.title, "figures": figures, "sources": sources}

    def parts(self, *used: Entry) -> dict[str, dict[str, Any]]:
        return {self.key(entry): self.cited(entry) for entry in used}

    def users_own(self) -> dict[str, dict[str, Any]]:
        """The prices, and what the user changed of the models' constants, for a fabric to carry."""
        return self.prices.as_parts() | self.parts(*self.own_constants)

    def node_parts(self, node: entries.Node) -> dict[str, dict[str, Any]]:
        """A node's entry, and those that say what is inside it."""
        gpu = self.gpus[node.gpu]
        buses = [self.buses[name] for name in (node.pcie, gpu.nvlink, node.c2c) if name]
        architecture, scale_up = self.architectures[gpu.architecture], self.scale_up[node.scale_up]
        return self.parts(node, gpu, architecture, self.cpus[node.cpu], scale_up, *buses)

    def find(self, name: str) -> list[tuple[Section[Any], list[Entry]]]:
        """The whole catalogue for no name, else the section or the entry that has it."""
        found = []
        for section in self.sections:
            if plain_name(name) in ("", section.name):
                found.append((section, list(section)))
            elif entry := section.get(name):
                found.append((section, [entry]))
        if not found:
            names = [section.name for section in self.sections]
            known = names + [entry.name for section in self.sections for entry in section]
            raise unknown("section or entry", name, known, f"The sections are {', '.join(names)}.")
        return found


@cache
def built_in_catalog() -> Catalog:
    """The catalogue without a user's changes. It is shared, so nothing may be put into it."""
    return Catalog()
