"""Every rule fires on its fault, keeps quiet on a near miss, and explains itself."""

from pathlib import Path

import pytest
from support import (
    doctor_cases,
    doctor_cases_errors,
    doctor_cases_fragments,
    doctor_cases_hangs,
    doctor_cases_partial,
    doctor_cases_rdma,
    doctor_cases_roce,
    doctor_cases_routes,
    doctor_cases_timeline,
    doctor_cases_verdict,
)
from support.outputs import saved

import railwright as rw
from railwright.doctor.manual import rules_page
from railwright.doctor.rule import SECTIONS, all_rules

EXAMPLES = [
    *doctor_cases.EXAMPLES,
    *doctor_cases_errors.EXAMPLES,
    *doctor_cases_fragments.EXAMPLES,
    *doctor_cases_hangs.EXAMPLES,
    *doctor_cases_timeline.EXAMPLES,
    *doctor_cases_partial.EXAMPLES,
    *doctor_cases_rdma.EXAMPLES,
    *doctor_cases_roce.EXAMPLES,
    *doctor_cases_routes.EXAMPLES,
    *doctor_cases_verdict.EXAMPLES,
]

# Rules that see only an effect in some of their cases, and then cannot say where the fault comes from.
ORIGIN_MAY_BE_UNKNOWN = {
    "sriov-vf",
    *("collective-timeout", "job-error", "straggler", "test-failed", "test-hung"),
    *("completion-error", "retry-exceeded", "unreachable-node", "congestion", "pfc", "packet-loss"),
    *("low-bandwidth", "slow-job", "slow-link", "slow-node"),
    *("gpu-health", "nvlink-down", "pcie-downgraded", "pcie-errors", "slow-gpu"),
}


def diagnosed(example, folder):
    options = dict(example.options)
    if isinstance(options.get("fabric"), dict):
        options["fabric"] = rw.design_fabric(options["fabric"])
    if "baseline" in options:
        options["baseline"] = saved(options["baseline"], folder / "earlier")
    return rw.diagnose(saved(example.bundle, folder / "now"), **options)


@pytest.mark.parametrize("example", [e for e in EXAMPLES if e.subject], ids=lambda e: e.rule)
def test_a_fault_is_named(example, tmp_path):
    findings = diagnosed(example, tmp_path).findings
    own = [f for f in findings if f.rule == example.rule and f.severity in example.severity]
    assert [f.subject for f in own] == [example.subject]
    assert example.words in own[0].summary
    assert own[0].origin != "unknown" or own[0].severity == "info" or example.rule in ORIGIN_MAY_BE_UNKNOWN
    assert all(sum(action.recommended for action in one.actions) == 1 for one in findings)
    assert own[0].evidence
    for cited in own[0].evidence:
        assert Path(cited.file).read_text().splitlines()[cited.line - 1].strip()


@pytest.mark.parametrize("example", [e for e in EXAMPLES if not e.subject], ids=lambda e: e.rule)
def test_a_near_miss_is_checked_and_raises_no_alarm(example, tmp_path):
    diagnosis = diagnosed(example, tmp_path)
    assert [(f.rule, f.summary) for f in diagnosis.findings if f.severity != "info"] == []
    assert example.rule in diagnosis.checked


@pytest.mark.parametrize("rule", all_rules().values(), ids=lambda rule: rule.id)
def test_a_rule_has_its_text_and_both_kinds_of_example(rule):
    assert list(rule.text) == ["Title", *SECTIONS]
    assert {bool(example.subject) for example in EXAMPLES if example.rule == rule.id} == {True, False}


def test_the_page_of_all_rules_has_each_in_full():
    page = " ".join(rules_page().split())
    assert all(" ".join(text.split()) in page for rule in all_rules().values() for text in rule.text.values())
