import re
import shutil

from support.components import REPOSITORY


def test_the_workflow_retries_fails_and_is_rescued(pool):
    shutil.copytree(REPOSITORY / "examples/bootstrap", pool.folder, dirs_exist_ok=True)
    assert "no run of any DAG" in pool.run("kuntur", "dag", "status", status=1).stderr
    pool.run("kuntur", "dag", "submit", "bootstrap.dag")
    assert "level.txt holds 95" in pool.output("kuntur", "dag", "status", "--follow", status=1)
    (pool.folder / "level.txt").write_text("0.95")
    assert pool.output("kuntur", "dag", "submit", "bootstrap.dag").startswith(
        "DAG 9 was submitted. It resumes"
    )
    assert "submitted 1 individual job(s)" in pool.output("kuntur", "dag", "status", "9", "--follow")
    assert "Job 9.0" in pool.output("kuntur", "dag", "status", pool.folder / "bootstrap.dag")
    assert "no run of other.dag" in pool.run("kuntur", "dag", "status", "other.dag", status=1).stderr
    low, high = map(float, re.findall(r"\d\.\d+", (pool.folder / "interval.out").read_text()))
    assert 0.7 < low < high < 1.3
