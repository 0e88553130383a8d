import pytest


@pytest.mark.parametrize("position", [0, 2])
def test_the_ticket_may_come_first_or_last(stepwell, position):
    names = ["upload1.pdf", "upload2.pdf"]
    names.insert(position, "order-7731.xml")
    flow = stepwell.flow()
    for name in names:
        flow.submit(f"examples/{name}")
    assert sorted(each.name for each in flow.delivered("press")) == ["7731-cover.pdf", "7731-inside.pdf"]
    assert [each.name for each in flow.delivered("archive")] == ["order-7731.xml"]


def test_a_file_with_no_ticket_is_rejected_after_an_hour(stepwell):
    flow = stepwell.flow()
    assert flow.submit("examples/upload1.pdf").status == "held"
    flow.advance("59m")
    assert not flow.delivered("rejected")
    flow.advance("1m")
    assert [each.name for each in flow.delivered("rejected")] == ["upload1.pdf"]
