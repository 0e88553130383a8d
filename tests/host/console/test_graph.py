from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from stepwell.console.graph import HEIGHT, WIDTH, lay_out

NAMES = "abcdefg"


@given(st.fixed_dictionaries({name: st.lists(st.sampled_from(NAMES), max_size=3) for name in NAMES}))
def test_any_flow_is_drawn_whole_and_without_overlap(targets):
    layout = lay_out(targets)
    assert layout.curves.keys() == {(source, target) for source in targets for target in targets[source]}
    assert all(0 <= x <= layout.width - WIDTH and 0 <= y <= layout.height - HEIGHT for x, y in layout.corners.values())
    assert all(
        abs(a[0] - b[0]) >= WIDTH or abs(a[1] - b[1]) >= HEIGHT for a, b in combinations(layout.corners.values(), 2)
    )


def test_a_long_chain_is_one_row():
    corners = lay_out({str(n): [str(n + 1)] if n < 2000 else [] for n in range(2001)}).corners
    assert (len({x for x, _ in corners.values()}), len({y for _, y in corners.values()})) == (2001, 1)
