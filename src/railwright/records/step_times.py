"""The time of each step of a training job."""

from dataclasses import dataclass
from typing import Literal

from railwright.records.reading import Time

Work = Literal["step", "token", "sample"]

_STEPS_PER_WARM_UP_STEP = 5


@dataclass(frozen=True, slots=True)
class Step:
    """One training step, or the mean of those since the line before."""

    line: int
    number: int | None
    time_s: float  # of the step, or of one token or sample where the log gives only a rate
    logged_at: Time | None = None
    batch: int | None = None  # the global batch size, which may grow during a run


@dataclass(frozen=True, slots=True)
class Pause:
    """A line that shows a checkpoint or an evaluation."""

    line: int


@dataclass(frozen=True)
class StepTimes:
    """The steps in a training log. One rank may log them, and another the pauses."""

    steps: tuple[Step, ...]
    work: Work = "step"  # what each time is of
    pauses: tuple[Pause, ...] = ()
    is_smoothed: bool = False  # each time is a running mean, as a progress bar's is

    @property
    def typical(self) -> Step:
        """The step with the median time (the faster of two). The first fifth, rounded up, is warm-up."""
        steady = self.steps[-(-len(self.steps) // _STEPS_PER_WARM_UP_STEP) :] or self.steps
        return sorted(steady, key=lambda step: step.time_s)[(len(steady) - 1) // 2]
