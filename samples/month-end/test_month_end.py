def test_weekends_and_holidays_move_the_closing_forward(stepwell):
    flow = stepwell.flow(at="2027-10-01")
    flow.advance_to("2028-01-01")
    days = [each.text.split()[-1] for each in flow.delivered("outbox")]
    assert days == ["2027-10-29", "2027-11-30", "2027-12-30"]
    assert {job.status for job in flow.jobs} == {"done"}


def test_on_another_day_the_script_is_skipped(stepwell):
    assert stepwell.run("closing.py", before="last_working_day.js", at="2027-10-31T18:00").outcome == "skipped"
