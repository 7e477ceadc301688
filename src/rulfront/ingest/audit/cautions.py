"""What the shape of a fleet's records means for the decision. It is all known before training."""

import numpy as np

from rulfront.fleet.cap import follow_up
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.splitters import rests_on_limit
from rulfront.fleet.weights import fleet_lifetimes
from rulfront.ingest.dataset import Dataset
from rulfront.notices import Notice, notice
from rulfront.survival.lifetimes import ages_mostly_known, failures_are_rare

# The share of lives from which that is worth a caution.
_MANY_UNSEEN = 0.15


def field_notices(dataset: Dataset) -> list[Notice]:
    fleet, cap, found = dataset.train, dataset.problem.scale.cap, []
    if not fleet.failed.any() or fleet.lengths.max() == 1 or rests_on_limit(fleet):
        return []
    failed, ageless = int(fleet.failed.sum()), int((~fleet.age_known).sum())
    if failures_are_rare(fleet.failed):
        found.append(notice("rare-failures", failed=failed, units=len(fleet)))
    if not ages_mostly_known(fleet.age_known, fleet.failed):
        found.append(notice("ages-unknown", ageless=ageless, units=len(fleet)))
        found += [notice("looks-like-age", sensor) for sensor in _meters(fleet)]
    else:
        if ageless:
            found.append(notice("some-ages-unknown", ageless=ageless, units=len(fleet)))
        if (unseen := fleet_lifetimes(fleet).unseen) >= _MANY_UNSEEN:
            found.append(notice("unseen-lives", share=unseen, oldest=float(fleet.ends[fleet.age_known].max())))
    if not fleet.failed.all() and cap > 1.25 * follow_up(fleet):
        found.append(notice("cap-past-follow-up", cap=cap, reach=follow_up(fleet)))
    return found


def _meters(fleet: Fleet) -> list[str]:
    """The sensors that grow at one pace in nearly every unit, as a meter of age does."""
    firsts, lasts = (steps[fleet.lengths > 1] for steps in (fleet.firsts, fleet.lasts))
    paces = (fleet.readings[lasts] - fleet.readings[firsts]) / (fleet.age[lasts] - fleet.age[firsts])[:, None]
    slow, fast = np.quantile(np.nan_to_num(paces), [0.1, 0.9], axis=0)
    return [sensor for sensor, steady in zip(fleet.sensors, (slow > 0) & (fast < 1.1 * slow), strict=True) if steady]
