"""The keys of a training job."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from railwright.base.document import (
    UNSAVED_JOB,
    Amount,
    Count,
    CountOrZero,
    Document,
    Keys,
    one_of,
    parsed_by,
    plain_name,
)
from railwright.base.errors import RailwrightError
from railwright.base.files import PathLike, read_text
from railwright.base.limits import MOST_GPUS, MOST_TOKENS
from railwright.base.units import parse_count, parse_time_s
from railwright.catalog.entries import Model
from railwright.catalog.model_spec import model_of
from railwright.catalog.sections import Catalog

Degree = Annotated[Count, Field(le=MOST_GPUS)]
Duration = Annotated[float, parsed_by(parse_time_s)]
Lifetime = Annotated[Duration, Field(gt=0)]
Dispatch = Annotated[str, one_of("dispatch", "deduplicated", "alltoall", deepep="deduplicated")]
Recompute = Annotated[
    str,
    one_of("recompute", "none", "selective", "full", no="none", off="none", false="none"),
    BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value),
]


class Parallel(Keys):
    """The keys under `parallel`."""

    tp: Degree = 1
    pp: Degree = 1
    cp: Degree = 1
    ep: Degree = 1
    dp: Degree | None = None  # fills the remaining GPUs
    etp: Degree | None = None  # the experts' own tensor parallelism
    dp_shard: Degree | None = None  # hybrid sharding: the ranks that share one copy
    virtual_stages: Annotated[Count, Field(le=256)] = 1
    stage_layers: tuple[CountOrZero, ...] | None = None


class Failures(Keys):
    """The keys under `failures`. Times are in seconds."""

    gpu_mtbf: Lifetime | None = None
    node_mtbf: Lifetime | None = None
    link_mtbf: Lifetime | None = None
    link_repair_time: Lifetime = 4 * 3600
    checkpoint_interval: Lifetime | None = None
    checkpoint_time: Lifetime = 60
    restart_time: Duration = 600


class JobSpec(Keys):
    """The keys of a training job."""

    model: Any
    seq_len: Annotated[Count, Field(le=MOST_TOKENS)]
    global_batch: Annotated[Count, Field(le=MOST_TOKENS)]
    micro_batch: Degree = 1
    parallel: Parallel = Field(default_factory=Parallel)
    zero_stage: Annotated[
        CountOrZero,
        Field(le=3),
        BeforeValidator(lambda v: 3 if plain_name(v) == "fsdp" else v, Literal[0, 1, 2, 3, "fsdp"]),
    ] = 0
    recompute: Recompute = "none"
    sequence_parallel: bool = True
    precision: Annotated[
        str, one_of("precision", "bf16", "fp16", "fp8", "mxfp8", bfloat16="bf16", float16="fp16")
    ] = "bf16"
    flash_attention: bool = True
    tp_overlap: bool = False
    dp_overlap: bool = True
    ep_overlap: bool = False
    dispatch: Dispatch = "deduplicated"
    fp32_gradients: bool = False
    stack: Annotated[str, one_of("stack", "megatron", "pytorch")] | None = None
    tokens: Annotated[float, parsed_by(parse_count)] | None = None
    gpu_hour_price: Annotated[Amount, Field(le=1e9)] | None = None
    failures: Failures | None = None

    @property
    def kernel_stack(self) -> str:
        """Whose kernels the job runs. ZeRO 2 or 3 is PyTorch's FSDP, unless it has Megatron's features."""
        is_fsdp = self.zero_stage >= 2 and not (self.tp_overlap or self.parallel.ep > 1)
        return self.stack or ("pytorch" if is_fsdp else "megatron")

    @property
    def gradient_bytes(self) -> int:
        return 4 if self.fp32_gradients else 2

    def with_batch(self, global_batch: int) -> "JobSpec":
        return self.model_copy(update={"global_batch": global_batch})

    def for_search(self) -> "JobSpec":
        """Without the layers of each stage, which suit only the job's own pipeline."""
        return self.model_copy(update={"parallel": self.parallel.model_copy(update={"stage_layers": None})})


@dataclass(frozen=True)
class Workload:
    """A job as read, with its model and the document that errors point into."""

    spec: JobSpec
    model: Model
    document: Document
    notes: tuple[str, ...]


def read_job(job: PathLike | Mapping[str, Any], catalog: Catalog) -> Workload:
    """Read a job from a file or a mapping."""
    if isinstance(job, Mapping):
        document, folder = Document(UNSAVED_JOB, dict(job)), Path()
    else:
        document, folder = Document.parse(read_text(job)), Path(job).parent
    if "model" not in document.data and {"architectures", "model_type", "node"} & set(document.data):
        raise RailwrightError(
            f"{document.name}:1: this is not a training job, which has lines like `model: llama3-70b`, "
            "`seq_len: 8192` and `global_batch: 256`. A config.json is named by `model`."
        )
    for key in document.data:
        if key in Parallel.model_fields:
            raise RailwrightError(f"write it as `parallel: {{{key}: ...}}`.", document.place(key))
    spec = document.read(JobSpec, document.data)
    model, notes = model_of(spec.model, document, folder, catalog)
    return Workload(spec, model, document, tuple(notes))
