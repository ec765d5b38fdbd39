import json
import subprocess
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from support import references
from support.tools import require_tools, unavailable

from railwright.base.progress import listening
from railwright.flows.completion import completion_times, slack_for
from railwright.flows.contention import contention
from railwright.flows.events import Simulation
from railwright.flows.maxmin import max_min

LINKS = 6
SHARES = st.sampled_from([Fraction(1), Fraction(1, 2), Fraction(1, 3), Fraction(2), Fraction(1, 1000)])
SIMGRID = """
import json, sys
import simgrid as sg

paths, capacity, sizes, starts = json.load(sys.stdin)
options = "network/model:CM02 network/crosstraffic:0 network/TCP-gamma:0 network/weight-S:0"
engine = sg.Engine(["judge", *(f"--cfg={o}" for o in [*options.split(), "maxmin/precision:1e-9"])])
zone = sg.NetZone.create_star_zone("fabric")
links = [zone.create_link(f"link{i}", rate).set_latency(0.0).seal() for i, rate in enumerate(capacity)]
sink = zone.create_host("sink", 1.0).seal()
hosts = [zone.create_host(f"host{i}", 1.0).seal() for i in range(len(paths))]
for host, path in zip(hosts, paths):
    zone.add_route(host.netpoint, None, None, None, [sg.LinkInRoute(links[i]) for i in path], False)
zone.seal()
finish = [None] * len(paths)

def send(flow):
    sg.this_actor.sleep_until(starts[flow])
    sg.Comm.sendto_async(hosts[flow], sink, int(sizes[flow])).wait()
    finish[flow] = sg.Engine.clock

for flow, host in enumerate(hosts):
    sg.Actor.create(f"flow{flow}", host, send, flow)
engine.run()
print(json.dumps(finish))
"""


def run(shares, capacity, sizes, starts=None, **options):
    starts = np.zeros(len(sizes)) if starts is None else starts
    return completion_times(csr_array(shares), *map(np.array, (capacity, sizes, starts)), **options)


def random_traffic(seed, flows, links, fractions=False):
    """Few distinct capacities, so that many links tie."""
    rng = np.random.default_rng(seed)
    shares = np.zeros((flows, links))
    for row in shares:
        path = rng.choice(links, rng.integers(1, 6), replace=False)
        row[path] = rng.choice([1, 1 / 2, 1 / 3, 1 / 64], path.size) if fractions else 1
    sizes = rng.integers(10**9, 10**10, flows).astype(float)
    return shares, rng.choice([25e9, 50e9], links), sizes, rng.random(flows) * rng.integers(0, 2, flows)


def exact_finishes(flows, capacity, sizes, starts):
    """Solve every flow's rate again at every event."""
    left, finish, now = dict(enumerate(map(Fraction, sizes))), {}, Fraction(0)
    while left:
        running = [f for f in left if starts[f] <= now]
        rates = references.max_min([flows[f] for f in running], capacity)
        rate = dict(zip(running, map(Fraction, rates), strict=True))
        step = min([left[f] / rate[f] for f in running] + [s - now for s in starts if s > now])
        now += step
        for f in running:
            left[f] -= rate[f] * step
            if not left[f]:
                finish[f] = float(now)
                del left[f]
    return [finish[f] for f in range(len(flows))]


def test_a_finish_gives_its_room_to_the_others():
    """Both run at 5 until the 10 is sent; the other then has 20 left, at 10."""
    found = run([[1], [1]], [10], [10, 30])
    assert (found.finish.tolist(), found.bottleneck.tolist(), found.tolerance) == ([2, 4], [0, 0], 0)


def test_a_late_start_slows_a_running_flow():
    assert run([[1], [1]], [10], [30, 5], [0, 1]).finish.tolist() == [3.5, 2]


def test_a_finish_can_slow_a_flow_that_it_never_met():
    """Flow 1 rises from 2 to 4 when flow 0 ends at 1, so flow 2 falls from 8 to 6."""
    assert run([[1, 0], [1, 1], [0, 1]], [4, 10], [2, 42, 20]).finish.tolist() == [1, 11, 3]


@pytest.mark.parametrize(("size", "link"), [(26, 0), (60, 1)])
def test_the_bottleneck_is_the_link_that_held_longest(size, link):
    """Link 0 holds the second flow to 5 for 4 s, and then link 1 holds it to 8."""
    assert run([[1, 0], [1, 1]], [10, 8], [20, size]).bottleneck.tolist() == [0, link]


def test_a_flow_spread_over_two_links_takes_half_the_time():
    assert run([[0.5, 0.5]], [10, 10], [40]).finish.tolist() == [2]


def test_empty_unlimited_and_blocked_flows_disturb_no_other():
    shares = [[1, 1, 0], [0, 0, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1]]
    found = run(shares, [10, 0, np.inf], [0, 5, 5, 5, 20], [1, 2, 3, 0, 0])
    assert (found.finish.tolist(), found.bottleneck.tolist()) == ([1, 2, 3, np.inf, 2], [-1, -1, -1, 1, 0])


def test_no_flows_and_no_links():
    assert run(np.zeros((0, 2)), [1, 1], []).finish.size == 0
    assert run(np.zeros((1, 0)), [], [5], [3]).finish.tolist() == [3]


def test_the_arguments_are_left_alone():
    shares, sizes = csr_array(([1.0, 1, 0], [0, 0, 1], [0, 3])), np.array([10.0])
    assert completion_times(shares, np.ones(2), sizes, np.zeros(1)).finish.tolist() == [20]
    assert (shares.data.tolist(), sizes.tolist()) == ([1, 1, 0], [10])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"capacity": [np.nan]}, "must be numbers"),
        ({"shares": [[-1]]}, "not negative"),
        ({"sizes": [-1]}, "not negative"),
        ({"starts": [np.inf]}, "finite"),
        ({"capacity": [1, 1]}, "a column for each"),
        ({"tolerance": 1}, "tolerance"),
    ],
)
def test_senseless_arguments_are_refused(change, cause):
    with pytest.raises(ValueError, match=cause):
        run(**{"shares": [[1]], "capacity": [1], "sizes": [1]} | change)


@given(
    st.lists(
        st.tuples(
            st.dictionaries(st.integers(0, LINKS - 1), SHARES, min_size=1, max_size=4),
            st.integers(0, 40),
            st.integers(0, 4),
        ),
        min_size=1,
        max_size=12,
    ),
    st.lists(st.integers(1, 12), min_size=LINKS, max_size=LINKS),
)
def test_times_match_the_slow_reference(traffic, capacity):
    flows, sizes, starts = zip(*traffic, strict=True)
    shares = [[float(flow.get(link, 0)) for link in range(LINKS)] for flow in flows]
    expected = exact_finishes(flows, capacity, sizes, starts)
    assert run(shares, capacity, sizes, starts).finish.tolist() == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_the_times_are_met_within_capacity_and_each_flow_has_a_bottleneck(seed):
    """Between the reported events, fair rates must deliver exactly each flow's size."""
    shares, capacity, sizes, starts = random_traffic(seed, 100, 10 + 10 * seed, fractions=seed % 2)
    found = run(shares, capacity, sizes, starts)
    sent, limited_for = np.zeros(sizes.size), np.zeros(sizes.size)
    for begin, end in pairwise(np.unique([starts, found.finish])):
        on = np.flatnonzero((starts <= begin) & (found.finish >= end))
        rate = max_min(csr_array(shares[on]), capacity).rate
        load, fastest = rate @ shares[on], (rate[:, None] * (shares[on] > 0)).max(axis=0, initial=0)
        assert (load <= capacity * (1 + 1e-9)).all()
        link = found.bottleneck[on]
        limited_for[on] += (end - begin) * (
            np.isclose(load, capacity)[link] & np.isclose(rate, fastest[link])
        )
        sent[on] += (end - begin) * rate
    assert sent == pytest.approx(sizes, rel=1e-9)
    assert shares[np.arange(sizes.size), found.bottleneck].all()
    assert (limited_for * np.count_nonzero(shares, axis=1) >= (found.finish - starts) * (1 - 1e-9)).all()


def unequal_traffic(seed, flows, links):
    """Sizes over six decades, starts over four, and shares and capacities over two."""
    rng = np.random.default_rng(seed)
    shares = random_traffic(seed, flows, links, fractions=True)[0]
    starts = 10 ** rng.uniform(-4, 0, flows) * rng.integers(0, 2, flows)
    return shares, 10 ** rng.uniform(9, 11, links), 10 ** rng.uniform(4, 10, flows), starts


@pytest.mark.parametrize("tolerance", [0.01, 0.1, 0.5])
@pytest.mark.parametrize("traffic", [random_traffic, unequal_traffic])
@pytest.mark.parametrize("seed", range(3))
def test_rates_are_fair_to_within_the_tolerance_at_every_moment(seed, traffic, tolerance):
    shares, capacity, sizes, starts = traffic(seed, 300, 6 + 10 * seed)
    contended = contention(csr_array(shares), capacity, sizes)
    assert len(contended.flows) == len(sizes)
    simulation = Simulation(contended, capacity[contended.links], sizes, starts)
    simulation.loosen(slack_for(tolerance))
    sent, rate, before, unfairness = np.zeros(len(sizes)), 0, 0, 0
    while simulation.done < 1:
        simulation.run(1)
        if simulation.state["queued"]:
            continue
        sent += rate * (simulation.state["now"] - before)
        before, on = simulation.state["now"].copy(), simulation.flows["rate"] > 0
        rate = simulation.links["speed"][simulation.flows["holder"]] * on
        used, fastest = rate @ shares / capacity, (rate[:, None] * (shares > 0)).max(axis=0)
        link = contended.links[simulation.flows["holder"][on]]
        assert shares[on, link].all()
        unfairness = max(unfairness, *(used - 1), *(1 - used[link]), *(fastest[link] / rate[on] - 1))
    assert tolerance / 10 < unfairness <= tolerance
    assert sent + rate * (simulation.state["now"] - before) == pytest.approx(sizes, rel=1e-6)


@pytest.mark.parametrize("tolerance", [0.01, 0.03])
@pytest.mark.parametrize("traffic", [random_traffic, unequal_traffic])
@pytest.mark.parametrize("seed", range(4))
def test_approximate_times_are_reported_and_stay_near_the_exact_ones(seed, traffic, tolerance):
    """These limits are measured, not proved."""
    given = traffic(seed, 2000, 10 + 30 * seed)
    exact, rough = run(*given, tolerance=0), run(*given, tolerance=tolerance, exact_work=0)
    assert (exact.tolerance, rough.tolerance) == (0, tolerance)
    error = abs((rough.finish - given[3]) / (exact.finish - given[3]) - 1)
    assert error.mean() < tolerance / 5
    assert np.quantile(error, 0.99) < tolerance
    assert rough.finish.max() == pytest.approx(exact.finish.max(), rel=tolerance / 5)
    assert np.mean(rough.bottleneck == exact.bottleneck) > 0.9


def test_small_inputs_are_exact_and_larger_ones_change_over_on_the_way():
    small, large = random_traffic(0, 600, 30), random_traffic(0, 2000, 10)
    assert run(*small).finish.tolist() == run(*small, tolerance=0).finish.tolist()
    changed = run(*large, exact_work=1)
    assert (run(*small).tolerance, changed.tolerance) == (0, 0.01)
    assert changed.finish == pytest.approx(run(*large, tolerance=0).finish, rel=0.01)


def test_an_incast_is_exact_at_any_size():
    """Between the finishes of two flows that are next in size, all that remain send the difference."""
    count = 50_000
    sizes = np.sort(np.random.default_rng(0).uniform(1, 1e9, count))
    links = np.column_stack([np.zeros(count, int), 1 + np.arange(count) % 100]).ravel()
    shares = csr_array((np.ones(2 * count), links, 2 * np.arange(count + 1)))
    found = run(shares, np.ones(101), sizes, exact_work=100 * count)
    assert found.tolerance == 0
    assert found.finish == pytest.approx(np.cumsum(np.diff(sizes, prepend=0) * np.arange(count, 0, -1)))


def test_late_starts_lose_no_digits():
    assert run([[1], [1], [1]], [3], [1, 1, 4], [1e6] * 3).finish.tolist() == [1e6 + 1, 1e6 + 1, 1e6 + 2]


def test_a_solve_reports_progress_and_can_be_interrupted():
    def listener(work, done, total):
        if total > done > total / 2:
            raise KeyboardInterrupt

    with listening(listener), pytest.raises(KeyboardInterrupt):
        run(*random_traffic(0, 600, 30))


@pytest.mark.parametrize(("flows", "links"), [(150, 12), (300, 400)])
def test_times_match_simgrid(flows, links):
    (python,) = require_tools("/usr/bin/python3")
    if subprocess.run([python, "-I", "-c", "import simgrid"], capture_output=True).returncode:
        unavailable("python3-simgrid is not installed; .ci/run lists the Debian packages")
    shares, *rest = random_traffic(1, flows, links)
    task = [[np.flatnonzero(row).tolist() for row in shares], *(values.tolist() for values in rest)]
    judged = subprocess.run(
        [python, "-I", "-c", SIMGRID], input=json.dumps(task), capture_output=True, text=True, timeout=60
    )
    assert judged.returncode == 0, judged.stderr
    assert run(shares, *rest).finish.tolist() == pytest.approx(json.loads(judged.stdout), rel=1e-6)
