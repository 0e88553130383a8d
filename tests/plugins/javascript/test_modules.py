import json
import shutil
import subprocess

import pytest

from project import SAMPLES
from stepwell.api.description import members


def outcomes(project, *specifiers, options=()):
    """What requiring each gives, or its error."""
    attempts = "".join(
        f"try {{ job.set({each!r}, require({each!r})); }} catch (error) {{ job.set({each!r}, error.message); }}\n"
        for each in specifiers
    )
    project.write("s.js", f"function run(job, step) {{\n{attempts}}}")
    return project.succeed("s.js", *options)["variables"]


def test_commonjs_modules_load_once_and_keep_their_names_to_themselves(project):
    project.write("lib/index.js", 'const secret = require("../state"); secret.n++; exports.twice = (n) => 2 * n;')
    project.write("state.js", b"\xef\xbb\xbf#!/usr/bin/env node\r\nmodule.exports = {n: 0, text: '\xc3\xbc'}; // end")
    project.write(
        "s.js",
        """
        const { twice } = require("./lib");
        require("./lib/index.js");
        function run(job) { job.set("seen", [twice(2), require("./state.js"), typeof secret, typeof process]); }
        """,
    )
    assert project.succeed("s.js")["variables"]["seen"] == [4, {"n": 1, "text": "ü"}, "undefined", "undefined"]


def test_every_form_of_import_and_export(project):
    project.write(
        "a.js",
        """
        import { early } from "./s.js"
        export let count = 0, other = "ü"
        export function bump() { count++; return early(); }
        export const { x, y: [z = 3], ...rest } = { x: 1, y: [], w: 2 };
        export default class Named { static n = 5 }
        const hidden = 7
        export { hidden as shown }
        """,
    )
    project.write("b.mjs", 'export * from "./a.js"; export * as all from "./a.js"; export { x as one } from "./a.js"')
    project.write("old.cjs", "module.exports = { nine: 9 };")
    project.write(
        "s.js",
        """
        import Named, { count, bump as more, other, z, rest, shown } from "./a.js";
        import * as b from "./b.mjs";
        import eight from "./c.js";
        import old, { nine } from "./old.cjs";
        export function early() { return "cycle"; }
        function run(job) {
          job.set("seen", [more(), count, other, z, rest, shown, Named.n, b.count, b.all.x, b.one, old.nine, nine]);
          job.set("eight", eight());
        }
        """,
    )
    project.write("c.js", "export default function () { return 8; }\nconst after = 1")
    seen = ["cycle", 1, "ü", 3, {"w": 2}, 7, 5, 1, 1, 1, 9, 9]
    assert project.succeed("s.js")["variables"] == {"seen": seen, "eight": 8}


@pytest.mark.parametrize(
    ("module", "script", "error"),
    [
        ("\n\nexports.f = () => { throw new Error('no'); };", 'const run = require("./m").f;', "m.js:3: Error: no"),
        ("export {\nf\n};\nfunction f() { null.x; }", 'import {f} from "./m"; export const run = f;', "m.js:4: Type"),
        ("\nlet = = 1;", 'require("./m");', "m.js:2: SyntaxError"),
        ("export const a = 1;", '\nimport {b} from "./m";', "s.js:2: SyntaxError: './m' does not export 'b'"),
        ("", '\n\nrequire("./n");', "s.js:3: Error: cannot load './n': there is no such file"),
        ("", "export function run() {\n  let a = 1;\n  a = = 2;\n}", "s.js:3: SyntaxError"),
        ("", 'const name = "./m";\nrequire(name);', "s.js:2: Error: cannot load './m': require takes a name"),
    ],
)
def test_errors_name_the_file_and_line(project, module, script, error):
    project.write("m.js", module.encode())
    project.write("s.js", script.encode())
    assert project.attempt("s.js")["error"].startswith(error)


def test_require_reads_only_the_flows_code_and_what_is_named(project):
    for name in ("../outside.js", ".stepwell/payload.js", "token.txt"):
        project.write(name, "module.exports = 'canary';")
    project.write("data.json", '"canary"')
    (project.root / "link.js").symlink_to("../outside.js")
    asked = ("../outside.js", "./.stepwell/payload.js", "./token.txt", "./data.json", "./link.js")
    found = outcomes(project, *asked, "fs", "lodash")
    assert "canary" not in str(found)
    assert 'add `libraries: ["data.json"]`' in found["./data.json"]
    assert "Node.js's modules" in found["fs"]
    assert "libraries: [lodash@VERSION]" in found["lodash"]
    named = outcomes(project, "./data.json", "../outside", options=("--library=data.json", "--library=../outside.js"))
    assert set(named.values()) == {"canary"}


def test_packages_come_from_the_cache_from_node_modules_and_from_named_folders(project, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    cached = "../cache/stepwell/npm/"
    project.write(f"{cached}@acme+tax@1.2.3/package.json", '{"main": "lib/main"}')
    project.write(f"{cached}@acme+tax@1.2.3/lib/main.js", 'module.exports = require("../rates.json").vat;')
    project.write(f"{cached}@acme+tax@1.2.3/rates.json", '{"vat": 19}')
    project.write(f"{cached}plain@1.0.0/package.json", "{}")
    project.write(f"{cached}plain@1.0.0/index.js", "var fromPlain = 4;")
    project.write("node_modules/pad/package.json", '{"exports": {".": {"node": "./no.js", "default": "./yes.js"}}}')
    project.write("node_modules/pad/yes.js", "module.exports = fromPlain;")
    project.write("../shared/money.js", "module.exports = 5;")
    libraries = [f"--library={each}" for each in ("@acme/tax@1.2.3", "plain@1.0.0", "../shared", "lxml")]
    found = outcomes(project, "@acme/tax", "@acme/tax/rates", "pad", "money", options=libraries)
    assert list(found.values()) == [19, {"vat": 19}, 4, 5]


def test_a_package_needs_its_version(project):
    project.write("s.js", "function run() {}")
    assert "reads datejs@1.2.3" in project.refusal("try", "s.js", "--library", "datejs")


def test_no_write_grant_may_cover_a_module(project):
    project.write("lib/m.js", "")
    project.write("s.js", 'require("./lib/m"); function run() {}')
    assert "would let scripts change" in project.refusal("try", "s.js", "--allow-write", "lib")


@pytest.mark.skipif(not shutil.which("tsc"), reason="needs tsc: apt install node-typescript")
def test_tsc_accepts_our_scripts_and_finds_mistakes(project):
    project.cli("new", ".", "--language", "javascript")
    for script in (*SAMPLES.glob("invoices/*.js"), *SAMPLES.glob("month-end/*.js")):
        project.write(script.name, script.read_bytes())
    project.write(
        "every.js",
        "".join(f"/** @type {{{m.owner.__name__}[{m.name!r}]}} */ let m{n};\n" for n, m in enumerate(members())),
    )
    project.write(
        "wrong.js",
        """
        /** @param {Job} job */
        function run(job) {
          job.sned("x");
          job.hold("soon");
          job.name = "other";
          job.priority = job.getPriority() + 1;
        }
        """,
    )
    settings = json.loads(project.read("jsconfig.json"))
    settings["compilerOptions"]["skipLibCheck"] = False
    project.write("jsconfig.json", json.dumps(settings))
    done = subprocess.run(["tsc", "-p", "jsconfig.json"], cwd=project.root, capture_output=True, text=True)
    assert [line.partition(",")[0] for line in done.stdout.splitlines()] == ["wrong.js(3", "wrong.js(4", "wrong.js(5"]
