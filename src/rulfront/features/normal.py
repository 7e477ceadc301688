"""What is normal for a fleet's signals, and how far each life has lately been from that. It needs no failures."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from rulfront.features import deviations
from rulfront.features.deviations import LIFE, RESIDUAL, as_records
from rulfront.features.normaliser import term_pairs
from rulfront.features.scan import Scan
from rulfront.features.stops import stopped

# Signals are cut at this many spreads where they explain another.
_WILDEST = 50.0
# A cause explains nothing beyond the range that was seen, widened by this share at each end.
_BEYOND_SEEN = 0.5
_MOST_MULTIPLIED = 8


@dataclass(frozen=True)
class Deviations:
    """By step: the `deviation` in multiples of the limit, NaN where nothing could be judged; the time `since` which the
    life is in alert, or NaN; whether it `is_stopped`; and the channels that are `unread` [steps, channels].

    At the wanted steps: the `scores` [wanted, spans, residuals], and each residual's `shift`. `common` is the peers'.
    """

    deviation: np.ndarray
    since: np.ndarray
    is_stopped: np.ndarray
    unread: np.ndarray
    scores: np.ndarray
    shift: np.ndarray
    common: np.ndarray


@dataclass(frozen=True)
class Normal:
    """The channels are the settings, and then the first sensors. A residual is a channel less what others explain."""

    # [channels]: the level in operation, which are causes and efforts, and the steps after which a reading is too old.
    levels: np.ndarray
    cause: np.ndarray
    effort: np.ndarray
    stale_after: np.ndarray
    middle: np.ndarray
    spread: np.ndarray
    # [2, channels]: the range that was seen, in spreads. Beyond it, an effect goes on as a straight line.
    seen: np.ndarray
    # [terms, residuals], and [channels, residuals] for the channels that each one needs.
    coefficients: np.ndarray
    needs: np.ndarray
    # [residuals]: its channel, and whether other sensors help to explain it. One for `roughness` is the root of the
    # channel's change. `scale` is the sd within a life, and `jitter` the mean change in such sds.
    channel: np.ndarray
    given_sensors: np.ndarray
    roughness: np.ndarray
    scale: np.ndarray
    jitter: np.ndarray
    memory: np.ndarray
    limits: np.ndarray
    # [1]: the most readings for which an alert outlasts its deviation.
    lingering: np.ndarray

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], prefix: str) -> "Normal":
        return Normal(*(arrays[prefix + one.name] for one in fields(Normal)))

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {prefix + name: np.ascontiguousarray(values) for name, values in vars(self).items()}

    def residuals(self, scan: Scan) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """[steps, residuals], NaN at a stop and just after it; the stops; and the channels that are not to be had."""
        values = scan.fleet.channels()[:, : len(self.middle)].astype(np.float32, copy=False)
        is_stopped, is_dead = stopped(values, self.levels, self.effort)
        is_settling = scan.previous("stopped", is_stopped[:, None].astype(float))[:, 0] > 0
        missing, numbers = np.isnan(values), scan.numbers[:, None].astype(np.float32)
        unread = ~(
            numbers - scan.filled("read at", np.where(missing, np.nan, numbers)) <= self.stale_after.astype(np.float32)
        )

        standard = scan.zero_filled(
            "channels", (values - self.middle.astype(np.float32)) / self.spread.astype(np.float32)
        )
        margin = _BEYOND_SEEN * np.maximum(self.seen[1] - self.seen[0], 1)
        low, high = np.where(self.cause, [self.seen[0] - margin, self.seen[1] + margin], [[-np.inf], [np.inf]])
        is_unseen = (standard < low.astype(np.float32)) | (standard > high.astype(np.float32))
        unread |= is_dead | is_unseen

        residuals = np.empty((len(values), len(self.channel)), np.float32)
        for rows in (slice(start, start + 50_000) for start in range(0, len(values), 50_000)):
            explained = terms_of(standard[rows], self.seen) @ self.coefficients.astype(np.float32)
            residuals[rows] = standard[rows, self.channel] - explained
        residuals[(missing | is_dead)[:, self.channel] | (is_stopped | is_settling)[:, None]] = np.nan
        if unread.any():
            residuals[unread.astype(np.float32) @ self.needs > 0] = np.nan
        if self.roughness.any():
            rough = residuals[:, self.roughness]
            residuals[:, self.roughness] = np.sqrt(np.abs(rough - scan.previous("rough", scan.filled("last", rough))))
        residuals /= self.scale.astype(np.float32)
        return residuals, is_stopped, unread

    def follow(self, scan: Scan, wanted: np.ndarray, times: np.ndarray | None = None) -> Deviations:
        """With the `times` of the steps on a clock that lives share, each is also judged against its peers."""
        fleet, (residuals, is_stopped, unread) = scan.fleet, self.residuals(scan)
        steps = np.arange(len(residuals))
        slots = np.full(len(steps), -1)
        slots[wanted] = np.arange(len(wanted))
        state = as_records(scan.state("residuals", (len(self.channel), RESIDUAL.itemsize // 8)), RESIDUAL)
        life_state = as_records(scan.state("alert", (LIFE.itemsize // 8,)), LIFE)
        order = steps if times is None else np.argsort(times, kind="stable")
        clock = fleet.age if times is None else times
        is_last = steps == np.repeat(fleet.lasts, fleet.lengths)
        deviation, since, scores, common = deviations.follow(
            residuals,
            fleet.owner,
            clock,
            order,
            is_last,
            times is not None,
            self.jitter,
            self.memory,
            self.limits,
            self.lingering[0],
            slots,
            state,
            life_state,
        )
        return Deviations(deviation, since, is_stopped, unread, scores[:, :-1], scores[:, -1], common)

    def in_own_units(self, shift: np.ndarray) -> np.ndarray:
        return shift * self.scale * self.spread[self.channel]


def terms_of(standard: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """[steps, terms]: 1, the channels, and where they are few their products."""
    columns = np.column_stack([np.ones(len(standard), standard.dtype), standard.clip(-_WILDEST, _WILDEST)])
    first, second = (pair[columns.shape[1] :] - 1 for pair in pairs_of(standard.shape[1]))
    within = standard.clip(*seen.astype(standard.dtype))
    return np.column_stack([columns, within[:, first] * within[:, second]])


def pairs_of(channels: int) -> tuple[np.ndarray, np.ndarray]:
    """For each term, the two of [1, channels] whose product it is."""
    first, second = term_pairs(channels)
    return (first, second) if channels <= _MOST_MULTIPLIED else (first[: channels + 1], second[: channels + 1])
