import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("project")

from project import Project  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    """An empty folder to write a flow in. Its parent is free for what must lie outside."""
    return Project(tmp_path / "project")
