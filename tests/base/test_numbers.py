"""Numbers, prices and YAML as people type them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import railwright as rw
from railwright.base import units
from railwright.base.errors import RailwrightError
from railwright.base.files import Text
from railwright.base.yaml_text import load_yaml
from railwright.catalog.prices import parse_price

SPEC = "node: dgx-h100\nnodes: 4\n"


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (units.parse_count, "1,5T", 1.5e12),
        (units.parse_count, "1.125T", 1.125e12),
        (units.parse_count, "15,000,000,000", 15e9),
        (units.parse_count, "15_000_000", 15e6),
        (units.parse_time_s, "0,5h", 1800),
        (units.parse_time_s, "50,000h", 50_000 * 3600),
        (units.parse_time_s, "50 000 hours", 50_000 * 3600),
        (units.parse_whole, "4,096", 4096),
        (units.parse_whole, "131'072", 131072),
        (units.parse_whole, "1.048.576", 2**20),
        (units.parse_whole, "8k", 8192),
        (units.parse_whole, "1M", 2**20),
        (units.parse_whole, "8.0", 8),
        (units.parse_whole, "1e3", 1000),
        (units.parse_size, "1,5G", 3 * 2**29),
        (units.parse_size, "4,096", 4096),
        (units.parse_rate_gbps, "1,6T", 1600),
        (units.parse_rate_gbps, "53.125G", 53.125),
        (units.parse_length_m, "2,5 km", 2500),
        (units.parse_share, "2,5 %", 0.025),
        (units.parse_share, "0,125", 0.125),
        (units.parse_share, "1e-4", 1e-4),
        (units.parse_number, "1.234,5", 1234.5),
        (units.parse_number, 1.500, 1.5),
    ],
)
def test_a_number_is_read_with_any_marks(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize(
    ("parse", "text", "advice"),
    [
        (units.parse_whole, "8.000", "Write 8 or 8000"),
        (units.parse_whole, "4.096", "4096"),
        (units.parse_whole, "100k", "100000 or 102400"),
        (units.parse_whole, "8,5", "not a whole number"),
        (units.parse_whole, "40,96,0", "not a whole number"),
        (units.parse_count, "1,500T", "Write 1.5T or 1500T"),
        (units.parse_time_s, "50.000h", "Write 50h or 50000h"),
        (units.parse_length_m, "1.500m", "Write 1.5m or 1500m"),
        (units.parse_rate_gbps, "1,600G", "Write 1.6G or 1600G"),
        (units.parse_size, "8Gb", "bits"),
        (units.parse_sizes, "1,5G", "one number or two"),
        (units.parse_sizes, "1,048,576", "one number or two"),
        (units.parse_number, float("nan"), "not a number"),
        (parse_price, "24.500", "Write 24.5 or 24500"),
        (parse_price, "€24500 USD", "not a price"),
        (parse_price, "-5", "not a price"),
    ],
)
def test_an_ambiguous_number_is_refused(parse, text, advice):
    with pytest.raises(RailwrightError, match=advice):
        parse(text)


@given(
    cents=st.integers(0, 10**11),
    marks=st.sampled_from([(",", "."), (".", ","), (" ", ","), ("'", "."), ("", "."), ("", ",")]),
    with_decimals=st.booleans(),
    template=st.sampled_from(["{}", "€{}", "{} €", "EUR {}", "{} eur"]),
)
def test_a_price_in_any_locale_is_right_or_refused(cents, marks, with_decimals, template):
    thousands, decimal = marks
    text = f"{cents // 100:,}".replace(",", thousands)
    if with_decimals:
        text += f"{decimal}{cents % 100:02}"
    try:
        assert parse_price(template.format(text)).amount == (cents / 100 if with_decimals else cents // 100)
    except RailwrightError:
        assert (thousands, with_decimals, text.count(".")) == (".", False, 1)


def switch_cost(cli, *arguments):
    done = cli("bom", *arguments, "--json")
    assert done.exit_code == 0, done.stderr
    bill = json.loads(done.stdout)
    return next(item["cost"] for item in bill["items"] if item["part"] == "qm9700"), bill["currency"]


@pytest.mark.parametrize(
    ("prices", "currency"),
    [
        ("prices:\n  qm9700: 24500 USD", "USD"),
        ("prices:\n  qm9700: $24,500", "USD"),
        ("prices:\n  qm9700: 24.5k", "USD"),
        ("prices:\n  qm9700: 24.500,00 €", "EUR"),
        ("currency: CAD\nprices:\n  qm9700: $24500", "CAD"),
        ("currency: CHF\nprices:\n  qm9700: 24'500.-", "CHF"),
    ],
)
def test_a_quoted_price_reaches_the_bill(cli, write, prices, currency):
    assert switch_cost(cli, write(SPEC), "--catalog", write(prices, "quote.yaml")) == (24500, currency)


@pytest.mark.parametrize(
    ("prices", "message"),
    [
        ("currency: EUR\nprices:\n  qm9700: 24.500", ":3: .*decimals or thousands"),
        ("currency: JPY\nprices:\n  qm9700: $24500", ":3: .*is not in JPY"),
        ("prices:\n  qm9700: 24500 EUR\n  sn5600: 40000", ":2: .*is not in USD"),
        ("prices: {qm9700: 24,500}", ':1: "24,500" may be one number'),
        ("prices:\n  qm9700: 1\n  QM9700: 2", ":3: .*priced twice"),
        ("switches:\n  qm9700: {price_usd: 24.500}", ":2: .*decimals or thousands"),
        ("nodes:\n  dgx-h100: {power_w: 10.275}", ":2: .*decimals or thousands"),
    ],
)
def test_a_doubtful_catalogue_is_refused_at_its_line(write, prices, message):
    with pytest.raises(RailwrightError, match=rf"quote\.yaml{message}"):
        rw.load_fabric(write(SPEC), catalog=write(prices, "quote.yaml"))


def test_a_second_price_list_never_discards_the_first(cli, write, tmp_path):
    write("currency: EUR\nprices: {qm9700: 20000}\n", "quote.yaml")
    spec = write(SPEC + "catalog: quote.yaml\n", "spec.yaml")
    euros, dollars = (write(f"currency: {c}\nprices: {{sn5600: 4}}\n", f"{c}.yaml") for c in ("EUR", "USD"))
    cli("design", spec, "-o", tmp_path / "saved.fabric")
    for fabric in (spec, tmp_path / "saved.fabric"):
        assert switch_cost(cli, fabric, "--catalog", euros) == (20000, "EUR")
        assert "own prices for qm9700 are in EUR" in cli("bom", fabric, "--catalog", dollars).stderr
    assert "once" in cli("bom", write(SPEC), "--catalog", euros, "--catalog", dollars).stderr


def test_options_read_numbers_as_keys_do(cli, write):
    spec = write("node: dgx-h100\ngpus: 1,024\n")
    options = ("--sizes", "1G", "--json", "--nodes")
    comma = cli("predict", spec, "all_reduce", *options, "64", "--mtu", "4,096", "--slow", "leaf001=0,5")
    point = cli("predict", spec, "all_reduce", *options, "64", "--mtu", "4k", "--slow", "leaf001=50%")
    assert json.loads(comma.stdout) == json.loads(point.stdout)
    assert "Write 8 or 8000" in cli("predict", spec, "all_reduce", *options, "8.000").stderr
    assert "one number or two" in cli("sweep", spec, "--vary", "gpus=2,048").stderr


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("%YAML 1.1\n---\na: 3:1", {"a": "3:1"}),
        ("%YAML 1.3\n---\na: 010", {"a": "010"}),  # not octal, and it may be a name
        ("a: “3:1”  # thin", {"a": "3:1"}),
        ("{“a”: \u2018Bob\u2019s\u2019, “b”: [“c”]}", {"a": "Bob\u2019s", "b": ["c"]}),
        ('a: "the “big”, “red” pod"', {"a": "the “big”, “red” pod"}),
        ("a: 'Bob\u2019s pod'", {"a": "Bob\u2019s pod"}),
        ("a: “big” pod", {"a": "“big” pod"}),
        ("a: [1,2,128,256]", {"a": [1, 2, 128, 256]}),
        ('{"a":1,"2":[3,100]}', {"a": 1, "2": [3, 100]}),
        ("a: &x {b: 1}\nc: {<<: *x, d: *x}", {"a": {"b": 1}, "c": {"b": 1, "d": {"b": 1}}}),
    ],
)
def test_yaml_means_what_was_typed(text, value):
    assert load_yaml(Text("f.yaml", text)) == value


def nested_aliases():
    lines = ["a0: &a0 [x, x, x, x, x, x, x, x]"]
    lines += [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 8)}]" for i in range(1, 12)]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param(nested_aliases(), ":7: with its aliases written out", id="nested aliases"),
        ("b: 1\na: &a {<<: *a}", ":2: this value holds an alias of itself"),
        ("a: &a [*a]", ":1: this value holds an alias of itself"),
        ("gpus: [4,096]", ':1: "4,096" may be one number or two'),
        ("gpus: [8,192, 16,384]", ':1: "8,192" may be one number or two'),
        ("{tokens: 1,5T}", ':1: "1,5T" may be one number or two'),
        ("a: !!bool perhaps", ": not valid YAML"),
        ("a: 1\na: 2", ":2: not valid YAML"),
        ("a: 1\n---\nb: 2", ":2: not valid YAML"),
    ],
)
def test_yaml_that_cannot_be_trusted_is_refused(text, message):
    with pytest.raises(RailwrightError, match=rf"f\.yaml{message}"):
        load_yaml(Text("f.yaml", text))


def test_a_count_with_a_leading_zero_is_decimal():
    assert units.parse_whole(load_yaml(Text("f.yaml", "010"))) == 10
