import pytest

from project import messages


def test_the_context_holds_nothing_of_the_host(project):
    project.write("work.js", "function run() { console.log(typeof process, typeof require, typeof std, typeof os); }")
    assert messages(project.succeed("work.js")) == ["undefined undefined undefined undefined"]


def test_modern_javascript_and_an_async_entry_point(project):
    project.write(
        "work.js",
        "\ufeff#!/usr/bin/env node\r\n"
        "class Sum { #n = 0; add(...all) { for (const n of all) this.#n += n; return this.#n; } }\r\n"
        "const run = async (job) => {\r\n"
        "  const { a = 1 } = (await Promise.resolve(job.get('none'))) ?? {};\r\n"
        "  job.set('v', [new Sum().add(a, 2), new Map([['k', new Set([1])]]), new Date(0), 'ü']);\r\n"
        "  job.priority = 3; job.set('priority', job.getPriority());\r\n"
        "}; // the end",
    )
    expected = {"v": [3, {"k": [1]}, "1970-01-01T00:00:00.000Z", "ü"], "priority": 3}
    assert project.succeed("work.js")["variables"] == expected


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("//\nfunction run( {\n;", "work.js:3: SyntaxError"),
        ("function run(job) {\n  job.gteName();\n}", "work.js:2: TypeError"),
        ("function run(job) {\n  job.send({});\n}", "work.js:2: Error: send: route must be text"),
        ("function run(job) {\n  job.set('a');\n}", "work.js:2: Error: set(name, value) was called with 1"),
        ("function run(job) { throw 'plain text'; }", "plain text"),
        ("async function run(job) {\n  await null;\n  throw new Error('late');\n}", "work.js:3: Error: late"),
        ("function run(job) { return new Promise(() => {}); }", "never happens"),
        ("function* run(job) { job.fail('no'); }", "never runs"),
        ("function run(job) { throw new Error('the printer is out of memory'); }", "the printer"),
        ("function run(job) {\n  helper();\n}", "lib.js:2: Error: in the library"),
    ],
)
def test_an_error_says_where(project, source, error):
    project.write("lib.js", "function helper() {\n  throw new Error('in the library');\n}")
    project.write("work.js", source)
    assert error in str(project.attempt("work.js", "--library", "lib.js")["error"])


def test_a_job_that_a_script_keeps_cannot_be_used_in_a_later_step(project):
    project.write("flow.yaml", "elements: {work: {script: work.js, parallel: 1}}")
    project.write("work.js", "let kept;\nfunction run(job) { (kept ??= job).set('n', 1); }")
    project.cli("submit", ".")
    project.cli("submit", ".")
    second = project.run()[1]
    assert (second["variables"], "a step that has ended" in second["error"]) == ({}, True)


def test_memory_is_limited_by_the_element_and_not_by_the_engine(project):
    elements = "first: {script: work.js, to: second}, second: {script: work.js, memory: 200MiB}"
    project.write("flow.yaml", f"elements: {{{elements}}}")
    project.write("work.js", "function run(job, step) { job.set(step.element, new Uint8Array(3e8).length); }")
    project.cli("submit", ".")
    (job,) = project.run()
    assert job["variables"] == {"first": 300_000_000}
    assert "out of memory: the limit is 200 MiB" in job["error"]
