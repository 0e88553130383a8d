"""Measures Stepwell beside its peers in one run, and prints the first table of docs/performance.md.

Name parts to run only those. A figure that stands beside a peer's is the median of rounds in which the two take turns.
"""

import argparse
import statistics
from pathlib import Path

import console
import others
import ours
from chart import bar_chart
from machine import compile_product

ROUNDS = 3
rates = {}  # for the chart


def row(work, goal, *figures):
    print(f"| {work} | {goal} | {'; '.join(figures)} |", flush=True)


def in_turns(**measures):
    rounds = [{name: measure() for name, measure in measures.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(each[name] for each in rounds) for name in measures}


def against(rate, other, name):
    return f"{rate:,.0f} steps/s, {rate / other:.{1 if rate > 2 * other else 2}f} times {name} ({other:,.0f})"


def backlog():
    languages = {"Python": 10, "JavaScript": 5, "Java": 5}
    found = in_turns(
        Huey=lambda: others.huey_backlog(2_000),
        **{name: lambda name=name: ours.backlog(name, 20_000) for name in (*languages, "Switch", "JS7")},
        scripts=lambda: ours.three_switch_scripts(20_000),
        jobs=lambda: ours.live_folder(10_000, different=True),
        job=lambda: ours.live_folder(10_000, different=False),
    )
    for name, times in languages.items():
        row(f"Backlog, {name}", f"{times} times Huey", against(found[name], found["Huey"], "Huey"))
    for work, name, native in (
        ("Live folder with a date.js monitor, three jobs", "jobs", "JavaScript"),
        ("The same, with one job at all three nodes", "job", "JavaScript"),
        ("Three Switch scripts", "scripts", "JavaScript"),
        ("One Switch script at all three elements", "Switch", "JavaScript"),
        ("JS7 job with declared arguments", "JS7", "Java"),
    ):
        row(work, f"half of native {native}", against(found[name], found[native], "native"))
    rates.update({f"Stepwell, {name}": found[name] for name in languages}, Huey=found["Huey"])


def peers():
    rates["DBOS"] = others.dbos(500)
    row("DBOS", "", f"{rates['DBOS']:,.0f} steps/s")
    if not others.NODE_RED.exists():
        row("Node-RED", "", "not measured: it needs npm")
        return
    memory, together, singly = others.node_red(20_000)
    rates["Node-RED (not durable)"] = together
    row(
        "Node-RED",
        "",
        f"{together:,.0f} steps/s in one request, {singly:,.0f} with one for each job",
        f"{memory:.0f} MB idle",
    )


def submits():
    found = in_turns(huey=lambda: others.huey_one_at_a_time(2_000), ours=lambda: ours.one_at_a_time(5_000))
    row("Submitted one at a time through `Client`", "3 times Huey", against(found["ours"], found["huey"], "Huey"))
    found = in_turns(
        huey=lambda: others.huey_latency(30, 0.073),
        ours=lambda: ours.latency(30, 0.073),
        on_disk=lambda: ours.latency_to_disk(30, 0.073),
    )
    figures = "{ours:.1f} ms, and {on_disk:.1f} ms with the last commit; Huey {huey:.1f} ms"
    row("One job on an idle host", "half of Huey's time", figures.format(**{k: v * 1000 for k, v in found.items()}))


def hot_folder():
    found = in_turns(huey=lambda: others.huey_hot_folder(2_000), ours=lambda: ours.hot_folder(10_000))
    row("1 KiB files from a hot folder to delivery", "3 times Huey", against(found["ours"], found["huey"], "Huey"))
    row("100,000 files in a hot folder", "0.8 of 10,000", against(ours.hot_folder(100_000), found["ours"], "that"))


def commands():
    times = (f"{ours.start_up(*arguments):.2f} s" for arguments in (("try", "add.py"), ("try", "add.js"), ("--help",)))
    row("`try` on Python; on JavaScript; `--help`", "0.4 s; 0.4 s; 0.15 s", *times)


def memory():
    megabytes, per_cent = ours.idle()
    row(
        "Idle, with a Python and a JavaScript worker",
        "under Node-RED; under 1% of a core",
        f"{megabytes:.0f} MB",
        f"{per_cent:.2f}%",
    )
    row("200 flows, 5 of them busy", "under 500 MB", f"{ours.many_flows(200, 5, 20_000):.0f} MB")
    (_, small), (is_same, large) = ours.large_payload(1024), ours.large_payload(2 << 30)
    row(
        "A 2 GiB payload",
        "no copy; flat memory",
        "not copied" if is_same else "copied",
        f"{large:.0f} MB, and {small:.0f} MB for 1 KiB",
    )


def scale():
    small, large = ours.large_state(100_000, 50_000), ours.large_state(1_000_000, 50_000)
    row("A million jobs queued", "0.8 of 100,000", against(large[0], small[0], "that"))
    row("A million jobs finished", "0.8 of 100,000", against(large[1], small[1], "that"))
    for what, seconds in console.times(1_000_000):
        row(f"{what}, with a million jobs", "under 0.5 s", f"{seconds:.2f} s")
    found = in_turns(
        few=lambda: ours.beside_held_jobs(1_000, 20_000), many=lambda: ours.beside_held_jobs(10_000, 20_000)
    )
    row("10,000 held jobs", "0.8 of 1,000", against(found["many"], found["few"], "that"))


def cores():
    found = in_turns(one=lambda: ours.cpu_heavy(1, 100), two=lambda: ours.cpu_heavy(2, 100))
    row("CPU-heavy scripts on two cores", "1.8 times one", against(found["two"], found["one"], "one"))
    for what, also in (("quick jobs", "pass"), ("jobs that share a counter", 'step.count("steps")')):
        seconds = ours.behind_a_slow_job(5, 1_000, also)
        row(f"1,000 {what}, around one of 5 s", "not held up", f"done {seconds:.2f} s after its start")


def main():
    parts = {part.__name__: part for part in (backlog, peers, submits, hot_folder, commands, memory, scale, cores)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--chart", type=Path, help="write the backlog rates to this SVG file")
    arguments = parser.parse_args()
    compile_product()
    print("| Work | Goal | Measured |\n|---|---|---|")
    for name in arguments.parts or parts:
        parts[name]()
    if arguments.chart:
        arguments.chart.write_text(bar_chart("Steps a second, with three-step jobs", rates))


if __name__ == "__main__":
    main()
