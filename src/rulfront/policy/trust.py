"""How far the sensors are trusted over age alone."""

import numpy as np
import scipy

from rulfront.notices import Notice, notice
from rulfront.policy.candidates import HeldOut
from rulfront.policy.choice import loss_shares, z_score
from rulfront.policy.risks import HeldOutRisk
from rulfront.predictors.age import AGE_ALONE, AgeCurve
from rulfront.survival import residual_life
from rulfront.survival.age_law import AgeLaw
from rulfront.survival.curves import Curve

# The sensors are shown to help once a model leads age alone by this many standard errors.
_SHOWN = 2
# A weight this many standard errors above 0 has even odds of being more than the luck of the best candidate.
_EVEN_ODDS = 2.5
# From here on, the weight is taken to be whole.
_WHOLE = 0.85
# The short horizons are this many intervals.
_SHORT = 3


def trust_in(held: HeldOut, name: str) -> float:
    """The weight t of the candidate's RUL in t RUL + (1 - t) (the RUL by age).

    It is the least-squares weight on the held-out units, times the posterior chance that the true one is not 0. Its
    standard error is clustered by asset.
    """
    if held.candidates[name].method == AgeCurve.name:
        return 1.0
    steps, rul = held.steps, held.track(name)
    rows = np.flatnonzero((steps.weight > 0) & held.shared_units[steps.unit])
    by_age = np.empty(len(rows))
    for fold, others in enumerate(held.training_assets):
        training, own = others[steps.asset], held.fold_of(rows) == fold
        law = AgeLaw.fit(held.lives.take(training), steps.age_known[training])
        by_age[own] = Curve.from_hazards(
            held.fine_horizons, law.hazards(held.known_age(rows[own]), held.fine_horizons)
        ).rul

    departure = rul[rows] - by_age
    error = np.minimum(steps.rul[rows], held.cap) - by_age
    asset = steps.asset[steps.unit[rows]]
    products = np.bincount(asset, steps.weight[rows] * departure * error)
    squares = np.bincount(asset, steps.weight[rows] * departure**2)
    weight = products.sum() / max(squares.sum(), 1e-300)
    # The jackknife's, as a few assets may hold most of the squares.
    left_out = (products.sum() - products) / np.maximum(squares.sum() - squares, 1e-300)
    z = max(weight, 0) / max(np.sqrt(len(left_out) - 1) * left_out.std(), 1e-9)
    trust = float(np.clip(weight, 0, 1) * scipy.special.expit((z**2 - _EVEN_ODDS**2) / 2))
    return 1.0 if trust >= _WHOLE else trust


def against_age(held: HeldOut, chosen: str) -> list[Notice]:
    """A caution unless the sensors beat age alone beyond noise: in the best RMSE, or in the chances that are served."""
    by_sensors = [name for name in held.offered if held.candidates[name].method != AgeCurve.name]
    if not by_sensors or (not held.is_rare and _lead_in_rmse(held, by_sensors) >= _SHOWN):
        return []
    risk = HeldOutRisk(held, held.track(chosen), held.curve_methods(chosen, alone=False))
    # Where lives are not Weibull, a model could beat the law of age and read no sensor.
    by_lifetimes = HeldOutRisk(held, residual_life.by_kaplan_meier(held.lives, held.steps.age, held.cap), ())
    horizons = held.horizons[min(_SHORT, len(held.horizons) - 1)], np.inf
    lead = max(z_score(by_lifetimes.log_scores(horizon), risk.log_scores(horizon)) for horizon in horizons)
    return [] if lead >= _SHOWN else [notice("no-better-than-age")]


def _lead_in_rmse(held: HeldOut, by_sensors: list[str]) -> float:
    best = min(by_sensors, key=lambda name: held.values(name)[0])
    tracks = held.scores.predictions
    by_age = [tracks[name] for name in (AgeCurve.name, AGE_ALONE) if name in tracks]
    if AGE_ALONE not in tracks:
        by_age += held.age_forecasts(best)
    age_shares = min((loss_shares(held, track, np.square) for track in by_age), key=np.sum)
    return z_score(age_shares, loss_shares(held, tracks[best], np.square))
