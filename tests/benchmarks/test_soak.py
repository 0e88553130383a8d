from benchmarks.soak import Soak


def test_a_short_soak(project, other_disk):
    figures = Soak(project, other_disk, jobs=300, kills=8, seed=1).run()
    assert figures == {"jobs": 300, "deliveries": 318, "kills": {"host": 4, "worker": 4}}
