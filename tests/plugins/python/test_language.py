"""Ordinary Python runs, and what a script has no business with is refused early, by line."""

import sys

import pytest

from flows import column, flow, submit
from project import messages

ORDINARY = '''
    """A docstring."""
    from __future__ import annotations

    import collections, csv, decimal, enum, io, json, logging, os.path, re, sys, tempfile, zipfile
    import xml.etree.ElementTree as ET
    from abc import ABC, abstractmethod
    from concurrent.futures import ThreadPoolExecutor
    from contextlib import contextmanager
    from dataclasses import dataclass, field
    from datetime import datetime
    from functools import cache, total_ordering
    from math import *
    from pathlib import Path
    from typing import NamedTuple
    from zoneinfo import ZoneInfo

    from lxml import etree
    from stepwell import Job

    _LIMIT: int = 1
    printed = 0

    class Base(ABC):
        __slots__ = ("_n", "__hidden")
        def __init__(self, n): self._n = n; self.__hidden = 1
        @property
        def n(self): return self._n + self.__hidden
        @abstractmethod
        def __len__(self): ...

    class Child(Base):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self._n += 1
        def __len__(self): return self.n
        def __matmul__(self, other): return other

    @dataclass(order=True)
    class Line:
        amount: decimal.Decimal
        tags: list[str] = field(default_factory=list)

    class Point(NamedTuple):
        x: int
        y: int

    Colour = enum.Enum("Colour", "RED GREEN")

    @contextmanager
    def pair():
        yield 1, (2, 3)

    @cache
    def numbers(limit, /, *, step=1):
        def generate():
            yield from range(0, limit, step)
        return [*generate()]

    def run(job: Job, step):
        global printed
        printed += 1
        total = 0
        def add(n):
            nonlocal total
            total += n
        counts = collections.defaultdict(int)
        for index, (word, *_) in enumerate([("a", 1), ("a", 2)]):
            counts[word] += 1
            add(index)
        with pair() as (a, (b, c)):
            items = numbers(5)[:]
            items[1:3] *= 2
            del items[0]
        match {"point": Point(1, 2)}:
            case {"point": Point(x=1, y=y), **rest} if not rest:
                add(y)
        try:
            raise ExceptionGroup("both", [KeyError(1)])
        except* KeyError as group:
            assert type(group).__name__ == "ExceptionGroup"
        assert (size := len(Child(1))) == 3 and Child(0) @ size == 3 and floor(pi) == 3
        assert Point(1, 2)._replace(x=3)._asdict() == {"x": 3, "y": 2} and Colour.RED.name == "RED"
        assert max(Line(decimal.Decimal("1.10")), Line(decimal.Decimal(2))).amount == 2
        assert ET.fromstring("<a>1</a>").text == etree.fromstring("<a>1</a>").xpath("string()")
        assert datetime.strptime("2027-07-01", "%Y-%m-%d").replace(tzinfo=ZoneInfo("Europe/Berlin")).tzname() == "CEST"
        assert next(csv.reader(io.StringIO("a;b"), delimiter=";")) == re.split(";", "a;b")
        with ThreadPoolExecutor(2) as threads, tempfile.TemporaryDirectory() as folder:
            with zipfile.ZipFile(Path(folder, "a.zip"), "w") as archive:
                archive.writestr("é", "é".encode("cp850"))
            assert list(threads.map(lambda n: n * 2, [1])) == [2]
        Path(job.path).write_text(f"{total:03d} {dict(counts)!r} {sum(items)} {a + b + c}")
        logging.getLogger(__name__).warning("n=%d", printed)
        sys.exit(0)

    if __name__ == "__main__":
        raise RuntimeError("a script is not run as a program")
    '''


def test_ordinary_python(project):
    project.write("work.py", ORDINARY)
    result = project.succeed("work.py", "--file", project.write("a.txt", "old"), "--out", "out")
    assert messages(result) == ["n=1"]
    assert (project.read("out/success/a.txt"), project.read("a.txt")) == ("003 {'a': 2} 13 6", "old")


RECENT = """
    from compression import zstd
    from dataclasses import dataclass
    from string.templatelib import Interpolation

    type Pair[Item] = tuple[Item, Item]

    @dataclass
    class Tree[Item = int]:
        parent: Tree[Item] | None = None

    def first[Item](pair: Pair[Item]) -> Item:
        return pair[0]

    def run(job, step):
        try:
            int(job.name)
        except TypeError, ValueError:
            parts = [each.value if isinstance(each, Interpolation) else each for each in t"{first((1, 2))} of"]
        print(f"{parts} {Tree(Tree()).parent.parent} {zstd.decompress(zstd.compress(b"z"))}")
    """


def test_the_newest_syntax(project):
    project.write("work.py", RECENT)
    assert messages(project.succeed("work.py")) == ["[1, ' of'] None b'z'"]


def test_annotations_are_values(project):
    source = """
        import dataclasses, inspect, typing

        @dataclasses.dataclass
        class Line:
            count: int

        class Address(typing.TypedDict):
            floor: typing.NotRequired[int]

        def run(job, step):
            print(dataclasses.fields(Line)[0].type("3") + 1, len(Address.__required_keys__))
            print(*inspect.signature(job.get_variable_as_string).parameters)
        """
    project.write("work.py", source)
    assert messages(project.succeed("work.py", "--library", "inspect")) == ["4 0", "variable step"]


def test_lazy_imports_follow_the_rules(project):
    """Before Python 3.15 they are plain imports."""
    project.write("ast.py", "def run(job, step): print('ours')")
    project.write("work.py", "__lazy_modules__ = ['ast']\nfrom ast import run")
    assert messages(project.succeed("work.py")) == ["ours"]
    project.write("work.py", "__lazy_modules__ = ['ctypes']\nfrom ctypes import c_int\ndef run(job, step): c_int")
    assert "refused importing 'ctypes'" in project.attempt("work.py")["error"]


def test_the_syntax_of_python_3_15_runs_there(project):
    project.write("work.py", "lazy import json\ndef run(job, step): print(json.dumps([*each for each in ['ab', 'c']]))")
    result = project.attempt("work.py")
    if sys.version_info >= (3, 15):
        assert messages(result) == ['["a", "b", "c"]']
    else:
        assert result["error"].startswith("work.py:1: SyntaxError")


def test_the_interpreter_and_the_apis_insides_are_out_of_reach(project):
    attempts = {
        "import ctypes": "refused importing",
        "import stepwell.worker": "cannot import",
        "from sys import modules": "ImportError",
        "job._record": "private",
        "getattr(step, '_context')": "private",
        "getattr(run, '__glob' + 'als__')": "reaches into the interpreter",
        "compile('1', '', 'eval')": "NameError",
    }
    cases = "".join(f"if job.id == {number}: {each}\n" for number, each in enumerate(attempts, 1))
    flow(project, "work: {script: work.py, parallel: 1}", work=cases)
    submit(project, *[{}] * len(attempts))
    for line, (job, cause) in enumerate(zip(project.run(), attempts.values(), strict=True), 3):
        assert job["error"].startswith(f"work.py:{line}: ")
        assert cause in job["error"]


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("def run(job, step):\n    eval('1')\n    ().__class__.__bases__", "work.py:3: '__bases__'"),
        ("def run(job, step)\n    pass", "work.py:1: SyntaxError"),
        ("#\nLIMIT = 1 / 0", "work.py:2: ZeroDivisionError"),
        ("def rnu(job, step): pass", "work.py: it defines no run(job, step)"),
        ("def run(job, step):\n    yield", "has a `yield`"),
        ("async def run(job, step):\n    pass", "work.py:1: "),
        ("def run(job, step):\n    exit(3)", "work.py:2: SystemExit: 3"),
        (b"# fine\n# fine\n# Gr\xfc\xdfe", "work.py:3: the file is not UTF-8"),
    ],
)
def test_a_script_that_cannot_run_says_where(project, source, error):
    project.write("work.py", source)
    assert error in project.attempt("work.py")["error"]


def test_an_error_in_a_library_names_the_library(project):
    project.write("lib/rates.py", "_RATES = {}\ndef rate(code):\n    return _RATES[code]")
    project.write("work.py", "import rates\ndef run(job, step):\n    rates._RATES\n    rates.rate('XX')")
    result = project.attempt("work.py", "--library", "lib/rates.py")
    assert (result["error"], messages(result)) == ("lib/rates.py:3: KeyError: 'XX'", ["called from work.py:4"])


def test_every_way_to_write_the_payload_writes_a_copy(project):
    ways = {
        "open(job.path, 'a').write('+')": "old+",  # and is never closed
        "open(job.path, 'r+b').write(b'O')": "Old",
        "open(job.path, mode='w').write('new')": "new",
        "pathlib.Path(job.path).write_bytes(b'path')": "path",
        "open('x', 'w').close(); shutil.copyfile('x', job.path)": "",
        "step.write_text('x', 'copy'); shutil.copy('x', job.path)": "copy",
        "step.write_text('x', 'Path.copy'); pathlib.Path('x').copy(job.path)": "Path.copy",
        "step.write_text('x', 'Path.move'); pathlib.Path('x').move(job.path)": "Path.move",
        "pathlib.Path(job.path).copy('x'); step.write_text(job.path, open('x').read() * 2)": "oldold",
        "step.write_text('x', 'moved'); os.replace('x', job.writable_path())": "moved",
    }
    cases = "".join(f"if job.id == {number}: {way}\n" for number, way in enumerate(ways, 1))
    flow(project, "work: {script: work.py, to: out}\nout: {deliver: out}", work=f"import pathlib, shutil\n{cases}")
    project.cli("submit", ".", *(project.write(f"given/{number}", "old") for number in range(len(ways))))
    assert column(project.run(), "error") == [None] * len(ways)
    assert [project.read(f"out/{number}") for number in range(len(ways))] == list(ways.values())
