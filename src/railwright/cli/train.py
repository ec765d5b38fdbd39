from collections.abc import Iterator, Sequence
from typing import Any

import click

from railwright.base.errors import counted
from railwright.base.units import format_count, format_time
from railwright.cli import job_options, options
from railwright.cli.output import (
    print_columns,
    print_fields,
    print_heading,
    print_result,
    print_routine,
    print_warnings,
)
from railwright.load import load_fabric
from railwright.training.result import Training, Variant
from railwright.training.train import train
from railwright.training.wording import breakdown_rows, layout_words

_SHOWN = 10
_TOO_LARGE = "The job does not fit in GPU memory, so it would not run. --search finds layouts that fit."


@click.command("train")
@click.argument("fabric")
@click.argument("job")
@options.node
@click.option("--search", is_flag=True, help="Rank the layouts that fit, and answer for the quickest.")
@click.option("--scale", is_flag=True, help="Add the curve over smaller clusters, at the same global batch.")
@click.option("--weak-scale", is_flag=True, help="The same, at the same batch per GPU.")
@click.option("--tokens", metavar="COUNT", help="The run's budget, like 15T.")
@job_options.shares_option("--slow-gpu", "The share of their speed that a host's GPUs keep: gpu007=0.8.")
@job_options.job
@options.catalog
@options.as_json
def command(fabric: str, node: str | None, scale: bool, weak_scale: bool, as_json: bool, **rest: Any) -> None:
    """Predict a step of the training JOB on FABRIC, and what the network costs it.

    JOB is YAML with at least model, seq_len and global_batch. `railwright catalog models` lists the presets.
    """
    if scale and weak_scale:
        raise click.UsageError("Give --scale or --weak-scale, not both.")
    equipped = None if rest["other_jobs"] else rest["hosts"]
    loaded = load_fabric(fabric, node=node, node_hosts=equipped, catalog=rest.pop("catalog"))
    scaling = "weak" if weak_scale else "strong" if scale else None
    print_result(train(loaded, scale=scaling, **rest), as_json, _print)


def _print(result: Training) -> None:
    size = f"{format_count(result.parameters)} parameters"
    if result.active_parameters < result.parameters:
        size += f", {format_count(result.active_parameters)} active"
    print_heading(f"{result.model} ({size}) on {counted(result.gpus, 'GPU')}, {result.routing} routing")
    print_fields([*_step_fields(result), *_run_fields(result)])
    baseline = f"The baseline of scaling efficiency is {result.baseline}."
    notes = [*result.accuracy.notes, baseline, *result.assumptions]
    print_warnings(notes, *([] if result.fits_in_memory else [_TOO_LARGE]))
    if result.layouts:
        print_heading("\nThe quickest layouts that fit")
        _print_variants(result.layouts[:_SHOWN], by_size=False)
    if result.scale:
        print_heading("\nScaling")
        _print_variants(result.scale, by_size=True)
    _print_breakdown(result)
    print_routine("Assumptions", notes)


def _print_breakdown(result: Training) -> None:
    print_heading("\nThe step")
    rows = [row[:-1] for row in breakdown_rows(result)]  # the limits are too wide for a column
    print_columns(["", "seconds", "share", "hidden", "GB sent per GPU"], rows)
    kinds: dict[str, list[str]] = {}
    for one in sorted(result.communication, key=lambda kind: -kind.exposed_s):
        kinds.setdefault(one.bottleneck, []).append(one.kind)
    if kinds:
        print_heading("\nLimiting links, largest impact first")
        print_fields([(", ".join(names), bottleneck) for bottleneck, names in kinds.items()])


def _step_fields(result: Training) -> Iterator[tuple[str, str]]:
    low, high = map(format_time, result.step_time_range_s)
    yield "Step time", f"{format_time(result.step_time_s)} (range {low} to {high})"
    yield "Throughput", f"{result.tokens_per_s:,.0f} tokens/s, {result.tflops_per_gpu:,.0f} TFLOPS per GPU"
    factors = (
        f"GPU utilisation {result.gpu_utilization:.1%} x scaling efficiency {result.scaling_efficiency:.1%}"
    )
    yield "MFU", f"{result.mfu:.1%}: {factors}"
    yield "Layout", layout_words(result.layout)
    memory, alarm = result.memory, "" if result.fits_in_memory else "DOES NOT FIT: "
    held = (
        f"weights {memory.weights_gib:,.1f}, gradients {memory.gradients_gib:,.1f}, "
        f"optimizer {memory.optimizer_gib:,.1f}, activations {memory.activations_gib:,.1f}, "
        f"reserved {memory.reserved_gib:,.1f}"
    )
    yield "Memory", f"{alarm}{memory.total_gib:,.1f} of {memory.capacity_gib:g} GiB ({held})"


def _run_fields(result: Training) -> Iterator[tuple[str, str]]:
    if goodput := result.goodput:
        saves = f"a checkpoint every {format_time(goodput.checkpoint_interval_s)}"
        if goodput.best_interval_s != goodput.checkpoint_interval_s:
            saves += f" ({format_time(goodput.best_interval_s)} is best)"
        failures = f"a failure every {format_time(goodput.mtbf_s)}"
        yield "Goodput", f"{goodput.share:.1%}, with {failures} and {saves}"
    if budget := result.budget:
        cost = "; gpu_hour_price gives the cost" if budget.cost is None else f", costing {budget.cost:,.0f}"
        taken = f"{budget.days:,.1f} days" if budget.days >= 1 else format_time(budget.days * 86400)
        yield f"{format_count(budget.tokens)} tokens", f"{taken} and {budget.gpu_hours:,.0f} GPU-hours{cost}"


def _print_variants(variants: Sequence[Variant], by_size: bool) -> None:
    first, rows = variants[0], []
    for one in variants:
        speed = one.tokens_per_s / one.gpus / (first.tokens_per_s / first.gpus)
        name = f"{one.layout}, ZeRO {one.layout.zero_stage}"
        if by_size:
            name = f"{one.gpus:,} GPUs, batch {one.global_batch:,}"
        elif one.layout.recompute != "none":
            name += f", recompute {one.layout.recompute}"
        figures = f"{one.step_time_s:,.2f}", f"{one.mfu:.1%}", f"{one.scaling_efficiency:.1%}", f"{speed:.1%}"
        rows.append([name, *figures, f"{one.memory_gib:,.0f}{'' if one.fits_in_memory else ' too much'}"])
    print_columns(
        ["", "step (s)", "MFU", "scaling", "of the first", "GiB"],
        rows,
        optional=["of the first", "scaling", "MFU", "GiB"],
    )
