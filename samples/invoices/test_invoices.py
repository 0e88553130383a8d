import pytest


def test_a_large_invoice_goes_for_review(stepwell):
    result = stepwell.run("check.py", "examples/R-1041.xml", args={"limit": 100})
    assert [each.route for each in result.outputs] == ["review"]
    assert result.variables["total"] == "172.50"


@pytest.mark.java
def test_an_invoice_from_saturday_is_booked_on_monday(stepwell):
    flow = stepwell.flow(at="2027-03-06T10:00")
    assert flow.submit("examples/R-1041.xml").status == "held"
    flow.advance("2d")
    (booked,) = flow.delivered("outbox")
    assert 'booked="2027-03-08"' in booked.text
    assert booked.variables["booking"] == "2027-00001"
