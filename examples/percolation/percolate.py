#!/usr/bin/env python3
"""percolate.py P SEED: open each cell of a grid with probability P. How often can water cross it?"""

import random
import sys

SIDE = 48
GRIDS = 40


def percolates(p: float) -> bool:
    """Flood from the top row, deciding each cell as the water first reaches it."""
    seen = {(0, column) for column in range(SIDE)}
    front = sorted(seen)
    while front:
        row, column = front.pop()
        if random.random() >= p:
            continue
        if row == SIDE - 1:
            return True
        for cell in ((row - 1, column), (row, column - 1), (row, column + 1), (row + 1, column)):
            if cell not in seen and cell[0] >= 0 and 0 <= cell[1] < SIDE:
                seen.add(cell)
                front.append(cell)
    return False


if __name__ == "__main__":
    p = float(sys.argv[1])
    random.seed(int(sys.argv[2]))
    print(p, sum(percolates(p) for _ in range(GRIDS)) / GRIDS)
