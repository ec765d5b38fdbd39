import random

import pytest
from scipy.stats import theilslopes
from support import outputs as o

import railwright as rw
from railwright.history.drift import drift_of

DAY_S = 86400


def week(folder, *reports):
    return rw.read_history(
        o.saved({f"2026-12-{10 + day}/n1/a": one for day, one in enumerate(reports)}, folder)
    )


def with_serial(report, serial):
    return report.replace("Identifier", f"Vendor Serial Number : {serial}\nIdentifier")


def test_a_fading_lane_warns_before_its_limit(tmp_path):
    (issue,) = week(tmp_path, *(o.mlxlink(rx=f"-1,{-1 - day / 2},-1,-1") for day in range(7))).issues
    assert (issue.rule, issue.severity, issue.state, issue.trend) == (
        "optics",
        "warning",
        "ongoing",
        "worsening",
    )
    assert "lane 2 fell from -1.0 to -4.0 dBm in 6 days" in issue.summary
    assert "about 8 days" in issue.summary  # 4 dB to go, at 0.5 dB a day


def test_a_drift_and_the_fault_that_follows_are_one_issue(tmp_path):
    (issue,) = week(tmp_path, *(o.mlxlink(raw=f"2E-{power}") for power in range(11, 4, -1))).issues
    assert (issue.first_seen, issue.state, issue.trend) == ("2026-12-14", "ongoing", "worsening")
    assert "above NVIDIA's limit" in issue.summary


def test_a_new_module_is_noted_and_ends_the_drift(tmp_path):
    reports = [with_serial(o.mlxlink(raw=f"1E-{12 - day}"), "A" if day < 5 else "B") for day in range(7)]
    result = week(tmp_path, *reports)
    assert [one.state for one in result.issues] == ["resolved"]
    assert [vars(one) for one in result.swaps] == [
        {"subject": "n1 mlx5_0", "time": "2026-12-15", "old_serial": "A", "new_serial": "B"}
    ]


def test_one_bad_reading_is_no_drift(tmp_path):
    assert not week(tmp_path, *(o.mlxlink(raw=f"1E-{power}") for power in (9, 9, 9, 9, 9, 9, 6))).issues


@pytest.mark.parametrize("noise", [0.1, 0.3, 0.5])
@pytest.mark.parametrize("length", [5, 7, 15, 30])
def test_noise_is_seldom_a_drift(noise, length):
    rng = random.Random(length)
    trials = ([(day * DAY_S, rng.gauss(0, noise)) for day in range(length)] for _ in range(3000))
    assert sum(drift_of(series) is not None for series in trials) <= (0 if noise < 0.3 else 2)


def test_a_noisy_drift_is_found_with_scipys_slope():
    rng, found = random.Random(1), 0
    for _ in range(100):
        series = [(day * DAY_S, 0.2 * day + rng.gauss(0, 0.2)) for day in range(15)]
        if drift := drift_of(series):
            found += 1
            times, levels = zip(*series, strict=True)
            assert (drift.end - drift.start) / drift.span_s == pytest.approx(theilslopes(levels, times).slope)
    assert found >= 95
