import json
import subprocess
import zipfile
from pathlib import Path

import pytest

from project import messages
from stepwell_plugins.java import jdk

pytestmark = pytest.mark.java

DEBIAN = Path("/usr/share/java")


def script(name, body):
    package, _, simple = name.rpartition(".")
    return f"""{f"package {package};" if package else ""}
        public class {simple} implements stepwell.Script {{
            public void run(stepwell.Job job, stepwell.Step step) throws Exception {{ {body} }}
        }}"""


def compiled(project, folder, sources, *classpath):
    """As a user would, with the JDK's own compiler."""
    files = [project.write(f"../src/{folder}/{name}.java", text) for name, text in sources.items()]
    entries = ":".join((project.cli("classpath").stdout.strip(), *map(str, classpath)))
    command = [jdk.find().home / "bin/javac", "-J-XX:TieredStopAtLevel=1", "-cp", entries, "-d", project.root / folder]
    subprocess.run([*command, *files], check=True)
    return project.root / folder


def jar(path, *files, root, manifest=None):
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name in files:
            archive.write(root / name, name)
        if manifest:
            archive.writestr("META-INF/MANIFEST.MF", manifest)


def run_elements(project, elements):
    """Each on a job of its own."""
    project.write("pass.py", "def run(job, step): job.send(job.get('to'))")
    first = {"script": "pass.py", "to": {name: name for name in elements}}
    project.write("flow.yaml", json.dumps({"elements": {"first": first, **elements}}))
    project.cli(
        "submit", ".", "--jsonl", project.write("jobs.jsonl", "\n".join(json.dumps({"to": x}) for x in elements))
    )
    return {job["element"]: job for job in project.run()}


def test_jars_folders_and_two_versions_of_a_library(project):
    library = 'package lib; public class Lib {{ public static String {}() {{ return "{}"; }} }}'.format
    body = """job.set("version", lib.Lib.version());
        job.set("own", Thread.currentThread().getContextClassLoader() == getClass().getClassLoader());"""
    one = compiled(project, "one", {"Lib": library("version", "one"), "Use": script("acme.Use", body)})
    two = compiled(project, "two", {"Lib": library("version", "two")})
    other = compiled(project, "other", {"Lib": library("renamed", "")})
    jar(project.root / "lib/use.jar", "acme/Use.class", root=one)
    jar(project.root / "lib/two.JAR", "lib/Lib.class", root=two)
    jar(project.root / "app/use.jar", "acme/Use.class", root=one, manifest="Class-Path: ../li\r\n b/x.jar /etc\r\n")
    jar(project.root / "lib/x.jar", "lib/Lib.class", root=one)
    paths = {"folder": ["one"], "star": ["lib/*"], "manifest": ["app/use.jar"], "lacking": ["lib/use.jar"]}
    paths["changed"] = ["lib/use.jar", other.name]
    jobs = run_elements(project, {name: {"class": "acme.Use", "classpath": each} for name, each in paths.items()})
    assert [jobs[name]["variables"]["version"] for name in ("folder", "star", "manifest")] == ["one", "two", "one"]
    assert jobs["star"]["variables"]["own"] is True
    assert "NoClassDefFoundError: lib.Lib; add the jar or folder" in jobs["lacking"]["error"]
    assert "lib.Lib.version()" in jobs["changed"]["error"]
    assert "compile again against the jar that `stepwell classpath` prints" in jobs["changed"]["error"]


def test_jdbc_drivers_and_logging_back_ends_are_found_by_each_element(project):
    jars = [DEBIAN / f"{name}.jar" for name in ("h2", "slf4j-api", "logback-classic", "logback-core")]
    if not all(map(Path.exists, jars)):
        pytest.skip("needs Debian's libh2-java and liblogback-java")
    body = """try (var database = java.sql.DriverManager.getConnection("jdbc:h2:mem:")) {
        var rows = database.prepareStatement("select 6 * 7").executeQuery();
        rows.next();
        org.slf4j.LoggerFactory.getLogger("db").info("answer {}", rows.getInt(1));
    }"""
    project.write("Query.java", script("Query", body))
    project.write(
        "conf/logback.xml",
        """<configuration><appender name="out" class="ch.qos.logback.core.ConsoleAppender">
        <encoder><pattern>%logger says %msg%n</pattern></encoder></appender>
        <root level="info"><appender-ref ref="out"/></root></configuration>""",
    )
    element = {"script": "Query.java", "classpath": ["conf", *map(str, jars)]}
    for job in run_elements(project, {"a": element, "b": element}).values():
        assert job["status"] == "done", job["error"]
        assert [entry["message"] for entry in project.records("logs", ".", job["id"])] == ["db says answer 42"]


def test_sources_in_packages_are_compiled_once_for_each_content(project, monkeypatch):
    project.write("src/main/java/acme/Main.java", script("acme.Main", "System.out.println(acme.util.Text.HELLO);"))
    helper = 'package acme.util; public class Text {{ public static String HELLO = "{}"; }}'.format
    project.write("src/main/java/acme/util/Text.java", helper("grüezi"))
    assert messages(project.succeed("acme.Main")) == ["grüezi"]
    with monkeypatch.context() as patched:
        patched.delattr(jdk.Jdk, "compile")
        assert messages(project.succeed("src/main/java/acme/Main.java")) == ["grüezi"]
    project.write("src/main/java/acme/util/Text.java", helper('" + oops + "'))
    assert project.attempt("acme.Main")["error"].startswith(
        "src/main/java/acme/util/Text.java:1: error: cannot find symbol"
    )


def test_java_options_and_the_clock(project):
    body = """job.set("seen", System.getProperty("a") + System.getProperty("b"));
        long last = 0;
        for (int i = 0; i < 20_000; i++) last = System.currentTimeMillis();  // often enough to be compiled
        job.set("dates", java.time.LocalDate.now() + " " + new java.sql.Date(last));"""
    options = ["--java-option=-Da=1 2", "--java-option=-Db=3 --add-opens java.base/java.lang=ALL-UNNAMED -XX:+UseG1GC"]
    result = project.succeed(
        project.write("Options.java", script("Options", body)), *options, "--at", "2031-05-06T12:00"
    )
    assert result["variables"] == {"seen": "1 23", "dates": "2031-05-06 2031-05-06"}
    assert "check `java_options`: -Xnone" in project.attempt("Options.java", "--java-option=-Xnone")["error"]


def test_what_is_not_there_is_named(project):
    assert "there is no class acme.Gone on the class path" in project.attempt("acme.Gone")["error"]
    assert "lib, which does not exist" in project.refusal("try", "acme.Gone", "--classpath", "lib")
    assert "cannot be read as a jar" in project.refusal(
        "try", "acme.Gone", "--classpath", project.write("a.jar", "text")
    )
