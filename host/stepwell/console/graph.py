"""Lays a flow out in columns, from left to right."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from statistics import fmean
from typing import NamedTuple

WIDTH, HEIGHT = 184, 80
_GAP_X, _GAP_Y, _MARGIN, _LANE = 92, 22, 14, 18

type Pair = tuple[str, str]
type Point = tuple[float, float]
Slot = str | tuple[str, str, int]  # an element, or the room that a connection needs to cross a column


class Curve(NamedTuple):
    path: str
    label: Point


class Layout(NamedTuple):
    width: float
    height: float
    corners: dict[str, Point]
    curves: dict[Pair, Curve]


def lay_out(targets: Mapping[str, Sequence[str]]) -> Layout:
    forward, backward = _without_cycles(targets)
    sources: dict[str, list[str]] = {name: [] for name in targets}
    for source, target in forward:
        sources[target].append(source)
    depth: dict[str, int] = {}
    for name in TopologicalSorter(sources).static_order():
        depth[name] = max((depth[each] + 1 for each in sources[name]), default=0)
    columns: list[list[Slot]] = [[] for _ in range(max(depth.values(), default=0) + 1)]
    chains: dict[Pair, list[Slot]] = {
        (a, b): [a, *((a, b, column) for column in range(depth[a] + 1, depth[b])), b] for a, b in forward
    }
    columns[0] += (name for name in targets if depth[name] == 0)
    feeders: defaultdict[Slot, list[Slot]] = defaultdict(list)
    for (source, _), chain in chains.items():
        for offset, slot in enumerate(chain[1:], 1):
            if slot not in feeders:
                columns[depth[source] + offset].append(slot)
            feeders[slot].append(chain[offset - 1])
    middles = _stack(columns, feeders)
    corners = {name: (middles[name][0], middles[name][1] - HEIGHT / 2) for name in targets}
    curves = {pair: _onward([middles[slot] for slot in chain]) for pair, chain in chains.items()}
    floor = max((y + HEIGHT / 2 for _, y in middles.values()), default=0)
    for source, target in backward:
        floor += _LANE
        curves[source, target] = _back(middles[source], middles[target], floor)
    width = 2 * _MARGIN + len(columns) * (WIDTH + _GAP_X) - _GAP_X + (_LANE if backward else 0)
    return Layout(width, floor + _MARGIN, corners, curves)


def _without_cycles(targets: Mapping[str, Sequence[str]]) -> tuple[list[Pair], list[Pair]]:
    """Split the connections into those that lead on and those that lead back."""
    back: set[Pair] = set()
    seen: set[str] = set()
    for root in (each for each in targets if each not in seen):
        seen.add(root)
        way = {root: iter(targets[root])}
        while way:
            here = next(reversed(way))
            if (there := next(way[here], None)) is None:
                del way[here]
            elif there in way:
                back.add((here, there))
            elif there not in seen:
                seen.add(there)
                way[there] = iter(targets[there])
    pairs = dict.fromkeys((source, target) for source, each in targets.items() for target in each)
    return [pair for pair in pairs if pair not in back], [pair for pair in pairs if pair in back]


def _stack(columns: list[list[Slot]], feeders: Mapping[Slot, list[Slot]]) -> dict[Slot, Point]:
    """The middle of each slot's left side: level with the highest that feeds it, as far as there is room."""
    middles: dict[Slot, Point] = {}
    for number, column in enumerate(columns):
        heights = {slot: [middles[each][1] for each in feeders.get(slot, ())] or [0] for slot in column}
        free = float(_MARGIN)
        for slot in sorted(column, key=lambda slot: fmean(heights[slot])):
            half = HEIGHT / 2 if isinstance(slot, str) else 0
            y = max(min(heights[slot]), free + half)
            middles[slot] = (_MARGIN + number * (WIDTH + _GAP_X), y)
            free = y + half + _GAP_Y
    return middles


def _onward(points: list[Point]) -> Curve:
    (x, y), parts = points[0], []
    for next_x, next_y in points[1:]:
        bend = next_x - _GAP_X / 2
        parts.append(f"C{bend},{y} {bend},{next_y} {next_x},{next_y}")
        y = next_y
    path = f"M{x + WIDTH},{points[0][1]} " + f" h{WIDTH} ".join(parts)
    return Curve(path, (points[1][0] - 5, points[1][1] + (-9 if points[1][1] <= points[0][1] else 18)))


def _back(source: Point, target: Point, floor: float) -> Curve:
    out, back, low = source[0] + WIDTH, target[0], HEIGHT / 4
    path = f"M{out},{source[1] + low} h{_LANE} V{floor} H{back - _MARGIN + 2} V{target[1] + low} H{back}"
    return Curve(path, ((out + back) / 2, floor - 4))
