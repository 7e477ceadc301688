"""The recurrence behind alerts: how far each residual has lately been from a life's own earlier level."""

from typing import Any

import numpy as np

from rulfront.compiled import compiled

# The spans of the averages, in readings.
SPANS = (3.0, 9.0, 27.0)
# The state of one residual of a life. Each of three blocks of readings has their count, their sum, and the sum of their
# changes. Only the oldest is the life's normal, so that a slow fault is not learned.
_BLOCKS = [f"{block}{part}" for block in ("settled", "cooling", "pending") for part in ("", "_sum", "_changes")]
RESIDUAL = np.dtype([(name, float) for name in ("last", "before_last", *_BLOCKS, "fast", "middle", "slow")])
# The state of a life: the readings that its alert has still to last, and since when it has been near the limit.
LIFE = np.dtype([("alert", float), ("since", float)])
# What follows from a residual's state: its last three readings in order, its level and spread, and each average's sd.
_DERIVED = np.dtype([(name, float) for name in ("low", "median", "high", "level", "spread")] + [("sd", float, 3)])

_BLOCK, _BLOCK_SHARE = 6, 0.25
# A life's own spread counts beside this many readings of the fleet's.
_FLEET_READINGS = 30
# In spreads: no reading is learned as further off than this.
_WILD = 4
# An alert ends, and its beginning is dated, at this share of the limit.
EASED = 0.6
FEWEST_PEERS = 3
# Lives differ by this share in how they follow a sudden move of their peers.
_UNEVENLY = 0.5
# Peers whose shifts lie this many sds apart are two camps. A common shift becomes usual over this many readings.
_TWO_CAMPS, _USUAL_AFTER = 6.0, 120


def as_records(state: np.ndarray, kind: np.dtype) -> np.ndarray:
    """A view of a state whose last axis has the fields. Counts and averages begin at 0."""
    counted = slice(2, None) if kind == RESIDUAL else slice(0, 1)
    state[..., counted] = np.nan_to_num(state[..., counted])
    return state.view(kind)[..., 0]


@compiled
def follow(
    residuals: np.ndarray,
    owner: np.ndarray,
    times: np.ndarray,
    order: np.ndarray,
    keeps_state: np.ndarray,
    with_peers: bool,
    jitter: np.ndarray,
    memory: np.ndarray,
    limits: np.ndarray,
    most_lingering: float,
    slots: np.ndarray,
    state: np.ndarray,
    life_state: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Take the steps in this `order` of their `times`. `residuals` [steps, r] have an sd of about 1 within a life.

    For each, a median of three drops a lone spike. `with_peers`, the median shift of the lives that are being read is
    taken off. What is left, less the life's own level, is averaged over each span and divided by its sd:

        score = average / sqrt(memory / (2 span - 1) + memory / settled readings)

    `memory` [r] is the number of readings that tell as much as one. A step's deviation is its greatest
    |score| / `limits` [spans, r].

    It gives, by step, the deviation and the time since which the life is in alert, or NaN; at the steps that have
    `slots`, the scores and last the shift itself, [slots, spans + 1, r]; and the peers' latest shift [r]. The states
    are left as they were before each life's step that `keeps_state`.
    """
    lives, columns = state.shape
    running, life_running, derived = state.copy(), life_state.copy(), np.empty(state.shape, _DERIVED)
    for life in range(lives):
        for column in range(columns):
            _derive(running[life, column], derived[life, column], memory[column])
    deviation, since = np.full(len(times), np.nan), np.full(len(times), np.nan)
    scores = np.full((slots.max() + 1, len(SPANS) + 1, columns), np.nan, np.float32)
    # The peers' shift, its recent average, and its usual one.
    common, recent_common, usual_common = np.zeros(columns), np.zeros(columns), np.zeros(columns)
    # The lives that have been read since the peers' shift was last taken, and how many there were that time.
    is_fresh, fresh = np.zeros(lives, np.bool_), np.empty(lives, np.int64)
    count = usual_count = repeated = 0

    start = 0
    while start < len(order):
        stop = start + 1
        while with_peers and stop < len(order) and times[order[stop]] == times[order[start]]:
            stop += 1
        for position in range(start, stop):
            step = order[position]
            life, is_read = owner[step], False
            if keeps_state[step]:
                state[life] = running[life]
                life_state[life] = life_running[life]
            for column in range(columns):
                is_read |= _read(residuals[step, column], running[life, column], derived[life, column])
            if is_read and is_fresh[life]:
                repeated += 1
            elif is_read:
                is_fresh[life], fresh[count] = True, life
                count += 1

        if with_peers and count and (repeated or count >= max(0.6 * usual_count, FEWEST_PEERS)):
            _take_peers_shift(derived, life_running, fresh[:count], usual_common, common)
            recent_common += (common - recent_common) / SPANS[-1]
            usual_common += (common - usual_common) / _USUAL_AFTER
            is_fresh[fresh[:count]] = False
            usual_count, count, repeated = count + repeated // 2, 0, 0

        for position in range(start, stop):
            step = order[position]
            life, worst = owner[step], -1.0
            for column in range(columns):
                own, now = running[life, column], derived[life, column]
                if np.isnan(now.median):
                    continue
                if own.settled:
                    _average(own, now, common[column], _UNEVENLY * abs(common[column] - recent_common[column]))
                    averages = own.fast, own.middle, own.slow
                    for span in range(len(SPANS)):
                        score = averages[span] / now.sd[span]
                        worst = max(worst, abs(score) / limits[span, column])
                        if slots[step] >= 0:
                            scores[slots[step], span, column] = score
                            scores[slots[step], -1, column] = own.fast
                if _learn(own, now, common[column], jitter[column], life_running[life].alert > 0):
                    _derive(own, now, memory[column])
            if worst >= 0:
                deviation[step] = worst
                _mark(life_running[life], worst, times[step], most_lingering)
            if life_running[life].alert:
                since[step] = life_running[life].since
        start = stop
    return deviation, since, scores, common


@compiled
def _read(value: float, own: Any, now: Any) -> bool:
    """Whether there is a median of three."""
    last, before_last = own.last, own.before_last
    if not np.isnan(value):
        own.last, own.before_last = value, last
    if np.isnan(value + before_last):
        now.median = np.nan
        return False
    now.low, now.high = min(value, last, before_last), max(value, last, before_last)
    now.median = _within(before_last, min(value, last), max(value, last))
    return True


@compiled
def _take_peers_shift(
    derived: np.ndarray, alerts: np.ndarray, lives: np.ndarray, usual: np.ndarray, common: np.ndarray
) -> None:
    """The median of the lives that are not in alert. Of two camps, that nearer the `usual` shift is sound."""
    shifts = np.empty(len(lives))
    for column in range(len(common)):
        peers = sound = 0
        for life in lives:
            shifts[sound] = derived[life, column].median - derived[life, column].level
            if not np.isnan(shifts[sound]):
                peers += 1
                sound += not alerts[life].alert
        if peers >= FEWEST_PEERS and sound:
            camp = np.sort(shifts[:sound])
            low, high = camp[sound // 7], camp[-1 - sound // 7]
            if high - low > _TWO_CAMPS:
                middle = (low + high) / 2
                camp = camp[camp < middle] if usual[column] < middle else camp[camp > middle]
            common[column] = (camp[len(camp) // 2] + camp[(len(camp) - 1) // 2]) / 2


@compiled
def _average(own: Any, now: Any, common: float, leeway: float) -> None:
    normal, spread = common + now.level, now.spread
    normal += _within(now.median - normal, -leeway, leeway)
    shift = now.median - normal
    # The fastest goes little further than all three readings do, so that two wild ones are no alert.
    least, most = 1.5 * min(now.high - normal, 0) - spread, 1.5 * max(now.low - normal, 0) + spread
    own.fast = _within(own.fast + (shift - own.fast) * (1 / SPANS[0]), least, most)
    # The others are there for small shifts, and must not linger once the readings are back.
    small = _within(shift, -_WILD * spread, _WILD * spread)
    least, most = min(own.fast, 0) - 0.8 * spread, max(own.fast, 0) + 0.8 * spread
    own.middle = _within(own.middle + (small - own.middle) * (1 / SPANS[1]), least, most)
    own.slow = _within(own.slow + (small - own.slow) * (1 / SPANS[2]), least, most)


@compiled
def _learn(own: Any, now: Any, common: float, jitter: float, in_alert: bool) -> bool:
    """Whether the life's normal has changed."""
    value, furthest = now.median - common, _WILD * now.spread
    if own.settled and in_alert:
        own.cooling = own.cooling_sum = own.cooling_changes = own.pending = own.pending_sum = own.pending_changes = 0
        return False
    own.pending += 1
    own.pending_sum += _within(value, now.level - furthest, now.level + furthest) if own.settled else value
    own.pending_changes += min(abs(own.last - own.before_last) / jitter, furthest)
    if own.pending < max(_BLOCK, _BLOCK_SHARE * own.settled):
        return False
    # The first block settles at once.
    for _ in range(1 if own.settled else 2):
        own.settled += own.cooling
        own.settled_sum += own.cooling_sum
        own.settled_changes += own.cooling_changes
        own.cooling, own.cooling_sum, own.cooling_changes = own.pending, own.pending_sum, own.pending_changes
        own.pending = own.pending_sum = own.pending_changes = 0
    return True


@compiled
def _derive(own: Any, now: Any, memory: float) -> None:
    """The spread, in the fleet's, is taken from the changes between readings, which a slow fault does not widen."""
    now.level = own.settled_sum / own.settled
    now.spread = max((own.settled_changes + _FLEET_READINGS) / (own.settled + _FLEET_READINGS), 0.5)
    for span in range(len(SPANS)):
        now.sd[span] = now.spread * np.sqrt(min(memory / (2 * SPANS[span] - 1), 1) + memory / own.settled)


@compiled
def _mark(own: Any, deviation: float, time: float, most_lingering: float) -> None:
    """An alert that has eased lasts for as many readings as it had, as faults come and go."""
    if deviation < EASED:
        own.alert = max(own.alert - 1, 0)
    elif own.alert or deviation >= 1:
        own.alert = min(max(own.alert, 1) + 1, most_lingering)
    if deviation < EASED and not own.alert:
        own.since = np.nan
    elif np.isnan(own.since):
        own.since = time


@compiled
def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
