"""What each side does with messages that no Stepwell would send."""

import asyncio
import hashlib
import os

import pytest
from msgspec.structs import replace

from cluster import write_flow
from stepwell.errors import StepwellError
from stepwell.flow.model import Overrides
from stepwell.plugins import Plugins
from stepwell.protocol import ElementSetup, Script
from stepwell_plugins.nats.messages import Contract, Entry, Parcel, Span
from stepwell_plugins.nats.parcels import PIECE_BYTES, Incoming, Outgoing
from stepwell_plugins.nats.worker.cache import Cache
from stepwell_plugins.nats.worker.premises import occupied
from stepwell_sandbox.policy import Grants, Limits

nats = pytest.importorskip("nats")


def entry_of(content, path=b"file"):
    return Entry(path, "file", size=len(content), digest=hashlib.sha256(content).digest())


@pytest.mark.parametrize(
    "entries",
    [
        [Entry(b"../escaped", "file")],
        [Entry(b"/escaped", "file")],
        [Entry(b"..", "folder"), Entry(b"../escaped", "file")],
        [Entry(b"a", "link"), Entry(b"a/escaped", "file")],
        [Entry(b"a", "link"), Entry(b"a", "file")],
        [Entry(b"a\0", "file")],
        [Entry(b"", "folder")],
    ],
)
def test_a_parcel_stays_in_its_folder(tmp_path, entries):
    with pytest.raises((ValueError, FileExistsError)):
        Incoming(Parcel(entries), str(tmp_path / "inside"), None)
    assert os.listdir(tmp_path) == ["inside"]


@pytest.mark.parametrize(
    ("data", "cause"), [(b"x" * 99_999, "not of the size"), (b"y" * 100_000, "changed on its way")]
)
def test_wrong_content_is_refused_and_not_cached(tmp_path, data, cause):
    cache = Cache(str(tmp_path / "cache"), 1 << 20)
    files = Incoming(Parcel([entry_of(b"x" * 100_000)]), str(tmp_path / "in"), cache)
    with pytest.raises(ValueError, match=cause):
        files.write(next(files.wants()), data, [])
    assert not os.listdir(tmp_path / "cache")


@pytest.mark.parametrize("span", [Span(0, 0, 1), Span(2, 0, 1), Span(1, 0, PIECE_BYTES + 1)])
def test_only_what_was_offered_can_be_asked_for(tmp_path, span):
    (tmp_path / "file").write_text("x")
    with pytest.raises(ValueError, match="not offered"):
        Outgoing({b"folder": str(tmp_path)}).read([span])


def test_the_cache_drops_what_was_used_longest_ago(tmp_path):
    cache = Cache(str(tmp_path / "cache"), 250_000)
    entries = {}
    for name in "abc":
        (tmp_path / name).write_bytes(content := name.encode() * 100_000)
        entries[name] = entry_of(content)
        cache.keep(entries[name], str(tmp_path / name))
        assert cache.place(entries["a"], os.fsencode(tmp_path / f"a-after-{name}"))
    assert not cache.place(entries["b"], os.fsencode(tmp_path / "b-again"))
    assert len(os.listdir(tmp_path / "cache")) == 2


def test_a_worker_believes_no_contract(tmp_path):
    from stepwell_plugins.nats.worker.bench import Bench

    (allowed := tmp_path / "allowed").mkdir()
    (allowed / "way-out").symlink_to(tmp_path)
    script = Script("python", "stepwell_plugins.python.program:PythonProgram", "a.py", needs=Grants(("/",), ("/",)))
    element = ElementSetup("a", script, (), b"{}", None, None)
    contract = Contract("flow", "id", element, Grants(), Limits(), None, "UTC", None, {}, {}, {}, 0, {})
    overrides = Overrides(Grants(read=(str(allowed),)))
    with occupied(str(tmp_path / "work"), 0, overrides, Plugins(pytest.fail), []) as premises:
        bench = Bench(premises, "contract")
        assert bench.roster(contract).scripts[0].needs == Grants()
        for change, cause in (
            ({"grants": Grants(read=(f"{allowed}/way-out",))}, "--allow-read"),
            ({"grants": Grants(read=(f"{allowed}/..",))}, "--allow-read"),
            ({"grants": Grants(exec=(str(allowed),))}, "--allow-exec"),
            ({"grants": Grants(env=("NATS_PASSWORD",))}, "--allow-env"),
            ({"code": {"/x": b"../../other"}}, "outside its parcel"),
            ({"element": replace(element, script=replace(script, loader="this:x"))}, "no plugin in the package 'this'"),
        ):
            with pytest.raises(StepwellError, match=cause):
                bench.roster(replace(contract, **change))


def test_a_killed_workers_folder_is_removed_and_a_living_ones_is_not(tmp_path):
    (left := tmp_path / "stepwell-worker-left").mkdir()
    (other := tmp_path / "not-ours").mkdir()
    arguments = str(tmp_path), 0, Overrides(), None, []
    with occupied(*arguments) as first, occupied(*arguments):
        assert (left.exists(), other.exists(), os.path.exists(first.folder)) == (False, True, True)


def test_rubbish_on_every_subject_stops_nothing(project, cluster):
    project.write("count.py", 'def run(job, step):\n    job.set("n", 1)\n')
    write_flow(project, count={"script": "count.py", "pool": "heavy"})
    project.cli("submit", ".", "--jsonl", project.write("jobs.jsonl", "{}\n" * 50))

    async def echo_garbled(host):
        client = await nats.connect(cluster.url, no_echo=True)

        async def garble(message):
            for data in (b"", b"\xc1", message.data[:-1], b"\x91" * 3000):
                await client.publish(message.subject, data)

        await client.subscribe("stepwell.>", cb=garble)
        cluster.worker("one", wait=False)
        code = await asyncio.to_thread(host.wait, 60)
        await client.close()
        return code

    with project.host(".", "--nats", cluster.url, "--until-idle") as host:
        assert asyncio.run(echo_garbled(host)) == 0
    assert [job["variables"] for job in project.jobs()] == [{"n": 1}] * 50
    assert "Traceback" not in project.host_log + cluster.log("one")
