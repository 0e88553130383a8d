from contract.harness import Scenario, contract_test

test_edge_cases = contract_test(
    [
        Scenario(
            "a number past 2^53 keeps its digits",
            'job.set("copy", job.get("account"))',
            'job.set("copy", job.get("account"));',
            given={"account": 9007199254740993},
            variables={"copy": 9007199254740993},
        ),
        Scenario(
            "a number past 64 bits keeps its digits",
            'job.set("copy", job.get("account"))',
            'job.set("copy", job.get("account"));',
            given={"account": 12345678901234567891},
            variables={"copy": 12345678901234567891},
        ),
        Scenario("a large whole number", 'job.set("n", 1e20)', 'job.set("n", 1e20);'),
        Scenario(
            "a caught encoding error leaves the payload",
            'try: job.write_text("€", "latin-1")\nexcept Exception: pass',
            'try { job.writeText("€", "latin-1"); } catch (e) {}',
            'try { job.writeText("€", "latin-1"); } catch (Exception e) {}',
            file=("a", "old"),
            outputs=[("success", "a", "old")],
        ),
        Scenario(
            "a priority that is no number",
            'job.priority = float("nan")',
            "job.setPriority(NaN);",
            "job.setPriority(Double.NaN);",
            outcome="failed",
        ),
        Scenario(
            "a name loses its folders",
            'job.send("left", None, "a/b.txt")',
            'job.send("left", null, "a/b.txt");',
            file=("c", "x"),
            outputs=[("left", "b.txt", "x")],
        ),
        Scenario(
            "a hold outranks a send to null",
            "job.hold(); job.send_to_null()",
            "job.hold(); job.sendToNull();",
            file=("c2", "x"),
            outcome="held",
        ),
    ]
)
