def test_the_script_counts_words(stepwell):
    result = stepwell.run("SCRIPT", "examples/letter.txt")
    assert result.outcome == "success", result.error
    assert result.variables == {"words": 5}


def test_the_flow_rejects_a_short_text(stepwell):
    flow = stepwell.flow()
    flow.submit("examples/letter.txt")
    flow.submit(stepwell.file("short.txt", "Hello"))
    assert [each.name for each in flow.delivered("outbox")] == ["letter.txt"]
    assert [each.text for each in flow.delivered("rejected")] == ["Hello"]
