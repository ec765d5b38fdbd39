"""Known issues: what an entry silences, and what it must not."""

import json
from datetime import date, timedelta

import jsonschema
import pytest
from ruamel.yaml import YAML
from support import outputs as o
from support.dumps import rail_tree

import railwright as rw

TOMORROW, YESTERDAY = (date.today() + timedelta(days) for days in (1, -1))


def pod():
    """`l0-3` has `n1` to `n3` on ports 1 to 3, and `s0` to `s3` on ports 4 to 7."""
    return rail_tree(groups=2, hosts=3, spines=4)


@pytest.fixture
def diagnosed(tmp_path):
    def run(bundle, *entries, **options):
        issues = [{"ticket": "OPS-1", "expires": str(TOMORROW), **entry} for entry in entries]
        (tmp_path / "known.yaml").write_text(json.dumps({"issues": issues}))
        bundle = bundle if isinstance(bundle, dict) else {"dump": bundle.text()}
        return rw.diagnose(o.saved(bundle, tmp_path / "evidence"), known=tmp_path / "known.yaml", **options)

    return run


def alarms(diagnosis):
    return [(one.rule, one.subject) for one in diagnosis.findings if one.is_alarm]


@pytest.mark.parametrize(
    "where",
    [
        *("n2", "N2.example.org", "n[1-2]", "n*", "n2 mlx5_3", "n2/mlx5_3:1", "n2 HCA-4"),
        *("n[1-2] mlx5_0, mlx5_3", "l0-3", "l0-3:2", "n2 mlx5_3:1 to l0-3:2", "s0; l0-3:2"),
    ],
)  # fmt: skip
def test_any_name_of_the_link_silences_it(diagnosed, where):
    diagnosis = diagnosed(pod().set_rate("n2 mlx5_3", "1xHDR"), {"where": where}, node="dgx-a100")
    (finding,) = diagnosis.findings
    assert (finding.rule, finding.silenced.ticket) == ("link-degraded", "OPS-1")
    assert finding.slowdown > 1
    assert diagnosis.passed
    assert not diagnosis.drain + diagnosis.stale_known_issues


@pytest.mark.parametrize(
    "entry",
    [
        *({"where": where} for where in ("n20", "n2 mlx5_2", "l0-3:1", "l0-3:22", "l0")),
        {"where": "n1 mlx5_3:1 to l0-3:1"},
        {"where": "n2", "rule": "optics"},
        {"where": "n2", "expires": str(YESTERDAY)},
    ],
)  # fmt: skip
def test_an_entry_that_silences_nothing_is_reported(diagnosed, entry):
    diagnosis = diagnosed(pod().set_rate("n2 mlx5_3", "1xHDR"), entry)
    assert not diagnosis.passed
    assert "OPS-1" in diagnosis.stale_known_issues[0]


@pytest.mark.parametrize("where", ["leaf3.pod0:2", "leaf3.pod0", "n2.a", "n2.a mlx5_3", "*.a"])
def test_names_that_differ_only_after_a_dot_are_told_apart(diagnosed, where):
    text = pod().set_rate("n2 mlx5_3", "1xHDR").set_rate("n5 mlx5_3", "1xHDR").text()
    for old, new in {'l0-3"': 'leaf3.pod0"', 'l1-3"': 'leaf3.pod1"', "n2 ": "n2.a ", "n5 ": "n2.b "}.items():
        text = text.replace(f'"{old}', f'"{new}')
    diagnosis = diagnosed({"dump": text}, {"where": where})
    assert alarms(diagnosis) == [("link-degraded", "n2.b mlx5_3:1 to leaf3.pod1:2")]


def test_a_place_with_commas_is_silenced_as_it_is_printed(diagnosed, shared):
    bundle = {"dump": (shared / "captures/ibnetdiscover/loopback-with-stderr.txt").read_text()}
    diagnosis = diagnosed(bundle, {"where": "route 0,1,1,31"})
    assert [one.rule for one in diagnosis.findings if one.silenced] == ["unreachable-node"]


def test_a_date_lasts_to_its_end(diagnosed):
    assert diagnosed(
        pod().set_rate("n2 mlx5_3", "1xHDR"), {"where": "n2", "expires": str(date.today())}
    ).passed


def test_a_finding_on_two_hosts_is_silenced_on_one(diagnosed):
    bundle = {f"{host}/ibstat": o.ibstat(host=number) for number, host in enumerate("ab")}
    bundle |= {f"{host}/limits": "$ ulimit -l\n64\n" for host in "ab"}
    diagnosis = diagnosed(bundle, {"where": "a", "rule": "memlock"})
    assert alarms(diagnosis) == [("memlock", "b")]
    assert [one.subject for one in diagnosis.findings if one.silenced] == ["a"]


@pytest.mark.parametrize("where", ["n2 mlx5_3:1", "n2 mlx5_3:1 to l0-3:2"])
def test_a_host_port_that_was_disabled_for_it_is_no_new_fault(diagnosed, where):
    diagnosis = diagnosed(pod().cut("l0-3", "n2 mlx5_3"), {"where": where, "rule": "link-errors"})
    assert [one.rule for one in diagnosis.findings if one.silenced] == ["port-down"]
    assert diagnosis.passed


def test_the_plan_gives_the_far_end_of_a_disabled_port(diagnosed, write):
    plan = rw.load_fabric(write(pod().text()), node="dgx-a100")
    assert diagnosed(pod().cut("l0-3", "n2 mlx5_3"), {"where": "l0-3:2"}, fabric=plan).passed


@pytest.mark.parametrize("where", ["l0-3:5", "s1:4 to l0-3:5"])
def test_an_uplink_that_was_disabled_for_it_is_no_new_fault(diagnosed, where):
    diagnosis = diagnosed(pod().cut("l0-3", "s1"), {"where": where, "rule": "link-errors"})
    assert [one.rule for one in diagnosis.findings if one.silenced] == ["missing-uplinks"]
    assert diagnosis.passed


def test_an_uplink_beside_a_known_one_is_a_new_fault(diagnosed):
    dump = rail_tree(groups=2, hosts=8, spines=8)
    assert not diagnosed(dump.cut("l0-3", "s1"), {"where": "l0-3:11 to s2:4"}).passed
    assert not diagnosed(dump.cut("l0-3", "s2"), {"where": "l0-3:11 to s2:4"}).passed
    assert diagnosed(dump, {"where": "l0-3:11"}, {"where": "l0-3:10"}).passed


def test_a_known_host_port_does_not_cover_an_uplink(diagnosed):
    dump = rail_tree(groups=2, hosts=8, spines=8).cut("l0-3", "s1").cut("l0-3", "n2 mlx5_3")
    diagnosis = diagnosed(dump, {"where": "n2 mlx5_3:1 to l0-3:2"})
    assert [one.rule for one in diagnosis.findings if not one.silenced] == ["missing-uplinks"]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("{where: n2, ticket: 7}", "known.yaml:2: .*expires.* is missing"),
        ("{where: n2, expires: 2099-01-01}", "ticket.* is missing"),
        ("{where: n2, ticket: 7, expires: 01/02/2099}", "not a date like"),
        ("{where: 'n[2', ticket: 7, expires: 2099-01-01}", "known.yaml:2: the brackets"),
        ("{where: n2, ticket: 7, expires: 2099-01-01, rule: link-eror}", 'Did you mean "link-errors"'),
    ],
)
def test_a_bad_entry_is_refused(write, entry, words):
    with pytest.raises(rw.RailwrightError, match=words):
        rw.diagnose(write(pod().text()), known=write(f"issues:\n- {entry}\n", "known.yaml"))


def test_the_terminal_lists_it_in_one_line(cli, write):
    known = write("issues:\n- {where: n2, ticket: 4711, expires: 2099-01-01 18:00}\n", "known.yaml")
    result = cli("doctor", write(pod().set_rate("n2 mlx5_3", "1xHDR").text()), "--known", known)
    assert result.exit_code == 0
    assert "No new fault was found." in result.output
    assert "4711 until 2099-01-01" in result.output


@pytest.mark.parametrize(
    "text", ["", "# none today\n", "issues:\n", "issues:\n# - where: n2\n", "issues: []\n"]
)
def test_a_file_may_have_no_entry(cli, write, text):
    assert rw.diagnose(write(pod().text()), known=write(text, "known.yaml")).passed
    jsonschema.validate(YAML().load(text) or {}, json.loads(cli("schema", "known").stdout))


def test_the_schema_needs_a_ticket_and_an_expiry(cli):
    validator = jsonschema.Draft202012Validator(json.loads(cli("schema", "known").stdout))
    assert validator.is_valid({"issues": [{"where": "n2", "ticket": 7, "expires": "2099-01-01"}]})
    assert not validator.is_valid({"issues": [{"where": "n2", "ticket": 7}]})
