import shutil
from pathlib import Path

import pytest


@pytest.fixture
def copy(tmp_path):
    """The chain really moves files, so it gets a copy of this folder."""
    leftovers = shutil.ignore_patterns(".stepwell", "*.csv")
    return shutil.copytree(Path(__file__).parent, tmp_path / "bookings", ignore=leftovers)


def test_the_order_waits_for_a_late_file_and_closes_the_month(stepwell, copy):
    flow = stepwell.flow(copy / "live", at="2027-01-29T12:00")
    flow.advance_to("2027-01-29T12:35")
    assert [(job.element, job.status) for job in flow.jobs] == [("wait", "waiting")]
    (copy / "incoming/bookings.csv").write_text("1041\n1042\n")
    flow.advance("1m")
    assert [each.variables["bookings"] for each in flow.delivered("success")] == ["2"]
    assert [file.name[:15] for file in copy.glob("archive/*.csv")] == ["2027-01-29-1236"]


def test_on_another_day_the_file_is_only_archived(stepwell, copy):
    (copy / "incoming/bookings.csv").write_text("1041\n")
    job = stepwell.flow(copy / "live", at="2027-01-28T09:00").submit(order="daily")
    assert (job.element, job.status) == ("success", "done")
    assert "the month closes on day 29" in job.messages
    assert "bookings" not in job.variables


@pytest.mark.parametrize("monitor", ["live/last_working_day.js", "last_working_day.py"])
def test_a_month_that_ends_on_a_sunday_closes_on_friday(stepwell, monitor):
    outcomes = [stepwell.run(monitor, at=day).outcome for day in ("2027-02-26", "2027-02-28")]
    assert outcomes == ["success", "skipped"]


def test_a_monitor_without_its_library_names_it(stepwell):
    assert "datejs@0.0.2" in stepwell.run("second_tuesday.js").error
