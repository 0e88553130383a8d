import pikepdf


def test_a_pdf_waits_for_its_order_and_gets_its_number(stepwell):
    flow = stepwell.flow()
    assert flow.submit("examples/flyer.pdf").status == "held"
    flow.submit("examples/flyer.xml")
    (flyer,) = flow.delivered("offset")
    assert flyer.name == "7001-flyer-offset.pdf"
    with pikepdf.open(flyer.path) as pdf:
        assert pdf.open_metadata()["dc:identifier"] == "7001"


def test_a_warning_goes_on_and_an_error_does_not(stepwell):
    flow = stepwell.flow()
    for name in ("card.xml", "card.pdf", "booklet.xml", "booklet.pdf"):
        flow.submit(f"examples/{name}")
    assert [each.name for each in flow.delivered("digital")] == ["7002-card-digital.pdf"]
    assert [each.name for each in flow.delivered("rejected")] == ["booklet.pdf"]
    card, booklet = flow.delivered("reports")
    assert "<warning>only 0.0 mm of bleed</warning>" in card.text
    assert "<error>3 pages, but 4 were ordered</error>" in booklet.text
