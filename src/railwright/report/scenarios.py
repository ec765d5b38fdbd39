"""The states of the cluster that a report predicts: with its faults, with what-ifs, and without them."""

from dataclasses import dataclass, replace

import numpy as np

from railwright.collectives.options import Options
from railwright.doctor.workings import Setup, Setups
from railwright.fabric.conditions import Conditions, health_under
from railwright.fabric.health import Health
from railwright.fabric.model import Fabric
from railwright.snapshot.rates import is_slow

WITH_FAULTS, REPAIRED = "with the faults", "once repaired"
_WITH_WHAT_IFS = "with the what-ifs"
_WITH_BOTH = "with the faults and the what-ifs"
_WITH_SLOW_LINKS = "with the faults and the fabric's slow links"


@dataclass(frozen=True)
class Scenario:
    """A job on a fabric in one state."""

    label: str  # that follows a figure. Empty if the state goes without saying
    fabric: Fabric
    options: Options


def tone_of(label: str) -> str:
    """The tone of a figure in the scenario with this label."""
    if label in (WITH_FAULTS, _WITH_WHAT_IFS, _WITH_BOTH, _WITH_SLOW_LINKS):
        return "warning"
    return "good" if label == REPAIRED else ""


def scenarios_of(
    fabric: Fabric, options: Options, setups: Setups | None, *, has_evidence: bool
) -> list[Scenario]:
    """The worst state first. The doctor's `setups` are used as they are, so its figures and these agree."""
    has_what_ifs = options.conditions not in (None, Conditions())
    if not setups and not has_what_ifs:
        return [Scenario("as designed" if has_evidence and fabric.spec else "", fabric, options)]
    if not setups:
        without = replace(options, conditions=None)
        return [
            Scenario(_WITH_WHAT_IFS, fabric, options),
            Scenario("without the what-ifs", fabric, without),
        ]

    def scenario(label: str, setup: Setup, health: Health) -> Scenario:
        return Scenario(label, setup.fabric, replace(options, **setup.options, conditions=health))

    faulty, repaired = setups
    scenarios = [scenario(WITH_FAULTS, faulty, faulty.health), scenario(REPAIRED, repaired, repaired.health)]
    health = _with_slow_links(faulty, fabric)
    if has_what_ifs:
        health = health.combined_with(health_under(options.conditions, faulty.fabric))
        scenarios.insert(0, scenario(_WITH_BOTH, faulty, health))
    elif health is not faulty.health:
        scenarios.insert(0, scenario(_WITH_SLOW_LINKS, faulty, health))
    return scenarios


def _with_slow_links(setup: Setup, given: Fabric) -> Health:
    """The doctor takes an imported fabric's slow links as repaired, unless the evidence shows them too."""
    links, count = setup.health.links.copy(), len(given.links)
    shares = given.links.rate_gbps / setup.fabric.links.rate_gbps[:count]
    slower = [link for link in np.flatnonzero(shares < 1).tolist() if is_slow(shares[link], links[link])]
    links[slower] = shares[slower]
    return replace(setup.health, links=links) if slower else setup.health
