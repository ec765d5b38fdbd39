"""Numbers as pages show and order them, and charts in words."""

import pytest

from railwright.base.units import format_count, format_rate, format_size, format_time
from railwright.report.figures import decimals_for, described, magnitude, shown


@pytest.mark.parametrize(
    ("formatter", "values"),
    [
        (format_time, [3e-6, 9e-4, 0.02, 1.5, 170, 200, 11_000, 300_000]),
        (format_size, [8, 1000, 1024, 1023 * 2**10, 2**20, 2**33]),
        (format_count, [5, 999, 1200, 999_000, 2e6, 7e9, 1e12]),
        (format_rate, [2.5, 400, 9600, 12_800]),
    ],
)
def test_figures_with_units_keep_their_order(formatter, values):
    orders = [magnitude(formatter(value)) for value in values]
    assert orders == sorted(set(orders))


@pytest.mark.parametrize("text", ["gpu1", "9,14", "3:1", "2026-03-02", "10.0.0.1", "0x1f", ""])
def test_names_are_not_figures(text):
    assert magnitude(text) is None


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([400.0, 200.0], "400 200"),
        ([1.5, 2.0, 1 / 3], "1.500 2.000 0.333"),
        ([12345.6, 0.000012345, 0.0], "12,346 0.0000123 0"),
        ([-0.25, 10.0], "-0.25 10.00"),
    ],
)
def test_a_column_shares_its_decimals_and_rounds_nothing_to_zero(values, texts):
    assert [shown(value, decimals_for(values)) for value in values] == texts.split()


def test_a_chart_is_described_along_the_axis_that_has_a_title():
    ranking = {"name": "Cost", "x": [30, None, 10], "y": [0, 1, 2]}
    layout = {"xaxis": {"title": {"text": "USD"}}}
    assert described({"data": [ranking], "layout": layout}) == "Chart of USD. Cost: 10 to 30."


def test_a_strip_of_marks_is_described_by_its_times():
    marks = {"name": "Seen", "mode": "markers", "x": ["Monday"], "y": [0]}
    assert described({"data": [marks]}) == "Chart. Seen: Monday."
