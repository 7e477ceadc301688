"""The order in which workers take their jobs."""

from collections import defaultdict, deque
from collections.abc import Sequence

from rulfront.study.job import PlannedRun


class Stacks:
    """A stack is the jobs of one fold. A worker that keeps to it prepares their shared examples only once."""

    def __init__(self, jobs: Sequence[PlannedRun]) -> None:
        by_fold = defaultdict[tuple[str, int], deque[PlannedRun]](deque)
        for job in jobs:
            by_fold[job.dataset, job.seed].append(job)
        self._stacks = list(by_fold.values()) or [deque()]
        self._untouched = deque(self._stacks)
        self._of_lane: dict[int, deque[PlannedRun]] = {}

    def next_for(self, lane: int) -> PlannedRun | None:
        """The next of the lane's own stack, or else of a new one, or else of the tallest that another has begun."""
        if not self._of_lane.get(lane):
            self._of_lane[lane] = self._untouched.popleft() if self._untouched else max(self._stacks, key=len)
        stack = self._of_lane[lane]
        return stack.popleft() if stack else None
