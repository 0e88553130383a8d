import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.java


def test_the_job_class_prices_an_order(stepwell):
    result = stepwell.run("src/com/example/PriceJob.java", variables={"customer": "Holm", "quantity": 250})
    assert result.outcome == "success", result.error
    assert result.variables["gross"] == 44.63


def test_the_workflow_files_each_order(stepwell, tmp_path):
    """Its shell job really moves files, so it gets a copy of this folder."""
    leftovers = shutil.ignore_patterns(".stepwell", "in", "accepted", "review", "rejected")
    copy = shutil.copytree(Path(__file__).parent, tmp_path / "orders", ignore=leftovers)
    shutil.copytree(copy / "examples", copy / "in")
    flow = stepwell.flow(copy)
    jobs = [flow.submit(variables={"file": str(file)}) for file in sorted(copy.glob("in/*"))]

    assert [job.variables.get("gross") for job in jobs] == [44.63, 5136, None]
    filed = {file.name: file.parent.name for file in copy.glob("out/*/*")}
    assert filed == {"A-1001.txt": "accepted", "A-1002.txt": "review", "A-1003.txt": "rejected"}
