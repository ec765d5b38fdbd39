"""How a training job's pace varies within one log: when it turned slow, and which steps stall."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from railwright.records.step_times import Step, StepTimes

_WARM_UP = 3  # steps after each start, which compile kernels and connect
_WINDOW = 5  # the fewest steps that show a pace
_SMOOTHED_WINDOW = 20  # as one slow step shows in the next few
_TURNED = 1 / 0.9  # times the step before, as for a baseline
_TURN_DEVIATIONS = 4  # median absolute deviations, for jobs whose steps vary anyway
_STALL = 1.5  # times the usual step
_STALL_DEVIATIONS = 8  # likewise
_FEWEST_PERIODS = 3


@dataclass(frozen=True)
class Turn:
    """The step from which a job stayed slower."""

    step: Step
    before_s: float
    after_s: float


@dataclass(frozen=True)
class Stalls:
    """Steps that took far longer than the others."""

    steps: tuple[Step, ...]
    ratio: float  # a typical one's time, over the usual step's
    added: float  # to the job's time, as a share of that without them

    @property
    def period(self) -> int | None:
        """The number of steps from one to the next, if nearly all are that far apart."""
        numbers = [step.number for step in self.steps if step.number is not None]
        gaps = Counter(after - before for before, after in pairwise(numbers))
        if gaps.total() < _FEWEST_PERIODS:
            return None
        gap, count = gaps.most_common(1)[0]
        return gap if gap > 1 and count >= 0.8 * gaps.total() else None


@dataclass(frozen=True)
class Pace:
    """What a log's steps show without any reference."""

    turn: Turn | None
    stalls: Stalls | None
    pauses: Stalls | None  # the long steps beside a checkpoint or an evaluation


def pace_of(log: StepTimes) -> Pace | None:
    """None if the log has too few steps."""
    steps = _steady(log.steps)
    fewest = _SMOOTHED_WINDOW if log.is_smoothed else _WINDOW
    if len(steps) < 2 * fewest:
        return None
    times = np.array([step.time_s for step in steps])
    split = _likeliest_change(times, fewest)
    before, after = times[:split], times[split:]
    usual, limit = np.empty_like(times), np.empty_like(times)
    for part in (slice(split), slice(split, None)):
        usual[part] = median = np.median(times[part])
        limit[part] = max(_STALL * median, median + _STALL_DEVIATIONS * np.median(abs(times[part] - median)))
    # The two paces must hardly overlap, or a noisy job would turn slow by chance.
    overlap = max(0.25 - 1 / min(len(before), len(after)), 0)
    is_apart = np.quantile(after, overlap) > np.quantile(before, 0.75)
    least_rise = max((_TURNED - 1) * usual[0], _TURN_DEVIATIONS * float(np.median(abs(times - usual))))
    has_turned = is_apart and usual[-1] - usual[0] >= least_rise
    paused = _beside_pauses(steps, log)

    def stalls(rows: list[int]) -> Stalls | None:
        if not rows:
            return None
        ratio, added = np.median(times[rows] / usual[rows]), (times - usual)[rows].sum() / usual.sum()
        return Stalls(tuple(steps[row] for row in rows), float(ratio), float(added))

    long = np.flatnonzero(times > limit).tolist()
    return Pace(
        Turn(steps[split], float(usual[0]), float(usual[-1])) if has_turned else None,
        stalls([row for row in long if row not in paused]),
        stalls([row for row in long if row in paused]),
    )


def _steady(steps: Sequence[Step]) -> list[Step]:
    """Each step once, at the last batch size, and without the warm-up after each start."""
    kept: list[Step] = []
    previous, since_start = None, 0
    for step in steps:
        if step.number is not None and previous is not None and step.number <= previous:
            if step.number == previous:
                continue  # another rank's copy
            since_start = 0
        previous, since_start = step.number, since_start + 1
        if since_start > _WARM_UP and step.batch == steps[-1].batch:
            kept.append(step)
    return kept


def _likeliest_change(times: np.ndarray, fewest: int) -> int:
    """The split with the largest CUSUM statistic. A running median takes out single stalls first."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(times, _WINDOW // 2, "reflect"), _WINDOW)
    smooth, count = np.log(np.median(windows, axis=1)), len(times)
    splits = np.arange(fewest, count - fewest + 1)
    sums = np.cumsum(smooth - smooth.mean())[splits - 1]
    return int(splits[np.argmax(abs(sums) / np.sqrt(splits * (count - splits)))])


def _beside_pauses(steps: Sequence[Step], log: StepTimes) -> set[int]:
    """The steps just before and after each pause. Trainers differ in which they charge it to."""
    lines = [step.line for step in steps]
    # A pause that shares its line with the redraws of a progress bar ends that line.
    following = {bisect_right(lines, pause.line) for pause in log.pauses}
    return following | {row - 1 for row in following}
