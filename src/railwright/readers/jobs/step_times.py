"""The time of each training step, and the checkpoints and evaluations between steps, in a trainer's log."""

import re
from collections import defaultdict
from dataclasses import dataclass
from operator import attrgetter
from typing import TypeAlias

from railwright.readers.format import Format, Parsed, Source
from railwright.readers.jobs.cells import real
from railwright.readers.stamps import time_of_line
from railwright.records.step_times import Pause, Step, StepTimes, Work

Series: TypeAlias = tuple[Work, int]  # what is timed, and the length of the progress bar if one shows it


@dataclass(frozen=True)
class _Dialect:
    """How one trainer logs a step. The pattern's first group is the figure."""

    marker: str  # in every line that the pattern matches
    pattern: re.Pattern[str]
    scale: float = 1  # to seconds
    work: Work = "step"
    is_rate: bool = False


_DIALECTS = (
    # Megatron-LM and GPT-NeoX, then Megatron-DeepSpeed
    _Dialect("iteration (ms):", re.compile(r"elapsed time per iteration \(ms\): *([^\s|]*)"), 1e-3),
    _Dialect("iteration (s):", re.compile(r"elapsed time per iteration \(s\): *([^\s|]*)")),
    _Dialect("iteration_ms:", re.compile(r"elapsed_time_per_iteration_ms: *([^\s|K]*)K"), 1),  # Nanotron
    _Dialect("iteration_ms:", re.compile(r"elapsed_time_per_iteration_ms: *([^\s|]*)"), 1e-3),
    _Dialect("train_step_timing", re.compile(r"train_step_timing in s[:=] *(\[[^\]]*\]?|[^\s|\]]*)")),  # NeMo
    _Dialect("Step Time", re.compile(r"Step Time ?: *([^\s|]*?) ?s(?![a-z])")),  # Megatron-Bridge
    _Dialect("step_time_s", re.compile(r"\bstep_time_s *= *([^\s|;)]*)")),
    _Dialect("completed step: ", re.compile(r"completed step: \d+, seconds: ([^\s|]*)")),  # MaxText
    _Dialect(": loss ", re.compile(r"\biter \d+: loss \S+ time ([0-9.]+)ms"), 1e-3),  # nanoGPT
    # torchtitan, then DeepSpeed
    _Dialect("ps: ", re.compile(r"(?<!validate )\bstep: *\d+ loss: .* [tw]ps: ([0-9,]+)"), 1, "token", True),
    _Dialect("CurrSamplesPerSec=", re.compile(r"CurrSamplesPerSec=([^\s|]*)"), 1, "sample", True),
)
# tqdm, as Transformers, Accelerate, Lightning and torchtune show it. Other titles are not training.
_BAR = re.compile(
    r"(?:^|\} ?|(?:Epoch|Steps?|[Tt]rain\w*|Loss)\b[^%]{0,60}: )\d{1,3}%\|[^|]*\| (\d{1,12})/(\d{1,12}) "
    r"\[[0-9:]+<[^,\]]*, ([0-9.]+) ?(s/it|it/s)"
)
# Each word's boundary is checked after its first letter, which makes the search quick.
_NUMBER = re.compile(
    r"(?:i(?<!\wi)ter(?:ation)?|g(?<!\wg)lobal_step|s(?<!\ws)tep)[ :=]+([0-9]{1,12})(?![0-9.])"
)
_BATCH = re.compile(r"global[ _]batch[ _]size: ([0-9]{1,12})(?![0-9.])")
_PAUSE = re.compile(
    r"(?i)\b(?:sav(?:ing|ed) (?:\w+ ){0,3}checkpoint|checkpoint (?:\w+ ){0,2}saved|saving model to"
    r"|evaluating\b|running (?:evaluation|validation)|validat(?:ion loss|ion dataloader|e step)"
    r"|'eval_loss'|val loss)"
)
# One of these is in every line that gives a step, and one of the next in every line that shows a pause.
STEP_MARKERS = (*(dialect.marker for dialect in _DIALECTS), "s/it", "it/s")
PAUSE_MARKERS = ("checkpoint", "saving model to", "evaluati", "validat", "'eval_loss'", "val loss")


def is_pause(line: str) -> bool:
    """Whether a line shows a checkpoint or an evaluation."""
    return bool(_PAUSE.search(line))


def steps_in(number: int, line: str, written: str) -> tuple[Series, list[Step]] | None:
    """The step on a line, or all those in NeMo's summary of a run. The list is empty if a time is damaged."""
    if not FORMAT.signature.search(line):
        return None
    text = " ".join(line.split())
    for dialect in _DIALECTS:
        if dialect.marker in text and (found := dialect.pattern.search(text)):
            series, times = (dialect.work, 0), _times_s(dialect, found[1])
            if not times or found[1].startswith("["):
                return series, [Step(number, None, time_s) for time_s in times]
            numbers, batch = _NUMBER.findall(text), _BATCH.search(text)
            step = int(numbers[-1]) if numbers else None
            return series, [Step(number, step, times[0], time_of_line(written), batch and int(batch[1]))]
    if (bar := _BAR.search(text)) and (figure := real(bar[3])):
        time_s = figure if bar[4] == "s/it" else 1 / figure
        return ("step", int(bar[2])), [Step(number, int(bar[1]), time_s, time_of_line(written))]
    return None


def parse(source: Source) -> Parsed[StepTimes] | None:
    series: dict[Series, list[Step]] = defaultdict(list)
    pauses: list[Pause] = []
    lines: set[int] = set()
    warnings = []
    later: dict[tuple[int, Series], list[Step]] = {}
    for number, line in source:
        if not source.count(number):
            continue
        if is_pause(line):
            pauses += [Pause(number), *source.repeats.pauses.get(number, ())]
            lines.update((number, pauses[-1].line))
        if not (found := steps_in(number, line, source.as_written(number))):
            continue
        key, steps = found
        if not steps:
            warnings.append((number, "This step's time is not a positive number with a decimal point."))
        elif len(steps) == 1 or not series[key]:  # a summary adds nothing to the steps before it
            series[key] += steps
            later[number, key] = source.repeats.steps.get((number, key), [])
            lines.add(number)
    for (_, key), steps in later.items():
        series[key] += steps
        lines.update(step.line for step in steps[-1:])
    found_series = [key for key, steps in series.items() if steps]
    # A trainer's own time is better than a rate or a bar. Of several bars, the shorter are evaluations.
    best = min(found_series, key=lambda key: (key[1] > 0, key[0] != "step", -key[1]), default=("step", 0))
    steps = sorted(series[best], key=attrgetter("line"))
    pauses.sort(key=attrgetter("line"))
    if not steps and not any("checkpoint at iteration" in line for line in source.lines):
        return None
    return Parsed(StepTimes(tuple(steps), best[0], tuple(pauses), is_smoothed=best[1] > 0), lines, warnings)


def _times_s(dialect: _Dialect, figure: str) -> list[float]:
    """The times in a figure, or in a list of them. Empty if any is damaged."""
    if figure.startswith("["):
        cells = figure.strip("[]").split(", ") if figure.endswith("]") else [""]
    else:
        cells = [figure.replace(",", "") if dialect.work == "token" else figure.rstrip(",")]
    values = [value for value in map(real, cells) if value]
    if len(values) < len(cells):
        return []
    return [1 / value if dialect.is_rate else value * dialect.scale for value in values]


FORMAT = Format(
    "step-times",
    "A training log's step times",
    "The log of Megatron, NeMo, torchtitan, DeepSpeed, Transformers, Lightning, Nanotron, MaxText or "
    "nanoGPT, or lines of step_time_s=SECONDS",
    "documentation",
    # Every alternative starts at an i, which makes the search quick.
    re.compile(
        r"i(?:m(?:e(?:(?<=Step Time) *:|(?<=step_time)_s *=|(?<=elapsed.time).per.it)|ing(?<=step_timing) in)"
        r"|t(?:(?<=s/it)[,\]]|/s[,\]]|er \d+: loss|(?<=checkpoint at it))"
        r"|B(?<=GiB)\([0-9. ]+%\) +[tw]ps|ngAvgSamples|ce(?<=TFLOP/s/device))"
    ),
    parse,
    is_log=True,
)
