"""The model and the tokens that inference traffic is predicted for."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from railwright.base.document import Document
from railwright.base.errors import RailwrightError, unknown
from railwright.base.files import PathLike, Text
from railwright.base.limits import MOST_TOKENS
from railwright.catalog.entries import Model
from railwright.catalog.model_spec import model_of
from railwright.catalog.sections import Catalog
from railwright.collectives.network import Network
from railwright.collectives.result import Prediction, Row

VALUE_BYTES = {"bf16": 2, "fp16": 2, "fp8": 1}


@dataclass(frozen=True)
class Request:
    """A model and a number of tokens. Without a `precision`, each kind of traffic has its usual one."""

    model: Model
    tokens: int
    precision: str | None
    notes: tuple[str, ...]  # what was assumed of the model


def read_request(
    model: PathLike | Mapping[str, Any], tokens: int, precision: str | None, catalog: Catalog
) -> Request:
    """`model` is what a training job's is: a preset, a config.json, or keys, which may be YAML in braces."""
    if not 1 <= tokens <= MOST_TOKENS or tokens != int(tokens):
        raise RailwrightError(f"--tokens is {tokens}, and must be a whole number from 1 to {MOST_TOKENS:,}.")
    if precision is not None and precision.lower() not in VALUE_BYTES:
        raise unknown("precision", precision, VALUE_BYTES)
    if isinstance(model, str) and model.lstrip().startswith("{"):
        model = dict(Document.parse(Text("--model", model)).data)
    shape, notes = model_of(model, Document("--model", {}), Path(), catalog)
    return Request(shape, int(tokens), precision and precision.lower(), tuple(notes))


def prediction_of(
    name: str, network: Network, rows: tuple[Row, ...], notes: list[str], token_floor_us: float | None = None
) -> Prediction:
    """The answer to a request. Its limits are those of the first row."""
    return Prediction(
        collective=name,
        ranks=network.job.ranks,
        nodes=len(network.job.hosts),
        routing=network.routing,
        rows=rows,
        bottleneck=rows[0].bottleneck,
        next_bottleneck=rows[0].next_bottleneck,
        data_paths=(),
        assumptions=(*notes, *network.assumptions()),
        token_floor_us=token_floor_us,
    )
