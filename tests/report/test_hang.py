"""The timeline and the ranks of a hung job."""

import pytest
from support import hung_jobs, outputs
from support.pages import rows_of, section_of

import railwright as rw
from railwright.report.report import write_report


def tables(files, folder):
    write_report(None, page := folder / "report.html", evidence=outputs.saved(files, folder / "evidence"))
    return rows_of(section_of(page, "Hang"))


def test_the_timeline_runs_from_the_cause_to_the_timeouts(tmp_path):
    log = hung_jobs.started(["g1", "g2"]) + hung_jobs.timeouts(range(8))
    log += hung_jobs.timeouts([8, 9, 10, 12, 13, 14, 15], at="0309 21:40:09")
    xid = "[Sun Mar  9 21:30:01 2025] NVRM: Xid (PCI:0000:1b:00): 79, pid=1, GPU has fallen off the bus.\n"
    timeline, ranks = tables({"job.log": log, "g2/dmesg.txt": xid}, tmp_path)
    assert [(row["Time"][-8:], row["Host"], row["Role"]) for row in timeline] == [
        ("21:30:01", "g2", "first cause"),
        ("21:30:07", "g2", "victim"),
        ("21:40:07", "g1", "timeout"),
        ("21:40:09", "g2", "timeout"),
    ]
    assert timeline[2]["Source"].endswith("job.log:17")
    assert [ranks[0][key] for key in ("Rank", "Host", "GPU", "State")] == ["11", "g2", "3", "at fault"]
    assert [(row["State"], row["Last collective"]) for row in ranks[1:]] == [("waiting", "ALLREDUCE 70")] * 15
    cause, hang = (
        row["What to do"] for row in rows_of(section_of(tmp_path / "report.html", "Punch list"))[0]
    )
    assert cause.startswith("Drain g2, and reset")
    assert hang.startswith("Repair its cause")


def test_a_fragment_blames_no_rank(tmp_path):
    _, ranks = tables({"job.log": hung_jobs.timeouts([1, 5])}, tmp_path)
    states = {row["Rank"]: row["State"] for row in ranks}
    assert states == dict.fromkeys("0234", "silent") | dict.fromkeys("15", "waiting")


def test_thousands_of_ranks_are_summed_up(tmp_path):
    log = hung_jobs.started([f"g{n}" for n in range(256)]) + hung_jobs.timeouts(
        [*range(16), *range(24, 2048)]
    )
    _, states, each = tables({"job.log": log}, tmp_path)
    assert [(row["State"], row["Count"], row["Ranks"]) for row in states] == [
        ("at fault", "8", "16-23"),
        ("waiting", "2,040", "0-15, 24-2047"),
    ]
    assert (states[0]["Hosts"], each[0]["Rank"], len(each)) == ("g2", "16", 1000)


@pytest.mark.parametrize("case", ["gpu-error", "lock-gil"])
def test_flight_recorder_dumps(shared, case, tmp_path):
    write_report(None, page := tmp_path / "report.html", evidence=shared / "cases/flight-recorder" / case)
    _, ranks = rows_of(section_of(page, "Hang"))
    assert sorted(int(row["Rank"]) for row in ranks) == list(range(16))
    blamed = rw.diagnose(shared / "cases/flight-recorder" / case).findings[0].ranks
    assert tuple(int(row["Rank"]) for row in ranks if row["State"] == "at fault") == blamed
    assert all(row["Last collective"] != "\N{EN DASH}" for row in ranks if row["State"] == "waiting")
