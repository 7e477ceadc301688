"""The calibrated curve of one step, and the RUL and range that are read off it. In double precision."""

import numpy as np
import torch
from torch import Tensor

from rulfront.survival import calibration, life_table
from rulfront.survival.calibration import Calibration, Pool, shaped
from rulfront.survival.curves import HAZARD_LIMITS, Curve
from rulfront.survival.history import History
from rulfront.survival.horizons import interval_of
from rulfront.survival.life_table import LifeTable
from rulfront.survival.parametric import Weibull
from rulfront.worklist.model.migrations import StoredCalibration
from rulfront.worklist.onnx.operations import area, exact


def calibrated(
    fitted: Calibration, rul: Tensor, history: Tensor, age: Tensor, known: Tensor, hazards: list[Tensor], level: float
) -> tuple[Tensor, Tensor, Tensor]:
    """As `Calibration.curves` and `interval`. `hazards` are each method's, [SHAPES, intervals]; the rest are [1]."""
    horizons, rul = fitted.horizons, rul.double()
    if isinstance(fitted, StoredCalibration):
        low, high = torch.stack([_interpolated(rul, *fitted.bounds(kind, level)) for kind in History])[history].T
        return rul.float(), torch.minimum(low, rul).float(), torch.maximum(high, rul).float()
    surviving = torch.stack([_by_table(table, rul) for table in fitted.tables])[history][0]
    if fitted.pool:
        surviving, rul = _pooled(fitted.pool, horizons, surviving, rul, age, known, hazards)
    if fitted.decision:
        rul = _interpolated(rul, fitted.decision.knots, fitted.decision.values[None])

    beyond_cap = surviving[-1:]
    upper_level = exact((1 + level) / 2) * (
        1 + exact(calibration.CONFORMAL_SHARE / max(fitted.failures, 1)) * (1 - beyond_cap)
    )
    tail = torch.maximum(1 - upper_level, exact(min(calibration.LEAST_TAIL, (1 - level) / 2)))
    scale = _interpolated(rul, fitted.band_centres, fitted.tail_scales[None])
    scale = torch.where(known & (age > exact(fitted.oldest)), scale * calibration.EXTRAPOLATED_TAILS, scale)
    tail = torch.minimum(
        tail + (scale - 1) * torch.minimum(tail, exact(calibration.TAIL_TESTED)), exact(calibration.WIDEST_TAIL)
    )
    low = _quantile(surviving, horizons, tail * (1 + ((beyond_cap - tail) / exact(calibration.HANDOVER)).clamp(0, 1)))
    low = torch.where(low < exact(fitted.step), exact(0.0), torch.minimum(low, exact(fitted.reach)))
    high = _quantile(surviving, horizons, 1 - tail)
    return rul.float(), torch.minimum(low, rul).float(), torch.maximum(high, rul).float()


def hazards_of(surviving: Tensor, own: np.ndarray, wanted: np.ndarray) -> Tensor:
    """`Curve.hazards` between the `wanted` horizons, of a curve that is `surviving` at its `own`."""
    at = surviving @ exact(Curve.with_mean(own, np.eye(len(own))).at(wanted))
    least = exact(1e-300)
    return _limited(-torch.log(torch.maximum(at[1:] / torch.maximum(at[:-1], least), least)))


def log_survival(law: Weibull, ages: Tensor) -> Tensor:
    ages = torch.maximum(ages, exact(1e-12 * np.exp(law.centre)))
    z = (torch.log(ages) - exact(law.centre)) / exact(law.spread)
    limit = exact(law.LINEAR_FROM)
    return -torch.exp(torch.minimum(z, limit)) * (1 + torch.maximum(z, limit) - limit)


def in_shapes(hazards: Tensor) -> Tensor:
    return torch.stack(shaped(hazards))


def _interpolated(rul: Tensor, knots: np.ndarray, values: np.ndarray) -> Tensor:
    """[k]: the `values` [k, knots] at this RUL."""
    if len(knots) == 1:
        return exact(values[:, 0])
    passed = ((rul - exact(knots[:-1])) / exact(np.diff(knots))).clamp(0, 1)
    return exact(values[:, 0]) + (exact(np.diff(values)) * passed).sum(dim=1)


def _by_table(table: LifeTable, rul: Tensor) -> Tensor:
    surviving = _interpolated(rul, table.knots, table.survival.T)
    tilt = exact(life_table.TILT) * (1 - rul / exact(table.horizons[-1]))
    return surviving * (1 - tilt * (1 - surviving))


def _pooled(
    pool: Pool, horizons: np.ndarray, by_table: Tensor, rul: Tensor, age: Tensor, known: Tensor, hazards: list[Tensor]
) -> tuple[Tensor, Tensor]:
    """The pool's curve, and the RUL that it reports."""
    within = interval_of(horizons[1:], pool.horizons)
    shares = exact(np.diff(horizons) / np.diff(pool.horizons)[within])
    of_age = torch.where(
        known, log_survival(pool.age_law.law, age + exact(horizons)), exact(pool.age_law.ageless.log_survival(horizons))
    )
    by_age = _limited(of_age[:-1] - of_age[1:])
    own = [shapes[:, torch.tensor(within)] * shares for shapes in hazards]
    sources = torch.cat([by_age[None], hazards_of(by_table, horizons, horizons)[None], *own])
    surviving = _survival((sources * exact(pool.weights[within].T.copy())).sum(dim=0))
    rul = exact(pool.trust) * rul + exact(1 - pool.trust) * area(surviving, horizons)
    return surviving, torch.minimum(rul, calibration.FURTHEST * area(surviving, horizons).double()) if hazards else rul


def _survival(hazards: Tensor) -> Tensor:
    return torch.cat([exact(np.ones(1)), torch.exp(-hazards.cumsum(dim=0))])


def _limited(hazards: Tensor) -> Tensor:
    least, most = map(exact, HAZARD_LIMITS)
    return torch.minimum(torch.maximum(hazards, least), most)


def _quantile(surviving: Tensor, horizons: np.ndarray, level: Tensor) -> Tensor:
    rise = torch.maximum(surviving[:-1] - surviving[1:], exact(1e-12))
    return (((level - 1 + surviving[:-1]) / rise).clamp(0, 1) * exact(np.diff(horizons))).sum(0, keepdim=True)
