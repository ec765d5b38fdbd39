"""Fit a site's constants to its healthy runs, and check them on points that were left out."""

from collections.abc import Iterator, Mapping
from typing import Any, Unpack

from railwright.base.errors import RailwrightError, listed
from railwright.base.files import PathLike
from railwright.base.notes import warning
from railwright.base.outputs import one_run, reserve, writing
from railwright.calibrate.constants import OF_STEPS, bounds_of, usual_values, with_values
from railwright.calibrate.fitting import Constant
from railwright.calibrate.overlay import overlay_text
from railwright.calibrate.points import Points, accuracy_of, collective_points, fit_points, step_points
from railwright.calibrate.result import Accuracy, Calibration, Fitted
from railwright.calibrate.runs import Runs
from railwright.catalog.user import catalog_of, load_catalog
from railwright.doctor.diagnose import case_of
from railwright.fabric.model import Fabric
from railwright.load import with_own_parts
from railwright.training.train import Placement

_NOISE = 0.01  # in a median error
_MOST_NAMED = 8  # runs, in an error


@one_run()
def calibrate_site(
    fabric: Fabric,
    *logs: PathLike,
    job: PathLike | Mapping[str, Any] | None = None,
    output: PathLike | None = None,
    catalog: PathLike | None = None,
    **placement: Unpack[Placement],
) -> Calibration:
    """Fit a few constants to nccl-tests logs, or to the step times of the training `job`.

    A run in which the doctor finds a fault is not fitted, so give any other evidence among the `logs` too.
    `output` gets the constants as a catalogue file, with all that is in the file `catalog`.
    """
    if not logs:
        raise RailwrightError("there is no log to fit. Give the output of nccl-tests, or a training log.")
    if output is not None:
        reserve(output)
    fabric = with_own_parts(fabric, load_catalog(catalog))
    usual = usual_values(catalog_of(fabric))
    # Runs are judged by the built-in values, or each calibration could absorb a little more of a fault.
    uncalibrated = with_values(fabric, usual)
    case = case_of(logs, uncalibrated, routing=placement.get("routing"))
    runs = Runs(case, uncalibrated, job, placement)
    if job is not None and not case.snapshot.runs.training:
        raise RailwrightError(
            "--job is for step times, and the logs have none. `railwright inspect` shows why."
        )
    if not runs.collectives and not runs.steps:
        raise _nothing_to_fit(runs, case.snapshot.unread)

    kinds = [collective_points(fabric, runs.collectives)] if runs.collectives else []
    if job is not None and runs.steps:
        kinds.append(step_points(fabric, runs.steps, job, placement))
    values: dict[Constant, float] = {}
    for points in kinds:
        values |= fit_points(points, usual, values)
    errors = [one for points in kinds for one in accuracy_of(points, values)]
    bounds = bounds_of(usual)
    constants = [
        Fitted(*key, usual[key], value, _is_at_bound(value, usual[key], bounds[key]))
        for key, value in values.items()
    ]
    calibration = Calibration(
        constants=tuple(constants),
        errors=tuple(errors),
        used=(*(run.source for run in runs.collectives), *(log.source for log in runs.steps)),
        refused=tuple(runs.refused),
        unread=tuple(case.snapshot.unread),
        assumptions=(*_assumptions(kinds, constants, errors), *dict.fromkeys(runs.notes)),
        overlay=overlay_text(values, catalog),
    )
    if output is not None:
        with writing(output) as file:
            file.write(calibration.overlay.encode())
    return calibration


def _nothing_to_fit(runs: Runs, unread: list[str]) -> RailwrightError:
    reasons = [*(run.sentence for run in runs.refused), *unread]
    lines = [f"\n  {reason}" for reason in reasons[:_MOST_NAMED]]
    if len(reasons) > _MOST_NAMED:
        lines.append(f"\n  ... and {len(reasons) - _MOST_NAMED:,} more.")
    cause = "no run is left to fit" if runs.refused else "the logs have no nccl-tests results or step times"
    return RailwrightError(f"{cause}, so nothing was written.{''.join(lines)}")


def _is_at_bound(value: float, usual: float, bounds: tuple[float, float]) -> bool:
    return any(bound != usual and abs(value / bound - 1) < 0.005 for bound in bounds)


def _assumptions(kinds: list[Points], constants: list[Fitted], errors: list[Accuracy]) -> Iterator[str]:
    for points in kinds:
        if not points.is_left_out.any():
            yield warning(points.too_few)
        if points.figures is OF_STEPS:
            yield (
                "The step's whole difference from the model is put down to the stack's kernels. A slow GPU "
                "or data loader looks the same in step times, and only one job was fitted: check another."
            )
    for one in errors:
        if one.is_left_out and one.median_after > one.median_before + _NOISE:
            yield warning(
                f"The fit predicts the {one.kind} that were left out worse than before. Do not use it."
            )
    if bounded := [one.figure for one in constants if one.is_at_bound]:
        yield warning(f"The fit stopped at the bound of {listed(bounded)}. Check the fabric and the options.")
    yield "The doctor saw only these files. A fault that costs less than the model's error may be in the fit."
