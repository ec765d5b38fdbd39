import json

import pytest

import railwright as rw
from railwright.base.sheets import Sheet, write_sheets
from railwright.catalog.user import load_catalog

PRICES = {"qm9700": 24500, "sr100-*": 790.5}


@pytest.mark.parametrize(
    ("content", "currency"),
    [
        ("part,price\nqm9700,24500\nsr100-*,790.50\n", "USD"),
        ('Part,Unit price\nQM9700,"$24,500.00"\nsr100-*,$790.50\n', "USD"),
        ("Part;Price (EUR)\nqm9700;24.500,00\nsr100-*;790,5\n", "EUR"),
        ("Part;Price\nqm9700;24 500 \u20ac\nsr100-*;790,50 \u20ac\n".encode("cp1252"), "EUR"),
        ("SKU\tCurrency\tPrice\nqm9700\tgbp\t24500\nsr100-*\tGBP\t790.5\n", "GBP"),
        (
            "Quote: 17\nAll prices in CHF\n\nItem,Part,Qty,List price,Unit price,Total\nSwitches,,,,,\n"
            "1,qm9700,2,30000,24500,49000\n2,sr100-*,2,900,790.5,1581\n,Total,,,,50581\n",
            "CHF",
        ),
    ],
    ids=range(6),
)
def test_price_lists_as_buyers_keep_them(write, content, currency):
    prices = load_catalog(write(content)).prices
    assert (prices.by_part, prices.currency) == (PRICES, currency)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Teil,Betrag\nqm9700,1\n", ':1: the columns found are "Teil", "Betrag". A price list needs'),
        ("part,qty,cost\nqm9700,2,49000\n", ":1: the columns found"),
        ("part,price USD,price EUR\nqm9700,2,1\n", ":1: both"),
        ("part;price\nqm9700;24.500\n", ":2: the point"),
        ("part,price\nqm9700,24,500\n", ":2: .* may be one number"),
        ("part,price,notes\nqm9700,24,500\n", ":2: .* may be one number"),
        ("part,price\nqm9700,TBD\n", ':2: "TBD" is not a price'),
        ("part,price\nqm9700,1\nqm9700,2\n", ":3: .* another price at .*:2"),
        ("part,price\nqm9700,1 EUR\nsn5600,2 USD\n", ":3: this price is in USD"),
        ("Prices in thousands of USD\npart,price\nqm9700,24.5\n", ":1: .* in full"),
        ("part,price (EUR)\nqm9700,$5\n", ":2: .* not in EUR"),
    ],
)
def test_an_ambiguous_price_list_is_refused(write, content, message):
    with pytest.raises(rw.RailwrightError, match="input.txt" + message):
        load_catalog(write(content))


def test_a_comment_in_yaml_is_no_header(write):
    assert load_catalog(write("# part, price\nprices: {qm9700: 5}\n")).prices.by_part == {"qm9700": 5}


def test_a_workbook_serves_wherever_a_catalogue_does(cli, write, tmp_path):
    rows = [("qm9700", 24.5, "a switch"), ("*", 1.125, "")]
    quote = tmp_path / "quote.xlsx"
    write_sheets(
        quote, [Sheet("Cover", ["Quote 17"], []), Sheet("Prices", ["Part", "Price", "Remark"], rows)]
    )
    plain = write("node: dgx-h100\nnodes: 4\n", "plain.yaml")
    own = write("node: dgx-h100\nnodes: 4\ncatalog: quote.xlsx\n", "own.yaml")
    for arguments in ([plain, "--catalog", quote], [own]):
        items = json.loads(cli("bom", *arguments, "--json").stdout)["items"]
        assert {item["unit_price"] for item in items if item["part"] == "qm9700"} == {24.5}
        assert 1.125 in {item["unit_price"] for item in items}
        assert '"Remark"' in cli("bom", *arguments).stdout


def test_a_part_may_be_priced_by_the_number_that_the_bill_prints(write):
    sheet = "SKU,Price\nMQM9700-NS2F,21500\nmfp7e10-n005,45\nMQM9790-NS2F,19000\n"
    prices = load_catalog(write(sheet)).prices
    assert (prices.of("qm9700"), prices.of("om4-mpo-5m"), prices.of("om4-mpo-7m")) == (21500, 45, None)
    with pytest.raises(rw.RailwrightError, match="priced twice"):
        load_catalog(write(f"{sheet}qm9700,1\n"))
