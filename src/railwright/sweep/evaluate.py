"""Work out one point under one seed."""

import json
import tempfile
from functools import lru_cache
from pathlib import Path

from railwright.base.document import message_of
from railwright.base.errors import RailwrightError, counted, listed
from railwright.base.notes import NoteCode, code_of, is_warning, without_code
from railwright.base.termination import cleanup_on_termination
from railwright.collectives.accuracy import accuracy_of, collective_kind, errors_for, range_of
from railwright.collectives.network import Network
from railwright.collectives.options import HASHED_ROUTINGS, routing_of
from railwright.design.bill import bill_of_materials
from railwright.design.build import design_fabric
from railwright.design.node_totals import node_totals
from railwright.fabric.model import Fabric
from railwright.fabric.store import parse_fabric
from railwright.fabric.summary import summarize
from railwright.sweep.failures import FAILING, options_of, random_failures
from railwright.sweep.routing import usual_routing
from railwright.sweep.spec import RunSpec
from railwright.sweep.task import Hardware, Outcome, Plain, Task
from railwright.training.spec import read_job
from railwright.training.train import Trainer, train


def evaluate(task: Task) -> Outcome:
    """A fault of railwright's own costs one row, and not the sweep."""
    try:
        return (task.work or _evaluate)(task)
    except RailwrightError as error:
        return Outcome(reason=_sentence(error))
    except MemoryError:
        return Outcome(reason="The worker ran out of memory.", is_lost=True)
    except Exception as error:
        return Outcome(reason=f"railwright failed, which is a bug: {error!r}", is_lost=True)


def _evaluate(task: Task) -> Outcome:
    run, design, notes, assumptions = RunSpec(**json.loads(task.run)), Plain(), list[str](), list[str]()
    is_random = False
    try:
        fabric, design, price_notes, price_assumptions = built(task.hardware)
        notes += price_notes
        if run.routing is None and "queue_pairs" not in run.model_fields_set:
            routing, queue_pairs = usual_routing(fabric)
            run = run.model_copy(update={"routing": routing, "queue_pairs": queue_pairs})
        failed = random_failures(fabric, run, task.seed or 0)
        options = options_of(fabric, run, task.seed or 0, failed)
        routing = routing_of(fabric, options)
        is_random = routing in HASHED_ROUTINGS or run.placement == "random" or any(failed.values())
        network = Network(fabric, options) if task.seed is None else Network(fabric, options, hash_seeds=1)
        figures: Plain = {"routing": routing, "queue_pairs": run.queue_pairs, "job_gpus": network.job.ranks}
        if task.job:
            figures |= _training(network, json.loads(task.job), run, assumptions)
        try:
            figures = _collective(network, run, assumptions) | figures
        except RailwrightError as error:
            if not task.job:
                raise
            notes.append(f"No busbw: {error}")
    except RailwrightError as error:
        return Outcome(design, {}, _sentence(error), is_random, notes)
    assumptions += [*_for_any_seed(network, run, failed), *price_assumptions]
    warnings = list(filter(is_warning, assumptions))
    return Outcome(design, figures, "", is_random, notes, list(dict.fromkeys(assumptions)), warnings=warnings)


def _sentence(error: RailwrightError) -> str:
    """On one line, and without the place, as a worker knows of no file."""
    text = message_of(error).replace("--nodes", "run.nodes")
    first, *advice = (line.strip() for line in text.splitlines())
    return f"{first} {'; '.join(advice)}." if advice else first


@lru_cache(maxsize=1)
def built(hardware: Hardware) -> tuple[Fabric, Plain, list[str], list[str]]:
    """The fabric; its counts and costs; why any of those is missing; and what the prices assume."""
    fabric = parse_fabric(hardware.saved, "fabric") if hardware.saved else _designed(hardware)
    summary = summarize(fabric)
    backend = summary.backend
    design: Plain = {"node": ", ".join(summary.node_types), "nodes": summary.nodes, "gpus": summary.gpus}
    design |= {key: getattr(backend, key) for key in ("transport", "switches", "leaves", "spines", "cores")}
    design["links"] = backend.host_links + backend.switch_links
    prices, notes, assumptions = _priced(fabric)
    return fabric, design | prices, notes, assumptions


def _designed(hardware: Hardware) -> Fabric:
    spec = {"name": "this fabric"} | json.loads(hardware.spec)
    if not hardware.catalog:
        return design_fabric(spec)
    with cleanup_on_termination(), tempfile.TemporaryDirectory() as folder:
        (catalog := Path(folder, "catalog.yaml")).write_text(hardware.catalog, "utf-8")
        return design_fabric(spec, catalog=catalog)


def _priced(fabric: Fabric) -> tuple[Plain, list[str], list[str]]:
    """A sum that lacks switches or cables would pass for a bargain, so then there is no cost."""
    if fabric.constraint:
        return {}, [f"No price: {_sentence(RailwrightError(fabric.constraint))}"], []
    if not len(fabric.racks):
        return {}, [], ["An imported fabric has no cost or power, as a dump does not tell its parts."]
    bill, nodes = bill_of_materials(fabric), node_totals(fabric)
    figures: Plain = {"transceivers": bill.total.modules, "network_power_w": bill.total.power_w}
    figures["power_w"] = nodes.power_w + bill.total.power_w
    if unpriced := [item.part for item in bill.items if item.cost is None and item.kind != "server"]:
        return figures, [f"No price in {bill.currency} for {listed(unpriced)}. --catalog can give one."], []
    figures |= {"currency": bill.currency, "backend_cost": bill.networks["backend"].cost}
    figures |= {f"network_{key}": getattr(bill.total, key) for key in ("cost", "cost_low", "cost_high")}
    if nodes.cost is not None:
        figures["cost"] = nodes.cost + bill.total.cost
    notes = without_code(bill.notes, NoteCode.BILL_SCOPE)
    # The verdict says what the estimates do to the answer, so here they are routine.
    return figures, [], [str(one) if code_of(one) is NoteCode.ESTIMATED_PRICES else one for one in notes]


def _training(network: Network, job: Plain, run: RunSpec, assumptions: list[str]) -> Plain:
    """`train` gives ECMP's median hash, which hides the spread, so the step is timed again on `network`."""
    result = train(network.fabric, job, search=run.search, **vars(network.options))
    workload = read_job(job, network.catalog)
    spec = workload.spec.for_search() if run.search else workload.spec
    timed, step = Trainer(workload, network).run(spec, result.layout)
    said = set(network.assumptions())
    assumptions += [text for text in without_code(result.assumptions, NoteCode.ROUTING) if text not in said]
    keys = "step_time_s", "tokens_per_s", "mfu", "scaling_efficiency", "memory_gib", "fits_in_memory"
    figures = {key: getattr(timed, key) for key in keys}
    if step.bottleneck:
        figures["bottleneck"] = step.bottleneck
    figures |= {"layout": str(result.layout), "goodput": result.goodput.share if result.goodput else None}
    figures |= _model_range(timed.tokens_per_s, result.step_time_s, result.step_time_range_s)
    figures["not_measured"] = list(result.accuracy.not_measured)
    return {key: value.item() if hasattr(value, "item") else value for key, value in figures.items()}


def _collective(network: Network, run: RunSpec, assumptions: list[str]) -> Plain:
    curve = network.curve(run.collective, None, run.algorithm)
    best = curve.at(run.message_size)
    assumptions += curve.notes
    busbw_gbs = float(best.shape.busbw_gbs(run.message_size, best.time_us))
    bottleneck = "latency" if best.is_latency_bound else best.limits[0][1]
    kind = collective_kind(run.collective, len(network.job.hosts), run.message_size)
    errors = errors_for(network, kind, with_sharp="sharp" in best.shape.algorithm.name)
    return {
        "busbw_gbs": busbw_gbs,
        "bottleneck": bottleneck,
        "not_measured": list(accuracy_of(network, errors[0], [bottleneck]).not_measured),
        **_model_range(busbw_gbs, best.time_us, range_of(best.time_us, errors)),
    }


def _model_range(throughput: float, time: float, time_range: tuple[float, float]) -> Plain:
    shortest, longest = time_range
    return {
        "throughput_low": float(throughput * time / longest),
        "throughput_high": float(throughput * time / shortest),
    }


def _for_any_seed(network: Network, run: RunSpec, failed: dict[str, list[str]]) -> list[str]:
    kept = without_code(network.assumptions(any_seed=True), NoteCode.FAILED)
    drawn = [f"{counted(len(names), *FAILING[key])} at random" for key, names in failed.items() if names]
    if named := [*drawn, *run.fail]:
        kept.insert(0, f"Failed: {listed(named, most=8)}.")
    return kept
