import zipfile

import pytest
from xlsxwriter import Workbook

from railwright.base.errors import RailwrightError
from railwright.base.sheets import Sheet, write_sheets
from railwright.readers import flow_sheet
from railwright.records.flows import FlowRow

PLAIN = "name,source,destination,size,start\nx,a,b,8G,5ms\ny,b,c,4096,\n"
FLOWS = [("x", "a", "b", 2**33, 0.005), ("y", "b", "c", 4096, 0)]
HEADER = "src;dst;size;start\n"


def read_flows(path):
    return flow_sheet.read_flows(path).flows


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        PLAIN.replace(",", " , "),
        PLAIN.replace(",", "|").replace("|b|8G", '|"b|8G'),
        PLAIN.replace("\ny", "\nPhase 2\ny") + "Total,,,8G,\n",
        'Traffic, from "May\nsize\n,,,\n' + PLAIN.replace("\n", "\n\n,,,,\n# a note\n"),
        'Start (ms),BYTES,To,From,ID,Notes\n5,8g,b,a,x,"two\nlines"\n0,4K,c,b,y\n',
        PLAIN.replace("\ny", "\nname,source,destination,size,start\ny"),
    ],
)
def test_the_way_a_sheet_is_saved_changes_nothing(write, content):
    assert [flow[1:6] for flow in read_flows(write(content))] == FLOWS


def test_a_flow_keeps_its_line_and_needs_no_name_or_start(write):
    path = write("Title\n\nsrc,dst,size_bytes\n\na,b,1\n")
    assert read_flows(path) == [FlowRow(f"{path}:5", "", "a", "b", 1, 0)]


def test_a_name_may_begin_like_a_comment_or_a_formula(write):
    assert [f.name for f in read_flows(write("id,src,dst,size\n#1,a,b,1\n'=2,a,b,1\n"))] == ["#1", "=2"]


def test_a_workbook_has_one_tab_of_flows(tmp_path):
    path = tmp_path / "flows.xlsx"
    flows = Sheet("Flows", ["id", "src", "dst", "size", "start_s"], FLOWS)
    write_sheets(path, [Sheet("Notes", ["source"], [["May"]]), flows])
    assert read_flows(path) == [FlowRow(f"{path}[Flows]:{i}", *flow) for i, flow in enumerate(FLOWS, 2)]
    write_sheets(path, [flows, Sheet("More", flows.header, FLOWS)])
    with pytest.raises(RailwrightError, match="several sheets hold flows"):
        read_flows(path)


@pytest.mark.parametrize(
    ("cells", "size_bytes", "start_s"),
    [
        ("0;2", 0, 2),
        ("1,5K;0,125", 1536, 0.125),
        ("1,000,000;1.500", 10**6, 1.5),
        ("1.000.000;1.200,5", 10**6, 1200.5),
        ("1 000;20 \u00b5s", 1000, 20e-6),
        ("1.5E+09;1e-05", 1_500_000_000, 1e-5),
        ("2 GiB;3NS", 2**31, 3e-9),
    ],
)
def test_numbers(write, cells, size_bytes, start_s):
    assert read_flows(write(f"{HEADER}a;b;{cells}\n"))[0][4:6] == (size_bytes, start_s)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,1G\n", ':1: the columns found are "a", "b", "1G". Head'),
        ("Title\nsrc,dst,size_gb\na,b,1\n", ':2: the columns found are "src", "dst", "size_gb". Head'),
        ("src,from,dst,size\n", ':1: both "src" and "from"'),
        ("src,dst,size,start_min\na,b,1,1\n", ':1: the unit of the column "start_min"'),
        (HEADER, ":1: there are no flows"),
        (HEADER + "a;;1G\n", ":2: the row has no destination"),
        (HEADER + "a;b;1\n#N/A;b;1\n", ":3: a formula here gives #N/A"),
        (HEADER + "a;b;big\n", ':2: "big" is not a size'),
        (HEADER + "a;b;-1\n", ':2: "-1" is not a size'),
        (HEADER + "a;b;8Gb\n", ":2: .* may be in bits"),
        (HEADER + "a;b;9999T\n", ":2: size .* is outside"),
        (HEADER + "a;b;1.000\n", ":2: the point .* Write 1 or 1000"),
        (HEADER + "a;b;1.5\n", ":2: .* fraction of a byte"),
        (HEADER + "a;b;1;-2\n", ':2: "-2" is not a start time'),
        (HEADER + "a;b;1;2h\n", ':2: "2h" is not a start time'),
        (HEADER + "a;b;1;1,500\n", ":2: the comma .* Write 1.5 or 1500"),
        (HEADER + "a;b;1;1.500\na;b;1;0,5\n", ':3: the point in "1.500" may mark thousands'),
        (HEADER + "a;b;1;0;x\n", ":2: the row has 5 cells"),
        (HEADER + "gpu001\n", ":2: the row has no destination"),
        ("src,dst,size,start\na,b,1G,0,5\n", ':2: .* "0,5" may be one number'),
        ("src,dst,size,start,name\na,b,1G,0,5,\n", ':2: .* "0,5" may be one number'),
    ],
)
def test_bad_input_is_named_with_its_line(write, content, message):
    with pytest.raises(RailwrightError, match=r"flows\.csv" + message):
        read_flows(write(content, "flows.csv"))


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ('<c r="D2" t="e"><f>1/0</f><v>#DIV/0!</v></c>', "#DIV/0!"),
        ('<c r="D2" s="0" t="e"><v>#REF!</v></c>', "#REF!"),
        ('<c r="D2"><f>1+1</f><v /></c>', "#UNCALCULATED!"),
    ],
)
def test_a_formula_without_a_value_is_no_start_of_zero(tmp_path, cell, shown):
    with Workbook(tmp_path / "good.xlsx") as book:
        tab = book.add_worksheet("Flows")
        tab.write_row(0, 0, ["src", "dst", "size", "start"])
        tab.write_row(1, 0, ["a", "b", 1, "=1+1"])
    with zipfile.ZipFile(tmp_path / "good.xlsx") as good, zipfile.ZipFile(tmp_path / "bad.xlsx", "w") as bad:
        for name in good.namelist():
            bad.writestr(name, good.read(name).replace(b'<c r="D2"><f>1+1</f><v>0</v></c>', cell.encode()))
    with pytest.raises(RailwrightError, match=rf"Flows\]:2: a formula here gives {shown}"):
        read_flows(tmp_path / "bad.xlsx")


def test_the_limit(write, monkeypatch):
    monkeypatch.setattr(flow_sheet, "MOST_FLOW_LINES", 3)
    assert len(read_flows(write(PLAIN))) == 2
    with pytest.raises(RailwrightError, match=": longer than the limit of 3 lines"):
        read_flows(write(PLAIN + "z,a,b,1\n"))


def test_a_number_in_a_workbook_has_one_meaning(tmp_path):
    rows = [("a", "b", 1, 1.125), ("a", "b", 1, "0,5")]
    write_sheets(tmp_path / "f.xlsx", [Sheet("Flows", ["src", "dst", "size", "start"], rows)])
    assert [flow.start_s for flow in read_flows(tmp_path / "f.xlsx")] == [1.125, 0.5]


def test_a_column_that_was_not_used_is_named(write):
    path = write("src,dst,size,strat\na,b,1,5\n")
    assert flow_sheet.read_flows(path).notes == [f'Columns of {path} that were not used: "strat".']


def test_a_column_of_units_is_not_passed_over(write):
    with pytest.raises(RailwrightError, match=r':1: the column "unit" is not read'):
        read_flows(write("src,dst,size,unit\na,b,10,GB\n"))


@pytest.mark.parametrize(
    ("title", "cell", "priority"),
    [
        ("priority", "3", "3"),
        ("SL", "03", "3"),
        ("Service level", "3,0", "3"),
        ("prio", "High", "high"),
        ("sl", "", "0"),
    ],
)
def test_a_priority_has_one_spelling(write, title, cell, priority):
    assert read_flows(write(f"source;destination;size;{title}\na;b;1G;{cell}\n"))[0].priority == priority
