"""The core of the Job and Step API, in every language."""

from contract.harness import Scenario, contract_test

INVOICE = ("Rechnung Müller.v2.XML", "<a>ü</a>\r\n")
PLAIN = ("a.txt", "old")
FOLDER = ("order", {"one.pdf": "12345", "deep": {"two.txt": "678"}})
VALUES = {
    "text": 'ü€😀 "quoted" \\ \n \t \0 \u2028',
    "empty": "",
    "whole": 3,
    "large": 2**53,
    "negative": -7,
    "fraction": 0.1,
    "tiny": 1e-7,
    "huge": 1.5e300,
    "yes": True,
    "nothing": None,
    "nested": {"list": [1, [2.5, None], {}], "": [], "__proto__": {"x": 1}},
}


def of_family(key, *wanted):
    def check(result):
        assert [job[key] for job in result.family] == list(wanted)

    return check


def contents(*wanted):
    def check(result):
        assert [content for _, _, content in result.outputs] == list(wanted)

    return check


FILE_INFORMATION = [
    Scenario(
        "names of a file",
        """
        job.set("name", job.name); job.set("proper", job.name_proper); job.set("extension", job.extension)
        job.set("file", job.is_file()); job.set("folder", job.is_folder()); job.set("xml", job.is_type("xml"))
        job.set("files", job.file_count); job.set("bytes", job.byte_count); job.set("text", job.read_text())
        """,
        """
        job.set("name", job.getName()); job.set("proper", job.getNameProper());
        job.set("extension", job.getExtension());
        job.set("file", job.isFile()); job.set("folder", job.isFolder()); job.set("xml", job.isType("xml"));
        job.set("files", job.getFileCount()); job.set("bytes", job.getByteCount()); job.set("text", job.readText());
        """,
        file=INVOICE,
        variables={
            "name": INVOICE[0],
            "proper": "Rechnung Müller.v2",
            "extension": "XML",
            "text": INVOICE[1],
            "file": True,
            "folder": False,
            "xml": True,
            "files": 1,
            "bytes": 11,
        },
        outputs=[("success", *INVOICE)],
    ),
    Scenario(
        "a folder",
        """
        job.set("folder", job.is_folder()); job.set("files", job.file_count); job.set("bytes", job.byte_count)
        job.set("pdf", job.is_type("PDF")); job.set("txt", job.is_type("txt"))
        job.set("inner", step.read_text(job.path + "/deep/two.txt"))
        """,
        """
        job.set("folder", job.isFolder()); job.set("files", job.getFileCount()); job.set("bytes", job.getByteCount());
        job.set("pdf", job.isType("PDF")); job.set("txt", job.isType("txt"));
        job.set("inner", step.readText(job.getPath() + "/deep/two.txt"));
        """,
        file=FOLDER,
        variables={"folder": True, "files": 2, "bytes": 8, "pdf": True, "txt": False, "inner": "678"},
        outputs=[("success", *FOLDER)],
    ),
    Scenario(
        "no payload",
        'job.set("name", job.name); job.set("path", job.path); job.set("bytes", job.byte_count)',
        'job.set("name", job.getName()); job.set("path", job.getPath()); job.set("bytes", job.getByteCount());',
        variables={"name": "", "path": "", "bytes": 0},
        outputs=[],
    ),
    Scenario("reading no payload", "job.read_text()", "job.readText();", outcome="failed", error="no payload", line=1),
    Scenario(
        "a byte order mark is not text",
        'job.set("text", job.read_text())',
        'job.set("text", job.readText());',
        file=("bom.txt", "\ufeffhi"),
        variables={"text": "hi"},
    ),
    Scenario(
        "a named encoding",
        'job.write_text(job.read_text("cp1252"))',
        'job.writeText(job.readText("cp1252"));',
        file=("old.txt", b"5 \x80"),
        outputs=[("success", "old.txt", "5 €")],
    ),
    Scenario(
        "a wrong encoding",
        "job.read_text()",
        "job.readText();",
        file=("old.txt", b"fine\n5 \x80"),
        outcome="failed",
        error="line 2 of",
    ),
    Scenario(
        "a changed payload is read back",
        'job.write_text("newer"); job.set("text", job.read_text()); job.set("bytes", job.byte_count)',
        'job.writeText("newer"); job.set("text", job.readText()); job.set("bytes", job.getByteCount());',
        file=PLAIN,
        variables={"text": "newer", "bytes": 5},
        outputs=[("success", "a.txt", "newer")],
    ),
    Scenario(
        "a writable folder",
        'step.write_text(job.writable_path() + "/three.txt", "9")',
        'step.writeText(job.writablePath() + "/three.txt", "9");',
        file=FOLDER,
        outputs=[("success", "order", {**FOLDER[1], "three.txt": "9"})],
    ),
]

TEMPORARY_PATHS = [
    Scenario(
        "two paths with one name",
        """
        a, b = job.create_path_with_name("p.txt"), job.create_path_with_name("p.txt")
        step.write_text(a, "1"); step.write_text(b, "2"); job.send("left", a); job.send("right", b)
        """,
        """
        var a = job.createPathWithName("p.txt"); var b = job.createPathWithName("p.txt");
        step.writeText(a, "1"); step.writeText(b, "2"); job.send("left", a); job.send("right", b);
        """,
        file=PLAIN,
        outputs=[("left", "p.txt", "1"), ("right", "p.txt", "2")],
    ),
    Scenario(
        "another extension",
        'path = job.create_path_with_extension("csv"); step.write_text(path, "x"); job.send(None, path)',
        'var path = job.createPathWithExtension("csv"); step.writeText(path, "x"); job.send(null, path);',
        file=INVOICE,
        outputs=[("success", "Rechnung Müller.v2.csv", "x")],
    ),
    Scenario(
        "a new folder, and a file from it",
        """
        path = job.create_path_with_name("box", True); step.write_text(path + "/in.txt", "x")
        job.send("left", path); job.send("right", path + "/in.txt")
        """,
        """
        var path = job.createPathWithName("box", true); step.writeText(path + "/in.txt", "x");
        job.send("left", path); job.send("right", path + "/in.txt");
        """,
        outputs=[("left", "box", {"in.txt": "x"}), ("right", "in.txt", "x")],
    ),
    Scenario(
        "a name cannot climb",
        'job.create_path_with_name("../x")',
        'job.createPathWithName("../x");',
        outcome="failed",
        error="cannot be the name of a file",
    ),
]

VARIABLES = [
    Scenario(
        "values pass through unchanged",
        'job.set("copy", job.variables)',
        'job.set("copy", job.getVariables());',
        given=VALUES,
        variables={"copy": VALUES},
    ),
    Scenario(
        "each language's own values",
        'job.set("v", [1, 2.0, 2.5, "x", True, None, {"k": (1,)}])',
        'job.set("v", [1, 2.0, 2.5, "x", true, null, {k: [1]}]);',
        'job.set("v", Arrays.asList(1, 2.0, 2.5f, "x", true, null, Map.of("k", List.of(1L))));',
        variables={"v": [1, 2, 2.5, "x", True, None, {"k": [1]}]},
    ),
    Scenario(
        "a whole number stays whole",
        'job.set("n", job.get("n") + 1); job.set("text", f"{job.get(\'n\')}")',
        'job.set("n", job.get("n") + 1); job.set("text", "" + job.get("n"));',
        'job.set("n", (Long) job.get("n") + 1); job.set("text", "" + job.get("n"));',
        given={"n": 2},
        variables={"n": 3, "text": "3"},
    ),
    Scenario(
        "an untouched long number keeps its digits",
        'job.set("other", 1)',
        'job.set("other", 1);',
        given={"account": 12345678901234567891},
        variables={"other": 1},
    ),
    Scenario(
        "defaults",
        'job.set("a", job.get("none")); job.set("b", job.get("none", "x")); job.set("c", job.get("null", "x"))',
        'job.set("a", job.get("none")); job.set("b", job.get("none", "x")); job.set("c", job.get("null", "x"));',
        given={"null": None},
        variables={"a": None, "b": "x", "c": None},
    ),
    Scenario(
        "unset",
        'job.unset("gone"); job.unset("never")',
        'job.unset("gone"); job.unset("never");',
        given={"gone": 1, "kept": 2},
        check=of_family("variables", {"kept": 2}),
    ),
    Scenario(
        "a value is a copy",
        'items = job.get("items"); items.append(2); job.set("more", items); items.append(3)',
        'var items = job.get("items"); items.push(2); job.set("more", items); items.push(3);',
        'var items = (List<Object>) job.get("items"); items.add(2); job.set("more", items); items.add(3);',
        given={"items": [1]},
        variables={"more": [1, 2]},
    ),
    Scenario(
        "not a number",
        'job.set("n", float("nan"))',
        'job.set("n", NaN);',
        'job.set("n", Double.NaN);',
        outcome="failed",
        error="JSON has no number",
        line=1,
    ),
    Scenario(
        "not a value",
        'job.set("v", object())',
        'job.set("v", () => 1);',
        'job.set("v", new Object());',
        outcome="failed",
        error="is not a JSON value",
        line=1,
    ),
    Scenario(
        "a value that holds itself",
        'loop = []; loop.append(loop); job.set("v", loop)',
        'var loop = []; loop.push(loop); job.set("v", loop);',
        'var loop = new ArrayList<Object>(); loop.add(loop); job.set("v", loop);',
        outcome="failed",
        error="the value is nested",
    ),
    Scenario(
        "a job is not a value",
        'job.set("v", job)',
        'job.set("v", job);',
        outcome="failed",
        error="is not a JSON value",
    ),
    Scenario(
        "half a surrogate pair",
        'job.set("v", "\\ud83d")',
        'job.set("v", "\\ud83d");',
        outcome="failed",
        line=1,
    ),
    Scenario(
        "notes are no variables",
        'job.set_note("n", 1); job.set("seen", job.get_note("n")); job.set("gone", job.get_note("x", 2))',
        'job.setNote("n", 1); job.set("seen", job.getNote("n")); job.set("gone", job.getNote("x", 2));',
        variables={"seen": 1, "gone": 2},
    ),
    Scenario(
        "priority",
        "job.priority = job.priority + 5",
        "job.setPriority(job.getPriority() + 5);",
        check=of_family("priority", 5),
    ),
]

ARGUMENTS = {"limit": 1000, "rate": 0.19, "names": ["a", "ü"], "strict": False}

STEP = [
    Scenario(
        "arguments",
        'job.set("all", step.arguments); job.set("one", step.argument("limit")); job.set("x", step.argument("x", 7))',
        """
        job.set("all", step.getArguments()); job.set("one", step.argument("limit"));
        job.set("x", step.argument("x", 7));
        """,
        variables={"all": ARGUMENTS, "one": 1000, "x": 7},
    ),
    Scenario(
        "where it runs",
        'job.set("flow", step.flow); job.set("at", step.element); job.set("routes", step.routes)',
        'job.set("flow", step.getFlow()); job.set("at", step.getElement()); job.set("routes", step.getRoutes());',
        variables={"flow": "contract", "at": "cases", "routes": ["success", "left", "right"]},
    ),
    Scenario(
        "a missing secret",
        'step.secret("token")',
        'step.secret("token");',
        outcome="failed",
        error="no secret 'token'",
    ),
    Scenario(
        "logger",
        'log = step.logger; log.debug("d"); log.info("ü"); log.warn(3); log.error(True); log.info(job.get("v"))',
        """
        var log = step.getLogger(); log.debug("d"); log.info("ü"); log.warn(3); log.error(true);
        log.info(job.get("v"));
        """,
        given={"v": {"a": [1, None]}},
        log=[("debug", "d"), ("info", "ü"), ("warning", "3"), ("error", "true"), ("info", '{"a":[1,null]}')],
    ),
    Scenario(
        "printing",
        'import sys; print("ü€😀"); step.logger.info("between"); print("bad", file=sys.stderr); print("end", end="")',
        'console.log("ü€😀"); step.getLogger().info("between"); console.warn("bad"); console.log("end");',
        """
        System.out.println("ü€😀"); step.getLogger().info("between"); System.err.println("bad");
        System.out.print("end");
        """,
        log=[("info", "ü€😀"), ("info", "between"), ("warning", "bad"), ("info", "end")],
    ),
    Scenario(
        "outcome",
        """
        step.outcome.put_variable("a", 1); step.outcome.return_code = 4
        job.set("code", step.outcome.return_code); job.set("failed", step.outcome.is_failed())
        """,
        """
        step.getOutcome().putVariable("a", 1); step.getOutcome().setReturnCode(4);
        job.set("code", step.getOutcome().getReturnCode()); job.set("failed", step.getOutcome().isFailed());
        """,
        variables={"a": 1, "code": 4, "failed": False},
    ),
    Scenario(
        "the first failure stands",
        'step.outcome.set_failed("one"); step.outcome.set_failed("two"); job.set("why", step.outcome.message)',
        """
        step.getOutcome().setFailed("one"); step.getOutcome().setFailed("two");
        job.set("why", step.getOutcome().getMessage());
        """,
        outcome="failed",
        error="one",
        variables={"why": "one"},
    ),
]

FATES = [
    Scenario(
        "each send has the variables of its moment",
        'job.set("n", 1); job.send("left"); job.set("n", 2); job.send("right", None, "b.txt"); job.set("n", 3)',
        'job.set("n", 1); job.send("left"); job.set("n", 2); job.send("right", null, "b.txt"); job.set("n", 3);',
        file=PLAIN,
        outputs=[("left", "a.txt", "old"), ("right", "b.txt", "old")],
        check=of_family("variables", {"n": 1}, {"n": 2}),
    ),
    Scenario(
        "an unknown route",
        'job.send("lefd")',
        'job.send("lefd");',
        file=PLAIN,
        outcome="failed",
        error="did you mean 'left'",
        line=1,
    ),
    Scenario(
        "a path that was never written",
        'job.send("left", job.create_path_with_name("x"))',
        'job.send("left", job.createPathWithName("x"));',
        file=PLAIN,
        outcome="failed",
        line=1,
    ),
    Scenario(
        "a path that is filled anew after its send",
        """
        path = job.create_path_with_name("x")
        step.write_text(path, "1"); job.send("left", path); step.write_text(path, "22"); job.send("left", path)
        """,
        """
        var path = job.createPathWithName("x");
        step.writeText(path, "1"); job.send("left", path); step.writeText(path, "22"); job.send("left", path);
        """,
        outputs=[("left", "x", "1"), ("left", "x", "22")],
    ),
    Scenario(
        "a payload that is rewritten between sends",
        'job.send("left"); job.write_text("1"); job.send("left"); job.write_text("2"); job.send("right")',
        'job.send("left"); job.writeText("1"); job.send("left"); job.writeText("2"); job.send("right");',
        file=("again", "0"),
        check=contents("0", "1", "2"),
    ),
    Scenario(
        "send to null",
        "job.send_to_null()",
        "job.sendToNull();",
        file=PLAIN,
        outputs=[],
        check=of_family("status", "done"),
    ),
    Scenario(
        "a failure voids sends, and keeps log and variables",
        'job.send("left"); job.set("n", 1); step.logger.info("hi"); job.fail("no good")',
        'job.send("left"); job.set("n", 1); step.getLogger().info("hi"); job.fail("no good");',
        file=PLAIN,
        outcome="failed",
        error="no good",
        variables={"n": 1},
        log=[("info", "hi")],
        outputs=[],
        check=of_family("status", "failed"),
    ),
    Scenario(
        "an exception names its line",
        'job.set("n", 1)\nraise ValueError("kaputt ü")',
        'job.set("n", 1);\nthrow new Error("kaputt ü");',
        'job.set("n", 1);\nthrow new IllegalStateException("kaputt ü");',
        outcome="failed",
        error="kaputt ü",
        line=2,
        variables={"n": 1},
    ),
    Scenario(
        "endless recursion",
        "def deeper(): deeper()\ndeeper()",
        "function deeper() { deeper(); }\ndeeper();",
        "new Object() { void deeper() { deeper(); } }\n.deeper();",
        outcome="failed",
        line=1,
    ),
    Scenario(
        "an API error can be caught",
        'try: job.send("nowhere")\nexcept Exception: job.set("caught", True)',
        'try { job.send("nowhere"); } catch (error) { job.set("caught", true); }',
        'try { job.send("nowhere"); } catch (StepwellException error) { job.set("caught", true); }',
        variables={"caught": True},
    ),
    Scenario(
        "retry starts from the stored payload",
        """
        job.write_text(job.read_text() + "+"); job.set("attempt", step.attempt); job.set("why", job.error)
        if step.attempt < 3: job.retry("not yet")
        """,
        """
        job.writeText(job.readText() + "+"); job.set("attempt", step.getAttempt()); job.set("why", job.getError());
        if (step.getAttempt() < 3) job.retry("not yet");
        """,
        file=PLAIN,
        variables={"attempt": 3, "why": "not yet"},
        outputs=[("success", "a.txt", "old+")],
    ),
    Scenario(
        "hold",
        'job.set("n", 1); job.hold()',
        'job.set("n", 1); job.hold();',
        file=PLAIN,
        outcome="held",
        variables={"n": 1},
        outputs=[],
        check=of_family("status", "held"),
    ),
    Scenario("a negative delay", "job.hold(-1)", "job.hold(-1);", outcome="failed", error="a delay must lie between"),
    Scenario(
        "a new job",
        """
        new = step.create_job("note.txt"); path = step.create_path_with_name("note.txt")
        step.write_text(path, "hi"); new.set("n", 1); new.send("left", path); step.create_job("never sent")
        """,
        """
        var made = step.createJob("note.txt"); var path = step.createPathWithName("note.txt");
        step.writeText(path, "hi"); made.set("n", 1); made.send("left", path); step.createJob("never sent");
        """,
        outputs=[("left", "note.txt", "hi")],
        check=of_family("variables", {}, {"n": 1}),
    ),
]

SHARED = [
    Scenario(
        "a counter", 'job.set("n", step.count("c"))', 'job.set("n", step.count("c"));', jobs=3, variables={"n": 3}
    ),
    Scenario(
        "a shared value",
        'job.set("seen", step.get_shared("v", "none")); step.set_shared("v", job.get("v"))',
        'job.set("seen", step.getShared("v", "none")); step.setShared("v", job.get("v"));',
        given={"v": VALUES},
        jobs=2,
        variables={"seen": VALUES},
    ),
    Scenario(
        "a failed step uses up no number",
        'job.set("n", step.count("gaps")); job.fail("no")',
        'job.set("n", step.count("gaps")); job.fail("no");',
        jobs=2,
        outcome="failed",
        variables={"n": 1},
    ),
    Scenario(
        "the third job sends the two that are held",
        """
        waiting = [each for each in step.held_jobs() if each.name == "part.txt"]
        if len(waiting) < 2: return job.hold()
        for each in waiting: each.write_text(each.read_text() + "!"); each.send("left")
        """,
        """
        var waiting = step.heldJobs().filter((each) => each.getName() == "part.txt");
        if (waiting.length < 2) return job.hold();
        for (var each of waiting) { each.writeText(each.readText() + "!"); each.send("left"); }
        """,
        """
        var waiting = step.heldJobs().stream().filter(each -> each.getName().equals("part.txt")).toList();
        if (waiting.size() < 2) { job.hold(); return; }
        for (var each : waiting) { each.writeText(each.readText() + "!"); each.send("left"); }
        """,
        file=("part.txt", "p"),
        jobs=3,
        outputs=[("left", "part.txt", "p!"), ("left", "part.txt", "p!"), ("success", "part.txt", "p")],
    ),
]

test_contract = contract_test(
    [*FILE_INFORMATION, *TEMPORARY_PATHS, *VARIABLES, *STEP, *FATES, *SHARED], args=ARGUMENTS, timeout="60s"
)
