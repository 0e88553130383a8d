def test_each_customer_gets_a_file(stepwell):
    result = stepwell.run("split.py", "examples/orders.csv", args={"column": "customer"})
    bakery, sons = result.outputs
    assert (bakery.name, sons.variables) == ("orders-Example-Bäckerei.csv", {"customer": "Sample & Sons"})
    assert bakery.text.splitlines() == [
        "order,customer,item",
        '1001,Example Bäckerei,"Flyers, A5"',
        "1003,Example Bäckerei,Labels",
    ]


def test_a_spreadsheets_export_is_split_and_a_bad_file_is_rejected_whole(stepwell):
    flow = stepwell.flow()
    flow.submit(stepwell.file("export.csv", "\ufeffCustomer;n\r\n../a;1,5\r\n;\r\n"))
    bad = flow.submit(stepwell.file("bad.csv", "customer,n\na,1\n,2\n"))
    assert [each.name for each in flow.delivered("outbox")] == ["export--a.csv"]
    assert [each.name for each in flow.delivered("rejected")] == ["bad.csv"]
    assert bad.error.startswith("bad.csv:3: ")
