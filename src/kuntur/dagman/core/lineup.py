"""The nodes that are ready to be submitted, in order, within the limits of their categories."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping

from kuntur.dagman.core.graph import Kind
from kuntur.dagman.core.progress import Progress

# Minus the priority, the place in line, the node's turn, the node.
_Entry = tuple[float, int, int, Progress]


class Lineup:
    def __init__(self, category_limits: Mapping[str, int]) -> None:
        self._limits = category_limits
        self._heap: list[_Entry] = []
        # Those that were found waiting for their category, so that nobody looks at them again in vain.
        self._parked: defaultdict[str, list[_Entry]] = defaultdict(list)
        self._in_use: Counter[str] = Counter()
        self._added = 0

    def add(self, progress: Progress, goes_first: bool) -> None:
        self._added += 1
        node = progress.node
        rank = float("-inf") if node.kind is Kind.SERVICE else -node.priority
        heapq.heappush(
            self._heap, (rank, -self._added if goes_first else self._added, progress.turn, progress)
        )

    def peek(self) -> Progress | None:
        """The next that its category has room for. It leaves the line by changing its state."""
        heap = self._heap
        while heap:
            _, _, turn, progress = heap[0]
            category = progress.node.category
            if turn != progress.turn:
                heapq.heappop(heap)
            elif category in self._limits and self._in_use[category] >= self._limits[category]:
                heapq.heappush(self._parked[category], heapq.heappop(heap))
            else:
                return progress
        return None

    def occupy(self, category: str) -> None:
        self._in_use[category] += 1

    def vacate(self, category: str) -> None:
        self._in_use[category] -= 1
        parked = self._parked.get(category)
        while parked:
            entry = heapq.heappop(parked)
            if entry[2] == entry[3].turn:
                heapq.heappush(self._heap, entry)
                return
