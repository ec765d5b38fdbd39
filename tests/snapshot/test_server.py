"""Periods from a real Prometheus. One server holds every site, each under its own `site` label."""

import math
import random
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from itertools import product

import pytest
from support.prometheus import prometheus

from railwright.base.errors import RailwrightError
from railwright.doctor.diagnose import case_of
from railwright.doctor.facts import clocks, waiting
from railwright.doctor.facts.ber import limits_of
from railwright.doctor.rules.host import gpu_health
from railwright.doctor.rules.physical import optics
from railwright.history import drift
from railwright.history.cases import Cases
from railwright.history.run import history_of
from railwright.readers.metrics import dcgm
from railwright.readers.metrics.client import Client, connect
from railwright.readers.metrics.exporters import METRICS, readings_of
from railwright.records.links import Link, Module
from railwright.records.metrics import Sample
from railwright.records.reading import Clock, Readings, Time
from railwright.snapshot import screening
from railwright.snapshot.periods import Period
from railwright.snapshot.server import Server, periods_from

END = datetime(2026, 1, 2, tzinfo=UTC)
START_S, MINUTES, STEP = int(END.timestamp()) - 180 * 60, range(181), 30  # six periods
COARSE = MINUTES[::15]
DOWNS, SYMBOLS, SENT, WAIT = (
    f"node_infiniband_{name}_total"
    for name in ("link_downed", "symbol_error", "port_data_transmitted_bytes", "port_transmit_wait")
)
STATE, RATE = "node_infiniband_state_id", "node_infiniband_rate_bytes_per_second"
HEALTHY = {DOWNS: 2, SYMBOLS: 0, SENT: lambda m: 1e12 * (m + 900), STATE: 4, RATE: 50e9}


def series(metrics, minutes=MINUTES, late_s=0, **labels):
    """Each metric's value is a number, or a function of the minute."""
    return [
        (name, labels, [(START_S + 60 * m + late_s, value(m) if callable(value) else value) for m in minutes])
        for name, value in metrics.items()
    ]


def port(host, changes=(), minutes=MINUTES, nic=0, **labels):
    where = {"instance": f"{host}:9100", "device": f"mlx5_{nic}", "port": "1"}
    return series(HEALTHY | dict(changes), minutes, **where, **labels)


def without(first, last):
    return [m for m in MINUTES if not first <= m <= last]


def steps_at(*minutes, start=2):
    return lambda m: start + sum(m >= one for one in minutes)


def calm():
    """A reboot, told by the boot time or not; a clear; and a gap."""
    training = {SYMBOLS: lambda m: 400 * (m > 80), STATE: lambda m: 1 if m in (69, 90) else 4}
    restarted = {SENT: lambda m: 1e12 * (m - 80 if m > 80 else m + 900)}
    return [
        *port("warm1", {DOWNS: steps_at(85, 86), **training}, without(70, 84)),
        *series(
            {"node_boot_time_seconds": lambda m: START_S + 60 * 82 if m > 80 else 1e9},
            without(70, 84),
            instance="warm1:9100",
        ),
        *port("cold1", {DOWNS: lambda m: int(m > 80), **training, **restarted}, without(70, 88)),
        *port("fast1", {DOWNS: lambda m: 1 if m > 80 else 2, **restarted}),
        *port("cleared1", {DOWNS: lambda m: 9 * (m < 100), SYMBOLS: lambda m: 5000 * (m < 100)}),
        *port("gap1", (), without(20, 130)),
    ]


def faults():
    return [
        *port("between1", {DOWNS: steps_at(44)}),
        *port("ingap1", {DOWNS: steps_at(50)}, without(20, 100)),
        *port("gone1", {DOWNS: steps_at(10, 40, 61)}, MINUTES[:63]),
        *port("brief1", {DOWNS: steps_at(35)}, MINUTES[32:40]),
        *port("late1", {DOWNS: steps_at(170)}, MINUTES[160:]),
        *port("afterclear1", {DOWNS: lambda m: 0 if 155 < m < 170 else 1}),
        *port("roce1", {STATE: lambda m: 1 if m == 100 else 4}),
        *port("stuck1", {SYMBOLS: 65535}),
        *port("relabelled1", (), MINUTES[:100], pod="a"),
        *port("relabelled1", {DOWNS: 3}, MINUTES[100:], pod="b"),
        *port("10.0.0.7", {DOWNS: steps_at(5)}),
        *series({"node_uname_info": 1}, instance="10.0.0.7:9100", nodename="named1"),
        *port("lostnic1"),
        *port("lostnic1", {DOWNS: steps_at(70)}, MINUTES[:80], nic=1),
    ]


def noisy(seed):
    """A counter that is cleared now and then, as two replicas with gaps see it, and its true rises."""
    dice, value, values, rises = random.Random(seed), 100, [100], Counter()
    for minute in MINUTES[1:]:
        rise = 0 if minute % 47 == 0 else dice.randrange(1, 90)
        value = value + rise if rise else 0
        values.append(value)
        rises[(minute - 1) // STEP] += rise
    first, changes = dice.randrange(10, 120), {SYMBOLS: values.__getitem__}
    found = [
        *port(f"noisy{seed}", changes, without(first, first + 20), replica="a"),
        *port(f"noisy{seed}", changes, without(first + 25, first + 55), replica="b", late_s=-20),
    ]
    return found, [rises[period] for period in range(6)]


def fleet(seed, slow_hosts):
    """40 busy hosts. Some run at half rate for a time, one waits, one has a slow GPU and one an Xid."""
    dice, found = random.Random(seed), []
    slow, (waits, throttled, xid) = dice.sample(range(40), slow_hosts), dice.sample(range(40), 3)
    for host in range(40):
        first, ticks = dice.choice((0, 60, 150)), dice.uniform(3e9, 5e9)
        for nic in range(2):
            rate = (
                {RATE: lambda m, first=first: 25e9 if first <= m < first + 90 else 50e9}
                if host in slow
                else {}
            )
            wait = {
                WAIT: lambda m, t=ticks, hot=(host, nic) == (waits, 1): t * (m + 50 * hot * max(0, m - 120))
            }
            found += port(f"gpu{host:02}", rate | wait, COARSE, nic)
        gauges = {
            "SM_CLOCK": 1200 if host == throttled else dice.randrange(1940, 1980),
            "GPU_UTIL": 100 if host % 4 or host == throttled else 0,
            "XID_ERRORS": lambda m, has=host == xid: 79 * (has and m > 100),
        }
        named = {f"DCGM_FI_DEV_{name}": value for name, value in gauges.items()}
        found += series(
            named, COARSE, instance=f"10.1.0.{host}:9400", Hostname=f"gpu{host:02}", gpu="0", modelName="H100"
        )
    return found


def same_fault_everywhere():
    ports = ((host, nic) for host in range(14) for nic in range(4))
    return [
        one
        for host, nic in ports
        for one in port(f"gpu{host:02}", {RATE: 25e9} if nic == 2 else (), COARSE, nic)
    ]


def telemetry():
    found = []
    for number in range(1, 31):
        gauges = {
            "Link_Down_IB": steps_at(40) if number == 5 else 2,
            "Total_Raw_BER": (lambda m: 10 ** (-12 + m / 50)) if number == 7 else 1e-10,
            "rx_power_lane_0": (lambda m: 1 - m / 45) if number == 11 else 1.5,
        }
        found += series(
            gauges, COARSE, port_guid=f"{number:#018x}", port_num="1", node_desc=f"gpu{number:02} mlx5_0"
        )
    return found


def subnet():
    """treydock's exporter, on 12 leaves of 4 hosts."""
    found = []
    for leaf in range(1, 13):
        switch = {"guid": f"{leaf:#018x}", "instance": "sm:9315"}
        found += series({"infiniband_switch_info": 1}, COARSE, switch=f"leaf{leaf:02}", **switch)
        for number in range(1, 5):
            host = 4 * leaf + number
            far = {"uplink": f"gpu{host:02} mlx5_0", "uplink_guid": f"{host + 99:#018x}", "uplink_port": "1"}
            found += series(
                {"infiniband_switch_uplink_info": 1},
                COARSE,
                port=str(number),
                uplink_type="CA",
                switch=f"leaf{leaf:02}",
                **far,
                **switch,
            )
            metrics = {
                "infiniband_switch_port_link_downed_total": steps_at(40) if host == 13 else 2,
                "infiniband_switch_port_rate_bytes_per_second": 12.5e9 if host == 26 else 25e9,
            }
            found += series(metrics, COARSE, port=str(number), **switch)
    return found


def guilbaults():
    """The other InfiniBand exporter, which has the cable in every series' labels."""
    found = []
    for number in range(1, 7):
        near = {"component": "switch", "local_guid": "0x1", "local_name": "leaf1", "local_port": str(number)}
        far = {"remote_guid": f"{number + 9:#x}", "remote_name": f"gpu{number} mlx5_0", "remote_port": "1"}
        metrics = {
            "infiniband_linkdownedcounter_total": steps_at(100) if number == 2 else 0,
            "infiniband_speed": 50,
            "infiniband_width": (lambda m: 1 if 60 < m < 140 else 4) if number == 5 else 4,
        }
        found += series(metrics, COARSE, **near, **far)
    return found


def xids():
    codes = {
        "lasting": lambda m: 79 * (m > 100),
        "reset": lambda m: 79 * (40 < m < 50),
        "again": lambda m: 79 * (m < 40 or m > 170),
        "replaced": lambda m: 45 if m > 44 else 48 * (m > 42),
    }
    return [
        one
        for host, code in codes.items()
        for one in series({"DCGM_FI_DEV_XID_ERRORS": code}, instance=f"{host}:9400", gpu="0")
    ]


SITES = {
    "xids": xids(),
    "guilbaults": guilbaults(),
    "calm": calm(),
    "faults": faults(),
    "noisy": [one for seed in range(8) for one in noisy(seed)[0]],
    "few": fleet(1, 2),
    "many": fleet(2, 17),
    "same": same_fault_everywhere(),
    "telemetry": telemetry(),
    "subnet": subnet(),
    "twins": port("gpu01", (), COARSE, dc="a") + port("gpu01", {SENT: lambda m: 1e9 * m}, COARSE, dc="b"),
}


def stored(*sites):
    return {
        name
        + "{"
        + ",".join(f'{label}="{text}"' for label, text in {**labels, "site": site}.items())
        + "}": points
        for site in sites
        for name, labels, points in SITES[site]
    }


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with prometheus(tmp_path_factory.mktemp("prometheus"), stored(*SITES)) as url:
        yield url


def periods_at(url, site):
    return periods_from(Server(url, selector=f"site={site}"), 180 * 60, END)


def history(periods, warnings=()):
    return history_of(periods, case_of(()), Readings(), missing=warnings)


def alarms(found):
    """Each issue's intervals, as `x` where it was seen, `.` where it was clear and `?` where unobserved."""
    marks = {"seen": "x", "clear": ".", "unobserved": "?"}
    return {
        (issue.rule, issue.subject.partition(":")[0]): "".join(marks[point.status] for point in issue.points)
        for issue in found.issues
        if issue.severity != "info"
    }


def symbol_errors(periods):
    cases, found = Cases(case_of(()), Readings()), Counter()
    for number, period in enumerate(periods):
        for counts in cases.case_of(period).counts:
            found[counts.port.host, number] = counts.amount("SymbolErrorCounter")
    return {seed: [found[f"noisy{seed}", number] for number in range(6)] for seed in range(8)}


def unreduced(site):
    """The slow reference: every series at every step, without a server."""

    def read(minute, kinds):
        at_s = START_S + 60 * minute
        own = (one for one in SITES[site] if METRICS[one[0]].kind in kinds)
        samples = [Sample(name, labels, dict(points)[at_s]) for name, labels, points in own]
        found = readings_of(samples, "", Time(at_s, Clock.UTC)).found
        return Readings([replace(one, file=f"{one.host} {minute}") for one in found])

    return [
        Period(Time(START_S + 60 * m, Clock.UTC), read(m, ("counter", "gauge")), read(m - STEP, ("counter",)))
        for m in MINUTES[STEP::STEP]
    ]


def test_a_reboot_a_clear_and_a_gap_are_no_faults(url):
    found = history(*periods_at(url, "calm"))
    assert (alarms(found), found.verdict) == ({}, "fine")


def test_each_fault_is_seen_in_its_own_interval(url):
    found = history(*periods_at(url, "faults"))
    assert alarms(found) == {
        ("link-errors", "between1 mlx5_0"): ".x....",
        ("link-errors", "ingap1 mlx5_0"): "...x..",
        ("link-errors", "gone1 mlx5_0"): "xxx???",
        ("link-errors", "brief1 mlx5_0"): ".x????",
        ("link-errors", "late1 mlx5_0"): ".....x",
        ("link-errors", "afterclear1 mlx5_0"): ".....x",
        ("port-down", "roce1 mlx5_0"): "...x..",
        ("link-errors", "stuck1 mlx5_0"): "xxxxxx",
        ("link-errors", "relabelled1 mlx5_0"): "...x..",
        ("link-errors", "named1 mlx5_0"): "x.....",
        ("link-errors", "lostnic1 mlx5_1"): "..x???",
    }
    assert found.unobserved == ("gone1",)
    assert ["lostnic1" in one for one in found.warnings] == [True]


def test_an_xid_is_open_while_the_gauge_holds_it(url):
    assert alarms(history(*periods_at(url, "xids"))) == {
        ("gpu-health", "lasting GPU0"): "...xxx",
        ("gpu-health", "reset GPU0"): ".x....",
        ("gpu-health", "again GPU0"): "x....x",
        ("gpu-health", "replaced GPU0"): ".x....",
    }


def test_the_screening_is_looser_than_the_rules():
    assert screening._LEAST_TICKS <= waiting._LEAST_TICKS
    assert screening._WORDS_A_TICK >= waiting._WORDS_A_TICK
    assert screening._STANDS_OUT <= waiting._STANDS_OUT
    assert screening._BUSY_PERCENT <= clocks._BUSY_PERCENT
    assert screening._OF_PEERS >= clocks._OF_PEERS
    assert screening._OF_MAXIMUM >= clocks._OF_MAXIMUM
    assert screening._LANES_DIFFER_DB <= optics._SPREAD_DB
    assert max(screening._LIGHT_DRIFT_DB, math.log10(screening._BER_DRIFT)) <= drift._LEAST_CHANGE
    assert set(dcgm._value("clock_events", screening._SLOWDOWN_EVENTS)) >= set(gpu_health._SLOWDOWN_EVENTS)
    copper = Module(None, "1", 0, cable_type="Passive copper")
    for speed, fec, module in product(("EDR", "HDR", "NDR", "XDR"), ("No FEC", "RS", "PLR"), (None, copper)):
        limits = limits_of(Link(None, "1", 0, speed=speed, fec=fec, module=module), ())
        assert min(limits.raw, limits.effective, limits.symbol) / 2 >= screening._LEAST_BER
        assert speed == "EDR" or limits.raw / 2 >= screening._LEAST_RAW_BER


def test_counts_are_exact_across_clears_gaps_and_replicas(url):
    assert symbol_errors(periods_at(url, "noisy")[0]) == {seed: noisy(seed)[1] for seed in range(8)}


def test_a_query_that_loads_too_many_samples_is_split(tmp_path):
    with prometheus(tmp_path, stored("noisy"), "--query.max-samples=400") as url:
        assert symbol_errors(periods_at(url, "noisy")[0]) == {seed: noisy(seed)[1] for seed in range(8)}


@pytest.mark.parametrize(
    ("site", "rules"),
    [
        ("few", {"link-degraded", "congestion", "slow-gpu", "gpu-health"}),
        ("many", {"link-degraded", "congestion", "slow-gpu", "gpu-health"}),
        ("same", {"link-degraded"}),
    ],
)
def test_the_reduction_changes_no_issue(url, site, rules):
    found = alarms(history(*periods_at(url, site)))
    assert found == alarms(history(unreduced(site)))
    assert {rule for rule, _ in found} == rules


def test_quiet_hosts_are_named_and_left_out(url):
    period = periods_at(url, "few")[0][0]
    read = {one.host for one in period.readings.found if one.format == "prometheus-node-exporter"}
    assert len(read) < 30
    assert len(read | period.quiet["prometheus-node-exporter"]) == 40


def test_drift_reaches_history(url):
    periods, warnings = periods_at(url, "telemetry")
    found = {issue.subject.split()[0]: issue for issue in history(periods, warnings).issues}
    assert {host: (one.rule, one.trend) for host, one in found.items()} == {
        "gpu05": ("link-errors", "improving"),
        "gpu07": ("link-errors", "worsening"),
        "gpu11": ("optics", "worsening"),
    }
    assert sum(len(one.data.counters) for one in periods[0].readings.found) < 15


def test_a_subnet_keeps_its_whole_wiring(url):
    found = alarms(history(*periods_at(url, "subnet")))
    assert found == {("link-errors", "gpu13 mlx5_0"): ".x....", ("link-degraded", "gpu26 mlx5_0"): "xxxxxx"}


def test_cables_in_the_counters_labels(url):
    found = alarms(history(*periods_at(url, "guilbaults")))
    assert found == {("link-errors", "gpu2 mlx5_0"): "...x..", ("link-degraded", "gpu5 mlx5_0"): "..xx.."}


def test_the_cited_query_gives_the_samples(url):
    issue = next(one for one in history(*periods_at(url, "faults")).issues if one.host == "between1")
    with connect(Server(url)) as client:
        found = client.instant(issue.evidence[0].file, END.timestamp())
    assert [(one.values[0], one.values[-1]) for one in found if one.labels["__name__"] == DOWNS] == [(2, 3)]


def test_a_partial_reply_resolves_nothing_and_is_no_pass(url, monkeypatch):
    names = Client.metric_names
    monkeypatch.setattr(
        Client,
        "metric_names",
        lambda self, *span: self.warnings.append("a store is down") or names(self, *span),
    )
    periods, warnings = periods_at(url, "calm")
    assert not any(one.quiet for one in periods)
    assert history(periods, warnings).verdict == "cannot-tell"
    assert "a store is down" in warnings[0]


def test_two_clusters_hosts_are_not_taken_for_replicas(url):
    with pytest.raises(RailwrightError, match='several different devices are named "gpu01"'):
        periods_at(url, "twins")
    assert history(*periods_at(url, "twins,dc=b")).verdict == "fine"


def test_an_empty_reply_is_no_data(url):
    with pytest.raises(RailwrightError, match=r'no data\..* that matches site="none"'):
        periods_at(url, "none")
    with pytest.raises(RailwrightError, match="no data"):
        periods_from(Server(url), 3600, datetime(2020, 1, 1, tzinfo=UTC))
