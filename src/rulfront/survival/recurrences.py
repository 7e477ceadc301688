"""Machines that are repaired and run on: the mean cumulative function, and a test for trend."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

# With this many machines, their own spread can vouch for a variance.
_MANY = 8


@dataclass(frozen=True)
class Recurrences:
    """Machines watched over the ages from `entry` to `end`, and the `machine` and `age` of each of their repairs.

    A record that is not `closed` stops at its last repair.
    """

    entry: np.ndarray
    end: np.ndarray
    closed: np.ndarray
    in_service: np.ndarray
    machine: np.ndarray
    age: np.ndarray

    def take(self, machines: np.ndarray) -> "Recurrences":
        """By a mask."""
        repairs, position = machines[self.machine], np.cumsum(machines) - 1
        by_machine = (column[machines] for column in (self.entry, self.end, self.closed, self.in_service))
        entry, end, closed, in_service = by_machine
        return Recurrences(entry, end, closed, in_service, position[self.machine[repairs]], self.age[repairs])

    def without_closing_repairs(self) -> "Recurrences":
        """A repair that closes a record had to come then, so it says nothing of the rate."""
        counts = self.closed[self.machine] | (self.age < self.end[self.machine])
        return replace(self, machine=self.machine[counts], age=self.age[counts])


def mean_cumulative(history: Recurrences, ages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Nelson's estimate of the repairs a machine has had by these sorted `ages`, and its standard error.

    M(t) = sum over repairs by t of 1 / n, for the n machines then on record. The variance is that of Lawless and Nadeau
    (1995): the sum over machines of (its own terms 1 / n, less the terms 1 / n^2 of all repairs on its record)^2.
    """
    order = np.argsort(history.age)
    age, machine = history.age[order], history.machine[order]
    on_record = np.searchsorted(np.sort(history.entry), age, "right") - np.searchsorted(np.sort(history.end), age)
    terms = 1 / on_record
    shared = np.append(0, np.cumsum(terms**2))
    entered, left = np.searchsorted(age, history.entry), np.searchsorted(age, history.end, "right")
    reached, variance = np.searchsorted(age, ages, "right"), np.empty(len(ages))
    for position, count in enumerate(reached):
        own = np.bincount(machine[:count], terms[:count], len(history.end))
        variance[position] = np.square(own - shared[left.clip(max=count)] + shared[entered.clip(max=count)]).sum()
    poisson = shared[reached]
    return np.append(0, np.cumsum(terms))[reached], np.sqrt(variance if len(history.end) >= _MANY else poisson)


def laplace_trend(history: Recurrences) -> tuple[float, float]:
    """The statistic, which is positive where repairs come ever faster, and its two-sided p-value.

    It is the sum of each repair's distance from the middle of its record. Repairs may come in bursts, so with many
    machines the variance is no less than their spread shows (Lawless and Nadeau, 1995).
    """
    history = history.without_closing_repairs()
    machine, age = history.machine, history.age
    by_machine = np.bincount(machine, age - (history.entry + history.end)[machine] / 2)
    variance = np.square(history.end - history.entry)[machine].sum() / 12
    if np.count_nonzero(by_machine) >= _MANY:
        variance = max(variance, len(by_machine) * by_machine.var())
    statistic = float(by_machine.sum() / np.sqrt(variance)) if variance else 0.0
    return statistic, float(2 * scipy.special.ndtr(-abs(statistic)))
