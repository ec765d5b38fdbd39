import csv
import json

import numpy as np
import pytest
from python_calamine import CalamineWorkbook
from support.dumps import rail_tree

import railwright as rw
from railwright.base import sheets
from railwright.design.floor.trays import run_m
from railwright.design.spec import FloorSpec
from railwright.fabric.cages import panel_labels


def quantity(bill, network, kind, medium=None):
    return sum(
        i.quantity
        for i in bill.items
        if (i.network, i.kind) == (network, kind) and medium in (None, i.medium)
    )


def bill(**spec):
    return rw.bill_of_materials(rw.design_fabric(spec))


def test_twin_modules_and_their_power_by_hand():
    """4,096 H100s: 320 switches of 32 cages and 512 nodes of 4, at 17 W a module."""
    found = bill(node="dgx-h100", gpus=4096, backend={"media": "optical"})
    totals = found.networks["backend"]
    assert (totals.links, totals.cages, totals.modules, totals.fibres) == (12288, 12288, 12288, 12288)
    assert totals.power_w == 12288 * 17 + 320 * 747
    assert all(item.spares == -(-item.quantity // 50) for item in found.items if item.kind == "transceiver")


@pytest.mark.parametrize(
    ("spec", "network", "per_gpu"),
    [
        ({"node": "dgx-b300", "gpus": 576, "backend": {"media": "optical"}}, "backend", 2.5),
        ({"node": "dgx-b300", "gpus": 20736, "backend": {"media": "optical"}}, "backend", 3.5),
        ({"reference": "gb200-nvl576"}, "scale-up", 9),
    ],
)
def test_modules_a_gpu(spec, network, per_gpu):
    assert bill(**spec).networks[network].modules_per_gpu == per_gpu


def test_two_nvl36_racks_meet_over_162_active_copper_cables():
    assert quantity(bill(node="gb200-nvl36x2", gpus=72), "scale-up", "cable", "acc") == 162


def test_a_rack_with_its_own_leaf_needs_no_optics_and_a_rail_does():
    shape = {"node": "dgx-h100", "floor": {"switches": "top-of-rack"}}
    assert quantity(bill(**shape, nodes=4), "backend", "cable", "acc") == 4 * 4
    rails = bill(**shape, nodes=32)
    assert sum(item.quantity for item in rails.items if item.part.endswith("2x400g-osfp-flat")) == 32 * 4


def test_a_cable_run_by_hand():
    """From U4 up to the tray, 2 racks to the cross tray, over a row, half a rack along, and down."""
    fabric = rw.design_fabric({"node": "dgx-h100", "nodes": 32, "floor": {"racks_per_row": 4}})
    box = {name: np.array([i]) for i, name in enumerate(fabric.boxes.name)}
    tray, unit = 48 * 0.04445 + 0.3, 0.04445
    run = run_m(FloorSpec(racks_per_row=4), fabric.racks, fabric.boxes, box["gpu001"], box["gpu021"])
    assert run == pytest.approx([2 * (tray - 4 * unit) + 1.2 + 2.7 + 0.3 + 1])


def test_panel_labels():
    def labels(spec, *names):
        fabric = rw.design_fabric(spec)
        port = {fabric.port_name(i): i for i in range(len(fabric.ports))}
        return panel_labels(fabric, np.array([port[name] for name in names]))

    h100, b300 = {"node": "dgx-h100", "nodes": 64}, {"node": "dgx-b300", "nodes": 72}
    assert labels(h100, "gpu001 mlx5_0:1", "leaf001:33", "fe-leaf001:4") == ["OSFP4P2", "17/1", "swp2s1"]
    assert labels(b300 | {"backend": {"management_links": 1}}, "leaf001:144", "leaf001:145") == [
        "sw72p2",
        "fnm1",
    ]
    assert labels(b300 | {"backend": {"switch": "q3200"}}, "leaf001:3", "leaf002:3") == ["swA2p1", "swB2p1"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("floor: {rack_kw: 10}", r"needs 10.2 kW .* \{rack_kw: 11\}"),
        ("floor: {rack_units: 7}", r"needs 8 U .* \{rack_units: 8\}"),
        ("floor: {rack_kg: 100}", r"needs 130.5 kg"),
        ("floor: {row_pitch: 60}\nbackend: {media: multimode}", "multimode's 50 m. Allowing single-mode"),
        ("sites: {count: 2, distance: 1500km}", "needs 1500 km .* coherent's 1000 km"),
        ("backend: {media: copper}", "shares its cages"),
        ("backend: {planes: 3, media: optical}", "133.3 Gb/s .* 1, 2 or 4 planes"),
    ],
)
def test_a_limit_stops_design_and_bom_but_not_show(cli, write, keys, message):
    spec = write(f"node: dgx-h100\nnodes: 128\n{keys}", "pod.yaml")
    with pytest.raises(rw.RailwrightError, match=r"pod.yaml:\d: .*" + message):
        rw.design_fabric(spec)
    assert [cli(command, spec).exit_code for command in ("design", "bom", "show")] == [2, 2, 0]


OWN = """
price_date: 2026-03-01
prices: {qm9700: "$21,000", "om4-*": 10, om4-mpo-5m: 7, nothing: 1}
nodes:
  my-node: {base: dgx-h100, gpu: my-gpu, power_w: 20000}
gpus:
  my-gpu: {base: h100-sxm, nvlinks: 9}
media:
  sr100: {reach_m: 6, source: our OM3 plant}
"""


def test_own_parts_and_prices_stay_with_the_fabric(write, tmp_path):
    write(OWN, "own.yaml")
    spec = write("node: my-node\nnodes: 64\ncatalog: own.yaml", "pod.yaml")
    rw.save_fabric(rw.design_fabric(spec), tmp_path / "pod.fabric")
    fabric = rw.load_fabric(tmp_path / "pod.fabric")
    found = rw.bill_of_materials(fabric)
    item = {item.part: item for item in found.items}
    assert [item[part].unit_price for part in ("qm9700", "om4-mpo-5m")] == [21000, 7]
    assert (item["qm9700"].price_source, item["sn5600"].price_source) == ("user", "estimate")
    assert "om4-mpo-7m" not in {i.part for i in found.items if i.network == "backend"}
    assert any("nothing match no part" in note for note in found.notes)
    assert np.bincount(fabric.boxes.rack[fabric.boxes.role == "node"]).max() == 2
    alone = rw.predict(fabric, "all_reduce", hosts="gpu001", sizes="64G", algorithm="ring").rows[0]
    assert 150 < alone.busbw_gbs < 9 * 25


def test_prices_in_another_currency_are_not_added_to_dollars(write):
    own = write("currency: eur\nprices: {qm9700: 100}", "own.yaml")
    found = rw.bill_of_materials(rw.load_fabric(write("node: dgx-h100\nnodes: 32"), catalog=own))
    assert (found.currency, found.total.cost) == ("EUR", 1200)
    assert found.total.unpriced_items > 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("switchs: {}", ':1: unknown section "switchs". Did you mean "switches"'),
        ("switches:\n  x: {base: qm970}", ':2: unknown switch "qm970"'),
        ("switches:\n  x: {ports: 8}", ':2: "transport" is missing'),
        ("switches:\n  qm9700:\n    prize_usd: 5", ':3: unknown key "prize_usd". Did you mean "price_usd"'),
        ("nodes:\n  dgx-h100:\n    gpu: h300", ':3: unknown GPU "h300"'),
        ("prices:\n  qm9700: cheap", ':2: .*"cheap" is not a price'),
        ("currency: dollars\nprices: {qm9700: 1}", ":1: .* is not a currency's code"),
        ("nics:\n  connectx-8: {rate_gbps: 100}", ":2: .*ethernet_port_gbps"),
        ("nodes:\n  dgx-h100: {adapter_names: [a, a]}", ":2: .*a name twice"),
        ("currency: USD\nprices:\n  qm9700: €21,000", ":3: .* is not in USD. .* currency: EUR"),
    ],
)
def test_errors_in_a_users_catalogue(write, text, message):
    with pytest.raises(rw.RailwrightError, match="own.yaml" + message):
        rw.design_fabric({"node": "dgx-h100", "nodes": 1}, catalog=write(text, "own.yaml"))


def test_the_bill_as_sheets_keeps_text_as_text(cli, write, tmp_path):
    spec = write(
        "node: dgx-h100\nnodes: 16\nbackend: {switch: =x}\ncatalog: {switches: {=x: {base: qm9700}}}"
    )
    items = json.loads(cli("bom", spec, "-o", tmp_path / "b.csv", "--json").stdout)["items"]
    cli("bom", spec, "-o", tmp_path / "b.xlsx")
    with (tmp_path / "b.csv").open() as file:
        rows = list(csv.DictReader(file))
    header, *cells = CalamineWorkbook.from_path(tmp_path / "b.xlsx").get_sheet_by_name("Parts").to_python()
    assert [item["quantity"] for item in items] == [int(row["quantity"]) for row in rows]
    assert [item["quantity"] for item in items] == [row[header.index("quantity")] for row in cells]
    assert (rows[0]["part"], cells[0][header.index("part")]) == ("'=x", "=x")


def test_a_sheet_too_long_for_excel_carries_on(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "_XLSX_ROWS", 3)
    sheets.write_sheets(tmp_path / "s.xlsx", [sheets.Sheet("S", ["n"], ([n] for n in range(7)))])
    book = CalamineWorkbook.from_path(tmp_path / "s.xlsx")
    assert [row[0] for name in book.sheet_names for row in book.get_sheet_by_name(name).to_python()[1:]] == [
        *range(7)
    ]


def test_an_imported_fabric_has_no_bill():

    with pytest.raises(rw.RailwrightError, match="was imported"):
        rw.bill_of_materials(rail_tree().fabric())


@pytest.mark.parametrize(
    ("node", "floor", "enough"),
    [
        ("dgx-b300", {"rack_kw": 5}, {"rack_kw": 15}),  # not the 7 kW of its switch
        ("gb200-nvl72", {"rack_kw": 5}, {"rack_kw": 120}),  # not the 7 kW of one tray
        ("gb200-nvl72", {"rack_kg": 25}, {"rack_kg": 18 * 30 + 9 * 20 + 750}),
        ("dgx-h100", {"rack_kw": 5, "rack_units": 4}, {"rack_kw": 11, "rack_units": 8}),
    ],
)
def test_the_rack_that_a_refusal_advises_does_work(node, floor, enough):
    advice = ", ".join(f"{key}: {value}" for key, value in enough.items())
    with pytest.raises(rw.RailwrightError, match=rf"floor: \{{{advice}\}}"):
        bill(node=node, nodes=18, floor=floor)
    assert bill(node=node, nodes=18, floor=enough).items


def test_a_price_in_yen_is_not_compared_with_dollars():
    """120,000 yen is less than the module's estimate, and must not make single-mode look cheaper."""
    plain = {"node": "dgx-h100", "nodes": 32}
    own = bill(**plain, catalog={"currency": "JPY", "prices": {"sr100-*": 120_000}})
    assert [(i.part, i.quantity) for i in own.items] == [(i.part, i.quantity) for i in bill(**plain).items]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"out_of_band": {"switch": "sn4600c"}}, "no uplink cages"),  # it would be given 66 ports
        ({"out_of_band": {"spine": "sn5600"}}, "uplinks are qsfp28"),  # they would run at 800G
        ({"catalog": {"nodes": {"gb200-nvl72": {"rack_units": 2}}}}, "at U11 runs into the one at U12"),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(keys, message):
    with pytest.raises(rw.RailwrightError, match=message):
        bill(node="gb200-nvl72", nodes=36, **keys)


def test_part_numbers_come_with_their_source():
    items = bill(node="dgx-h100", nodes=127).items
    numbers = {item.part: item.part_number for item in items}
    assert numbers["qm9700"] == "MQM9700-NS2F"
    assert numbers["sr100-2x400g-osfp-flat"] == "MMA4Z00-NS-FLT"
    assert numbers["dac100-2x400g-osfp-finned-1.5m"] == "MCP4Y10-N01A"
    assert all(bool(item.part_number) == bool(item.part_number_source) for item in items)


def test_a_reach_without_a_source_is_used_only_once_the_user_states_it():
    pod = {"node": "dgx-h100", "nodes": 127}
    assert quantity(bill(**pod), "backend", "cable", "aec") == 0
    assert quantity(bill(**pod, catalog={"media": {"aec100": {"reach_m": 7}}}), "backend", "cable", "aec")
    with pytest.raises(rw.RailwrightError, match=r"aec100 has no source.*reach_m: 7"):
        bill(node="dgx-h100", nodes=4, backend={"media": "aec"})


def test_eight_planes_have_no_module_and_can_still_be_predicted(cli, write):
    spec = write("node: dgx-h100\nnodes: 16\nbackend: {switch: tomahawk5, planes: 8}", "pod.yaml")
    refused = cli("bom", spec)
    assert refused.exit_code == 2
    assert "16 x 50G osfp-flat, and the catalogue has no cable or modules" in " ".join(refused.output.split())
    assert cli("show", spec).exit_code == cli("predict", spec, "all_reduce", "--sizes", "1G").exit_code == 0


@pytest.mark.parametrize(
    ("node", "backend", "numbers"),
    [
        ("dgx-h100", {"switch": "sn5600", "planes": 2}, {"MMA4Z00-NS", "MMA4Z00-NS-FLT"}),
        ("dgx-b300", {"switch": "qm9700"}, {"MMA4Z00-NS", "MMA4Z00-NS400"}),
        ("dgx-h100", {"switch": "q3400"}, {"MMA4Z00-NS", "MMA4Z00-NS-FLT", "980-9IAH1-00XM00"}),
    ],
)
def test_divided_cages_and_xdr_facing_ndr_take_ordinary_modules(node, backend, numbers):
    items = bill(node=node, nodes=72, backend=backend | {"media": "optical"}).items
    assert {i.part_number for i in items if (i.network, i.kind) == ("backend", "transceiver")} == numbers


def test_the_advice_for_a_single_port_modules_reach_works():
    floor = {"rack_width": 2, "racks_per_row": 64, "rack_kw": 12, "switches": "end-of-row", "slack_m": 20}
    spec = {"node": "dgx-h100", "nodes": 32, "floor": floor, "out_of_band": "none"}
    with pytest.raises(rw.RailwrightError, match=r"catalog: \{media: \{dr100: \{single_reach_m: 500\}\}\}"):
        rw.design_fabric(spec)
    fabric = rw.design_fabric(spec | {"catalog": {"media": {"dr100": {"single_reach_m": 500}}}})
    assert not fabric.constraint and 100 < fabric.links.length_m.max() <= 500
