"""The few designs worth showing, and why each is."""

from collections.abc import Iterable, Sequence

from railwright.fabric.wording import TRANSPORT_NAMES
from railwright.plan.result import Candidate
from railwright.plan.search import NON_BLOCKING, Timed, contests_of
from railwright.sweep.verdict import TOKENS, Contender, Trait, Verdict, judge

_WORTH_SAVING = 0.01  # of the cost per token
_DIGITS = 9  # of throughput. Designs that differ after them are equally quick.


def quickest(designs: Iterable[Timed]) -> Timed:
    """The design with the most tokens/s; of equals, the cheapest."""
    return min(designs, key=rank)


def rank(design: Timed) -> tuple[float, float]:
    """A key that sorts the best design first."""
    return -float(f"{design.tokens_per_s:.{_DIGITS}g}"), design.cost


def shortlist(timed: Sequence[Timed], ties: Sequence[Timed]) -> list[tuple[Timed, list[str]]]:
    """The winners of the contests and the best value among `ties`, with their reasons, the best first."""
    best = quickest(timed)
    reasons = {best.design: ["The most tokens/s within the limits."]}
    contests = dict.fromkeys(
        name for one in sorted(timed, key=rank) for name in contests_of(one.design.node, one.backend)
    )
    for name in contests:
        winner = quickest(one for one in timed if name in contests_of(one.design.node, one.backend))
        if winner is not best:
            reasons.setdefault(winner.design, []).append(_won(name))
    value = min(ties, key=lambda one: (_cost_per_token(one), rank(one)))
    saving = 1 - _cost_per_token(value) / _cost_per_token(best)
    if saving >= _WORTH_SAVING:
        reasons.setdefault(value.design, []).append("The most tokens/s for the money, of the ties.")
    for one in timed:
        if one.design in reasons and one is not best:
            reasons[one.design].append(_against(one, best))
    return [(one, reasons[one.design]) for one in sorted(timed, key=rank) if one.design in reasons]


def verdict_on(candidates: Sequence[Candidate], not_measured: Sequence[str]) -> Verdict:
    """Why the first candidate is the best, what it gives up, and which others tie with it."""
    contenders = [
        Contender(number, one.name, one.tokens_per_s, one.tokens_per_s_range, network_cost=one.network_cost)
        for number, one in enumerate(candidates, 1)
    ]
    traits = [
        Trait("cost per token", [one.cost / one.tokens_per_s for one in candidates], less_is_better=True),
        Trait("power", [one.power_kw for one in candidates], less_is_better=True),
        Trait("bisection", [one.bisection for one in candidates]),
        Trait("all-to-all busbw", [one.alltoall_busbw_gbs for one in candidates]),
        Trait("throughput on scattered hosts", [one.worst_tokens_per_s for one in candidates]),
    ]
    is_estimated = any(low < high for low, high in (one.cost_range for one in candidates))
    return judge(contenders, TOKENS, traits, has_estimated_prices=is_estimated, not_measured=not_measured)


def _against(design: Timed, best: Timed) -> str:
    slower, extra = 1 - design.tokens_per_s / best.tokens_per_s, design.cost / best.cost - 1
    speed = f"{slower:.1%} slower than the first" if round(slower, 3) else "as quick as the first"
    cost = f"{abs(extra):.1%} {'more' if extra > 0 else 'less'}" if round(extra, 3) else "the same"
    return f"It is {speed}, and costs {cost}."


def _cost_per_token(design: Timed) -> float:
    return design.cost / design.tokens_per_s


def _won(contest: str) -> str:
    if contest == NON_BLOCKING:
        return "The quickest without oversubscription, for traffic that you cannot foresee."
    if contest in TRANSPORT_NAMES:
        return f"The quickest on {TRANSPORT_NAMES[contest]}."
    return f"The quickest with {contest}."
