"""Rank a sweep's designs in each scenario, and conclude.

The measure is the whole cost of a token where that is known. The network's cost alone would favour a slow
network, which leaves expensive GPUs idle, so without it the measure is speed.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from railwright.base.errors import counted, listed
from railwright.sweep.result import Row
from railwright.sweep.verdict import (
    MARGIN,
    TOKENS,
    TOKENS_PER_GPU,
    Contender,
    Measure,
    Range,
    Trait,
    Verdict,
    certainty,
    judge,
)

_DIGITS = 9  # designs whose figures differ only after them are level


def scenarios(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """The rows of each scenario, by its name. Rows compete only within one."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.scenario_name, []).append(row)
    return groups


def verdicts_of(rows: Sequence[Row], speed: Measure) -> list[Verdict]:
    """A verdict for each scenario that has several designs, of which at least one runs."""
    contests = {
        name: _contest(usable, speed)
        for name, group in scenarios(rows).items()
        if len(group) > 1 and (usable := _usable(group, speed))
    }
    lags: dict[str, float] = {}  # each design's largest gap to a best one, which settles a dead heat
    for measure, group in contests.values():
        values = [_contender(row, measure, speed).value for row in group]
        top = max(values, key=measure.score)
        for row, value in zip(group, values, strict=True):
            lag = round(abs(value / top - 1), _DIGITS)
            lags[row.design_name] = max(lag, lags.get(row.design_name, 0))
    return [_verdict(name, group, measure, speed, lags) for name, (measure, group) in contests.items()]


def _usable(rows: Sequence[Row], speed: Measure) -> list[Row]:
    """The rows that run and fit in memory. One that some seeds stop counts only if no other is left."""
    running = [row for row in rows if row.spread(speed.key).median and row.fits_in_memory is not False]
    return [row for row in running if row.status == "ok"] or running


def _token_cost(currency: str) -> Measure:
    unit = f"{currency} per billion tokens"
    return Measure("cost_per_billion_tokens", "cost per token", unit, less_is_better=True)


def _contest(rows: Sequence[Row], speed: Measure) -> tuple[Measure, Sequence[Row]]:
    """The measure that suits some rows, and those of them that have it."""
    priced = [row for row in rows if row.cost_per_billion_tokens.median]
    if len({row.currency for row in priced}) == 1 and len(priced) >= min(2, len(rows)):
        return _token_cost(priced[0].currency or ""), priced
    if speed is TOKENS and len({row.job_gpus for row in rows}) > 1:
        return TOKENS_PER_GPU, rows
    return speed, rows


def _contender(row: Row, measure: Measure, speed: Measure) -> Contender:
    spread = row.spread(speed.key)
    assert spread.median and row.throughput_low and row.throughput_high
    errors = row.throughput_low / spread.median, row.throughput_high / spread.median
    prices: Range | None = None
    if measure.less_is_better:
        value, seeds = getattr(row, measure.key).median, [getattr(run, measure.key) for run in row.runs]
        errors = 1 / errors[1], 1 / errors[0]
        low, high = row.cost_per_billion_tokens_low, row.cost_per_billion_tokens_high
        prices = (low, high) if low and high and low < high else None
    else:
        gpus = (row.job_gpus or 1) if measure is TOKENS_PER_GPU else 1
        value, seeds = spread.median / gpus, [(getattr(run, speed.key) or 0) / gpus for run in row.runs]
    seeds = list(filter(None, seeds))
    return Contender(
        row.number,
        row.design_name,
        value,
        model_range=(value * errors[0], value * errors[1]),
        seed_range=(min(seeds), max(seeds)) if row.seeds > 1 else None,
        price_range=prices,
        network_cost=row.network_cost,
    )


def _verdict(
    scenario: str, rows: Sequence[Row], measure: Measure, speed: Measure, lags: Mapping[str, float]
) -> Verdict:
    contenders = {row.number: _contender(row, measure, speed) for row in rows}
    is_priced = len({row.currency for row in rows}) == 1 and rows[0].network_cost is not None
    has_whole_cost = all(row.cost for row in rows)

    def cost(row: Row) -> float:
        return ((row.cost if has_whole_cost else row.network_cost) or 0) if is_priced else 0

    def key(row: Row) -> tuple[float, ...]:
        value = float(f"{contenders[row.number].value:.{_DIGITS}g}")
        return -measure.score(value), cost(row), lags[row.design_name], row.number

    ranked = sorted(rows, key=key)
    if not measure.less_is_better:
        enough = contenders[ranked[0].number].value / (1 + MARGIN)
        best = min((row for row in ranked if contenders[row.number].value >= enough), key=cost)
        ranked.sort(key=lambda row: row is not best)
    traits = [
        Trait("throughput", [row.tokens_per_s.median for row in ranked]),
        Trait("busbw", [row.busbw_gbs.median for row in ranked]),
        Trait("cost" if has_whole_cost else "network cost", list(map(cost, ranked)), less_is_better=True),
        Trait("network power", [row.network_power_w for row in ranked], less_is_better=True),
    ]
    return judge(
        [contenders[row.number] for row in ranked],
        measure,
        traits,
        scenario=scenario,
        has_estimated_prices=any(row.network_cost_low != row.network_cost_high for row in rows),
        not_measured=list(dict.fromkeys(text for row in ranked[:2] for text in row.not_measured)),
    )


def conclusion_of(rows: Sequence[Row], verdicts: Sequence[Verdict], speed: Measure) -> str:
    """The sweep's answer in a sentence or two."""
    groups = scenarios(rows)
    if not verdicts:
        return _without_a_contest(rows, speed)
    if len(groups) == 1:
        return verdicts[0].conclusion
    wins = Counter(verdict.ranking[0].name for verdict in verdicts)
    if len(wins) > 1:
        names = [f"{name} in {count:,}" for name, count in wins.most_common()]
        text = f"The best design depends on the scenario. Of {len(groups):,}, the best is {listed(names)}."
        if unclear := sum(not verdict.is_clear for verdict in verdicts):
            text += f" In {unclear:,}, the lead is within the uncertainty."
        return text
    where = "every scenario"
    if len(verdicts) < len(groups):
        where = f"{len(verdicts):,} of {len(groups):,} scenarios, and no design runs in the rest"
    tied = dict.fromkeys(one.name for verdict in verdicts for one in verdict.ranking if one.tied_by)
    rivals = max(len(verdict.ranking) - 1 for verdict in verdicts)
    measures = " or ".join(dict.fromkeys(verdict.measure.title for verdict in verdicts))
    return f"Best: {next(iter(wins))}, by {measures}, in {where}. {certainty(list(tied), rivals)}"


def _without_a_contest(rows: Sequence[Row], speed: Measure) -> str:
    """What to say of one design, alone or in several scenarios, and of a sweep in which nothing runs."""
    timed = [(row.spread(speed.key).median or 0, row) for row in rows if _usable([row], speed)]
    if not timed:
        return "No design is best, because none runs. The warnings say why."
    if len(rows) == 1:
        gives = f"{speed.shown(timed[0][0])} {speed.unit}"
        return f"The design gives {gives}. It is the only one, so there is nothing to compare."
    change = _change(speed.title, timed, speed)
    sentences = [change or f"Each point that runs gives about {speed.shown(timed[0][0])} {speed.unit}."]
    if len(currencies := {row.currency for _, row in timed}) == 1:
        currency = currencies.pop() or ""
        per_token = [(cost, row) for _, row in timed if (cost := row.cost_per_billion_tokens.median)]
        per_gpu = [(row.network_cost / row.gpus, row) for _, row in timed if row.network_cost and row.gpus]
        sentences.append(_change("cost", per_token, _token_cost(currency)))
        sentences.append(
            _change("network's cost per GPU", per_gpu, Measure("", "", currency, less_is_better=True))
        )
    if stopped := sum(row.status != "ok" or row.fits_in_memory is False for row in rows):
        sentences.append(f"At {counted(stopped, 'point')}, the job does not always run.")
    sentences.append("The points are scenarios and not rival designs, so none is the best.")
    return " ".join(filter(None, sentences))


def _change(title: str, values: Sequence[tuple[float, Row]], measure: Measure) -> str:
    """How a figure worsens from its best scenario to its worst. Empty if it hardly does."""
    if not values:
        return ""
    start, best = max(values, key=lambda pair: measure.score(pair[0]))
    end, worst = min(values, key=lambda pair: measure.score(pair[0]))
    if (share := abs(end / start - 1)) < MARGIN:
        return ""
    return (
        f"The {title} {'rises' if end > start else 'falls'} by {share:.1%}, from {measure.shown(start)} "
        f"{measure.unit} ({best.scenario_name}) to {measure.shown(end)} ({worst.scenario_name})."
    )


def ranking_warnings(rows: Sequence[Row], verdicts: Sequence[Verdict]) -> Iterator[str]:
    """What could make the ranking the wrong one for a purchase."""
    ranked = {one.number for verdict in verdicts for one in verdict.ranking}
    contested = {verdict.scenario for verdict in verdicts}
    left_out = [row for row in rows if row.scenario_name in contested and row.number not in ranked]
    if names := list(dict.fromkeys(row.design_name for row in left_out)):
        yield (
            f"Not ranked: {listed(names)}. To be ranked, a design must run under every seed, fit in memory "
            "and, in a ranking by cost, have a price."
        )
    if any(verdict.measure in (TOKENS, TOKENS_PER_GPU) for verdict in verdicts):
        yield (
            "The ranking is by speed, not by value, as the whole cost of a token is not known in one "
            "currency. It needs a price for the network, and the job's gpu_hour_price or the nodes' prices."
        )
    if any(len({rows[one.number - 1].gpus for one in verdict.ranking}) > 1 for verdict in verdicts):
        yield (
            "The designs differ in size, and the ranking gives no credit for size. For the fastest cluster "
            "within a budget, use `railwright plan`."
        )
