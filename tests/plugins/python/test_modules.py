import pytest

from flows import variable


def test_modules_and_packages_beside_the_script(project):
    project.write("jobs/money.py", b"\xef\xbb\xbfimport decimal\r\nCENT = decimal.Decimal('0.01')\r\n")
    project.write("jobs/tax/__init__.py", "from .rates import VAT\nfrom . import rounding")
    project.write(
        "jobs/tax/rates.py", "from dataclasses import dataclass\n@dataclass\nclass R:\n    n: 'int'\nVAT = R(19)"
    )
    project.write("jobs/tax/rounding.py", "from money import CENT\nimport tax")
    project.write("jobs/plain/deep/leaf.py", "NAME = 'ü'")
    project.write("jobs/csv.py", "raise ValueError('a neighbour, not the standard module')")
    project.write(
        "jobs/s.py",
        """
        import csv, tax, plain.deep.leaf
        from plain.deep import leaf
        from stepwell import Job, Step

        def run(job: Job, step: Step) -> None:
            import money
            job.set("seen", [tax.VAT.n, str(money.CENT), tax.rounding.CENT is money.CENT, leaf.NAME, csv.QUOTE_ALL])
            job.set("same", plain.deep.leaf is leaf and isinstance(job, Job))
        """,
    )
    assert project.succeed("jobs/s.py")["variables"] == {"seen": [19, "0.01", True, "ü", 1], "same": True}


def test_two_scripts_in_one_worker_keep_their_own_modules(project):
    for name in "ab":
        project.write(f"{name}/helpers.py", f"NAME = '{name}'")
        project.write(f"{name}/s.py", f"import helpers\ndef run(job, step): job.set('{name}', helpers.NAME)")
    project.write("flow.yaml", "elements: {a: {script: a/s.py, to: b}, b: {script: b/s.py}}")
    project.cli("submit", ".")
    jobs = project.run()
    assert variable(jobs, "a") + variable(jobs, "b") == ["a", "b"]


def test_named_files_folders_and_installed_packages(project, monkeypatch):
    project.write("../one.py", "N = 1")
    project.write("../shared/two.py", "N = 2")
    project.write("../three/__init__.py", "from .inner import N")
    project.write("../three/inner.py", "N = 3")
    project.write("../site/in_place/__init__.py", "from in_place.inner import N")
    project.write("../site/in_place/inner.py", "N = eval('4')")
    monkeypatch.syspath_prepend(project.root.parent / "site")
    project.write(
        "s.py",
        """
        import one, two, three, in_place, lxml.etree
        from PIL import Image
        def run(job, step):
            job.set("n", [one.N, two.N, three.N, in_place.N, Image.new("L", (5, 1)).width])
        """,
    )
    libraries = [f"--library={each}" for each in ("../one.py", "../shared", "../three", "in_place", "Pillow")]
    assert project.succeed("s.py", *libraries)["variables"]["n"] == [1, 2, 3, 4, 5]


def test_an_installed_package_is_behind_the_kernel_wall(project):
    outside = project.write("../private.xml", "<a>canary</a>").resolve()
    project.write("s.py", f"from lxml import etree\ndef run(job, step):\n    etree.parse('{outside}')")
    error = project.attempt("s.py")["error"]
    assert error.startswith("s.py:3: ")
    assert f'allow: {{read: ["{outside.parent}"]}}' in error


@pytest.mark.parametrize(
    ("module", "script", "error"),
    [
        ("\ndef run(job, step): 1 / 0", "from m import run", "m.py:2: ZeroDivisionError"),
        ("\n\ndef (", "import m", "m.py:3: SyntaxError"),
        ("\nx = ().__class__.__bases__", "import m", "m.py:2: '__bases__' reaches into"),
        (
            "",
            "import PIL.Image",
            "s.py:1: ImportError: the sandbox refused importing 'PIL.Image'; add `libraries: [PIL]`",
        ),
        ("", "import nowhere", "s.py:1: ImportError: there is no module 'nowhere'"),
        ("", "import linked", "s.py:1: ImportError: there is no module 'linked'"),
        ("", "from . import m", "s.py:1: ImportError: a script is no package"),
    ],
)
def test_errors_name_the_file_and_line(project, module, script, error):
    project.write("m.py", module.encode())
    (project.root / "linked.py").symlink_to(project.write("../outside.py", "canary"))
    project.write("s.py", script)
    assert project.attempt("s.py")["error"].startswith(error)


def test_a_library_that_is_missing_is_refused_at_load(project):
    project.write("s.py", "def run(job, step): pass")
    assert "pip install no-such-thing" in project.refusal("try", "s.py", "--library", "no-such-thing")


def test_no_write_grant_may_cover_a_module(project):
    project.write("lib/m.py", "")
    project.write("s.py", "import lib.m\ndef run(job, step): pass")
    assert "would let scripts change" in project.refusal("try", "s.py", "--allow-write", "lib")
