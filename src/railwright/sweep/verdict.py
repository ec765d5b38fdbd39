"""Say which of some ranked designs is the best, why, and how sure that is. `sweep` and `plan` share this."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from railwright.base.errors import counted, listed

MARGIN = 0.001  # a smaller difference is far within the models' error, and no reason to pay more

Range: TypeAlias = tuple[float, float]  # low and high


@dataclass(frozen=True)
class Measure:
    """The figure by which designs are ranked."""

    key: str  # cost_per_billion_tokens, tokens_per_s, tokens_per_s_per_gpu or busbw_gbs
    title: str
    unit: str
    less_is_better: bool = False

    def shown(self, value: float) -> str:
        return format(value, ",.0f" if value >= 10_000 else ",.1f" if value >= 100 else ".4g")

    def span(self, ends: Range) -> str:
        return " to ".join(dict.fromkeys(map(self.shown, ends)))

    def score(self, value: float) -> float:
        """Higher is better."""
        return -value if self.less_is_better else value


TOKENS = Measure("tokens_per_s", "throughput", "tokens/s")
TOKENS_PER_GPU = Measure("tokens_per_s_per_gpu", "throughput per GPU", "tokens/s per GPU")
BUSBW = Measure("busbw_gbs", "busbw", "GB/s")


@dataclass(frozen=True)
class Contender:
    """A design in a ranking. Its value and ranges are in the measure's unit."""

    number: int  # of its row or candidate, from 1
    name: str
    value: float
    model_range: Range  # from the model's errors on published runs
    seed_range: Range | None = None  # None if it ran once
    price_range: Range | None = None  # None if no estimated price enters the measure
    network_cost: float | None = None
    behind: float = 0  # how much worse its value is than the best's, as a share of that
    tied_by: tuple[str, ...] = ()  # the uncertainties that could cover that gap: seeds, model, prices


@dataclass(frozen=True)
class Verdict:
    """The best design of a ranking, with the reasons and the uncertainties. A sentence may be empty."""

    scenario: str  # empty if there is only one
    measure: Measure
    ranking: tuple[Contender, ...]  # the best first
    is_clear: bool  # no other design ties with the best
    conclusion: str
    why: str
    gives_up: str
    seeds: str
    model: str
    prices: str
    to_decide: str

    def reasons(self, without: Container[str] = ()) -> dict[str, str]:
        """The sentences that follow the conclusion, by their labels."""
        labelled = {"Why": self.why, "Gives up": self.gives_up, "Over seeds": self.seeds}
        labelled |= {"Model's range": self.model, "Prices": self.prices, "To decide": self.to_decide}
        return {label: text for label, text in labelled.items() if text and label not in without}

    def results(self) -> dict[int, str]:
        """`best` or `tie`, by the design's number."""
        return {one.number: "tie" for one in self.ranking if one.tied_by} | {self.ranking[0].number: "best"}


class Trait(NamedTuple):
    """Another figure that a buyer cares about, with a value for each design of the ranking."""

    title: str
    values: Sequence[float | None]
    less_is_better: bool = False


def judge(
    ranked: Sequence[Contender],
    measure: Measure,
    traits: Sequence[Trait] = (),
    *,
    scenario: str = "",
    has_estimated_prices: bool = False,
    not_measured: Sequence[str] = (),
) -> Verdict:
    """The verdict on designs that are in order, the best first."""
    best = ranked[0]
    rivals = [
        replace(
            one,
            behind=(measure.score(best.value) - measure.score(one.value)) / best.value,
            tied_by=tuple(_tied_by(one, best, measure)),
        )
        for one in ranked[1:]
    ]
    ties = [one for one in rivals if one.tied_by]
    prices_matter = best.price_range or len({one.network_cost for one in ranked}) > 1
    return Verdict(
        scenario=scenario,
        measure=measure,
        ranking=(best, *rivals),
        is_clear=not ties,
        conclusion=f"Best: {best.name}, at {measure.shown(best.value)} {measure.unit}. "
        + certainty([one.name for one in ties], len(rivals)),
        why=_why(rivals, measure),
        gives_up=" ".join(_given_up(ranked, traits)),
        seeds=_seeds(best, rivals[:1], measure),
        model=_model(best, rivals, measure, not_measured),
        prices=_prices(best, measure) if has_estimated_prices and prices_matter else "",
        to_decide=_to_decide(ties),
    )


def certainty(tied: Sequence[str], rivals: int) -> str:
    """Whether the best design is clearly ahead, given the names of those that tie with it."""
    if not rivals:
        return "No other design could be ranked."
    if not tied:
        return "Its lead is larger than the uncertainty."
    others = f" and {counted(len(tied) - 1, 'other design')}" if tied[1:] else ""
    return f"Within the uncertainty, it cannot be told apart from {tied[0]}{others}."


def model_covers(rival_range: Range, best_value: float, measure: Measure) -> bool:
    """Whether a rival could be as good as the best design's prediction, within the model's error."""
    return max(map(measure.score, rival_range)) >= measure.score(best_value)


def _tied_by(rival: Contender, best: Contender, measure: Measure) -> Iterator[str]:
    def overlap(its: Range | None, bests: Range | None) -> bool:
        luckiest = max(map(measure.score, its or (rival.value,)))
        return bool(its or bests) and luckiest >= min(map(measure.score, bests or (best.value,)))

    if overlap(rival.seed_range, best.seed_range):
        yield "seeds"
    if model_covers(rival.model_range, best.value, measure):
        yield "model"
    if rival.network_cost != best.network_cost and overlap(rival.price_range, best.price_range):
        yield "prices"


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= MARGIN else f"under {MARGIN:.1%}"


def _why(rivals: Sequence[Contender], measure: Measure) -> str:
    if not rivals:
        return ""

    def gap(one: Contender) -> str:
        if not one.behind:
            return "is level with it"
        is_higher = (one.behind > 0) == measure.less_is_better
        return f"is {_percent(abs(one.behind))} {'higher' if is_higher else 'lower'}"

    text = f"It has the {'lowest' if measure.less_is_better else 'highest'} {measure.title}."
    if any(one.behind < 0 for one in rivals):
        text = f"It is the cheapest of the designs within {MARGIN:.1%} of the highest {measure.title}."
    text += f" The runner-up, {rivals[0].name}, {gap(rivals[0])}."
    return f"{text} The last, {rivals[-1].name}, {gap(rivals[-1])}." if rivals[1:] else text


def _given_up(ranked: Sequence[Contender], traits: Sequence[Trait]) -> Iterator[str]:
    """For each trait, the design that is the best at it, if that is not the first."""
    gains: dict[str, list[str]] = {}
    for title, values, less_is_better in traits:
        if own := values[0]:
            known = [(value, one.name) for value, one in zip(values, ranked, strict=True) if value]
            value, name = (min if less_is_better else max)(known, key=lambda pair: pair[0])
            if value >= 2 * own:
                gains.setdefault(name, []).append(f"{value / own:.1f} times the {title}")
            elif (gain := abs(value / own - 1)) > MARGIN:
                way = "lower" if less_is_better else "higher"
                gains.setdefault(name, []).append(f"{gain:.1%} {way} {title}")
    for name, (*words, last) in gains.items():
        yield f"{name} has {', '.join(words)} and {last}." if words else f"{name} has {last}."
    if ranked[1:] and not gains and (titles := [trait.title for trait in traits if trait.values[0]]):
        yield f"Nothing: no other design is better in any of {', '.join(titles)}."


def _seeds(best: Contender, runners_up: Sequence[Contender], measure: Measure) -> str:
    if not (ranges := [one.seed_range for one in (best, *runners_up) if one.seed_range]):
        return ""
    if all(high - low < MARGIN * low for low, high in ranges):
        return f"{'It and the runner-up vary' if runners_up else 'It varies'} by under {MARGIN:.1%}."
    text = f"{measure.span(best.seed_range or (best.value, best.value))} {measure.unit}"
    for one in runners_up:
        text += f", against the runner-up's {measure.span(one.seed_range or (one.value, one.value))}"
        text += ". They overlap" if "seeds" in one.tied_by else ". They do not overlap"
    return f"{text}."


def _model(
    best: Contender, rivals: Sequence[Contender], measure: Measure, not_measured: Sequence[str]
) -> str:
    text = f"{measure.span(best.model_range)} {measure.unit}, by its errors on published runs."
    if any("model" in one.tied_by for one in rivals):
        text += " That is more than the lead."
    return f"{text} No measurement covers: {listed(not_measured, most=8)}." if not_measured else text


def _prices(best: Contender, measure: Measure) -> str:
    if not best.price_range:
        return "The network's built-in prices are estimates."
    return f"{measure.span(best.price_range)} {measure.unit}, with the built-in estimates halved or doubled."


def _to_decide(ties: Sequence[Contender]) -> str:
    steps = {
        "prices": "Get quotes, and give them with `--catalog`.",
        "model": "Measure your workload on the designs that tie. Failing that, choose among them by cost "
        "and by what your team can run.",
        "seeds": "Compare their worst seeds.",
    }
    return " ".join(step for cause, step in steps.items() if any(cause in one.tied_by for one in ties))


def shared_reasons(verdicts: Sequence[Verdict]) -> dict[str, str]:
    """The reasons that several verdicts all give, so that they can be said once."""
    if len(verdicts) < 2:
        return {}
    first, *others = (verdict.reasons() for verdict in verdicts)
    return {label: text for label, text in first.items() if all(one.get(label) == text for one in others)}
