"""What a worker is sent, and what it answers. A task holds content, and never the name of a file."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

Plain: TypeAlias = dict[str, Any]


@cache
def code_version() -> str:
    """A version that changes with any edit of the source or the catalogue.

    It includes NumPy's version, as its random streams may change between releases.
    """
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted((*package.rglob("*.py"), *package.rglob("*.yaml")), key=Path.as_posix):
        digest.update(path.relative_to(package).as_posix().encode() + path.read_bytes())
    return f"railwright {version('railwright')} ({digest.hexdigest()[:12]}) with NumPy {version('numpy')}"


@dataclass(frozen=True)
class Hardware:
    """A spec as JSON, with the text of a catalogue to lay over it; or else a `.fabric` file's content."""

    spec: str = ""
    catalog: str = ""
    saved: bytes = b""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.spec, self.catalog]).encode() + self.saved).hexdigest()


@dataclass(frozen=True)
class Task:
    """One point under one seed. Without a seed, it runs as `train` and `predict` do by default."""

    hardware: Hardware
    job: str  # as JSON; empty for none
    run: str  # a `RunSpec`, or the arguments of `work`, as JSON
    seed: int | None = None
    work: "Callable[[Task], Outcome] | None" = None  # a module's function to run in place of a sweep's

    @cached_property
    def key(self) -> str:
        work = f"{self.work.__module__}.{self.work.__name__}" if self.work else ""
        inputs = code_version(), self.hardware.digest, self.job, self.run, self.seed, work
        return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Outcome:
    """A worker's answer for one task."""

    design: Plain = field(default_factory=dict)  # the same under every seed
    figures: Plain = field(default_factory=dict)  # none if there is a `reason`
    reason: str = ""
    is_random: bool = False  # another seed could give other figures
    notes: list[str] = field(default_factory=list)  # why a figure is missing
    assumptions: list[str] = field(default_factory=list)
    is_lost: bool = False  # the worker died, which says nothing about the point
    warnings: list[str] = field(default_factory=list)  # the decisive assumptions, as a journal keeps no code
