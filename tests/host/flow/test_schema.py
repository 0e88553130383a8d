import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from project import SAMPLES
from stepwell.flow.loading import load_project
from stepwell.flow.schema import flow_schema
from stepwell.plugins import Plugins

PLUGINS = Plugins(print)


@pytest.fixture(scope="module")
def validator():
    schema = flow_schema(PLUGINS)
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


@pytest.mark.parametrize(
    ("element", "is_valid"),
    [
        ("{script: s.py, to: end, timeout: 30s, memory: 1GiB, retry: 3, before: s.py, lock: [a, 1]}", True),
        ("{script: s.py, to: [end], timeout: 30, retry: {times: 1, delay: 1m}, every: 5m}", True),
        ("{script: s.py, to: {error: end, big: [end]}, timeout: none, java_options: -Da=1 -Db=2}", True),
        ("{script: s.py, allow: {exec: true, read: x, net: true}, env: {A: 1}, secrets: {t: {env: T}}}", True),
        ("{script: s.py, connections: [{to: end, levels: error}]}", True),
        ("{class: a.B, classpath: lib/*}", True),
        ("{watch: in, settle: 2s, pattern: '*.xml', to: end}", True),
        ("{schedule: '@daily', to: end}", True),
        ("{script: s.py, timout: 3}", False),
        ("{script: s.py, allow: {network: true}}", False),
        ("{script: s.py, parallel: 0}", False),
        ("{script: s.py, class: a.B}", False),
        ("{script: s.py, watch: in, to: end}", False),
        ("{watch: in}", False),
        ("{deliver: other, to: end}", False),
        ("{args: {}}", False),
    ],
)
def test_the_schema_agrees_with_the_loader(project, validator, element, is_valid):
    project.write("s.py", "")
    file = project.write("flow.yaml", f"elements:\n  it: {element}\n  end: {{deliver: out}}")
    assert validator.is_valid(YAML(typ="safe").load(file)) == is_valid
    assert bool(load_project(file, PLUGINS).flows) == is_valid


def test_the_samples_are_valid(validator):
    files = list(SAMPLES.glob("*/flow.yaml"))
    assert files
    for file in files:
        validator.validate(YAML(typ="safe").load(file))
