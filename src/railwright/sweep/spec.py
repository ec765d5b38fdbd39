"""The keys of a sweep file, and the names by which it reaches the keys of a spec or a job."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from functools import cache
from typing import Annotated, Any, TypeAlias, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from railwright.base.document import Amount, Count, CountOrZero, Keys, one_of, parsed_by
from railwright.base.errors import RailwrightError, quoted, unknown
from railwright.base.limits import MOST_RUNS
from railwright.base.units import parse_share, parse_size, parse_whole
from railwright.catalog.entries import Model, Positive
from railwright.collectives.algorithms.pattern import COLLECTIVES
from railwright.collectives.job import PLACEMENTS
from railwright.collectives.neighbours import parse_other_job
from railwright.collectives.options import CONGESTION_CONTROLS, MTUS, ROUTINGS
from railwright.design.spec import Spec
from railwright.records.flows import DEFAULT_PRIORITY
from railwright.training.spec import JobSpec

KeyPath: TypeAlias = tuple[str, ...]


_ALGORITHMS = ("ring", "tree", "nvls", "nvls-tree", "sharp", "nvls-sharp", "pat", "direct")
_SECTIONS = ("spec", "job", "run", "cost")
_OPTIONAL_PREFIXES: tuple[KeyPath, ...] = ((), *zip(_SECTIONS), ("spec", "backend"), ("job", "parallel"))
_SPELLINGS = {"qps": "queue_pairs", "with_job": "other_jobs", "algo": "algorithm", "fabric": "spec"}
NAMED_BY_BASE = ("node", "switch", "model")  # each is a name, or keys with that name as `base`


def _count_or_share(value: object) -> int | float:
    """Parse a count as an `int`, or a share as a `float`."""
    text = str(value).strip()
    if text.endswith("%") or text.startswith(("0.", "0,")) or (isinstance(value, float) and 0 < value < 1):
        return parse_share(text)
    if not text[:1].isdigit() or "." in text:
        raise RailwrightError(f"{quoted(value)} is neither a count, like 4, nor a share, like 1%.")
    return parse_whole(text)


def _collective(value: object) -> str:
    plain = re.sub("[-_ ]", "", str(value).lower().removesuffix("_perf"))
    for name in COLLECTIVES:
        if name.replace("_", "") == plain:
            return name
    raise unknown("collective", str(value), COLLECTIVES)


def _other_job(value: object) -> str:
    hosts, collective, priority = parse_other_job(str(value))
    return f"{hosts}:{collective}" if priority == DEFAULT_PRIORITY else f"{hosts}:{collective}:{priority}"


def _mtu(value: int) -> int:
    if value not in MTUS:
        raise ValueError(f"RDMA's MTU is one of {', '.join(map(str, MTUS))}, and not {value}.")
    return value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _seeds(value: Any) -> Any:
    if isinstance(value, list | tuple | range):
        return value
    with suppress(RailwrightError):
        if 1 <= (count := parse_whole(str(value))) <= MOST_RUNS:
            return range(count)
    raise ValueError(f"give a count from 1 to {MOST_RUNS:,}, or a list of seeds.")


def _distinct(seeds: tuple[int, ...]) -> tuple[int, ...]:
    seed, count = Counter(seeds).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{seed} is given twice.")
    return seeds


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Shares = dict[str, Annotated[float, parsed_by(parse_share)]]
Failing = Annotated[int | float, parsed_by(_count_or_share)]
Seeds = Annotated[
    tuple[Annotated[CountOrZero, Field(lt=2**32)], ...],
    Field(min_length=1),
    BeforeValidator(_seeds),
    AfterValidator(_distinct),
]


class RunSpec(Keys):
    """The options of `train` and `predict`, and the failures to draw at random."""

    hosts: Annotated[str, BeforeValidator(lambda v: ",".join(map(str, v)) if isinstance(v, list) else v)] = ""
    nodes: Count | None = None
    gpus_per_node: Count | None = None
    placement: Annotated[str, one_of("placement", *PLACEMENTS)] = "packed"
    routing: Annotated[str, one_of("routing", *ROUTINGS)] | None = None
    congestion_control: Annotated[str, one_of("congestion control", *CONGESTION_CONTROLS)] | None = None
    queue_pairs: Annotated[Count, Field(le=128)] = 1
    mtu: Annotated[Count, AfterValidator(_mtu)] = 4096
    retimers: Annotated[CountOrZero, Field(le=8)] = 0
    sharp: bool = False
    cross_nic: Annotated[CountOrZero, Field(le=2)] | None = None
    other_jobs: Annotated[tuple[Annotated[str, parsed_by(_other_job)], ...], BeforeValidator(_listed)] = ()
    search: bool = False
    collective: Annotated[str, parsed_by(_collective)] = "all_reduce"
    message_size: Annotated[int, parsed_by(parse_size)] = 2**33
    algorithm: Annotated[str, one_of("algorithm", *_ALGORITHMS)] | None = None
    fail_links: Failing = 0
    fail_host_links: Failing = 0
    fail_switches: Failing = 0
    fail_nodes: Failing = 0
    fail: Names = ()
    slow: Shares = Field(default_factory=dict)
    loss: Shares = Field(default_factory=dict)
    slow_gpu: Shares = Field(default_factory=dict)
    acs: Names = ()
    far_nics: Names = ()
    no_gdr: bool = False
    sockets: bool = False


class CostSpec(Keys):
    """How the network's price and power become a cost per token."""

    years: Annotated[Positive, Field(ge=0.01, le=100)] = 4
    kwh_price: Annotated[Amount, Field(le=1e9)] | None = None


class SweepSpec(Keys):
    """The top-level keys of a sweep file."""

    name: str | None = None
    spec: Any = None  # a file's name, or a spec's keys
    fabric: str | None = None
    node: str | None = None
    node_hosts: str | None = None
    job: Any = None  # likewise
    run: dict[str, Any] = Field(default_factory=dict)
    cost: dict[str, Any] = Field(default_factory=dict)
    vary: dict[str, Any] = Field(default_factory=dict)
    seeds: Seeds | None = None


def _paths_in(kind: Any, path: KeyPath) -> Iterator[KeyPath]:
    if isinstance(kind, type) and issubclass(kind, Keys):
        for name, field in kind.model_fields.items():
            yield (*path, name)
            yield from _paths_in(field.annotation, (*path, name))
    for inner in get_args(kind):
        yield from _paths_in(inner, path)


@cache
def _paths() -> tuple[KeyPath, ...]:
    found: list[KeyPath] = [*zip(_SECTIONS)]
    for section, kind in zip(_SECTIONS, (Spec, JobSpec, RunSpec, CostSpec), strict=True):
        found += _paths_in(kind, (section,))
    figures = [field.name for field in fields(Model) if field.name not in ("name", "sources")]
    return (*found, *(("job", "model", name) for name in ("base", *figures)))


@cache
def _names() -> dict[str, KeyPath]:
    """Every way to write a key. A short name that two keys share goes to the one whose prefix is first."""
    names: dict[str, KeyPath] = {}
    for start in _OPTIONAL_PREFIXES:
        for path in _paths():
            if path[: len(start)] == start and len(path) > len(start):
                names.setdefault(".".join(path[len(start) :]), path)
    return names


def find_key(name: object, within: KeyPath = ()) -> KeyPath | None:
    """The full path of a key, from any of its spellings. None if there is no such key."""
    *start, last = str(name).strip().lower().replace("-", "_").split(".")
    return _names().get(".".join((*within, *start, _SPELLINGS.get(last, last))))


def key_path(name: object, within: KeyPath = ()) -> KeyPath:
    """Like `find_key`, but an unknown key is refused. `switch` is short for `spec.backend.switch`."""
    if path := find_key(name, within):
        return path
    if within:
        raise unknown("key", str(name), [path[-1] for path in _paths() if path[:-1] == within])
    if name in ("seed", "seeds"):
        raise RailwrightError("seeds are not varied as a key. Give `seeds: 20` beside `vary`, or --seeds 20.")
    advice = "Name a key of the spec, the job or the run, like gpus, backend.switch, parallel.tp or routing."
    raise unknown("key", str(name), _names(), advice)


@cache
def is_section(path: KeyPath) -> bool:
    """Whether a mapping given for this key changes only the keys that it names."""
    return path[-1] not in NAMED_BY_BASE and any(other[:-1] == path for other in _paths())
