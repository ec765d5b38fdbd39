"""Predict a training job on a fabric."""

from bisect import insort
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Any, TypedDict, Unpack

import numpy as np

from railwright.base.errors import RailwrightError, counted, unknown
from railwright.base.files import PathLike
from railwright.base.limits import MOST_SEARCH_GPUS
from railwright.base.notes import warning
from railwright.base.progress import tracked
from railwright.base.units import parse_count
from railwright.catalog.user import catalog_of
from railwright.collectives.accuracy import accuracy_of, errors_for, range_of, training_kind
from railwright.collectives.network import Network
from railwright.collectives.options import Options
from railwright.fabric.conditions import Conditions
from railwright.fabric.model import Fabric
from railwright.fabric.table import NONE
from railwright.training.asked import layout_of
from railwright.training.budget import (
    Goodput,
    budget_of,
    goodput_of,
    redundant_ports,
    with_defaults,
)
from railwright.training.communication import Communicator
from railwright.training.compute import processor
from railwright.training.domains import FreeDomains
from railwright.training.layout import Layout, divisors, draft_layout, layout_error
from railwright.training.memory import Memory, memory_of
from railwright.training.operations import size_of
from railwright.training.result import Training, Variant
from railwright.training.search import candidates
from railwright.training.spec import Failures, JobSpec, Workload, read_job
from railwright.training.stages import stages_of
from railwright.training.step import Step, least_time_s, time_step

SCALINGS = ("strong", "weak")

_BASELINE = "the same operations on healthy GPUs, with no communication and no waiting"
_RANKED = 50


class Placement(TypedDict, total=False):
    """The keywords of `predict` that place and route a job."""

    hosts: str | Iterable[str] | None
    nodes: int | None
    gpus_per_node: int | None
    placement: str
    seed: int
    routing: str | None
    congestion_control: str | None
    queue_pairs: int
    mtu: int
    retimers: int
    cross_nic: int | None
    sharp: bool
    other_jobs: Sequence[str]
    conditions: Conditions | None


class Trainer:
    """A workload on its placed and routed GPUs."""

    def __init__(self, workload: Workload, network: Network) -> None:
        self.workload, self.model, self._network = workload, workload.model, network
        self._communicators = {network.job.hosts.tobytes(): Communicator(network)}  # by the job's hosts
        gpus = (network.catalog.gpus[topology.gpu] for topology in network.job.node_topologies)
        least = min(gpus, key=lambda gpu: (gpu.bf16_tflops, gpu.memory_gb))
        with workload.document.at("precision"):
            self.processor = processor(least, workload.spec, network.catalog)
        self.size = size_of(workload.model, workload.spec.seq_len)

    def communicator(self, layout: Layout) -> Communicator:
        """On the hosts that suit the layout, unless the user chose them or their order."""
        network, hosts = self._network, self._network.job.hosts
        if self._free:
            hosts = self._free.hosts_in_blocks(len(hosts), layout)
        if hosts.tobytes() not in self._communicators:
            self._communicators[hosts.tobytes()] = Communicator(network.on_hosts(hosts))
        return self._communicators[hosts.tobytes()]

    @cached_property
    def _free(self) -> FreeDomains | None:
        """The hosts to choose from, if there is a choice and NVLink joins some of them."""
        network, options = self._network, self._network.options
        if options.hosts is not None or options.placement != "packed":
            return None
        if (network.fabric.hosts.domain == NONE).all():
            return None
        free = network.free_hosts() if options.nodes else network.job
        return FreeDomains(free) if len(np.unique(free.nvlink_domain)) < len(free.hosts) else None

    def memory(self, spec: JobSpec, layout: Layout) -> Memory:
        return memory_of(stages_of(self.model, spec, layout), spec, self.processor)

    def run(self, spec: JobSpec, layout: Layout) -> tuple[Variant, Step]:
        stages = stages_of(self.model, spec, layout)
        step = time_step(stages, spec, self.processor, self.communicator(layout))
        memory = memory_of(stages, spec, self.processor)
        tokens_per_s = spec.global_batch * spec.seq_len / step.time_s
        mfu = tokens_per_s * self.size.flops_per_token / layout.gpus / self.processor.peak_flops
        figures = step.time_s, tokens_per_s, mfu, step.compute_s / step.time_s, memory.total_gib
        fits = memory.total_gib <= memory.capacity_gib
        return Variant(layout.gpus, spec.global_batch, layout, *figures, fits), step


def train(
    fabric: Fabric,
    job: PathLike | Mapping[str, Any],
    *,
    search: bool = False,
    scale: str | None = None,
    tokens: str | float | None = None,
    **placement: Unpack[Placement],
) -> Training:
    """Predict a step of a training job: a YAML or JSON file, or the same keys in a mapping.

    With `search`, the answer is for the quickest layout that fits, and not for the job's own.
    `scale` adds smaller clusters: `strong` keeps the global batch, and `weak` each GPU's share of it.
    """
    if scale not in (None, *SCALINGS):
        raise unknown("scaling", str(scale), SCALINGS)
    workload = read_job(job, catalog_of(fabric))
    spec = workload.spec
    if tokens is not None:
        spec = spec.model_copy(update={"tokens": parse_count(tokens)})
    network = Network(fabric, Options(**placement))
    trainer, gpus = Trainer(workload, network), network.job.ranks
    ranked: list[Variant] = []
    if search:
        spec = spec.for_search()
        ranked = _search(trainer, spec, network)
    layout = ranked[0].layout if search else layout_of(workload, gpus, int(network.job.gpus.max()))
    communicator = trainer.communicator(layout)
    network = communicator.network
    communicator.notes.clear()  # of the layouts that a search turned down
    (own, step), memory = trainer.run(spec, layout), trainer.memory(spec, layout)
    goodput, failure_notes = None, list[str]()
    if spec.failures:
        failures, failure_notes = with_defaults(spec.failures, trainer.size.parameters, network.job)
        with workload.document.at("failures"):
            goodput = _goodput(trainer, spec, failures, layout, step)

    errors = errors_for(network, training_kind(bool(workload.model.experts)))
    return Training(
        model=workload.model.title,
        parameters=trainer.size.parameters,
        active_parameters=trainer.size.active_parameters,
        gpus=gpus,
        nodes=len(network.job.hosts),
        routing=network.routing,
        layout=layout,
        step_time_s=step.time_s,
        tokens_per_s=own.tokens_per_s,
        tflops_per_gpu=own.mfu * trainer.processor.peak_flops / 1e12,
        mfu=own.mfu,
        gpu_utilization=own.mfu / own.scaling_efficiency,
        scaling_efficiency=own.scaling_efficiency,
        baseline=_BASELINE,
        breakdown_s=step.breakdown_s,
        communication=step.communication,
        bottleneck=step.bottleneck,
        fits_in_memory=own.fits_in_memory,
        memory=memory,
        goodput=goodput,
        budget=budget_of(spec, gpus, own.tokens_per_s, goodput),
        assumptions=(
            *_assumptions(trainer, spec, layout, memory, failure_notes, search),
            *communicator.notes,
            *network.assumptions(),
        ),
        scale=tuple(_smaller(trainer, spec, layout, scale)) if scale else (),
        layouts=tuple(ranked),
        step_time_range_s=range_of(step.time_s, errors),
        accuracy=accuracy_of(network, errors[0], [step.bottleneck]),
    )


def _goodput(trainer: Trainer, spec: JobSpec, failures: Failures, layout: Layout, step: Step) -> Goodput:
    network = trainer.communicator(layout).network
    slowdown = 1.0
    if failures.link_mtbf and len(ports := redundant_ports(network.job)):
        links = network.health.links.copy()
        links[ports[0] // 2] = 0
        degraded = network.on_hosts(network.job.hosts, replace(network.health, links=links))
        slowdown = max(1, Trainer(trainer.workload, degraded).run(spec, layout)[1].time_s / step.time_s)
    return goodput_of(failures, network.job, slowdown)


def _search(trainer: Trainer, spec: JobSpec, network: Network) -> list[Variant]:
    """The quickest layouts that fit, in order."""
    job, fitting, least_gib, unroutable = network.job, [], np.inf, None
    if job.ranks > MOST_SEARCH_GPUS:
        raise RailwrightError(
            f"layouts are searched on at most {MOST_SEARCH_GPUS:,} GPUs, and the job has {job.ranks:,}. "
            "Search on fewer --nodes, and give the layout found under `parallel`."
        )
    kinds = list(candidates(trainer.model, spec, job.ranks, job.largest_domain_gpus))
    for options in tracked(kinds, "Trying layouts"):
        for layout in options:
            stages = stages_of(trainer.model, spec, layout)
            memory = memory_of(stages, spec, trainer.processor)
            least_gib = min(least_gib, memory.total_gib)
            if memory.total_gib <= memory.capacity_gib:
                fitting.append((least_time_s(stages, trainer.processor), layout))
                break
    found: list[Variant] = []
    for least_s, layout in tracked(sorted(fitting, key=itemgetter(0)), "Timing layouts"):
        if len(found) == _RANKED and least_s > found[-1].step_time_s:
            break
        try:
            insort(found, trainer.run(spec, layout)[0], key=attrgetter("step_time_s"))
        except RailwrightError as error:  # another layout may not need the path that is missing
            unroutable = unroutable or error
        del found[_RANKED:]
    if found:
        return found
    if unroutable:
        raise unroutable
    gpus = counted(job.ranks, "GPU")
    why = f"fits on {gpus}: the smallest needs {least_gib:,.0f} GiB on each"
    if np.isinf(least_gib):
        why = f"divides both {gpus} and a global_batch of {spec.global_batch:,}. Try another --nodes"
    raise RailwrightError(f"no layout {why}.", trainer.workload.document.name)


def _smaller(trainer: Trainer, spec: JobSpec, layout: Layout, scaling: str) -> Iterator[Variant]:
    """On the job's first GPUs, with fewer replicas: about twice as many each time."""
    kept = {key: value for key, value in vars(layout).items() if key not in ("dp", "micro_batches")}
    weak, last = scaling == "weak", 0
    replicas = sorted({*divisors(layout.dp), *(2**n for n in range(layout.dp.bit_length()))})
    for dp in tracked(replicas, "Scaling"):
        if dp < 2 * last and dp != layout.dp:
            continue
        sized = spec.with_batch(spec.global_batch // layout.dp * dp) if weak else spec
        gpus = layout.gpus // layout.dp * dp
        smaller = draft_layout(sized, gpus, **kept)
        if not layout_error(smaller, sized, trainer.model, gpus):
            yield trainer.run(sized, smaller)[0]
            last = dp


def _assumptions(
    trainer: Trainer, spec: JobSpec, layout: Layout, memory: Memory, failure_notes: list[str], searched: bool
) -> Iterator[str]:
    chip = trainer.processor
    yield from trainer.workload.notes
    yield (
        f"MFU is of {chip.peak_flops / 1e12:,.0f} dense {spec.precision} TFLOPS, and counts causal attention "
        "at half and no recomputation."
    )
    yield _stack_note(spec, layout, chip.framework.kernel_speed)
    yield "Data loading and evaluation are not modelled."
    if layout.sharding < layout.zero_stage:
        yield "A pipeline keeps whole weights and gradients through a step, so this runs as ZeRO 1 does."
    if chip.estimated:
        yield warning(
            f"The efficiency of {chip.gpu.title} in {spec.precision} is an estimate: no run was fitted."
        )
    if trainer.model.experts:
        yield "Tokens are spread evenly over the experts; a real router's imbalance adds to the step."
    if layout.ep > 1 and spec.dispatch == "deduplicated":
        yield (
            "A token crosses to each NVLink domain once, as with DeepEP. `dispatch: alltoall` sends it once "
            "for each expert."
        )
    if layout.virtual_stages > 1 and layout.micro_batches % layout.pp:
        yield warning(
            f"Interleaving usually needs a multiple of pp micro-batches, not {layout.micro_batches}."
        )
    if not searched and layout.virtual_stages < spec.parallel.virtual_stages:
        why = "no stage has the layers for more" if layout.pp > 1 else "there is no pipeline"
        yield f"virtual_stages is taken to be {layout.virtual_stages}, as {why}."
    if trainer.model.experts and layout.etp > 1 and not searched and not spec.parallel.etp:
        yield f"Each expert is split among {layout.etp} GPUs, as in Megatron. `etp: 1` is often quicker."
    communicator = trainer.communicator(layout)
    if split := [group for group in ("tp", "cp", "ep") if communicator.straddles(layout, group)]:
        yield warning(
            f"Some {' and '.join(split)} groups lie across two NVLink domains, though each would fit in one. "
            "Fewer --nodes, or other --hosts, would give every domain whole groups."
        )
    is_tight = memory.total_gib <= memory.capacity_gib < memory.total_gib + memory.gradients_gib
    if is_tight and not spec.fp32_gradients:
        yield warning(
            "It fits only with 16-bit gradients. In 32 bits, Megatron's default for bf16, they take "
            f"{memory.gradients_gib:,.1f} GiB more."
        )
    if spec.tp_overlap and layout.tp > 1 and not spec.sequence_parallel:
        yield warning("tp_overlap has no effect without sequence_parallel.")
    yield from failure_notes
    if searched:
        yield "Layouts within a few percent of each other cannot be told apart: time the first few."


def _stack_note(spec: JobSpec, layout: Layout, kernel_speed: float) -> str:
    speed = "" if kernel_speed == 1 else f", at {kernel_speed:.0%} of their usual speed"
    if spec.kernel_stack == "pytorch":
        advice = "" if spec.stack else " If the job uses Transformer Engine's, give `stack: megatron`."
        return f"Kernels are PyTorch's own, as is usual with FSDP{speed}.{advice}"
    advice = " To time this layout alone, give `stack: megatron`."
    is_kept = spec.model_copy(update={"zero_stage": layout.zero_stage}).kernel_stack == "megatron"
    kernels = f"Megatron-LM's{speed}" if speed else "as well tuned as Megatron-LM's"
    return f"Kernels are {kernels}." + ("" if is_kept else advice)
