import re
import sys

from support.components import REPOSITORY


def test_the_demo_finds_the_percolation_threshold(pool):
    output = pool.output(sys.executable, REPOSITORY / "examples/percolation/sweep.py")
    assert "150/150" in output
    assert abs(float(re.search(r"threshold at (0\.\d+)", output)[1]) - 0.5927) < 0.01
