from statistics import median
from typing import Any

import click

from railwright.base.errors import counted
from railwright.base.notes import NoteCode, code_of
from railwright.base.units import format_size, format_time
from railwright.cli import job_options, options
from railwright.cli.output import (
    print_columns,
    print_heading,
    print_result,
    print_routine,
    print_warnings,
    print_wrapped,
)
from railwright.collectives.predict import predict
from railwright.collectives.result import Prediction, Row
from railwright.load import load_fabric


@click.command("predict")
@click.argument("fabric")
@click.argument("collective")
@options.node
@click.option("--sizes", metavar="LIST", help="Like 1M,8G; a range such as 8:8G doubles.  [default: 1M:8G]")
@click.option("--algo", "algorithm", metavar="NAME", help="Force an algorithm, such as ring, tree or nvls.")
@click.option("--model", metavar="MODEL", help="For inference: a preset, a config.json, or keys in braces.")
@click.option(
    "--tokens", type=options.WHOLE, metavar="N", help="Of each GPU; for kv_transfer, of the request."
)
@click.option("--ep", type=options.WHOLE, metavar="N", help="GPUs in a group of experts.  [default: all]")
@click.option("--precision", metavar="NAME", help="Of dispatched tokens or the KV cache: fp8, bf16 or fp16.")
@job_options.job
@click.option("--against", metavar="LOG", help="Compare the prediction with an nccl-tests log.")
@click.option("--data-paths", is_flag=True, help="Compare GPUDirect RDMA, staging and TCP sockets.")
@options.catalog
@options.as_json
def command(
    fabric: str, collective: str, node: str | None, catalog: str | None, as_json: bool, **job: Any
) -> None:
    """Predict what nccl-tests or perftest would print on FABRIC.

    COLLECTIVE is all_reduce, all_gather, reduce_scatter, broadcast, reduce, alltoall or sendrecv, or a
    perftest such as ib_write_bw or ib_read_lat. For inference it is dispatch, combine or kv_transfer, with
    --model and --tokens.
    """
    equipped = None if job["other_jobs"] else job["hosts"]
    prediction = predict(
        load_fabric(fabric, node=node, node_hosts=equipped, catalog=catalog), collective, **job
    )
    print_result(prediction, as_json, _print)


def _print(prediction: Prediction) -> None:
    job = f"{counted(prediction.ranks, 'rank')} on {counted(prediction.nodes, 'node')}"
    print_heading(f"Predicted {prediction.collective}: {job}, {prediction.routing} routing")
    largest = max(prediction.rows, key=lambda row: row.size_bytes)
    print_wrapped(_figure(largest, prediction.collective), first=f"At {format_size(largest.size_bytes)}: ")
    if floor_us := prediction.token_floor_us:
        print_wrapped(
            f"{format_time(floor_us / 1e6)} for dispatch and combine in all layers, before any compute. In "
            f"decoding, that allows a request at most {1e6 / floor_us:,.1f} tokens a second.",
            first="Floor per token: ",
            rest="  ",
        )
    _print_limits(prediction, largest)
    notes = [*(prediction.accuracy.notes if prediction.accuracy else ()), *prediction.assumptions]
    print_warnings(notes)
    _print_table(prediction)
    if prediction.data_paths:
        print_heading("\nData paths (estimates)")
        rows = []
        for path in prediction.data_paths:
            figures = f"{path.smallest_time_us:,.1f}", f"{path.largest_busbw_gbs:.1f}"
            rows.append([path.name, *figures, str(path.copies), f"{path.cpu_cores:.0f}"])
        print_columns(["", "smallest (us)", "largest (GB/s)", "copies per end", "cores per host"], rows)
    print_routine("Assumptions", notes)


def _figure(row: Row, collective: str) -> str:
    """A row's result, in the unit of the tool that measures it."""
    time = format_time(row.time_us / 1e6)
    if collective.endswith("_lat"):
        return time
    if collective.endswith("_bw"):
        return f"{8 * row.algbw_gbs:,.1f} Gb/s"
    if row.time_range_us:
        time += " (range {} to {})".format(*(format_time(end_us / 1e6) for end_us in row.time_range_us))
    return f"{row.busbw_gbs:,.1f} GB/s of bus bandwidth, in {time}"


def _columns(row: Row, collective: str) -> list[tuple[str, str, str]]:
    """The heading, unit and cell of each."""
    size = "size", "(B)", str(row.size_bytes)
    if collective.endswith("_lat"):
        return [size, ("t_typical", "(usec)", f"{row.time_us:.2f}")]
    if collective.endswith("_bw"):
        rates = (
            ("BW average", "(Gb/sec)", f"{8 * row.algbw_gbs:.2f}"),
            ("", "(MiB/sec)", f"{row.algbw_gbs * 1e9 / 2**20:.2f}"),
        )
        return [size, *rates, ("MsgRate", "(Mpps)", f"{1 / row.time_us:.6f}")]
    columns = [
        size,
        ("time", "(us)", f"{row.time_us:.1f}"),
        ("algbw", "(GB/s)", f"{row.algbw_gbs:.2f}"),
        ("busbw", "(GB/s)", f"{row.busbw_gbs:.2f}"),
        ("algorithm", "", f"{row.algorithm} {row.protocol}"),
        ("latency", "(share)", f"{row.latency_us / row.time_us:.0%}"),
    ]
    if row.time_range_us:
        columns.append(("range", "(us)", "{:.0f}-{:.0f}".format(*row.time_range_us)))
    if row.busbw_range_gbs:
        columns.append(("by seed", "(GB/s)", "{:.0f}-{:.0f}".format(*row.busbw_range_gbs)))
    if row.measured_time_us:
        columns.append(("measured", "(GB/s)", f"{row.measured_busbw_gbs:.2f}"))
        columns.append(("its time", "(x model)", f"{row.measured_time_us / row.time_us:.2f}"))
    return columns


def _print_table(prediction: Prediction) -> None:
    click.echo()
    rows = [
        {column[:2]: column[2] for column in _columns(row, prediction.collective)} for row in prediction.rows
    ]
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [*zip(*headings, strict=True), *([row.get(heading, "") for heading in headings] for row in rows)]
    widths = [max(map(len, column)) + 2 for column in zip(*lines, strict=True)]
    for number, cells in enumerate(lines):
        click.echo(("#" if number < 2 else " ") + "".join(map(str.rjust, cells, widths)).rstrip())


def _print_limits(prediction: Prediction, largest: Row) -> None:
    if largest.bottleneck == prediction.bottleneck:
        is_link = code_of(largest.bottleneck) is NoteCode.LIMITING_LINK
        print_wrapped(prediction.bottleneck, first="Limiting link: " if is_link else "Limit: ", rest="  ")
    else:
        print_wrapped(largest.bottleneck, first="Limit at these sizes: ", rest="  ")
        print_wrapped(prediction.bottleneck, first="Limit of larger messages: ", rest="  ")
    if prediction.next_bottleneck:
        print_wrapped(prediction.next_bottleneck, first="Next: ", rest="  ")
    by_size = sorted(prediction.rows, key=lambda row: row.size_bytes)
    if ratios := [row.measured_time_us / row.time_us for row in by_size if row.measured_time_us]:
        print_wrapped(
            f"The log takes {median(ratios):.2f} times the predicted time at the median, and "
            f"{ratios[-1]:.2f} at its largest size."
        )
