"""A diagnosis as Prometheus metrics."""

from collections import Counter
from datetime import datetime

from railwright.base.gauges import gauge, gauges_text
from railwright.doctor.merging import parts_by_host
from railwright.doctor.result import SEVERITIES, VERDICTS, Diagnosis
from railwright.doctor.rule import all_rules


def prometheus_text(diagnosis: Diagnosis, time_s: float) -> bytes:
    """The metrics. Labels hold no measured figure, so that a fault keeps its series from run to run."""
    findings = diagnosis.findings
    counts = Counter((finding.rule, finding.severity) for finding in findings if not finding.silenced)
    places = [
        ({"rule": f.rule, "severity": f.severity, "host": host, "part": part}, f)
        for f in findings
        for host, parts in parts_by_host(f.places).items()
        for part in parts or [""]
    ]
    faults = [(labels, 1) for labels, finding in places if not finding.silenced]
    silenced = [
        (labels | {"ticket": one.silenced.ticket}, datetime.fromisoformat(one.silenced.expires).timestamp())
        for labels, one in places
        if one.silenced
    ]
    verdicts = [({"verdict": one}, one == diagnosis.verdict) for one in VERDICTS]
    totals = [({"rule": r, "severity": s}, counts[r, s]) for r in diagnosis.checked for s in SEVERITIES]
    slowdowns = [(labels, finding.slowdown) for labels, finding in places if finding.slowdown]
    checked = [({"rule": rule}, rule in diagnosis.checked) for rule in all_rules()]
    drain = [({"host": one.host, "rule": findings[one.finding].rule}, 1) for one in diagnosis.drain_reasons]
    gauges = [
        gauge("verdict", "1 for the doctor's verdict.", verdicts),
        gauge("findings", "Findings of each rule that was checked, less the silenced.", totals),
        gauge("fault", "1 for each place that a finding names, unless it is silenced.", faults),
        gauge(
            "fault_silenced_until_timestamp_seconds", "When the known issue at this place expires.", silenced
        ),
        gauge(
            "slowdown_ratio",
            "The job's time with the finding that names this place, over its time without.",
            slowdowns,
        ),
        gauge("drain", "1 for each host to take out, with the rule that gives the reason.", drain),
        gauge("drain_hosts", "How many hosts to take out.", [({}, len(drain))]),
        gauge("rule_checked", "1 if the rule had evidence.", checked),
        gauge("unread_files", "Files that gave nothing.", [({}, len(diagnosis.unread))]),
        gauge("last_run_timestamp_seconds", "When the doctor ran.", [({}, round(time_s))]),
    ]
    return gauges_text(gauges)
